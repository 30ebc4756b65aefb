"""Distinct labels, or levels, as NumPy arrays: making, sorting, joining and saving them.

Text is an array of Python strings, unless it came as NumPy's own. So are integers that no dtype holds.
"""

import datetime
from collections.abc import Sequence
from numbers import Integral, Number
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.labels.ordering import sort_numbers, sort_texts
from statkern.input.tables import import_pyarrow
from statkern.input.texts import Texts

Levels: TypeAlias = NDArray[Any]
# Levels, or what can stand in for them until `as_levels`.
Stored: TypeAlias = Levels | Texts
Positions: TypeAlias = NDArray[np.signedinteger[Any]]

FAMILIES = {"U": "text", "S": "bytes", "M": "dates", "m": "durations"} | dict.fromkeys("biuf", "numbers")
_FAMILY_TYPES: dict[str, Any] = {
    "text": str,
    "bytes": bytes,
    "dates": (datetime.date, np.datetime64),
    "durations": (datetime.timedelta, np.timedelta64, datetime.time),
    "numbers": (Number, np.bool),
}


def object_array(cells: list[Any]) -> Levels:
    return np.fromiter(cells, object, len(cells))


def as_levels(stored: Stored) -> Levels:
    return stored.objects() if isinstance(stored, Texts) else stored


def family_of(levels: Stored) -> str | None:
    """What the levels are: labels of two families never match. None if there are no levels."""
    if len(levels) == 0:
        return None
    if isinstance(levels, Texts):
        return levels.family
    return family_of_type(type(levels[0])) if levels.dtype.kind == "O" else FAMILIES[levels.dtype.kind]


def family_of_type(kind: type) -> str | None:
    if issubclass(kind, complex | np.complexfloating):
        return None
    return next((family for family, types in _FAMILY_TYPES.items() if issubclass(kind, types)), None)


def is_present(cell: object) -> bool:
    """False for None, NaN, NaT and pandas' NA."""
    same: object = cell == cell
    return (
        cell is not None and same is not False and same is not np.False_ and type(cell).__name__ != "NAType"
    )


def present_values(values: Any, name: str) -> tuple[Levels, NDArray[np.bool]]:
    """Those of the values of a NumPy or Arrow array that are not missing, and which they are."""
    if not isinstance(values, np.ndarray):
        return _from_arrow(values, name)
    if values.dtype.kind in "OT":
        return _from_objects(values.tolist(), name)
    present = values == values
    return values[present].astype(values.dtype.newbyteorder("="), copy=False), present


def _from_arrow(values: Any, name: str) -> tuple[Levels, NDArray[np.bool]]:
    types = import_pyarrow().types
    has_nat = types.is_timestamp(values.type) or types.is_duration(values.type)
    if (values.null_count and not has_nat) or types.is_decimal(values.type) or types.is_time(values.type):
        return _from_objects(values.to_pylist(), name)
    array = values.to_numpy(zero_copy_only=False)
    return (array, np.ones(len(array), bool)) if array.dtype.kind == "O" else present_values(array, name)


def _from_objects(cells: list[Any], name: str) -> tuple[Levels, NDArray[np.bool]]:
    if set(map(type, cells)) == {str}:
        return object_array(cells), np.ones(len(cells), bool)
    present = list(map(is_present, cells))
    cells = [cell for cell, kept in zip(cells, present, strict=True) if kept]
    examples = {family_of_type(kind): cell for kind, cell in {type(cell): cell for cell in cells}.items()}
    if None in examples:
        raise TypeError(f"{name} must hold numbers, text or dates as labels, not {examples[None]!r:.60}")
    if len(examples) > 1:
        held = " and ".join(f"{family} ({cell!r:.30})" for family, cell in examples.items())
        raise TypeError(f"{name} must hold labels of one kind, but holds {held}")
    if "numbers" in examples or not examples:
        levels = _from_numbers([_plain_number(cell, name) for cell in cells])
    elif "dates" in examples or "durations" in examples:
        levels = np.array([numpy_time(cell) for cell in cells])
    else:
        levels = object_array([str.__str__(cell) if "text" in examples else bytes(cell) for cell in cells])
    return levels, np.array(present, bool)


def _plain_number(cell: Any, name: str) -> bool | int | float:
    if isinstance(cell, bool | np.bool):
        return bool(cell)
    if isinstance(cell, float | np.floating):
        return float(cell)
    if isinstance(cell, Integral) or (abs(cell) != np.inf and cell == int(cell)):
        return int(cell)
    if hasattr(cell, "as_tuple") and type(cell)(repr(float(cell))) != cell:
        raise ValueError(f"{name} has the label {cell}, with more digits than float64 tells apart")
    return float(cell)


def _from_numbers(numbers: list[bool | int | float]) -> Levels:
    array = np.array(numbers)
    return array if array.dtype.kind != "f" or array.tolist() == numbers else object_array(numbers)


def numpy_time(cell: Any) -> Any:
    if hasattr(cell, "to_numpy"):
        return cell.to_numpy()
    if isinstance(cell, datetime.time):
        cell = datetime.datetime.combine(datetime.date.min, cell, None) - datetime.datetime.min
    if isinstance(cell, datetime.datetime) and cell.tzinfo:
        cell = cell.astimezone(datetime.UTC).replace(tzinfo=None)
    return (
        np.timedelta64(cell) if isinstance(cell, datetime.timedelta | np.timedelta64) else np.datetime64(cell)
    )


