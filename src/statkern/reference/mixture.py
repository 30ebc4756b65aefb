"""Soft k-means and EM for a mixture of Gaussians, as in the textbooks. Every covariance is a full matrix."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import NamedTuple

from statkern.reference.arithmetic import Matrix, Point, log_normal, normalise_logs


class Component(NamedTuple):
    weight: float
    mean: Point
    covariance: Matrix


def posterior(row: Point, components: Sequence[Component]) -> tuple[list[float], float]:
    """Each component's responsibility for the row, and the mixture's log density there."""
    return normalise_logs([math.log(c.weight) + log_normal(row, c.mean, c.covariance) for c in components])


def soft_responsibilities(row: Point, centres: Matrix, beta: float) -> list[float]:
    """Proportional to exp(-beta d), with d half the squared distance."""
    halves = [
        sum((Fraction(x) - Fraction(c)) ** 2 for x, c in zip(row, centre, strict=True)) / Fraction(2)
        for centre in centres
    ]
    return normalise_logs([-beta * float(half - min(halves)) for half in halves])[0]


def _mean(rows: Matrix, masses: Point) -> list[Fraction]:
    total = sum(map(Fraction, masses), Fraction())
    return [
        sum(Fraction(x) * Fraction(mass) for x, mass in zip(column, masses, strict=True)) / total
        for column in zip(*rows, strict=True)
    ]


def _masses(shares: Matrix, weights: Point | None) -> list[list[float]]:
    """For each component, every row's weight times its responsibility."""
    counts = [1.0] * len(shares) if weights is None else weights
    return [[r * w for r, w in zip(column, counts, strict=True)] for column in zip(*shares, strict=True)]


def soft_kmeans_step(rows: Matrix, centres: Matrix, beta: float, weights: Point | None = None) -> Matrix:
    """The centres after one iteration."""
    shares = [soft_responsibilities(row, centres, beta) for row in rows]
    return [[float(x) for x in _mean(rows, masses)] for masses in _masses(shares, weights)]


def _component(rows: Matrix, masses: Point, total: float) -> Component:
    mean, mass = _mean(rows, masses), math.fsum(masses)
    gaps = [[float(Fraction(row[j]) - centre) for row in rows] for j, centre in enumerate(mean)]
    covariance = [
        [math.fsum(map(math.prod, zip(masses, left, right, strict=True))) / mass for right in gaps]
        for left in gaps
    ]
    return Component(mass / total, [float(x) for x in mean], covariance)


def em_step(
    rows: Matrix,
    components: Sequence[Component],
    covariance_type: str = "full",
    reg_covar: float = 0.0,
    weights: Point | None = None,
) -> list[Component]:
    """The components after one iteration."""
    masses = _masses([posterior(row, components)[0] for row in rows], weights)
    total = math.fsum(map(math.fsum, masses))
    free = [_component(rows, column, total) for column in masses]
    columns = range(len(rows[0]))

    def cell(own: Matrix, i: int, j: int) -> float:
        if covariance_type == "tied":
            return math.fsum(c.weight * c.covariance[i][j] for c in free)
        if covariance_type == "spherical" and i == j:
            return math.fsum(own[m][m] for m in columns) / len(columns)
        return own[i][j] if covariance_type == "full" or i == j else 0.0

    return [
        c._replace(
            covariance=[[cell(c.covariance, i, j) + reg_covar * (i == j) for j in columns] for i in columns]
        )
        for c in free
    ]
