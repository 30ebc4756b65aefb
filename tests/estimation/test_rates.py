import math
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.stats import proportion

import statkern as stk
from statkern.reference import estimation as oracle
from tests.support import assert_same_bits_on_any_thread_count

METHODS = {"wilson": "wilson", "exact": "beta", "jeffreys": "jeffreys", "wald": "normal"}
SIDES = {"two-sided": "two-sided", "less": "smaller", "greater": "larger"}
TRIALS = st.floats(0, 15).map(lambda power: round(10**power))


@pytest.mark.any_tier
def test_oracles_agree_with_mpmath():
    with mp.workdps(40):
        for z in (-2, 2):
            root = mp.findroot(lambda p, z=z: (p - mp.mpf(3) / 5) ** 2 - z * z * p * (1 - p) / 5, 0.5 + z / 5)
            assert oracle.wilson_end(3, 5, z) == pytest.approx(float(root), rel=1e-15, abs=0)
    assert oracle.wald_end(50, 100, -2) == 0.4
    assert oracle.two_proportions_z(30, 50, 20, 50) == 2
    assert oracle.binomial_pvalue(9, 10, Fraction(1, 2)) == Fraction(22, 1024)


@given(TRIALS, st.floats(0, 1), st.floats(0.01, 1 - 1e-12))
def test_normal_intervals_match_their_oracles(n, share, level):
    k, z = max(round(n**share), 1), -stk.special.ndtri((1 - level) / 2)
    right = oracle.wilson_end(k, n, -z), oracle.wilson_end(k, n, z)
    assert_allclose(stk.proportion_interval(k, n, level), right, rtol=2e-15)
    right = oracle.wald_end(k, n, -z), oracle.wald_end(k, n, z)
    assert_allclose(stk.proportion_interval(k, n, level, "wald"), right, rtol=0, atol=1e-15 * right[1])


@pytest.mark.parametrize("method", METHODS)
def test_intervals_agree_with_statsmodels(method):
    k = np.arange(1, 40)
    right = proportion.proportion_confint(k, 40, 0.1, METHODS[method])
    assert_allclose(stk.proportion_interval(k, 40, 0.9, method), right, rtol=1e-11)


@pytest.mark.parametrize("method", [*METHODS, "hoeffding"])
def test_intervals_at_the_ends_and_without_trials(method):
    k, n = [0, 7, 0, 3], [7, 7, 0, 7]
    low, high = stk.proportion_interval(k, n, method=method)
    assert_array_equal([low[0], high[1], low[2], high[2]], [0, 1, np.nan, np.nan])
    singles = [stk.proportion_interval(*counts, method=method) for counts in zip(k, n, strict=True)]
    assert_array_equal(np.transpose(singles), [low, high])
    assert type(singles[3].low) is type(singles[3].high) is float
    assert_same_bits_on_any_thread_count(
        lambda: tuple(stk.proportion_interval(np.arange(20_001), 20_000, method=method))
    )


def test_known_values():
    assert stk.proportion_interval(0, 50, method="exact").high == pytest.approx(
        0.07112173646419766, rel=1e-12, abs=0
    )
    assert stk.proportion_interval(1, 1e10, method="exact").low == pytest.approx(
        2.5317807984257849e-12, rel=1e-12, abs=0
    )
    assert stk.proportion_interval(3, 5) == pytest.approx((0.231, 0.882), abs=5e-4)
    assert stk.binomial_test(9, 10).pvalue == pytest.approx(0.021484375, rel=1e-14, abs=0)
    assert stk.hoeffding_sample_size(0.1, 0.0001) == 496
    assert stk.hoeffding_bound(496, 0.1) <= 0.0001 < stk.hoeffding_bound(495, 0.1)


@pytest.mark.any_tier
def test_hoeffding_functions_invert_each_other():
    n = np.arange(1, 3000)
    epsilon = stk.hoeffding_epsilon(n, 0.05)
    assert_allclose(stk.hoeffding_bound(n, epsilon), 0.05, rtol=1e-14)
    assert_array_equal(stk.hoeffding_sample_size(epsilon, 0.05), n)
    assert (stk.hoeffding_bound(3, 0.01), stk.hoeffding_epsilon(0, 0.5)) == (1, math.inf)
    assert stk.proportion_interval(500, 1000, method="hoeffding").high == pytest.approx(0.5 + epsilon[999])


@pytest.mark.any_tier
def test_simulated_coverage():
    def coverage(n, p, method):
        low, high = stk.proportion_interval(stk.Binomial(n, p).sample(20_000, rng=0), n, method=method)
        return np.mean((low <= p) & (p <= high))

    assert coverage(100, 0.01, "wald") == pytest.approx(0.63, abs=0.015)
    for n, p in [(100, 0.01), (30, 0.5), (10**6, 2e-5)]:
        assert coverage(n, p, "wilson") == pytest.approx(0.95, abs=0.035)
        assert coverage(n, p, "jeffreys") == pytest.approx(0.95, abs=0.035)
        assert min(coverage(n, p, "exact"), coverage(n, p, "hoeffding")) >= 0.95


@pytest.mark.parametrize("n", [1, 2, 9, 10, 49])
@pytest.mark.parametrize("p", ["0", "1/10", "1/3", "1/2", "97/100", "1"])
def test_two_sided_binomial_test_is_exact(n, p):
    right = [float(oracle.binomial_pvalue(k, n, Fraction(p))) for k in range(n + 1)]
    result = stk.binomial_test(np.arange(n + 1), n, float(Fraction(p)))
    assert_allclose(result.pvalue, right, rtol=1e-12)
    assert_allclose(np.exp(result.log_pvalue), right, rtol=1e-12)
    assert_allclose(
        [stk.binomial_test(k, n, float(Fraction(p))).pvalue for k in range(n + 1)], right, rtol=1e-12
    )


