"""Naive Bayes from its definition, in exact arithmetic up to the last logarithm. None is a missing cell."""

import math
from collections.abc import Sequence
from fractions import Fraction
from typing import Any

from statkern.reference.arithmetic import normalise_logs

# The present values of a column, each with its weight.
Sample = list[tuple[Any, Fraction]]


def _log(value: Fraction) -> float:
    if value == 0:
        return -math.inf
    shift = value.numerator.bit_length() - value.denominator.bit_length()
    return math.log(value / Fraction(2) ** shift) + shift * math.log(2)


def _total(sample: Sample) -> Fraction:
    return sum((weight for _, weight in sample), Fraction(0))


def _sum(sample: Sample) -> Fraction:
    return sum((Fraction(value) * weight for value, weight in sample), Fraction(0))


def _variance(sample: Sample) -> Fraction:
    mean = _sum(sample) / _total(sample)
    return _sum([((Fraction(value) - mean) ** 2, weight) for value, weight in sample]) / _total(sample)


def gaussian_term(cell: float, own: Sample, whole: Sample, smoothing: float) -> float:
    """The log density of a cell. A constant column adds nothing; a class without values takes them all."""
    if not whole or _variance(whole) == 0:
        return 0.0
    own = own or whole
    variance = _variance(own) + Fraction(smoothing) * _variance(whole)
    gap = Fraction(cell) - _sum(own) / _total(own)
    return -(float(gap**2 / variance) + _log(variance) + math.log(math.tau)) / 2


def categorical_term(cell: Any, own: Sample, categories: set[Any], alpha: float) -> float:
    """The log of a category's smoothed share. One that is not among `categories` adds nothing."""
    if cell not in categories:
        return 0.0
    count = _total([(value, weight) for value, weight in own if value == cell])
    return _log((count + Fraction(alpha)) / (_total(own) + Fraction(alpha) * len(categories)))


def joint_log_probabilities(
    rows: Sequence[Sequence[Any]],
    labels: Sequence[Any],
    kinds: Sequence[str],
    query: Sequence[Any],
    weights: Sequence[float] | None = None,
    alpha: float = 1.0,
    var_smoothing: float = 1e-9,
) -> list[float]:
    """log P(class) + log P(query | class), for each class in order. Multinomial columns are one bag."""
    exact = [Fraction(weight) for weight in weights or [1.0] * len(rows)]

    def sample(column: int, members: Sequence[int]) -> Sample:
        return [(rows[i][column], exact[i]) for i in members if rows[i][column] is not None and exact[i]]

    scores = []
    for label in sorted(set(labels)):
        members = [i for i, found in enumerate(labels) if found == label]
        words = {
            j: _sum(sample(j, members)) + Fraction(alpha) for j, k in enumerate(kinds) if k == "multinomial"
        }
        terms = [_log(sum(exact[i] for i in members) / sum(exact, Fraction(0)))]
        for column, (kind, cell) in enumerate(zip(kinds, query, strict=True)):
            if cell is None:
                continue
            own, whole = sample(column, members), sample(column, range(len(rows)))
            if kind == "gaussian":
                terms.append(gaussian_term(cell, own, whole, var_smoothing))
            elif kind == "categorical":
                terms.append(categorical_term(cell, own, {value for value, _ in whole}, alpha))
            elif kind == "bernoulli":
                flags = [(value > 0, weight) for value, weight in own]
                terms.append(categorical_term(cell > 0, flags, {False, True}, alpha))
            elif cell:
                terms.append(cell * _log(words[column] / sum(words.values())))
        scores.append(math.fsum(terms))
    return scores


def probabilities(scores: Sequence[float]) -> list[float]:
    """Joint log probabilities, normalised over the classes."""
    return normalise_logs(scores)[0]
