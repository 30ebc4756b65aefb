"""Intervals, tests and sample sizes for rates, from counts of successes and trials."""

import math
from typing import Any, Literal

import numpy as np

from statkern import special
from statkern._kernels.distributions.densities import binomial_logpmf, rate_difference, wald_end, wilson_end
from statkern.distributions.binomial import Binomial
from statkern.distributions.elementwise import any_true, clip, divide, floor, log, plain, sqrt, where
from statkern.distributions.search import first_true
from statkern.distributions.univariate import Interval
from statkern.estimation.hoeffding import rounded_up
from statkern.estimation.results import Alternative, TestResult, check_alternative, log_of_tail, normal_test
from statkern.input import check_choice
from statkern.input.parameters import (
    FRACTION,
    NON_NEGATIVE,
    PROBABILITY,
    Values,
    as_counts,
    as_values,
    common_shape,
    shape_of,
)
from statkern.labels import Contingency


def proportion_interval(
    successes: object,
    trials: object,
    level: object = 0.95,
    method: Literal["wilson", "exact", "jeffreys", "wald", "hoeffding"] = "wilson",
) -> Interval:
    """A confidence interval for a rate, within [0, 1]. The first three arguments broadcast.

    Parameters
    ----------
    successes, trials : int or array_like
        The counts. No trials give NaN.
    level : float or array_like
        The nominal coverage, between 0 and 1.
    method : {"wilson", "exact", "jeffreys", "wald", "hoeffding"}
        Wilson's and Jeffreys' intervals cover about `level`. The exact (Clopper-Pearson) and Hoeffding
        intervals cover at least that. Wald's covers far less when either outcome is rare.
    """
    check_choice(method, "method", ("wilson", "exact", "jeffreys", "wald", "hoeffding"))
    k, n = as_counts(successes, trials)
    tail = (1 - as_values(level, "level", FRACTION)) / 2
    common_shape(successes=shape_of(k), trials=shape_of(n), level=shape_of(tail))
    if method in ("wilson", "wald"):
        end, z = wilson_end if method == "wilson" else wald_end, special.ndtri(tail)
        return Interval(plain(end(k, n, z)), plain(end(k, n, -z)))
    if method == "hoeffding":
        rate, error = divide(k, n), sqrt(divide(-log(tail) / 2, n))
        return Interval(clip(rate - error, 0.0, 1.0), clip(rate + error, 0.0, 1.0))
    added = 0.0 if method == "exact" else 0.5
    low = where(k == 0, 0.0, special.betaincinv(k + added, n - k + (1 - added), tail))
    high = where(k == n, 1.0, special.betainccinv(k + (1 - added), n - k + added, tail))
    return Interval(plain(where(n == 0, math.nan, low)), plain(where(n == 0, math.nan, high)))


def binomial_test(
    successes: object, trials: object, p: object = 0.5, *, alternative: Alternative = "two-sided"
) -> TestResult:
    """The exact test that the rate is `p`. The first three arguments broadcast.

    The statistic is the observed rate. The two-sided p-value is the probability of all counts that are no
    likelier than the observed one. No trials give NaN.
    """
    check_alternative(alternative)
    k, n = as_counts(successes, trials)
    rate = as_values(p, "p", PROBABILITY)
    shape = common_shape(successes=shape_of(k), trials=shape_of(n), p=shape_of(rate))
    null = Binomial(n, rate)
    if alternative == "less":
        pvalue = null.cdf(k)
        log_pvalue = log_of_tail(pvalue, lambda: null.logcdf(k))
    elif alternative == "greater":
        pvalue = null.sf(k - 1)
        log_pvalue = log_of_tail(pvalue, lambda: null.logsf(k - 1))
    else:
        low, high = _no_likelier(k, n, rate, null.mode())
        everything = high - low <= 1
        pvalue = where(everything, 1.0, clip(null.cdf(low) + null.sf(high - 1), 0.0, 1.0))
        log_pvalue = log(pvalue)
        if any_true(lost := pvalue < 1e-300):
            log_pvalue = where(lost, np.logaddexp(null.logcdf(low), null.logsf(high - 1)), log_pvalue)
    observed = divide(k, n) + (np.zeros(shape) if shape else 0.0)
    return TestResult(observed, where(n == 0, math.nan, pvalue), where(n == 0, math.nan, log_pvalue))


