"""The gamma distribution."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from statkern import special
from statkern._kernels.distributions.densities import (
    digamma_gap,
    gamma_logpdf,
    inverse_digamma_gap,
    unit_gamma_entropy,
)
from statkern.distributions.base import SHAPE, HasDensity, pair_shape
from statkern.distributions.by_name import matched
from statkern.distributions.elementwise import any_true, clip, divide, exp, log, log1p, plain, sqrt, where
from statkern.distributions.search import each_root
from statkern.distributions.sufficient import LogMoments, check_varies, estimate, moments_of
from statkern.distributions.univariate import Univariate
from statkern.input import column_names
from statkern.input.parameters import (
    POSITIVE,
    Rule,
    Shape,
    Values,
    as_values,
    check_aligned,
    common_shape,
    read_only,
    shape_of,
)

_INVERTIBLE = Rule("be positive, with a finite reciprocal", 5.6e-309, POSITIVE.highest)
# Below this x / scale, which may underflow, the cdf is taken from its value here: it is proportional to x^a.
_POWER_LAW = 1e-300


class Gamma(Univariate, HasDensity):
    """The gamma distribution, whose density is proportional to x^(a - 1) exp(-rate x).

    Parameters
    ----------
    a : float or array_like
        The shape, above 0.
    rate, scale : float or array_like
        Exactly one of the two, above 0. Each is the other's reciprocal.

    Attributes
    ----------
    a, rate, scale : float or ndarray
        Read-only.
    shape : tuple of int
        Of the array of distributions that the parameters broadcast to: () for one.

    Examples
    --------
    >>> waiting = stk.Gamma(2, rate=0.5)
    >>> print(f"{waiting.mean():.1f} {waiting.sf(10):.4f}")
    4.0 0.0404
    """

    __slots__ = ("_a", "_given", "_rate", "_scale")

    _rate: Values
    _scale: Values
    _ONE_KERNEL = True

    def __init__(self, a: object, *, rate: object = None, scale: object = None) -> None:
        if (rate is None) == (scale is None):
            raise TypeError("Gamma takes exactly one of rate and scale")
        self._a = as_values(a, "a", SHAPE, frozen=True)
        self._given = "scale" if rate is None else "rate"
        given = as_values(scale if rate is None else rate, self._given, _INVERTIBLE, frozen=True)
        other = 1 / given if type(given) is float else read_only(1 / given)
        self._scale, self._rate = (given, other) if rate is None else (other, given)
        self._shape = pair_shape("a", self._a, self._given, given)
        if self._shape:
            check_aligned(a, scale if rate is None else rate, ("a", self._given))

    @property
    def a(self) -> Values:
        return self._a

    @property
    def rate(self) -> Values:
        return self._rate

    @property
    def scale(self) -> Values:
        return self._scale

    @classmethod
    def fit(
        cls,
        data: object,
        *,
        weights: object = None,
        a: object = None,
        rate: object = None,
        scale: object = None,
    ) -> Self:
        """The maximum-likelihood distribution of a sample, or of each column.

        Parameters
        ----------
        data : array_like or table
            Positive values, a row for each observation. If only `a` is fixed, it may be a `Moments`.
        weights : array_like, optional
            How many times each row counts.
        a, rate, scale : float or array_like, optional
            A parameter that is given stays fixed. Give at most one of `rate` and `scale`.
        """
        if rate is not None or scale is not None:
            names = column_names(data)
            a, rate, scale = (
                matched(a, "a", names),
                matched(rate, "rate", names),
                matched(scale, "scale", names),
            )
            fixed = cls(1.0 if a is None else a, rate=rate, scale=scale)
            logs = LogMoments(data, weights, POSITIVE)
            common_shape(parameters=fixed.shape, **{"a row of data": np.shape(logs.mean)})
            if a is None:
                # digamma(a) = E log(rate x), and digamma(a) = log a - digamma_gap(a).
                def score(a: float, log_mean: float, gap: float) -> float:
                    return float(digamma_gap(a)) - gap - (math.log(a) - log_mean)

                log_mean = log(logs.mean) + log(fixed.rate)
                a = each_root(score, exp(log_mean), log_mean, logs.gap)
            return estimate(cls, a, rate=rate, scale=scale)._named(logs.names)
        if a is not None:
            moments = moments_of(data, weights, POSITIVE)
            shape = as_values(matched(a, "a", moments.names), "a", SHAPE)
            common_shape(a=shape_of(shape), **{"a row of data": shape_of(mean := moments.mean())})
            return estimate(cls, shape, scale=divide(mean, shape))._named(moments.names)
        logs = LogMoments(data, weights, POSITIVE)
        check_varies(logs.gap, "a")
        shape = plain(inverse_digamma_gap(logs.gap))
        return estimate(cls, shape, scale=divide(logs.mean, shape))._named(logs.names)

    def mean(self) -> Values:
        return self._each(self._scaled(self._a))

    def var(self) -> Values:
        return self._each(self._scaled(self._scaled(self._a), True))

    def std(self) -> Values:
        return self._each(self._scaled(sqrt(self._a), True))

    def mode(self) -> Values:
        """The point of highest density: 0 if a <= 1."""
        excess = clip(self._a, 1.0, math.inf)
        excess -= 1
        return self._each(self._scaled(excess, True))

    def entropy(self) -> Values:
        """The differential entropy, in nats."""
        return self._each(unit_gamma_entropy(self._a) + log(self._scale))

    def _scaled(self, x: Values, is_new: bool = False) -> Values:
        if is_new and shape_of(x) == self._shape != ():
            return np.multiply(x, self._scale, x) if self._given == "scale" else np.divide(x, self._rate, x)
        return x * self._scale if self._given == "scale" else x / self._rate

    def _parameters(self) -> dict[str, Any]:
        return {"a": self._a, self._given: getattr(self, self._given)}

    def _log_density(self, x: Values) -> Values:
        return gamma_logpdf(x, self._a, self._rate)

    def _overwriter(self) -> Callable[[Values], Values]:
        return lambda x: gamma_logpdf(x, self._a, self._rate, out=x)

    def _tail(self, x: Values, upper: bool, log: bool) -> Values:
        y = clip(x / self._scale if self._given == "scale" else x * self._rate, 0.0, math.inf)
        tail = _TAILS[upper][log](self._a, y)
        if any_true(y < _POWER_LAW) and any_true(near_zero := (y < _POWER_LAW) & (x > 0)):
            return where(near_zero, self._tail_near_zero(x, upper, log), tail)
        return tail

    def _tail_near_zero(self, x: Values, upper: bool, logarithm: bool) -> Values:
        with np.errstate(all="ignore"):
            lower = special.log_gammainc(self._a, _POWER_LAW) + self._a * (log(x) - self._log_anchor())
            if not upper:
                return lower if logarithm else exp(lower)
            rest = -np.expm1(lower)
            return where(lower < -1, log1p(-exp(lower)), log(rest)) if logarithm else rest

    def _quantile(self, q: Values, upper: bool) -> Values:
        y = plain((special.gammainccinv if upper else special.gammaincinv)(self._a, q))
        if not any_true(near_zero := y < _POWER_LAW):
            return self._scaled(y)
        fall = (log1p(-q) if upper else log(q)) - special.log_gammainc(self._a, _POWER_LAW)
        return where(near_zero, exp(divide(fall, self._a) + self._log_anchor()), self._scaled(y))

    def _log_anchor(self) -> Values:
        return math.log(_POWER_LAW) + log(self._scale)

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        return rng.gamma(self._a, self._scale, size)


_TAILS = ((special.gammainc, special.log_gammainc), (special.gammaincc, special.log_gammaincc))
