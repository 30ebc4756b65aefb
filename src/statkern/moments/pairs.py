"""Covariance and correlation: of two series, or of each pair of a matrix's columns."""

import numpy as np

from statkern._kernels.moments.states import (
    comoments_of_view,
    read_comoments,
    read_pairwise,
    read_two_columns,
)
from statkern.input import (
    Array,
    NanPolicy,
    View,
    as_array,
    as_matrix,
    as_weights,
    check_choice,
    check_nan_policy,
    check_not_missing,
    view_of,
)
from statkern.moments.reads import CORRELATION, COVARIANCE, Result, WeightKind, check_divisor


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


def _read(
    x: object, y: object, weights: object, nan_policy: NanPolicy, reading: tuple[int, float, bool]
) -> Result:
    omit = check_nan_policy(nan_policy) == "omit"
    arrays = (as_matrix(x, "x"),) if y is None else as_two_series(x, y)
    row_weights = weights_view(weights, len(arrays[0]))
    result: Result
    if y is not None:
        result = read_two_columns(View.of_columns(map(view_of, arrays)), row_weights, omit, *reading)
    elif omit:
        result = read_pairwise(view_of(arrays[0]), row_weights, *reading)
    else:
        summaries, comoments = comoments_of_view(view_of(arrays[0]), row_weights, False)
        result = read_comoments(summaries, comoments, *reading, comoments)
    if nan_policy == "raise" and np.isnan(result).any():
        for array, name in zip(arrays, "xy", strict=False):
            check_not_missing(array, name)
    return result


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
    return _read(x, y, weights, nan_policy, (COVARIANCE, *check_divisor(ddof, weight_kind)))


def corr(
    x: object,
    y: object = None,
    method: str = "pearson",
    *,
    weights: object = None,
    nan_policy: NanPolicy = "propagate",
) -> Result:
    """The correlation of `x` and `y`, or the correlation matrix of the columns of `x`.

    Parameters
    ----------
    x, y, weights, nan_policy
        As in `cov`.
    method : {"pearson"}

    Returns
    -------
    float64, or ndarray of shape (columns, columns)
        Within -1..1; NaN where a column is constant.
    """
    check_choice(method, "method", ("pearson",))
    return _read(x, y, weights, nan_policy, (CORRELATION, 1, False))
