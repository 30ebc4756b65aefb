"""When numbers and dates count as labels, and else how many bins they get. Only counts decide."""

import numpy as np

from statkern._kernels.labels.margins import bins_of_levels
from statkern.input import Array
from statkern.input.levels import Positions

MOST_BINS = 63


def bin_count(rows: float, other_levels: int | None = None) -> int:
    """About rows^(1/3), and up to twice that beside a column of few levels. Odd, so that it is symmetric."""
    root = rows ** (1 / 3)
    wanted = root if other_levels is None else min(max(root * root / other_levels, root), 2 * root)
    # A cube root may fall just short of the whole number that it is.
    return min(max(int(wanted / 2 + 1e-9) * 2 + 1, 3), MOST_BINS)


def most_labels(rows: float, bins: int) -> int:
    """Numbers with no more distinct values than this are labels."""
    return max(bins, min(max(16, 2 * bins), int(rows) // 4))


def equal_bins(counts: Array, bins: int) -> Positions:
    """The bin of each of some ordered values, which come this often. The bins are about equally full."""
    places = np.empty(len(counts), np.int64)
    bins_of_levels(np.ascontiguousarray(counts, np.float64), bins, places)
    return places
