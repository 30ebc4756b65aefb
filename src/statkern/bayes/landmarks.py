"""The quantiles, mode, shortest interval and entropy of beta mixtures, which have no closed form."""

import math
from collections.abc import Callable

import numpy as np

from statkern._kernels.bayes import beta_mixtures as kernels
from statkern.distributions import Beta
from statkern.distributions.elementwise import any_true, plain, where
from statkern.input import Floats
from statkern.input.parameters import Shape, Values, common_shape, shape_of


class Landmarks:
    """An array of mixtures, as tables with a row for each mixture and a column for each component."""

    __slots__ = ("_a", "_b", "_log_weights", "_shape")

    def __init__(self, log_weights: Floats, a: Floats, b: Floats) -> None:
        self._shape, count = a.shape[:-1], a.shape[-1]
        logs, a, b = (np.ascontiguousarray(x).reshape(-1, count) for x in (log_weights, a, b))
        # A component of no weight takes the heaviest one's shapes, so that it adds no pole and no landmark.
        if any_true(absent := logs == -math.inf):
            a, b = (np.where(absent, np.take_along_axis(x, logs.argmax(1)[:, None], 1), x) for x in (a, b))
        self._log_weights, self._a, self._b = logs, a, b

    def _found(self, kernel: Callable[..., None], values: Values, *options: bool, each: Shape = ()) -> Floats:
        """A kernel's results where the values broadcast against the mixtures."""
        shape, rows = common_shape(values=shape_of(values), parameters=self._shape), None
        if self._shape:
            rows = np.full(shape, np.arange(len(self._a), dtype=np.float64).reshape(self._shape))
        out = np.empty((math.prod(shape), *each))
        kernel(self._log_weights, self._a, self._b, rows, np.full(shape, values), out, *options)
        return out.reshape(shape + each)

    def _any(self, holds: Values) -> Values:
        return holds.any(1).reshape(self._shape)[()]

    def quantile(self, q: Values, upper: bool) -> Values:
        return plain(self._found(kernels.quantiles, q, upper))

    def mode(self) -> Values:
        at_0, at_1 = self._any(self._a < 1), self._any(self._b < 1)
        flat = ~self._any((self._a != 1) | (self._b != 1))
        peak = where(at_0, 0.0, where(at_1, 1.0, plain(self._found(kernels.peaks, 0.0))))
        return where(flat | (at_0 & at_1), math.nan, peak)

    def shortest_interval(self, level: Values) -> list[Values]:
        found = self._found(kernels.shortest_intervals, level, each=(2,))
        ends = [plain(found[..., side].copy()) for side in (0, 1)]
        return [where(level == 0, self.mode(), end) for end in ends] if any_true(level == 0) else ends

    def entropy(self) -> Values:
        """H(X) = H(X | component) + H(component) - H(component | X). The last is a bounded integral."""
        own = Beta(self._a, self._b).entropy() - np.maximum(self._log_weights, -1e3)
        own = (np.exp(self._log_weights) * own).sum(1).reshape(self._shape)
        return plain(own - self._found(kernels.doubts, 0.0))
