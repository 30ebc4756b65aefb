"""The size and shape of a kernel, from the data."""

import math
from itertools import accumulate, pairwise

import numpy as np

from statkern._kernels.density.binning import spread
from statkern.errors import warn
from statkern.input import Array, Floats, view_of
from statkern.moments import corr, std
from statkern.moments.reads import WeightKind

RULES = ("scott", "silverman", "isj")

_COARSE_CELLS = 1 << 13
_FINE_CELLS = 1 << 17  # for data whose range is thousands of bandwidths
_ISJ_STAGES = 7


def _sample_size(rows: int, weights: Floats | None, kind: WeightKind) -> float:
    if weights is None:
        return rows
    if kind == "frequency":
        with np.errstate(over="ignore"):
            return float(weights.sum())
    scaled = weights / weights.max()
    return float(scaled.sum() ** 2 / np.square(scaled).sum())


def kernel_by_rule(
    rule: str, data: Array, weights: Floats | None, kind: WeightKind, extents: Floats, correlated: bool
) -> tuple[Floats, Floats | None]:
    """The kernel's standard deviation along each column, and its correlation matrix if it is to have one."""
    rows, columns = data.shape
    if rule == "isj" and columns > 1:
        raise ValueError(f"bandwidth='isj' is for one dimension, but x has {columns} columns")
    size = _sample_size(rows, weights, kind)
    # Probabilities taken for counts may sum to just over 1, and n - 1 would then blow the variance up.
    if not (1.5 if kind == "frequency" else 1) < size < math.inf:
        hint = ", or weight_kind='reliability' if the weights are not counts" * (weights is not None)
        raise ValueError(
            f"bandwidth={rule!r} needs more than one row, but x has {size:g}: pass a number{hint}"
        )
    for column in np.flatnonzero(extents[:, 0] == extents[:, 1]):
        where = f" in column {column}" * (columns > 1)
        raise ValueError(f"bandwidth={rule!r} needs spread, but x is constant{where}: pass a number")

    if rule == "isj":
        if (width := _improved_sheather_jones(data, weights, size, *extents[0].tolist())) is not None:
            return np.array([width]), None
        warn(RuntimeWarning, "bandwidth='isj' has no solution for this x, so 'silverman' was used")
    factor = (size if rule == "scott" else size * (columns + 2) / 4) ** (-1 / (columns + 4))
    widths = factor * std(data, axis=0, ddof=1, weights=weights, weight_kind=kind)
    return widths, corr(data, weights=weights) if correlated and columns > 1 else None


def _improved_sheather_jones(
    data: Array, weights: Floats | None, size: float, low: float, high: float
) -> float | None:
    """The least stable solution of the plug-in equation of Botev, Grotowski and Kroese (2010), if any.

    The data is placed in the middle of the unit interval, where lengths are found and then scaled back.
    """
    from scipy.optimize import brentq

    shares = None if weights is None else weights / weights.max()
    total = len(data) if shares is None else shares.sum()
    for cells in (_COARSE_CELLS, _FINE_CELLS):
        if cells == _FINE_CELLS:
            data, shares, low, high = _without_far_tails(data.astype(np.float64), shares, low, high)
        length = 2 * (high - low)
        if not 1e-300 < length / cells < math.inf:
            break
        views = view_of(data), None if shares is None else view_of(shares)
        middle = spread(*views, np.array([low]), np.array([length / cells]), [cells // 2 + 1])
        cosines = np.fft.rfft(np.pad(middle / total, cells // 4), 2 * cells).real[1:]
        equation = _PlugInEquation(2 * cosines**2, size)
        # Tied values have a solution at the scale of one cell, which only reflects the grid.
        widths = np.geomspace(3 / cells, 0.5, 2 * cells.bit_length())
        before = equation(widths[0])
        if before >= 0 and cells == _COARSE_CELLS:
            continue
        for lower, upper in pairwise(widths):
            if before < 0 <= (before := equation(upper)):
                return length * float(brentq(equation, lower, upper, xtol=1e-300, rtol=1e-13))
        break
    return None


def _without_far_tails(
    data: Floats, shares: Floats | None, low: float, high: float
) -> tuple[Floats, Floats | None, float, float]:
    """Rows over 100 interquartile ranges out would stretch the grid, and add little roughness."""
    first, third = np.quantile(data[:, 0], [0.25, 0.75], weights=shares, method="inverted_cdf").tolist()
    if first < third:
        low, high = max(low, first - 100 * (third - first)), min(high, third + 100 * (third - first))
    kept = (low <= data[:, 0]) & (data[:, 0] <= high)
    return data[kept], None if shares is None else shares[kept], low, high


class _PlugInEquation:
    """log(width / the best width, as estimated with that width): 0 at a solution."""

    def __init__(self, powers: Floats, size: float) -> None:
        self._size = size
        self._squares = (np.pi * np.arange(1, len(powers) + 1)) ** 2
        self._derivative_powers = list(accumulate([self._squares] * _ISJ_STAGES, np.multiply, initial=powers))

    def _roughness(self, order: int, variance: float) -> float:
        """The integral of the squared derivative of this order, of the estimate with this kernel variance."""
        squares = self._squares[: np.searchsorted(self._squares, 100 / variance) + 1]
        terms = np.exp(np.maximum(squares * -variance, -300)) * self._derivative_powers[order][: len(squares)]
        return max(float(terms.sum()), 1e-200)

    def __call__(self, width: float) -> float:
        roughness = self._roughness(_ISJ_STAGES, width * width)
        for order in range(_ISJ_STAGES - 1, 1, -1):
            constant = (
                (1 + 2 ** -(order + 0.5)) / 3 * math.prod(range(1, 2 * order, 2)) / math.sqrt(math.pi / 2)
            )
            roughness = self._roughness(order, (constant / self._size / roughness) ** (2 / (3 + 2 * order)))
        return math.log(width) + (math.log(2 * math.sqrt(math.pi) * roughness) + math.log(self._size)) / 5
