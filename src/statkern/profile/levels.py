"""What a profile keeps of one column's labels, in bounded memory.

Numbers with too many distinct values are binned by dropping the low bits of their float64 form: as few as
leave FINE_BINS bins occupied. That depends on the set of values alone, so not on batches or their order.
"""

from typing import NamedTuple

import numpy as np

from statkern._kernels.labels.tally import add_states
from statkern.input import Floats, View, as_floats, merge_labels
from statkern.input.label_sources import Bins, take_rows
from statkern.input.labels import Codes, ColumnEncoding
from statkern.input.levels import Levels, Positions, as_levels, sort_levels
from statkern.input.numeric import Numbers
from statkern.input.tables import Column
from statkern.labels.measures import Cells
from statkern.labels.tally import Tally, add_up

FINE_BINS = 512
# With the top bit of the fraction kept, NaN stays NaN.
MOST_DROPPED_BITS = 51
_MOST_RESERVED = 1 << 16


class Labels(NamedTuple):
    """Sorted levels and their counts. If bits were dropped, the levels are bins."""

    levels: Levels
    counts: Floats
    dropped_bits: int = 0


NO_LABELS = Labels(np.empty(0), np.empty(0))
NO_CELLS = Cells(np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0))


class Rows(NamedTuple):
    """What goes with the rows of a batch: their weights, none of them 0, and the target's levels."""

    weights: View | None = None
    target: Codes | None = None  # counting from 1; 0 is missing
    width: int = 1  # more than any of those


class Coded(NamedTuple):
    """A batch's labels, its rows' raw codes, and each raw code's position among the levels or -1."""

    labels: Labels
    codes: Codes
    positions: Positions
    missing: int  # rows
    beside_target: Floats | None  # the count of each raw code * width + target, if that was cheap


def coarsened(values: Levels, dropped_bits: int) -> Floats:
    # Adding 0 makes a copy, and turns -0.0 into 0.0.
    with np.errstate(invalid="ignore"):
        bins: Floats = np.asarray(values, np.float64) + 0.0
    if dropped_bits:
        bits = bins.view(np.int64)
        bits &= -1 << dropped_bits
    return bins


def bits_to_drop(values: Levels) -> int:
    """The fewest, and at least 1, that leave no more than FINE_BINS bins of some sorted numbers."""
    bits = coarsened(values, 0).view(np.uint64)
    steps = np.sort(bits[1:] ^ bits[:-1])
    return (
        min(max(int(steps[-FINE_BINS]).bit_length(), 1), MOST_DROPPED_BITS) if len(steps) >= FINE_BINS else 1
    )


def count_labels(column: Column, name: str, most: int, beside: Rows) -> Coded | None:
    """None if there are over `most` labels, which the first rows often show."""
    rows = column.view.rows if isinstance(column, Bins) else len(column)
    encoding = ColumnEncoding(column, name, min(rows // 8, _MOST_RESERVED))
    encoder, codes, head = encoding.encoder, np.empty(rows, np.int32), min(most + most // 4 + 2, rows)
    encoder.encode(0, codes[:head])
    looks_too_many = head < rows and encoder.size - encoder.reserved[1] > most + 1
    if looks_too_many and (
        encoding.is_exact or len(encoding.ordered(count_codes(codes[:head], encoder.size))[0][0]) > most
    ):
        return None
    encoder.encode(head, codes[head:])
    size, table = encoder.size, None
    if beside.target is not None and beside.weights is None and size * beside.width <= rows // 4:
        table = count_codes(codes, size * beside.width, beside.target, beside.width)
        raw_rows = table.reshape(size, -1) @ np.ones(beside.width)
    else:
        raw_rows = count_codes(codes, size)
    if encoding.is_exact and np.count_nonzero(raw_rows[1:]) > most:
        return None
    (levels,), positions = encoding.ordered(raw_rows)
    if len(levels) > most:
        return None
    raw_weights = raw_rows if beside.weights is None else count_codes(codes, size, weights=beside.weights)
    states = np.zeros((len(levels), 2))
    missing = add_states(states, positions, raw_rows, raw_weights)
    return Coded(Labels(as_levels(levels), states[:, 1].copy()), codes, positions, missing, table)


def count_bins(part: Numbers, name: str, dropped_bits: int, beside: Rows) -> Coded:
    """Numbers that are known to be too many for labels, in bins of at least that width."""
    rows = part.view.rows
    sampled = take_rows(part.column, np.arange(0, rows, rows // (8 * FINE_BINS) + 1))
    sample = np.sort(as_floats(sampled, name))
    dropped_bits = max(dropped_bits, bits_to_drop(sample[~np.isnan(sample)]))
    # As integers the bins lie close together, and need no hashing.
    coded = count_labels(Bins(part.view, dropped_bits), name, rows, beside)
    assert coded is not None
    bins = (coded.labels.levels << dropped_bits).view(np.float64)
    present, places = ~np.isnan(bins), np.full(len(bins) + 1, -1)
    dropped_bits = max(dropped_bits, bits_to_drop(np.sort(bins[present])))
    labels, places[:-1][present] = rebinned(Labels(bins[present], coded.labels.counts[present]), dropped_bits)
    return coded._replace(labels=labels, positions=places[coded.positions])


def rebinned(labels: Labels, dropped_bits: int) -> tuple[Labels, Positions]:
    """Wider bins, and the place of each old level among them."""
    levels, places = sort_levels(coarsened(labels.levels, dropped_bits))
    return Labels(levels, add_up(labels.counts, places), dropped_bits), places


def merge_labelled(
    ours: Labels | None, theirs: Labels | None, most: int, may_bin: bool
) -> tuple[Labels | None, Positions, Positions]:
    """Both together, or None if they are too many; and the new place of each old level."""
    if ours is None or theirs is None:
        return None, NO_CELLS.rows, NO_CELLS.rows
    levels, left, right = merge_labels(ours.levels, theirs.levels, "labels")
    counts = add_up(ours.counts, left, len(levels)) + add_up(theirs.counts, right, len(levels))
    dropped_bits = max(ours.dropped_bits, theirs.dropped_bits)
    if not dropped_bits and len(levels) <= most:
        return Labels(levels, counts), left, right
    if not may_bin:
        return None, left, right
    dropped_bits = max(dropped_bits, bits_to_drop(coarsened(levels, dropped_bits)))
    labels, places = rebinned(Labels(levels, counts), dropped_bits)
    return labels, places[left], places[right]


def count_codes(
    codes: Codes, size: int, seconds: Codes | None = None, width: int = 1, weights: View | None = None
) -> Floats:
    tally = Tally(len(codes), weights)
    tally.add(codes, size, 0, seconds, width)
    return tally.finish(size)[1]
