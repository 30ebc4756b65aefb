"""A mixture's parameters in the kernel's terms."""

import math
import sys
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from statkern._kernels.mixture.expectation import ANSWERS, FORMS, Scorer
from statkern.input import Floats

Kind: TypeAlias = Literal["full", "tied", "diag", "spherical"]
KINDS = ("full", "tied", "diag", "spherical")

LABELS, RESPONSIBILITIES, SCORES = ANSWERS["labels"], ANSWERS["responsibilities"], ANSWERS["scores"]

# A sharpness at which the likeliest component takes all of a row.
HARD = sys.float_info.max
# Whitening the rows once, about a common origin, costs a rounding of each mean's whitened offset.
_MOST_WHITENED_OFFSET = 256


class Density(NamedTuple):
    form: int
    means: Floats
    factors: Floats
    constants: Floats
    origin: Floats
    sharpness: float = 1.0


def isotropic(centres: Floats, beta: float) -> Density:
    """Responsibilities proportional to exp(-beta |x - centre|^2 / 2)."""
    count = len(centres)
    return Density(FORMS["spherical"], centres, np.ones(count), np.zeros(count), centres[0], min(beta, HARD))


def gaussians(kind: Kind, weights: Floats, means: Floats, factors: Floats) -> Density:
    """`factors` are the precisions' roots, in the shape of the kind's covariances."""
    columns = means.shape[1]
    with np.errstate(all="ignore"):
        roots = np.log(factors if kind in ("diag", "spherical") else factors.diagonal(0, -2, -1))
        constants = np.log(weights) - columns / 2 * math.log(2 * math.pi)
        constants += columns * roots if kind == "spherical" else roots.sum(-1)
        origin = means[weights.argmax()]
        if kind == "tied":
            whitened = np.einsum("kj,jm->km", means - origin, factors)
            if abs(whitened).max() <= _MOST_WHITENED_OFFSET:
                return Density(FORMS["whitened"], whitened, factors, constants, origin)
    return Density(FORMS[kind], means, factors, constants, origin)


def scorer_of(density: Density) -> Scorer:
    return Scorer(*density)
