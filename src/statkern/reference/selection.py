"""Information beyond chance, bins of equal count and mRMR, from their definitions."""

import math
from collections import Counter
from collections.abc import Hashable, Sequence
from fractions import Fraction

from statkern.reference.labels import mutual_information


def chance_information(x: Sequence[Hashable], y: Sequence[Hashable]) -> float:
    """The mean mutual information over all orders of y, in which each cell's count is hypergeometric."""
    rows = len(x)
    return math.fsum(
        math.comb(a, n)
        * math.comb(rows - a, b - n)
        / math.comb(rows, b)
        * n
        / rows
        * math.log(n * rows / (a * b))
        for a in Counter(x).values()
        for b in Counter(y).values()
        for n in range(1, min(a, b) + 1)
    )


def information_beyond_chance(x: Sequence[Hashable], y: Sequence[Hashable]) -> float:
    return max(mutual_information(x, y) - chance_information(x, y), 0.0)


def equal_bins(values: Sequence[float], bins: int) -> list[int]:
    """The bin of each value's middle rank, counted from the central one. `bins` is odd."""
    places = {}
    for value in set(values):
        below, above = sum(other < value for other in values), sum(other > value for other in values)
        distance = math.floor(Fraction(abs(below - above) * bins, 2 * len(values)) + Fraction(1, 2))
        places[value] = distance if below > above else -distance
    return [places[value] for value in values]


def mrmr(columns: Sequence[Sequence[Hashable]], y: Sequence[Hashable], k: int) -> list[int]:
    """The positions of k columns of labels, in the order in which they are taken."""
    taken: list[int] = []

    def merit(place: int) -> float:
        shared = [information_beyond_chance(columns[place], columns[other]) for other in taken]
        return information_beyond_chance(columns[place], y) - (sum(shared) / len(shared) if shared else 0)

    for _ in range(k):
        taken.append(max((place for place in range(len(columns)) if place not in taken), key=merit))
    return taken
