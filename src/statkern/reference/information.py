"""Entropy and divergences, from their definitions. Probabilities are exact fractions."""

import math
from collections.abc import Iterable
from fractions import Fraction

from statkern.reference.arithmetic import fraction_log


def _normalise(weights: Iterable[float]) -> list[Fraction]:
    exact = [Fraction(weight) for weight in weights]
    total = sum(exact)
    return [weight / total for weight in exact]


def _mean_log_ratio(p: list[Fraction], top: list[Fraction], bottom: list[Fraction]) -> float:
    terms = [(chance, a, b) for chance, a, b in zip(p, top, bottom, strict=True) if chance]
    if any(b == 0 for _, _, b in terms):
        return math.inf
    return float(sum(chance * fraction_log(a / b) for chance, a, b in terms))


def cross_entropy(p: list[float], q: list[float]) -> float:
    return _mean_log_ratio(_normalise(p), [Fraction(1)] * len(p), _normalise(q))


def entropy(p: list[float]) -> float:
    return cross_entropy(p, p)


def kl_divergence(p: list[float], q: list[float]) -> float:
    return _mean_log_ratio(_normalise(p), _normalise(p), _normalise(q))


def js_divergence(p: list[float], q: list[float]) -> float:
    sides = _normalise(p), _normalise(q)
    middle = [(a + b) / 2 for a, b in zip(*sides, strict=True)]
    return sum(_mean_log_ratio(side, side, middle) for side in sides) / 2
