"""Results that are ordinary numbers although a step on the way to them would underflow or overflow."""

import math

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose

import statkern as stk


@pytest.mark.parametrize(
    ("a", "scale", "x"),
    [
        (1e-3, 1e100, 1e-300),
        (1e-3, 1e10, 1e-305),
        (1e-12, 1e200, 1e-200),
        (0.5, 1e200, 1e-200),
        (1e-3, 1, 2e-300),
    ],
)
def test_gamma_where_the_scaled_point_underflows(a, scale, x):
    with mp.workdps(300):
        lower = mp.gammainc(a, 0, mp.mpf(x) / scale, regularized=True)
        right = [float(value) for value in (lower, 1 - lower, mp.log(lower), mp.log(1 - lower))]
    for gamma in (stk.Gamma(a, scale=scale), stk.Gamma([a, 2], rate=1 / scale)):
        found = [np.ravel(tail(x))[0] for tail in (gamma.cdf, gamma.sf, gamma.logcdf, gamma.logsf)]
        assert_allclose(found, right, rtol=1e-12)
        inverse = gamma.ppf(right[0]) if right[0] < 0.5 else gamma.isf(right[1])
        assert_allclose(np.ravel(inverse)[0], x, rtol=1e-12)
        assert not np.any([gamma.ppf(0), gamma.isf(1), gamma.cdf(0), gamma.cdf(-1)])


def test_gamma_log_tail_outlasts_the_scaled_point():
    assert_allclose(stk.Gamma(2, scale=1e200).logcdf(1e-200), -800 * math.log(10) - math.log(2), rtol=1e-14)


@pytest.mark.any_tier
@pytest.mark.parametrize("unit", [1e-170, 1, 1e200, 1.5e308])
def test_discrete_moments_follow_the_unit(unit):
    coin = stk.Discrete([-unit, unit], [0.1, 0.9])
    assert_allclose([coin.mean(), coin.std()], [0.8 * unit, 0.6 * unit], rtol=1e-15)
    assert stk.Discrete([unit, 0], [1, 0]).std() == 0


@pytest.mark.any_tier
def test_a_standard_deviation_outlasts_its_variance():
    assert_allclose([*stk.Dirichlet([1, 1e200]).std(), stk.Beta(1, 1e200).std()], 1e-200, rtol=1e-15)


@pytest.mark.parametrize(
    ("data", "weights"),
    [
        ([1e-300, 1, 1e300], [1, 1, 1]),
        ([1e-290, 1e271, 1e280], [1, 2, 3]),
        ([5e-324, 1e300] * 300, [1] * 600),
        ([1e-200, 1e160], [1, 1e-280]),
    ],
)
def test_gamma_fit_of_values_that_span_all_floats(data, weights):
    with mp.workdps(40):
        total = mp.fsum(weights)
        mean = mp.fdot(weights, data) / total
        gap = mp.log(mean) - mp.fdot(weights, map(mp.log, data)) / total
        fitted = stk.Gamma.fit(data, weights=weights)
        assert_allclose(float(mp.log(fitted.a) - mp.digamma(fitted.a)), float(gap), rtol=1e-13)
        assert_allclose(fitted.mean(), float(mean), rtol=1e-13)


def test_gamma_fit_at_a_rate_that_overflows_the_mean():
    assert_allclose(stk.Gamma.fit([1e-300, 1e-100, 1e100], rate=1e300).a, 1e200, rtol=1e-12)


@pytest.mark.any_tier
@pytest.mark.parametrize(
    ("family", "data", "fixed"),
    [
        (stk.Gamma, [1e-320, 2e-320, 4e-320], {}),
        (stk.Gamma, [1e300, 2e300], {"a": 1e-20}),
        (stk.Gamma, [1e-300, 1, 1e300], {"rate": 1e300}),
        (stk.Beta, [1e-300, 2e-300, 4e-300], {}),
        (stk.Beta, [1e-279, 2e-279], {"a": 100}),
        (stk.Dirichlet, [[1e-300, 1], [2e-300, 1]], {}),
        (stk.Normal, [1e308, 1.7e308], {"mu": -1e308}),
    ],
)
def test_an_estimate_out_of_range_is_blamed_on_the_data(family, data, fixed):
    with pytest.raises(ValueError, match="data gives an estimate that is out of range"):
        family.fit(data, **fixed)


@pytest.mark.parametrize("sign", [1, -1, np.array([1.0, -1.0] * 9)])
def test_normal_where_the_distance_from_the_mean_overflows(sign):
    vast, small = stk.Normal(-1e308 * sign, 1e308), stk.Normal(-1.0 * sign, 1)
    for method in ("cdf", "sf", "logcdf", "logsf"):
        assert_allclose(getattr(vast, method)(1e308 * sign), getattr(small, method)(sign), rtol=1e-15)
    assert_allclose(vast.logpdf(1e308 * sign), small.logpdf(sign) - math.log(1e308), rtol=1e-15)
    assert_allclose(vast.pdf(1e308 * sign), small.pdf(sign) / 1e308, rtol=1e-12)
    assert_allclose(vast.ppf(small.cdf(sign)), 1e308 * sign, rtol=1e-14)
    assert_allclose(vast.isf(small.sf(sign)), 1e308 * sign, rtol=1e-14)
    assert np.all(vast.cdf(math.inf) == 1)
    assert np.all(vast.logpdf(math.inf) == -math.inf)


@pytest.mark.any_tier
def test_means_whose_difference_overflows():
    belief = stk.Normal(-1e308, 1.5e308).posterior([1.5e308], 1.5e308)
    assert_allclose([belief.mu, belief.sigma], [0.25e308, 1.5e308 / math.sqrt(2)], rtol=1e-15)
    x = np.array([1, 1.5])
    for test in (stk.t_test, stk.z_test):
        assert_allclose(test(x * 1e308, x * -1e308).statistic, math.sqrt(50), rtol=1e-14)
        assert_allclose(test(x * 1e308, mean=-1e308).statistic, 9, rtol=1e-14)
