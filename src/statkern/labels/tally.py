"""One pass over labels, which counts the rows and the weight of each raw code."""

from collections.abc import Sequence
from typing import NoReturn

import numpy as np

from statkern._kernels.labels.tally import add_counts
from statkern.input import Array, Floats, as_weights, view_of
from statkern.input.labels import Encoding, encoding_of
from statkern.input.levels import Positions
from statkern.input.tables import Table


def check_same_rows(name: str, rows: int, other_name: str, other_rows: int) -> None:
    if rows != other_rows:
        raise ValueError(f"{name} has {rows} rows, but {other_name} has {other_rows}")


def with_room(array: Array, size: int) -> Array:
    """The array, lengthened with zeros if it is shorter than `size`."""
    if len(array) >= size:
        return array
    longer = np.zeros((max(size, 2 * len(array)), *array.shape[1:]), array.dtype)
    longer[: len(array)] = array
    return longer


def tally(encoding: Encoding, weights: object = None) -> tuple[Floats, Floats]:
    """The rows and the weight of each raw code. A row of weight 0 is not counted."""
    encoder = encoding.encoder
    view = None if weights is None else view_of(as_weights(weights, "weights", encoder.rows))
    totals = np.zeros(1 if view is None else (1, 3))
    for first, codes in encoding.slabs():
        totals = with_room(totals, encoder.size)
        add_counts(codes, encoder.size, totals, view, first)
    totals = totals[: encoder.size]
    if view is None:
        return totals, totals
    with np.errstate(over="ignore", invalid="ignore"):
        weight = totals[:, 1] + totals[:, 2]
        if not weight.sum() < np.inf:
            raise ValueError("weights must have a finite sum")
    return totals[:, 0], weight


def add_up(values: Floats, positions: Positions, size: int = 0) -> Floats:
    """The sum of the values at each position, leaving out those at -1."""
    return np.bincount(positions + 1, values, size + 1)[1:].astype(np.float64, copy=False)


def refuse_missing(tables: Sequence[Table], names: Sequence[str]) -> NoReturn:
    """What nan_policy="raise" does once a label is known to be missing."""
    for table, name in zip(tables, names, strict=True):
        encoding = encoding_of(table, name)
        codes = encoding.all_codes()
        if (missing := (encoding.classes() < 0)[codes]).any():
            rule = "must be complete under nan_policy='raise'"
            raise ValueError(f"{name} {rule}, but has a missing label at index {missing.argmax()}")
    raise RuntimeError("the input changed while it was being read")
