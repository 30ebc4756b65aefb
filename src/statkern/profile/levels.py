"""What a profile keeps of one column's labels, in bounded memory.

Numbers with too many distinct values are binned by dropping the low bits of their float64 form: as few as
leave FINE_BINS bins occupied. That depends on the set of values alone, so not on batches or their order.
"""

from typing import NamedTuple

import numpy as np

from statkern.input import Floats, merge_labels
from statkern.input.labels import Codes, ColumnEncoding
from statkern.input.levels import Levels, Positions, family_of, sort_levels
from statkern.input.tables import Column
from statkern.labels.bins import bin_count, equal_bins, most_labels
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


class Coded(NamedTuple):
    """A batch's labels, its rows' raw codes, and each raw code's position among the levels or -1."""

    labels: Labels
    codes: Codes
    positions: Positions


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


def count_labels(column: Column, name: str, most: int) -> Coded | None:
    """None if there are over `most` labels, which the first rows often show."""
    rows = len(column)
    encoding = ColumnEncoding(column, name, min(rows // 8, _MOST_RESERVED))
    encoder, codes, head = encoding.encoder, np.empty(rows, np.int32), min(most + most // 4 + 2, rows)
    encoder.encode(0, codes[:head])
    looks_too_many = head < rows and encoder.size - encoder.reserved[1] > most + 1
    if looks_too_many and (encoding.is_exact or count_labels(column[:head], name, most) is None):
        return None
    encoder.encode(head, codes[head:])
    raw_counts = _count_codes(codes, encoder.size)
    if encoding.is_exact and np.count_nonzero(raw_counts[1:]) > most:
        return None
    counts = add_up(raw_counts, encoding.positions, len(encoding.keys[0]))
    occurs = counts > 0
    if np.count_nonzero(occurs) > most:
        return None
    places = np.append(np.where(occurs, occurs.cumsum() - 1, -1), -1)
    return Coded(Labels(encoding.keys[0][occurs], counts[occurs]), codes, places[encoding.positions])


def count_bins(values: Floats, name: str, dropped_bits: int) -> Coded:
    """Numbers that are known to be too many for labels, in bins of at least that width."""
    sample = np.sort(values[:: len(values) // (16 * FINE_BINS) + 1])
    dropped_bits = max(dropped_bits, bits_to_drop(sample[~np.isnan(sample)]))
    # As integers the bins lie close together, and need no hashing.
    keys = coarsened(values, 0).view(np.int64)
    keys >>= dropped_bits
    coded = count_labels(keys, name, len(values))
    assert coded is not None
    bins = (coded.labels.levels << dropped_bits).view(np.float64)
    present, places = ~np.isnan(bins), np.full(len(bins) + 1, -1)
    dropped_bits = max(dropped_bits, bits_to_drop(np.sort(bins[present])))
    labels, places[:-1][present] = rebinned(Labels(bins[present], coded.labels.counts[present]), dropped_bits)
    return Coded(labels, coded.codes, places[coded.positions])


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


def _count_codes(codes: Codes, size: int, seconds: Codes | None = None, width: int = 1) -> Floats:
    tally = Tally(len(codes))
    tally.add(codes, size, 0, seconds, width)
    return tally.finish(size)[0]


def count_cells(x: Coded, target_places: Codes, target_levels: int) -> Cells:
    """The pairs of a column's level and the target's. `target_places` count from 1, and 0 is missing."""
    width, rows = target_levels + 1, len(x.codes)
    if len(x.positions) * width > rows // 4:
        # Raw codes may be far more than the levels.
        places = (x.positions + 1).astype(np.int32).take(x.codes, mode="wrap")
        x = Coded(x.labels, places, np.arange(-1, len(x.labels.levels)))
    if (size := len(x.positions) * width) <= 2 * rows:
        counts = _count_codes(x.codes, size, target_places, width)
        keys = np.flatnonzero(counts > 0)
        counts = counts[keys]
    else:
        keys, whole_counts = np.unique(x.codes * np.int64(width) + target_places, return_counts=True)
        counts = whole_counts.astype(np.float64)
    codes, columns = np.divmod(keys, width)
    present = (x.positions[codes] >= 0) & (columns > 0)
    raw = Cells(codes[present], columns[present] - 1, counts[present])
    return moved_cells((raw, x.positions, np.arange(target_levels)))


def moved_cells(*parts: tuple[Cells, Positions, Positions]) -> Cells:
    """The sum of some tables, each with the new place of its rows and of its columns."""
    width = max(int(columns.max(initial=0)) for _, _, columns in parts) + 1
    keys = np.concatenate(
        [rows[cells.rows] * width + columns[cells.columns] for cells, rows, columns in parts]
    )
    keys, places = sort_levels(keys)
    counts = add_up(np.concatenate([cells.counts for cells, _, _ in parts]), places)
    return Cells(keys // width, keys % width, counts)


def _quantile_bins(labels: Labels, other_levels: int | None) -> Positions | None:
    """For numbers or dates too varied to be labels, each level's bin among some about equally full."""
    rows = float(labels.counts.sum())
    bins = bin_count(rows, other_levels)
    is_varied = labels.dropped_bits or len(labels.levels) > most_labels(rows, bins)
    is_ordered = family_of(labels.levels) in ("numbers", "dates", "durations")
    return equal_bins(labels.counts, bins) if is_varied and is_ordered else None


def information_of(cells: Cells, x: Labels, target: Labels) -> tuple[float, str]:
    """The information beyond chance in nats, and a note on how it was found."""
    target_bins = _quantile_bins(target, None)
    bins = _quantile_bins(x, max(len(target.levels), 1) if target_bins is None else None), target_bins
    notes = [
        note for note, places in zip(("binned", "target binned"), bins, strict=True) if places is not None
    ]
    if notes:
        rows, columns = (
            np.arange(len(labels.levels)) if places is None else places
            for labels, places in zip((x, target), bins, strict=True)
        )
        cells = moved_cells((cells, rows, columns))
    return cells.information_beyond_chance(), "; ".join(notes)
