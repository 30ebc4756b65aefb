"""The outcomes of a finite distribution: numbers, or any hashable labels."""

from collections.abc import Hashable, Iterable
from typing import Any

import numpy as np

from statkern.input.arrays import Array, as_array
from statkern.input.checks import check_finite
from statkern.input.levels import object_array, plain_label, plain_labels
from statkern.input.parameters import read_only
from statkern.input.tables import as_cell, is_instance

_PLAIN = {str, int, float, bool, tuple}


def as_outcomes(value: object, name: str) -> Array:
    """A read-only vector: of finite numbers that float64 holds exactly, or else of objects."""
    if isinstance(value, str | bytes) or not isinstance(value, Iterable) or getattr(value, "ndim", 1) == 0:
        raise TypeError(f"{name} must be a sequence of numbers or labels, not {value!r:.60}")
    try:
        numbers: Array | None = as_array(value, name)
    except (TypeError, ValueError):
        numbers = None
    if numbers is not None and numbers.ndim == 1:
        check_finite(numbers, name)
        numbers = np.array(numbers)
        if numbers.dtype.kind == "f" or not np.count_nonzero(abs(numbers.astype(float)) >= 2.0**53):
            return read_only(numbers)
    return read_only(object_array(labels_in(value, name)))


def labels_in(value: Any, name: str) -> list[Hashable]:
    """The items of a sequence as plain Python values. A list or a row among them becomes a tuple."""
    if is_instance(getattr(value, "dtype", None), "pandas", "CategoricalDtype"):
        # Beside a missing value, pandas would turn the categories' integers into floats.
        column = getattr(value, "array", value)
        named = [*labels_in(column.categories, name), None]
        return [named[code] for code in column.codes.tolist()]
    labels = [item if type(item) in _PLAIN else _plain_label(item) for item in plain_labels(value)]
    try:
        set(labels)
    except TypeError as error:
        raise TypeError(f"{name} must hold numbers or hashable labels: {error}") from None
    return labels


def _plain_label(item: Any) -> Any:
    if isinstance(item, list | np.ndarray):
        return tuple(item)
    item = as_cell(item)
    if is_instance(item, "pandas.api.typing", "NAType", "NaTType"):
        return None
    if is_instance(item, "pandas", "Timestamp", "Timedelta") and item.unit == "ns" and item.value % 1000:
        item = item.to_numpy()
    if isinstance(item, np.datetime64 | np.timedelta64):
        item = plain_label(item)
        return str(item) if isinstance(item, np.generic) else item
    return item
