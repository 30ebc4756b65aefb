"""Moments within groups: sort the rows into lists, and apply the definitions to exact fractions."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from typing import Any

from statkern.reference import moments


def grouped_moments(
    keys: Sequence[Hashable], values: Sequence[float], weights: Sequence[float] | None = None
) -> dict[Any, dict[str, float]]:
    """For each key of some weight: its count, mean, var, skew, kurtosis, min and max."""
    groups: dict[Any, list[tuple[float, float]]] = defaultdict(list)
    for key, value, weight in zip(keys, values, weights or [1] * len(keys), strict=True):
        if weight:
            groups[key].append((value, weight))
    return {key: _describe(*zip(*rows, strict=True)) for key, rows in groups.items()}


def _describe(x: Sequence[float], weights: Sequence[float]) -> dict[str, float]:
    reads = {name: getattr(moments, name)(x, weights=weights) for name in ("mean", "var", "skew", "kurtosis")}
    return {"count": len(x), **reads, "min": float(min(x)), "max": float(max(x))}
