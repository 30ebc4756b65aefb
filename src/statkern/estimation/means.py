"""Intervals and tests for means, from samples or from `Moments`."""

import math
from numbers import Number
from typing import Literal, NamedTuple

import numpy as np

from statkern import special
from statkern.distributions.by_name import matched
from statkern.distributions.elementwise import divide, plain, sqrt, where
from statkern.distributions.summary import Summary, summarised
from statkern.distributions.univariate import Interval
from statkern.estimation.results import (
    Alternative,
    TestResult,
    check_alternative,
    normal_test,
    student_quantile,
    student_test,
)
from statkern.input import NanPolicy, check_choice, check_nan_policy
from statkern.input.parameters import FINITE, FRACTION, POSITIVE, Values, as_values, common_shape, shape_of


class _Sample(NamedTuple):
    moments: Summary
    size: Values
    spread: Values


def _sample(
    data: object, name: str, nan_policy: NanPolicy, weights: object = None, names: list[str] | None = None
) -> _Sample:
    moments = summarised(data, name, weights, check_nan_policy(nan_policy))[0].in_order_of(names, name)
    return _Sample(moments, moments.weight_sum, moments.std(1))


def _samples(x: object, y: object, mean: object, nan_policy: NanPolicy) -> tuple[Values, list[_Sample]]:
    """Half of the estimate less its null value, and the samples."""
    if isinstance(y, Number):
        raise TypeError(f"y must be a sample, not one number: to test x against it, pass mean={y}")
    samples = [_sample(x, "x", nan_policy)]
    null = as_values(matched(mean, "mean", samples[0].moments.names), "mean", FINITE)
    if y is not None:
        samples.append(_sample(y, "y", nan_policy, None, samples[0].moments.names))
    rows = {f"a row of {name}": shape_of(sample.spread) for name, sample in zip("xy", samples, strict=False)}
    common_shape(**rows, mean=shape_of(null))
    if y is None:
        # An integer such as a timestamp keeps the digits that a float loses.
        lost = int(mean) - int(null) if isinstance(mean, int | np.integer) else 0
        return samples[0].moments.half_mean_less(null) - lost / 2, samples
    # Both means are measured from a point near them, so that a large offset costs no digits.
    origin = samples[1].moments.mean()
    first, second = (sample.moments.half_mean_less(origin) for sample in samples)
    return (first - second) - null / 2, samples


def _standard_error(samples: list[_Sample], equal_var: bool) -> tuple[Values, Values]:
    """The standard error of a mean or of a difference of two, and its degrees of freedom."""
    if len(samples) == 1:
        _, n, spread = samples[0]
        return divide(spread, sqrt(n)), where(n > 1, n - 1, math.nan)
    (_, m, first), (_, n, second) = samples
    if equal_var:
        df = where((m > 0) & (n > 0) & (m + n > 2), m + n - 2, math.nan)
        parts = [where(size > 1, spread * sqrt(divide(size - 1, df)), 0.0) for _, size, spread in samples]
        return np.hypot(*parts) * sqrt(divide(m + n, m * n) + 0 * df), df
    first, second = divide(first, sqrt(m)), divide(second, sqrt(n))
    error = math.hypot(first, second) if type(first) is float is type(second) else np.hypot(first, second)
    # Welch and Satterthwaite's degrees of freedom, from shares of the variance so that no power overflows.
    df = divide(1.0, divide(divide(first, error) ** 4, m - 1) + divide(divide(second, error) ** 4, n - 1))
    return error, where(error == 0, m + n - 2, df)


