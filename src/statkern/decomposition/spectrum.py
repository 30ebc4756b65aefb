"""The singular values and axes of centred rows, by the cheapest route that resolves them."""

import math
import sys
from functools import partial
from typing import NamedTuple

import numpy as np

from statkern._kernels.input.loader import read_block
from statkern.decomposition.spread import rotated_covariance
from statkern.estimator.sources import Source
from statkern.input import Array, Floats, view_of
from statkern.moments import Covariance, mean

# Squaring leaves about ten digits in a variance that is this share of the largest.
_RESOLVED_SHARE = 1e-6
_ROUNDING = 4 * sys.float_info.epsilon
# From this size on, finding a few eigenvectors saves more time than loading SciPy takes.
_LARGE_MATRIX = 1000


class Spectrum(NamedTuple):
    mean: Floats
    squares: Floats  # the leading singular values over `unit`, squared
    rest: float  # the sum of the other squares
    unit: float  # keeps the squares within float64's range
    axes: Floats  # a row for each of the squares that is wanted and positive, at least

    @property
    def total(self) -> float:
        return float(self.squares.sum() + self.rest)


def kept_count(squares: Floats, wanted: float) -> int:
    """`wanted` if it is a count; for a fraction, the fewest components that explain more."""
    if wanted >= 1:
        return int(wanted)
    explained = np.cumsum(squares)
    return min(int(explained.searchsorted(wanted * explained[-1], "right")), int(explained.argmax())) + 1


def _without_noise(values: Floats, size: int) -> Floats:
    return np.where(values > _ROUNDING * math.sqrt(size) * values[0], values, 0)


def _eigen(matrix: Floats, wanted: float) -> tuple[Floats, float, Floats]:
    """Leading eigenvalues, the sum of the others, and the eigenvectors as rows."""
    size, rest = len(matrix), 0.0
    if size >= _LARGE_MATRIX and 1 <= wanted <= size // 8:
        from scipy.linalg import eigh

        values, vectors = eigh(matrix, subset_by_index=(size - int(wanted), size - 1), check_finite=False)
        rest = max(float(matrix.trace() - values.sum()), 0.0)
    else:
        values, vectors = np.linalg.eigh(matrix)
    return _without_noise(values[::-1], size), rest, vectors.T[::-1]


def _is_resolved(squares: Floats, wanted: float, most_rank: int) -> bool:
    last = max(min(kept_count(squares, wanted), most_rank) - 1, 0)
    return bool(squares[last] >= _RESOLVED_SHARE * squares[0])


def of_covariance(
    covariance: Covariance, count: int, wanted: float, source: Source | None, always_svd: bool
) -> Spectrum:
    """With a source, the rows are read again if the covariance cannot resolve the wanted components."""
    centre, (products, unit) = covariance.mean(), covariance._scaled_comoments()
    squares, rest, axes = _eigen(products, len(products) if always_svd else wanted)
    most_rank = min(int(np.count_nonzero(products.diagonal())), count - 1)
    if source is None or (not always_svd and _is_resolved(squares, wanted, most_rank)):
        return Spectrum(centre, squares, rest, unit, axes)
    if len(axes) < len(products):
        axes = _eigen(products, len(products))[2]
    # Along these axes the columns are orthogonal, but for those under sqrt(eps) of the largest. So a root
    # of their correlation matrix gives a square matrix with the data's SVD, as in Cholesky QR done twice.
    rotated = source.reduce(partial(rotated_covariance, centre, axes.T / unit), Covariance.merge)
    products, rotated_unit = rotated._scaled_comoments()
    lengths = np.sqrt(products.diagonal())
    divisors = np.where(lengths > 0, lengths, 1)
    values, vectors = np.linalg.eigh(products / divisors / divisors[:, None])
    root = np.sqrt(values.clip(0))[:, None] * vectors.T * lengths
    _, singular, turns = np.linalg.svd(root)
    return Spectrum(centre, _without_noise(singular, len(root)) ** 2, 0, unit * rotated_unit, turns @ axes)


def of_wide_rows(rows: Array, weights: Floats, wanted: float, always_svd: bool) -> Spectrum:
    """From the products of pairs of rows, or else from LAPACK's SVD."""
    is_weighted = bool((weights != 1).any())
    centre, centred = mean(rows, 0, weights=weights if is_weighted else None), np.empty(rows.shape)
    read_block(view_of(rows), centred, 0, 0, centre)
    # The mean was rounded, and what that left is a mean of its own.
    centred -= weights / weights.sum() @ centred
    if is_weighted:
        centred *= np.sqrt(weights[:, None])
    with np.errstate(all="ignore"):
        products, unit = centred @ centred.T, 1.0
    if not 1e-100 < products.trace() < 1e100:
        unit = 2.0 ** (math.frexp(np.abs(centred).max())[1] - 1)
        centred /= unit
        products = centred @ centred.T
    squares, rest, mixtures = _eigen(products, wanted)
    if always_svd or not _is_resolved(squares, wanted, len(rows) - 1):
        columns, singular, _ = np.linalg.svd(centred.T, full_matrices=False)
        return Spectrum(centre, _without_noise(singular, rows.shape[1]) ** 2, 0, unit, columns.T)
    squares[len(rows) - 1 :] = 0
    count = min(kept_count(squares, wanted), int(np.count_nonzero(squares)))
    return Spectrum(centre, squares, rest, unit, mixtures[:count] / np.sqrt(squares[:count, None]) @ centred)


def signed_axes(axes: Floats, count: int) -> Floats:
    """The first `count` axes, with orthogonal ones added if they are too few, and with fixed signs."""
    chosen = np.empty((count, axes.shape[1]))
    chosen[: len(axes)] = axes[:count]
    if count > len(axes):
        others = np.random.default_rng(0).standard_normal((axes.shape[1], count - len(axes)))
        for _ in range(2):
            others = np.linalg.qr(others - axes.T @ (axes @ others))[0]
        chosen[len(axes) :] = others.T
    # The largest entry is positive. Of entries that only rounding parts, the first decides.
    highest, lowest = chosen.max(1), chosen.min(1)
    flipped = -lowest > highest
    for i in (abs(highest + lowest) < 1e-9 * highest).nonzero()[0]:
        flipped[i] = chosen[i, np.argmax(abs(chosen[i]) > (1 - 2e-9) * highest[i])] < 0
    return np.subtract(0.0, chosen, out=chosen, where=flipped[:, None])
