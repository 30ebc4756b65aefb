"""The state of one batch of rows."""

from typing import cast

import numpy as np

from statkern._kernels.moments.states import comoments_of_view, summarise_view
from statkern.groups import GroupedMoments
from statkern.input import Array, Floats, View, as_floats, view_of
from statkern.input.arrays import as_numbers
from statkern.input.columns import Columns
from statkern.input.families import count_missing, family_of_column, span_of_times
from statkern.input.label_sources import take_rows
from statkern.input.levels import Levels, Positions
from statkern.input.numeric import Numbers
from statkern.input.tables import Column, Table, import_pyarrow, is_arrow
from statkern.labels import Counts
from statkern.moments.reads import counts_of
from statkern.profile.levels import (
    NO_CELLS,
    NO_LABELS,
    Coded,
    Rows,
    count_bins,
    count_labels,
)
from statkern.profile.pairs import count_cells, places_of
from statkern.profile.state import (
    Described,
    Numeric,
    Options,
    State,
    bounded,
    check_correlated,
    check_weight_sum,
    ends_of,
    grouped_names,
    no_numbers,
)

_NO_SPAN = np.empty(0)


def summarise(table: Table, weights: Floats | None, options: Options, earlier: State | None) -> State:
    """Work on labels that were already too many in the `earlier` state is skipped, so merge into that."""
    if weights is not None and not weights.all():
        kept = weights.nonzero()[0]
        table = Table(table.names, [_kept_rows(column, kept) for column in table.columns], len(kept))
        weights = weights[kept]
    with np.errstate(over="ignore"):
        weight = None if weights is None else check_weight_sum(float(weights.sum()))
    beside = Rows(None if weights is None else View(weights))
    columns = dict(zip(table.names, table.columns, strict=True))
    families = {name: family_of_column(column) for name, column in columns.items()}
    numbers = {}
    for name in [name for name, family in families.items() if family == "numbers"]:
        try:
            numbers[name] = as_numbers(columns[name], name)
        except (TypeError, ValueError):
            families[name] = "other"
    numeric = _summarise_numbers(numbers, beside.weights, options)
    present = dict(zip(numeric.names, counts_of(numeric.summaries).tolist(), strict=True))

    described = {}
    for name in sorted(columns, key=lambda name: name != options.target):
        known = earlier and earlier.columns.get(name)
        if name not in numbers:
            described[name], coded = _describe_others(
                columns[name], name, families[name], options, known, beside
            )
        elif name in present:
            coded = _code_numbers(numbers[name], name, options, known, beside)
            described[name] = Described(
                "numbers", table.rows - present[name], coded and coded.labels, None, _NO_SPAN
            )
        if name not in described or described[name].missing == table.rows:
            described[name] = Described(None, table.rows, NO_LABELS, NO_CELLS, _NO_SPAN)
        elif name == options.target:
            if coded:
                beside = Rows(beside.weights, places_of(coded), len(coded.labels.levels) + 1)
        elif coded and options.target is not None and (known is None or known.cells):
            cells = NO_CELLS if described[options.target].labels else None
            cells = cells if beside.target is None else count_cells(coded, beside)
            described[name] = described[name]._replace(cells=cells and bounded(cells, options))

    groups = None
    if options.by and (earlier is None or earlier.groups):
        values = {name: numbers.get(name) for name in grouped_names(numeric.names, options)}
        groups = _group(
            Table(options.by, [columns[name] for name in options.by], table.rows),
            values,
            weights,
            described,
            options,
        )
    return State(table.rows, {name: described[name] for name in columns}, numeric, groups, weight)


def _kept_rows(column: Column, rows: Positions) -> Column:
    if is_arrow(column) and family_of_column(column) == "other":
        # pyarrow cannot take rows from every nested type, and only their nulls are counted.
        pyarrow, nulls = import_pyarrow(), column.is_null().to_numpy()[rows]
        return pyarrow.chunked_array(
            [pyarrow.StructArray.from_arrays([nulls], [""], mask=pyarrow.array(nulls))]
        )
    return take_rows(column, rows)


def _side_by_side(parts: list[Numbers]) -> Array:
    return cast(Array, Columns(parts, 2))


def _summarise_numbers(numbers: dict[str, Numbers], weights: View | None, options: Options) -> Numeric:
    """A column with nothing in it is left out: a later batch may show it to hold text."""
    check_correlated(len(numbers) * options.correlations)
    if not numbers:
        return no_numbers([], False)
    summaries = summarise_view(view_of(_side_by_side(list(numbers.values()))), weights, True, True)
    has_values = counts_of(summaries) > 0
    names = [name for name, kept in zip(numbers, has_values, strict=True) if kept]
    if not (names and options.correlations):
        return no_numbers(names, False)._replace(summaries=summaries[has_values])
    pairs, comoments = comoments_of_view(
        view_of(_side_by_side([numbers[name] for name in names])), weights, True
    )
    return Numeric(names, summaries[has_values], pairs, comoments)


def _code_numbers(
    part: Numbers, name: str, options: Options, known: Described | None, beside: Rows
) -> Coded | None:
    labels = known.labels if known else NO_LABELS
    if labels is None:
        return None
    if not labels.dropped_bits:
        is_decimal = is_arrow(part.column) and "decimal" in str(part.column.type)
        column = as_floats(Columns([part], 1), name) if is_decimal else part.column
        coded = count_labels(column, name, options.max_labels, beside)
        if coded or options.target is None:
            return coded
    return count_bins(part, name, labels.dropped_bits, beside)


def _describe_others(
    column: Column, name: str, family: str, options: Options, known: Described | None, beside: Rows
) -> tuple[Described, Coded | None]:
    coded, span = None, _NO_SPAN
    try:
        if family != "other" and (known is None or known.labels):
            coded = count_labels(column, name, options.max_labels, beside)
        if family in ("dates", "durations") and len(column):
            span = ends_of(coded.labels.levels if coded else _levels_of(span_of_times(column), name))
    except TypeError:
        family, coded = "other", None
    missing = coded.missing if coded else count_missing(column)
    return Described(family, missing, coded and coded.labels, None, span), coded


def _levels_of(column: Column, name: str) -> Levels:
    coded = count_labels(column, name, len(column), Rows())
    assert coded is not None
    return coded.labels.levels


def _group(
    keys: Table,
    values: dict[str, Numbers | None],
    weights: Floats | None,
    described: dict[str, Described],
    options: Options,
) -> GroupedMoments | None:
    for name in options.by:
        if described[name].family == "other":
            raise TypeError(f"by names column {name!r}, which does not hold numbers, text or dates alone")
        if (labels := described[name].labels) is None or labels.dropped_bits:
            return None
    if len(options.by) > 1 and len(Counts().update(keys).counts) > options.max_labels:
        return None
    empty = Numbers(np.broadcast_to(np.nan, keys.rows))
    groups = GroupedMoments(4, "omit").update(
        keys, _side_by_side([part or empty for part in values.values()]), weights
    )
    groups.names = list(values)
    return groups
