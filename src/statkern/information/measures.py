"""Entropy and divergences of distributions that are given as probabilities or counts."""

from typing import Any, Never

import numpy as np

from statkern._kernels.information.measures import CROSS, JS, KL, SHANNON, evaluate, evaluate_vectors
from statkern.input import (
    Array,
    NanPolicy,
    as_array,
    broadcast_pair,
    check_nan_policy,
    check_non_negative,
    check_not_missing,
    column_names,
    match_columns,
    nats_per_unit,
    view_of,
)
from statkern.input.checks import Axis, reduced_axes
from statkern.input.parameters import check_aligned


def _pair(p: object, q: object) -> tuple[Array, Array]:
    check_aligned(p, q, ("p", "q"))
    if type(p) is not np.ndarray and (ours := column_names(p)) and (theirs := column_names(q)):
        q = match_columns(q, "q", ours) if ours != theirs and set(ours) == set(theirs) else q
    return as_array(p, "p"), as_array(q, "q")


def _measure(
    kind: int, p: Array, q: Array | None, base: float | None, axis: Axis, policy: NanPolicy, keepdims: bool
) -> Any:
    unit = nats_per_unit(base)
    usual = policy == "propagate" and type(axis) is int and -1 <= axis <= 0 and not keepdims
    if usual and (value := evaluate_vectors(kind, p, q, unit)) is not None:
        return value
    given = p, q
    if policy != "propagate" and check_nan_policy(policy) == "raise":
        check_not_missing(p, "p")
        if q is not None:
            check_not_missing(q, "q")
    if q is not None and p.shape != q.shape:
        p, q = broadcast_pair(p, q, "p", "q")

    shape, out = p.shape, None
    axes = [0]
    if len(shape) != 1 or type(axis) is not int or not -1 <= axis <= 0:
        if not shape:
            raise ValueError("p must be an array of probabilities or counts, not a single number")
        axes = reduced_axes(axis, len(shape), "p")
        order = axes + [other for other in range(len(shape)) if other not in axes]
        p, q = p.transpose(order), None if q is None else q.transpose(order)
        if len(axes) < len(shape):
            out = np.empty(p.shape[len(axes) :])

    second = None if q is None else view_of(q, len(axes))
    result = evaluate(kind, view_of(p, len(axes)), second, policy == "omit", unit, out)
    if result is None:
        for array, name in zip(given, "pq", strict=True):
            if array is not None:
                check_non_negative(array, name, allow_missing=True)
        raise RuntimeError("the input changed while it was being read")
    if keepdims:
        return np.reshape(result, [1 if index in axes else extent for index, extent in enumerate(shape)])
    return np.float64(result) if out is None else result


def entropy(
    p: object,
    *others: Never,
    base: float | None = None,
    axis: Axis = 0,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
) -> Any:
    """Shannon's entropy, -sum(p log p), after scaling `p` to sum to 1.

    Parameters
    ----------
    p : array_like
        Probabilities or counts: finite and not negative.
    *others
        Refused: for the relative entropy of two distributions, use `kl_divergence`.
    base : float, optional
        The base of the logarithm: 2 for bits. The default is e.
    axis : int, tuple of int or None
        The axes along which the outcomes of one distribution lie. None is all of them.
    nan_policy : {"propagate", "omit", "raise"}
        Whether a missing value makes its result NaN, is left out, or is an error.
    keepdims : bool
        Keep the reduced axes, with length 1.

    Returns
    -------
    float64 or ndarray
        One value for each distribution; NaN for one that is empty or sums to 0.

    Examples
    --------
    >>> print(f"{stk.entropy([2, 1, 1], base=2):.3f}")
    1.500
    """
    if others:
        raise TypeError("entropy takes one distribution: for the relative entropy, use kl_divergence(p, q)")
    try:
        weights = as_array(p, "p")
    except TypeError as error:
        if "holds text" not in str(error):
            raise
        raise TypeError(f"{error}. For the entropy of a column of labels, use label_entropy") from None
    return _measure(SHANNON, weights, None, base, axis, nan_policy, keepdims)


def cross_entropy(
    p: object,
    q: object,
    *,
    base: float | None = None,
    axis: Axis = 0,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
) -> Any:
    """The cross-entropy -sum(p log q): the mean code length of `p` under a code made for `q`.

    Parameters
    ----------
    p, q : array_like
        Probabilities or counts. They are broadcast together, and then each is scaled to sum to 1.
    base, axis, nan_policy, keepdims
        As for `entropy`. "omit" leaves out an outcome that is missing on either side.

    Returns
    -------
    float64 or ndarray
        Infinite where `p` has an outcome to which `q` gives no weight.

    Examples
    --------
    >>> print(f"{stk.cross_entropy([0.5, 0.5], [0.25, 0.75], base=2):.3f}")
    1.208
    """
    return _measure(CROSS, *_pair(p, q), base, axis, nan_policy, keepdims)


def kl_divergence(
    p: object,
    q: object,
    *,
    base: float | None = None,
    axis: Axis = 0,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
) -> Any:
    """The Kullback-Leibler divergence of `p` from `q`, sum(p log(p / q)).

    Parameters
    ----------
    p, q : array_like
        Probabilities or counts. They are broadcast together, and then each is scaled to sum to 1.
    base, axis, nan_policy, keepdims
        As for `entropy`. "omit" leaves out an outcome that is missing on either side.

    Returns
    -------
    float64 or ndarray
        Never negative. Infinite where `p` has an outcome to which `q` gives no weight.

    Examples
    --------
    >>> print(f"{stk.kl_divergence([0.5, 0.5], [0.25, 0.75], base=2):.3f}")
    0.208
    """
    return _measure(KL, *_pair(p, q), base, axis, nan_policy, keepdims)


def js_divergence(
    p: object,
    q: object,
    *,
    base: float | None = None,
    axis: Axis = 0,
    nan_policy: NanPolicy = "propagate",
    keepdims: bool = False,
) -> Any:
    """The Jensen-Shannon divergence: the mean divergence of `p` and of `q` from their average.

    Parameters
    ----------
    p, q : array_like
        Probabilities or counts. They are broadcast together, and then each is scaled to sum to 1.
    base, axis, nan_policy, keepdims
        As for `entropy`. "omit" leaves out an outcome that is missing on either side.

    Returns
    -------
    float64 or ndarray
        From 0 to log 2. Its square root is the Jensen-Shannon distance.

    Examples
    --------
    >>> print(f"{stk.js_divergence([1, 0], [0, 1], base=2):.3f}")
    1.000
    """
    return _measure(JS, *_pair(p, q), base, axis, nan_policy, keepdims)
