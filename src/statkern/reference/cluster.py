"""k-means and greedy k-means++, as in the textbooks."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import accumulate
from typing import NamedTuple, TypeAlias

from statkern.reference.distance import measure, ordered_sum

Point: TypeAlias = Sequence[float]


class Clustering(NamedTuple):
    centres: list[list[float]]
    labels: list[int]
    inertia: Fraction
    iterations: int


def squared_distance(a: Point, b: Point) -> Fraction:
    """The deciding sum: in floats, unless they would overflow or underflow."""
    total = ordered_sum([(x - y) * (x - y) for x, y in zip(a, b, strict=True)])
    return Fraction(total) if 1e-250 < total < 1e250 else measure(a, b)[0]


def _exact_weights(weights: Iterable[float] | None, rows: int) -> list[Fraction]:
    return [Fraction(1)] * rows if weights is None else [Fraction(float(weight)) for weight in weights]


def _widest_gap(a: Point, b: Point) -> Fraction:
    return max(abs(Fraction(x) - Fraction(y)) for x, y in zip(a, b, strict=True))


def _exact_squared_distance(a: Point, b: Point) -> Fraction:
    return sum(((Fraction(x) - Fraction(y)) ** 2 for x, y in zip(a, b, strict=True)), Fraction())


def nearest(row: Point, centres: Sequence[Point]) -> tuple[Fraction, int]:
    """The squared distance to the nearest centre, and the first such centre.

    The deciding sum chooses. Centres that lie together with its choice, as seen from the row, are then
    compared exactly.
    """
    sums = [squared_distance(row, centre) for centre in centres]
    least = min(sums)
    chosen, most = sums.index(least), least * (1 + Fraction(1, 2**44))
    tied = [number for number, total in enumerate(sums) if total <= most]
    if len(tied) > 1:
        together = [
            number for number in tied if _widest_gap(centres[number], centres[chosen]) ** 2 <= least / 2**32
        ]
        chosen = min(together, key=lambda number: _exact_squared_distance(row, centres[number]))
    return sums[chosen], chosen


def _mean(members: Sequence[tuple[Point, Fraction]]) -> list[float]:
    total = sum(weight for _, weight in members)
    return [
        float(sum(Fraction(row[column]) * weight for row, weight in members) / total)
        for column in range(len(members[0][0]))
    ]


def _fill(
    rows: Sequence[Point], weights: Sequence[Fraction], centres: list[list[float]]
) -> list[tuple[Fraction, int]]:
    """Moves empty clusters' centres to the farthest rows, one at each distance. Returns the nearest."""
    while True:
        found = [nearest(row, centres) for row in rows]
        counted = [index for index, weight in enumerate(weights) if weight > 0]
        empty = sorted(set(range(len(centres))) - {found[index][1] for index in counted})
        first_at = {found[index][0]: index for index in reversed(counted) if found[index][0] > 0}
        if not (empty and first_at):
            return found
        for cluster, distance in zip(empty, sorted(first_at, reverse=True), strict=False):
            centres[cluster] = list(rows[first_at[distance]])


def kmeans(
    rows: Sequence[Point], start: Sequence[Point], max_iter: int = 300, weights: Iterable[float] | None = None
) -> Clustering:
    """Lloyd's algorithm from given centres, until they stand still."""
    exact = _exact_weights(weights, len(rows))
    centres, iterations = [list(centre) for centre in start], 0
    while iterations < max_iter:
        earlier, iterations = list(centres), iterations + 1
        found = _fill(rows, exact, centres)
        for cluster in range(len(centres)):
            members = [
                (row, w)
                for row, w, (_, label) in zip(rows, exact, found, strict=True)
                if label == cluster and w
            ]
            if members:
                centres[cluster] = _mean(members)
        if centres == earlier:
            break
    found = _fill(rows, exact, centres)
    inertia = sum((weight * squared for weight, (squared, _) in zip(exact, found, strict=True)), Fraction(0))
    return Clustering(centres, [label for _, label in found], inertia, iterations)


def _draw(shares: Sequence[Fraction], uniform: float) -> int:
    goal = Fraction(uniform) * sum(shares)
    return next(index for index, running in enumerate(accumulate(shares)) if running > goal)


def kmeans_plusplus(
    rows: Sequence[Point],
    count: int,
    trials: int,
    uniforms: Iterable[float],
    weights: Iterable[float] | None = None,
) -> list[int]:
    """The seeds' rows. One uniform draws the first, and `trials` of them draw each other's candidates."""
    exact = _exact_weights(weights, len(rows))
    stream = iter(uniforms)

    def shares_from(seed: int) -> list[Fraction]:
        return [weight * squared_distance(row, rows[seed]) for row, weight in zip(rows, exact, strict=True)]

    seeds = [_draw(exact, next(stream))]
    shares = shares_from(seeds[0])
    while len(seeds) < count:
        candidates = [_draw(shares, next(stream)) for _ in range(trials)]
        outcomes = [(seed, list(map(min, shares, shares_from(seed)))) for seed in candidates]
        seed, shares = min(outcomes, key=lambda outcome: sum(outcome[1]))
        seeds.append(seed)
    return seeds
