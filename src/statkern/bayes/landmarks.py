"""The quantiles, mode, shortest interval and entropy of beta mixtures, which have no closed form.

The searches run over log-odds, and on many mixtures at once.
"""

import math
from collections.abc import Callable, Sequence

import numpy as np

from statkern import special
from statkern._kernels.distributions.densities import beta_logpdf
from statkern.bayes.crossing import crossing, lowest_point
from statkern.bayes.mixing import Part, fields_of, parts_from
from statkern.distributions import Beta
from statkern.input import Array, Floats
from statkern.input.blocks import BLOCK_VALUES
from statkern.input.parameters import Values

# Beyond these log-odds a rate, or its complement, is no longer a float.
_FARTHEST = 746.0
# Normal scores at which each component's quantiles separate the valleys of an interval's width.
_SCORES = np.array([-7.0, -4.5, -3.0, -2.0, -1.0, 0.0, 1.0, 2.0, 3.0, 4.5, 7.0])
_CUTS = 40


def _rates(t: Floats) -> tuple[Floats, Floats]:
    """x and 1 - x at the log-odds t."""
    small = np.exp(-abs(t))
    small /= 1 + small
    return np.where(t < 0, small, 1 - small), np.where(t < 0, 1 - small, small)


def _log_odds(x: Floats, y: Floats) -> Floats:
    return np.clip(np.log(x) - np.log(y), -_FARTHEST, _FARTHEST)  # type: ignore[no-any-return]


def _log_total(logs: Floats) -> Floats:
    return np.logaddexp.reduce(logs)  # type: ignore[no-any-return]


