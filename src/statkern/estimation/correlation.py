"""The test of whether two series are correlated."""

import math
from functools import lru_cache

import numpy as np

from statkern.estimation.results import Alternative, TestResult, check_alternative, student_test
from statkern.input import Array, NanPolicy, View, as_floats, view_of
from statkern.moments.pairs import PEARSON, Method, as_two_series, is_ranked, read_columns
from statkern.ranks.ranking import column_ranks

MOST_EXACT_PAIRS = 13


@lru_cache(64)
def _pairings(x: tuple[int, ...], y: tuple[int, ...]) -> Array:
    """For each sum of products, how many of the orders of y give it. Scores are sorted, from 0 up."""
    largest = sum(a * b for a, b in zip(x, y, strict=True))
    # The first scores of x have been paired with the subset of y whose bits are set.
    subsets, ways = np.zeros(1, np.intp), np.ones((1, 1), np.int64)
    for a in x:
        free = [np.flatnonzero(subsets >> j & 1 == 0) for j in range(len(y))]
        grown = np.unique(np.concatenate([subsets[rows] | 1 << j for j, rows in enumerate(free)]))
        more = np.zeros((len(grown), min(ways.shape[1] + a * y[-1], largest + 1)), np.int64)
        for j, rows in enumerate(free):
            shifted = more[:, a * y[j] :][:, : ways.shape[1]]
            shifted[grown.searchsorted(subsets[rows] | 1 << j)] += ways[rows, : shifted.shape[1]]
        subsets, ways = grown, more
    return ways[0]  # type: ignore[no-any-return]


def _exact_pvalue(ranks: Array, alternative: Alternative) -> tuple[float, float]:
    scores = (2 * (ranks - ranks.min(1, keepdims=True))).astype(np.int64)
    x, y = (scores // np.gcd.reduce(scores, 1, keepdims=True)).tolist()
    ways = _pairings(tuple(sorted(x)), tuple(sorted(y)))
    # Whole numbers in proportion to the correlation.
    each = len(x) * np.arange(len(ways)) - sum(x) * sum(y)
    seen = each[np.dot(x, y)]
    beyond = {"two-sided": abs(each) >= abs(seen), "less": each <= seen, "greater": each >= seen}[alternative]
    count, total = int(ways[beyond].sum()), math.factorial(len(x))
    return count / total, math.log(count / total) if 2 * count < total else math.log1p(
        (count - total) / total
    )


def _counted_ranks(x: object, y: object, weights: object) -> Array | None:
    """The ranks of the complete rows, each as often as its weight. None if a weight is not whole."""
    ranks = column_ranks(View.of_columns(map(view_of, as_two_series(x, y))))
    counts = np.where(np.isnan(ranks).any(0), 0, 1 if weights is None else as_floats(weights, "weights"))
    return None if (counts % 1).any() else column_ranks(View(ranks.repeat(counts.astype(np.intp), 1).T))


def corr_test(
    x: object,
    y: object,
    method: Method = "pearson",
    *,
    alternative: Alternative = "two-sided",
    weights: object = None,
    nan_policy: NanPolicy = "propagate",
) -> TestResult:
    """Test whether `x` and `y` are correlated.

    The p-value is from Student's distribution with n - 2 degrees of freedom. For Spearman's correlation
    of at most 13 pairs it is exact, ties included: the share of the orders of `y` that correlate as strongly.

    Parameters
    ----------
    x, y : array_like
        Two series of one length.
    method : {"pearson", "spearman"}
    alternative : {"two-sided", "less", "greater"}
        "less" looks for a negative correlation, and "greater" for a positive one.
    weights : array_like, optional
        How many times each row counts.
    nan_policy : {"propagate", "omit", "raise"}
        With "omit", the rows that have both values count.

    Returns
    -------
    TestResult
        Its `statistic` is the correlation. Its `df` is None if the p-value is exact.
    """
    check_alternative(alternative)
    if y is None:
        raise TypeError("y must be a series as long as x, not None")
    ranked = is_ranked(method)
    correlation, size = read_columns(x, y, weights, nan_policy, PEARSON, ranked)
    r, df = float(correlation), (size or 0) - 2
    if (
        ranked
        and r == r
        and df + 2 <= MOST_EXACT_PAIRS
        and (ranks := _counted_ranks(x, y, weights)) is not None
    ):
        return TestResult(r, *_exact_pvalue(ranks, alternative))
    if r != r or df <= 0:
        return TestResult(r, math.nan, math.nan, max(df, 0.0))
    unexplained = (1 - r) * (1 + r)
    t = r * math.sqrt(df) / math.sqrt(unexplained) if unexplained else r * math.inf
    result = student_test(t, df, alternative)
    return TestResult(r, result.pvalue, result.log_pvalue, df)
