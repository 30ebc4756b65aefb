"""The shortest interval of a beta distribution."""

import numpy as np

from statkern import special
from statkern._kernels.distributions.densities import beta_logpdf
from statkern.input import Floats
from statkern.input.parameters import Values

# Beyond this log ratio of the two tails, the smaller one is no longer a float.
_WIDEST = 740.0


def shortest_interval(a: Values, b: Values, level: Values) -> tuple[Floats, Floats]:
    """The ends of the shortest interval of Beta(a, b) that holds probability `level`."""
    a, b, level = np.broadcast_arrays(a, b, level)
    outside = 1 - level
    # A density that does not rise and then fall leaves one tail empty: the one at the denser end.
    split = np.where(a < b, -np.inf, np.inf)
    split[(a == b) & (a >= 1)] = 0.0
    peaked = (a > 1) & (b > 1) & (a != b) & (outside > 0)
    with np.errstate(all="ignore"):
        if (u_shaped := (a < 1) & (b < 1)).any():
            from_zero = special.betaincinv(a, b, level) <= special.betaincinv(b, a, level)
            split[u_shaped] = np.where(from_zero, -np.inf, np.inf)[u_shaped]
        # Mirrored so that the mass lies near 0, where floats are dense.
        turned = np.where(a > b, -1.0, 1.0)[peaked]
        split[peaked] = turned * _level_ends(
            np.minimum(a, b)[peaked], np.maximum(a, b)[peaked], outside[peaked]
        )
        below, above = _tails(split, outside)
        low, high = special.betaincinv(a, b, below), special.betainccinv(a, b, above)
        mode = (a - 1) / (a + b - 2)
    point = peaked & (outside == 1)
    return np.where(point, mode, low), np.where(point, mode, high)


def _tails(split: Floats, outside: Floats) -> tuple[Floats, Floats]:
    return outside / (1 + np.exp(-split)), outside / (1 + np.exp(split))


def _level_ends(a: Floats, b: Floats, outside: Floats) -> Floats:
    """The log ratio of the tails at which both ends are equally dense, by Newton's method in a bracket."""
    found, index = np.empty(len(a)), np.arange(len(a))
    least, most = np.full(len(a), -_WIDEST), np.full(len(a), _WIDEST)
    split = np.zeros(len(a))
    for _ in range(200):
        below, above = _tails(split, outside)
        low, high = special.betaincinv(a, b, below), special.betainccinv(a, b, above)
        at_low, at_high = beta_logpdf(low, a, b), beta_logpdf(high, a, b)
        excess = at_low - at_high
        slope = (
            ((a - 1) / low - (b - 1) / (1 - low)) * np.exp(-at_low)
            - ((a - 1) / high - (b - 1) / (1 - high)) * np.exp(-at_high)
        ) * (below * above / outside)
        least, most = np.where(excess > 0, least, split), np.where(excess > 0, split, most)
        step = excess / slope
        # Newton's error is the square of its step.
        converged = (np.abs(step) < 1e-8) & np.isfinite(slope)
        inside = (least < split - step) & (split - step < most)
        split = np.where(inside | converged, split - step, (least + most) / 2)
        found[index] = split
        going = ~converged & (most - least > 1e-13 * (1 - least))
        if not going.any():
            break
        a, b, outside, split, least, most, index = (
            x[going] for x in (a, b, outside, split, least, most, index)
        )
    return found