def mean_interval(
    x_or_moments: object,
    level: object = 0.95,
    method: Literal["t", "z"] = "t",
    *,
    sigma: object = None,
    weights: object = None,
    nan_policy: NanPolicy = "propagate",
) -> Interval:
    """A confidence interval for the mean of a sample, of each column, or of a `Moments`.

    Parameters
    ----------
    x_or_moments : array_like or Moments
        The observations, one in each row. Fewer than two give NaN, unless `sigma` is known.
    level : float or array_like
        The nominal coverage, between 0 and 1.
    method : {"t", "z"}
        Student's quantile, which is exact for normal data, or the normal one.
    sigma : float or array_like, optional
        With method "z", the known standard deviation of one observation.
    weights : array_like, optional
        How many times each row counts.
    nan_policy : {"propagate", "omit", "raise"}
        Whether a missing value makes its result NaN, is left out, or is an error.

    Returns
    -------
    Interval
        `low` and `high`: floats, or arrays with a value for each column.

    Examples
    --------
    >>> np.round(stk.mean_interval([4, 5, 6, 5, 5]), 3)
    array([4.122, 5.878])
    """
    check_choice(method, "method", ("t", "z"))
    outside = 1 - as_values(level, "level", FRACTION)
    if sigma is not None and method != "z":
        raise ValueError("sigma is for method='z': the t interval estimates it")
    sample = _sample(x_or_moments, "x", nan_policy, weights)
    sigma = matched(sigma, "sigma", sample.moments.names)
    spread = sample.spread if sigma is None else as_values(sigma, "sigma", POSITIVE)
    common_shape(**{"a row of x": shape_of(sample.spread)}, level=shape_of(outside), sigma=shape_of(spread))
    error, df = _standard_error([sample._replace(spread=spread)], False)
    reach = error * (student_quantile(outside, df) if method == "t" else -special.ndtri(outside / 2))
    centre = sample.moments.mean()
    return Interval(plain(centre - reach), plain(centre + reach))


def t_test(
    x: object,
    y: object = None,
    *,
    mean: object = 0,
    equal_var: bool = False,
    alternative: Alternative = "two-sided",
    nan_policy: NanPolicy = "propagate",
) -> TestResult:
    """Student's test that the mean of `x`, less that of an independent `y`, is `mean`.

    Parameters
    ----------
    x, y : array_like or Moments
        Samples with an observation in each row. Each column is tested apart. For pairs, pass x - y.
    mean : float or array_like
        The mean, or the difference of means, under the null hypothesis.
    equal_var : bool
        Whether two samples share one variance. If not, this is Welch's test.
    alternative : {"two-sided", "less", "greater"}
        "less" looks for a mean, or a difference, below `mean`, and "greater" for one above it.
    nan_policy : {"propagate", "omit", "raise"}
        Whether a missing value makes its result NaN, is left out, or is an error.

    Returns
    -------
    TestResult
        `statistic` is t, with `df` degrees of freedom. It unpacks as `statistic, pvalue`.

    Examples
    --------
    >>> result = stk.t_test([5, 6, 7, 8], [1, 2, 3, 4])
    >>> print(f"{result.statistic:.3f} {result.pvalue:.4f} {result.df:.1f}")
    4.382 0.0047 6.0
    """
    check_alternative(alternative)
    half, samples = _samples(x, y, mean, nan_policy)
    error, df = _standard_error(samples, equal_var)
    return student_test(2 * divide(half, error), df, alternative)


def z_test(
    x: object,
    y: object = None,
    *,
    mean: object = 0,
    sigma: object = None,
    equal_var: bool = False,
    alternative: Alternative = "two-sided",
    nan_policy: NanPolicy = "propagate",
) -> TestResult:
    """The normal test that the mean of `x`, less that of an independent `y`, is `mean`.

    Parameters
    ----------
    x, y, mean, alternative, nan_policy
        As in `t_test`.
    sigma : float, array_like or tuple, optional
        The known standard deviation of one observation. For two samples, a tuple gives one for each.
        Without it the samples' own stand in, which suits large samples.
    equal_var : bool
        Whether two samples' variances are pooled. It has no effect with `sigma`.

    Returns
    -------
    TestResult
        `statistic` is z, and `df` is None. It unpacks as `statistic, pvalue`.

    Examples
    --------
    >>> statistic, pvalue = stk.z_test([5, 6, 7, 8], mean=4.5, sigma=2)
    >>> print(f"{statistic:.1f} {pvalue:.4f}")
    2.0 0.0455
    """
    check_alternative(alternative)
    half, samples = _samples(x, y, mean, nan_policy)
    if sigma is None:
        return normal_test(2 * divide(half, _standard_error(samples, equal_var)[0]), alternative)
    given = sigma if y is not None and isinstance(sigma, tuple) else (sigma,) * len(samples)
    if len(given) != len(samples):
        raise ValueError(f"sigma must be a tuple of two for two samples, but has {len(given)} values")
    error = 0.0
    for sample, value in zip(samples, given, strict=True):
        spread = as_values(matched(value, "sigma", sample.moments.names), "sigma", POSITIVE)
        common_shape(**{"a row of x": np.shape(half)}, sigma=shape_of(spread))
        error = np.hypot(error, divide(spread, sqrt(sample.size)))
    return normal_test(2 * divide(half, error), alternative)
