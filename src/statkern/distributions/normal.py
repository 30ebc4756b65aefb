"""The normal distribution."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from statkern import special
from statkern._kernels.distributions import formulas
from statkern._kernels.distributions.densities import normal_logpdf, normal_pdf, standard_score
from statkern.distributions.base import HasDensity, pair_shape
from statkern.distributions.by_name import matched
from statkern.distributions.elementwise import any_true, divide, log, sqrt, where
from statkern.distributions.sufficient import check_varies, estimate, moments_of
from statkern.distributions.univariate import Univariate
from statkern.input.parameters import (
    FINITE,
    POSITIVE,
    Shape,
    Values,
    as_values,
    check_aligned,
    common_shape,
    read_only,
    shape_of,
)


class Normal(Univariate, HasDensity):
    """The normal distribution.

    Parameters
    ----------
    mu : float or array_like
        The mean.
    sigma : float or array_like
        The standard deviation, above 0.

    Attributes
    ----------
    mu, sigma : float or ndarray
        As given, read-only.
    shape : tuple of int
        Of the array of distributions that the parameters broadcast to: () for one.

    Examples
    --------
    >>> stk.Normal(100, 15).cdf([85, 100, 130]).round(3)
    array([0.159, 0.5  , 0.977])
    """

    __slots__ = ("_mu", "_sigma")

    _ONE_KERNEL = True

    def __init__(self, mu: object = 0.0, sigma: object = 1.0) -> None:
        self._mu = as_values(mu, "mu", FINITE, frozen=True)
        self._sigma = as_values(sigma, "sigma", POSITIVE, frozen=True)
        self._shape = pair_shape("mu", self._mu, "sigma", self._sigma)
        if self._shape:
            check_aligned(mu, sigma, ("mu", "sigma"))

    @property
    def mu(self) -> Values:
        return self._mu

    @property
    def sigma(self) -> Values:
        return self._sigma

    @classmethod
    def fit(cls, data: object, *, weights: object = None, mu: object = None, sigma: object = None) -> Self:
        """The maximum-likelihood distribution of a sample, or of each column.

        Parameters
        ----------
        data : array_like, table or Moments
            Finite values, a row for each observation. The fitted variance divides by their total weight.
        weights : array_like, optional
            How many times each row counts.
        mu, sigma : float or array_like, optional
            A parameter that is given stays fixed.
        """
        moments = moments_of(data, weights)
        mu, sigma = matched(mu, "mu", moments.names), matched(sigma, "sigma", moments.names)
        centre, spread = moments.mean(), moments.std()
        if mu is not None:
            centre = as_values(mu, "mu", FINITE)
            common_shape(mu=shape_of(centre), **{"a row of data": np.shape(spread)})
            with np.errstate(over="ignore"):
                spread = np.hypot(spread, 2 * moments.half_mean_less(centre))
        if sigma is not None:
            return cls(centre, sigma)._named(moments.names)
        check_varies(spread, "sigma")
        return estimate(cls, centre, spread)._named(moments.names)

    def posterior(self, data: object, noise_sigma: object, *, weights: object = None) -> Self:
        """This belief about a mean, updated by measurements of it.

        Parameters
        ----------
        data : float, array_like or Moments
            The measurements, one in each row. Columns broadcast against the parameters.
        noise_sigma : float or array_like
            The known standard deviation of one measurement.
        weights : array_like, optional
            How many times each row counts.

        Returns
        -------
        Normal
            The belief about the mean, not about the next measurement.
        """
        moments = moments_of(data, weights, allow_empty=True).in_order_of(self.names, "data")
        noise = as_values(matched(noise_sigma, "noise_sigma", moments.names), "noise_sigma", POSITIVE)
        count, observed = moments.weight_sum, moments.mean()
        common_shape(
            parameters=self._shape, noise_sigma=shape_of(noise), **{"a row of data": shape_of(observed)}
        )
        if not any_true(count > 0):
            return self
        error = divide(noise, sqrt(count))
        # Precisions add. Only the ratio of the two spreads is squared, since they themselves could overflow.
        sharper = self._sigma < error
        narrow = where(sharper, self._sigma, error)
        ratio = narrow / where(sharper, error, self._sigma)
        step = moments.half_mean_less(self._mu) * ratio * (2 * ratio / (1 + ratio * ratio))
        mu = where(sharper, self._mu, observed) + where(sharper, step, -step)
        return type(self)(mu, narrow / sqrt(1 + ratio * ratio))._named(self.names or moments.names)

    def add_independent(self, other: "Normal") -> Self:
        """The distribution of X + Y, for independent X from this distribution and Y from `other`."""
        if not isinstance(other, Normal):
            raise TypeError(f"other must be a Normal, not {type(other).__name__}")
        common_shape(parameters=self._shape, other=other._shape)
        total, spread = object.__new__(type(self)), formulas.root_sum_squares(self._sigma, other._sigma)
        # The sums are new, so they are checked and not copied.
        sums = as_values(self._mu + other._mu, "mu", FINITE), as_values(spread, "sigma", POSITIVE)
        total._mu, total._sigma = (x if type(x) is float else read_only(x) for x in sums)
        total._shape = pair_shape("mu", total._mu, "sigma", total._sigma)
        return total

    def mean(self) -> Values:
        return self._each(self._mu)

    def median(self) -> Values:
        return self.mean()

    def mode(self) -> Values:
        """The point of highest density."""
        return self.mean()

    def var(self) -> Values:
        return self._each(self._sigma * self._sigma)

    def std(self) -> Values:
        return self._each(self._sigma)

    def entropy(self) -> Values:
        """The differential entropy, in nats."""
        found = log(self._sigma)
        found += math.log(2 * math.pi * math.e) / 2
        return self._each(found)

    def _parameters(self) -> dict[str, Any]:
        return {"mu": self._mu, "sigma": self._sigma}

    def _log_density(self, x: Values) -> Values:
        return normal_logpdf(x, self._mu, self._sigma)

    def _density(self, x: Values) -> Values:
        return normal_pdf(x, self._mu, self._sigma)

    def _overwriter(self) -> Callable[[Values], Values]:
        return lambda x: normal_logpdf(x, self._mu, self._sigma, out=x)

    def _tail(self, x: Values, upper: bool, log: bool) -> Values:
        z = standard_score(self._mu, x, self._sigma) if upper else standard_score(x, self._mu, self._sigma)
        return special.log_ndtr(z) if log else special.ndtr(z)

    def _quantile(self, q: Values, upper: bool) -> Values:
        z = special.ndtri(q)
        return formulas.from_score(-z if upper else z, self._mu, self._sigma)

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        return rng.normal(self._mu, self._sigma, size)
