"""What PCA keeps of the rows that it has seen: their Covariance or, while that is larger, the rows."""

from typing import TypeAlias

import numpy as np

from statkern._kernels.decomposition.projection import project
from statkern.estimator.sources import Part
from statkern.input import Array, Floats, View, as_floats, check_finite, view_of
from statkern.moments import Covariance

# Rows come with their weights, which are positive.
Spread: TypeAlias = Covariance | tuple[Array, Floats]

# A covariance matrix of this many columns is too small to be worth avoiding.
_NARROW = 64
_ROTATED_VALUES = 1 << 21


def _is_wide(rows: int, columns: int) -> bool:
    return columns > max(rows, _NARROW)


def _as_covariance(spread: Spread) -> Covariance:
    return spread if isinstance(spread, Covariance) else Covariance().update(*spread)


def sizes(spread: Spread) -> tuple[int, float]:
    """The number of rows, and their weight."""
    if isinstance(spread, Covariance):
        return spread.count, spread.weight_sum
    return len(spread[0]), float(spread[1].sum())


def summarise(part: Part) -> Spread:
    """The spread of a part whose values have not been checked."""
    rows, weights = part.rows, part.weights
    if not _is_wide(*rows.shape):
        covariance = Covariance().update(rows, weights)
        if weights is not None or not np.isfinite(covariance.mean()).all():
            check_finite(rows, "X", part.table)
        return covariance
    check_finite(rows, "X", part.table)
    if weights is None:
        # A reader of batches may use the same memory for the next.
        return np.array(rows, copy=None if part.memo is not None else True), np.ones(len(rows))
    counts = as_floats(weights, "sample_weight")
    return np.asarray(rows)[counts > 0], counts[counts > 0]


def merge(first: Spread, second: Spread) -> Spread:
    """The spread of both. Neither is changed."""
    if isinstance(first, Covariance) or isinstance(second, Covariance):
        return _as_covariance(first) + _as_covariance(second)
    rows, weights = map(np.concatenate, zip(first, second, strict=True))
    return (rows, weights) if _is_wide(*rows.shape) else _as_covariance((rows, weights))


def rotated_covariance(mean: Floats, factors: Floats, part: Part) -> Covariance:
    """The Covariance of (rows - mean) @ factors."""
    covariance, height = Covariance(), max(_ROTATED_VALUES // len(mean), len(mean))
    rotated = np.empty((min(height, len(part.rows)), len(mean)))
    for first in range(0, len(part.rows), height):
        block = slice(first, first + height)
        rows = part.rows[block]
        project(view_of(rows), mean, View(factors), np.zeros(len(mean)), rotated)
        covariance.update(rotated[: len(rows)], None if part.weights is None else part.weights[block])
    return covariance
