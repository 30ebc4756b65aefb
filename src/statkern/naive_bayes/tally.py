"""All that a naive Bayes model learns: the weight of each class, and tables of its columns within classes."""

from typing import Any, NamedTuple

import numpy as np

from statkern._kernels.groups.moving import merge_at
from statkern.accumulator import state_array
from statkern.input import Floats, levels_from_state, levels_to_state, merge_labels
from statkern.input.levels import Levels, Positions, sort_levels
from statkern.moments.reads import field, restored_summaries, saved_summaries

KINDS = ("gaussian", "multinomial", "bernoulli", "categorical")
# Classes by columns, or by categories: a few gigabytes at the most.
MOST_CELLS = {"gaussian": 1 << 24, "multinomial": 1 << 28, "bernoulli": 1 << 28, "categorical": 1 << 25}


class ClassTable(NamedTuple):
    """A row for each class: of columns' summaries if "gaussian", of the weights of `levels`, or of sums."""

    kind: str
    values: Floats
    levels: Levels | None = None

    @property
    def is_empty(self) -> bool:
        return not (field(self.values, "count") if self.kind == "gaussian" else self.values).any()


class ClassTally(NamedTuple):
    """Mergeable. Its arrays never change."""

    classes: Levels
    weights: Floats
    tables: list[ClassTable]


def check_table_size(kind: str, classes: int, width: float, what: str) -> None:
    if classes * width > MOST_CELLS[kind]:
        raise ValueError(
            f"{classes} classes by {width:.0f} {what} are more than the {MOST_CELLS[kind]} cells "
            "that a table may have"
        )


def _placed(values: Floats, positions: Positions, size: int, axis: int = 0) -> Floats:
    """The rows or columns at their positions, among zeros. Both are in rising order."""
    if len(positions) == size:
        return values
    placed = np.zeros((*values.shape[:axis], size, *values.shape[axis + 1 :]))
    placed.swapaxes(0, axis)[positions] = values.swapaxes(0, axis)
    return placed


def with_classes(tally: ClassTally, classes: Levels, positions: Positions) -> ClassTally:
    """The same tally over more classes, among which its own have these positions."""
    size = len(classes)
    for table in tally.tables:
        check_table_size(table.kind, size, table.values.shape[1], "columns or categories")
    tables = [table._replace(values=_placed(table.values, positions, size)) for table in tally.tables]
    return ClassTally(classes, _placed(tally.weights, positions, size), tables)


def _merge_tables(first: ClassTable, second: ClassTable, name: str) -> ClassTable:
    if first.kind != second.kind:
        # A column that is all missing shows no kind of its own.
        if first.is_empty or second.is_empty:
            return first if second.is_empty else second
        raise ValueError(f"{name} is {second.kind} here but was {first.kind} earlier: name it in kinds")
    if first.kind == "gaussian":
        merged = first.values.copy()
        merge_at(merged, np.arange(len(merged)), np.ascontiguousarray(second.values))
        return first._replace(values=merged)
    if first.levels is None or second.levels is None:
        return first._replace(values=first.values + second.values)
    levels, ours, theirs = merge_labels(first.levels, second.levels, name)
    check_table_size(first.kind, len(first.values), len(levels), f"categories in {name}")
    counts = _placed(first.values, ours, len(levels), 1) + _placed(second.values, theirs, len(levels), 1)
    return ClassTable(first.kind, counts, levels)


def merge_tallies(first: ClassTally, second: ClassTally, names: list[str] | None = None) -> ClassTally:
    """The tally of the rows of both. `names` are those of the tables' columns, for errors."""
    classes, ours, theirs = merge_labels(first.classes, second.classes, "y")
    first, second = with_classes(first, classes, ours), with_classes(second, classes, theirs)
    with np.errstate(over="ignore"):
        tables = [
            _merge_tables(*pair, f"column {names[index] if names else index!r} of X")
            for index, pair in enumerate(zip(first.tables, second.tables, strict=True))
        ]
        return ClassTally(classes, first.weights + second.weights, tables)


def check_totals(tally: ClassTally) -> None:
    """Refuse a tally from which no probabilities follow."""
    with np.errstate(over="ignore"):
        if not (total := tally.weights.sum()) < np.inf:
            raise ValueError("sample_weight must have a finite sum")
        if total == 0:
            raise ValueError("sample_weight is zero for every row")
        if not all(table.kind != "multinomial" or table.values.sum() < np.inf for table in tally.tables):
            raise ValueError("the counts in X must have a finite sum")


def saved_tally(tally: ClassTally) -> dict[str, Any]:
    tables = [
        {
            "kind": kind,
            "values": saved_summaries(values) if kind == "gaussian" else values,
            "levels": None if levels is None else levels_to_state(levels),
        }
        for kind, values, levels in tally.tables
    ]
    return {"classes": levels_to_state(tally.classes), "weights": tally.weights, "tables": tables}


def _restored_levels(state: dict[str, Any], key: str) -> Levels:
    levels = levels_from_state(state.get(key), f"the state's {key!r}")
    if not np.array_equal(sort_levels(levels)[1], np.arange(len(levels))):
        raise ValueError(f"the state's {key!r} must be distinct and in order")
    return levels


def _restored_weights(state: dict[str, Any], key: str, shape: tuple[int | None, ...]) -> Floats:
    weights = state_array(state, key, np.float64, shape)
    if not ((weights >= 0) & (weights < np.inf)).all():
        raise ValueError(f"the state's {key!r} must be finite and not negative")
    return weights


def _restored_table(state: object, classes: int) -> ClassTable:
    if not isinstance(state, dict) or state.get("kind") not in KINDS:
        raise ValueError(f"each of the state's 'tables' must be a dict with a kind among {KINDS}")
    if state["kind"] == "gaussian":
        summaries = restored_summaries(state.get("values"), (classes, None))
        if not np.isfinite(field(summaries, "pivot") + field(summaries, "m1") + field(summaries, "m2")).all():
            raise ValueError("the state's summaries must be finite")
        return ClassTable("gaussian", summaries)
    levels = None if state.get("levels") is None else _restored_levels(state, "levels")
    shape = (classes, None if levels is None else len(levels))
    return ClassTable(state["kind"], _restored_weights(state, "values", shape), levels)


def restored_tally(state: object) -> ClassTally:
    """The inverse of `saved_tally`, checked."""
    if not isinstance(state, dict) or not isinstance(state.get("tables"), list):
        raise ValueError("the state's tally must be a dict with a list of 'tables'")
    classes = _restored_levels(state, "classes")
    tables = [_restored_table(table, len(classes)) for table in state["tables"]]
    return ClassTally(classes, _restored_weights(state, "weights", (len(classes),)), tables)
