"""Moments within groups: sort the rows into lists, and apply the definitions to exact fractions."""

import math
from collections import defaultdict
from collections.abc import Hashable, Sequence
from fractions import Fraction
from typing import Any


def grouped_moments(
    keys: Sequence[Hashable], values: Sequence[float], weights: Sequence[float] | None = None
) -> dict[Any, dict[str, float]]:
    """For each key of some weight: its count, mean, var, skew, kurtosis, min and max."""
    groups: dict[Any, list[tuple[Fraction, Fraction]]] = defaultdict(list)
    for key, value, weight in zip(keys, values, weights or [1] * len(keys), strict=True):
        if weight:
            groups[key].append((Fraction(value), Fraction(weight)))
    return {key: _describe(rows) for key, rows in groups.items()}


def _describe(rows: list[tuple[Fraction, Fraction]]) -> dict[str, float]:
    total = sum(w for _, w in rows)
    mean = sum(w * x for x, w in rows) / Fraction(total)
    m2, m3, m4 = (sum(w * (x - mean) ** power for x, w in rows) / Fraction(total) for power in (2, 3, 4))
    return {
        "count": len(rows),
        "mean": float(mean),
        "var": float(m2),
        "skew": math.sqrt(m3**2 / m2**3) * (1 if m3 > 0 else -1) if m2 else math.nan,
        "kurtosis": float(m4 / m2**2 - 3) if m2 else math.nan,
        "min": float(min(x for x, _ in rows)),
        "max": float(max(x for x, _ in rows)),
    }