def _no_likelier(k: Values, n: Values, p: Values, mode: Values) -> tuple[Values, Values]:
    """The counts up to `low` and those from `high` on are no likelier than k."""
    observed = binomial_logpmf(k, n, p)
    # Ties must survive the rounding of the log masses, and that of p itself.
    slack = 1e-13 * (1 - observed) + 1e-15 * divide(abs(k - n * p) + 1, 1 - p + 1e-300)
    limit = observed + clip(slack, 0.0, 1e-7)
    # Look along the other side of the mode, by distance from it.
    side = where(k <= mode, 1.0, -1.0)

    def is_rare(distance: Values, mode: Values, side: Values, n: Values, p: Values, limit: Values) -> Values:
        return binomial_logpmf(mode + side * distance, n, p) <= limit

    farthest = where(k <= mode, n - mode, mode) + 1
    guess = floor(abs(2 * n * p - k - mode) + 1)
    other = mode + side * first_true(is_rare, guess, 0.0, farthest, mode, side, n, p, limit)
    return where(k <= mode, k, other), where(k <= mode, other, k)


def proportions_test(
    successes: object, trials: object, *, alternative: Alternative = "two-sided"
) -> TestResult:
    """The test that groups share one rate. The groups lie along the last axis.

    Two groups get the z test with a pooled rate, in which "greater" means that the first rate is higher.
    More get Pearson's chi-square test. Neither has a continuity correction.
    """
    check_alternative(alternative)
    k, n = np.broadcast_arrays(*as_counts(successes, trials))
    if k.ndim == 0 or k.shape[-1] < 2:
        raise ValueError(
            f"successes must have two or more groups along its last axis, but has shape {k.shape}. "
            "For one group, use binomial_test"
        )
    if k.shape[-1] > 2 and alternative != "two-sided":
        raise ValueError(f"alternative must be 'two-sided' for more than two groups, not {alternative!r}")
    ones = np.ones(k.shape[-1])
    hits, total = k @ ones, n @ ones
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = hits / total * ((total - hits) / total)
        if k.shape[-1] == 2:
            first, second = n[..., 0], n[..., 1]
            difference = rate_difference(k[..., 0], first, k[..., 1], second)
            return normal_test(plain(difference / np.sqrt(variance * total / (first * second))), alternative)
        differences = rate_difference(k, n, hits[..., None], total[..., None])
        statistic = (n * differences**2) @ ones / variance
    df = k.shape[-1] - 1
    pvalue = special.gammaincc(df / 2, statistic / 2)
    return TestResult(
        statistic, pvalue, log_of_tail(pvalue, lambda: special.log_gammaincc(df / 2, statistic / 2)), df
    )


def proportions_sample_size(p1: object, p2: object, *, power: object = 0.8, alpha: object = 0.05) -> Any:
    """The trials in each of two groups with which the two-sided `proportions_test` has this power.

    It comes from the normal approximation, and is rounded up. The arguments broadcast.

    Parameters
    ----------
    p1, p2 : float or array_like
        The true rates, which differ.
    power : float or array_like
        The probability of finding the difference, above `alpha`.
    alpha : float or array_like
        The significance level.
    """
    first, second = as_values(p1, "p1", PROBABILITY), as_values(p2, "p2", PROBABILITY)
    wanted, size = as_values(power, "power", FRACTION), as_values(alpha, "alpha", FRACTION)
    common_shape(p1=shape_of(first), p2=shape_of(second), power=shape_of(wanted), alpha=shape_of(size))
    if any_true(first == second):
        raise ValueError("p1 and p2 must differ: no sample size tells equal rates apart")
    if any_true(wanted <= size):
        raise ValueError("power must be above alpha, which is the power of a test on no data")
    null_spread = sqrt((first + second) * ((1 - first) + (1 - second)) / 2)
    true_spread = sqrt(first * (1 - first) + second * (1 - second))
    root = divide(
        special.ndtri(wanted) * true_spread - special.ndtri(size / 2) * null_spread, abs(first - second)
    )
    return rounded_up(clip(root, 1.0, 1e100) ** 2, "the difference of p1 and p2")


def odds_ratio(table: object) -> Values:
    """ad / bc for the table [[a, b], [c, d]], a `Contingency`, or tables along the last two axes.

    It is infinite if only bc is 0, and NaN if a row or a column is empty.
    """
    cells = as_values(table.table if isinstance(table, Contingency) else table, "table", NON_NEGATIVE)
    if shape_of(cells)[-2:] != (2, 2):
        raise ValueError(f"table must be 2 by 2, but has shape {shape_of(cells)}")
    # With the exponents apart, no product can overflow or underflow.
    (a, b, c, d), powers = np.frexp(np.moveaxis(cells.reshape(*cells.shape[:-2], 4), -1, 0))
    with np.errstate(all="ignore"):
        return plain(np.ldexp(a * d / (b * c), powers[0] + powers[3] - powers[1] - powers[2]))
