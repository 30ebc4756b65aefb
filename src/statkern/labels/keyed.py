"""What accumulators with a state for each label share: matching by value, and keeping that cheap."""

from threading import RLock
from typing import Any, NamedTuple, Self

import numpy as np

from statkern.accumulator import Accumulator
from statkern.input import Array, NanPolicy, check_integer, check_nan_policy, column_names
from statkern.input.labels import StoredKeys, check_same_family, column_title, encode_keys
from statkern.input.levels import (
    Positions,
    as_levels,
    family_of,
    join_stored,
    levels_from_state,
    levels_to_state,
)
from statkern.input.tables import Table, column_order

PUSHED_AT_ONCE = 4096
_PLAIN_TYPES = frozenset([str, int, bool, float, np.str_, np.int64, np.bool, np.float64])
# A waiting summary weighs as much as this many more keys.
_SUMMARY_OVERHEAD = 64


class Side(NamedTuple):
    """The columns of one argument of `update`."""

    names: list[str] | None
    families: list[str | None]

    def match(self, new: "Side", name: str) -> tuple["Side", list[int]]:
        """What is known of the columns once `new` is added, and where each of them is in `new`."""
        order = list(range(len(self.families)))
        if self.names and new.names:
            order = column_order(new.names, self.names, name)
        elif len(new.families) != len(order):
            raise ValueError(f"{name} has {len(new.families)} columns, but the earlier data had {len(order)}")
        names, families = self.names or new.names, []
        for index, known in enumerate(self.families):
            check_same_family(known, new.families[order[index]], column_title(names or order, index, name))
            families.append(known or new.families[order[index]])
        return Side(names, families), order


class Summary(NamedTuple):
    """Keys and, along the first axis, their states. Never changed once made."""

    keys: StoredKeys
    states: Array


