"""The beta distribution, and its update by counts of successes."""

import math
from typing import Any, Self

import numpy as np

from statkern import special
from statkern._kernels.distributions.densities import beta_binomial_logpmf, beta_logpdf, digamma_gap
from statkern.distributions.base import SHAPE, HasDensity, pair_shape
from statkern.distributions.beta_binomial import BetaBinomial
from statkern.distributions.binomial import BETA_TAILS
from statkern.distributions.by_name import matched
from statkern.distributions.elementwise import clip, divide, plain, sqrt, where
from statkern.distributions.gamma import unit_gamma_entropy
from statkern.distributions.overdispersion import fit_beta_binomial
from statkern.distributions.search import each_root
from statkern.distributions.shortest import shortest_interval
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
    shape_of,
)


def sequence_log_evidence(successes: Values, trials: Values, a: Values, b: Values) -> Values:
    """log B(a + successes, b + failures) - log B(a, b), as a sum of two terms of one sign."""
    return beta_binomial_logpmf(successes, trials, a, b) - special.log_binom(trials, successes)


class Beta(Univariate, HasDensity):
    """The beta distribution on [0, 1], whose density is proportional to x^(a - 1) (1 - x)^(b - 1).

    Parameters
    ----------
    a, b : float or array_like
        The shapes, above 0. As a belief about a rate, they count successes and failures.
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
        """The maximum-likelihood distribution of a sample strictly between 0 and 1, or of each column.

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
        """
        return cls(*fit_beta_binomial(successes, trials, weights))

    def posterior(self, successes: object, trials: object) -> Self:
        """This belief about a rate, updated by `successes` out of `trials`."""
        k, n = self._counts(successes, trials)
        return type(self)(self._a + k, self._b + (n - k))

    def predictive(self, n: object) -> BetaBinomial:
        """The distribution of the successes in `n` further trials."""
        return BetaBinomial(n, self._a, self._b)

    def log_evidence(self, successes: object, trials: object) -> Values:
        """The log probability of one sequence with these counts. For any order, use `predictive`."""
        return plain(sequence_log_evidence(*self._counts(successes, trials), self._a, self._b))

    def hdi(self, level: object = 0.95) -> Interval:
        """The shortest interval that holds probability `level`.

        It is the region of highest density, unless a and b are both below 1 and that region is in two parts.
        The uniform distribution gives the central interval.
        """
        return Interval(*map(plain, shortest_interval(self._a, self._b, self._level(level))))

    def mean(self) -> Values:
        return self._a / (self._a + self._b)

    def var(self) -> Values:
        total = self._a + self._b
        return self._a / total * (self._b / total) / (total + 1)

    def std(self) -> Values:
        total = self._a + self._b
        return sqrt(self._a / total) * sqrt(self._b / total) / sqrt(total + 1)

    def mode(self) -> Values:
        """The point of highest density. NaN if there is no single one: a = b = 1, or both are below 1."""
        a, b = self._a - 1, self._b - 1
        rising, falling = clip(a, 0.0, math.inf), clip(b, 0.0, math.inf)
        at_end = where((a == 0) & (b < 0), 1.0, where((b == 0) & (a < 0), 0.0, math.nan))
        return where(rising + falling > 0, divide(rising, rising + falling), at_end)

    def entropy(self) -> Values:
        """The differential entropy, in nats."""
        total = self._a + self._b
        parts = unit_gamma_entropy(self._a) + unit_gamma_entropy(self._b) - unit_gamma_entropy(total)
        return plain(where((self._a == 1) & (self._b == 1), 0.0, parts - special.digamma(total)))

    def _counts(self, successes: object, trials: object) -> tuple[Values, Values]:
        k, n = as_counts(successes, trials)
        common_shape(successes=shape_of(k), trials=shape_of(n), parameters=self._shape)
        return k, n

    def _parameters(self) -> dict[str, Any]:
        return {"a": self._a, "b": self._b}

    def _log_density(self, x: Values) -> Values:
        return beta_logpdf(x, self._a, self._b)

    def _tail(self, x: Values, upper: bool, log: bool) -> Values:
        return BETA_TAILS[upper][log](self._a, self._b, clip(x, 0.0, 1.0))

    def _quantile(self, q: Values, upper: bool) -> Values:
        return (special.betainccinv if upper else special.betaincinv)(self._a, self._b, q)

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        return rng.beta(self._a, self._b, size)


def _shape_score(a: float, b: float, odds_against: float, gap: float) -> float:
    """The derivative in a of the mean log density: E log x - digamma(a) + digamma(a + b)."""
    return math.log1p(b / a) - math.log1p(odds_against) - gap + float(digamma_gap(a) - digamma_gap(a + b))
