"""Ranks along an axis, and the forms of them that Spearman's correlation needs."""

from typing import Literal, TypeAlias

import numpy as np

from statkern._kernels.ranks.ranking import rank_columns
from statkern.input import (
    Array,
    Floats,
    NanPolicy,
    View,
    as_array,
    check_choice,
    check_integer,
    check_nan_policy,
    check_not_missing,
    view_of,
)

Ties: TypeAlias = Literal["average", "min", "max", "dense", "ordinal"]

# What a value's place in a stable sort loses for each equal value before it, and gains for each after it.
_RULES = {"average": (0.5, 0.5), "min": (1, 0), "max": (0, 1), "dense": (1, 0), "ordinal": (0, 0)}


def column_ranks(view: View, method: Ties = "average", *, propagate: bool = False) -> Floats:
    """The ranks of each column, as the rows of the result. Missing values stay NaN, or make their row so."""
    ranks = np.empty((view.columns, view.rows))
    if rank_columns(view, *_RULES[method], ranks, method == "dense") and propagate:
        ranks[has_gaps(ranks)] = np.nan
    return ranks


def _places(ranks: Floats) -> Array:
    """A whole number for each group of ties, in their order. Missing values have 0."""
    return np.fmax(ranks, 0, out=np.empty(ranks.shape, np.intp), casting="unsafe")


def has_gaps(ranks: Floats) -> Array:
    """For each row of ranks, whether any is missing."""
    return np.isnan(ranks.max(-1, initial=0))  # type: ignore[no-any-return]


def on_common_rows(ranks: Floats) -> Floats:
    """The average ranks of two series, taken again over the observations that have both."""
    if not has_gaps(ranks).any():
        return ranks
    # Adding 0 times the other series spreads its gaps.
    gaps = ranks[::-1] * 0
    gaps += ranks
    return column_ranks(View(gaps.T))


def weighted(ranks: Floats, weights: Floats) -> Floats:
    """In place of average ranks, the weight below each value plus half of its group's, in some unit."""
    shares = weights / (weights.max(initial=0) or 1)
    for series in ranks:
        places = _places(series)
        groups = np.bincount(places, shares, 1).astype(float, copy=False)
        groups[0] = 0
        middles = np.cumsum(groups) - groups / 2
        middles[0] = np.nan
        middles.take(places, out=series, mode="clip")
    return ranks


def rank(
    x: object, method: Ties = "average", *, axis: int | None = 0, nan_policy: NanPolicy = "propagate"
) -> Floats:
    """The rank of each value, from 1 for the lowest.

    Parameters
    ----------
    x : array_like or table
        Real numbers. 64-bit integers are compared exactly.
    method : {"average", "min", "max", "dense", "ordinal"}
        Tied values get the mean, lowest or highest of their places; consecutive numbers for each group
        of ties; or distinct places, in order of appearance.
    axis : int or None
        The axis to rank along: by default, within each column. None ranks all values, flattened.
    nan_policy : {"propagate", "omit", "raise"}
        A missing value makes its whole column NaN; is NaN itself and takes no rank; or is an error.

    Returns
    -------
    ndarray of float64
        In the shape of `x`, or 1-D if `axis` is None.

    Examples
    --------
    >>> stk.rank([30, 10, 30, 20])
    array([3.5, 1. , 3.5, 2. ])
    """
    check_choice(method, "method", _RULES)
    check_nan_policy(nan_policy)
    values = as_array(x, "x")
    if nan_policy == "raise":
        check_not_missing(values, "x")
    propagate = nan_policy == "propagate"
    if axis is not None:
        axis = np.lib.array_utils.normalize_axis_index(check_integer(axis, "axis"), values.ndim, "x")
    if axis is None or values.ndim == 1:
        return column_ranks(view_of(values, values.ndim), method, propagate=propagate).reshape(-1)
    kept = [each for each in range(values.ndim) if each != axis]
    view = view_of(values.transpose([axis, *kept]) if axis else values)
    ranks = column_ranks(view, method, propagate=propagate)
    last = len(kept)
    ranks = ranks.reshape([values.shape[each] for each in (*kept, axis)])
    return ranks.transpose([*range(axis), last, *range(axis, last)])
