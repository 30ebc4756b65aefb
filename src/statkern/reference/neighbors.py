"""Nearest neighbours, by measuring every row."""

from collections import Counter
from collections.abc import Hashable, Sequence

from statkern.reference.distance import measure

Points = Sequence[Sequence[float]]


def knn(
    data: Points, queries: Points, k: int, metric: str = "euclidean"
) -> tuple[list[list[float]], list[list[int]]]:
    """The distances and row numbers of each query's k nearest rows."""
    distances, indices = [], []
    for query in queries:
        measured = [measure(query, row, metric) for row in data]
        nearest = sorted(range(len(data)), key=lambda row: (measured[row][0], row))[:k]
        distances.append([measured[row][1] for row in nearest])
        indices.append(nearest)
    return distances, indices


def vote(labels: Sequence[Hashable]) -> Hashable:
    """The commonest of the labels of neighbours, nearest first; of tied labels, the first."""
    votes = Counter(labels)
    return next(label for label in labels if votes[label] == max(votes.values()))
