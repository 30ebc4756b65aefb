"""The beta distribution, and its update by counts of successes."""

import math
from collections.abc import Callable
from typing import Any, Self

import numpy as np

from statkern import special
from statkern._kernels.distributions import formulas
from statkern._kernels.distributions.densities import (
    beta_entropy,
    beta_logpdf,
    digamma_gap,
    sequence_log_evidence,
    shortest_split,
)
from statkern.distributions.base import SHAPE, HasDensity, pair_shape
from statkern.distributions.beta_binomial import BetaBinomial
from statkern.distributions.binomial import BETA_TAILS
from statkern.distributions.by_name import matched
from statkern.distributions.checked_passes import beta_shapes_after
from statkern.distributions.elementwise import any_true, clip, exp, plain, where
from statkern.distributions.overdispersion import fit_beta_binomial
from statkern.distributions.search import each_root
from statkern.distributions.sufficient import LogMoments, dirichlet_estimate, estimate
from statkern.distributions.univariate import Interval, Univariate
from statkern.input.parameters import (
    FRACTION,
    Shape,
    Values,
    as_counts,
    as_values,
    check_aligned,
    common_shape,
    read_only,
    shape_of,
)


def checked_counts(successes: object, trials: object, shape: Shape) -> tuple[Values, Values]:
    """Counts that broadcast against an array of beliefs of this shape."""
    k, n = as_counts(successes, trials)
    if shape:
        common_shape(successes=shape_of(k), trials=shape_of(n), parameters=shape)
    return k, n


