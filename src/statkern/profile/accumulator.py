"""Everything that one pass over a table can say about it."""

import math
from collections.abc import Mapping, Sequence
from threading import Lock
from typing import Any, Self

import numpy as np

from statkern._kernels.moments.states import read_comoments, read_summaries
from statkern.accumulator import Accumulator
from statkern.display import Printable, ResultTable, Section, exact_text, unused_name
from statkern.groups import GroupedMoments
from statkern.input import as_floats, as_weights, check_integer, nats_per_unit
from statkern.input.label_columns import as_columns
from statkern.input.tables import Table, check_distinct_names, column_order
from statkern.labels.measures import entropy_of
from statkern.moments import reads
from statkern.parts.dispatch import comes_in_parts
from statkern.parts.progress import ProgressOption
from statkern.profile.batch import summarise
from statkern.profile.pairs import information_of
from statkern.profile.saving import restored_state, saved_state
from statkern.profile.state import Described, Options, State, merged, no_numbers

# Rows summarised at once, which bounds the memory of a large table in memory as of a stream.
_SLICE_ROWS = 1 << 19
_READS = {
    "mean": (reads.MEAN, 0),
    "std": (reads.DEVIATION, 1),
    "min": (reads.LOWEST, 0),
    "max": (reads.HIGHEST, 0),
    "skew": (reads.SKEW, 0),
    "kurtosis": (reads.KURTOSIS, 0),
}


def _blanked(table: ResultTable) -> dict[str, list[Any]]:
    return {name: [None if cell != cell else cell for cell in cells] for name, cells in table.items()}


class _Summary(ResultTable):
    def _sections(self) -> list[Section]:
        return [Section("", _blanked(self))]


