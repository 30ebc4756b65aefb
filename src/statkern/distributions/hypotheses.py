"""Bayes' rule over a table of hypotheses, in logarithms."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from statkern.distributions.elementwise import log
from statkern.input import Array, Floats
from statkern.input.parameters import FINITE, NON_NEGATIVE, Rule, as_vectors, common_shape
from statkern.input.tables import is_instance

_LOG_LIKELIHOOD = Rule("be below infinity", -math.inf, FINITE.highest)


def one_each(array: Floats, name: str, values: Array) -> Floats:
    if array.shape[-1] != len(values):
        raise ValueError(
            f"{name} must have a number for each of {len(values)} values, but has shape {array.shape}"
        )
    return array


def log_joint(
    hypotheses: Array, log_prior: Floats, likelihood: object, log_likelihood: object
) -> tuple[Floats, Floats]:
    """log(prior times likelihood) less its largest value, and that value."""
    if (likelihood is None) == (log_likelihood is None):
        raise TypeError("give exactly one of likelihood and log_likelihood")
    if likelihood is None:
        name = "log_likelihood"
        logs = as_vectors(_in_order(log_likelihood, name, hypotheses), name, _LOG_LIKELIHOOD)
    else:
        name = "likelihood"
        logs = log(as_vectors(_in_order(likelihood, name, hypotheses), name, NON_NEGATIVE))
    common_shape(**{name: one_each(logs, name, hypotheses).shape[:-1], "probabilities": log_prior.shape[:-1]})
    # A huge common part goes first, or adding the prior would round it away.
    logs, common = _less_largest(np.where(log_prior > -math.inf, logs, -math.inf))
    relative, largest = _less_largest(logs + log_prior)
    return relative, common + largest


def log_total(relative: Floats) -> Floats:
    """log sum exp of logarithms whose largest is 0. Leaving that one out keeps a small result's digits."""
    largest = relative == 0
    others = np.where(largest, 0.0, np.exp(relative)).sum(-1) + np.maximum(largest.sum(-1) - 1, 0)
    return np.log1p(others)  # type: ignore[no-any-return]


def _less_largest(logs: Floats) -> tuple[Floats, Floats]:
    largest = logs.max(-1)
    return logs - np.where(largest > -math.inf, largest, 0.0)[..., None], largest


def _in_order(given: Any, name: str, values: Array) -> object:
    """What was given by hypothesis, in their order. A Series' default index says nothing about them."""
    indexed = is_instance(given, "pandas", "Series") and not is_instance(given.index, "pandas", "RangeIndex")
    if indexed and given.index.is_unique and set(given.index) == set(values.tolist()):
        given = given.to_dict()
    if not isinstance(given, Mapping):
        return given
    hypotheses = values.tolist()
    if absent := [hypothesis for hypothesis in hypotheses if hypothesis not in given]:
        raise ValueError(f"{name} lacks the hypothesis {absent[0]!r:.60}")
    return [given[hypothesis] for hypothesis in hypotheses]
