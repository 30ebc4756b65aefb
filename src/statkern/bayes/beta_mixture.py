"""A mixture of beta distributions, as a prior for a rate."""

import functools
import math
from typing import Any, Self

import numpy as np

from statkern._kernels.distributions import formulas
from statkern._kernels.distributions.densities import beta_binomial_logpmf, beta_logpdf, sequence_log_evidence
from statkern.bayes.fitting import fit_to_counts, fit_to_rates
from statkern.bayes.landmarks import Landmarks
from statkern.bayes.mixing import Mixture, log_mixed, mixed_log_tail
from statkern.bayes.predictive import BetaBinomialMixture
from statkern.distributions import Beta
from statkern.distributions.base import HasDensity
from statkern.distributions.beta import checked_counts
from statkern.distributions.binomial import BETA_TAILS
from statkern.distributions.elementwise import any_true, clip, exp, plain, where
from statkern.distributions.univariate import Interval
from statkern.input.parameters import Shape, Values, common_shape, shape_of


class BetaMixture(Mixture, HasDensity):
    """A rate that comes from Beta(a[i], b[i]) with probability weights[i].

    Parameters
    ----------
    weights : array_like
        One for each component, along the last axis, with a sum of 1.
    a, b : array_like
        The components' shapes, above 0. Axes before the last make an array of mixtures.

    Attributes
    ----------
    weights, log_weights, a, b : ndarray
        Read-only, with the components along the last axis.
    components : Beta
    shape : tuple of int
        Of the array of mixtures: () for one.

    Examples
    --------
    >>> belief = stk.BetaMixture([0.5, 0.5], a=[2, 8], b=[8, 2])
    >>> belief.posterior(4, 5).weights.round(3)
    array([0.057, 0.943])
    """

    __slots__ = ("_a", "_b", "_log_weights", "_parts", "_weights")

    def __init__(self, weights: object, a: object, b: object) -> None:
        self._set_components(weights, a, b)

    @property
    def components(self) -> Beta:
        """The components, along the last axis."""
        return Beta(self._a, self._b)

    @classmethod
    def fit(cls, data: object, n_components: int, *, weights: object = None) -> Self:
        """The mixture of highest likelihood for a sample of rates.

        Parameters
        ----------
        data : array_like
            A vector of rates strictly between 0 and 1.
        n_components : int
            From 1 to 16. They come in order of their means.
        weights : array_like, optional
            How many times each rate counts.

        Returns
        -------
        BetaMixture
        """
        return cls(*fit_to_rates(data, n_components, weights))

    @classmethod
    def fit_counts(
        cls, successes: object, trials: object, n_components: int, *, weights: object = None
    ) -> Self:
        """The prior under which the counts of many items are likeliest (empirical Bayes).

        The search is deterministic: it adds a component at a time, trying several starts for each.

        Parameters
        ----------
        successes, trials : array_like
            A count for each item. One number of trials may serve all.
        n_components : int
            From 1 to 16. They come in order of their means. If fewer fit as well, some are alike.
        weights : array_like, optional
            How many times each item counts.

        Returns
        -------
        BetaMixture
            One prior for all items. Its `posterior(successes, trials)` gives each item's belief.
        """
        return cls(*fit_to_counts(successes, trials, n_components, weights))

    def posterior(self, successes: object, trials: object) -> Self:
        """This belief, updated by `successes` out of `trials`. Each weight grows with its part's evidence.

        Parameters
        ----------
        successes, trials : int or array_like
            Whole numbers, which broadcast against each other and the array of distributions.

        Returns
        -------
        BetaMixture
            A new one, with a mixture for each count.
        """
        k, n = checked_counts(successes, trials, self._shape)
        shape, failures = common_shape(k=shape_of(k), n=shape_of(n), parameters=self._shape), n - k
        has_many = any_true(many := n > 1000)
        # Each component's values lie together.
        logs, a, b = np.empty((3, len(self._parts), *shape))
        for i, part in enumerate(self._parts):
            sequence_log_evidence(k, n, part.a, part.b, out=logs[i, ...])
            if has_many:
                # The binomial coefficient is common to all, and would round their differences away.
                np.copyto(logs[i, ...], beta_binomial_logpmf(k, n, part.a, part.b), where=many)
            logs[i] += part.log_weight
            np.add(k, part.a, out=a[i, ...])
            np.add(failures, part.b, out=b[i, ...])
        # The total is formed relative to the largest, so the weights sum to 1 however small the evidence is.
        logs -= np.maximum.reduce(logs)
        logs -= functools.reduce(lambda total, term: formulas.add_logs(total, 0.0, term), logs)
        updated, last = object.__new__(type(self)), (*range(1, len(shape) + 1), 0)
        updated._adopt(*(x.transpose(last) for x in (np.exp(logs), logs, a, b)))
        return updated

    def predictive(self, n: object) -> BetaBinomialMixture:
        """The distribution of the successes in `n` further trials."""
        counts = object.__new__(BetaBinomialMixture)
        counts._adopt(self._weights, self._log_weights, self._a, self._b)
        counts._set_trials(n)
        return counts

    def log_evidence(self, successes: object, trials: object) -> Values:
        """The log probability of one sequence with these counts. For any order, use `predictive`."""
        k, n = checked_counts(successes, trials, self._shape)
        found = log_mixed(self._parts, lambda a, b: sequence_log_evidence(k, n, a, b))
        return plain(where(n == 0, 0.0, clip(found, -math.inf, 0.0)))

    def hdi(self, level: object = 0.95) -> Interval:
        """The shortest interval that holds probability `level`.

        It is the region of highest density, unless that region is in several parts.
        """
        return Interval(*self._landmarks().shortest_interval(self._level(level)))

    def mean(self) -> Values:
        return self._rate_mean()

    def var(self) -> Values:
        return self._variance(formulas.beta_var, 1.0)

    def mode(self) -> Values:
        """A point of highest density. NaN if the density is flat, or infinite at both ends."""
        return self._landmarks().mode()

    def entropy(self) -> Values:
        """The differential entropy, in nats."""
        return self._landmarks().entropy()

    def _landmarks(self) -> Landmarks:
        return Landmarks(self._log_weights, self._a, self._b)

    def _log_density(self, x: Values) -> Values:
        return log_mixed(self._parts, lambda a, b: beta_logpdf(x, a, b))

    def _tail(self, x: Values, upper: bool, log: bool) -> Values:
        x = clip(x, 0.0, 1.0)
        if log:
            return mixed_log_tail(self._parts, lambda side, a, b: BETA_TAILS[side][True](a, b, x), upper)
        shares = [exp(part.log_weight) for part in self._parts]
        tails = (BETA_TAILS[upper][False](part.a, part.b, x) for part in self._parts)
        # Dividing by the rounded total makes a certain event exactly 1.
        return sum(share * tail for share, tail in zip(shares, tails, strict=True)) / sum(shares)

    def _quantile(self, q: Values, upper: bool) -> Values:
        return self._landmarks().quantile(q, upper)

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        return self._draw_rates(rng, size)
