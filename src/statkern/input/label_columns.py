"""Whatever users hold as labels, as columns."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.input.readers import import_labels
from statkern.input.label_sources import Imported
from statkern.input.levels import object_array
from statkern.input.numeric import is_masked_array
from statkern.input.tables import Column, Table, is_subclass, take_apart

# From this many rows on, the encoder may want a slice of a column.
SLICED_ROWS = 1 << 17


def as_columns(value: Any, name: str) -> Table:
    """One or several columns of one length. Those that have no name are named by their position."""
    if type(value) is np.ndarray and value.ndim == 1:
        return Table([0], [value], len(value))
    if isinstance(value, Mapping):
        return _side_by_side(list(value), list(value.values()), name)
    if isinstance(value, list | tuple) and value and all(_is_column(part, value) for part in value):
        return _side_by_side(list(range(len(value))), list(value), name)
    parts = None if isinstance(value, list | tuple | np.ndarray) else take_apart(value, name)
    if isinstance(parts, Table):
        return parts
    if parts is not None:
        return Table([0], [parts], len(parts))
    array = _as_any_array(value, name)
    if array.ndim not in (1, 2):
        held = f"has shape {array.shape}" if array.ndim else f"is a {type(value).__name__}"
        raise ValueError(f"{name} must be a column or several columns, but {held}")
    columns = [array] if array.ndim == 1 else list(array.T)
    return Table(list(range(len(columns))), columns, len(array))


def as_labels(value: Any, name: str) -> Table:
    """As `as_columns`, for an encoder alone: a short Arrow or polars column comes as `Imported`."""
    kind: type = type(value)
    export = _exporter_of(kind)
    if export and len(value) < SLICED_ROWS and (found := import_labels(getattr(value, export)())):
        return Table([0], [Imported(*found)], len(value))
    return as_columns(value, name)


@lru_cache(256)
def _exporter_of(kind: type) -> str | None:
    if is_subclass(kind, "polars", ("Series",)) or is_subclass(kind, "pyarrow", ("ChunkedArray",)):
        return "__arrow_c_stream__"
    return "__arrow_c_array__" if is_subclass(kind, "pyarrow", ("Array",)) else None


def both_sides(first: object, second: object, first_name: str, second_name: str) -> tuple[object, object]:
    """Two arguments; or, if the second is left out, the two columns of the first."""
    if second is not None:
        return first, second
    columns = as_columns(first, first_name).columns
    if len(columns) != 2:
        raise TypeError(
            f"{second_name} is needed, unless {first_name} is a table of two columns: it has {len(columns)}"
        )
    return columns[0], columns[1]


def _is_column(part: object, whole: object) -> bool:
    if isinstance(part, list | tuple):
        return isinstance(part, list) and isinstance(whole, tuple)
    return hasattr(part, "__len__") and not isinstance(part, str | bytes | Mapping | set | frozenset)


def _side_by_side(names: list[Any], values: list[Any], name: str) -> Table:
    columns: list[Column] = []
    for label, value in zip(names, values, strict=True):
        table = as_columns(value, f"column {label!r} of {name}")
        if len(table.columns) != 1:
            raise ValueError(f"column {label!r} of {name} must be one column, not {len(table.columns)}")
        if columns and table.rows != len(columns[0]):
            raise ValueError(f"column {label!r} of {name} has {table.rows} rows, not {len(columns[0])}")
        columns += table.columns
    return Table(names, columns, len(columns[0]) if columns else 0)


def _as_any_array(value: Any, name: str) -> NDArray[Any]:
    if is_masked_array(value):
        return np.ma.asarray(value)
    if not isinstance(value, list | tuple):
        return np.asarray(value)
    # NumPy would turn the numbers among text into text, and round long integers beside floats.
    kinds = set(map(type, value))
    if len(kinds) == 1 and issubclass(kind := next(iter(kinds)), (int, float, np.number, np.bool)):
        array = np.asarray(value)
        if kind is not int or array.dtype.kind != "f":
            return array
    if not any(issubclass(kind, list | tuple) for kind in kinds):
        return object_array(list(value))
    rows = np.array(value, object)
    if rows.ndim == 1:
        raise ValueError(f"{name} has rows of different lengths")
    return rows
