import math
import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from statsmodels.stats.weightstats import zconfint, ztest

import statkern as stk

pytestmark = pytest.mark.any_tier

X = np.random.default_rng(0).normal([0, 1, 30], 1, (12, 3))
Y = np.random.default_rng(1).normal(0.5, 3, (20, 3))
SIDES = {"two-sided": "two-sided", "less": "smaller", "greater": "larger"}


@pytest.mark.parametrize("side", SIDES)
def test_tests_agree_with_scipy_and_statsmodels(side):
    pairs = [(stk.t_test(X, mean=0.3, alternative=side), stats.ttest_1samp(X, 0.3, alternative=side))]
    pairs += [(stk.z_test(X, mean=0.3, alternative=side), ztest(X, value=0.3, alternative=SIDES[side]))]
    for equal, name in [(False, "unequal"), (True, "pooled")]:
        options = {"equal_var": equal, "alternative": side}
        pairs += [(stk.t_test(X, Y, mean=1, **options), stats.ttest_ind(X - 1, Y, **options))]
        pairs += [(stk.z_test(X, Y, mean=1, **options), ztest(X, Y, 1, SIDES[side], name))]
    for ours, theirs in pairs:
        assert_allclose([*ours], [*theirs], rtol=1e-11)
        assert_allclose(np.exp(ours.log_pvalue), ours.pvalue, rtol=1e-12)
        assert ours.df is None or np.allclose(ours.df, theirs.df, rtol=1e-13)


def test_intervals_agree_with_scipy_and_statsmodels():
    assert_allclose(stk.mean_interval(X, 0.9), stats.ttest_1samp(X, 0).confidence_interval(0.9), rtol=1e-12)
    assert_allclose(stk.mean_interval(X, 0.9, "z"), zconfint(X, alpha=0.1), rtol=1e-12)
    assert stk.mean_interval([5], method="z", sigma=1) == pytest.approx(stk.Normal(5, 1).interval(0.95))
    assert stk.mean_interval([1, 4], weights=[2, 1]) == pytest.approx(stk.mean_interval([1, 1, 4]))


def test_known_sigmas():
    assert stk.z_test([1, 2, 3, 6], mean=1, sigma=2).statistic == 2
    assert stk.z_test([7], [2], sigma=(3, 4)).statistic == 1
    assert stk.z_test([7, 9], [2, 2], sigma=3).statistic == pytest.approx(2)


def test_streams_offsets_and_scales_change_nothing():
    x, y = np.array([0, 1, 1, 5]), np.array([2, 3, 9])
    right = [[*stk.t_test(x, y)], [*stk.t_test(x)]]
    streamed = stk.Moments().update(x[:1]) + stk.Moments().update(x[1:])
    assert_allclose(
        [[*stk.t_test(streamed, stk.Moments().update(y))], [*stk.t_test(streamed)]], right, rtol=1e-14
    )
    assert stk.mean_interval(streamed) == pytest.approx(stk.mean_interval(x), rel=1e-14, abs=0)
    for offset in (1e15, 2**62 + 1):
        assert_allclose(
            [[*stk.t_test(x + offset, y + offset)], [*stk.t_test(x + offset, mean=offset)]], right, rtol=1e-14
        )
    for unit in (1e-200, 1e200):
        assert_allclose([[*stk.t_test(x * unit, y * unit)], [*stk.t_test(x * unit)]], right, rtol=1e-14)


def test_too_little_constant_and_missing_data():
    for few in ([], [1], [1, 2, None], [1, 2, math.inf]):
        assert np.isnan(
            [*stk.t_test(few), *stk.z_test(few), *stk.t_test(few, [1, 2]), *stk.mean_interval(few)]
        ).all()
    assert math.isnan(stk.t_test([], [1, 2, 3], equal_var=True).pvalue)
    assert stk.t_test([5], [1, 2, 3], equal_var=True).statistic == pytest.approx(3 / math.sqrt(4 / 3))
    assert math.isnan(stk.t_test([0.1] * 3, mean=0.1).pvalue)
    result = stk.t_test([0.1] * 3, [0.7] * 3)
    assert (*result, result.log_pvalue) == (-math.inf, 0, -math.inf)
    assert stk.mean_interval([0.1] * 3) == (0.1, 0.1)
    holed = np.array([[1, 1], [2, np.nan], [4, 3]])
    assert_array_equal(
        stk.t_test(holed, nan_policy="omit").pvalue, [stk.t_test([1, 2, 4]).pvalue, stk.t_test([1, 3]).pvalue]
    )


def test_simulated_coverage_and_size():
    rng = np.random.default_rng(2)
    x, y = rng.normal(3, 5, (6, 20_000)), rng.normal(3, 1, (30, 20_000))
    for options, covered in [({}, 0.95), ({"method": "z", "sigma": 5}, 0.95), ({"method": "z"}, 0.893)]:
        low, high = stk.mean_interval(x, **options)
        assert np.mean((low <= 3) & (high >= 3)) == pytest.approx(covered, abs=0.006)
    assert np.mean(stk.t_test(x, y).pvalue < 0.05) == pytest.approx(0.05, abs=0.006)
    assert np.mean(stk.t_test(x, y, equal_var=True).pvalue < 0.05) > 0.25


def test_a_result_prints_unpacks_and_pickles():
    result = pickle.loads(pickle.dumps(stk.t_test([1, 3])))
    assert repr(result) == "TestResult(statistic=2, pvalue=0.295167, log_pvalue=-1.22021, df=1)"
    assert [*result] == [result[0], result.pvalue]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stk.t_test([1, 2], [1, None], nan_policy="raise"), "y must be complete"),
        (lambda: stk.t_test(X, Y[:, :2]), "a row of x and a row of y.* must broadcast"),
        (lambda: stk.t_test([1, 2], mean=math.nan), "mean must be finite"),
        (lambda: stk.t_test(np.ones((2, 2, 2))), "x must be 1-D or 2-D"),
        (lambda: stk.z_test([1, 2], sigma=0), "sigma must be positive"),
        (lambda: stk.z_test([1], [2], sigma=(1, 2, 3)), "sigma must be a tuple of two"),
        (lambda: stk.mean_interval([1, 2], 1), "level must be strictly between"),
        (lambda: stk.mean_interval([1, 2], sigma=1), "sigma is for method='z'"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()
