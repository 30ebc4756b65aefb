"""One column of a table, as numbers that kernels read where they lie."""

import sys
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.input.loader import View, read_block
from statkern._kernels.input.readers import PiecesView
from statkern.input.pieces import Extra, address_of, array_pieces, arrow_pieces, per_dictionary
from statkern.input.tables import Column, import_pyarrow, is_arrow, is_categorical

_FLOAT64 = np.dtype(np.float64)


def is_masked_array(value: object) -> bool:
    # NumPy imports numpy.ma on first use, which takes longer than importing statkern.
    return "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray)


def mask_of(array: NDArray[Any]) -> NDArray[np.bool] | None:
    mask = np.ma.getmask(array) if is_masked_array(array) else None
    return mask if isinstance(mask, np.ndarray) else None


@cache
def arrow_dtype(kind: Any) -> np.dtype[Any] | None:
    """The dtype that an Arrow type's numbers are read as. None if it holds something else."""
    types = import_pyarrow().types
    if types.is_dictionary(kind):
        return arrow_dtype(kind.value_type)
    if types.is_decimal(kind) or types.is_null(kind):
        return _FLOAT64
    if types.is_boolean(kind):
        return np.dtype(np.bool)
    letters = {"i": types.is_signed_integer, "u": types.is_unsigned_integer, "f": types.is_floating}
    return next(
        (np.dtype(f"{key}{kind.bit_width // 8}") for key, test in letters.items() if test(kind)), None
    )


@cache
def _sample(dtype: np.dtype[Any] | None) -> View:
    return View(np.zeros(2, dtype))


class Numbers:
    """A column that is known to hold numbers. `dtype` can hold them, and NaN if one is missing."""

    def __init__(self, column: Column, dtype: np.dtype[Any] | None = None) -> None:
        if is_arrow(column):
            stored, incomplete = arrow_dtype(column.type), _has_nulls(column)
        elif is_categorical(column):
            stored, incomplete = column.categories.to_numpy().dtype, column.codes.min(initial=0) < 0
        else:
            mask = mask_of(column)
            stored, incomplete = column.dtype, mask is not None and bool(mask.any())
        assert stored is not None
        self.column, self.is_complete = column, not incomplete
        self.dtype = dtype or (_FLOAT64 if incomplete and stored.kind != "f" else stored)
        self._view: View | None = None

    def rows(self, first: int, stop: int) -> "Numbers":
        return Numbers(self.column[first:stop], self.dtype)

    def take(self, positions: NDArray[np.intp]) -> "Numbers":
        return Numbers(self.column.take(positions), self.dtype)

    def plain_array(self) -> NDArray[Any] | None:
        """The column as a NumPy array, if that needs no copy."""
        column = self.column
        if isinstance(column, np.ndarray):
            return np.asarray(column) if self.is_complete else None
        if not (is_arrow(column) and column.num_chunks == 1 and self.is_complete):
            return None
        types = import_pyarrow().types
        is_plain = types.is_integer(column.type) or types.is_floating(column.type)
        return column.chunk(0).to_numpy() if is_plain else None

    @property
    def view(self) -> View:
        if self._view is None:
            if (array := self.plain_array()) is not None:
                self._view = View(array)
            elif is_arrow(self.column):
                self._view = _arrow_view(self.column)
            elif is_categorical(self.column):
                self._view = _categorical_view(self.column)
            else:
                self._view = View(self.column, 1, mask_of(self.column))
        return self._view


def _has_nulls(column: Any) -> bool:
    if import_pyarrow().types.is_dictionary(column.type) and not column.null_count:
        return any(chunk.dictionary.null_count for chunk in column.chunks)
    return bool(column.null_count)


def _rounds(dtype: np.dtype[Any] | None, values: NDArray[np.float64]) -> bool:
    """Whether integers may have been rounded on their way to these float64 values."""
    return dtype is not None and dtype.kind in "iu" and bool((np.abs(values) >= 2.0**53).any())


def _categorical_view(column: Any) -> View:
    categories, codes = column.categories.to_numpy(), np.ascontiguousarray(column.codes)
    values = categories.astype(np.float64)
    if _rounds(categories.dtype, values):
        return View(categories[codes], 1, codes < 0)
    pieces = array_pieces(codes, extra=(address_of(values), len(values)))
    return PiecesView(pieces, (codes, values), "indices", _sample(codes.dtype))


def _arrow_view(column: Any) -> View:
    pyarrow, kind = import_pyarrow(), column.type
    dtype = arrow_dtype(kind)
    if pyarrow.types.is_decimal(kind):
        pieces = arrow_pieces(column.chunks)
        return PiecesView(pieces, column, "decimals", _sample(dtype), kind.byte_width, kind.scale)
    if pyarrow.types.is_boolean(kind):
        return PiecesView(arrow_pieces(column.chunks), column, "bits", _sample(dtype))
    if not pyarrow.types.is_dictionary(kind):
        return PiecesView(arrow_pieces(column.chunks), column, "numbers", _sample(dtype))
    dictionaries = []

    def convert(dictionary: Any) -> Extra:
        dictionaries.append(values := np.empty((len(dictionary), 1)))
        read_block(_arrow_view(pyarrow.chunked_array([dictionary])), values)
        return address_of(values), len(values)

    pieces = arrow_pieces(column.chunks, per_dictionary(convert))
    if any(_rounds(dtype, values) for values in dictionaries):
        return _arrow_view(column.cast(kind.value_type))
    return PiecesView(pieces, (column, dictionaries), "indices", _sample(arrow_dtype(kind.index_type)))