class Mixtures:
    """A vector of mixtures. Each array has a row for each component and a column for each mixture."""

    def __init__(self, parts: Sequence[Part]) -> None:
        self.log_weights, a, b = (np.array(field) for field in zip(*parts, strict=True))
        # A component of no weight takes the heaviest one's shapes, so that it adds no pole and no landmark.
        absent, heaviest = self.log_weights == -math.inf, self.log_weights.argmax(0)[None]
        self.a, self.b = (np.where(absent, np.take_along_axis(x, heaviest, 0), x) for x in (a, b))
        self.all = np.arange(a.shape[1])

    def _log_tail(self, t: Floats, which: Array, upper: Array) -> Floats:
        a, b, (x, y) = self.a[:, which], self.b[:, which], _rates(np.where(upper, -t, t))
        tails = special.log_betainc_xy(np.where(upper, b, a), np.where(upper, a, b), x, y)
        return _log_total(self.log_weights[:, which] + tails)

    def _log_terms(self, t: Floats, which: Array) -> Floats:
        """Each component's weight times its density in x, in logarithms."""
        a, b = self.a[:, which], self.b[:, which]
        # Beyond the floats, the density is a power of x.
        within = np.minimum(abs(t), 700.0)
        near, far = np.where(t < 0, a, b), np.where(t < 0, b, a)
        logs: Floats = beta_logpdf(_rates(-within)[0], near, far) - (near - 1) * (abs(t) - within)
        return logs + self.log_weights[:, which]  # type: ignore[no-any-return]

    def _point(self, tail: Floats, upper: Array, which: Array) -> Floats:
        """The log-odds with this mass below them, or above where `upper`."""
        turned = tail > 0.5
        tail, upper = np.where(turned, 1 - tail, tail), upper ^ turned
        a, b, sign = self.a[:, which], self.b[:, which], np.where(upper, -1.0, 1.0)
        a, b = np.where(upper, b, a), np.where(upper, a, b)
        # The mixture's quantile lies among its components'.
        x = special.betaincinv(a, b, tail)
        y, coarse = 1 - x, x > 0.999
        y[coarse] = special.betainccinv(b[coarse], a[coarse], np.broadcast_to(tail, x.shape)[coarse])
        each, target = sign * _log_odds(x, y), np.log(tail)

        def surplus(t: Floats, i: Array) -> Floats:
            return sign[i] * (self._log_tail(t, which[i], upper[i]) - target[i])

        return crossing(surplus, np.arange(len(tail)), each.min(0), each.max(0))

    def quantile(self, q: Floats, upper: Floats) -> Floats:
        return _rates(self._point(q, upper > 0, self.all))[0]

    def _cuts(self) -> Floats:
        """For each mixture, log-odds that are close where a component changes fast, and span all its mass."""
        a, b = self.a[..., None], self.b[..., None]
        width = np.sqrt(1 / a + 1 / b)
        unit, steps = np.minimum(width, 1.0), np.linspace(0, 1, _CUTS)
        sides = [
            np.log(a) - np.log(b) + side * unit * np.sinh(np.arcsinh((9 * width + 40 / shape) / unit) * steps)
            for side, shape in ((-1, a), (1, b))
        ]
        return np.concatenate([*sides[0], *sides[1][..., 1:]], -1)

    def mode(self) -> Floats:
        def descent(t: Floats, which: Array) -> Floats:
            (x, y), logs = _rates(t), self._log_terms(t, which)
            slopes = (self.b[:, which] - 1) * x - (self.a[:, which] - 1) * y
            return (np.exp(logs - logs.max(0)) * slopes).sum(0)  # type: ignore[no-any-return]

        ends = np.broadcast_to([-_FARTHEST, _FARTHEST], (len(self.all), 2))
        grid = np.hstack([np.clip(self._cuts(), -_FARTHEST, _FARTHEST), ends])
        peak = _rates(lowest_point(lambda t, which: -_log_total(self._log_terms(t, which)), descent, grid))[0]
        at_0, at_1 = (self.a < 1).any(0), (self.b < 1).any(0)
        flat = ((self.a == 1) & (self.b == 1)).all(0)
        return np.select([flat | (at_0 & at_1), at_0, at_1], [math.nan, 0.0, 1.0], peak)

    def shortest_interval(self, level: Floats) -> Floats:
        """The search is over the log ratio of the two tails that the interval leaves out."""
        outside = 1 - level

        def ends(split: Floats, which: Array) -> Floats:
            tails = (outside[which] * np.array(_rates(split))).ravel()
            return self._point(tails, np.repeat([False, True], len(which)), np.tile(which, 2))

        def width(split: Floats, which: Array) -> Floats:
            t = ends(split, which).reshape(2, -1)
            x, y = _rates(t)
            return np.where(t[0] > 0, y[0] - y[1], x[1] - x[0])  # type: ignore[no-any-return]

        def widening(split: Floats, which: Array) -> Floats:
            low, high = _log_total(self._log_terms(ends(split, which), np.tile(which, 2))).reshape(2, -1)
            return low - high

        # The splits at which either end passes a landmark of a component.
        a, b, chances = self.a[..., None], self.b[..., None], special.ndtr(_SCORES)
        marks = np.hstack([*_log_odds(special.betaincinv(a, b, chances), special.betainccinv(b, a, chances))])
        grid = [np.broadcast_to([-_FARTHEST, 0.0, _FARTHEST], (len(self.all), 3))]
        for upper in (False, True):
            tails = np.exp(self._log_tail(marks, self.all[:, None], np.array(upper)))
            grid.append(_log_odds(tails, outside[:, None] - tails) * (-1 if upper else 1))
        split = lowest_point(width, widening, np.hstack(grid), 1e-12)
        split[((self.a == 1) & (self.b == 1)).all(0)] = 0
        found = _rates(ends(split, self.all).reshape(2, -1))[0]
        return np.where(level == 0, self.mode(), found) if (level == 0).any() else found

    def entropy(self) -> Floats:
        """H(X) = H(X | component) + H(component) - H(component | X). The last is a bounded integral."""
        nodes, shares = np.polynomial.legendre.leggauss(12)
        cuts = np.sort(self._cuts())
        half = np.diff(cuts)[..., None] / 2
        t = cuts[:, :-1, None] + half * (1 + nodes)
        logs = self._log_terms(t, self.all[:, None, None])
        masses = np.exp(logs - abs(t) - 2 * np.log1p(np.exp(-abs(t))))
        doubt = np.where(masses > 0, masses * (_log_total(logs) - logs), 0.0).sum(0)
        own = np.exp(self.log_weights) * (Beta(self.a, self.b).entropy() - np.maximum(self.log_weights, -1e3))
        return own.sum(0) - (doubt * half * shares).sum((1, 2))  # type: ignore[no-any-return]


def for_each(method: Callable[..., Floats], points: int, parts: Sequence[Part], *arguments: Values) -> Floats:
    """A method of `Mixtures` over broadcast arrays, in blocks. It evaluates about `points` for a mixture."""
    cells = np.broadcast_arrays(*arguments, *fields_of(parts))
    height = 4 * BLOCK_VALUES // (points * len(parts)) + 1
    results = []
    with np.errstate(all="ignore"):
        for start in range(0, max(cells[0].size, 1), height):
            block = [cell.flat[start : start + height] for cell in cells]
            results.append(method(Mixtures(parts_from(block[len(arguments) :])), *block[: len(arguments)]))
    found = np.concatenate(results, -1)
    return found.reshape(found.shape[:-1] + cells[0].shape)
