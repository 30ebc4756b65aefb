"""An object's state as a JSON tree and a list of plain arrays, and back."""

import datetime
import math
from collections.abc import Callable
from decimal import Decimal
from typing import Any
from zoneinfo import ZoneInfo

import numpy as np

import statkern
from statkern.input import Array
from statkern.input.levels import object_array

# The dtype kinds that .npy holds without a pickle.
PLAIN_KINDS = "biufSUMm"

_BIT_GENERATORS = ("MT19937", "PCG64", "PCG64DXSM", "Philox", "SFC64")


def _write_datetime(value: datetime.datetime) -> list[str | None]:
    return [value.isoformat(), getattr(value.tzinfo, "key", None)]


def _read_datetime(saved: list[Any]) -> datetime.datetime:
    moment = datetime.datetime.fromisoformat(saved[0])
    return moment if saved[1] is None else moment.astimezone(ZoneInfo(saved[1]))


# By tag: the type, and the ways to JSON and back. A datetime is a date too, so it comes first.
_SCALARS: dict[str, tuple[type, Callable[[Any], Any], Callable[[Any], Any]]] = {
    "float": (float, repr, float),
    "bytes": (bytes, bytes.hex, bytes.fromhex),
    "decimal": (Decimal, str, Decimal),
    "datetime": (datetime.datetime, _write_datetime, _read_datetime),
    "date": (datetime.date, datetime.date.isoformat, datetime.date.fromisoformat),
    "time": (datetime.time, datetime.time.isoformat, datetime.time.fromisoformat),
    "duration": (
        datetime.timedelta,
        lambda span: [span.days, span.seconds, span.microseconds],
        lambda saved: datetime.timedelta(*saved),
    ),
}


def savable_class(name: str) -> type | None:
    """The public class of that name, if it has a state."""
    kind = getattr(statkern, name) if name in statkern._TOPICS else None
    is_savable = isinstance(kind, type) and hasattr(kind, "__setstate__") and not issubclass(kind, Exception)
    return kind if is_savable else None


def to_tree(value: Any, arrays: list[Array], place: str) -> Any:
    """JSON's own values stand for themselves; any other is `{tag: content}`. Arrays are added to the list."""
    kind = type(value)
    if value is None or kind in (bool, int, str) or (kind is float and math.isfinite(value)):
        return value
    if savable_class(kind.__name__) is kind:
        return {"object": [kind.__name__, to_tree(value.__getstate__(), arrays, place)]}
    if isinstance(value, list | tuple | range):
        items = [to_tree(item, arrays, place) for item in value]
        return {"tuple": items} if isinstance(value, tuple) else items
    if isinstance(value, dict):
        pairs = [
            [to_tree(key, arrays, place), to_tree(item, arrays, f"{place}.{key}")]
            for key, item in value.items()
        ]
        return {"dict": pairs}
    if isinstance(value, np.random.Generator):
        return {"generator": to_tree(value.bit_generator.state, arrays, place)}
    if isinstance(value, np.random.RandomState):
        return {"random_state": to_tree(value.get_state(legacy=False), arrays, place)}
    if not isinstance(value, np.generic):
        for tag, (scalar, write, _) in _SCALARS.items():
            if isinstance(value, scalar):
                return {tag: write(value)}
    if hasattr(value, "__array__") and not np.ma.is_masked(value):
        array = np.asarray(value)
        if array.dtype.kind in PLAIN_KINDS:
            arrays.append(array)
            return {"scalar" if isinstance(value, np.generic) else "array": len(arrays) - 1}
        if array.dtype.kind in "OT":
            return {"objects": [list(array.shape), to_tree(array.ravel().tolist(), arrays, place)]}
    raise TypeError(f"{place} cannot be saved, since it is a {kind.__name__}: a file holds data alone")


def _bit_generator(state: Any) -> Any:
    if state["bit_generator"] not in _BIT_GENERATORS:
        raise ValueError(f"{state['bit_generator']!r:.60} is not one of NumPy's bit generators")
    generator = getattr(np.random, state["bit_generator"])(0)
    generator.state = state
    return generator


def from_tree(tree: Any, arrays: list[Array]) -> Any:
    if isinstance(tree, list):
        return [from_tree(item, arrays) for item in tree]
    if not isinstance(tree, dict):
        return tree
    ((tag, content),) = tree.items()
    match tag:
        case "object":
            kind: Any = savable_class(content[0])
            if kind is None:
                raise ValueError(f"{content[0]!r:.60} is not a class that statkern saves")
            restored = kind.__new__(kind)
            restored.__setstate__(from_tree(content[1], arrays))
            return restored
        case "tuple":
            return tuple(from_tree(content, arrays))
        case "dict":
            return dict(from_tree(content, arrays))
        case "array":
            return arrays[content]
        case "scalar":
            return arrays[content][()]
        case "objects":
            return object_array(from_tree(content[1], arrays)).reshape(content[0])
        case "generator":
            return np.random.Generator(_bit_generator(from_tree(content, arrays)))
        case "random_state":
            state = from_tree(content, arrays)
            legacy = np.random.RandomState(_bit_generator(state))
            legacy.set_state(state)
            return legacy
    return _SCALARS[tag][2](content)
