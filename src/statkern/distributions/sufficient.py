"""The checked summaries of a sample from which distributions are fitted."""

import math
from collections.abc import Callable
from typing import Any, Self, TypeVar

import numpy as np

from statkern._kernels.distributions.likelihoods import solve_dirichlet, sum_log_gaps
from statkern.distributions.elementwise import any_true, plain
from statkern.input import (
    Array,
    Floats,
    NanPolicy,
    as_array,
    as_floats,
    as_weights,
    check_not_missing,
    view_of,
)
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
from statkern.moments.reads import field
from statkern.parts.dispatch import comes_in_parts

_SUMS = 4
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


def as_sample(data: object, name: str = "data") -> Array:
    """Observations of one number, or of one for each column."""
    array = as_array(data, name)
    if array.ndim > 2 or array.shape[1:] == (0,):
        raise ValueError(
            f"{name} must be 1-D or 2-D, with a row for each observation, but has shape {array.shape}"
        )
    return array if array.ndim else array.reshape(1)


def refuse_weights(weights: object, accumulator: object) -> None:
    if weights is not None:
        raise TypeError(
            f"weights cannot be given with a {type(accumulator).__name__}: pass them to its update"
        )


def summarised(
    data: object, name: str, weights: object, nan_policy: NanPolicy = "propagate"
) -> tuple[Moments, Array | None]:
    """Moments that no other thread updates; and the sample as an array, if it is one."""
    if isinstance(data, Moments):
        refuse_weights(weights, data)
        moments = data.copy()
        if nan_policy == "raise" and any_true(np.isnan(moments.min()) & (moments.weight_sum > 0)):
            raise ValueError(
                f"{name} must be complete under nan_policy='raise', but has seen a missing value"
            )
        return moments, None
    if comes_in_parts(data):
        return Moments(nan_policy=nan_policy).update(data, weights), None
    array = as_sample(data, name)
    if nan_policy == "raise":
        check_not_missing(counted(array, weights, 0), name)
    return Moments(nan_policy=nan_policy).update(array, weights), array


def moments_of(data: object, weights: object, rule: Rule = FINITE, *, allow_empty: bool = False) -> Moments:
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


def counted(array: Array, weights: object, valid: float) -> Array:
    """The sample with a valid value in the rows of weight 0, which no check may blame."""
    if weights is None or (kept := as_weights(weights, "weights", len(array)) > 0).all():
        return array
    return np.where(kept.reshape(-1, *(1,) * (array.ndim - 1)), as_floats(array, "data"), valid)


def half_mean_less(moments: Moments, value: Values) -> Values:
    """Half of the mean less a value, without first rounding the mean. The whole could overflow."""
    summaries = moments._summaries()
    pivot, scale, offset, weight = (field(summaries, name) for name in ("pivot", "scale", "m1", "weight"))
    with np.errstate(all="ignore"):
        return plain((pivot / 2 * scale - value / 2) + offset / weight / 2 * scale)


def check_varies(spread: Values, estimated: str) -> None:
    if any_true(spread <= 0):
        raise ValueError(f"data must have two distinct values in each column to estimate {estimated}")


def success_rate(data: object, weights: object, n: object) -> Values:
    """The weighted successes over the weighted trials."""
    trials = as_values(n, "n", COUNT)
    if type(trials) is not float and not isinstance(data, Moments):
        check_aligned(data, n, ("data", "n"))
        sample = counted(as_sample(data), weights, 0)
        successes, trials = np.broadcast_arrays(*as_counts(sample, trials, ("data", "n")))
        mean, trials = moments_of(successes, weights).mean(), moments_of(trials, weights).mean()
    else:
        most = trials if type(trials) is float else float(np.max(trials, initial=0))
        mean = moments_of(
            data, weights, Rule(f"be whole numbers from 0 to {most:.0f}", 0.0, most, True)
        ).mean()
    if any_true(trials == 0):
        raise ValueError("n holds no trials, so p has no estimate")
    return mean / trials


def partial_sums(rows: int, columns: int) -> Floats:
    """Room for a kernel's sums over parts of the rows. The parts depend on the shape alone."""
    return np.zeros(
        (
            min(-(-rows * columns // 2**14), -(-rows // 512), max(2**17 // max(columns, 1), 2)) or 1,
            columns,
            _SUMS,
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
        centre = np.atleast_1d(moments.mean())
        totals = partial_sums(len(array), len(centre))
        counts = None if weights is None else view_of(as_weights(weights, "weights", len(array)))
        centres = np.column_stack([centre, centre])
        sum_log_gaps(view_of(array), counts, float(np.max(moments.weight_sum)), centres, complement, totals)
        shift, gap, rest_gap, _ = totals.sum(0).T
        # The kernel measured from the rounded mean.
        found = [centre + shift, gap - (shift / centre) ** 2 / 2, 1 - centre - shift, rest_gap]
        if complement:
            found[3] = rest_gap - (shift / (1 - centre)) ** 2 / 2
        self.mean, self.gap, self.rest, self.rest_gap = (plain(x.reshape(array.shape[1:])) for x in found)


def dirichlet_estimate(means: Floats, gaps: Floats, estimated: str) -> Floats:
    """The maximum-likelihood shapes, from `LogMoments` with the categories along the last axis."""
    check_varies(gaps.max(-1), estimated)
    alpha = np.empty(means.shape)
    solve_dirichlet(
        np.ascontiguousarray(means), np.ascontiguousarray(gaps), alpha.reshape(-1, means.shape[-1])
    )
    return alpha
