"""One statistic of an array, along any axes."""

import numpy as np

from statkern._kernels.moments.states import (
    merge_summaries,
    read_quickly,
    read_summaries,
    read_view,
    summarise_view,
)
from statkern.input import (
    Array,
    NanPolicy,
    View,
    as_array,
    broadcast_pair,
    check_nan_policy,
    check_non_negative,
    check_not_missing,
    view_of,
)
from statkern.input.checks import Axis, reduced_axes
from statkern.moments.reads import (
    DEVIATION,
    FIELDS,
    KURTOSIS,
    MEAN,
    SKEW,
    STANDARD_ERROR,
    VARIANCE,
    Result,
    WeightKind,
    check_divisor,
)


def _weights_view(value: object, x: Array, axes: list[int], kept: list[int]) -> View:
    """Weights as one column that all of x's columns share, or as a column for each."""
    weights = as_array(value, "weights")
    reduced = tuple(x.shape[each] for each in axes)
    for_rows = not kept and x.ndim > 1 and weights.shape == (x.shape[axes[0]],)
    if weights.shape not in (x.shape, reduced) and not for_rows:
        shapes = " or ".join(map(str, dict.fromkeys([reduced, x.shape])))
        raise ValueError(f"weights must have shape {shapes}, but has shape {weights.shape}")
    check_non_negative(weights, "weights")
    if for_rows:
        column = weights.reshape(-1, *[1] * (x.ndim - 1))
        weights = broadcast_pair(column, np.broadcast_to(0, reduced), "weights", "x")[0]
    elif weights.shape == x.shape:
        weights = weights.transpose(axes + kept)
    return view_of(weights, len(axes))


def _reduce(
    value: object,
    statistic: int,
    axis: Axis,
    ddof: float,
    weights: object,
    weight_kind: WeightKind,
    nan_policy: NanPolicy,
    keepdims: bool,
) -> Result:
    x = as_array(value, "x")
    if x is not value:
        quick = read_quickly(x, statistic, axis, ddof, weights, weight_kind, nan_policy, keepdims)
        if quick is not None:
            return quick
    omit = check_nan_policy(nan_policy) == "omit"
    divisor = check_divisor(ddof, weight_kind)
    axes = reduced_axes(axis, x.ndim, "x")
    kept = [each for each in range(x.ndim) if each not in axes]
    if len(axes) > 1 and not kept and weights is None and not isinstance(x, np.ndarray):
        # A table is fastest a column at a time.
        total = np.zeros(len(FIELDS))
        merge_summaries(total, summarise_view(view_of(x), None, omit, statistic in (SKEW, KURTOSIS)))
        result = np.array(read_summaries(total, statistic, *divisor))
    else:
        if len(axes) > 1 and weights is None:
            axes.sort(key=lambda each: -abs(x.strides[each]))
        row_weights = None if weights is None else _weights_view(weights, x, axes, kept)
        view = view_of(x.transpose(axes + kept) if x.ndim > 1 else x, len(axes))
        result = read_view(view, row_weights, omit, statistic, *divisor)
    if nan_policy == "raise" and np.isnan(result).any():
        check_not_missing(x, "x", value)
    if keepdims:
        return result.reshape([extent if each in kept else 1 for each, extent in enumerate(x.shape)])
    return result.reshape([x.shape[each] for each in kept])[()]


def mean(
    x: object,
    axis: Axis = None,
    *,
    weights: object = None,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
) -> Result:
    """The arithmetic mean.

    Parameters
    ----------
    x : array_like or table
        Real numbers.
    axis : int, tuple of int or None
        The axes to reduce. None is all of them, which pools a table's columns.
    weights, nan_policy, keepdims
        As in `var`.

    Returns
    -------
    float64 or ndarray of float64
        NaN where there is no data.

    Examples
    --------
    >>> stk.mean([[1, 10], [3, np.nan]], axis=0, nan_policy="omit")
    array([ 2., 10.])
    """
    result = read_quickly(x, MEAN, axis, 0, weights, "frequency", nan_policy, keepdims)
    if result is None:
        return _reduce(x, MEAN, axis, 0, weights, "frequency", nan_policy, keepdims)
    return result


def var(
    x: object,
    axis: Axis = None,
    *,
    ddof: float = 0,
    weights: object = None,
    weight_kind: WeightKind = "frequency",
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
) -> Result:
    """The variance: the sum of squared deviations from the mean, over n - ddof.

    Parameters
    ----------
    x : array_like or table
        Real numbers.
    axis : int, tuple of int or None
        The axes to reduce. None is all of them, which pools a table's columns.
    ddof : float
        0 for the variance of the data itself, 1 for the unbiased estimate of its population's.
    weights : array_like, optional
        Finite and not negative, in the shape of `x` or of the reduced axes. Zero removes a value.
    weight_kind : {"frequency", "reliability"}
        A frequency counts a value that many times. Reliabilities matter only in proportion, and make
        the divisor ``sum(w) - ddof * sum(w**2) / sum(w)``.
    nan_policy : {"propagate", "omit", "raise"}
        What a missing value (NaN, None, null or masked) does.
    keepdims : bool
        Whether the reduced axes stay, with length 1.

    Returns
    -------
    float64 or ndarray of float64
        Exactly 0 for constant data, and NaN where there is too little.

    Examples
    --------
    >>> print(stk.var([1e9 + 1, 1e9 + 2, 1e9 + 3], ddof=1))
    1.0
    """
    result = read_quickly(x, VARIANCE, axis, ddof, weights, weight_kind, nan_policy, keepdims)
    if result is None:
        return _reduce(x, VARIANCE, axis, ddof, weights, weight_kind, nan_policy, keepdims)
    return result


