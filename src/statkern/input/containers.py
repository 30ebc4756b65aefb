"""Short cuts for pandas, polars and Arrow containers that hold plain numbers, chosen once for each class.

Taking a container apart in Python costs more than most kernels spend on thousands of values. A short cut
gives an array, or a view to stand `Columns` on, or None to leave the container to `take_apart`.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import Any, NamedTuple, TypeAlias, cast

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.input.loader import View
from statkern._kernels.input.readers import exact_copy, import_numbers
from statkern._kernels.input.scan import first_outside
from statkern.input.tables import is_instance, is_subclass

# Reading through `Columns` costs about as much as copying this many values.
_LONGEST_COPY = 1 << 15
# pandas may make an object of each cell.
_LONGEST_PANDAS_COPY = 1 << 13
_EXACT = 2.0**53 - 1


class Scattered(NamedTuple):
    view: View
    dtype: np.dtype[Any]
    ndim: int


Found: TypeAlias = NDArray[Any] | Scattered | None


def _gathered(view: View, dtype: np.dtype[Any], ndim: int, chunks: int = 1) -> Found:
    is_short = chunks == 1 and view.rows * view.columns <= _LONGEST_COPY
    if is_short and (copy := exact_copy(view, ndim)) is not None:
        return copy.astype(dtype, copy=False)
    return Scattered(view, dtype, ndim)


def _imported(exports: list[Any], side_by_side: bool = False) -> Found:
    found = import_numbers(exports, side_by_side)
    return _gathered(*found) if isinstance(found, tuple) else found


def _arrow_array(value: Any) -> Found:
    return _imported([value.__arrow_c_array__()])


def _arrow_stream(value: Any) -> Found:
    return _imported([value.__arrow_c_stream__()])


def _polars_series(value: Any) -> Found:
    found = _arrow_stream(value)
    # A struct of numbers would pass for a table.
    return None if found is None or found.ndim == 2 else found


def _polars_frame(value: Any) -> Found:
    rows, columns = value.shape
    if rows * columns <= _LONGEST_COPY:
        return _arrow_stream(value)
    # To export a whole frame, polars copies the columns whose chunks do not line up.
    return _imported([column.__arrow_c_stream__() for column in value.get_columns()], True)


def _pandas_column(value: Any) -> Found:
    if isinstance(value.dtype, np.dtype):
        array: NDArray[Any] = value.to_numpy()
        return array if array.dtype.kind in "fiub" else None
    held = value.array
    if is_instance(held, "pandas.arrays", "IntegerArray", "FloatingArray", "BooleanArray"):
        # Every public way to these two arrays copies them.
        array, mask = held._data, held._mask
        if not np.count_nonzero(mask):
            return cast("NDArray[Any]", array)
        return _gathered(View(array, 1, mask), array.dtype if array.dtype.kind == "f" else np.dtype(float), 1)
    is_arrow = is_instance(held, "pandas.arrays", "ArrowExtensionArray")
    return _arrow_stream(held.__arrow_array__()) if is_arrow else None


def _has_numpy_columns(frame: Any) -> bool:
    """Of other frames, `to_numpy` may cast the gaps in a categorical or sparse column to integers."""
    # The public `dtypes` builds a Series, which costs more than the rest of a short cut.
    return all(isinstance(block.dtype, np.dtype) for block in frame._mgr.blocks)


def shared_block(value: Any) -> Any:
    """The one NumPy array that holds all of a pandas frame, or None."""
    if not (is_instance(value, "pandas", "DataFrame") and _has_numpy_columns(value)):
        return None
    # Two conversions share memory only if neither is a copy.
    head = value.iloc[:1]
    row = head.to_numpy()
    if row.dtype.kind in "fiub" and np.may_share_memory(row, head.to_numpy()):
        block = value.to_numpy()
        return block if block.dtype == row.dtype else None
    return None


def _pandas_frame(value: Any) -> Found:
    if not _has_numpy_columns(value):
        return None
    rows, columns = value.shape
    if rows * columns <= _LONGEST_PANDAS_COPY:
        array: NDArray[Any] = value.to_numpy()
        if array.dtype.kind not in "fiub":
            return None
        may_be_rounded = array.dtype.kind == "f" and array.itemsize >= 8  # wide integers beside floats
        if not may_be_rounded or first_outside(View(array), -_EXACT, _EXACT, True) is None:
            return array
    block: Found = shared_block(value)
    return block


_SHORT_CUTS: list[tuple[str, tuple[str, ...], Callable[[Any], Found]]] = [
    ("pandas", ("Series", "Index"), _pandas_column),
    ("pandas", ("DataFrame",), _pandas_frame),
    ("polars", ("Series",), _polars_series),
    ("polars", ("DataFrame",), _polars_frame),
    ("pyarrow", ("Array", "RecordBatch"), _arrow_array),
    ("pyarrow", ("ChunkedArray", "Table"), _arrow_stream),
]


@lru_cache(256)
def short_cut_for(kind: type) -> Callable[[Any], Found] | None:
    return next((read for package, classes, read in _SHORT_CUTS if is_subclass(kind, package, classes)), None)
