"""Intervals, tests and sample sizes for rates, from counts of successes and trials."""

import contextlib
import math
from typing import Any, Literal

import numpy as np

from statkern import special
from statkern._kernels.distributions import formulas
from statkern._kernels.distributions.densities import binomial_logpmf
from statkern.distributions.binomial import BETA_TAILS, Binomial
from statkern.distributions.elementwise import (
    any_true,
    clip,
    divide,
    floor,
    log,
    plain,
    row_sums,
    sqrt,
    where,
)
from statkern.distributions.search import first_true
from statkern.distributions.univariate import Interval
from statkern.estimation.results import (
    Alternative,
    TestResult,
    as_size,
    check_alternative,
    log_of_tail,
    normal_test,
)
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

_CLOSED_FORMS = {
    "wilson": formulas.wilson_end,
    "wald": formulas.wald_end,
    "hoeffding": formulas.hoeffding_end,
}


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

    Returns
    -------
    Interval
        `low` and `high`: floats, or arrays of the broadcast shape.

    Examples
    --------
    >>> np.round(stk.proportion_interval(8, 10), 3)
    array([0.49 , 0.943])
    """
    check_choice(method, "method", ("wilson", "exact", "jeffreys", "wald", "hoeffding"))
    k, n = as_counts(successes, trials)
    tail = (1 - as_values(level, "level", FRACTION)) / 2
    common_shape(successes=shape_of(k), trials=shape_of(n), level=shape_of(tail))
    if method in _CLOSED_FORMS:
        end, z = (
            _CLOSED_FORMS[method],
            -sqrt(log(tail) / -2) if method == "hoeffding" else special.ndtri(tail),
        )
        return Interval(plain(end(k, n, z)), plain(end(k, n, -z)))
    added = 0.0 if method == "exact" else 0.5
    low = where(k == 0, 0.0, special.betaincinv(k + added, n - k + (1 - added), tail))
    high = where(k == n, 1.0, special.betainccinv(k + (1 - added), n - k + added, tail))
    return Interval(plain(where(n == 0, math.nan, low)), plain(where(n == 0, math.nan, high)))


def binomial_test(
    successes: object, trials: object, p: object = 0.5, *, alternative: Alternative = "two-sided"
) -> TestResult:
    """The exact test that the rate is `p`. The first three arguments broadcast.

    Parameters
    ----------
    successes, trials : int or array_like
        The counts. No trials give NaN.
    p : float or array_like
        The rate under the null hypothesis.
    alternative : {"two-sided", "less", "greater"}
        "less" looks for a rate below `p`, and "greater" for one above it. The two-sided p-value is the
        probability of all counts that are no likelier than the observed one.

    Returns
    -------
    TestResult
        `statistic` is the observed rate. It unpacks as `statistic, pvalue`.

    Examples
    --------
    >>> print(f"{stk.binomial_test(9, 10).pvalue:.4f}")
    0.0215
    """
    check_alternative(alternative)
    k, n = as_counts(successes, trials)
    rate = as_values(p, "p", PROBABILITY)
    shape = common_shape(successes=shape_of(k), trials=shape_of(n), p=shape_of(rate))
    if alternative != "two-sided":
        # Under k + 1 trials succeed when the (k + 1)-th least of n uniform numbers is above p.
        upper = alternative == "less"
        shapes = (k + 1, n - k) if upper else (k, n - k + 1)
        certain = k == (n if upper else 0)
        pvalue = plain(where(certain, 1.0, BETA_TAILS[upper][False](*shapes, rate)))
        log_pvalue = where(certain, 0.0, log_of_tail(pvalue, BETA_TAILS[upper][True], *shapes, rate))
    else:
        null = Binomial(n, rate)
        low, high = _no_likelier(k, n, rate, null.mode())
        everything = high - low <= 1
        pvalue = where(everything, 1.0, clip(null.cdf(low) + null.sf(high - 1), 0.0, 1.0))
        log_pvalue = log(pvalue)
        if any_true(lost := pvalue < 1e-300):
            log_pvalue = where(lost, np.logaddexp(null.logcdf(low), null.logsf(high - 1)), log_pvalue)
    if shape_of(observed := divide(k, n)) != shape:
        observed = np.full(shape, observed)
    if any_true(empty := n == 0):
        pvalue, log_pvalue = where(empty, math.nan, pvalue), where(empty, math.nan, log_pvalue)
    return TestResult(observed, pvalue, log_pvalue)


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
    """The test that groups share one rate.

    Two groups get the z test with a pooled rate, and more get Pearson's chi-square test. Neither has a
    continuity correction.

    Parameters
    ----------
    successes, trials : array_like
        The counts, with the groups along the last axis. They broadcast.
    alternative : {"two-sided", "less", "greater"}
        "greater" looks for a first rate above the second, and "less" for one below it. More than two groups
        take only "two-sided".

    Returns
    -------
    TestResult
        `statistic` is z, or chi-square with `df` degrees of freedom. It unpacks as `statistic, pvalue`.

    Examples
    --------
    >>> statistic, pvalue = stk.proportions_test([60, 45], [100, 100])
    >>> print(f"{statistic:.3f} {pvalue:.4f}")
    2.124 0.0337
    """
    check_alternative(alternative)
    k, n = as_counts(successes, trials)
    if not shape_of(k) or shape_of(k) != shape_of(n):
        k, n = np.broadcast_arrays(k, n)
    if k.ndim == 0 or k.shape[-1] < 2:
        raise ValueError(
            f"successes must have two or more groups along its last axis, but has shape {k.shape}. "
            "For one group, use binomial_test"
        )
    if k.shape[-1] > 2 and alternative != "two-sided":
        raise ValueError(f"alternative must be 'two-sided' for more than two groups, not {alternative!r}")
    if k.shape[-1] == 2:
        return normal_test(
            plain(formulas.two_rates_z(k[..., 0], n[..., 0], k[..., 1], n[..., 1])), alternative
        )
    hits, total = row_sums(k), row_sums(n)
    with np.errstate(divide="ignore", invalid="ignore"):
        variance = hits / total * ((total - hits) / total)
        statistic = (row_sums(formulas.rate_misfit(k, n, hits, total)) / variance)[..., 0]
    df = k.shape[-1] - 1
    pvalue = special.gammaincc(df / 2, statistic / 2)
    return TestResult(
        statistic, pvalue, log_of_tail(pvalue, special.log_gammaincc, df / 2, statistic / 2), df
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

    Returns
    -------
    int or ndarray of int64

    Examples
    --------
    >>> stk.proportions_sample_size(0.10, 0.12)
    3841
    """
    first, second = as_values(p1, "p1", PROBABILITY), as_values(p2, "p2", PROBABILITY)
    wanted, size = as_values(power, "power", FRACTION), as_values(alpha, "alpha", FRACTION)
    common_shape(p1=shape_of(first), p2=shape_of(second), power=shape_of(wanted), alpha=shape_of(size))
    if any_true(first == second):
        raise ValueError("p1 and p2 must differ: no sample size tells equal rates apart")
    if any_true(wanted <= size):
        raise ValueError("power must be above alpha, which is the power of a test on no data")
    needed = formulas.pair_size(first, second, special.ndtri(wanted), special.ndtri(size / 2))
    return as_size(needed, "the difference of p1 and p2")


