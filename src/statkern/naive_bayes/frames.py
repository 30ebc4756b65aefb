"""A table of mixed columns, as `NaiveBayes` reads it."""

from collections.abc import Sequence
from typing import Any, cast

import numpy as np

from statkern.estimator.sources import as_rows
from statkern.input import Array, as_matrix, encode_labels
from statkern.input.arrays import as_numbers, check_dense
from statkern.input.blocks import float_blocks
from statkern.input.columns import Columns
from statkern.input.families import family_of_column
from statkern.input.levels import Levels, is_present
from statkern.input.numeric import Numbers, is_masked_array
from statkern.input.parameters import FINITE, NON_NEGATIVE, Rule
from statkern.input.tables import Column, Table, import_pyarrow, is_arrow, is_categorical, take_apart
from statkern.naive_bayes.rows import check_cells

RULES = {
    "gaussian": FINITE._replace(allow_missing=True),
    "multinomial": NON_NEGATIVE._replace(allow_missing=True),
    "bernoulli": FINITE._replace(allow_missing=True),
}
# A label's position among the levels, or -1.
CODE = Rule("be a code", -1.0, np.inf)


class Frame:
    """Columns of any types. Nothing is converted until it is asked for."""

    def __init__(self, X: object, name: str = "X") -> None:
        table = None if isinstance(X, list | tuple | np.ndarray) else take_apart(as_rows(X), name)
        self._array: Array | None = None
        if not isinstance(table, Table):
            self._array = array = _as_any_matrix(X, name)
            table = Table(list(range(array.shape[1])), list(array.T), len(array))
        self._table, self._name = table, name
        self.shape = as_matrix(np.broadcast_to(0, (table.rows, len(table.columns))), name).shape

    def title(self, index: int) -> str:
        return f"column {self._table.names[index]!r} of {self._name}"

    def column(self, index: int) -> Column:
        return self._table.columns[index]

    def kind(self, index: int) -> str:
        """Numbers are Gaussian, unless their type says that they are categories."""
        column = self.column(index)
        family = family_of_column(column)
        if family in ("text", "bytes") or _has_few_values(column):
            return "categorical"
        if family in ("dates", "durations") and len(column):
            raise TypeError(f"{self.title(index)} holds {family}: make them numbers, or name it in kinds")
        return "gaussian"

    def numbers(self, index: int) -> Numbers:
        column = self.column(index)
        # In a batch, a column that is all missing may come with any type.
        if is_arrow(column) and column.null_count == len(column):
            column = np.broadcast_to(np.nan, len(column))
        return as_numbers(column, self.title(index))

    def matrix(self, indices: Sequence[int]) -> Array:
        """Some columns of numbers."""
        array = self._array
        if array is not None and array.dtype.kind in "fiub" and len(indices) == self.shape[1]:
            return array
        return side_by_side([self.numbers(index) for index in indices])

    def check(self, index: int, kind: str) -> None:
        check_cells(cast(Array, Columns([self.numbers(index)], 1)), self.title(index), RULES[kind])

    def labels(self, index: int) -> tuple[Levels, Array]:
        """The sorted labels that occur, and each row's position among them; -1 where it is missing."""
        alone = Table([0], [self.column(index)], self.shape[0])
        return encode_labels(alone, self.title(index), allow_missing=True)

    def flags(self, index: int) -> Array:
        """1 where a number is positive, else 0; -1 where it is missing."""
        self.check(index, "bernoulli")
        flags = np.empty(self.shape[0], np.int8)
        for first, block in float_blocks(cast(Array, Columns([self.numbers(index)], 1))):
            np.subtract(block > 0, np.isnan(block), out=flags[first : first + len(block)], dtype=np.int8)
        return flags


def side_by_side(columns: list[Numbers]) -> Array:
    return cast(Array, Columns(columns, 2))


def _as_any_matrix(X: Any, name: str) -> Array:
    check_dense(X, name)
    # Left to itself, NumPy would turn the numbers beside text into text.
    array = np.array(X, object) if isinstance(X, list | tuple) else X if is_masked_array(X) else np.asarray(X)
    as_matrix(array if array.dtype.kind == "c" or array.ndim == 0 else np.broadcast_to(0, array.shape), name)
    return cast(Array, array)


def _has_few_values(column: Column) -> bool:
    """Whether a column's type is boolean or categorical."""
    if is_arrow(column):
        types = import_pyarrow().types
        return bool(types.is_dictionary(column.type) or types.is_boolean(column.type))
    if is_categorical(column) or column.dtype.kind == "b":
        return True
    return column.dtype.kind == "O" and isinstance(next(filter(is_present, column), None), bool | np.bool)
