"""The checked summaries of a sample from which distributions are fitted."""

import math
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np

from statkern._kernels.distributions.likelihoods import GAP_SUMS, solve_dirichlet, sum_log_gaps
from statkern.distributions.checked_passes import column_totals
from statkern.distributions.elementwise import any_true
from statkern.distributions.summary import Summary, as_sample, counted, summarised
from statkern.input import Floats, as_array, column_names, view_of
from statkern.input.parameters import (
    COUNT,
    FINITE,
    Rule,
    Values,
    as_counts,
    as_values,
    check_aligned,
    check_rule,
)
from statkern.moments import Moments
from statkern.parts.dispatch import comes_in_parts

_WHOLE = Rule("be whole numbers", -math.inf, math.inf, whole=True, allow_missing=True)
_Fitted = TypeVar("_Fitted")


def estimate(family: Callable[..., _Fitted], *arguments: object, **keywords: object) -> _Fitted:
    """The distribution of fitted parameters. If one is out of range, the fault is the data's."""
    try:
        return family(*arguments, **keywords)
    except ValueError as error:
        raise ValueError(f"data gives an estimate that is out of range: {error}") from None


class _WholeMoments(Moments):
    """Checks each batch of a stream of counts, which can be read only once."""

    def update(self, batch: object, weights: object = None, **options: Any) -> Self:
        if not comes_in_parts(batch):
            check_rule(counted(as_sample(batch), weights, 0), "data", _WHOLE)
        return super().update(batch, weights, **options)


def moments_of(data: object, weights: object, rule: Rule = FINITE, *, allow_empty: bool = False) -> Summary:
    """The moments of a sample whose values keep the rule. A `Moments` is checked by its range."""
    if rule.whole and comes_in_parts(data):
        data, weights = _WholeMoments().update(data, weights), None
    moments, array = summarised(data, "data", weights)
    if rule.whole and array is not None and array.dtype.kind == "f":
        check_rule(counted(array, weights, 0), "data", _WHOLE._replace(text=rule.text))
    if any_true(moments.weight_sum == 0):
        if allow_empty and not any_true(moments.weight_sum):
            return moments
        raise ValueError("data must have at least one observation of positive weight")
    low, high = moments.min(), moments.max()
    if any_true((low < rule.lowest) | (high > rule.highest) | (low != low)):
        if array is not None:
            check_rule(counted(array, weights, 0 if rule.whole else 0.5), "data", rule)
        raise ValueError(f"data must {rule.text}, but ranges from {low} to {high}")
    return moments


def check_varies(spread: Values, estimated: str) -> None:
    if any_true(spread <= 0):
        raise ValueError(f"data must have two distinct values in each column to estimate {estimated}")


def success_rate(data: Any, weights: object, n: object) -> tuple[Values, list[str] | None]:
    """The weighted successes over the weighted trials, and the columns' names."""
    trials = as_values(n, "n", COUNT)
    is_plain = weights is None and type(trials) is float and trials > 0
    if is_plain and (totals := column_totals(data, trials)) is not None:
        return (totals.item() if data.ndim == 1 else totals) / len(data) / trials, None
    names = column_names(data)
    if type(trials) is not float and not isinstance(data, Moments):
        check_aligned(data, n, ("data", "n"))
        sample = counted(as_sample(data), weights, 0)
        successes, trials = np.broadcast_arrays(*as_counts(sample, trials, ("data", "n")))
        mean, trials = moments_of(successes, weights).mean(), moments_of(trials, weights).mean()
    else:
        most = trials if type(trials) is float else float(np.max(trials, initial=0))
        moments = moments_of(data, weights, Rule(f"be whole numbers from 0 to {most:.0f}", 0.0, most, True))
        mean, names = moments.mean(), moments.names
    if any_true(trials == 0):
        raise ValueError("n holds no trials, so p has no estimate")
    return mean / trials, names


def partial_sums(rows: int, columns: int) -> Floats:
    """Room for a kernel's sums over parts of the rows. The parts depend on the shape alone."""
    return np.zeros(
        (
            min(-(-rows * columns // 2**14), -(-rows // 512), max(2**17 // max(columns, 1), 2)) or 1,
            columns,
            GAP_SUMS,
        )
    )


class LogMoments:
    """For each column of a positive sample: its `mean`, and `gap` = log(mean) - E log x.

    With `complement`, `rest` and `rest_gap` are the same for 1 - x. A gap is summed from terms that are not
    negative, so it keeps its digits when the values nearly agree.
    """

    def __init__(self, data: object, weights: object, rule: Rule, complement: bool = False) -> None:
        if isinstance(data, Moments):
            raise TypeError("data must be an array: a Moments lacks the mean logarithm that this fit needs")
        array = as_sample(data)
        moments = moments_of(array, weights, rule)
        centre, self.names = moments.mean(), column_names(data)
        totals = partial_sums(len(array), 1 if array.ndim == 1 else array.shape[1])
        counts = None if weights is None else view_of(as_array(weights, "weights"))
        sum_log_gaps(view_of(array), counts, moments.weight_sum, np.array(centre), complement, totals)
        sums = totals[0] if len(totals) == 1 else totals.sum(0)
        shift, gap, rest_gap, _ = sums[0].tolist() if array.ndim == 1 else sums.T
        # The kernel measured from the rounded mean.
        self.mean, self.gap, self.rest = centre + shift, gap - (shift / centre) ** 2 / 2, 1 - centre - shift
        self.rest_gap = rest_gap - (shift / (1 - centre)) ** 2 / 2 if complement else rest_gap


def dirichlet_estimate(means: Floats, gaps: Floats, estimated: str) -> Floats:
    """The maximum-likelihood shapes, from `LogMoments` with the categories along the last axis."""
    check_varies(np.maximum.reduce(gaps, -1), estimated)
    alpha = np.empty(means.shape)
    solve_dirichlet(
        np.ascontiguousarray(means), np.ascontiguousarray(gaps), alpha.reshape(-1, means.shape[-1])
    )
    return alpha
