"""The edges of a histogram's bins: given, evenly spaced, or spaced by a rule. They are NumPy's."""

import math
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np

from statkern._kernels.density.binning import extent, space_evenly, tally
from statkern.input import Array, Floats, View, as_floats, check_choice, check_integer, view_of
from statkern.input.blocks import float_blocks
from statkern.moments import Moments

MOST_BINS = 100_000_000
MOST_BINS_BY_RULE = 100_000

_SIEVE_BINS = 4096


def as_range(value: object) -> tuple[float, float]:
    if type(value) is tuple and len(value) == 2:
        low, high = value
        if type(low) in (int, float) and type(high) in (int, float) and -1e308 < low <= high < 1e308:
            return float(low), float(high)
    array = as_floats(value, "range")
    ends = array.tolist() if array.ndim == 1 else []
    if len(ends) != 2 or not -math.inf < ends[0] <= ends[1] < math.inf:
        raise ValueError(f"range must be two finite numbers, the lower one first, not {value!r:.60}")
    return float(ends[0]), float(ends[1])


def data_range(values: View, omit_missing: bool) -> tuple[float, float]:
    low, high, missing = extent(values)
    if missing and not omit_missing:
        raise ValueError(
            "x has a missing value (NaN), so its range is unknown: pass range= or nan_policy='omit'"
        )
    if low > high:
        return 0.0, 1.0
    if math.isinf(low) or math.isinf(high):
        raise ValueError("x has an infinite value, so its range cannot be divided: pass range=")
    return low, high


def is_single(bins: Any) -> bool:
    """Whether `bins` is a count or a rule, which needs a range, as opposed to edges."""
    return isinstance(bins, (int, str)) or getattr(bins, "ndim", int(hasattr(bins, "__len__"))) == 0


def given_edges(bins: object) -> Floats:
    edges = np.array(as_floats(bins, "bins"), order="C")
    if edges.ndim != 1 or not 2 <= len(edges) <= MOST_BINS + 1:
        raise ValueError(f"bins must be 1-D, with 2 to {MOST_BINS + 1:,} edges, but has shape {edges.shape}")
    if not (edges[:-1] <= edges[1:]).all():
        raise ValueError("bins must increase monotonically, and have no missing value")
    return edges


def _widened(low: float, high: float) -> tuple[float, float]:
    return (low - 0.5, high + 0.5) if low == high else (low, high)


def even_edges(bins: Any, low: float, high: float) -> Floats:
    count = check_integer(bins.item() if isinstance(bins, np.ndarray) else bins, "bins", 1, MOST_BINS)
    edges, distinct = space_evenly(count, *_widened(low, high))
    if not distinct:
        raise ValueError(f"bins={count} is too many: float64 has fewer steps from {low!r} to {high!r}")
    return edges


class _Sample:
    """What the rules ask about the values in a range."""

    def __init__(self, x: Array, low: float, high: float) -> None:
        self._x, self.view, self.low, self.high = x, view_of(x, x.ndim), low, high
        self.least, self.most, missing = extent(self.view)
        self.size = self.view.rows
        self._whole = not missing and low <= self.least and self.most <= high
        if not self._whole:
            self.size, self.least, self.most = 0, math.inf, -math.inf
            for block in self._within(low, high):
                self.size += len(block)
                self.least, self.most = (
                    min(self.least, float(block.min())),
                    max(self.most, float(block.max())),
                )
        self.span = self.most - self.least

    def _within(self, low: float, high: float) -> Iterator[Floats]:
        for _, block in float_blocks(self._x, self._x.ndim):
            if len(kept := block[(low <= block) & (block <= high)]):
                yield kept

    def moments(self, order: int) -> Moments:
        moments = Moments(order=order)
        for block in [self._x] if self._whole and self._x.ndim == 1 else self._within(self.low, self.high):
            moments.update(block)
        return moments

    @cached_property
    def _sieve(self) -> tuple[Floats, Array]:
        """Fine bins, and how many values lie under each edge."""
        count = min(self.size // 16 + 1, _SIEVE_BINS)
        edges = np.minimum(space_evenly(count, self.least, self.most)[0], self.most)
        counts = tally(self.view, None, edges)[:-2]
        counts[0] = 0
        return edges, counts.cumsum()

    def quantile(self, level: float) -> float:
        """np.quantile's value. Only the values in the fine bins around it are copied and sorted."""
        edges, under = self._sieve
        rank, fraction = divmod(level * (self.size - 1), 1)
        first, last = np.searchsorted(under, [rank, rank + 1], "right") - 1
        near = np.concatenate(list(self._within(edges[first], edges[last + 1])))
        near.sort()
        below, above = near[int(rank) - under[first] :][:2].tolist()
        gap = above - below
        return float(below + gap * fraction if fraction < 0.5 else above - gap * (1 - fraction))


def _sturges(sample: _Sample) -> float:
    return sample.span / (math.log2(sample.size) + 1)


def _square_root(sample: _Sample) -> float:
    return sample.span / math.sqrt(sample.size)


def _rice(sample: _Sample) -> float:
    return sample.span / (2 * math.pow(sample.size, 1 / 3))


def _scott(sample: _Sample) -> float:
    return math.pow(24 * math.sqrt(math.pi) / sample.size, 1 / 3) * float(sample.moments(2).std())


def _freedman_diaconis(sample: _Sample) -> float:
    return 2 * (sample.quantile(0.75) - sample.quantile(0.25)) * math.pow(sample.size, -1 / 3)


def _doane(sample: _Sample) -> float:
    if (n := sample.size) <= 2:
        return 0.0
    standard_skew = abs(float(sample.moments(4).skew())) / math.sqrt(6 * (n - 2) / ((n + 1) * (n + 3)))
    return sample.span / (1 + math.log2(n) + math.log2(1 + standard_skew))


def _stone(sample: _Sample) -> float:
    def cross_validated_risk(count: int) -> float:
        edges, _ = space_evenly(count, sample.low, sample.high)
        shares = tally(sample.view, None, edges)[1:-2] / sample.size
        return float(2 - (sample.size + 1) * (shares @ shares)) * count

    return sample.span / min(range(1, max(100, math.isqrt(sample.size)) + 1), key=cross_validated_risk)


def _automatic(sample: _Sample) -> float:
    return min(max(_freedman_diaconis(sample), _square_root(sample) / 2), _sturges(sample))


_WIDTH_RULES: dict[str, Callable[[_Sample], float]] = {
    "auto": _automatic,
    "fd": _freedman_diaconis,
    "doane": _doane,
    "scott": _scott,
    "stone": _stone,
    "rice": _rice,
    "sturges": _sturges,
    "sqrt": _square_root,
}


def edges_by_rule(rule: str, x: Array, low: float, high: float) -> Floats:
    find_width = _WIDTH_RULES[check_choice(rule, "bins", _WIDTH_RULES)]
    low, high = _widened(low, high)
    if math.isinf(2 * (high - low)):
        raise ValueError(f"the range of x is too wide for bins={rule!r}: pass a number of bins")
    sample = _Sample(x, low, high)
    width = find_width(sample) if sample.span > 0 else 0.0
    wanted = math.ceil(min((high - low) / width, MOST_BINS_BY_RULE)) if width else 1
    # Edges that are a few floats apart stay distinct when they are rounded.
    possible = (high - low) / (4 * math.ulp(max(-low, high)))
    return even_edges(max(min(wanted, int(possible)), 1), low, high)
