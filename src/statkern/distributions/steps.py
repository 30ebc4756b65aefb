"""Step functions: the masses, tails and quantiles of a distribution on finitely many values."""

import math

import numpy as np

from statkern._kernels.distributions.likelihoods import lattice_function, step_function
from statkern.distributions.elementwise import plain
from statkern.input import Floats
from statkern.input.parameters import Values

SLACK = 1e-14


class Steps:
    """heights[i] at a point that has i of the sorted edges at or below it.

    Leading axes of either array stand for an array of such functions, and broadcast against the points.
    """

    __slots__ = ("_edges", "_heights")

    def __init__(self, edges: Floats, heights: Floats) -> None:
        self._edges, self._heights = np.ascontiguousarray(edges), np.ascontiguousarray(heights)

    def __call__(self, x: Values) -> Values:
        edges, heights = self._edges, self._heights
        if edges.ndim > 1:
            return np.where(x != x, x, heights[(edges <= np.expand_dims(x, -1)).sum(-1)])
        if heights.ndim > 1:
            members = np.indices(heights.shape[:-1], sparse=True)
            return np.where(x != x, x, heights[(*members, edges.searchsorted(x, "right"))])
        if type(x) is float:
            return heights[edges.searchsorted(x, "right")] if x == x else x
        out = np.empty(x.shape)
        step_function(edges, heights, _packed(x), out)
        return out


class Lattice:
    """`Steps` whose edges are first, first + 1 and so on. Between them, `only_whole` gives heights[0]."""

    __slots__ = ("_first", "_heights", "_only_whole")

    def __init__(self, first: float, heights: Floats, only_whole: bool = False) -> None:
        self._first, self._heights, self._only_whole = first, np.ascontiguousarray(heights), only_whole

    @classmethod
    def of_masses(cls, first: float, masses: Floats, elsewhere: float) -> "Lattice":
        heights = np.empty(len(masses) + 2)
        heights[0], heights[1:-1], heights[-1] = elsewhere, masses, elsewhere
        return cls(first, heights, True)

    def __call__(self, x: Values) -> Values:
        out = np.empty((x := _packed(x)).shape)
        lattice_function(self._first, self._heights, self._only_whole, x, out)
        return plain(out)

    def overwrite(self, x: Floats) -> Floats:
        lattice_function(self._first, self._heights, self._only_whole, x, x)
        return x


def _packed(x: Values) -> Floats:
    x = np.asarray(x, order="C")
    return x if x.flags.aligned else x.copy()  # type: ignore[no-any-return]


def eased(tail: Values, upper: bool) -> Values:
    """A tail probability moved slightly, so that rounding cannot make it miss a q that it equals."""
    slack = SLACK * (np.minimum if type(tail) is np.ndarray else min)(tail, 1 - tail)
    return tail - slack if upper else tail + slack


def quantile_steps(values: Floats, tails: Floats, upper: bool) -> Steps:
    """The inverse of a tail that is given at each of the sorted values but the last."""
    if upper:
        return Steps(eased(tails, True)[..., ::-1], values[::-1])
    return Steps(np.nextafter(eased(tails, False), math.inf), values)
