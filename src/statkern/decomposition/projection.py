"""Rows along a PCA's components: their coordinates, and their densities."""

import math

import numpy as np

from statkern._kernels.decomposition.projection import project, squared_distances
from statkern.input import Array, Floats, View, check_finite, view_of

_WINDOW_VALUES = 1 << 19


def mapped(rows: Array, centre: Floats, factors: Floats, offset: Floats) -> Array:
    """(rows - centre) @ factors + offset: float32 for float32 rows, and otherwise float64."""
    out = np.empty((len(rows), len(offset)), "f" if rows.dtype.char == "f" else "d")
    if not project(view_of(rows), centre, View(factors), offset, out):
        check_finite(rows, "X")
    return out


def log_density(rows: Array, mean: Floats, components: Floats, variances: Floats, noise: float) -> Floats:
    """Under a normal with these variances along the components, and `noise` in every other direction."""
    count, columns = components.shape
    roots = 1 / np.sqrt(np.append(variances, noise if count < columns else 1))
    height = max(_WINDOW_VALUES // count, 1024)
    scores, along = np.empty(len(rows)), np.empty((min(height, len(rows)), count))
    for first in range(0, len(rows), height):
        window = view_of(rows[first : first + height])
        if not project(window, mean, View(components.T), np.zeros(count), along):
            check_finite(rows, "X")
        squared_distances(window, mean, components, along, roots, scores[first:])
    logs = np.log(roots)
    scores *= -0.5
    scores += logs[:-1].sum() + (columns - count) * logs[-1] - columns / 2 * math.log(2 * math.pi)
    return scores
