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
