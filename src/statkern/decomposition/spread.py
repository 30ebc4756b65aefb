"""What PCA keeps of the rows that it has seen: their Covariance or, while that is larger, the rows."""

from typing import TypeAlias

import numpy as np

from statkern._kernels.decomposition.projection import project
from statkern.estimator.sources import Part
from statkern.input import Array, Floats, View, check_finite, view_of
from statkern.moments import Covariance

Spread: TypeAlias = Covariance | Array

# A covariance matrix of this many columns is too small to be worth avoiding.
_NARROW = 64
_ROTATED_VALUES = 1 << 21


def _is_wide(rows: int, columns: int) -> bool:
    return columns > max(rows, _NARROW)


def _as_covariance(spread: Spread) -> Covariance:
    return spread if isinstance(spread, Covariance) else Covariance().update(spread)


def row_count(spread: Spread) -> int:
    return int(spread.count) if isinstance(spread, Covariance) else len(spread)


def summarise(part: Part) -> Spread:
    """The spread of a part whose values have not been checked."""
    if _is_wide(*part.rows.shape):
        check_finite(part.rows, "X")
        # A reader of batches may use the same memory for the next.
        return np.array(part.rows, copy=None if part.memo is not None else True)
    covariance = _as_covariance(part.rows)
    if not np.isfinite(covariance.mean()).all():
        check_finite(part.rows, "X")
    return covariance


def merge(first: Spread, second: Spread) -> Spread:
    """The spread of both. Neither is changed."""
    if isinstance(first, Covariance) or isinstance(second, Covariance):
        return _as_covariance(first) + _as_covariance(second)
    rows = np.concatenate([first, second])
    return rows if _is_wide(*rows.shape) else _as_covariance(rows)


def rotated_covariance(mean: Floats, factors: Floats, part: Part) -> Covariance:
    """The Covariance of (rows - mean) @ factors."""
    covariance, height = Covariance(), max(_ROTATED_VALUES // len(mean), len(mean))
    rotated = np.empty((min(height, len(part.rows)), len(mean)))
    for first in range(0, len(part.rows), height):
        rows = part.rows[first : first + height]
        project(view_of(rows), mean, View(factors), np.zeros(len(mean)), rotated)
        covariance.update(rotated[: len(rows)])
    return covariance
