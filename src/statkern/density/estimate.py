"""A fitted kernel density estimate, and its exact value at any points."""

import math
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from statkern._kernels.density.binning import extent
from statkern._kernels.density.gaussian_sum import log_sums
from statkern.input import Array, Floats, view_of
from statkern.input.blocks import float_blocks

# Mirror images are dropped once they add under e^-42 of the density each.
_NEGLIGIBLE = 42.0
_MOST_IMAGES = 20_000


class Estimate:
    """Gaussian kernels on the rows of `data`, folded back at `bounds`. It does not change.

    `widths` and `correlation` (None for the identity) describe the kernel. `bounds` and `extents` have a row
    (low, high) for each column. Weights are above 0.
    """

    def __init__(
        self,
        data: Array,
        weights: Floats | None,
        widths: Floats,
        correlation: Floats | None,
        bounds: Floats,
        extents: Floats,
    ) -> None:
        self.data, self.weights, self.widths, self.correlation = data, weights, widths, correlation
        self.bounds, self.extents = bounds, extents
        self.view, self.columns = view_of(data), len(widths)
        if not all(1e-300 <= width <= 1e300 for width in widths.tolist()):
            raise ValueError(f"bandwidth must be from 1e-300 to 1e300, not {widths.squeeze()}")
        self._bounded = [
            column for column, ends in enumerate(bounds.tolist()) if ends != [-math.inf, math.inf]
        ]
        if math.prod(map(self._image_count, self._bounded)) > _MOST_IMAGES:
            raise ValueError(
                f"bounds would need over {_MOST_IMAGES:,} reflections of each point: "
                "bound fewer columns, or use a bandwidth that is smaller beside the bounds"
            )
        self.cholesky = None if correlation is None else _cholesky(correlation)

    def _image_count(self, column: int) -> float:
        low, high = self.bounds[column].tolist()
        if math.isinf(low) or math.isinf(high):
            return 2
        return 1 + 2 * math.ceil(min(10 * float(self.widths[column]) / (high - low), _MOST_IMAGES))

    @cached_property
    def shares(self) -> Floats | None:
        """The weights, scaled to sum to 1."""
        if self.weights is None:
            return None
        scaled: Floats = self.weights / self.weights.max()
        scaled /= scaled.sum()
        return scaled

    @cached_property
    def moderate_weights(self) -> Floats | None:
        """In proportion to the weights, and far from overflow and underflow. Seldom a copy."""
        if self.weights is None or 1e-100 < extent(view_of(self.weights))[1] < 1e100:
            return self.weights
        return self.shares

    @cached_property
    def _log_shares(self) -> Floats | None:
        if self.weights is None or self.shares is None:
            return None
        if self.shares.min() > 1e-300:
            logs: Floats = np.log(self.shares)
        else:
            logs = np.log(self.weights) - math.log(self.weights.max()) + math.log(self.shares.max())
        return logs

    @cached_property
    def whitener(self) -> Floats | None:
        """The lower triangular matrix that turns the kernel into a standard normal, if it is correlated."""
        return None if self.cholesky is None else np.tril(np.linalg.inv(self.cholesky)) / self.widths

    @cached_property
    def _log_peak(self) -> float:
        diagonal = 1 / self.widths if self.whitener is None else np.diag(self.whitener)
        return float(np.log(diagonal).sum()) - self.columns / 2 * math.log(2 * math.pi)

    def _log_mean_kernel(self, points: Floats) -> Floats:
        """Without bounds, and with kernels of height 1."""
        scales, centre = math.sqrt(0.5) / self.widths, None
        if self.whitener is not None:
            scales, centre = np.full(self.columns, math.sqrt(0.5)), (self.extents / 2).sum(1)
            with np.errstate(over="ignore", invalid="ignore"):
                points = (points - centre) @ self.whitener.T
            points[np.isnan(points)] = np.inf
        pieces = log_sums(
            self.view, self._log_shares, np.ascontiguousarray(points), scales, centre, self.whitener
        )
        logs: Floats = pieces[0]
        if len(pieces) > 1:
            peak = np.maximum(pieces.max(0), -np.finfo(float).max)
            with np.errstate(divide="ignore"):
                logs = peak + np.log(np.exp(pieces - peak).sum(0))
        return logs - math.log(len(self.data)) if self.weights is None else logs

    def _images(self, points: Floats, reach: Floats, columns: list[int]) -> Iterator[tuple[Array, Floats]]:
        """The mirror images of points in the bounds of these columns, with the indices of their sources.

        An image that is d bandwidths outside the bounds is at least that far from every row. It is given
        only while d^2 / 2, summed over the columns, is under its point's `reach`.
        """
        for place, column in enumerate(columns):
            low, high = self.bounds[column].tolist()
            inward = points[:, column] - low, high - points[:, column]
            for side, (wall, direction) in enumerate([(low, -1), (high, 1)]):
                for bounce in range(_MOST_IMAGES):
                    outward = inward[(side + bounce) % 2] + (bounce * (high - low) if bounce else 0)
                    left = reach - np.square(outward / self.widths[column]) / 2
                    if not len(sources := np.flatnonzero(left > 0)):
                        break
                    images = points[sources]
                    images[:, column] = wall + direction * outward[sources]
                    yield sources, images
                    for chosen, further in self._images(images, left[sources], columns[place + 1 :]):
                        yield sources[chosen], further

    def _log_density_inside(self, points: Floats) -> Floats:
        logs = self._log_mean_kernel(points)
        if self._bounded:
            with np.errstate(over="ignore"):
                reach = np.where(logs > -np.inf, _NEGLIGIBLE - logs, 0)
                for sources, images in self._images(points, reach, self._bounded):
                    logs[sources] = np.logaddexp(logs[sources], self._log_mean_kernel(images))
        return logs + self._log_peak

    def log_density(self, points: Array) -> Floats:
        """At each row of `points`: NaN where a coordinate is missing, -inf outside the bounds."""
        logs = np.empty(len(points))
        for first, block in float_blocks(points):
            out = logs[first : first + len(block)]
            inside = np.isfinite(block)
            if self._bounded:
                inside &= (self.bounds[:, 0] <= block) & (block <= self.bounds[:, 1])
            if inside.all():
                out[:] = self._log_density_inside(block)
            else:
                kept = inside.all(1)
                out[:] = np.where(np.isnan(block).any(1), np.nan, -np.inf)
                out[kept] = self._log_density_inside(block[kept])
        return logs

    def sample(self, count: int, rng: "np.random.Generator") -> Floats:
        rows = rng.choice(len(self.data), count, p=self.shares)
        noise = rng.standard_normal((count, self.columns))
        if self.cholesky is not None:
            noise = noise @ self.cholesky.T
        draws: Floats = self.data[rows].astype(np.float64) + noise * self.widths
        for column in self._bounded:
            draws[:, column] = _folded(draws[:, column], *self.bounds[column].tolist())
        return draws


def _folded(values: Floats, low: float, high: float) -> Floats:
    """Reflected at the bounds until they lie between them."""
    outside = np.flatnonzero((values < low) | (values > high))
    under = values[outside] < low
    depth = np.where(under, low - values[outside], values[outside] - high) % (2 * (high - low))
    depth = np.minimum(depth, 2 * (high - low) - depth)
    values[outside] = np.clip(np.where(under, low + depth, high - depth), low, high)
    return values


def _cholesky(correlation: Floats) -> Floats:
    try:
        factor = np.linalg.cholesky(correlation).astype(np.float64, order="C")
        if np.diag(factor).min() > 1e-7:
            return factor
    except np.linalg.LinAlgError:
        pass
    raise ValueError(
        "a column of x is a linear function of others, so a bandwidth rule gives a flat kernel: "
        "drop the column, or pass a number for each"
    )
