"""The two kinds of data to which a beta mixture is fitted, with their likelihoods."""

import math
from typing import Self

import numpy as np

from statkern._kernels.distributions.densities import beta_binomial_logpmf, beta_logpdf, digamma_gap
from statkern.distributions.overdispersion import count_scores
from statkern.input import Array, Floats


class Sample:
    """Observations in columns, with positive weights that sum to 1."""

    # Whether a component can give one observation an infinite likelihood.
    HAS_POLES = False

    def __init__(self, columns: Floats, weights: Array | None) -> None:
        shares = np.ones(columns.shape[1]) if weights is None else weights / weights.max()
        kept = shares > 1e-290
        self.columns, self.weights = columns.compress(kept, 1), shares[kept] / shares.sum()

    def thinned(self, most: int) -> Self:
        """At most so many observations, evenly spaced by weight along the rates, in that order."""
        order = np.argsort(self.rates())
        weights = self.weights[order]
        if len(order) > most:
            marks = np.searchsorted(weights.cumsum(), (np.arange(most) + 0.5) / most)
            kept, repeats = np.unique(marks, return_counts=True)
            order, weights = order[kept], repeats / most
        return type(self)(self.columns.take(order, 1), weights)

    def rates(self) -> Floats:
        """A guess at each observation's rate, strictly between 0 and 1."""
        raise NotImplementedError

    @staticmethod
    def log_densities(block: Floats, a: Floats, b: Floats) -> Floats:
        raise NotImplementedError

    @staticmethod
    def scores(block: Floats, weights: Floats, a: float, b: float) -> tuple[float, float]:
        """The weighted log likelihood's slopes in log(a + b) and log(a / b)."""
        raise NotImplementedError


class CountSample(Sample):
    """Successes and trials."""

    def rates(self) -> Floats:
        return (self.columns[0] + 0.5) / (self.columns[1] + 1)  # type: ignore[no-any-return]

    @staticmethod
    def log_densities(block: Floats, a: Floats, b: Floats) -> Floats:
        return beta_binomial_logpmf(block[0], block[1], a, b)  # type: ignore[no-any-return]

    @staticmethod
    def scores(block: Floats, weights: Floats, a: float, b: float) -> tuple[float, float]:
        return count_scores(block[0], block[1], weights, 1.0, a, b)[:2]


class RateSample(Sample):
    """Rates that were observed exactly."""

    HAS_POLES = True

    def rates(self) -> Floats:
        return self.columns[0]  # type: ignore[no-any-return]

    @staticmethod
    def log_densities(block: Floats, a: Floats, b: Floats) -> Floats:
        return beta_logpdf(block[0], a, b)  # type: ignore[no-any-return]

    @staticmethod
    def scores(block: Floats, weights: Floats, a: float, b: float) -> tuple[float, float]:
        # The slope in a is log x - digamma(a) + digamma(a + b), written about the mean.
        x, total, size = block[0], float(weights.sum()), a + b
        gap_a, gap_b, gap = digamma_gap([a, b, size])
        by_a = (weights * np.log(x * (size / a))).sum() + total * (gap_a - gap)
        by_b = (weights * (np.log1p(-x) + math.log1p(a / b))).sum() + total * (gap_b - gap)
        h = a * (b / size)
        return a * by_a + b * by_b, h * (by_a - by_b)
