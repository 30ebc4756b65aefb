"""Expected values over finitely many outcomes. Leading axes of `p` stand for an array of distributions."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from statkern._kernels.distributions.likelihoods import PART_SUMS, PART_VALUES, mean_under
from statkern._kernels.moments.states import summarise_view
from statkern.distributions.summary import Summary
from statkern.input import Array, Floats, View, as_floats
from statkern.input.parameters import Values


def expect(f: Callable[[Any], Any], values: Array, p: Floats) -> Values:
    results = _results_of(f, values)
    if results.ndim > 1:
        return np.tensordot(p, results, 1)
    if p.ndim == 1:
        return mean(results, p)
    with np.errstate(invalid="ignore"):
        return np.where(p > 0, p * results, 0.0).sum(-1)


def mean(values: Array, p: Floats) -> Values:
    if p.ndim == 1:
        found = mean_under(View(p), View(values), np.zeros((len(p) // PART_VALUES + 1, PART_SUMS)))
        return found if 1e-270 < abs(found) < math.inf else weighted(values, p).mean()
    pivot, offsets = _halves_about_mode(values, p)
    return 2 * (pivot + (p * offsets).sum(-1))


def var(values: Array, p: Floats) -> Values:
    offsets = _half_deviations(values, p)
    with np.errstate(over="ignore"):
        return 4 * (p * offsets * offsets).sum(-1)


def std(values: Array, p: Floats) -> Values:
    terms = np.sqrt(p) * _half_deviations(values, p)
    unit = np.maximum(abs(terms).max(-1), math.ulp(0.0))
    return 2 * np.sqrt(np.square(terms / unit[..., None]).sum(-1)) * unit


def weighted(values: Array, p: Floats) -> Summary:
    return Summary(summarise_view(View(values), View(p), False, False)[0], None, False)


def _half_deviations(values: Array, p: Floats) -> Floats:
    _, offsets = _halves_about_mode(values, p)
    offsets -= (p * offsets).sum(-1, keepdims=True)
    return offsets


def _halves_about_mode(values: Array, p: Floats) -> tuple[Values, Floats]:
    """Half the mode, and half of each value less that: differences of halves cannot overflow."""
    halves = values.astype(np.float64) / 2
    pivot = halves[p.argmax(-1)]
    return pivot, halves - pivot[..., None]


def _results_of(f: Callable[[Any], Any], values: Array) -> Floats:
    if values.dtype.kind != "O" and len(values) > 1:
        try:
            # Any function but a ufunc might write to its argument.
            together = f(values.astype(np.float64, copy=not isinstance(f, np.ufunc)))
        except (TypeError, ValueError, IndexError, AttributeError):
            together = None
        if isinstance(together, np.ndarray) and together.shape == values.shape:
            return as_floats(together, "the result of f")
    return as_floats([f(value) for value in values.tolist()], "the result of f")