class Profile(Accumulator, Printable):
    """Counts, moments, entropies, correlations, information about a target and moments by group, in one pass.

    Missing values are counted and left out, pair by pair. Memory does not grow with the rows.

    Parameters
    ----------
    target : str, optional
        The column that `mutual_information` is about.
    by : str or list of str, optional
        The columns whose labels are the keys of `groups`.
    max_labels : int
        The most distinct values that are kept of a column, and the most groups.
    correlations : bool
        Whether to keep what `corr` needs: 112 bytes for each pair of numeric columns.

    Attributes
    ----------
    count, weight_sum : int, float
        The rows taken in, and their weight.
    groups : GroupedMoments or None
        The moments for each key of `by`. The other results are methods: `summary`, `corr` and
        `mutual_information`.

    Examples
    --------
    >>> profile = stk.Profile().update({"age": [20, 40, None], "town": ["Ely", "Ayr", "Ely"]})
    >>> profile.summary()["missing"], profile.summary()["mean"]
    (array([1, 0]), array([30., nan]))
    """

    def __init__(
        self,
        target: str | None = None,
        by: str | Sequence[str] | None = None,
        *,
        max_labels: int = 10_000,
        correlations: bool = True,
    ) -> None:
        self._refuse_data(target)
        keys = [] if by is None else list(by) if isinstance(by, list | tuple) else [by]
        self.target = None if target is None else _as_name(target, "target")
        self.by = [_as_name(key, "by") for key in keys]
        check_distinct_names(self.by, "by")
        self.max_labels = check_integer(max_labels, "max_labels", 1, 10**8)
        self.correlations = bool(correlations)
        self._options = Options(self.target, list(self.by), self.max_labels, self.correlations)
        self._state: State | None = None
        self._lock = Lock()

    def update(self, table: object, weights: object = None, *, progress: ProgressOption = False) -> Self:
        """Take in a batch of rows, and return this profile.

        Parameters
        ----------
        table : table, dict of columns, 2-D array, stream of these, or Dask frame
        weights : array_like, optional
            How many times each row counts. Zero removes it.
        progress : bool or callable
            True shows a bar. A callable gets a `Progress` after each part.
        """
        if progress or comes_in_parts(table):
            return self._update_in_parts(progress, table=table, weights=weights)
        named, state = self._named(as_columns(table, "table"), self._state), None
        given = None if weights is None else as_weights(weights, "weights", named.rows)
        for first in range(0, max(named.rows, 1), _SLICE_ROWS):
            some = None if given is None else as_floats(given[first : first + _SLICE_ROWS], "weights")
            part = summarise(named.slice(first, _SLICE_ROWS), some, self._options, state or self._state)
            state = merged(state, part, self._options, "table")
        return self._take(state, "table")

    def push(self, row: Mapping[str, Any]) -> None:
        """Take in one row, given as a dict. Batches are far faster."""
        if not isinstance(row, Mapping):
            raise TypeError(f"row must be a dict from column names to values, not a {type(row).__name__}")
        self.update({name: [value] for name, value in row.items()})

    def merge(self, other: Self) -> Self:
        """Take in the rows that `other` has seen, and return this profile. Their options must agree."""
        self._check_mergeable(other, *Options._fields)
        return self._take(other._state, "other")

    def copy(self) -> Self:
        """An independent profile that has seen the same rows."""
        return self._empty()._take(self._state, "state")

    def _empty(self) -> Self:
        return type(self)(**self._options._asdict())

    def _take(self, state: State | None, name: str) -> Self:
        if state is not None:
            with self._lock:
                self._state = merged(self._state, state, self._options, name)
        return self

    def _named(self, table: Table, earlier: State | None) -> Table:
        names = list(map(str, table.names))
        if earlier and table.names == list(range(len(earlier.columns))):
            names = list(earlier.columns)
        check_distinct_names(names, "table")
        if not names:
            raise ValueError("table has no columns")
        if earlier:
            column_order(names, list(earlier.columns), "table")
        for option, wanted in (("target", [self.target]), ("by", self.by)):
            for name in wanted:
                if name is not None and name not in names:
                    raise ValueError(f"{option} names column {name!r}, which the table lacks")
        return Table(names, table.columns, table.rows)

    def _known(self) -> State:
        return self._state or State(0, {}, no_numbers([], False), GroupedMoments(4, "omit"))

    @property
    def count(self) -> int:
        """The rows taken in, but for those of weight 0."""
        return self._known().rows

    @property
    def weight_sum(self) -> float:
        """The total weight of those rows."""
        return self._known().weight_sum

    def summary(self, *, base: float | None = None) -> ResultTable:
        """A row a column: kind, count, missing, mean, std, min, max, skew, kurtosis, distinct, entropy.

        `std` has ddof 1. `base=2` gives the entropy in bits. `note` gives the range of dates, and says where
        there were too many labels to count.
        """
        unit, state = nats_per_unit(base), self._known()
        columns = state.columns.values()
        missing = np.array([column.missing for column in columns], np.int64)
        table = _Summary(column=list(state.columns), kind=[column.family or "empty" for column in columns])
        table.update(count=state.rows - missing, missing=missing)
        is_numeric = np.array([column.family == "numbers" for column in columns], bool)
        for name, (statistic, ddof) in _READS.items():
            table[name] = np.full(len(columns), np.nan)
            table[name][is_numeric] = read_summaries(state.numeric.summaries, statistic, ddof, False)
        counts = [
            column.labels.counts if column.labels and not column.labels.dropped_bits else None
            for column in columns
        ]
        table["distinct"] = [None if each is None else len(each) for each in counts]
        table["entropy"] = np.array(
            [math.nan if each is None else entropy_of(each) / unit for each in counts]
        )
        table["note"] = [
            self._note(column, each is None) for column, each in zip(columns, counts, strict=True)
        ]
        return table

    def _note(self, column: Described, lacks_labels: bool) -> str:
        notes = [f"over {self.max_labels:,} labels"] * (lacks_labels and column.family != "other")
        return "; ".join(notes + [" to ".join(map(exact_text, column.span))] * (len(column.span) > 0))

    def corr(self) -> ResultTable:
        """Pearson's correlations: the numeric columns' names, and then a column for each.

        Each pair uses the rows that have both. One of them is `corr().row("a")["b"]`.
        """
        if not self.correlations:
            raise ValueError("corr needs a profile that was made with correlations=True")
        names, _, pairs, comoments = self._known().numeric
        matrix: Any = (
            read_comoments(pairs, comoments, reads.CORRELATION, 1, False, comoments.copy()) if names else []
        )
        return ResultTable(
            {unused_name("column", names): list(names)} | dict(zip(names, matrix, strict=True))
        )

    def mutual_information(self, *, base: float | None = None) -> ResultTable:
        """Each other column's information about the target, less what chance would give it, highest first.

        Numbers with many distinct values are first put in bins that are about equally full. `note` says so,
        and says why a value is NaN.
        """
        if self.target is None:
            raise ValueError("mutual_information needs a profile that was made with a target")
        unit, columns = nats_per_unit(base), dict(self._known().columns)
        target = columns.pop(self.target, None)
        found = [(name, *self._information(column, target)) for name, column in columns.items() if target]
        found.sort(key=lambda row: math.inf if math.isnan(row[1]) else -row[1])
        names, values, notes = ([row[index] for row in found] for index in range(3))
        return ResultTable(column=names, information=np.array(values, np.float64) / unit, note=notes)

    def _information(self, column: Described, target: Described) -> tuple[float, str]:
        if target.labels is None or column.labels is None:
            which = target if target.labels is None else column
            reason = "not labels" if which.family == "other" else f"over {self.max_labels:,} labels"
            return math.nan, "target: " * (which is target) + reason
        if column.cells is None:
            return math.nan, "too many pairs"
        return information_of(column.cells, column.labels, target.labels)

    @property
    def groups(self) -> GroupedMoments | None:
        """The moments of the other numeric columns for each key of `by`, or None without `by`."""
        if not self.by:
            return None
        if (groups := self._known().groups) is None:
            raise ValueError(f"by gave over {self.max_labels:,} groups: raise max_labels to keep them")
        return groups.copy()

    def _sections(self) -> list[Section]:
        held = self.copy()
        title = f"Profile: {held.count:,} rows"
        if held._state is None:
            return [Section(title, {})]
        summary = held.summary(base=2)
        summary["bits"], summary["note"] = summary.pop("entropy"), summary.pop("note")
        sections = [Section(title, _blanked(summary), dict.fromkeys(["skew", "kurtosis", "bits"], ".3f"))]
        if self.correlations and len(names := held._state.numeric.names) > 1:
            sections.append(Section("Correlations", held.corr(), dict.fromkeys(names, ".3f")))
        if self.target is not None:
            title = f"Information about {self.target}, in bits"
            sections.append(Section(title, held.mutual_information(base=2), {"information": ".4f"}))
        if groups := held._state.groups:
            means = dict(zip(groups.names or [], groups.mean().T, strict=True))
            keys = ", ".join(self.by)
            sections.append(Section(f"Means by {keys}", {unused_name(keys, means): groups.keys} | means))
        elif self.by:
            sections.append(Section(f"No means by {', '.join(self.by)}: over {self.max_labels:,} groups", {}))
        return sections

    def __getstate__(self) -> dict[str, Any]:
        state = self._state
        return self._options._asdict() | {"by": list(self.by), "table": state and saved_state(state)}

    def __setstate__(self, state: dict[str, Any]) -> None:
        options: dict[str, Any] = {option: state.get(option) for option in Options._fields}
        Profile.__init__(self, **options)
        if state.get("table") is not None:
            self._state = restored_state(state["table"], self._options)


def _as_name(column: object, name: str) -> str:
    if not isinstance(column, str | int | np.integer):
        raise TypeError(f"{name} must name a column of the table, but is a {type(column).__name__}")
    return str(column)