def std(
    x: object,
    axis: Axis = None,
    *,
    ddof: float = 0,
    weights: object = None,
    weight_kind: WeightKind = "frequency",
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
) -> Result:
    """The standard deviation, right even where the variance overflows or underflows.

    Parameters
    ----------
    x : array_like or table
        Real numbers.
    axis : int, tuple of int or None
        The axes to reduce. None is all of them, which pools a table's columns.
    ddof, weights, weight_kind, nan_policy, keepdims
        As in `var`.

    Returns
    -------
    float64 or ndarray of float64
        Exactly 0 for constant data, and NaN where there is too little.

    Examples
    --------
    >>> stk.std([[1, 10], [3, 30]], axis=0)
    array([ 1., 10.])
    """
    result = read_quickly(x, DEVIATION, axis, ddof, weights, weight_kind, nan_policy, keepdims)
    if result is None:
        return _reduce(x, DEVIATION, axis, ddof, weights, weight_kind, nan_policy, keepdims)
    return result


def sem(
    x: object,
    axis: Axis = 0,
    *,
    ddof: float = 1,
    weights: object = None,
    weight_kind: WeightKind = "frequency",
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
) -> Result:
    """The standard error of the mean, ``std / sqrt(n)``.

    With frequency weights n is ``sum(w)``, and with reliability weights ``sum(w)**2 / sum(w**2)``.

    Parameters
    ----------
    x : array_like or table
        Real numbers.
    axis : int, tuple of int or None
        The axes to reduce. The default gives a value for each column; None is all of them.
    ddof, weights, weight_kind, nan_policy, keepdims
        As in `var`.

    Returns
    -------
    float64 or ndarray of float64
        NaN where there is too little data.

    Examples
    --------
    >>> print(f"{stk.sem([2, 4, 6, 8]):.3f}")
    1.291
    """
    result = read_quickly(x, STANDARD_ERROR, axis, ddof, weights, weight_kind, nan_policy, keepdims)
    if result is None:
        return _reduce(x, STANDARD_ERROR, axis, ddof, weights, weight_kind, nan_policy, keepdims)
    return result


def skew(
    x: object,
    axis: Axis = 0,
    *,
    bias: bool = True,
    weights: object = None,
    weight_kind: WeightKind = "frequency",
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
) -> Result:
    """The skewness ``m3 / m2**1.5``.

    Parameters
    ----------
    x : array_like or table
        Real numbers.
    axis : int, tuple of int or None
        The axes to reduce. The default gives a value for each column; None is all of them.
    bias : bool
        False corrects for the sample's size n (as in `sem`), and needs n > 2.
    weights, weight_kind, nan_policy, keepdims
        As in `var`.

    Returns
    -------
    float64 or ndarray of float64
        NaN for constant data, and where there is too little.

    Examples
    --------
    >>> print(f"{stk.skew([1, 1, 1, 5]):.3f}")
    1.155
    """
    call = (x, SKEW, axis, 0 if bias else 1, weights, weight_kind, nan_policy, keepdims)
    result = read_quickly(*call)
    return _reduce(*call) if result is None else result


def kurtosis(
    x: object,
    axis: Axis = 0,
    *,
    fisher: bool = True,
    bias: bool = True,
    weights: object = None,
    weight_kind: WeightKind = "frequency",
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
) -> Result:
    """The excess kurtosis ``m4 / m2**2 - 3``.

    Parameters
    ----------
    x : array_like or table
        Real numbers.
    axis : int, tuple of int or None
        The axes to reduce. The default gives a value for each column; None is all of them.
    fisher : bool
        False adds 3.
    bias : bool
        False corrects for the sample's size n (as in `sem`), and needs n > 3.
    weights, weight_kind, nan_policy, keepdims
        As in `var`.

    Returns
    -------
    float64 or ndarray of float64
        NaN for constant data, and where there is too little.

    Examples
    --------
    >>> print(f"{stk.kurtosis([1, 2, 3, 4, 5]):.3f}")
    -1.300
    """
    call = (x, KURTOSIS, axis, 0 if bias else 1, weights, weight_kind, nan_policy, keepdims)
    result = read_quickly(*call)
    excess = _reduce(*call) if result is None else result
    return excess if fisher else excess + 3
