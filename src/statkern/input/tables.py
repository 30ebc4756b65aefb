"""Tables and columns of pandas, polars and Arrow, taken apart without copying.

A column comes out as one of three things, all of which have a length and can be sliced: a NumPy
array (perhaps masked), a pandas Categorical, or a pyarrow ChunkedArray.
"""

import sys
from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any, TypeAlias, cast

import numpy as np

Column: TypeAlias = Any

# Describing a chunk costs about as much as copying this many values.
_SHORTEST_CHUNK = 512


class Table:
    """Named columns of one length."""

    def __init__(self, names: list[Any], columns: list[Column], rows: int) -> None:
        self.names, self.columns, self.rows = names, columns, rows

    def slice(self, first: int, rows: int) -> "Table":
        if first == 0 and rows >= self.rows:
            return self
        columns = [column[first : first + rows] for column in self.columns]
        return Table(self.names, columns, min(rows, self.rows - first))

    def select(self, order: Sequence[int]) -> "Table":
        return Table(
            [self.names[index] for index in order], [self.columns[index] for index in order], self.rows
        )


def check_distinct_names(names: Sequence[Any], name: str) -> None:
    for column, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{name} has {count} columns named {column!r}, which cannot be told apart")


def column_order(names: Sequence[Any], known: Sequence[Any], name: str) -> list[int]:
    """Where each of the `known` columns is among `names`, which must be the same but for their order."""
    if list(names) == list(known):
        return list(range(len(names)))
    check_distinct_names(names, name)
    held, wanted = Counter(names), Counter(known)
    for column in wanted - held:
        raise ValueError(f"{name} lacks column {column!r}, which the earlier data had")
    for column in held - wanted:
        raise ValueError(f"{name} has column {column!r}, which the earlier data lacked")
    places = {column: place for place, column in enumerate(names)}
    return [places[column] for column in known]


@lru_cache(4096)
def is_subclass(kind: type, package: str, classes: tuple[str, ...]) -> bool:
    module = sys.modules.get(package)
    return module is not None and issubclass(kind, tuple([getattr(module, name, ()) for name in classes]))


def is_instance(value: object, package: str, *classes: str) -> bool:
    """Whether `value` is of one of a package's classes. A package that is not loaded stays so."""
    kind: type = type(value)
    return is_subclass(kind, package, classes)


def is_arrow(column: Column) -> bool:
    return is_instance(column, "pyarrow", "ChunkedArray")


def is_categorical(column: Column) -> bool:
    return is_instance(column, "pandas", "Categorical")


def import_pyarrow() -> Any:
    try:
        import pyarrow
    except ImportError:
        raise ImportError("reading Arrow data needs pyarrow: install statkern[tables]") from None
    return pyarrow


def column_names(value: object) -> list[str] | None:
    """The names of a table's columns. None for an array, or if a name is not text. A stream is not read."""
    if isinstance(value, Table):
        names = value.names
    elif isinstance(value, dict):
        names = list(value)
    elif type(value) is np.ndarray or is_instance(value, "polars", "LazyFrame", "Series"):
        return None
    elif is_instance(value, "pandas", "DataFrame"):
        names = cast(Any, value).columns.tolist()
    elif is_instance(value, "pandas", "Series"):
        return None
    else:
        schema = getattr(value, "schema", None) if type(value).__module__.startswith("pyarrow") else None
        names = list(getattr(value, "columns", ()) if schema is None else schema.names)
    return names if names and all(isinstance(name, str) for name in names) else None


def take_apart(value: Any, name: str) -> Table | Column | None:
    """A table or a column, or None if `value` is neither. A stream is read to its end."""
    if isinstance(value, Table):
        return value
    if is_instance(value, "pandas", "DataFrame"):
        return Table(list(value.columns), [_from_pandas(column) for _, column in value.items()], len(value))
    if is_instance(value, "pandas", "Series", "Index"):
        return _from_pandas(value)
    if is_instance(value, "pandas.api.extensions", "ExtensionArray"):
        return _from_pandas_array(value)
    if is_instance(value, "polars", "DataFrame"):
        return Table(value.columns, [_from_polars(column) for column in value.get_columns()], len(value))
    if is_instance(value, "polars", "Series"):
        return _from_polars(value)
    if is_instance(value, "polars", "LazyFrame"):
        raise TypeError(f"{name} is a LazyFrame: pass {name}.collect()")
    if is_instance(value, "pyarrow", "Table", "RecordBatch"):
        return Table(value.schema.names, [_from_arrow(column) for column in value.columns], value.num_rows)
    if is_instance(value, "pyarrow.dataset", "Dataset", "Scanner"):
        return take_apart(value.to_table(), name)
    if is_instance(value, "pyarrow", "Array", "ChunkedArray"):
        column = _from_arrow(value)
    elif hasattr(type(value), "__arrow_c_stream__"):
        column = _from_arrow(import_pyarrow().chunked_array(value))
    elif hasattr(type(value), "__arrow_c_array__"):
        column = _from_arrow(import_pyarrow().array(value))
    else:
        return None
    if import_pyarrow().types.is_struct(column.type):
        fields = [_from_arrow(field) for field in column.flatten()]
        return Table([field.name for field in column.type], fields, len(column))
    return column


def _from_pandas(column: Any) -> Column:
    if isinstance(column.dtype, np.dtype):
        return column.to_numpy()
    return _from_pandas_array(column.array)


def as_cell(value: object) -> object:
    """One value as its column is read: a bin or a period by its text."""
    return str(value) if is_instance(value, "pandas", "Interval", "Period") else value


def _from_pandas_array(array: Any) -> Column:
    # Bins and periods, as from cut and to_period, have no type outside pandas, so they go by their text.
    if is_instance(array, "pandas.arrays", "IntervalArray", "PeriodArray"):
        array = array.astype("category")
    if is_categorical(array):
        spans = is_instance(array.categories, "pandas", "IntervalIndex", "PeriodIndex")
        return array.rename_categories(list(map(str, array.categories))) if spans else array
    if is_instance(array, "pandas.arrays", "IntegerArray", "FloatingArray", "BooleanArray"):
        # Every public way to these two arrays copies them.
        return np.ma.array(array._data, mask=array._mask)
    if is_instance(array, "pandas.arrays", "ArrowExtensionArray"):
        return _from_arrow(array.__arrow_array__())
    if getattr(array, "tz", None) is not None:
        array = array.tz_convert(None)
    return np.asarray(array)


def _from_polars(column: Any) -> Column:
    # Arrow has neither 128-bit integers nor Python objects.
    if str(column.dtype) in ("Int128", "UInt128", "Object"):
        return np.fromiter(column.to_list(), object, len(column))
    try:
        pyarrow = import_pyarrow()
    except ImportError:
        return column.to_numpy()
    return _from_arrow(pyarrow.chunked_array(column))


def _from_arrow(column: Any) -> Column:
    pyarrow = import_pyarrow()
    if isinstance(column, pyarrow.Array):
        column = pyarrow.chunked_array([column])
    kind = column.type
    if isinstance(kind, pyarrow.BaseExtensionType) and kind.extension_name.startswith("arrow."):
        column = pyarrow.chunked_array([chunk.storage for chunk in column.chunks], kind.storage_type)
    elif pyarrow.types.is_run_end_encoded(kind):
        from pyarrow.compute import run_end_decode

        column = run_end_decode(column)
    elif pyarrow.types.is_primitive(kind) and column.num_chunks > 64 + len(column) // _SHORTEST_CHUNK:
        column = pyarrow.chunked_array([pyarrow.concat_arrays(column.chunks)])
    return column
