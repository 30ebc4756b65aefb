"""Step functions: the masses, tails and quantiles of a distribution on finitely many values."""

import math

import numpy as np

from statkern._kernels.distributions.likelihoods import step_function
from statkern.distributions.elementwise import where
from statkern.input import Floats
from statkern.input.parameters import Values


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
        step_function(edges, heights, np.require(x, requirements=("C", "A")), out)
        return out


def eased(tail: Values, upper: bool) -> Values:
    """A tail probability moved slightly, so that rounding cannot make it miss a q that it equals."""
    slack = 1e-14 * where(tail < 0.5, tail, 1 - tail)
    return tail - slack if upper else tail + slack


def quantile_steps(values: Floats, tails: Floats, upper: bool) -> Steps:
    """The inverse of a tail that is given at each of the sorted values but the last."""
    if upper:
        return Steps(eased(tails, True)[..., ::-1], values[::-1])
    return Steps(np.nextafter(eased(tails, False), math.inf), values)
