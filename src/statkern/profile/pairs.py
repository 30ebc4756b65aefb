"""The pairs of a column's levels and the target's, and the information in them."""

import numpy as np

from statkern.input import Floats
from statkern.input.labels import Codes, ColumnEncoding, recode
from statkern.input.levels import Positions, family_of, sort_levels
from statkern.labels.bins import bin_count, equal_bins, most_labels
from statkern.labels.measures import Cells
from statkern.labels.tally import add_up
from statkern.profile.levels import Coded, Labels, Rows, count_codes

# The mean over all shuffles takes time as the square root of the rows.
_MOST_SHUFFLED = 2.0**32


def places_of(coded: Coded) -> Codes:
    """Each row's level, counting from 1; 0 is missing. It takes over the memory of the codes."""
    return recode(coded.codes, coded.positions + 1)


def _occupied(counts: Floats) -> tuple[Positions, Floats]:
    places = np.flatnonzero(counts > 0)
    return places, counts[places]


def count_cells(x: Coded, beside: Rows) -> Cells:
    """The pairs of a column's level and the target's."""
    (weights, target, width), positions = beside, x.positions
    assert target is not None
    if x.beside_target is not None:
        keys, counts = _occupied(x.beside_target)
    else:
        # Raw codes may be far more than the levels.
        places, positions = places_of(x), np.arange(-1, len(x.labels.levels))
        if weights is None and len(positions) * width <= 2 * len(places):
            keys, counts = _occupied(count_codes(places, len(positions) * width, target, width))
        else:
            encoding = ColumnEncoding(places * np.int64(width) + target, "pairs")
            raw_counts = count_codes(encoding.all_codes(), encoding.encoder.size, weights=weights)
            keys, counts = encoding.keys[0], add_up(raw_counts, encoding.positions)
    codes, columns = np.divmod(keys, width)
    present = (positions[codes] >= 0) & (columns > 0)
    raw = Cells(codes[present], columns[present] - 1, counts[present])
    return moved_cells((raw, positions, np.arange(width - 1)))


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
    if (cells.counts % 1).any() or cells.counts.sum() > _MOST_SHUFFLED:
        # Only whole rows can be shuffled. This is the first term of what that would give.
        return cells.mutual_information(corrected=True), "; ".join([*notes, "Miller-Madow"])
    return cells.information_beyond_chance(), "; ".join(notes)
