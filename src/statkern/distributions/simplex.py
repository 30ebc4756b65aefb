"""Rows of shares or counts: what the multinomial and Dirichlet distributions have in common."""

import math

import numpy as np

from statkern._kernels.distributions.likelihoods import share_variances, simplex_log_densities
from statkern.distributions.summary import counted
from statkern.input import Array, Floats, as_weights, view_of
from statkern.input.blocks import float_blocks
from statkern.input.checks import refuse_value
from statkern.input.parameters import (
    Shape,
    Values,
)

# Larger tables of each count's term would not stay in the cache.
_MOST_TABLED = 2**13


def row_log_densities(x: Floats, parameters: Floats, n: Values, shape: Shape) -> Floats:
    """Multinomial log masses, or Dirichlet log densities if n is None, for an array of this shape."""
    which = None
    if shape:
        points = np.broadcast_shapes(x.shape[:-1], shape)
        x, parameters = (
            np.broadcast_to(x, points + x.shape[-1:]),
            np.broadcast_to(parameters, shape + x.shape[-1:]),
        )
        which = np.broadcast_to(np.arange(math.prod(shape)).reshape(shape), points).ravel()
    found = np.empty(x.shape[:-1])
    totals = None if n is None else np.full(shape, n)
    is_tabled = n is not None and not shape and 2 * n < min(found.size, _MOST_TABLED)
    table = np.empty((x.shape[-1], int(n) + 1)) if is_tabled else None
    simplex_log_densities(
        view_of(x, x.ndim - 1), np.ascontiguousarray(parameters), totals, which, table, found
    )
    return found


def variances_of(x: Floats, of_dirichlet: bool) -> Floats:
    """Those of one categorical draw with these probabilities, or of a Dirichlet with these shapes."""
    found = np.empty(x.shape)
    share_variances(np.ascontiguousarray(x), of_dirichlet, found)
    return found


def sums_from(x: Floats) -> Floats:
    """Each value's sum with those after it, along the last axis."""
    return np.add.accumulate(x[..., ::-1], -1)[..., ::-1]


def covariance_of(p: Floats, scale: Values, variances: Floats) -> Floats:
    """Minus the scaled outer product, with the variances on its diagonal."""
    p = np.broadcast_to(p, variances.shape) if p.shape != variances.shape else p
    matrix: Floats = np.einsum("...i,...j->...ij", p, p, order="C")
    matrix *= -scale if type(scale) is float else -scale[..., None]
    np.einsum("...ii->...i", matrix)[...] = variances
    return matrix


def kept_rows(array: Array, weights: object) -> Array:
    return np.broadcast_to(weights is None or as_weights(weights, "weights", len(array)) > 0, len(array))


def check_row_sums(array: Array, weights: object, expected: Values, tolerance: float, rule: str) -> None:
    ones, kept = np.ones(array.shape[1]), kept_rows(array, weights)
    for start, block in float_blocks(counted(array, weights, 0)):
        totals = block @ ones
        wanted = expected if type(expected) is float else expected[start : start + len(block)]
        if (wrong := (np.abs(totals - wanted) > tolerance) & kept[start : start + len(block)]).any():
            at = int(wrong.argmax())
            refuse_value("data", rule, f"a sum of {totals[at]:.16g}", start + at, array.shape[:1])
