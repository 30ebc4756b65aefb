"""Arguments that carry labels of their own: tables' columns, and the index of a pandas Series."""

from typing import Any

import numpy as np

from statkern.input import match_columns
from statkern.input.parameters import Shape
from statkern.input.tables import column_order, is_instance


def has_labels(value: Any) -> bool:
    """Whether this is a Series with other than the default index, which says nothing about its values."""
    if type(value) is np.ndarray or not is_instance(value, "pandas", "Series"):
        return False
    index = value.index
    return not (is_instance(index, "pandas", "RangeIndex") and (index.start, index.step) == (0, 1))


def matched(value: Any, name: str, names: list[str] | None) -> Any:
    """A table, or a Series with a value for each column, in the order of `names`."""
    if not names:
        return value
    if has_labels(value) and not set(names).isdisjoint(value.index):
        return value.iloc[column_order(list(value.index), names, name)]
    return match_columns(value, name, names)


def names_after(names: list[str], shape: Shape, keys: tuple[Any, ...]) -> list[str] | None:
    """The names along the last axis once an array is indexed, if each place there still has its own."""
    places = np.broadcast_to(np.arange(len(names)), shape)[keys]
    if not (places.ndim and places.size):
        return None
    first = places[(0,) * (places.ndim - 1)]
    return [names[i] for i in first] if (places == first).all() and len(set(first)) == len(first) else None
