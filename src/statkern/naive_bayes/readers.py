"""New values of a fitted `NaiveBayes` column, as the numbers and codes that the kernel scores.

`cell` is the quick way for one plain value. It turns any other into something that the kernel declines.
"""

import math
from typing import Any

import numpy as np

from statkern.input import Array, find_labels
from statkern.input.labels import check_same_family
from statkern.input.levels import Levels, family_of
from statkern.naive_bayes.frames import Frame
from statkern.naive_bayes.tally import ClassTable

_WHOLE = (int, np.integer, np.bool)
_PLAIN_TYPES: dict[str | None, tuple[type, ...]] = {"text": (str,), "numbers": (float, *_WHOLE)}


def _missing_code(cell: Any) -> int | None:
    return -1 if cell is None or (isinstance(cell, float) and math.isnan(cell)) else None


class NumberReader:
    def cell(self, cell: Any) -> Any:
        if cell is None:
            return math.nan
        return cell.item() if isinstance(cell, np.number) and cell.dtype.kind != "m" else cell


class FlagReader:
    def cell(self, cell: Any) -> int | None:
        is_plain = isinstance(cell, _WHOLE) or (isinstance(cell, float) and math.isfinite(cell))
        return int(cell > 0) if is_plain else _missing_code(cell)

    def column(self, frame: Frame, index: int) -> Array:
        return frame.flags(index)


class LabelReader:
    """Text and numbers are looked up by hash, so that a small batch does not pay for all the categories."""

    def __init__(self, levels: Levels) -> None:
        self._levels, self._family = levels, family_of(levels)
        self._plain = _PLAIN_TYPES.get(self._family, ())
        self._codes = {level: code for code, level in enumerate(levels.tolist() if self._plain else ())}

    def cell(self, cell: Any) -> int | None:
        return self._codes.get(cell, -1) if isinstance(cell, self._plain) else _missing_code(cell)

    def column(self, frame: Frame, index: int) -> Array:
        if self._family is None:
            return np.broadcast_to(np.int8(-1), frame.shape[0])
        found, codes = frame.labels(index)
        check_same_family(self._family, family_of(found), frame.title(index))
        if self._plain:
            places: Any = [self._codes.get(level, -1) for level in found.tolist()]
        else:
            places = find_labels(found, frame.title(index), self._levels)
        return np.append(places, -1).astype(np.int32).take(codes)


def levels_of(table: ClassTable) -> Levels | None:
    """A column that never had a value has no known type, and whatever it holds later is unseen."""
    return np.empty(0) if table.kind == "gaussian" and table.is_empty else table.levels


def reader_of(table: ClassTable) -> Any:
    if (levels := levels_of(table)) is None:
        return NumberReader()
    return FlagReader() if table.kind == "bernoulli" else LabelReader(levels)
