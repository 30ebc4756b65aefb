"""Covariance and correlation: of two series, or of each pair of a matrix's columns."""

from typing import Literal, TypeAlias

import numpy as np

from statkern._kernels.moments.states import (
    comoments_of_view,
    read_comoments,
    read_pairwise,
    read_two_columns,
)
from statkern._kernels.ranks.common_rows import correlate_incomplete
from statkern.input import (
    Array,
    Floats,
    NanPolicy,
    View,
    as_array,
    as_floats,
    as_matrix,
    as_weights,
    check_choice,
    check_nan_policy,
    check_not_missing,
    view_of,
)
from statkern.moments.reads import CORRELATION, COVARIANCE, Result, WeightKind, check_divisor
from statkern.ranks.ranking import column_ranks, has_gaps, on_common_rows, weighted

Method: TypeAlias = Literal["pearson", "spearman"]
# The statistic, ddof, and whether weights are reliabilities.
Reading: TypeAlias = tuple[int, float, bool]
PEARSON = (CORRELATION, 1.0, False)


def as_two_series(x: object, y: object) -> tuple[Array, Array]:
    """`x` and `y` as 1-D arrays of one length."""
    first, second = as_array(x, "x"), as_array(y, "y")
    if first.ndim != 1 or first.shape != second.shape:
        raise ValueError(
            f"x and y must be 1-D and of one length, but have shapes {first.shape} and {second.shape}"
        )
    return first, second


def weights_view(weights: object, rows: int) -> View | None:
    return None if weights is None else view_of(as_weights(weights, "weights", rows))


def _read_matrix(view: View, weights: View | None, omit: bool, reading: Reading) -> Floats:
    if omit:
        return read_pairwise(view, weights, *reading)
    summaries, comoments = comoments_of_view(view, weights, False)
    return read_comoments(summaries, comoments, *reading, comoments)


def _correlate_ranks(ranks: Floats, weights: Floats | None, omit: bool) -> tuple[np.float64, float]:
    if omit:
        ranks = on_common_rows(ranks)
    if weights is None:
        return read_two_columns(View(ranks.T), None, omit, *PEARSON)
    return read_two_columns(View(weighted(ranks, weights).T), View(weights), omit, *PEARSON)


def _spearman_matrix(view: View, weights: Floats | None, omit: bool) -> Floats:
    ranks = column_ranks(view)
    gaps = has_gaps(ranks) if omit else np.zeros(len(ranks), bool)
    result = np.empty((len(ranks), len(ranks)))
    if not gaps.all():
        scores = ranks if weights is None else weighted(ranks.copy() if gaps.any() else ranks, weights)
        result = _read_matrix(View(scores.T), None if weights is None else View(weights), False, PEARSON)
    if gaps.any() and weights is None and view.rows < 2**31 - 1:
        correlate_incomplete(ranks, result)
    elif gaps.any():
        for i, j in np.argwhere(np.triu(gaps | gaps[:, None])):
            result[i, j] = result[j, i] = _correlate_ranks(ranks[[i, j]], weights, True)[0]
    return result


def read_columns(
    x: object, y: object, weights: object, nan_policy: NanPolicy, reading: Reading, ranked: bool = False
) -> tuple[Result, float | None]:
    """A reading of the values or of their ranks; and, for two series, the weight of the rows that count."""
    omit = check_nan_policy(nan_policy) == "omit"
    arrays = (as_matrix(x, "x"),) if y is None else as_two_series(x, y)
    view = view_of(arrays[0]) if y is None else View.of_columns(map(view_of, arrays))
    result: tuple[Result, float | None]
    if ranked:
        counts = None if weights is None else as_floats(as_weights(weights, "weights", view.rows), "weights")
        if y is None:
            result = _spearman_matrix(view, counts, omit), None
        else:
            result = _correlate_ranks(column_ranks(view), counts, omit)
    elif y is None:
        result = _read_matrix(view, weights_view(weights, view.rows), omit, reading), None
    else:
        result = read_two_columns(view, weights_view(weights, view.rows), omit, *reading)
    if nan_policy == "raise" and np.isnan(result[0]).any():
        for array, name in zip(arrays, "xy", strict=False):
            check_not_missing(array, name)
    return result


def is_ranked(method: Method) -> bool:
    return check_choice(method, "method", ("pearson", "spearman")) == "spearman"


def cov(
    x: object,
    y: object = None,
    *,
    ddof: float = 1,
    weights: object = None,
    weight_kind: WeightKind = "frequency",
    nan_policy: NanPolicy = "propagate",
) -> Result:
    """The covariance of `x` and `y`, or the covariance matrix of the columns of `x`.

    Parameters
    ----------
    x : array_like or table
        A matrix with a row for each observation; or a series, if `y` is given.
    y : array_like, optional
        A series as long as `x`.
    ddof, weights, weight_kind
        As in `var`, with one weight for each row.
    nan_policy : {"propagate", "omit", "raise"}
        With "omit", each pair of columns uses the rows that have both.

    Returns
    -------
    float64, or ndarray of shape (columns, columns)
    """
    return read_columns(x, y, weights, nan_policy, (COVARIANCE, *check_divisor(ddof, weight_kind)))[0]


def corr(
    x: object,
    y: object = None,
    method: Method = "pearson",
    *,
    weights: object = None,
    nan_policy: NanPolicy = "propagate",
) -> Result:
    """The correlation of `x` and `y`, or the correlation matrix of the columns of `x`.

    Parameters
    ----------
    x, y, weights, nan_policy
        As in `cov`.
    method : {"pearson", "spearman"}
        Spearman's is Pearson's of the ranks, with ties averaged. With "omit", each pair of columns is
        ranked over the rows that have both.

    Returns
    -------
    float64, or ndarray of shape (columns, columns)
        Within -1..1; NaN where a column is constant.
    """
    return read_columns(x, y, weights, nan_policy, PEARSON, is_ranked(method))[0]
