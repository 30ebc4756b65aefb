"""Covariance and correlation: of two series, or of each pair of a matrix's columns."""

from typing import Literal, TypeAlias

import numpy as np

from statkern._kernels.moments.states import (
    read_two_columns,
)
from statkern.input import (
    Array,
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
from statkern.input.checks import weights_view
from statkern.moments.reads import (
    COVARIANCE,
    PEARSON,
    Reading,
    Result,
    WeightKind,
    check_divisor,
    read_matrix,
)
from statkern.moments.spearman import correlate_ranks, spearman_matrix
from statkern.ranks.ranking import column_ranks

Method: TypeAlias = Literal["pearson", "spearman"]


def as_two_series(x: object, y: object) -> tuple[Array, Array]:
    """`x` and `y` as 1-D arrays of one length."""
    if isinstance(y, str):
        raise TypeError(f"y must hold real numbers, not text: to choose a method, pass method={y!r:.20}")
    first, second = as_array(x, "x"), as_array(y, "y")
    if first.ndim != 1 or first.shape != second.shape:
        raise ValueError(
            f"x and y must be 1-D and of one length, but have shapes {first.shape} and {second.shape}"
        )
    return first, second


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
            result = spearman_matrix(view, counts, omit), None
        else:
            result = correlate_ranks(column_ranks(view), counts, omit)
    elif y is None:
        result = read_matrix(view, weights_view(weights, view.rows), omit, reading), None
    else:
        result = read_two_columns(view, weights_view(weights, view.rows), omit, *reading)
    if nan_policy == "raise" and np.isnan(result[0]).any():
        for array, name in zip(arrays, "xy", strict=False):
            check_not_missing(array, name, x)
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

    Examples
    --------
    >>> stk.cov([[1, 2], [2, 4], [3, 9]]).round(3)
    array([[ 1. ,  3.5],
           [ 3.5, 13. ]])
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

    Examples
    --------
    >>> x, y = [1, 2, 3, 4], [1, 4, 9, 100]
    >>> print(f"{stk.corr(x, y):.3f} {stk.corr(x, y, 'spearman'):.3f}")
    0.816 1.000
    """
    return read_columns(x, y, weights, nan_policy, PEARSON, is_ranked(method))[0]
