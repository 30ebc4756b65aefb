"""The test of whether two series are correlated."""

import math
from collections.abc import Iterator
from functools import lru_cache

import numpy as np

from statkern.estimation.results import Alternative, TestResult, check_alternative, student_test
from statkern.input import Array, Floats, NanPolicy, View, as_array, as_floats, view_of
from statkern.input.blocks import BLOCK_VALUES
from statkern.moments import Moments
from statkern.moments.pairs import Method, as_two_series, is_ranked, read_columns
from statkern.moments.reads import PEARSON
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


def _complete_rows(x: Array, y: Array, weights: Array | None) -> Iterator[tuple[Floats, Array | None]]:
    """Blocks of the rows that count, with their weights."""
    for start in range(0, len(x), BLOCK_VALUES):
        rows = slice(start, start + BLOCK_VALUES)
        pairs = np.array([as_floats(x[rows], "x"), as_floats(y[rows], "y")])
        kept = np.isfinite(pairs).all(0)
        yield (
            pairs.compress(kept, 1).T,
            None if weights is None else as_floats(weights[rows], "weights")[kept],
        )


def _shortfall(x: object, y: object, weights: object, r: float) -> float:
    """1 - |r| where r itself has rounded that away: half the variance of the standard scores' difference."""
    first, second = as_two_series(x, y)
    counts = None if weights is None else as_array(weights, "weights")
    both, gaps = Moments(), Moments()
    for pairs, times in _complete_rows(first, second, counts):
        both.update(pairs, times)
    for series, largest in zip((first, second), np.maximum(both.max(), -both.min()), strict=True):
        if series.dtype.kind != "f" and largest >= 2.0**53:
            # Such integers lose digits here that r has kept.
            return 1 - abs(r)
    centre, spread = both.mean() / 2, both.std() / 2
    with np.errstate(all="ignore"):
        for pairs, times in _complete_rows(first, second, counts):
            scores = (pairs / 2 - centre) / spread
            gaps.update(scores[:, 0] - math.copysign(1, r) * scores[:, 1], times)
    found = float(gaps.var()) / 2
    # Below this lies only the scores' own rounding.
    return found if found > 1e-30 else 0.0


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

    Examples
    --------
    >>> result = stk.corr_test([1, 2, 3, 4, 5], [2, 1, 4, 3, 5])
    >>> print(f"{result.statistic:.2f} {result.pvalue:.3f}")
    0.80 0.104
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
    shortfall = 1 - abs(r)
    if shortfall < 1e-6 and not ranked:
        shortfall = _shortfall(x, y, weights, r)
    unexplained = shortfall * (1 + abs(r))
    t = r * math.sqrt(df) / math.sqrt(unexplained) if unexplained else r * math.inf
    result = student_test(t, df, alternative)
    return TestResult(r, result.pvalue, result.log_pvalue, df)