class Keyed(Accumulator):
    """An accumulator whose rows are sorted by label.

    Each batch becomes an accumulator of its own, which is then merged. Merged summaries wait until they
    hold as many keys as the main one, or something is read, so a key is sorted a logarithmic number of times.
    """

    _ARGUMENTS: tuple[str, ...]  # of update, that hold labels

    def __init__(self, nan_policy: NanPolicy) -> None:
        self._refuse_data(nan_policy)
        self.nan_policy = check_nan_policy(nan_policy)
        self._lock = RLock()
        self._sides: list[Side] = []
        self._main: Summary | None = None
        self._waiting: list[Summary] = []
        self._waiting_keys = self._missing = 0
        self._pushed: list[Any] = []  # rows, end to end
        self._pushed_types: tuple[type, ...] = ()

    def _empty(self) -> Self:
        return type(self)(self.nan_policy)

    def _combine(self, states: Array, positions: Positions, size: int) -> Array:
        """`size` states, each of which merges, in order, those that have its position."""
        raise NotImplementedError

    def _no_states(self) -> Array:
        raise NotImplementedError

    def _align(self, other: Self, states: Array, name: str | None) -> Array:
        """Take on what else `other` knows and return its states in our layout; or refuse, unchanged."""
        raise NotImplementedError

    def _of_batch(self, *arguments: Any) -> Self:
        """A new accumulator that has seen one batch."""
        raise NotImplementedError

    @property
    def missing(self) -> int:
        """The rows that were left out because a label was missing."""
        with self._lock:
            if self._pushed:
                self._flush()
            return self._missing

    def merge(self, other: Self) -> Self:
        """Take in the rows that `other` has seen, matching labels by value, and return this accumulator."""
        self._check_mergeable(other, "nan_policy")
        return self._take(other.copy(), "other")

    def copy(self) -> Self:
        """An independent accumulator that has seen the same rows."""
        twin = object.__new__(type(self))
        with self._lock:
            self._summary()
            vars(twin).update(vars(self), _lock=RLock(), _waiting=[], _pushed=[])
        return twin

    def _hold(self, tables: list[Table], summary: Summary) -> None:
        """Start from the summary of one batch."""
        if tables[0].rows == 0 and not any(map(column_names, tables)):
            return
        families, first = list(map(family_of, summary.keys)), 0
        for table in tables:
            names = None if table.names == [0] else column_names(table)
            self._sides.append(Side(names, families[first : first + len(table.columns)]))
            first += len(table.columns)
        self._main = summary

    def _extent(self) -> str:
        """The number of rows, in words."""
        rows = self.count  # type: ignore[attr-defined]
        return f"{rows:,} rows" + f", and {self.missing:,} with a missing label" * bool(self.missing)

    def _take(self, other: Self, name: str | None = None) -> Self:
        """Merge a new batch or a copy, in which nothing waits. Errors name it, or else update's arguments."""
        if other._main is None:
            return self
        keys, states = other._main
        with self._lock:
            if self._pushed:
                self._flush()
            sides = other._sides
            if self._sides and self._sides != sides:
                sides, keys = self._matched(sides, keys, name)
            summary = Summary(keys, self._align(other, states, name))
            self._sides, self._missing = sides, self._missing + other._missing
            if self._main is None:
                self._main = summary
            elif len(states):
                self._waiting.append(summary)
                self._waiting_keys += len(states) + _SUMMARY_OVERHEAD
                if self._waiting_keys > max(len(self._main.states), 64 * _SUMMARY_OVERHEAD):
                    self._summary()
        return self

    def _matched(self, new: list[Side], keys: StoredKeys, name: str | None) -> tuple[list[Side], StoredKeys]:
        """What is known of each argument once `new` is added, and its keys in the order of our columns."""
        sides, columns = [], list[Any]()
        for ours, theirs, argument in zip(self._sides, new, self._ARGUMENTS, strict=True):
            side, order = ours.match(theirs, name or argument)
            sides.append(side)
            columns += [keys[len(columns) + index] for index in order]
        return sides, tuple(columns)

    def _summary(self) -> Summary:
        """Everything seen, with distinct keys in order."""
        with self._lock:
            if self._pushed:
                self._flush()
            if self._main is None:
                return Summary((np.empty(0),) * len(self._ARGUMENTS), self._no_states())
            if self._waiting:
                parts = [self._main, *self._waiting]
                columns = zip(*(part.keys for part in parts), strict=True)
                keys = tuple(join_stored(column) for column in columns)
                merged = self._sorted(keys, np.concatenate([part.states for part in parts]))
                self._main, self._waiting, self._waiting_keys = merged, [], 0
            return self._main

    def _sorted(self, keys: StoredKeys, states: Array) -> Summary:
        keys, positions = encode_keys(keys)
        return Summary(keys, self._combine(states, positions, len(keys[0])))

    def _push(self, *row: Any) -> None:
        """Rows of the same plain types as one that was accepted cannot be refused, so they can wait."""
        types = tuple(map(type, row))
        with self._lock:
            if types == self._pushed_types and all(map(_is_ordinary, row)):
                self._pushed += row
                if len(self._pushed) >= PUSHED_AT_ONCE * len(row):
                    self._flush()
                return
            self._take(self._of_batch(*([_as_row(cell)] for cell in row)))
            if _PLAIN_TYPES.issuperset(types) and all(map(_is_ordinary, row)):
                self._pushed_types = types

    def _flush(self) -> None:
        width = len(self._pushed_types)
        batch = self._of_batch(*[self._pushed[column::width] for column in range(width)])
        self._pushed = []
        self._take(batch)

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return {
                "labels": [levels_to_state(as_levels(levels)) for levels in self._summary().keys]
                if self._sides
                else [],
                "nan_policy": self.nan_policy,
                "missing": self._missing,
                "arguments": [{"names": side.names, "columns": len(side.families)} for side in self._sides],
            }

    def _restore(self, state: dict[str, Any], states: Array) -> None:
        """The part of `__setstate__` that reads what `__getstate__` wrote here."""
        self._missing = check_integer(state.get("missing"), "the state's 'missing'", 0)
        try:
            keys = tuple(levels_from_state(saved, "the state's 'labels'") for saved in state["labels"])
            families = [family_of(levels) for levels in keys]
            for argument in state["arguments"]:
                names, width = (
                    argument["names"],
                    check_integer(argument["columns"], "columns", 1, len(families)),
                )
                self._sides.append(
                    Side(names and [str(names[index]) for index in range(width)], families[:width])
                )
                del families[:width]
        except (KeyError, IndexError, TypeError, ValueError) as error:
            raise ValueError(f"the state's 'labels' and 'arguments' are damaged: {error}") from None
        fits = len(self._sides) == len(self._ARGUMENTS) if self._sides else len(states) == 0
        if not fits or families or any(len(levels) != len(states) for levels in keys):
            raise ValueError("the state's 'labels' do not fit the rest of it")
        if self._sides:
            self._main = self._sorted(keys, states)


def _is_ordinary(cell: Any) -> bool:
    return isinstance(cell, str) or -(2**63) <= cell < 2**63


def _as_row(cell: Any) -> Any:
    """Several values as a tuple, which in a list is a row and not a column."""
    is_several = (
        hasattr(cell, "__len__") and not isinstance(cell, str | bytes) and getattr(cell, "shape", None) != ()
    )
    return tuple(cell) if is_several and not isinstance(cell, dict) else cell
