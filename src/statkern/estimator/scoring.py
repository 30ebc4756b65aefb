"""Scores are means over rows, so they too are summarised a part at a time."""

from collections.abc import Callable
from functools import partial
from operator import add
from typing import Any, TypeVar

from statkern.input import Array, Floats, as_floats, as_weights
from statkern.moments import Moments
from statkern.parts.dispatch import comes_in_parts, parts_of
from statkern.parts.progress import Reporter
from statkern.parts.rows import Arguments

Summary = TypeVar("Summary")


def _of_part(
    answer: Callable[[Any], Array],
    summarise: Callable[[Array, object, Floats | None], Summary],
    number: int,
    given: Arguments,
) -> Summary | None:
    answers, weights = answer(given["X"]), given["sample_weight"]
    if len(answers) == 0:
        return None
    if weights is not None:
        weights = as_floats(as_weights(weights, "sample_weight", len(answers)), "sample_weight")
    summary = summarise(answers, given["y"], weights)
    return summary if weights is None or weights.any() else None


def summed_scores(
    answer: Callable[[Any], Array],
    summarise: Callable[[Array, object, Floats | None], Summary],
    X: object,
    y: object,
    sample_weight: object,
) -> Summary:
    """The sum over the parts of `summarise(answer(X), y, weights)`."""
    given, of_part = {"X": X, "y": y, "sample_weight": sample_weight}, partial(_of_part, answer, summarise)
    total = (
        parts_of(given).reduce(of_part, add, Reporter("", None)) if comes_in_parts(X) else of_part(0, given)
    )
    if total is None:
        raise ValueError(
            "X has 0 rows, or sample_weight is zero for every row: a score needs at least one row"
        )
    return total


def _moments(values: Array, y: object, weights: Floats | None) -> Moments:
    return Moments().update(values, weights)


def log_densities(model: Any, X: object, sample_weight: object) -> Moments:
    """The moments of a model's `score_samples`."""
    return summed_scores(model.score_samples, _moments, X, None, sample_weight)
