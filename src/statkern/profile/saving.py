"""A profile's state as plain values, and back."""

import sys
from typing import Any

import numpy as np

from statkern.accumulator import state_array
from statkern.groups import GroupedMoments
from statkern.input import check_integer, check_non_negative, check_real, levels_from_state, levels_to_state
from statkern.labels.measures import Cells
from statkern.moments.reads import restored_summaries, saved_summaries
from statkern.profile.levels import MOST_DROPPED_BITS, Labels
from statkern.profile.state import Described, Numeric, Options, State


def saved_state(state: State) -> dict[str, Any]:
    is_weighted = state.weight is not None
    return {
        "rows": state.rows,
        "columns": [
            {"name": name} | _saved_column(column, is_weighted) for name, column in state.columns.items()
        ],
        "summaries": saved_summaries(state.numeric.summaries),
        "pair_summaries": saved_summaries(state.numeric.pairs),
        "comoments": state.numeric.comoments.copy(),
        "groups": state.groups and state.groups.copy(),
    } | ({"weight_sum": state.weight} if is_weighted else {})


def _saved_column(column: Described, is_weighted: bool) -> dict[str, Any]:
    saved = {"kind": column.family, "missing": column.missing, "span": levels_to_state(column.span)}
    if column.labels:
        levels, counts, dropped_bits = column.labels
        saved |= {"labels": levels_to_state(levels), "counts": counts.copy(), "dropped_bits": dropped_bits}
    if cells := column.cells:
        counts = np.zeros(len(cells.counts), np.int64) if is_weighted else cells.counts.astype(np.int64)
        saved["pairs"] = np.stack([cells.rows, cells.columns, counts])
        if is_weighted:
            saved["pair_weights"] = cells.counts.copy()
    return saved


def restored_state(saved: Any, options: Options) -> State:
    try:
        columns = {str(column["name"]): _restored_column(column) for column in saved["columns"]}
        target = None if options.target is None else columns[options.target].labels
        for column in columns.values():
            if (
                column.cells
                and len(column.cells.counts)
                and not (
                    column.labels
                    and target
                    and column.cells.rows.max() < len(column.labels.levels)
                    and column.cells.columns.max() < len(target.levels)
                )
            ):
                raise ValueError("a column's pairs do not fit its labels")
        names = [name for name, column in columns.items() if column.family == "numbers"]
        square = (len(names) * options.correlations,) * 2
        numeric = Numeric(
            names,
            restored_summaries(saved["summaries"], (len(names),)),
            restored_summaries(saved["pair_summaries"], square),
            state_array(saved, "comoments", np.float64, square),
        )
        if not isinstance(saved["groups"], GroupedMoments | None):
            raise ValueError("its groups are not a GroupedMoments")
        if (weight := saved.get("weight_sum")) is not None:
            weight = check_real(weight, "weight_sum", 0, sys.float_info.max)
        return State(check_integer(saved["rows"], "rows", 0), columns, numeric, saved["groups"], weight)
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise ValueError(f"the state's 'table' is damaged: {error}") from None


def _restored_column(saved: dict[str, Any]) -> Described:
    labels = cells = None
    if "labels" in saved:
        levels = levels_from_state(saved["labels"], "labels")
        dropped_bits = check_integer(saved["dropped_bits"], "dropped_bits", 0, MOST_DROPPED_BITS)
        labels = Labels(levels, state_array(saved, "counts", np.float64, levels.shape), dropped_bits)
    if "pairs" in saved:
        pairs = state_array(saved, "pairs", np.int64, (3, None))
        check_integer(pairs.min(initial=0), "pairs", 0)
        counts = pairs[2].astype(np.float64)
        if "pair_weights" in saved:
            counts = state_array(saved, "pair_weights", np.float64, counts.shape)
            check_non_negative(counts, "pair_weights")
        cells = Cells(pairs[0], pairs[1], counts)
    missing, span = check_integer(saved["missing"], "missing", 0), levels_from_state(saved["span"], "span")
    return Described(saved["kind"] and str(saved["kind"]), missing, labels, cells, span)
