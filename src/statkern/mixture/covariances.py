"""Covariances of each kind: their floors, their regularisation and their precisions' factors."""

from collections.abc import Callable

import numpy as np

from statkern._kernels.mixture.expectation import factor_precisions
from statkern.input import Floats, as_floats, check_finite
from statkern.input.parameters import POSITIVE, check_rule
from statkern.mixture.densities import Kind
from statkern.mixture.em import Estimates

FLOOR_FRACTION = 1e-6
_LEAST_VARIANCE = 1e-290
# A matrix whose correlations come closer to singular than this cannot be factored reliably.
_LEAST_RELATIVE_FLOOR = 1e-11


def shape_for(kind: Kind, components: int, columns: int) -> tuple[int, ...]:
    leading = () if kind == "tied" else (components,)
    return leading + (columns,) * {"full": 2, "tied": 2, "diag": 1, "spherical": 0}[kind]


def free_parameters(kind: Kind, components: int, columns: int) -> int:
    triangle = columns * (columns + 1) // 2
    spreads = {"full": components * triangle, "tied": triangle, "diag": components * columns}
    return spreads.get(kind, components) + components * columns + components - 1


def as_shaped(value: object, name: str, shape: tuple[int, ...]) -> Floats:
    """A finite float64 copy."""
    array = np.array(as_floats(value, name), order="C")
    if array.shape != shape:
        raise ValueError(f"{name} must have shape {shape}, but has shape {array.shape}")
    check_finite(array, name)
    return array


def check_factors(kind: Kind, factors: Floats, name: str) -> None:
    if kind in ("diag", "spherical"):
        check_rule(factors, name, POSITIVE)
    elif np.tril(factors, -1).any() or not (factors.diagonal(0, -2, -1) > 0).all():
        raise ValueError(f"{name} must be upper triangular, with a positive diagonal")


def typical_variances(within: Floats, overall: Floats, mean: Floats) -> Floats:
    """A positive variance for each column, which follows the data's scale.

    It is the variance within clusters; failing that, the whole column's; for a constant column, the mean of
    the other columns'; and for a single point, the square of its largest coordinate, or 1.
    """
    variances = np.where(within > _LEAST_VARIANCE, within, overall)
    if (known := variances > _LEAST_VARIANCE).any():
        return np.where(known, variances, variances[known].mean())
    return np.full_like(mean, min(max(abs(mean).max() or 1, 1e-140), 1e140) ** 2)


def factor(matrices: Floats) -> Floats:
    """Upper triangular U with U U' the inverse of each matrix, or NaN where there is none."""
    factors = np.empty(matrices.shape)
    factor_precisions(np.ascontiguousarray(matrices), factors)
    return factors


def _clamped(matrix: Floats, floors: Floats) -> Floats:
    """The likeliest covariance that is no less than diag(floors) in any direction."""
    roots = np.sqrt(np.maximum(floors, _LEAST_RELATIVE_FLOOR * matrix.diagonal()))
    values, vectors = np.linalg.eigh(matrix / roots / roots[:, None])
    lifts = roots[:, None] * vectors[:, values < 1] * np.sqrt(1 - values[values < 1])
    lifted: Floats = matrix + lifts @ lifts.T
    return lifted


def regularise(
    kind: Kind, found: Estimates, reg_covar: float | None, floors: Callable[[], Floats]
) -> tuple[Floats, Floats]:
    """The covariances and their precisions' factors. With a number, floors lift only what is singular."""
    if kind in ("diag", "spherical"):
        spherical = kind == "spherical"
        variances = np.maximum(found.scatter.mean(1) if spherical else found.scatter, 0) + (reg_covar or 0)
        if reg_covar is None or variances.min() < _LEAST_VARIANCE:
            least = floors().mean() if spherical else floors()
            low = variances < (least if reg_covar is None else _LEAST_VARIANCE)
            variances = np.where(low, least, variances)
        return variances, 1 / np.sqrt(variances)
    matrices = found.scatter + reg_covar * np.eye(found.means.shape[1]) if reg_covar else found.scatter.copy()
    factors = factor(matrices)
    with np.errstate(all="ignore"):
        diagonals = np.einsum("kij,kij->ki", factors, factors)
        # The trace of diag(floors) times the precision bounds its largest eigenvalue.
        sound = (diagonals * (floors() if reg_covar is None else _LEAST_VARIANCE)).sum(1) <= 1
    if not sound.all():
        matrices[~sound] = [_clamped(matrix, floors()) for matrix in matrices[~sound]]
        factors[~sound] = factor(matrices[~sound])
    return (matrices[0], factors[0]) if kind == "tied" else (matrices, factors)


def precisions_of(kind: Kind, factors: Floats) -> Floats:
    return factors * factors if kind in ("diag", "spherical") else factors @ factors.swapaxes(-1, -2)


def from_precisions(kind: Kind, precisions: Floats, name: str) -> tuple[Floats, Floats]:
    """The covariances and the factors of precisions that a user gave."""
    if kind in ("diag", "spherical"):
        check_rule(precisions, name, POSITIVE)
        with np.errstate(over="ignore"):
            return 1 / precisions, np.sqrt(precisions)
    inverse_roots = factor(precisions.reshape(-1, *precisions.shape[-2:])).reshape(precisions.shape)
    roots = np.sqrt(abs(precisions.diagonal(0, -2, -1)))
    lopsided = abs(precisions - precisions.swapaxes(-1, -2)) > 1e-5 * roots[..., None] * roots[..., None, :]
    if lopsided.any() or np.isnan(inverse_roots).any():
        raise ValueError(f"{name} must be symmetric and positive definite")
    # The lower factor of the matrix turned end for end is the upper one that is wanted.
    factors = np.linalg.cholesky(precisions[..., ::-1, ::-1])[..., ::-1, ::-1]
    return precisions_of(kind, inverse_roots), np.ascontiguousarray(factors)
