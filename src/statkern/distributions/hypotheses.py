"""Bayes' rule over a table of hypotheses, in logarithms."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from statkern.distributions.by_name import has_labels
from statkern.distributions.elementwise import log
from statkern.input import Array, Floats
from statkern.input.outcomes import as_outcomes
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
        logs = as_vectors(in_order(log_likelihood, name, hypotheses), name, _LOG_LIKELIHOOD)
    else:
        name = "likelihood"
        logs = log(as_vectors(in_order(likelihood, name, hypotheses), name, NON_NEGATIVE))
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


def in_order(given: Any, name: str, values: Array) -> object:
    """What was given by hypothesis, in their order. A Series has its labels read if they are theirs."""
    if has_labels(given) and given.index.is_unique:
        labels, known = set(given.index), set(values.tolist())
        if labels == known or any(isinstance(label, str) for label in labels & known):
            given = given.to_dict()
    if not isinstance(given, Mapping):
        return given
    hypotheses = values.tolist()
    if absent := [hypothesis for hypothesis in hypotheses if hypothesis not in given]:
        raise ValueError(f"{name} lacks the hypothesis {absent[0]!r:.60}")
    return [given[hypothesis] for hypothesis in hypotheses]


def values_and_probabilities(values: Any, probabilities: Any) -> tuple[Array, object]:
    """The outcomes, and the probabilities in their order, from either argument's labels."""
    is_series = type(values) is not np.ndarray and is_instance(values, "pandas", "Series")
    if is_series and probabilities is None and values.dtype.kind == "f" and _could_be_shares(values):
        if not has_labels(values):
            raise ValueError(
                "values is a Series that sums to 1: pass values.to_dict() if it holds the probabilities of "
                "its index, or values.to_numpy() if it holds equally likely outcomes"
            )
        values, probabilities = values.index, values.to_numpy()
    elif isinstance(values, Mapping):
        if probabilities is not None:
            raise TypeError("probabilities cannot be given with a mapping of values, which holds them")
        values, probabilities = list(values), list(values.values())
    outcomes = as_outcomes(values, "values")
    # Two columns of one table go by position, whatever their index holds.
    if is_series and has_labels(probabilities) and values.index.equals(probabilities.index):
        return outcomes, probabilities
    return outcomes, in_order(probabilities, "probabilities", outcomes)


def _could_be_shares(series: Any) -> bool:
    return bool(abs(series.sum() - 1) <= 1e-6 and series.min() >= 0)


def saved_logs(logs: object, name: str, shares: Floats) -> Floats:
    """A state's logarithms of its probabilities, which they outlast where those underflow."""
    found = as_vectors(logs, f"log_{name}", Rule("be at most 0", -math.inf, 0.0))
    if found.shape != shares.shape or not np.allclose(np.exp(found), shares):
        raise ValueError(f"the state's 'log_{name}' must be the logarithms of its '{name}'")
    return found