def odds_ratio(table: object) -> Values:
    """The sample odds ratio, ad / bc for the table [[a, b], [c, d]].

    Parameters
    ----------
    table : array_like or Contingency
        Counts, not negative: 2 by 2, or many such tables along the last two axes.

    Returns
    -------
    float or ndarray
        Infinite if only bc is 0, and NaN if a row or a column is empty.

    Examples
    --------
    >>> print(stk.odds_ratio([[30, 10], [20, 40]]))
    6.0
    """
    cells = as_values(table.table if isinstance(table, Contingency) else table, "table", NON_NEGATIVE)
    if shape_of(cells)[-2:] != (2, 2):
        raise ValueError(f"table must be 2 by 2, but has shape {shape_of(cells)}")
    with contextlib.suppress(FloatingPointError), np.errstate(all="ignore", over="raise", under="raise"):
        return plain(cells[..., 0, 0] * cells[..., 1, 1] / (cells[..., 0, 1] * cells[..., 1, 0]))
    # With the exponents apart, no product can overflow or underflow.
    (a, b, c, d), powers = np.frexp(np.moveaxis(cells.reshape(*cells.shape[:-2], 4), -1, 0))
    with np.errstate(all="ignore"):
        return plain(np.ldexp(a * d / (b * c), powers[0] + powers[3] - powers[1] - powers[2]))
