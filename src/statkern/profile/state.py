"""What a profile knows, and how two such states merge. A state is never changed once made."""

from typing import NamedTuple

import numpy as np

from statkern._kernels.moments.states import merge_comoments, merge_summaries
from statkern.groups.accumulator import GroupedMoments, with_columns
from statkern.input import Floats
from statkern.input.levels import Levels, join_levels
from statkern.input.tables import column_order
from statkern.labels.measures import Cells
from statkern.moments.reads import FIELDS
from statkern.profile.levels import Labels, merge_labelled
from statkern.profile.pairs import moved_cells

PAIRS_PER_LABEL = 100
MOST_CORRELATED = 2000
# Groups need a column of values. Until the table shows one, they have this one, with nothing in it.
NO_VALUES = ""


class Options(NamedTuple):
    target: str | None
    by: list[str]
    max_labels: int
    correlations: bool


class Described(NamedTuple):
    """One column."""

    family: str | None  # None until a value is present
    missing: int
    labels: Labels | None  # None if there are too many, or the column holds nothing that can be a label
    cells: (
        Cells | None
    )  # beside the target's levels; None if either has no labels, or they have too many pairs
    span: Levels  # the first and last, of dates and durations


class Numeric(NamedTuple):
    """The columns that hold numbers: their summaries, those of each beside each other, and co-moments."""

    names: list[str]
    summaries: Floats
    pairs: Floats
    comoments: Floats


class State(NamedTuple):
    rows: int
    columns: dict[str, Described]
    numeric: Numeric
    groups: GroupedMoments | None  # None without `by`, or if there are too many
    weight: float | None = None  # of all rows; None until weights are given

    @property
    def weight_sum(self) -> float:
        return float(self.rows) if self.weight is None else self.weight


def check_correlated(width: int) -> int:
    if width > MOST_CORRELATED:
        raise ValueError(
            f"a profile correlates at most {MOST_CORRELATED} columns, not {width}: pass correlations=False"
        )
    return width


def no_numbers(names: list[str], correlations: bool) -> Numeric:
    width = check_correlated(len(names) * correlations)
    fields = len(FIELDS)
    return Numeric(
        names, np.zeros((len(names), fields)), np.zeros((width, width, fields)), np.zeros((width, width))
    )


def check_weight_sum(weight: float) -> float:
    if weight == np.inf:
        raise ValueError("weights must have a finite sum")
    return weight


def bounded(cells: Cells, options: Options) -> Cells | None:
    return cells if len(cells.counts) <= PAIRS_PER_LABEL * options.max_labels else None


def ends_of(levels: Levels) -> Levels:
    return np.array([levels.min(), levels.max()]) if len(levels) else levels


def merged(ours: State | None, theirs: State, options: Options, name: str) -> State:
    """Both together, with the columns in our order. Errors call theirs `name`."""
    if ours is None:
        return theirs
    column_order(list(theirs.columns), list(ours.columns), name)
    weight = (
        None
        if ours.weight is theirs.weight is None
        else check_weight_sum(ours.weight_sum + theirs.weight_sum)
    )
    families, labels = {}, {}
    for column, known in ours.columns.items():
        new = theirs.columns[column]
        if known.family and new.family and known.family != new.family:
            raise TypeError(
                f"column {column!r} of {name} holds {new.family}, but earlier it held {known.family}"
            )
        families[column] = known.family or new.family
        may_bin = options.target is not None and families[column] == "numbers"
        labels[column] = merge_labelled(known.labels, new.labels, options.max_labels, may_bin)

    columns = {}
    for column, known in ours.columns.items():
        new, (levels, left, right), cells = theirs.columns[column], labels[column], None
        if options.target is not None and levels and known.cells and new.cells:
            target_levels, target_left, target_right = labels[options.target]
            if target_levels:
                parts = (known.cells, left, target_left), (new.cells, right, target_right)
                cells = bounded(moved_cells(*parts), options)
        span = ends_of(join_levels([known.span, new.span]))
        columns[column] = Described(families[column], known.missing + new.missing, levels, cells, span)

    names = [column for column, family in families.items() if family == "numbers"]
    numeric, added = (_with_columns(state.numeric, names, options) for state in (ours, theirs))
    merge_summaries(numeric.summaries, added.summaries)
    if numeric.comoments.size:
        merge_comoments(numeric.pairs, numeric.comoments, added.pairs, added.comoments)

    groups = None
    if ours.groups and theirs.groups:
        values = grouped_names(names, options)
        groups = with_columns(ours.groups, values).merge(with_columns(theirs.groups, values))
        groups = groups if len(groups.counts) <= options.max_labels else None
    return State(ours.rows + theirs.rows, columns, numeric, groups, weight)


def grouped_names(numeric: list[str], options: Options) -> list[str]:
    return [name for name in numeric if name not in options.by] or [NO_VALUES]


def _with_columns(numeric: Numeric, names: list[str], options: Options) -> Numeric:
    """A copy that has these columns, of which the new ones are empty."""
    places = dict(zip(names, range(len(names)), strict=True))
    wider, old = no_numbers(names, options.correlations), [places[name] for name in numeric.names]
    wider.summaries[old] = numeric.summaries
    if options.correlations:
        wider.pairs[np.ix_(old, old)], wider.comoments[np.ix_(old, old)] = numeric.pairs, numeric.comoments
    return wider