class Beta(Univariate, HasDensity):
    """The beta distribution on [0, 1], whose density is proportional to x^(a - 1) (1 - x)^(b - 1).

    Parameters
    ----------
    a, b : float or array_like
        The shapes, above 0. As a belief about a rate, they count successes and failures.

    Attributes
    ----------
    a, b : float or ndarray
        As given, read-only.
    shape : tuple of int
        Of the array of distributions that the parameters broadcast to: () for one.

    Examples
    --------
    >>> belief = stk.Beta(1, 1).posterior(8, 10)
    >>> belief, np.round(belief.interval(0.9), 3)
    (Beta(a=9.0, b=3.0), array([0.53 , 0.921]))
    """

    __slots__ = ("_a", "_b")

    _ONE_KERNEL = True

    def __init__(self, a: object, b: object) -> None:
        self._a = as_values(a, "a", SHAPE, frozen=True)
        self._b = as_values(b, "b", SHAPE, frozen=True)
        self._shape = pair_shape("a", self._a, "b", self._b)
        if self._shape:
            check_aligned(a, b, ("a", "b"))

    @property
    def a(self) -> Values:
        return self._a

    @property
    def b(self) -> Values:
        return self._b

    @classmethod
    def fit(cls, data: object, *, weights: object = None, a: object = None, b: object = None) -> Self:
        """The maximum-likelihood distribution of a sample, or of each column.

        Parameters
        ----------
        data : array_like or table
            Values strictly between 0 and 1, a row for each observation. For counts, see `fit_counts`.
        weights : array_like, optional
            How many times each row counts.
        a, b : float or array_like, optional
            A parameter that is given stays fixed.
        """
        logs = LogMoments(data, weights, FRACTION, complement=True)
        if a is None and b is None:
            means, gaps = np.array([logs.mean, logs.rest]).T, np.array([logs.gap, logs.rest_gap]).T
            shapes = dirichlet_estimate(means, gaps, "a and b")
            return estimate(cls, *shapes.T)._named(logs.names)
        a, b = matched(a, "a", logs.names), matched(b, "b", logs.names)
        fixed = cls(1.0 if a is None else a, 1.0 if b is None else b)
        common_shape(parameters=fixed.shape, **{"a row of data": np.shape(logs.mean)})
        if a is None:
            a = each_root(
                _shape_score, fixed.b * logs.mean / logs.rest, fixed.b, logs.rest / logs.mean, logs.gap
            )
        elif b is None:
            b = each_root(
                _shape_score, fixed.a * logs.rest / logs.mean, fixed.a, logs.mean / logs.rest, logs.rest_gap
            )
        return estimate(cls, a, b)._named(logs.names)

    @classmethod
    def fit_counts(cls, successes: object, trials: object, *, weights: object = None) -> Self:
        """The prior under which many items' counts are likeliest: empirical Bayes.

        It maximises the beta-binomial likelihood. Counts that vary no more than binomial ones have no finite
        maximum. Then a + b is the total number of trials, so the prior is as certain as the pooled data.

        Parameters
        ----------
        successes, trials : array_like
            The counts of each item. One number of trials may serve all. Items with no trials are ignored.
        weights : array_like, optional
            How many times each item counts.

        Returns
        -------
        Beta
            One prior for all items. Its `posterior(successes, trials)` gives each item's belief.
        """
        return cls(*fit_beta_binomial(successes, trials, weights))

    def posterior(self, successes: object, trials: object) -> Self:
        """This belief about a rate, updated by `successes` out of `trials`.

        Parameters
        ----------
        successes, trials : int or array_like
            Whole numbers, which broadcast against each other and the array of distributions.

        Returns
        -------
        Beta
            A new one: Beta(a + successes, b + trials - successes).
        """
        # Counts cannot take a shape out of its range.
        updated = object.__new__(type(self))
        if not self._shape and (shapes := beta_shapes_after(self._a, self._b, successes, trials)):
            updated._a, updated._b, updated._shape = (
                read_only(shapes[0]),
                read_only(shapes[1]),
                shapes[0].shape,
            )
            return updated
        k, n = checked_counts(successes, trials, self._shape)
        a, b = self._a + k, n - k + self._b
        updated._a, updated._b = (x if type(x) is float else read_only(x) for x in (a, b))
        updated._shape = pair_shape("a", a, "b", b)
        return updated

    def predictive(self, n: object) -> BetaBinomial:
        """The distribution of the successes in `n` further trials."""
        return BetaBinomial(n, self._a, self._b)

    def log_evidence(self, successes: object, trials: object) -> Values:
        """The log probability of one sequence with these counts. For any order, use `predictive`."""
        return plain(sequence_log_evidence(*checked_counts(successes, trials, self._shape), self._a, self._b))

    def hdi(self, level: object = 0.95) -> Interval:
        """The shortest interval that holds probability `level`.

        It is the region of highest density, unless a and b are both below 1 and that region is in two parts.
        The uniform distribution gives the central interval.
        """
        a, b, mass = self._a, self._b, self._level(level)
        split, outside = plain(shortest_split(a, b, mass)), 1 - mass
        low = special.betaincinv(a, b, outside / (1 + exp(-split)))
        high = special.betainccinv(a, b, outside / (1 + exp(split)))
        if any_true(outside == 1):
            point = (outside == 1) & (a > 1) & (b > 1)
            low, high = (where(point, self.mode(), end) for end in (low, high))
        return Interval(plain(low), plain(high))

    def mean(self) -> Values:
        return plain(formulas.beta_mean(self._a, self._b))

    def var(self) -> Values:
        return plain(formulas.beta_var(self._a, self._b))

    def std(self) -> Values:
        return plain(formulas.beta_std(self._a, self._b))

    def mode(self) -> Values:
        """The point of highest density. NaN if there is no single one: a = b = 1, or both are below 1."""
        return plain(formulas.beta_mode(self._a, self._b))

    def entropy(self) -> Values:
        """The differential entropy, in nats."""
        return plain(beta_entropy(self._a, self._b))

    def _parameters(self) -> dict[str, Any]:
        return {"a": self._a, "b": self._b}

    def _log_density(self, x: Values) -> Values:
        return beta_logpdf(x, self._a, self._b)

    def _overwriter(self) -> Callable[[Values], Values]:
        return lambda x: beta_logpdf(x, self._a, self._b, out=x)

    def _tail(self, x: Values, upper: bool, log: bool) -> Values:
        return BETA_TAILS[upper][log](self._a, self._b, clip(x, 0.0, 1.0))

    def _quantile(self, q: Values, upper: bool) -> Values:
        return (special.betainccinv if upper else special.betaincinv)(self._a, self._b, q)

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        return rng.beta(self._a, self._b, size)


def _shape_score(a: float, b: float, odds_against: float, gap: float) -> float:
    """The derivative in a of the mean log density: E log x - digamma(a) + digamma(a + b)."""
    return math.log1p(b / a) - math.log1p(odds_against) - gap + float(digamma_gap(a) - digamma_gap(a + b))
