"""The beta-binomial distribution."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from statkern import special
from statkern._kernels.distributions import formulas
from statkern._kernels.distributions.densities import (
    beta_binomial_entropy,
    beta_binomial_log_tail,
    beta_binomial_logpmf,
)
from statkern.distributions.base import SHAPE
from statkern.distributions.counting import Counting
from statkern.distributions.elementwise import clip, exp, plain
from statkern.distributions.overdispersion import fit_beta_binomial
from statkern.input.parameters import COUNT, Shape, Values, as_values, common_shape, shape_of


class BetaBinomial(Counting):
    """The distribution of the successes in trials whose common rate was drawn from Beta(a, b).

    Parameters
    ----------
    n : int or array_like
        The number of trials, from 0 to 2**53 - 1.
    a, b : float or array_like
        The shapes of the rate's distribution, above 0.

    Attributes
    ----------
    n, a, b : number or ndarray
        As given, read-only.
    shape : tuple of int
        Of the array of distributions that the parameters broadcast to: () for one.

    Examples
    --------
    >>> stk.BetaBinomial(3, 2, 2).pmf([0, 1, 2, 3]).round(3)
    array([0.2, 0.3, 0.3, 0.2])
    """

    __slots__ = ("_a", "_b")

    def __init__(self, n: object, a: object, b: object) -> None:
        self._n = as_values(n, "n", COUNT, frozen=True)
        self._a = as_values(a, "a", SHAPE, frozen=True)
        self._b = as_values(b, "b", SHAPE, frozen=True)
        self._shape = common_shape(n=shape_of(self._n), a=shape_of(self._a), b=shape_of(self._b))

    @property
    def a(self) -> Values:
        return self._a

    @property
    def b(self) -> Values:
        return self._b

    @classmethod
    def fit(
        cls, data: object, *, weights: object = None, n: object = None, a: object = None, b: object = None
    ) -> Self:
        """The maximum-likelihood distribution of a vector of counts of successes.

        Counts that vary no more than binomial ones have no finite maximum. Then a + b is the total number
        of trials, so that Beta(a, b) is as certain of the rate as the pooled data are.

        Parameters
        ----------
        data : array_like
            Whole numbers from 0 to `n`.
        weights : array_like, optional
            How many times each count was seen.
        n : int or array_like
            Required: one number of trials, or those of each count.
        a, b : float, optional
            A shape that is given stays fixed.
        """
        if n is None:
            raise TypeError("BetaBinomial.fit needs n, the number of trials")
        return cls(n, *fit_beta_binomial(data, n, weights, a=a, b=b, names=("data", "n")))

    def mean(self) -> Values:
        return plain(formulas.beta_mean(self._a, self._b)) * self._n

    def var(self) -> Values:
        return plain(formulas.beta_binomial_var(*self._arguments()))

    def mode(self) -> Values:
        """The most probable count; the lowest, in a tie."""
        return plain(formulas.beta_binomial_mode(*self._arguments()))

    def entropy(self) -> Values:
        """The entropy, in nats."""
        return plain(beta_binomial_entropy(*self._arguments()))

    def _parameters(self) -> dict[str, Any]:
        return {"n": self.n, "a": self._a, "b": self._b}

    def _arguments(self) -> tuple[Values, ...]:
        return self._n, self._a, self._b

    def _log_mass(self, k: Values) -> Values:
        return beta_binomial_logpmf(k, self._n, self._a, self._b)

    @staticmethod
    def _inner_tail(upper: bool, log: bool) -> Callable[..., Values]:
        def tail(k: Values, n: Values, a: Values, b: Values) -> Values:
            # At most k successes are at least n - k failures.
            found = (
                beta_binomial_log_tail(k + 1, n, a, b) if upper else beta_binomial_log_tail(n - k, n, b, a)
            )
            return found if log else exp(found)

        return tail

    def _guess_quantile(self, q: Values, upper: bool) -> Values:
        # The quantile of the beta distribution that has the mean and the variance of the rate k / n.
        n, a, b = self._arguments()
        shrink = clip(n / (a + b + n), 1e-280, 1.0)
        rate = (special.betainccinv if upper else special.betaincinv)(a * shrink, b * shrink, q)
        return n * plain(rate) + 0.5

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        return rng.binomial(self.n, rng.beta(self._a, self._b, size), size)
