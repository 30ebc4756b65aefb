"""Whatever users hold, as a NumPy array of a real dtype, and that array as a kernel's view."""

import sys
from numbers import Complex, Number, Real
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.input.loader import View as View

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]

_REAL_KINDS = "fiub"


def _is_masked_array(value: object) -> bool:
    # NumPy imports numpy.ma on first use, which takes longer than importing statkern.
    return "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray)


def as_array(value: object, name: str) -> Array:
    """`value` as an array of a real dtype, masked where it is missing. An array is not copied."""
    if type(value) is np.ndarray and value.dtype.kind in _REAL_KINDS:
        return value
    if "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value):
        raise TypeError(f"{name} is a sparse matrix, and dense data is required: pass {name}.toarray()")
    try:
        array: Array = np.ma.asarray(value) if _is_masked_array(value) else np.asarray(value)
    except ValueError as error:
        raise ValueError(f"{name} is not a rectangular array of numbers: {error}") from None
    kind = array.dtype.kind
    if kind in _REAL_KINDS:
        return array
    if kind == "O":
        return _from_objects(array, name)
    if kind == "c":
        raise _complex_error(name)
    held = {"U": "text", "S": "text", "T": "text", "M": "dates", "m": "durations"}.get(kind, "records")
    raise TypeError(f"{name} must hold real numbers, but holds {held} (dtype {array.dtype})")


def _complex_error(name: str) -> ValueError:
    # scikit-learn's estimator checks look for the opening words.
    return ValueError(f"Complex data not supported: {name} must hold real numbers")


def _from_objects(array: Array, name: str) -> Array:
    cells = array.ravel().tolist()
    pandas_null = getattr(sys.modules.get("pandas"), "NA", None)
    missing = [cell is None or cell is pandas_null for cell in cells]
    present = [0 if absent else cell for cell, absent in zip(cells, missing, strict=True)]
    for kind in dict.fromkeys(map(type, present)):
        if issubclass(kind, Complex) and not issubclass(kind, Real):
            raise _complex_error(name)
        if not issubclass(kind, Number | np.bool):
            held = "text" if issubclass(kind, str | bytes) else f"a {kind.__name__}"
            example = next(cell for cell in present if type(cell) is kind)
            # scikit-learn's estimator checks look for the words of the second sentence.
            raise TypeError(
                f"{name} must hold real numbers, but holds {held}: {example!r:.60}. "
                "The argument must be free of strings and other objects: encode them as numbers"
            )
    # Letting NumPy choose the dtype keeps 64-bit integers exact.
    values = np.array(present).reshape(array.shape)
    if values.dtype.kind == "O":
        try:
            values = values.astype(np.float64)
        except OverflowError:
            raise ValueError(f"{name} holds a number too large for float64") from None
    return np.ma.array(values, mask=np.reshape(missing, array.shape)) if any(missing) else values


def as_floats(value: object, name: str) -> Floats:
    """`value` whole as float64, with NaN where it is missing. For parameters: data is read through views."""
    array = as_array(value, name).astype(np.float64, copy=False)
    return np.ma.filled(array, np.nan) if _is_masked_array(array) else array


def as_matrix(value: object, name: str) -> Array:
    """`value` as an array with a row for each observation and at least one column."""
    array = as_array(value, name)
    if array.ndim != 2:
        raise ValueError(
            f"{name} must be 2-D, with a row for each observation, but has shape {array.shape}. "
            "Reshape your data with reshape(-1, 1) if it is one column, or reshape(1, -1) if it is one row"
        )
    if array.shape[1] == 0:
        raise ValueError(f"{name} has 0 feature(s) (shape={array.shape}) while a minimum of 1 is required.")
    return array


def broadcast_pair(first: Array, second: Array, first_name: str, second_name: str) -> tuple[Array, Array]:
    """Both arrays in their common shape, with their masks. Nothing is copied."""
    try:
        shape = np.broadcast_shapes(first.shape, second.shape)
    except ValueError:
        raise ValueError(
            f"{first_name} and {second_name} must broadcast together, "
            f"but have shapes {first.shape} and {second.shape}"
        ) from None

    def stretch(array: Array) -> Array:
        values = np.broadcast_to(array, shape)
        if not _is_masked_array(array):
            return values
        return np.ma.array(values, mask=np.broadcast_to(np.ma.getmask(array), shape))

    return stretch(first), stretch(second)


def view_of(array: Array, row_axes: int = 1) -> View:
    """The first `row_axes` axes as rows and the others as columns. Masked cells read as NaN."""
    if type(array) is not np.ndarray and _is_masked_array(array):
        mask = np.ma.getmask(array)
        return View(array, row_axes, mask if isinstance(mask, np.ndarray) else None)
    return View(array, row_axes)
