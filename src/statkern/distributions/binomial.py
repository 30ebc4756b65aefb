"""The binomial and Bernoulli distributions."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from statkern import special
from statkern._kernels.distributions import formulas
from statkern._kernels.distributions.densities import binomial_entropy, binomial_logpmf
from statkern.distributions.base import pair_shape
from statkern.distributions.counting import SETTLED, Counting
from statkern.distributions.elementwise import log, log1p, plain, sqrt
from statkern.distributions.steps import SLACK
from statkern.distributions.sufficient import success_rate
from statkern.input.parameters import COUNT, PROBABILITY, Shape, Values, as_values, check_aligned, shape_of

# By [upper][log].
BETA_TAILS = ((special.betainc, special.log_betainc), (special.betaincc, special.log_betaincc))


class Binomial(Counting):
    """The distribution of the successes in independent trials.

    Parameters
    ----------
    n : int or array_like
        The number of trials, from 0 to 2**53 - 1.
    p : float or array_like
        The probability of success in one trial.

    Attributes
    ----------
    n, p : number or ndarray
        As given, read-only.
    shape : tuple of int
        Of the array of distributions that the parameters broadcast to: () for one.

    Examples
    --------
    >>> stk.Binomial(3, 0.5).pmf([0, 1, 2, 3]).round(3)
    array([0.125, 0.375, 0.375, 0.125])
    """

    __slots__ = ("_p",)

    def __init__(self, n: object, p: object) -> None:
        self._n = as_values(n, "n", COUNT, frozen=True)
        self._p = as_values(p, "p", PROBABILITY, frozen=True)
        self._shape = pair_shape("n", self._n, "p", self._p)
        if self._shape:
            check_aligned(n, p, ("n", "p"))

    @property
    def p(self) -> Values:
        return self._p

    @classmethod
    def fit(cls, data: object, *, weights: object = None, n: object = None, p: object = None) -> Self:
        """The maximum-likelihood distribution of counts of successes, or of each column.

        Parameters
        ----------
        data : array_like, table or Moments
            Whole numbers from 0 to `n`, a row for each observation.
        weights : array_like, optional
            How many times each row counts.
        n : int or array_like
            Required: one number of trials, or those of each count.
        p : float or array_like, optional
            If given, it stays fixed.
        """
        if n is None:
            raise TypeError("Binomial.fit needs n, the number of trials")
        rate, names = success_rate(data, weights, n)
        return cls(n, rate if p is None else p)._named(names)

    def mean(self) -> Values:
        return self._n * self._p

    def var(self) -> Values:
        return plain(formulas.binomial_var(self._n, self._p))

    def mode(self) -> Values:
        """The most probable count; the lowest, in a tie."""
        return plain(formulas.binomial_mode(self._n, self._p))

    def entropy(self) -> Values:
        """The entropy, in nats."""
        return plain(binomial_entropy(self._n, self._p))

    def _parameters(self) -> dict[str, Any]:
        return {"n": self.n, "p": self._p}

    def _arguments(self) -> tuple[Values, ...]:
        return self._n, self._p

    def _support(self) -> tuple[Values, Values]:
        return self._n * (self._p == 1), self._n * (self._p > 0)

    def _log_mass(self, k: Values) -> Values:
        return binomial_logpmf(k, self._n, self._p)

    @staticmethod
    def _inner_tail(upper: bool, log: bool) -> Callable[..., Values]:
        # Over k trials succeed when the (k + 1)-th least of n uniform numbers is below p.
        beta_tail = BETA_TAILS[not upper][log]
        return lambda k, n, p: beta_tail(k + 1, n - k, p)

    def _guess_quantile(self, q: Values, upper: bool) -> Values:
        # The normal quantile, with Cornish and Fisher's term for skewness and a half for continuity.
        z = plain(special.ndtri(q)) * (-1 if upper else 1)
        return self.mean() + z * sqrt(self.var()) + (1 - 2 * self._p) * (z * z - 1) / 6 + 0.5

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        return rng.binomial(self.n, self._p, size)


class Bernoulli(Binomial):
    """The distribution of one trial: 1 with probability `p`, else 0.

    Parameters
    ----------
    p : float or array_like
        The probability of success.

    Attributes
    ----------
    p : float or ndarray
        As given, read-only.
    shape : tuple of int
        That of `p`: () for one distribution.

    Examples
    --------
    >>> stk.Bernoulli.fit([1, 0, 1, 1])
    Bernoulli(p=0.75)
    """

    __slots__ = ()

    def __init__(self, p: object) -> None:
        self._n = 1.0
        self._p = as_values(p, "p", PROBABILITY, frozen=True)
        self._shape = shape_of(self._p)

    @classmethod
    def fit(cls, data: object, *, weights: object = None, p: object = None) -> Self:  # type: ignore[override]
        """The maximum-likelihood distribution of zeros and ones, or of each column.

        Parameters
        ----------
        data : array_like, table or Moments
            A row for each observation.
        weights : array_like, optional
            How many times each row counts.
        p : float or array_like, optional
            If given, it stays fixed.
        """
        rate, names = success_rate(data, weights, 1)
        return cls(rate if p is None else p)._named(names)

    def entropy(self) -> Values:
        return plain(formulas.bernoulli_entropy(self._p))

    def _parameters(self) -> dict[str, Any]:
        return {"p": self._p}

    def _mass(self, x: Values) -> Values:
        return formulas.bernoulli_mass(x, 1 - self._p, self._p, 0.0)

    def _log_density(self, x: Values) -> Values:
        return formulas.bernoulli_mass(x, log1p(-self._p) + 0.0, log(self._p), -math.inf)

    def _tail(self, x: Values, upper: bool, log: bool) -> Values:
        return formulas.bernoulli_tail(
            x, SETTLED[upper][log], self._at_zero(upper, log), SETTLED[not upper][log]
        )

    def _log_mass(self, k: Values) -> Values:
        return self._log_density(k)

    def _at_zero(self, upper: bool, logarithm: bool) -> Values:
        p = self._p
        return (log(p) if upper else log1p(-p)) if logarithm else (p if upper else 1 - p)

    def _quantile(self, q: Values, upper: bool) -> Values:
        return formulas.bernoulli_quantile(q, self._p, -SLACK if upper else SLACK)

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        return (rng.random(size) < self._p) * 1
