"""How often each pair of labels occurs."""

from typing import Any, Literal, NamedTuple, Self, TypeAlias

import numpy as np

from statkern._kernels.labels.margins import cells_of_table, spread_cells
from statkern.display import MOST_COLUMNS, Printable, Section
from statkern.input import (
    Array,
    Floats,
    NanPolicy,
    as_floats,
    as_matrix,
    check_choice,
    check_non_negative,
    nats_per_unit,
)
from statkern.input.label_columns import as_columns, both_sides
from statkern.input.labels import StoredKeys, encode_keys, encoding_of, labels_of
from statkern.input.levels import Positions, as_levels
from statkern.input.tables import Table, is_instance
from statkern.labels.counts import WEIGHT, Tallied
from statkern.labels.keyed import Summary
from statkern.labels.measures import Cells, Correction, check_correction, entropy_of
from statkern.parts.dispatch import comes_in_parts
from statkern.parts.progress import ProgressOption

_MOST_CELLS = 1 << 28

# The labels of one side, and the position of each pair among them.
Axis: TypeAlias = tuple[StoredKeys, Positions]


class Pairs(NamedTuple):
    """The pairs that occur, in order, and how often."""

    x: Array
    y: Array
    counts: Array


class Contingency(Tallied, Printable):
    """How often each pair of labels occurs, over any number of batches. Only pairs that occur take memory.

    Parameters
    ----------
    nan_policy : {"propagate", "omit", "raise"}
        A row that lacks either label is in no cell, and is counted in `missing`. This says whether it also
        makes entropies and information NaN, does nothing more, or is an error.

    Attributes
    ----------
    table : ndarray
        The counts, with a row for each of `x_labels` and a column for each of `y_labels`.
    x_labels, y_labels : ndarray
        Sorted.
    count, weight_sum : int, float
        The rows that were counted, and their weight.
    missing : int

    Examples
    --------
    >>> stk.Contingency().update(["a", "a", "b", "b"], [0, 1, 1, 1]).table
    array([[1, 1],
           [0, 2]])
    """

    _ARGUMENTS = ("x", "y")
    _known_axes: tuple[Summary, Axis, Axis] | None = None

    def update(
        self, x: object, y: object = None, weights: object = None, *, progress: ProgressOption = False
    ) -> Self:
        """Count a batch of pairs, and return this accumulator.

        Parameters
        ----------
        x, y : labels, streams of batches or Dask collections
            Each is a column or several. Without `y`, `x` is a table of both columns, or a stream of such
            tables or of `(x, y)` tuples.
        weights : array_like, optional
            How many times each row counts.
        progress : bool or callable
            True shows a bar. A callable gets a `Progress` after each part.
        """
        if progress or comes_in_parts(x):
            return self._update_in_parts(progress, x=x, y=y, weights=weights)
        return self._take(self._of_batch(*both_sides(x, y, "x", "y"), weights=weights))

    def push(self, x: object, y: object) -> None:
        """Count one pair."""
        self._push(x, y)

    @classmethod
    def from_table(
        cls,
        table: Any,
        x_labels: object = None,
        y_labels: object = None,
        *,
        nan_policy: NanPolicy = "propagate",
    ) -> Self:
        """Start from a table of counts, with a row for each label of x and a column for each of y.

        Labels default to a pandas frame's index and columns, and otherwise to 0, 1, 2 and so on. Rows and
        columns are put in the order of their labels. A cell that is not a whole number is one weighted row.
        """
        if is_instance(table, "pandas", "DataFrame"):
            x_labels = table.index.tolist() if x_labels is None else x_labels
            y_labels = table.columns.tolist() if y_labels is None else y_labels
        matrix = as_matrix(table, "table")
        check_non_negative(matrix, "table")
        weights = as_floats(matrix, "table")
        with np.errstate(over="ignore"):
            if (total := weights.sum()) == np.inf:
                raise ValueError("table must have a finite sum")
        names = ("x_labels", "y_labels")
        given = [
            np.arange(extent) if labels is None else labels
            for labels, extent in zip((x_labels, y_labels), matrix.shape, strict=True)
        ]
        tables = list(map(as_columns, given, names))
        (x, down), (y, across) = map(_table_labels, tables, names, matrix.shape)
        for axis, places in enumerate((down, across)):
            if (places[1:] < places[:-1]).any():
                weights = weights.take(places.argsort(), axis)
        self = cls(nan_policy)
        rows, columns, states = cells_of_table(np.ascontiguousarray(weights), total < 2.0**63)
        self._is_weighted = matrix.dtype.kind == "f" or total >= 2.0**63
        x_keys = [rows] if x_labels is None else [levels[rows] for levels in x]
        y_keys = [columns] if y_labels is None else [levels[columns] for levels in y]
        summary = Summary((*x_keys, *y_keys), states)
        self._hold(tables, summary)
        self._known_axes = summary, (x, rows), (y, columns)
        return self

    def _axes(self) -> tuple[Axis, Axis, Floats]:
        """Those of x and of y, and the pairs' states."""
        with self._lock:
            summary, split = self._summary(), self._x_columns()
            if self._known_axes is None or self._known_axes[0] is not summary:
                self._known_axes = (
                    summary,
                    encode_keys(summary.keys[:split]),
                    encode_keys(summary.keys[split:]),
                )
            return *self._known_axes[1:], summary.states

    def _x_columns(self) -> int:
        return len(self._sides[0].families) if self._sides else 1

    def _cells(self) -> Cells:
        with self._lock:
            (_, rows), (_, columns), states = self._axes()
            return Cells(rows, columns, states[:, WEIGHT] if self._is_usable() else np.zeros(len(states)))

    @property
    def x_labels(self) -> Array:
        """The label of each row of `table`, in order."""
        return labels_of(self._axes()[0][0])

    @property
    def y_labels(self) -> Array:
        """The label of each column of `table`, in order."""
        return labels_of(self._axes()[1][0])

    @property
    def table(self) -> Array:
        """The count of every pair, empty ones too: int64, or float64 once weights were given."""
        (x, rows), (y, columns), states = self._axes()
        if len(x[0]) * len(y[0]) > _MOST_CELLS:
            raise ValueError(f"a table of {len(x[0]):,} x {len(y[0]):,} cells is too large: use pairs()")
        table = np.zeros((len(x[0]), len(y[0])), np.float64 if self._is_weighted else np.int64)
        return spread_cells(rows, columns, states, table)

    def pairs(self) -> Pairs:
        """The labels and count of each pair that occurs: `table` without its empty cells."""
        with self._lock:
            keys, states = self._summary()
            split, occurs = self._x_columns(), states[:, WEIGHT] > 0
        weights = states[:, WEIGHT]
        if occurs.all():
            return Pairs(labels_of(keys[:split]), labels_of(keys[split:]), self._as_counts(weights))
        x, y = (
            as_levels(side[0]) if len(side) == 1 else labels_of(side) for side in (keys[:split], keys[split:])
        )
        return Pairs(x[occurs], y[occurs], self._as_counts(weights[occurs]))

    def conditional(self, given: Literal["x", "y"] = "y") -> Floats:
        """P(x | y), whose columns sum to 1; or with `given="x"`, P(y | x), whose rows do."""
        axis = int(check_choice(given, "given", ("x", "y")) == "x")
        table = self.table
        with np.errstate(invalid="ignore"):
            shares: Floats = np.divide(
                table, table.sum(axis, keepdims=True), table if table.dtype.kind == "f" else None
            )
        return shares

    def mutual_information(self, correction: Correction = None, *, base: float | None = None) -> float:
        """I(x; y), as the function `mutual_information` gives it."""
        return self._cells().mutual_information(check_correction(correction)) / nats_per_unit(base)

    def conditional_entropy(self, given: Literal["x", "y"] = "y", *, base: float | None = None) -> float:
        """H(x | y), as `conditional_entropy(x, y)` gives it; or with `given="x"`, H(y | x)."""
        cells = (
            self._cells() if check_choice(given, "given", ("x", "y")) == "y" else self._cells().transposed()
        )
        return cells.conditional_entropy() / nats_per_unit(base)

    def joint_entropy(self, *, base: float | None = None, correction: Correction = None) -> float:
        """H(x, y), as `label_entropy(x, y)` gives it."""
        return entropy_of(self._usable(self._summary()), check_correction(correction)) / nats_per_unit(base)

    def _sections(self) -> list[Section]:
        held = self.copy()
        title, y_labels = f"Contingency: {held._extent()}", held.y_labels
        if len(y_labels) >= MOST_COLUMNS:
            return [Section(title, held.pairs()._asdict(), None, 2)]
        return [Section(title, {"x \\ y": held.x_labels} | dict(zip(y_labels, held.table.T, strict=True)))]


def _table_labels(table: Table, name: str, extent: int) -> Axis:
    encoding = encoding_of(table, name)
    codes = encoding.all_codes()
    if len(codes) != extent or len(encoding.keys[0]) != extent:
        raise ValueError(f"{name} must be {extent} distinct labels, none of them missing")
    return encoding.keys, encoding.positions[codes]
