"""What the accumulators of columns share: taking batches, matching names, and saving."""

import threading
from typing import Any, Self, TypeAlias

import numpy as np

from statkern.accumulator import Accumulator
from statkern.display import Printable
from statkern.input import (
    Array,
    Floats,
    NanPolicy,
    View,
    as_array,
    check_nan_policy,
    check_not_missing,
    column_names,
)
from statkern.input.checks import weights_view
from statkern.input.tables import column_order
from statkern.moments.reads import (
    counts_of,
    field,
    saved_summaries,
    weight_sums_of,
)
from statkern.parts.dispatch import comes_in_parts
from statkern.parts.progress import ProgressOption

# Summaries first. A state that is passed to `_take` becomes the accumulator's own.
State: TypeAlias = tuple[Floats, ...]


class ColumnAccumulator(Printable, Accumulator):
    """Takes batches and other accumulators, with columns matched by name where both sides have names."""

    _OPTIONS: tuple[str, ...] = ("nan_policy",)

    def __init__(self, nan_policy: NanPolicy) -> None:
        self._refuse_data(nan_policy)
        self.nan_policy = check_nan_policy(nan_policy)
        self.names: list[str] | None = None
        self._lock = threading.Lock()

    def _summarise(self, rows: Array, weights: View | None) -> State:
        raise NotImplementedError

    def _merge_state(self, state: State, order: list[int] | None, name: str) -> None:
        raise NotImplementedError

    def _copy_state(self) -> State | None:
        raise NotImplementedError

    def _summaries(self) -> Floats:
        """One for each column."""
        raise NotImplementedError

    def _update_quickly(self, batch: object) -> bool:
        return False

    def _options(self) -> dict[str, Any]:
        return {option: getattr(self, option) for option in self._OPTIONS}

    def _empty(self) -> Self:
        return type(self)(**self._options())

    def _take(self, state: State, names: list[str] | None, name: str) -> None:
        with self._lock:
            order = None
            if names and self.names and names != self.names:
                order = column_order(names, self.names, name)
            self._merge_state(state, order, name)
            self.names = self.names or names

    def _take_rows(self, rows: Array, weights: object, table: object, name: str) -> None:
        row_weights = weights_view(weights, len(rows))
        if rows.shape == (0,):
            return
        state = self._summarise(rows, row_weights)
        if self.nan_policy == "raise" and np.isnan(field(state[0], "lowest")).any():
            check_not_missing(rows, name, table)
        self._take(state, column_names(table) if rows.ndim == 2 else None, name)

    def _push_checked(self, value: object) -> None:
        row = as_array(value, "value")
        if row.ndim > 1:
            raise ValueError(f"value must be one observation, but has shape {row.shape}: use update")
        self._take_rows(row.reshape(1, *row.shape), None, None, "value")

    def update(self, batch: object, weights: object = None, *, progress: ProgressOption = False) -> Self:
        """Take in a batch of rows, and return this accumulator.

        Parameters
        ----------
        batch : array_like, table, stream of batches or Dask collection
            A row for each observation. A table's columns are matched to earlier tables' by name.
        weights : array_like, optional
            One for each row, finite and not negative. Zero removes the row.
        progress : bool or callable
            True shows a bar. A callable gets a `Progress` after each part.
        """
        if progress or comes_in_parts(batch):
            return self._update_in_parts(progress, batch=batch, weights=weights)
        rows = as_array(batch, "batch")
        if weights is None and self._update_quickly(rows):
            return self
        self._take_rows(rows if rows.ndim else rows.reshape(1), weights, batch, "batch")
        return self

    def merge(self, other: Self) -> Self:
        """Take in the rows that `other` has seen, and return this accumulator. Their options must agree."""
        self._check_mergeable(other, *self._OPTIONS)
        if (state := other._copy_state()) is not None:
            self._take(state, other.names and list(other.names), "other")
        return self

    def _counted(self) -> Floats:
        summaries = self._summaries()
        return summaries if summaries.ndim == 1 or self.nan_policy == "omit" else summaries[0]

    @property
    def count(self) -> Any:
        """The rows taken in, but for those of weight 0. With "omit", the values present in each column."""
        return counts_of(self._counted())

    @property
    def weight_sum(self) -> Any:
        """The total weight of the rows that `count` counts."""
        return weight_sums_of(self._counted())

    def _title(self) -> str:
        return f"{type(self).__name__}: {np.max(self.count):,} rows"

    def _labels(self, columns: int) -> list[Any]:
        return self.names or list(range(columns))

    def _saved(self, state: State | None) -> dict[str, Any]:
        summaries = None if state is None else saved_summaries(state[0])
        return self._options() | {"names": self.names and list(self.names), "summaries": summaries}

    def _restore(self, saved: dict[str, Any], state: State | None) -> None:
        names = saved.get("names")
        if names is not None and not (
            isinstance(names, list)
            and all(isinstance(name, str) for name in names)
            and state is not None
            and state[0].shape[:-1][:1] == (len(names),)
        ):
            raise ValueError("the state's 'names' must be a list with a name for each column")
        type(self).__init__(self, **{option: saved.get(option) for option in self._OPTIONS})  # type: ignore[arg-type]
        if state is not None:
            self._take(state, names and list(names), "state")


def check_same_columns(ours: tuple[int, ...], theirs: tuple[int, ...], name: str) -> None:
    if ours != theirs:
        now, before = (f"{shape[0]} columns" if shape else "single values" for shape in (theirs, ours))
        raise ValueError(f"{name} has {now}, but the earlier data had {before}")
