"""Moments for each key, of data that arrives in batches."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from typing import Any, Self

import numpy as np

from statkern._kernels.groups.moving import merge_at
from statkern.display import Printable, ResultTable, Section, unused_name
from statkern.groups.gather import Gathered
from statkern.input import (
    Array,
    Floats,
    NanPolicy,
    as_array,
    check_integer,
    check_not_missing,
    column_names,
    view_of,
)
from statkern.input.checks import weights_view
from statkern.input.label_columns import as_labels, both_sides
from statkern.input.labels import StoredKeys, labels_of
from statkern.input.levels import Positions, as_levels, family_of, family_of_type, numpy_time, plain_label
from statkern.input.tables import column_order
from statkern.labels.keyed import Keyed, Summary
from statkern.labels.tally import check_same_rows, counting_encoding, refuse_missing
from statkern.moments import Moments
from statkern.moments.columnwise import check_same_columns
from statkern.moments.reads import (
    FIELDS,
    MomentReads,
    check_order,
    counts_of,
    field,
    restored_summaries,
    saved_summaries,
    weight_sums_of,
)
from statkern.parts.dispatch import comes_in_parts
from statkern.parts.progress import ProgressOption

_MOST_RESERVED_SUMMARIES = 1 << 17


class GroupedMoments(Keyed, MomentReads, Printable):
    """The count, mean, variance and range of the values of each key.

    Each read gives an array with a row for each of `keys`, and a column for each column of the values.
    `groups[key]` is that key's `Moments`.

    Parameters
    ----------
    order : {2, 4}
        4 also keeps what `skew` and `kurtosis` need.
    nan_policy : {"propagate", "omit", "raise"}
        What a missing value does to its group. A row whose key is missing is in no group, and is counted in
        `missing`; under "raise" it is an error too.

    Attributes
    ----------
    keys, counts, weight_sums : ndarray
        The keys that occur, sorted, with the rows and the weight of each.
    count, weight_sum : int, float
        The rows in all the groups, and their weight.
    missing : int
    names : list of str or None
        The names of the values' columns, once a table has given them.

    Examples
    --------
    >>> groups = stk.GroupedMoments().update(["a", "b", "a"], [1, 10, 3])
    >>> groups.keys.tolist(), groups.mean()
    (['a', 'b'], array([ 2., 10.]))
    """

    _ARGUMENTS = ("keys",)

    def __init__(self, order: int = 2, nan_policy: NanPolicy = "propagate") -> None:
        super().__init__(nan_policy)
        self._refuse_data(order)
        self.order = check_order(order)
        self.names: list[str] | None = None
        self._row_shape: tuple[int, ...] = ()

    def update(
        self, keys: object, values: object = None, weights: object = None, *, progress: ProgressOption = False
    ) -> Self:
        """Take in a batch of rows, and return this accumulator.

        Parameters
        ----------
        keys : labels
            A column of numbers, text or dates; or several columns, whose rows are the keys. Without
            `values`, a table of both columns, or a stream of such tables or of `(keys, values)` tuples.
        values : array_like or table
            A value, or a row of values, for each key. A table's columns are matched to earlier ones by name.
        weights : array_like, optional
            One for each row, finite and not negative. Zero removes the row.
        progress : bool or callable
            True shows a bar. A callable gets a `Progress` after each part.
        """
        if progress or comes_in_parts(keys):
            return self._update_in_parts(progress, keys=keys, values=values, weights=weights)
        return self._take(self._of_batch(*both_sides(keys, values, "keys", "values"), weights=weights))

    def push(self, key: object, value: object) -> None:
        """Take in one value, or one row of values."""
        self._push(key, value)

    def merge(self, other: Self) -> Self:
        """Take in the rows that `other` has seen, matching keys by value, and return this accumulator."""
        self._check_mergeable(other, "order")
        return super().merge(other)

    def _empty(self) -> Self:
        return type(self)(self.order, self.nan_policy)

    def _of_batch(self, *arguments: Any, weights: object = None) -> Self:
        table, values = as_labels(arguments[0], "keys"), as_array(arguments[1], "values")
        if values.ndim not in (1, 2) or values.shape[1:] == (0,):
            raise ValueError(
                f"values must be 1-D, or 2-D with at least one column, but has shape {values.shape}"
            )
        check_same_rows("values", len(values), "keys", table.rows)
        view = view_of(values)
        row_weights = weights_view(weights, table.rows)
        encoding = counting_encoding([table], ["keys"], _MOST_RESERVED_SUMMARIES // view.columns)
        sums = Gathered(encoding, view, row_weights, self.nan_policy == "omit", self.order == 4)
        keys, positions = encoding.ordered(sums.rows)
        size, batch = len(keys[0]), self._empty()
        if np.count_nonzero(is_lost := positions < 0) + size == len(positions):
            states = sums.placed(positions, size)
        else:
            states = self._combine(sums.by_code(), positions, size)
        batch._missing = int(sums.rows[0] if encoding.is_exact else sums.rows[is_lost].sum())
        if self.nan_policy == "raise":
            if batch._missing:
                refuse_missing([table], ["keys"])
            if np.isnan(field(states, "lowest")).any():
                check_not_missing(values, "values")
        batch.names, batch._row_shape = column_names(arguments[1]), values.shape[1:]
        batch._hold([table], Summary(keys, states))
        return batch

    def _no_states(self) -> Array:
        return np.zeros((0, 1 + (self.nan_policy == "omit"), len(FIELDS)))

    def _combine(self, states: Array, positions: Positions, size: int) -> Array:
        totals = np.zeros((size, *states.shape[1:]))
        merge_at(totals, np.ascontiguousarray(positions, np.int64), np.ascontiguousarray(states))
        return totals

    def _align(self, other: Self, states: Array, name: str | None) -> Array:
        if self.names and other.names and self.names != other.names:
            order = column_order(other.names, self.names, name or "values")
            states = states[:, order + [len(order)] * (self.nan_policy == "omit")]
        if self._sides:
            check_same_columns(self._row_shape, other._row_shape, name or "values")
        self.names, self._row_shape = self.names or other.names, other._row_shape
        return states

    def _of_values(self, states: Floats) -> Floats:
        return np.ascontiguousarray(states[:, : self._row_shape[0]] if self._row_shape else states[:, 0])

    def _summaries(self) -> Floats:
        with self._lock:
            return self._of_values(self._summary().states)

    @property
    def keys(self) -> Array:
        """The keys that occur, in order. Those of several columns are tuples."""
        return labels_of(self._summary().keys)

    @property
    def count(self) -> int:
        """The rows in all the groups, but for those of weight 0."""
        return int(counts_of(self._summary().states[:, -1]).sum())

    @property
    def weight_sum(self) -> float:
        """The total weight of those rows."""
        return float(self._of_rows(weight_sums_of, "propagate").sum())

    @property
    def counts(self) -> Array:
        """The rows of each key. With "omit", the values present, in each column."""
        return self._of_rows(counts_of, self.nan_policy)

    @property
    def weight_sums(self) -> Array:
        """The total weight of what `counts` counts."""
        return self._of_rows(weight_sums_of, self.nan_policy)

    def _of_rows(self, read: Any, nan_policy: NanPolicy) -> Array:
        return np.asarray(read(self._summaries() if nan_policy == "omit" else self._summary().states[:, -1]))

    def __getitem__(self, key: object) -> Moments:
        keys, states = self._summary()
        if (index := _find(keys, key)) is None:
            raise KeyError(key)
        moments = Moments(self.order, self.nan_policy)
        moments._take(
            (self._of_values(states[index : index + 1])[0].copy(),), self.names and list(self.names), "group"
        )
        return moments

    def __contains__(self, key: object) -> bool:
        return _find(self._summary().keys, key) is not None

    def __iter__(self) -> Iterator[Any]:
        return iter(self.keys)

    def summary(self, ddof: float = 1) -> ResultTable:
        """Plain columns: the key's, count, mean, std, min and max. 2-D values give a row a column."""
        held = self.copy()
        keys, width = held._summary().keys, (*held._row_shape, 1)[0]
        reads = {"count": counts_of(held._summaries()), "mean": held.mean(), "std": held.std(ddof)}
        reads |= {"min": held.min(), "max": held.max()}
        columns: dict[str, Any] = {name: values.ravel() for name, values in reads.items()}
        if held._row_shape:
            columns = {"column": list[Any](held.names or range(width)) * len(keys[0])} | columns
        names = held._sides and held._sides[0].names
        table = ResultTable()
        for name, levels in zip(names or _key_names(len(keys)), keys, strict=True):
            cells = as_levels(levels).repeat(width)
            table[unused_name(name, [*table, *columns])] = (
                cells.tolist() if cells.dtype.kind in "OUS" else cells
            )
        table.update(columns)
        table.label_columns = len(table) - len(reads)
        return table

    def _sections(self) -> list[Section]:
        table = self.summary()
        return [Section(f"GroupedMoments: {self._extent()}", table, None, table.label_columns)]

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            return super().__getstate__() | {
                "summaries": saved_summaries(self._summary().states),
                "order": self.order,
                "names": self.names and list(self.names),
                "columns": self._row_shape[0] if self._row_shape else None,
            }

    def __setstate__(self, state: dict[str, Any]) -> None:
        GroupedMoments.__init__(self, state.get("order", 0), state.get("nan_policy", ""))
        columns, names = state.get("columns"), state.get("names")
        if columns is not None:
            self._row_shape = (check_integer(columns, "the state's 'columns'", 1),)
        if names is not None and not (isinstance(names, list | tuple) and len(names) == columns):
            raise ValueError("the state's 'names' must be a list with a name for each column")
        self.names = None if names is None else list(map(str, names))
        width = (columns or 1) + (self.nan_policy == "omit")
        self._restore(state, restored_summaries(state.get("summaries"), (None, width)))


