"""Where each function is measured, and the error that it is held to there."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from statkern import special

SMALLEST_NORMAL = np.finfo(float).tiny


class Region(NamedTuple):
    function: str
    words: str
    draw: Callable  # (rng, count) -> a sequence of argument arrays
    bound: float
    floor: float = SMALLEST_NORMAL  # the error is absolute where the value is smaller than this

    def arguments(self, count, seed=0):
        return np.array(self.draw(np.random.default_rng(seed), count))

    def errors(self, values, exact_values):
        pairs = zip(map(float, values), exact_values, strict=True)
        return np.array([float(abs(value - exact) / max(abs(exact), self.floor)) for value, exact in pairs])

    def __str__(self):
        return f"{self.function}, {self.words}"


def log_uniform(rng, low, high, size):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def spread(low, high, arguments=1, sign=1):
    return lambda rng, count: sign * log_uniform(rng, low, high, (arguments, count))


def even(low, high, arguments=1):
    return lambda rng, count: rng.uniform(low, high, (arguments, count))


def choices(high):
    def draw(rng, count):
        n = log_uniform(rng, 1 / high, high, count) + rng.integers(0, 20, count)
        return n, n * np.where(rng.random(count) < 0.5, rng.random(count), log_uniform(rng, 1e-18, 1, count))

    return draw


def probabilities(rng, count):
    """The middle, the near tail and the far tail in equal parts."""
    parts = [rng.random(count), log_uniform(rng, 1e-12, 1, count), log_uniform(rng, 1e-307, 1, count)]
    return np.choose(rng.integers(0, 3, count), parts)


def quantiles(family, low, high, inverse=None):
    """Shapes, with points in both tails; or with the probabilities at which `inverse` gives such points."""

    def draw(rng, count):
        size = 10 * count + 100
        shapes = log_uniform(rng, low, high, (2 if family == "betainc" else 1, size))
        p = probabilities(rng, size)
        if high > 1e6:
            # Closer to the middle, a continued fraction in exact arithmetic takes too long.
            p = np.minimum(p, 0.05)
        lower, upper = (getattr(special, family + suffix)(*shapes, p) for suffix in ("inv", "cinv"))
        x = np.where(rng.random(size) < 0.5 if inverse is None else inverse == f"{family}inv", lower, upper)
        inside = (x > SMALLEST_NORMAL) & (x < (1 - 1e-13 if family == "betainc" else np.inf))
        return np.array([*shapes, p if inverse else x])[:, inside][:, :count]

    return draw


REGIONS = [
    Region("gammaln", "0 to 12", even(0, 12), 1.5e-15),
    Region("gammaln", "1e-300 to 1e300", spread(1e-300, 1e300), 1e-15),
    Region("gammaln", "-100 to -1e-3", spread(1e-3, 100, sign=-1), 1e-14, floor=1),
    Region("digamma", "0 to 12", even(0, 12), 1e-15),
    Region("digamma", "1e-300 to 1e300", spread(1e-300, 1e300), 1e-15),
    Region("digamma", "-100 to -1e-3", spread(1e-3, 100, sign=-1), 3e-15, floor=1),
    Region("betaln", "0.1 to 20", spread(0.1, 20, 2), 1e-14, floor=1),
    Region("betaln", "1e-3 to 1e8", spread(1e-3, 1e8, 2), 1e-14, floor=1),
    Region("betaln", "1e-300 to 1e300", spread(1e-300, 1e300, 2), 1e-14, floor=1),
    Region("log_binom", "n up to 1e15", choices(1e15), 1e-14, floor=1),
    Region("log_binom", "n up to 1e300", choices(1e300), 1e-14, floor=1),
    Region("ndtr", "-5 to 5", even(-5, 5), 1.2e-15),
    Region("ndtr", "-37.5 to -5", even(-37.5, -5), 1.2e-15),
    Region("log_ndtr", "-5 to 37.5", even(-5, 37.5), 1.2e-15),
    Region("log_ndtr", "-1e8 to -0.01", spread(0.01, 1e8, sign=-1), 1.2e-15),
    Region("ndtri", "0 to 1", even(0, 1), 1.2e-15),
    Region("ndtri", "1e-307 to 1", lambda rng, count: [probabilities(rng, count)], 1.2e-15),
]
for family in ("betainc", "gammainc"):
    for pattern in ("{}", "{}c", "log_{}", "log_{}c", "{}inv", "{}cinv"):
        name = pattern.format(family)
        for words, low, high in [("shapes 1e-3 to 1e6", 1e-3, 1e6), ("shapes 1 to 1e15", 1, 1e15)]:
            REGIONS.append(
                Region(name, words, quantiles(family, low, high, name if "inv" in name else None), 1e-12)
            )
