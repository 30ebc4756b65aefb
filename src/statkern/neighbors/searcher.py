"""The search kernel over an array, with the rows that have no direction under the cosine metric."""

import math
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.neighbors.search import NeighborIndex, mean_distance
from statkern.input import Array, Floats, check_choice, check_finite, view_of

Rows: TypeAlias = NDArray[np.int64]
Lists: TypeAlias = NDArray[np.object_]

_METRICS = {
    "euclidean": "euclidean",
    "l2": "euclidean",
    "manhattan": "manhattan",
    "l1": "manhattan",
    "cityblock": "manhattan",
    "cosine": "cosine",
}


def check_metric(metric: str) -> str:
    return _METRICS[check_choice(metric, "metric", _METRICS)]


class Searcher:
    """Searches finite rows, which must not change meanwhile. It is built for about so many queries."""

    def __init__(self, rows: Array, metric: str, queries: float, k: int) -> None:
        self.rows = rows
        self.index = NeighborIndex(view_of(rows), metric, queries, k)

    def nearest(self, queries: Array, k: int, sums: Floats | None = None) -> tuple[Floats, Rows]:
        """`sums` receives the Euclidean sums, each times some power of four."""
        distances, rows, saw_infinite = self.index.nearest(view_of(queries), k, sums)
        if saw_infinite:
            check_finite(self.rows, "data")
        return distances, rows

    def within(self, queries: Array, radius: float) -> tuple[Lists, Lists]:
        return self.index.within(view_of(queries), radius)


def _zero_rows(rows: Array) -> Rows:
    # Ever wider strips of ever fewer rows: dense data is hardly read.
    found, start = np.flatnonzero(np.asarray(rows[:, 0]) == 0), 1
    while len(found) and start < rows.shape[1]:
        found, start = found[~np.asarray(rows[found, start : 4 * start]).any(axis=1)], 4 * start
    return found


class CosineSearcher(Searcher):
    """A row of zeros is at distance 1 from every row. The kernel searches the others."""

    def __init__(self, rows: Array, metric: str, queries: float, k: int) -> None:
        self.count, self.zeros = len(rows), _zero_rows(rows)
        if len(self.zeros):
            check_finite(rows, "data")
            self.others = np.delete(np.arange(len(rows)), self.zeros)
            rows = rows[self.others] if len(self.others) else np.ones((1, rows.shape[1]))
        super().__init__(rows, metric, queries, min(k, len(rows)))

    def nearest(self, queries: Array, k: int, sums: Floats | None = None) -> tuple[Floats, Rows]:
        distances, rows = super().nearest(
            self._aimed(queries, blank := _zero_rows(queries)), min(k, len(self.rows))
        )
        if len(self.zeros):
            distances, rows = self._with_zeros(distances, rows, self.zeros[:k])
            distances, rows = distances[:, :k].copy(), rows[:, :k].copy()
        if len(blank):
            distances[blank], rows[blank] = 1, np.arange(k)
        return distances, rows

    def within(self, queries: Array, radius: float) -> tuple[Lists, Lists]:
        distances, rows = super().within(self._aimed(queries, blank := _zero_rows(queries)), radius)
        zeros, everything = self.zeros[: self.count * (radius >= 1)], self.count * (radius >= 1)
        for query in range(len(queries) if len(self.zeros) else 0):
            distances[query], rows[query] = self._with_zeros(distances[query], rows[query], zeros)
        for query in blank:
            distances[query], rows[query] = np.ones(everything), np.arange(everything)
        return distances, rows

    def _aimed(self, queries: Array, blank: Rows) -> Array:
        """Zeros would tie with every row, which is slow, so they are given any direction."""
        if len(blank):
            queries = np.array(queries)
            queries[blank, 0] = 1
        return queries

    def _with_zeros(self, distances: Floats, rows: Rows, zeros: Rows) -> tuple[Floats, Rows]:
        found, shape = slice(len(self.others)), (*rows.shape[:-1], len(zeros))
        rows = np.concatenate([self.others[rows[..., found]], np.broadcast_to(zeros, shape)], axis=-1)
        distances = np.concatenate([distances[..., found], np.ones(shape)], axis=-1)
        order = np.lexsort((rows, distances))
        return np.take_along_axis(distances, order, -1), np.take_along_axis(rows, order, -1)


def searcher_for(rows: Array, metric: str, queries: float, k: int) -> Searcher:
    return (CosineSearcher if metric == "cosine" else Searcher)(rows, metric, queries, k)


def typical_distance(rows: Array, metric: str) -> float:
    """The mean over all pairs of two or more finite rows."""
    others = np.delete(rows, _zero_rows(rows), 0) if metric == "cosine" else rows
    share = math.comb(len(others), 2) / math.comb(len(rows), 2)
    return (1 - share) + (share and share * mean_distance(view_of(others), metric))


def without_self(distances: Floats, rows: Rows, own_rows: Rows) -> tuple[Floats, Rows]:
    """One neighbour fewer for each query: its own row, or the last if equal rows crowded that out."""
    own = rows == own_rows[:, None]
    own[:, -1] |= ~own.any(axis=1)
    shape = (len(rows), rows.shape[1] - 1)
    return distances[~own].reshape(shape), rows[~own].reshape(shape)