def plain_label(cell: Any) -> Any:
    """A NumPy scalar as Python's own value. A time that Python cannot hold stays as it is."""
    if not isinstance(cell, np.generic):
        return cell
    if cell.dtype.kind not in "Mm" or type(cell.item()) is not int:
        return cell.item()
    # Python's times stop at microseconds. NumPy gives finer ones as bare integers.
    if np.datetime_data(cell.dtype.str)[0] in ("ns", "ps", "fs", "as"):
        coarse = cell.astype(f"{cell.dtype.kind}8[us]")
        return coarse.item() if coarse == cell else cell
    return cell


def plain_labels(column: Any) -> list[Any]:
    """The items of any sequence, as Python's own values where it has a way to give them."""
    if isinstance(column, np.ndarray) and column.dtype.kind in "Mm":
        return list(map(plain_label, column))
    way = next((way for way in ("tolist", "to_pylist", "to_list") if hasattr(column, way)), None)
    return list(column if way is None else getattr(column, way)())


def _is_word(dtype: np.dtype[Any]) -> bool:
    return dtype.kind in "biufMm" and dtype.itemsize <= 8 and dtype.isnative


def order_values(values: Any, name: str, counts: NDArray[np.float64] | None) -> tuple[Stored, Positions]:
    """The labels of the raw codes from 1 on, distinct and in order; and each raw code's position among them.

    That is -1 for code 0, for a missing label and, if there are `counts`, for a code whose count is 0.
    """
    if isinstance(values, Texts):
        return values.ordered(counts)
    if isinstance(values, np.ndarray) and _is_word(values.dtype):
        return sort_numbers(values, counts)
    levels, kept = present_values(values, name)
    if counts is not None:
        levels, kept = levels[counts[1:][kept] > 0], kept & (counts[1:] > 0)
    positions = np.full(len(kept) + 1, -1)
    levels, positions[1:][kept] = sort_levels(levels)
    return levels, positions


def sort_levels(values: Levels) -> tuple[Levels, Positions]:
    """The distinct values in order, and the position of each value among them. None is missing."""
    if _is_word(values.dtype):
        levels, places = sort_numbers(np.ascontiguousarray(values), None)
        return levels, places[1:]
    kind, texts = values.dtype.kind, None
    if kind in "OUS" and len(values) > 100:
        big_endian = values.dtype.newbyteorder(">")
        texts = (
            Texts.of_strings(values.tolist()) if kind == "O" else Texts.of_cells(values.astype(big_endian))
        )
    if texts:
        order = sort_texts(*texts.buffers(), None)[0]
    elif kind == "O":
        cells = values.tolist()
        order = np.array(sorted(range(len(cells)), key=cells.__getitem__), np.int64)
    else:
        # Of 0.0 and -0.0, whichever came first, the level is 0.0.
        values = values + 0 if kind == "f" else values
        order = values.argsort()
    ordered, is_first, positions = values[order], np.ones(len(values), bool), np.empty_like(order)
    is_first[1:] = ordered[1:] != ordered[:-1]
    positions[order] = is_first.cumsum() - 1
    return ordered[is_first], positions


def join_stored(parts: Sequence[Stored]) -> Stored:
    """As `join_levels`, but texts stay in a buffer if all are."""
    texts = [part for part in parts if isinstance(part, Texts) and len(part)]
    if texts and len(texts) == sum(len(part) > 0 for part in parts):
        return Texts.joined(texts)
    return join_levels(list(map(as_levels, parts)))


def join_levels(parts: list[Levels]) -> Levels:
    """Levels of one family end to end, in a dtype that rounds none of them."""
    parts = [part for part in parts if len(part)] or parts[:1]
    joined: Levels = np.concatenate(parts)
    if joined.dtype.kind == "f" and any(part.dtype.kind in "iu" for part in parts):
        exact = _from_numbers([cell for part in parts for cell in part.tolist()])
        return exact if exact.dtype.kind == "O" else joined
    return joined


def levels_to_state(levels: Levels) -> Any:
    """Levels as a saved state may hold them: an array that is not of objects, or a list."""
    if levels.dtype.kind != "O":
        return levels.copy()
    if family_of(levels) == "bytes":
        return {"bytes": [cell.decode("latin-1") for cell in levels]}
    return levels.tolist()


def levels_from_state(saved: Any, name: str) -> Levels:
    if isinstance(saved, dict) and all(isinstance(cell, str) for cell in saved.get("bytes", [None])):
        saved = [cell.encode("latin-1") for cell in saved["bytes"]]
    if isinstance(saved, list | tuple):
        levels, present = _from_objects(list(saved), name)
    elif isinstance(saved, np.ndarray) and saved.ndim == 1 and saved.dtype.kind in FAMILIES:
        levels, present = present_values(saved, name)
    else:
        raise ValueError(f"{name} must be a list or a 1-D array of labels")
    if not present.all():
        raise ValueError(f"{name} has a missing label")
    return levels
