"""Ranks by counting, Spearman's correlation, and its p-value by trying every order.

None or NaN is a missing value, which is omitted.
"""

import itertools
import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from statkern.reference.moments import Values, Weights, corr


def _present(value: float | None) -> bool:
    return value is not None and value == value


def rank(x: Values, method: str = "average") -> list[float]:
    values: list[Any] = [value for value in x if _present(value)]

    def one(index: int, value: float | None) -> float:
        below = [other for other in values if other < value]
        return {
            "average": len(below) + (values.count(value) + 1) / 2,
            "min": len(below) + 1,
            "max": len(below) + values.count(value),
            "dense": len(set(below)) + 1,
            "ordinal": len(below) + list(x[: index + 1]).count(value),
        }[method]

    return [one(index, value) if _present(value) else math.nan for index, value in enumerate(x)]


def _middles(values: Sequence[Any], weights: Sequence[float]) -> list[Any]:
    """The weight below each value, and half of the weight that equals it."""
    rows = list(zip(values, map(Fraction, weights), strict=True))
    return [sum(w if other < value else w / 2 for other, w in rows if other <= value) for value in values]


def spearman(x: Values, y: Values, weights: Weights = None) -> float:
    rows = zip(x, y, [1] * len(x) if weights is None else weights, strict=True)
    complete: list[Any] = [row for row in rows if all(map(_present, row))]
    xs, ys, ws = ([row[k] for row in complete] for k in range(3))
    return corr(_middles(xs, ws), _middles(ys, ws), ws)


def spearman_pvalue(x: Values, y: Values, alternative: str = "two-sided") -> float:
    """For complete series."""
    first, second = ([r - (len(x) + 1) / 2 for r in rank(series)] for series in (x, y))
    seen, *others = (
        sum(a * b for a, b in zip(first, order, strict=True))
        for order in (second, *itertools.permutations(second))
    )
    beyond = [{"two-sided": abs(s) >= abs(seen), "less": s <= seen, "greater": s >= seen} for s in others]
    return sum(each[alternative] for each in beyond) / len(others)
