import math

import mpmath
import numpy as np
import pandas as pd
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

import statkern as stk
from statkern.reference import ranks as reference
from tests.support import assert_same_bits_on_any_thread_count

ALTERNATIVES = ["two-sided", "less", "greater"]
cells = st.sampled_from([math.nan, -math.inf, 0.0, 1.0, 2.0]) | st.floats(-9, 9)


def gappy(rows, columns):
    rng = np.random.default_rng(0)
    x = rng.normal(size=(rows, columns)) + rng.normal(size=(rows, 1))
    x[:, ::3] = x[:, ::3].round()
    return np.where(rng.random(x.shape) < np.linspace(-0.4, 0.9, columns), np.nan, x)


def test_omission_ranks_only_the_complete_rows():
    assert stk.corr([1, 2, 3, np.nan], [3, 2, 1, 4], "spearman", nan_policy="omit") == -1
    assert stk.corr([1, 2, 3, 4], [1, 5, None, 2], "spearman", nan_policy="omit") == 0.5
    assert reference.spearman([1, 2, 3, 4], [1, 5, None, 2]) == 0.5
    assert np.isnan(stk.corr([1, 2, 3, np.nan], [3, 2, 1, 4], "spearman"))
    with pytest.raises(ValueError, match=r"y must be complete .* index 2"):
        stk.corr([1, 2, 3], [1, 5, None], "spearman", nan_policy="raise")


@given(st.lists(st.tuples(cells, cells, cells, st.sampled_from([0, 0.3, 1, 7])), max_size=20), st.booleans())
def test_pairs_and_matrices_match_the_oracle(rows, weighted):
    table = np.reshape(rows, (-1, 4))
    x, weights = table[:, :3], table[:, 3] if weighted else None
    expected = [[reference.spearman(a, b, weights) for a in x.T] for b in x.T]
    options = {"method": "spearman", "weights": weights, "nan_policy": "omit"}
    assert_allclose(stk.corr(x, **options), expected, atol=1e-14)
    assert_allclose(stk.corr(x[:, 0], x[:, 1], **options), expected[0][1], atol=1e-14)


@pytest.mark.parametrize("rows", [31, 32, 33, 64, 65, 1000])
def test_omission_with_no_few_and_many_ties(rows):
    rng = np.random.default_rng(rows)
    x = rng.normal(size=(rows, 1)) + rng.normal(size=(rows, 6))
    x[:, 2:4], x[:, 4] = (x[:, 2:4] * rows).round(), x[:, 4].round()
    x[:, 1:][rng.random((rows, 5)) < 0.2] = np.nan
    expected = [[stk.corr(a, b, "spearman", nan_policy="omit") for a in x.T] for b in x.T]
    assert_allclose(stk.corr(x, method="spearman", nan_policy="omit"), expected, atol=1e-14)


def test_weights_repeat_rows():
    x, counts = gappy(300, 4)[:, :2], np.arange(300) % 4
    x[counts == 0, 1] = np.nan
    x[counts > 0] = np.nan_to_num(x[counts > 0])
    expected = stk.corr(x.repeat(counts, 0), method="spearman")
    for unit in (1, 1e-300, 1e307):
        assert_allclose(stk.corr(x, method="spearman", weights=counts * unit), expected, 1e-13)


def test_long_matrices_match_pandas_on_any_thread_count():
    x = gappy(40_000, 7)
    expected = pd.DataFrame(x).corr("spearman").to_numpy()
    assert_allclose(stk.corr(x, method="spearman", nan_policy="omit"), expected, 1e-12)
    incomplete = np.isnan(x).any(0)
    assert_allclose(
        stk.corr(x, method="spearman"), np.where(incomplete | incomplete[:, None], np.nan, expected)
    )
    assert_same_bits_on_any_thread_count(lambda: stk.corr(x, method="spearman", nan_policy="omit"))


@pytest.mark.any_tier
def test_sums_beyond_64_bits_stay_exact():
    x = np.arange(3_200_000.0)[:, None] * [1, -1]
    x[5, 0] = np.nan
    assert stk.corr(x, method="spearman", nan_policy="omit").tolist() == [[1, -1], [-1, 1]]


@pytest.mark.any_tier
class TestCorrTest:
    def test_perfect_orders(self):
        assert tuple(stk.corr_test([1, 2, 3, 4], [2, 3, 5, 9], "spearman")) == (1, 1 / 12)
        assert stk.corr_test(range(13), range(13), "spearman").pvalue == 2 / math.factorial(13)
        assert tuple(stk.corr_test([1, 2, 3], [6, 4, 2])) == (-1, 0)

    @given(st.lists(st.tuples(st.integers(0, 5), st.integers(0, 5)), min_size=2, max_size=6))
    def test_exact_pvalues_match_the_oracle(self, rows):
        x, y = zip(*rows, strict=True)
        for alternative in ALTERNATIVES:
            result = stk.corr_test(x, y, "spearman", alternative=alternative)
            constant = len(set(x)) == 1 or len(set(y)) == 1
            expected = math.nan if constant else reference.spearman_pvalue(x, y, alternative)
            assert_allclose([result.pvalue, result.log_pvalue], [expected, np.log(expected)], 1e-12)

    @pytest.mark.parametrize("alternative", ALTERNATIVES)
    @pytest.mark.parametrize("method", ["pearson", "spearman"])
    def test_student_pvalues_match_scipy(self, method, alternative):
        x, y = gappy(60, 4)[:, 1:3].T
        both = ~np.isnan(x + y)
        expected = getattr(scipy.stats, f"{method}r")(x[both], y[both], alternative=alternative)
        result = stk.corr_test(x, y, method, alternative=alternative, nan_policy="omit")
        assert_allclose([*result, result.df], [*expected, both.sum() - 2], 1e-11)

    def test_the_logarithm_outlasts_the_pvalue(self):
        result = stk.corr_test(*gappy(20_000, 9)[:, :2].T)
        tail = mpmath.betainc(result.df / 2, 0.5, 0, 1 - mpmath.mpf(result.statistic) ** 2, regularized=True)
        assert result.pvalue == 0
        assert_allclose(result.log_pvalue, float(mpmath.log(tail)), 1e-12)

    @pytest.mark.parametrize("method", ["pearson", "spearman"])
    @pytest.mark.parametrize("counts", [[2, 0, 1, 3, 1], [20, 0, 1, 3, 1]])
    def test_weights_repeat_rows(self, method, counts):
        x, y = np.array([[1, np.nan, 3, 4, 9], [2, 7, 1, 5, 3]])
        expected = stk.corr_test(x.repeat(counts), y.repeat(counts), method)
        assert_allclose(tuple(stk.corr_test(x, y, method, weights=counts)), tuple(expected), 1e-12)

    @pytest.mark.parametrize(("x", "y"), [([], []), ([1, 2], [1, 3]), ([1, 1, 1], [1, 2, 3])])
    def test_too_little_data_has_no_pvalue(self, x, y):
        assert math.isnan(stk.corr_test(x, y).pvalue)

    @pytest.mark.parametrize(
        ("y", "options", "message"),
        [
            (None, {}, "y must be a series"),
            ([1, 2], {}, "of one length"),
            ([1, 2, 3], {"method": "kendall"}, "method must be one of"),
            ([1, 2, 3], {"alternative": "both"}, "alternative must be one of"),
        ],
    )
    def test_bad_input_is_named(self, y, options, message):
        with pytest.raises((TypeError, ValueError), match=message):
            stk.corr_test([1, 2, 3], y, **options)
