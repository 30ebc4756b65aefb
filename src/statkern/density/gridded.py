"""A density estimate on a regular grid, by linear binning and the FFT (Silverman, 1982; Wand, 1994)."""

import math
from typing import NamedTuple

import numpy as np

from statkern._kernels.density.binning import spread
from statkern.density.estimate import Estimate
from statkern.input import Array, Floats, view_of

# In bandwidths: how far a grid runs past the data, and how much more keeps the FFT's wrap-around under e^-32.
_MARGIN = 4.0
_MOST_CELLS = 1 << 22
# Roughly how many kernel terms the exact sum does in the time that a cell of the FFT takes.
_TERMS_PER_CELL = 50


class _Axis(NamedTuple):
    """The fine nodes along one column: `refinement` steps for each step of the grid that was asked for."""

    nodes: int
    refinement: int
    spacing: float
    walls: tuple[bool, bool]
    period: int
    band: int  # from this many cycles a period on, the kernel's transform is under e^-32

    @property
    def first(self) -> int:
        """Where the first node lies once the mirror image is added."""
        return self.nodes - 1 if self.walls == (True, False) else 0


def grid_points(estimate: Estimate, counts: list[int]) -> list[Floats]:
    """From bound to bound, or to a margin past the data where there is no bound."""
    with np.errstate(over="ignore"):
        padded = estimate.extents + np.outer(estimate.widths, [-_MARGIN, _MARGIN])
    ends = np.where(np.isfinite(estimate.bounds), estimate.bounds, padded).tolist()
    if not all(high - low < math.inf for low, high in ends):
        raise ValueError("the grid would be wider than float64 can hold: rescale x")
    return [np.linspace(low, high, count) for (low, high), count in zip(ends, counts, strict=True)]


def _smooth_length(least: int) -> int:
    """A length with only small factors, for the FFT."""
    unit = 1 << max(least.bit_length() - 4, 0)
    return next(size * unit for size in (8, 9, 10, 12, 15, 16) if size * unit >= least)


def _plan(estimate: Estimate, points: list[Floats], tolerance: float) -> list[_Axis] | None:
    """Nodes that meet the tolerance, or None if float64 or the size limit rules them out.

    Binning replaces a kernel by its multilinear interpolant, which errs by at most the sum over the axes of
    spacing^2 / 8 times the largest second derivative: the kernel's peak over its conditional variance.
    """
    conditional = estimate.widths
    if estimate.whitener is not None:
        conditional = estimate.widths / np.linalg.norm(estimate.whitener * estimate.widths, axis=0)
    axes = []
    for column, along in enumerate(points):
        low, high, sigma = float(along[0]), float(along[-1]), float(conditional[column])
        # A tenth of the tolerance is kept for the rounding of the points, and the tails that wrap around.
        longest = sigma * math.sqrt(7.2 * tolerance / estimate.columns)
        rounding = 40 * estimate.columns * math.ulp(max(-low, high))
        if rounding > tolerance * sigma or not 1e-280 < high - low < _MOST_CELLS * longest:
            return None
        refinement = math.ceil((high - low) / longest / (len(along) - 1))
        steps = refinement * (len(along) - 1)
        spacing = (high - low) / steps
        lower, upper = np.isfinite(estimate.bounds[column]).tolist()
        period = 2 * steps
        if not (lower and upper):
            padding = math.ceil(_MARGIN * estimate.widths[column] / spacing)
            period = _smooth_length(steps * (1 + lower + upper) + padding + 8)
        band = math.ceil(_MARGIN / math.pi * period * (spacing / sigma)) + 1
        axes.append(_Axis(steps + 1, refinement, spacing, (lower, upper), period, band))
    return axes


def _mirrored(masses: Floats, axis: int, walls: tuple[bool, bool]) -> Floats:
    """With their image in a wall. Between two walls, that repeated is the whole series of images."""
    masses = np.moveaxis(masses, axis, 0)
    # A node on a wall is its own image.
    masses[0] *= 1 + walls[0]
    masses[-1] *= 1 + walls[1]
    if walls[1]:
        masses = np.concatenate([masses, masses[-2 : 0 if walls[0] else None : -1]])
    else:
        masses = np.concatenate([masses[:0:-1], masses])
    return np.moveaxis(masses, 0, axis)


def _convolved(estimate: Estimate, axes: list[_Axis], lowest: Floats) -> Floats:
    shape, periods = [axis.nodes for axis in axes], [axis.period for axis in axes]
    spacing = np.array([axis.spacing for axis in axes])
    weights = None if estimate.moderate_weights is None else view_of(estimate.moderate_weights)
    masses = spread(estimate.view, weights, lowest, spacing, shape).reshape(shape)
    masses /= masses.sum()
    for index, axis in enumerate(axes):
        if any(axis.walls):
            masses = _mirrored(masses, index, axis.walls)

    # The kernel's transform is exp(-w' C w / 2), for the correlation C and frequencies w per bandwidth.
    cycles = [*map(np.fft.fftfreq, periods[:-1]), np.fft.rfftfreq(periods[-1])[: axes[-1].band]]
    scales = 2 * np.pi * (estimate.widths / spacing)
    w = np.ix_(*(along * scale for along, scale in zip(cycles, scales, strict=True)))
    exponent = sum((-0.5 * along * along for along in w[1:]), -0.5 * w[0] * w[0])
    if estimate.correlation is not None:
        for i, j in zip(*np.triu_indices(len(axes), 1), strict=True):
            exponent -= estimate.correlation[i, j] * w[i] * w[j]
    spectrum: Array = np.fft.rfft(masses, periods[-1])[..., : axes[-1].band]
    for index, period in enumerate(periods[:-1]):
        spectrum = np.fft.fft(spectrum, period, index)
    spectrum *= np.exp(np.maximum(exponent, -100, out=exponent), out=exponent)

    # Each axis is cut down to the wanted points as soon as it is back in space.
    for index, axis in enumerate(axes):
        inverse = np.fft.irfft if index == len(axes) - 1 else np.fft.ifft
        wanted = slice(axis.first, axis.first + axis.nodes, axis.refinement)
        spectrum = inverse(spectrum, axis.period, index)[(slice(None),) * index + (wanted,)] / axis.spacing
    density: Floats = np.maximum(spectrum.real, 0)
    return density


def grid_density(estimate: Estimate, points: list[Floats], tolerance: float) -> Floats:
    """Within `tolerance` times one kernel's peak. It is exact where that is quicker, or the only way."""
    axes = _plan(estimate, points, tolerance) if tolerance and estimate.columns <= 4 else None
    shape = [len(along) for along in points]
    affordable = min(math.prod(shape) * len(estimate.data) / _TERMS_PER_CELL, _MOST_CELLS)
    if axes is not None and math.prod(axis.period for axis in axes) <= affordable:
        return _convolved(estimate, axes, np.array([along[0] for along in points]))
    mesh = np.stack(np.meshgrid(*points, indexing="ij", copy=False), -1).reshape(-1, len(points))
    return np.exp(estimate.log_density(mesh)).reshape(shape)
