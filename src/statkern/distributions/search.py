"""Searches for the point at which a monotone condition turns."""

import functools
import math
from collections.abc import Callable

import numpy as np

from statkern.distributions.elementwise import clip, floor, plain, where
from statkern.input.parameters import Values


def first_true(
    holds: Callable[..., Values], guess: Values, low: Values, high: Values, *arguments: Values
) -> Values:
    """The least whole k from `low` to `high` at which `holds(k, *arguments)`; `high` if there is none.

    Steps double away from the guess and then halve, so a good guess costs two evaluations.
    """
    terms = [low - 1, high, clip(floor(guess), low, high - 1), *arguments]
    if not any(type(term) is np.ndarray for term in terms):
        return _narrow(holds, 1.0, *terms)
    return _narrow(holds, 1.0, *np.broadcast_arrays(*terms))


def _narrow(
    holds: Callable[..., Values], step: float, below: Values, high: Values, probe: Values, *arguments: Values
) -> Values:
    while True:
        unsettled = high - below > 1
        if type(unsettled) is not np.ndarray:
            if not unsettled:
                return high
        elif not unsettled.all() or not unsettled.size:
            found = np.array(high)
            if unsettled.any():
                found[unsettled] = _narrow(
                    holds, step, *(x[unsettled] for x in (below, high, probe, *arguments))
                )
            return found
        probe = where((below < probe) & (probe < high), probe, below + floor((high - below) / 2))
        passed = holds(probe, *arguments)
        below, high = where(passed, below, probe), where(passed, probe, high)
        probe, step = where(passed, probe - step, probe + step), 2 * step


def _root_between(function: Callable[[float], float], low: float, high: float) -> float:
    """The root of a function whose sign changes between two positive numbers."""
    from scipy.optimize import brentq

    return float(brentq(function, low, high, xtol=1e-320, rtol=1e-14, maxiter=200))


def _remembered(function: Callable[[float], float], known: dict[float, float], x: float) -> float:
    if x not in known:
        known[x] = function(x)
    return known[x]


def positive_root(
    falling: Callable[[float], float],
    start: float,
    lowest: float = 1e-300,
    highest: float = 1e300,
    factor: float = 2.0,
) -> float:
    """Where a function goes from positive to negative, looking out from `start`; or the limit reached."""
    near = min(max(start, lowest), highest)
    # Brent's method asks again for the ends of its bracket, and must get the same signs.
    falling = functools.partial(_remembered, falling, {})
    rising = falling(near) > 0
    while near != (highest if rising else lowest):
        far = min(near * factor, highest) if rising else max(near / factor, lowest)
        if (falling(far) > 0) != rising:
            # Brent's method is slow on a bracket of many decades.
            while abs(math.log(far / near)) > 1:
                middle = math.sqrt(near) * math.sqrt(far)
                near, far = (middle, far) if (falling(middle) > 0) == rising else (near, middle)
            return _root_between(falling, min(near, far), max(near, far))
        near, factor = far, min(factor * factor, 1e30)
    return near


def each_root(falling: Callable[..., float], start: Values, *arguments: Values) -> Values:
    """`positive_root` of `falling(x, *arguments)`, for each element of the broadcast arguments."""

    def solve(start: float, *arguments: float) -> float:
        return positive_root(lambda x: falling(x, *arguments), start)

    cells = np.broadcast(start, *arguments)
    return plain(np.reshape([solve(*map(float, cell)) for cell in cells], cells.shape))