def with_columns(groups: GroupedMoments, names: list[str]) -> GroupedMoments:
    """A copy of an omitting accumulator with these named columns, of which the new ones are empty."""
    twin = groups.copy()
    if twin.names != names and twin._sides:
        keys, states = twin._summary()
        places = {name: place for place, name in enumerate(twin.names or [])}
        padded = np.concatenate([states, np.zeros((len(states), 1, len(FIELDS)))], 1)
        twin._main = Summary(keys, padded.take([*(places.get(name, -1) for name in names), -2], 1))
        twin.names, twin._row_shape = list(names), (len(names),)
    return twin


def _key_names(count: int) -> list[str]:
    return ["key"] if count == 1 else [f"key {index}" for index in range(count)]


def _find(keys: StoredKeys, key: Any) -> int | None:
    cells = key if isinstance(key, tuple) else (key,)
    if len(cells) != len(keys):
        return None
    first, stop = 0, len(keys[0])
    for levels, cell in zip(map(as_levels, keys), cells, strict=True):
        # Python compares an integer with a float exactly, and NumPy does not; but only NumPy has nanoseconds.
        is_time = levels.dtype.kind in "Mm" and family_of_type(type(cell)) == family_of(levels)
        plain: Any = numpy_time if is_time else plain_label
        try:
            first = bisect_left(levels, plain(cell), first, stop, key=plain)
            stop = bisect_right(levels, plain(cell), first, stop, key=plain)
            if first == stop or plain(levels[first]) != plain(cell):
                return None
        except (OverflowError, TypeError, ValueError):
            return None
    return first
