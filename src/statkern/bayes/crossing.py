"""Roots and lowest points of many functions at once."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from statkern.input import Array, Floats

# The values at some points of the functions with the given numbers.
Functions: TypeAlias = Callable[[Floats, Array], Floats]


def crossing(rising: Functions, which: Array, low: Floats, high: Floats, resolution: float = 4e-16) -> Floats:
    """Where each function reaches 0 within its bracket, or the end nearer to that (Chandrupatla, 1997)."""
    near_value, far_value = rising(np.concatenate([low, high]), np.tile(which, 2)).reshape(2, -1)
    found = np.where(near_value >= 0, low, high)
    left = np.flatnonzero((near_value < 0) & (far_value > 0))
    near, far, near_value, far_value = low[left], high[left], near_value[left], far_value[left]
    share = np.full(len(left), 0.5)
    while len(left):
        point = near + share * (far - near)
        value = rising(point, which[left])
        kept = (value < 0) == (near_value < 0)
        old, old_value = np.where(kept, near, far), np.where(kept, near_value, far_value)
        far, far_value = np.where(kept, far, near), np.where(kept, far_value, near_value)
        near, near_value = point, value
        found[left] = np.where(abs(near_value) <= abs(far_value), near, far)
        least = resolution * (0.5 + abs(near)) / abs(far - near)
        # The inverse parabola through the three points is used where it is monotone.
        place, height = (near - far) / (old - far), (near_value - far_value) / (old_value - far_value)
        parabola = (near_value / (old_value - far_value)) * (
            (old - near) / (far - near) * far_value / (old_value - near_value)
            + old_value / (near_value - far_value)
        )
        share = np.where((height**2 < place) & ((1 - height) ** 2 < 1 - place), parabola, 0.5)
        share = np.minimum(np.maximum(share, least), 1 - least)
        if not (going := (least < 0.5) & (value != 0)).all():
            left, near, far, near_value, far_value, share = (
                x[going] for x in (left, near, far, near_value, far_value, share)
            )
    return found


def lowest_point(value: Functions, slope: Functions, grid: Floats, resolution: float = 4e-16) -> Floats:
    """Where each function is least, given a row of points that separate its valleys. NaN is no point.

    Only the sign of `slope` need be that of the derivative.
    """
    grid = np.sort(grid)
    rows, columns = np.nonzero(grid == grid)
    points = grid[rows, columns]
    falling = slope(points, rows) < 0
    first, last = columns == 0, np.roll(columns == 0, -1)
    valleys = np.flatnonzero(falling & ~np.roll(falling, -1) & ~last)
    ends = np.flatnonzero((first & ~falling) | (last & falling))
    floors = crossing(slope, rows[valleys], points[valleys], points[valleys + 1], resolution)
    points, rows = np.concatenate([floors, points[ends]]), np.concatenate([rows[valleys], rows[ends]])
    order = np.lexsort((points, value(points, rows), rows))
    return points[order[np.searchsorted(rows[order], np.arange(len(grid)))]]
