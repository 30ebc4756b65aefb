"""Moments and covariances from their definitions, in exact fractions that are rounded once at the end.

Values are finite. None or NaN is a missing value, which is omitted.
"""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import TypeAlias

Values: TypeAlias = Sequence[float | None]
Weights: TypeAlias = Sequence[float] | None

# A size that exceeds what a statistic needs by no more than this does so by the rounding of its weights.
_SLACK = 2.0**-20


class _Sample:
    """The complete rows of positive weight, as deviations from their means."""

    def __init__(self, series: Sequence[Values], weights: Weights, weight_kind: str = "frequency") -> None:
        rows = [
            [Fraction(cell or 0) for cell in row]
            for row in zip([1] * len(series[0]) if weights is None else weights, *series, strict=True)
            if row[0] and all(cell is not None and cell == cell for cell in row)
        ]
        self.weights = [row[0] for row in rows]
        self.total = sum(self.weights, Fraction(0))
        # The number of observations that the weights amount to.
        self.size, self.reliable = self.total, weight_kind == "reliability"
        if self.reliable and rows:
            self.size = self.total**2 / sum(weight**2 for weight in self.weights)
        columns = [[row[j + 1] for row in rows] for j in range(len(series))]
        self.means = [self.average(column) for column in columns]
        self.deviations = [[x - m for x in column] for column, m in zip(columns, self.means, strict=True)]

    def average(self, values: Sequence[Fraction]) -> Fraction:
        return sum((w * x for w, x in zip(self.weights, values, strict=True)), Fraction(0)) / (
            self.total or 1
        )

    def moment(self, *columns: int) -> Fraction:
        """The mean product of these columns' deviations."""
        factors = zip(*(self.deviations[j] for j in columns), strict=True)
        return self.average([math.prod(row, start=Fraction(1)) for row in factors])

    def covariance(self, i: int, j: int, ddof: float) -> Fraction | None:
        if not self.total or self.size - Fraction(ddof) <= _SLACK * min(max(ddof - self.reliable, 0), 1):
            return None
        return self.moment(i, j) * self.size / (self.size - Fraction(ddof))


def _rounded(x: Fraction | None) -> float:
    try:
        return math.nan if x is None else float(x)
    except OverflowError:
        return math.inf if x and x > 0 else -math.inf


def _root(x: Fraction | None, sign: Fraction | int = 1) -> float:
    if x is None:
        return math.nan
    root = Fraction(math.isqrt(x.numerator * x.denominator << 256), x.denominator << 128)
    return _rounded(root if sign >= 0 else -root)


def mean(x: Values, weights: Weights = None) -> float:
    sample = _Sample([x], weights)
    return _rounded(sample.means[0] if sample.total else None)


def var(x: Values, ddof: float = 0, weights: Weights = None, weight_kind: str = "frequency") -> float:
    return _rounded(_Sample([x], weights, weight_kind).covariance(0, 0, ddof))


def std(x: Values, ddof: float = 0, weights: Weights = None, weight_kind: str = "frequency") -> float:
    return _root(_Sample([x], weights, weight_kind).covariance(0, 0, ddof))


def sem(x: Values, ddof: float = 1, weights: Weights = None, weight_kind: str = "frequency") -> float:
    sample = _Sample([x], weights, weight_kind)
    variance = sample.covariance(0, 0, ddof)
    return _root(None if variance is None else variance / sample.size)


def skew(x: Values, bias: bool = True, weights: Weights = None, weight_kind: str = "frequency") -> float:
    sample = _Sample([x], weights, weight_kind)
    n, m2, m3 = sample.size, sample.moment(0, 0), sample.moment(0, 0, 0)
    if m2 == 0 or (not bias and n <= 2 + _SLACK):
        return math.nan
    return _root(m3**2 / m2**3 * (1 if bias else n * (n - 1) / (n - 2) ** 2), m3)


def kurtosis(x: Values, bias: bool = True, weights: Weights = None, weight_kind: str = "frequency") -> float:
    sample = _Sample([x], weights, weight_kind)
    n, m2 = sample.size, sample.moment(0, 0)
    if m2 == 0 or (not bias and n <= 3 + _SLACK):
        return math.nan
    excess = sample.moment(0, 0, 0, 0) / m2**2 - 3
    return _rounded(excess if bias else ((n + 1) * excess + 6) * (n - 1) / ((n - 2) * (n - 3)))


def cov(
    x: Values, y: Values, ddof: float = 1, weights: Weights = None, weight_kind: str = "frequency"
) -> float:
    return _rounded(_Sample([x, y], weights, weight_kind).covariance(0, 1, ddof))


def corr(x: Values, y: Values, weights: Weights = None) -> float:
    sample = _Sample([x, y], weights)
    xy, spreads = sample.moment(0, 1), sample.moment(0, 0) * sample.moment(1, 1)
    return _root(xy**2 / spreads if spreads else None, xy)
