"""The distribution of counts that a mixture of beta distributions predicts."""

import math
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from statkern._kernels.distributions import formulas
from statkern._kernels.distributions.densities import beta_binomial_logpmf
from statkern.bayes.mixing import Mixture, fields_of, log_mixed, mixed_log_tail, parts_from
from statkern.distributions import BetaBinomial
from statkern.distributions.counting import Counting
from statkern.distributions.elementwise import clip, exp, plain
from statkern.distributions.finite_table import FiniteTable
from statkern.input import Floats
from statkern.input.blocks import BLOCK_VALUES
from statkern.input.parameters import COUNT, Shape, Values, as_values, common_shape, shape_of

_MOST_LISTED = 10**7
_MOST_SUMMED = 512


class BetaBinomialMixture(Mixture, Counting):
    """The distribution of the successes in trials whose common rate was drawn from a `BetaMixture`.

    Parameters
    ----------
    n : int or array_like
        The number of trials, from 0 to 2**53 - 1. `mode` and `entropy` take up to 1e7.
    weights, a, b : array_like
        As for `BetaMixture`.

    Attributes
    ----------
    n : int or ndarray
    weights, log_weights, a, b : ndarray
        Read-only, with the components along the last axis.
    shape : tuple of int
        Of the array of distributions: () for one.

    Examples
    --------
    >>> counts = stk.BetaBinomialMixture(2, [0.5, 0.5], a=[2, 8], b=[8, 2])
    >>> counts.pmf([0, 1, 2]).round(3)
    array([0.355, 0.291, 0.355])
    """

    __slots__ = ("_a", "_b", "_listed", "_log_weights", "_parts", "_weights")

    _ONE_KERNEL = False
    _WORTH_A_LIST = 1

    def __init__(self, n: object, weights: object, a: object, b: object) -> None:
        self._set_components(weights, a, b)
        self._set_trials(n)

    def _set_trials(self, n: object) -> None:
        self._n = as_values(n, "n", COUNT, frozen=True)
        self._shape = common_shape(n=shape_of(self._n), parameters=self._shape)
        self._listed: tuple[FiniteTable, Floats] | None = None

    def mean(self) -> Values:
        return self._n * self._rate_mean()

    def var(self) -> Values:
        return self._variance(lambda a, b: formulas.beta_binomial_var(self._n, a, b), self._n)

    def mode(self) -> Values:
        """The most probable count."""
        mode, highest = np.zeros(self._shape), np.full(self._shape, -np.inf)
        for first, logs in self._all_log_masses("mode"):
            mode = np.where(logs.max(0) > highest, first + logs.argmax(0), mode)
            highest = np.maximum(highest, logs.max(0))
        return plain(mode)

    def entropy(self) -> Values:
        """The entropy, in nats."""
        blocks = self._all_log_masses("entropy")
        return plain(0.0 - sum((np.exp(logs) * np.maximum(logs, -1e3)).sum(0) for _, logs in blocks))

    def _all_log_masses(self, wanted: str) -> Iterator[tuple[int, Floats]]:
        if (most := int(np.max(self._n, initial=0))) > _MOST_LISTED:
            raise ValueError(f"n must be at most {_MOST_LISTED:,} for the {wanted}, but is {most:,}")
        height = BLOCK_VALUES // max(math.prod(self._shape), 1) + 1
        for first in range(0, most + 1, height):
            counts = np.arange(first, min(first + height, most + 1), dtype=np.float64)
            yield first, self._log_mass(counts.reshape(-1, *(1,) * len(self._shape)))

    def _parameters(self) -> dict[str, Any]:
        return {"n": self.n} | super()._parameters()

    def _arguments(self) -> tuple[Values, ...]:
        return self._n, *fields_of(self._parts)

    def _log_mass(self, k: Values) -> Values:
        found = log_mixed(self._parts, lambda a, b: beta_binomial_logpmf(k, self._n, a, b))
        return clip(found, -np.inf, 0.0)

    def _table(self) -> tuple[FiniteTable, Floats] | None:
        """For one distribution of few trials: every count's mass and its logarithm, whose sums are tails."""
        if self._listed is None and not self._shape and self._n < _MOST_SUMMED:
            logs = self._log_mass(counts := np.arange(self._n + 1))
            self._listed = FiniteTable(counts, np.exp(logs)), logs
        return self._listed

    def _tail(self, x: Values, upper: bool, log: bool) -> Values:
        if (listed := self._table()) is None:
            return super()._tail(x, upper, log)
        return listed[0].tail(upper, listed[1] if log else None)(x)

    def _quantile(self, q: Values, upper: bool) -> Values:
        if (listed := self._table()) is None:
            return super()._quantile(q, upper)
        return listed[0].quantile(upper, listed[1])(q)

    @staticmethod
    def _inner_tail(upper: bool, log: bool) -> Callable[..., Values]:
        def tail(k: Values, n: Values, *fields: Values) -> Values:
            def log_tail(side: bool, a: Values, b: Values) -> Values:
                return BetaBinomial._inner_tail(side, True)(k, n, a, b)

            if log:
                return mixed_log_tail(parts_from(fields), log_tail, upper)
            return exp(clip(log_mixed(parts_from(fields), partial(log_tail, upper)), -math.inf, 0.0))

        return tail

    def _guess_quantile(self, q: Values, upper: bool) -> Values:
        return self.mean()

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        return rng.binomial(self.n, self._draw_rates(rng, size), size)
