"""Functions of a float or an array. On a float they avoid NumPy's overhead, so formulas are written once."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from statkern._kernels.distributions import formulas
from statkern.input import Floats
from statkern.input.parameters import Values


def where(condition: Values, if_true: Values, if_false: Values) -> Values:
    if type(condition) is np.ndarray or type(if_true) is np.ndarray or type(if_false) is np.ndarray:
        return np.where(condition, if_true, if_false)
    return if_true if condition else if_false


def clip(x: Values, low: Values, high: Values) -> Values:
    """NaN stays NaN."""
    if type(x) is np.ndarray or type(low) is np.ndarray or type(high) is np.ndarray:
        return formulas.clamp(x, low, high)
    return low if x < low else high if x > high else x


def floor(x: Values) -> Values:
    if type(x) is np.ndarray:
        return np.floor(x)
    return float(math.floor(x)) if math.isfinite(x) else x


def sqrt(x: Values) -> Values:
    return math.sqrt(x) if type(x) is not np.ndarray and x >= 0 else _quietly(np.sqrt, x)


def sqrt_in_place(x: Values) -> Values:
    """For a new array of variances. A second large array would cost more in page faults than the roots."""
    return np.sqrt(x, out=x) if type(x) is np.ndarray else math.sqrt(x)


def exp(x: Values) -> Values:
    return math.exp(x) if type(x) is not np.ndarray and x < 709 else _quietly(np.exp, x)


def log(x: Values) -> Values:
    return math.log(x) if type(x) is not np.ndarray and x > 0 else _quietly(np.log, x)


def log1p(x: Values) -> Values:
    return math.log1p(x) if type(x) is not np.ndarray and x > -1 else _quietly(np.log1p, x)


def divide(x: Values, y: Values) -> Values:
    """x / y, which is infinite or NaN where y is 0."""
    return x / y if type(x) is float and type(y) is float and y else _quietly(np.divide, x, y)


def row_sums(x: Floats) -> Floats:
    """The sums along the last axis, which is kept. NumPy's own sum is slow along a short one."""
    sums: Floats = np.add.reduce(x, -1) if x.shape[-1] > 32 else np.einsum("...i->...", x)
    return sums[..., None]


def any_true(condition: Values) -> bool:
    return bool(np.count_nonzero(condition) if type(condition) is np.ndarray else condition)


def plain(x: Values) -> Values:
    """A Python float in place of a NumPy scalar or an array of no axes."""
    return x if type(x) is np.ndarray and x.ndim else float(x)


def _quietly(function: Callable[..., Any], *arguments: Values) -> Values:
    with np.errstate(all="ignore"):
        return plain(function(*arguments))
