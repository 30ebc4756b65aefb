"""What the distributions of a count of successes in n trials share."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from statkern.distributions.base import HasMass
from statkern.distributions.elementwise import any_true, clip, floor, plain, where
from statkern.distributions.search import first_true
from statkern.distributions.steps import Lattice, eased, quantile_steps
from statkern.distributions.univariate import Univariate
from statkern.input.blocks import BLOCK_VALUES
from statkern.input.parameters import Values, read_only, shape_of

# A tail outside the support, by [whether it is certain][whether its logarithm is wanted].
SETTLED = ((0.0, -math.inf), (1.0, 0.0))
_WORTH_A_TABLE = 64
# With fewer trials, a table of every count costs no more than a few searches.
_FEW_TRIALS = 512


def whole(count: Values) -> Any:
    """A count in the type that users expect of it."""
    return int(count) if type(count) is float else read_only(count.astype(np.int64))


class Counting(Univariate, HasMass):
    """A distribution on 0..n. A subclass supplies `_arguments`, `_log_mass`, `_inner_tail` and
    `_guess_quantile`.
    """

    __slots__ = ("_n",)

    _n: Values
    _ONE_KERNEL = True
    # How many quantiles pay for a table of every count, if there are few trials.
    _WORTH_A_LIST = 2

    @property
    def n(self) -> Any:
        """The number of trials."""
        return whole(self._n)

    def _arguments(self) -> tuple[Values, ...]:
        raise NotImplementedError

    @staticmethod
    def _inner_tail(upper: bool, log: bool) -> Callable[..., Values]:
        """The tail as a function of a whole k from 0 to n - 1, and of `_arguments`."""
        raise NotImplementedError

    def _guess_quantile(self, q: Values, upper: bool) -> Values:
        raise NotImplementedError

    def _support(self) -> tuple[Values, Values]:
        return 0.0, self._n

    def log_likelihood(self, data: object, *, weights: object = None) -> Values:
        array = self._observations(data, "data")[0]
        if array.ndim == 1 and array.size > 1 and shape_of(self._n) == array.shape:
            raise ValueError(
                "n has a value for each observation, and each would be applied to all of data. "
                "To pair them, use logpmf(data).sum(); for a grid of n, pass n[:, None]"
            )
        return super().log_likelihood(array, weights=weights)

    log_likelihood.__doc__ = HasMass.log_likelihood.__doc__

    def _log_mass(self, k: Values) -> Values:
        raise NotImplementedError

    def _is_tabled(self) -> bool:
        return bool(self._n < BLOCK_VALUES / 4)

    def _outnumber(self, x: Values) -> bool:
        """Whether one distribution has so many points that a table of every count is quicker."""
        return type(x) is np.ndarray and not self._shape and 2 * self._n < x.size

    def _log_density(self, x: Values) -> Values:
        if self._outnumber(x):
            return self._log_masses()(x)
        return self._log_mass(x)

    def _log_masses(self) -> Lattice:
        return Lattice.of_masses(0, self._log_mass(np.arange(self._n + 1)), -math.inf)

    def _overwriter(self) -> Callable[[Values], Values] | None:
        return self._log_masses().overwrite if self._is_tabled() else None

    def _mass(self, x: Values) -> Values:
        if self._outnumber(x):
            return Lattice.of_masses(0, np.exp(self._log_mass(np.arange(self._n + 1))), 0.0)(x)
        return super()._mass(x)

    def _tail(self, x: Values, upper: bool, log: bool) -> Values:
        if type(x) is np.ndarray and not self._shape and x.size >= _WORTH_A_TABLE:
            first, last = -1.0, self._n
            if 8 * last > x.size:
                first, last = (clip(floor(float(end)), first, last) for end in (x.min(), x.max()))
            if last - first < x.size / 2:
                return Lattice(first + 1, self._tail_at(np.arange(first, last + 1), upper, log))(x)
        return self._tail_at(floor(x), upper, log)

    def _tail_at(self, k: Values, upper: bool, logarithm: bool) -> Values:
        inside = self._inner_tail(upper, logarithm)(k, *self._arguments())
        if not any_true((k < 0) | (k >= self._n)):
            return inside
        return where(
            k < 0, SETTLED[upper][logarithm], where(k >= self._n, SETTLED[not upper][logarithm], inside)
        )

    def _quantile(self, q: Values, upper: bool) -> Values:
        size = q.size if type(q) is np.ndarray else 1
        if self._shape or size < (self._WORTH_A_LIST if self._n < _FEW_TRIALS else _WORTH_A_TABLE):
            return self._search(q, upper)
        first, last = self._support()
        if self._n >= _FEW_TRIALS:
            first, last = sorted(self._search(float(end), upper) for end in (q.min(), q.max()))
        if not last - first < max(size, _FEW_TRIALS):
            return self._search(q, upper)
        counts = np.arange(first, last + 1)
        tails = self._inner_tail(upper, False)(counts[:-1], *self._arguments())
        found = quantile_steps(counts, (np.minimum if upper else np.maximum).accumulate(tails), upper)(q)
        return where(at_end, last, found) if any_true(at_end := q == (not upper)) else found

    def _search(self, q: Values, upper: bool) -> Values:
        tail = self._inner_tail(upper, False)

        def reached(k: Values, target: Values, *arguments: Values) -> Values:
            found = eased(plain(tail(k, *arguments)), upper)
            return found <= target if upper else found >= target

        low, high = self._support()
        if any_true(settled := (q == 0) | (q == 1) | (q != q)):
            end = where(q != q, math.nan, where(q == upper, low, high))
            low, high = where(settled, end, low), where(settled, end, high)
        guess = self._guess_quantile(clip(q, 1e-300, 1 - 1e-16), upper)
        return first_true(reached, guess, low, high, q, *self._arguments())