@pytest.mark.parametrize("side", SIDES)
def test_tests_agree_with_scipy_and_statsmodels(side):
    for k in (0, 21, 30, 44, 100):
        right = stats.binomtest(k, 100, 0.31, side)
        assert_allclose(
            [*stk.binomial_test(k, 100, 0.31, alternative=side)], [right.statistic, right.pvalue], rtol=1e-11
        )
        result = stk.proportions_test([k, 40], [100, 120], alternative=side)
        assert_allclose(
            [*result], proportion.proportions_ztest([k, 40], [100, 120], alternative=SIDES[side]), rtol=1e-11
        )
        assert math.exp(result.log_pvalue) == pytest.approx(result.pvalue, rel=1e-13, abs=0)


def test_log_pvalues_outlast_underflow():
    result = stk.binomial_test(10, 2000)
    assert (result.pvalue, result.log_pvalue) == pytest.approx(
        (0, -1325.4072521068735 + math.log(2)), rel=1e-13, abs=0
    )
    assert stk.binomial_test(90, 100, alternative="less").log_pvalue == pytest.approx(
        -1.6610244897268264e-18, rel=1e-12, abs=0
    )
    huge = stk.binomial_test(5e14 - 3e7, 1e15).pvalue
    assert huge == pytest.approx(2 * stk.Binomial(1e15, 0.5).cdf(5e14 - 3e7), rel=1e-7)
    for k in ([10**5, 2 * 10**5], [10**5, 10**5 + 1]):
        result = stk.proportions_test(k, 10**6)
        with mp.workdps(40):
            right = mp.log(mp.erfc(abs(result.statistic) / mp.sqrt(2)))
        assert result.log_pvalue == pytest.approx(float(right), rel=1e-13, abs=0)
    result = stk.proportions_test([10**5, 2 * 10**5, 10**5], 10**6)
    assert result.log_pvalue == pytest.approx(-result.statistic / 2, rel=1e-13, abs=0)


def test_groups():
    counts = (10**14, 3 * 10**14 + 7, 2 * 10**14, 6 * 10**14 + 1)
    assert stk.proportions_test(counts[::2], counts[1::2]).statistic == pytest.approx(
        oracle.two_proportions_z(*counts), rel=1e-14, abs=0
    )
    k, n = np.array([[12, 30, 25], [5, 5, 5]]), np.array([100, 150, 90])
    result = stk.proportions_test(k, n)
    for row in range(2):
        right = stats.chi2_contingency([k[row], n - k[row]])
        assert (result.statistic[row], result.pvalue[row], result.df) == pytest.approx(
            right[:3], rel=1e-12, abs=0
        )
    assert np.isnan(stk.proportions_test([[0, 0], [0, 3]], [[5, 5], [0, 5]]).pvalue).all()
    assert math.isnan(stk.binomial_test(0, 0).pvalue)


@pytest.mark.any_tier
def test_the_sample_size_gives_its_power():
    n = stk.proportions_sample_size(0.1, 0.12)
    assert n == math.ceil(proportion.samplesize_proportions_2indep_onetail(0.02, 0.1, 0.8)) == 3841
    assert_array_equal(stk.proportions_sample_size([0.1, 0.12], [0.12, 0.1]), [n, n])
    for second, rejections in [(0.12, 0.8), (0.1, 0.05)]:
        k = stk.Binomial(n, [0.1, second]).sample(20_000, rng=1)
        assert np.mean(stk.proportions_test(k, n).pvalue < 0.05) == pytest.approx(rejections, abs=0.008)


@pytest.mark.any_tier
def test_odds_ratio():
    assert (
        stk.odds_ratio([[10, 5], [2, 4]])
        == 4
        == stk.odds_ratio(stk.Contingency.from_table([[10, 5], [2, 4]]))
    )
    assert (
        stk.odds_ratio(np.array([[4, 1], [1, 4]]) * 10**18)
        == 16
        == stk.odds_ratio(np.array([[4, 1], [1, 4]]) * 1e300)
    )
    assert_array_equal(
        stk.odds_ratio([[[1, 0], [1, 1]], [[0, 1], [1, 1]], [[0, 0], [1, 1]]]), [np.inf, 0, np.nan]
    )


@pytest.mark.any_tier
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stk.proportion_interval(6, 5), "successes must not exceed trials"),
        (lambda: stk.proportion_interval(0.5, 5), "successes must be a whole number"),
        (lambda: stk.proportion_interval(1, 5, 95), "level must be strictly between"),
        (lambda: stk.proportion_interval(1, 5, method="beta"), "method must be one of"),
        (lambda: stk.binomial_test(1, 5, 2), "p must be between"),
        (lambda: stk.binomial_test(1, 5, alternative="larger"), "alternative must be one of"),
        (lambda: stk.proportions_test(1, 5), "two or more groups"),
        (lambda: stk.proportions_test([1, 2, 3], 5, alternative="less"), "alternative must be 'two-sided'"),
        (lambda: stk.proportions_sample_size(0.1, 0.1), "p1 and p2 must differ"),
        (lambda: stk.proportions_sample_size(0.1, 0.2, power=0.01), "power must be above alpha"),
        (lambda: stk.hoeffding_sample_size(0, 0.1), "epsilon must be positive"),
        (lambda: stk.hoeffding_sample_size(1e-200, 0.1), "epsilon is too small"),
        (lambda: stk.hoeffding_epsilon(10, 0), "delta must be strictly between"),
        (lambda: stk.odds_ratio([1, 2, 3, 4]), "table must be 2 by 2"),
        (lambda: stk.odds_ratio([[1, 2], [3, -4]]), "table must be finite and not negative"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
