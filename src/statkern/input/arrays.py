"""Whatever users hold, as an array of a real dtype, and that array as a kernel's view."""

import sys
from collections.abc import Mapping, Sized
from numbers import Complex, Number, Real
from typing import Any, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.input.loader import View as View
from statkern.input.columns import Columns, ViewedColumns
from statkern.input.containers import Scattered, short_cut_for
from statkern.input.label_columns import as_columns
from statkern.input.numeric import Numbers, arrow_dtype, is_masked_array, mask_of
from statkern.input.tables import Column, Table, import_pyarrow, is_arrow, is_categorical, take_apart

Array: TypeAlias = NDArray[Any]
Floats: TypeAlias = NDArray[np.float64]

_REAL_KINDS = "fiub"
_NEVER_TABLES = (list, float, int, np.ndarray, np.generic, range)


def as_array(value: object, name: str) -> Array:
    """`value` as an array of a real dtype, masked where it is missing. An array is not copied.

    Nor is a table or a long column: if no NumPy array can share its memory, `Columns` stands in for one.
    """
    if type(value) is np.ndarray and value.dtype.kind in _REAL_KINDS:
        return value
    kind: type = type(value)
    if (short_cut := short_cut_for(kind)) and (found := short_cut(value)) is not None:
        if isinstance(found, Scattered):
            return cast(Array, ViewedColumns(*found, lambda: _parts_of(value, name)))
        return found
    if isinstance(value, _NEVER_TABLES):
        return _from_array_like(value, name)
    if isinstance(value, Columns):
        return cast(Array, value)
    parts = take_apart(as_rows(value, name), name)
    if parts is None:
        return _from_array_like(value, name)
    return _from_table(parts, name) if isinstance(parts, Table) else _from_column(parts, name)


def as_rows(X: object, name: str = "X") -> object:
    """A mapping of columns is a table. SciPy's DOK matrix is a mapping too, and has a shape."""
    if not isinstance(X, Mapping) or hasattr(X, "shape"):
        return X
    if X and all(isinstance(cell, Number) for cell in X.values()):
        raise TypeError(f"{name} maps to single numbers, not to columns: pass list({name}.values())")
    return as_columns(X, name)


def _parts_of(value: object, name: str) -> list[Numbers]:
    parts = take_apart(value, name)
    return [as_numbers(column, name) for column in (parts.columns if isinstance(parts, Table) else [parts])]


def _from_table(table: Table, name: str) -> Array:
    if not table.columns:
        return np.empty((table.rows, 0))
    named = zip(table.names, table.columns, strict=True)
    parts = [as_numbers(column, f"column {label!r} of {name}") for label, column in named]
    return cast(Array, Columns(parts, 2))


def _from_column(column: Column, name: str) -> Array:
    if is_arrow(column) and import_pyarrow().types.is_fixed_size_list(column.type):
        # Vectors of one length, such as embeddings, are the rows of a matrix.
        if column.null_count:
            raise ValueError(f"{name} has a null in place of a whole row")
        cells = import_pyarrow().chunked_array(
            [part.flatten() for part in column.chunks], column.type.value_type
        )
        return _from_column(cells, name).reshape(len(column), column.type.list_size)
    if isinstance(column, np.ndarray):
        return as_array(column, name)
    part = as_numbers(column, name)
    array = part.plain_array()
    return cast(Array, Columns([part], 1)) if array is None else array


def as_numbers(column: Column, name: str) -> Numbers:
    """One column of a table, if it holds numbers."""
    if is_arrow(column):
        if arrow_dtype(column.type) is None:
            raise TypeError(f"{name} must hold real numbers, but holds {_describe(column.type)}")
        return Numbers(column)
    if is_categorical(column) and column.categories.to_numpy().dtype.kind in _REAL_KINDS:
        return Numbers(column)
    return Numbers(_from_array_like(column, name))


def _describe(kind: Any) -> str:
    words = {
        "string": "text",
        "binary": "text",
        "date": "dates",
        "timestamp": "dates",
        "duration": "durations",
    }
    held = next((meaning for word, meaning in words.items() if word in str(kind)), "other values")
    return f"{'nested values' if kind.num_fields else held} (type {kind})"


def is_sparse(value: object) -> bool:
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def check_dense(value: object, name: str) -> None:
    if is_sparse(value):
        raise TypeError(f"{name} is a sparse matrix, and dense data is required: pass {name}.toarray()")


def _from_array_like(value: object, name: str) -> Array:
    check_dense(value, name)
    try:
        array: Array = np.ma.asarray(value) if is_masked_array(value) else np.asarray(value)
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
    if array.ndim == 0 and hasattr(cells[0], "__iter__") and not isinstance(cells[0], Sized):
        raise TypeError(
            f"{name} is a {type(cells[0]).__name__}, but this call needs all its values at once, "
            "as an array or a table"
        )
    if array.ndim == 0 and hasattr(cells[0], "merge") and hasattr(cells[0], "update"):
        raise TypeError(
            f"{name} must be data, not a {type(cells[0]).__name__}: use that object's own methods"
        )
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
    return np.ma.filled(array, np.nan) if is_masked_array(array) else array


def as_matrix(value: object, name: str) -> Array:
    """`value` as an array with a row for each observation and at least one column."""
    array = as_array(value, name)
    if array.ndim != 2:
        is_series = hasattr(value, "to_frame")
        column, row = (
            ("to_frame()", "to_frame().transpose()") if is_series else ("reshape(-1, 1)", "reshape(1, -1)")
        )
        raise ValueError(
            f"{name} must be 2-D, with a row for each observation, but has shape {array.shape}. "
            f"Reshape your data with {column} if it is one column, or {row} if it is one row"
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
        if array.shape == shape:
            return array
        values = np.broadcast_to(array, shape)
        if not is_masked_array(array):
            return values
        return np.ma.array(values, mask=np.broadcast_to(np.ma.getmask(array), shape))

    return stretch(first), stretch(second)


def view_of(array: Array, row_axes: int = 1) -> View:
    """The first `row_axes` axes as rows and the others as columns. Masked cells read as NaN."""
    if type(array) is np.ndarray:
        return View(array, row_axes)
    if isinstance(array, Columns):
        return array.kernel_view(row_axes)
    return View(array, row_axes, mask_of(array))
