"""Histograms, linear binning and kernel density estimates, from their definitions."""

import math
from collections.abc import Sequence
from fractions import Fraction
from itertools import product

from statkern.reference.arithmetic import Point, log_normal, normalise_logs


def histogram(x: Point, edges: Point, weights: Point | None = None) -> list[float]:
    counts = [Fraction(0)] * (len(edges) - 1)
    for value, weight in zip(x, [1] * len(x) if weights is None else weights, strict=True):
        if edges[0] <= value <= edges[-1]:
            counts[max(k for k in range(len(counts)) if edges[k] <= value)] += Fraction(weight)
    return [float(count) for count in counts]


def linear_binning(rows: Sequence[Point], weights: Point, axes: Sequence[Point]) -> list[float]:
    """The weight at each node of the grid, in C order: a sum of tent functions."""
    steps = [axis[1] - axis[0] for axis in axes]

    def tent(row: Point, node: Point) -> float:
        return math.prod(max(0, 1 - abs(a - b) / step) for a, b, step in zip(row, node, steps, strict=True))

    weighted = list(zip(rows, weights, strict=True))
    return [math.fsum(weight * tent(row, node) for row, weight in weighted) for node in product(*axes)]


def _reflections(value: float, low: float, high: float, periods: int) -> list[float]:
    if math.isinf(low) or math.isinf(high):
        return [value] + [2 * wall - value for wall in (low, high) if math.isfinite(wall)]
    shifts = [2 * k * (high - low) for k in range(-periods, periods + 1)]
    return [image + shift for image in (value, 2 * low - value) for shift in shifts]


def kde_logpdf(
    point: Point,
    rows: Sequence[Point],
    weights: Point,
    covariance: Sequence[Point],
    bounds: Sequence[tuple[float, float]] | None = None,
    periods: int = 3,
) -> float:
    """Each row is reflected in the bounds, out to `periods` round trips on each side."""
    ends = bounds or [(-math.inf, math.inf)] * len(point)
    logs, total = [], math.fsum(weights)
    for row, weight in zip(rows, weights, strict=True):
        for image in product(*(_reflections(x, *pair, periods) for x, pair in zip(row, ends, strict=True))):
            logs.append(math.log(weight / total) + log_normal(point, image, covariance))
    return normalise_logs(logs)[1]
