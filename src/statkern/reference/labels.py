"""Information in observed labels, by counting them. A label is anything hashable."""

import math
from collections import defaultdict
from collections.abc import Hashable, Iterable
from fractions import Fraction
from typing import Any, TypeAlias

from statkern.reference.arithmetic import fraction_log

Weights: TypeAlias = Iterable[float] | None


def counts(labels: Iterable[Hashable], weights: Weights = None) -> dict[Any, Fraction]:
    """The exact weight of each label that has some."""
    cells = list(labels)
    totals: dict[Any, Fraction] = defaultdict(Fraction)
    for label, weight in zip(cells, [1] * len(cells) if weights is None else weights, strict=True):
        if weight:
            totals[label] += Fraction(weight)
    return dict(totals)


def _shares(x: Iterable[Hashable], y: Iterable[Hashable], weights: Weights) -> list[tuple[Fraction, ...]]:
    """p(x, y), p(x) and p(y) for each pair that occurs."""
    pairs = counts(zip(x, y, strict=True), weights)
    total = sum(pairs.values())
    of_x: dict[Any, Fraction] = defaultdict(Fraction)
    of_y: dict[Any, Fraction] = defaultdict(Fraction)
    for (a, b), count in pairs.items():
        of_x[a] += count
        of_y[b] += count
    return [(count / total, of_x[a] / total, of_y[b] / total) for (a, b), count in pairs.items()]


def mutual_information(x: Iterable[Hashable], y: Iterable[Hashable], weights: Weights = None) -> float:
    shares = _shares(x, y, weights)
    return float(sum(p * fraction_log(p / (p_x * p_y)) for p, p_x, p_y in shares)) if shares else math.nan


def conditional_entropy(x: Iterable[Hashable], given: Iterable[Hashable], weights: Weights = None) -> float:
    shares = _shares(x, given, weights)
    return float(sum(p * fraction_log(p_given / p) for p, _, p_given in shares)) if shares else math.nan


def label_entropy(x: Iterable[Hashable], weights: Weights = None) -> float:
    cells = list(x)
    return conditional_entropy(cells, [0] * len(cells), weights)
