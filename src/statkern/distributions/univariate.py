"""Tails, quantiles and intervals of a distribution of numbers."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from statkern.distributions.base import Distribution
from statkern.distributions.by_name import matched
from statkern.distributions.elementwise import sqrt_in_place
from statkern.input import as_array
from statkern.input.parameters import PROBABILITY, Values, as_values, check_rule, common_shape, shape_of

_QUANTILE = PROBABILITY._replace(allow_missing=True)


class Interval(NamedTuple):
    """The ends of an interval, or of an array of intervals.

    Attributes
    ----------
    low, high : float or ndarray
        It unpacks in this order.

    Examples
    --------
    >>> low, high = stk.Normal().interval(0.95)
    >>> print(f"{low:.2f} {high:.2f}")
    -1.96 1.96
    """

    low: Values
    high: Values


class Univariate(Distribution):
    """A distribution of numbers. A subclass supplies `_tail`, `_quantile`, `mean` and `var`."""

    __slots__ = ()

    _OF_NUMBERS = True

    def _tail(self, x: Values, upper: bool, log: bool) -> Values:
        """P(X > x) if `upper`, else P(X <= x); or the logarithm."""
        raise NotImplementedError

    def _quantile(self, q: Values, upper: bool) -> Values:
        """The inverse of that tail, for q between 0 and 1 or NaN."""
        raise NotImplementedError

    def mean(self) -> Values:
        """The expected value."""
        raise NotImplementedError

    def var(self) -> Values:
        """The variance."""
        raise NotImplementedError

    def std(self) -> Values:
        """The standard deviation."""
        return sqrt_in_place(self.var())

    def median(self) -> Values:
        """`ppf(0.5)`."""
        return self.ppf(0.5)

    def cdf(self, x: object) -> Values:
        """P(X <= x)."""
        return self._at(lambda x: self._tail(x, False, False), x, "x")

    def sf(self, x: object) -> Values:
        """P(X > x), computed directly and not as 1 - cdf."""
        return self._at(lambda x: self._tail(x, True, False), x, "x")

    def logcdf(self, x: object) -> Values:
        """log P(X <= x), which keeps its digits where the probability underflows and where it rounds to 1."""
        return self._at(lambda x: self._tail(x, False, True), x, "x")

    def logsf(self, x: object) -> Values:
        """log P(X > x), which keeps its digits where the probability underflows and where it rounds to 1."""
        return self._at(lambda x: self._tail(x, True, True), x, "x")

    def ppf(self, q: object) -> Values:
        """The least value of the support with cdf(x) >= q."""
        return self._at_probabilities(lambda q: self._quantile(q, False), q)

    def isf(self, q: object) -> Values:
        """The least value of the support with sf(x) <= q."""
        return self._at_probabilities(lambda q: self._quantile(q, True), q)

    def interval(self, level: object = 0.95) -> Interval:
        """The interval that holds probability `level`, with equal tails on both sides.

        Parameters
        ----------
        level : float or array_like
            From 0 to 1. It broadcasts against the parameters.

        Returns
        -------
        Interval
            `low` and `high`. Of a discrete distribution it includes both, and may hold more than `level`.
        """
        tail = (1 - self._level(level)) / 2
        return Interval(
            *(self._at(partial(self._quantile, upper=upper), tail, "q") for upper in (False, True))
        )

    def _level(self, level: object) -> Values:
        mass = as_values(level, "level", PROBABILITY)
        common_shape(level=shape_of(mass), parameters=self._shape)
        return mass

    def _at_probabilities(self, method: Callable[[Values], Values], q: object) -> Values:
        if not (type(q) is float and 0 <= q <= 1):
            q = as_array(q if type(q) is np.ndarray else matched(q, "q", self.names), "q")
            check_rule(q, "q", _QUANTILE)
        return self._at(method, q, "q")
