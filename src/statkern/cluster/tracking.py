"""What a fit remembers of rows in memory, so that a pass costs only as much as has changed."""

import numpy as np

from statkern._kernels.cluster.centroids import empty_tally, move
from statkern._kernels.cluster.direct import all_distances
from statkern._kernels.cluster.labelling import Labeller
from statkern.input import Array, Floats, View

_MOST_LEADERS = 256


def _distances(points: Floats, others: Floats) -> Floats:
    table = np.empty((len(points), len(others)))
    all_distances(View(points), others, table)
    return table


def neighbourly_order(centres: Floats) -> Array:
    """The centres, listed so that near ones stand together. Only the speed of a fit depends on it.

    Some centres lead, in the order in which Prim's spanning tree reaches them. The others follow the nearest.
    """
    stride = -(-len(centres) // _MOST_LEADERS)
    table = _distances(centres, np.ascontiguousarray(centres[::stride]))
    followed, between = table.argmin(axis=1), table[::stride]
    ranks, gaps = np.zeros(len(between), np.intp), between[0].copy()
    taken, leader = np.zeros(len(between)), 0
    for rank in range(1, len(between)):
        taken[leader] = np.inf
        leader = int((np.minimum(gaps, between[leader], out=gaps) + taken).argmin())
        ranks[leader] = rank
    return np.argsort(ranks[followed], kind="stable").astype(np.int32)


class Tracker:
    """The labels and the tally of one part's rows, as the centres move."""

    def __init__(self, rows: View, weights: Floats | None, clusters: int) -> None:
        self._rows, self._weights, self._labeller = rows, weights, Labeller(rows, clusters)
        self.restart()

    def restart(self) -> None:
        """Forget the centres, since the next ones have nothing to do with them."""
        self._passes = 0
        self._centres: Floats | None = None
        self._labels: Array | None = None
        self._order: Array | None = None
        self._tally: Floats | None = None
        self._tallied: Array | None = None

    def labels(self, centres: Floats) -> Array:
        earlier = self._centres
        if (
            self._labels is not None
            and earlier is not None
            and (earlier is centres or earlier.tobytes() == centres.tobytes())
        ):
            return self._labels
        # The first step is so long that no bound outlives it, and it shows where the centres belong.
        if self._passes == 1 and self._labeller.gains_by_order:
            self._order, earlier = neighbourly_order(centres), None
        labels = np.empty(self._rows.rows, np.int32)
        self._labeller.label(centres, labels, self._labels, earlier, self._order)
        self._labels, self._centres, self._passes = labels, centres, self._passes + 1
        return labels

    def tally(self, centres: Floats, scale: float, recount: bool) -> Floats:
        """The clusters' sums, which the caller must not change. Only rows that changed cluster are read."""
        labels = self.labels(centres)
        if recount or self._tally is None:
            self._tally, self._tallied = empty_tally(*centres.shape), None
        move(self._tally, self._rows, self._weights, scale, self._tallied, labels)
        self._tallied = labels
        return self._tally
