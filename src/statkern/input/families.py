"""What a column of any type holds, found without converting it."""

from typing import Any

import numpy as np

from statkern.input.labels import ColumnEncoding
from statkern.input.levels import FAMILIES, family_of_type, is_present
from statkern.input.numeric import arrow_dtype, mask_of
from statkern.input.tables import Column, import_pyarrow, is_arrow, is_categorical, take_apart

_ARROW_WORDS = {
    "string": "text",
    "binary": "bytes",
    "date": "dates",
    "timestamp": "dates",
    "time": "durations",
    "duration": "durations",
}


def family_of_column(column: Column) -> str:
    """A family of labels, or "other". Python objects are judged by the first that is present."""
    if is_categorical(column):
        return family_of_column(take_apart(column.categories, "categories"))
    if is_arrow(column):
        return _family_of_arrow(column.type)
    if column.dtype.kind == "O":
        first = next(filter(is_present, column.compressed() if mask_of(column) is not None else column), None)
        return family_of_type(type(first)) or "other"
    return "text" if column.dtype.kind == "T" else FAMILIES.get(column.dtype.kind, "other")


def _family_of_arrow(kind: Any) -> str:
    if import_pyarrow().types.is_dictionary(kind):
        kind = kind.value_type
    if kind.num_fields or hasattr(kind, "storage_type"):
        return "other"
    if arrow_dtype(kind) is not None:
        return "numbers"
    return next((family for word, family in _ARROW_WORDS.items() if word in str(kind)), "other")


def holds_integers(column: Column) -> bool:
    """Whether it stores integers itself, and not as a dictionary's values or as objects."""
    if is_arrow(column):
        return bool(import_pyarrow().types.is_integer(column.type))
    return isinstance(column, np.ndarray) and column.dtype.kind in "iu"


def count_missing(column: Column) -> int:
    """The missing values of a column that does not hold numbers."""
    if is_categorical(column):
        return int(np.count_nonzero(column.codes < 0))
    if is_arrow(column):
        if not import_pyarrow().types.is_dictionary(column.type) or family_of_column(column) == "other":
            return int(column.null_count)
        if not any(chunk.dictionary.null_count for chunk in column.chunks):
            return int(column.null_count)
        encoding = ColumnEncoding(column, "column")
        codes = encoding.all_codes()
        return int(np.count_nonzero((encoding.positions < 0)[codes]))
    mask, array = mask_of(column), np.asarray(column)
    if mask is not None:
        array = array[~mask]
    if array.dtype.kind in "OT":
        return len(column) - sum(map(is_present, array.tolist()))
    return len(column) - (int(np.count_nonzero(array == array)) if array.dtype.kind in "Mmc" else len(array))


def span_of_times(column: Column) -> Column:
    """A short column that holds the first and the last of some dates or durations."""
    if is_arrow(column) and not import_pyarrow().types.is_dictionary(column.type):
        from pyarrow.compute import min_max

        whole = column.cast(f"int{column.type.bit_width}")
        ends = import_pyarrow().array(min_max(whole).as_py().values(), whole.type)
        return import_pyarrow().chunked_array([ends.cast(column.type)])
    if type(column) is np.ndarray and column.dtype.kind in "Mm":
        return np.array([np.fmin.reduce(column), np.fmax.reduce(column)])
    return column
