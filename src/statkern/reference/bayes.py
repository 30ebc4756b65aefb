"""Comparisons of beta variables from their definitions, and the mixture's update.

An arm is a pair of shapes (a, b). The integrals are trapezoid sums over the log-odds, extrapolated to a step
of 0 (Romberg's method). Log densities are in decimal arithmetic, so that huge shapes lose nothing.
"""

import itertools
import math
from collections import Counter
from collections.abc import Iterator, Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from random import Random

Arm = tuple[float, float]

_DIGITS = 32
_HALVINGS = 5


def _log_rates(t: Decimal) -> tuple[Decimal, Decimal]:
    """log x and log(1 - x) at the log-odds t."""
    shared = (1 + (-abs(t)).exp()).ln()
    return min(t, Decimal(0)) - shared, min(-t, Decimal(0)) - shared


class _Density:
    """x^a (1 - x)^b, relative to its peak."""

    def __init__(self, arm: Arm) -> None:
        self.a, self.b = (Decimal(float(shape)) for shape in arm)
        self.mode = (self.a / self.b).ln()
        self.peak = _log_rates(self.mode)

    def log(self, rates: tuple[Decimal, Decimal]) -> float:
        return float(self.a * (rates[0] - self.peak[0]) + self.b * (rates[1] - self.peak[1]))

    def cuts(self, depth: float) -> Iterator[Decimal]:
        """Points out to where the density is e^-depth, so close that it changes little between them."""
        for side in (-1, 1):
            t, log, step = self.mode, 0.0, min((1 / self.a + 1 / self.b).sqrt(), Decimal(1)) / 2 * side
            while log > -depth:
                while log - (after := self.log(_log_rates(t + step))) > 0.5 - max(log, -12) / 4:
                    step /= 2
                t, log, step = t + step, after, step * Decimal("1.5")
                yield t


def _integrals(arms: Sequence[Arm], depth: float) -> tuple[list[float], float]:
    """The integrals of dF_i times the other arms' F, and of the rate x against the product of all F."""
    copies = Counter(arms)
    densities = [_Density(arm) for arm in copies]
    cuts = {t for density in densities for t in density.cuts(depth)}
    # A density that is flat for a long way still bends where the rate leaves 0 or 1.
    bends = (Decimal(side * 1.3**i - side) for side in (-1, 1) for i in range(200))
    low, high = min(cuts), max(cuts)
    edges = sorted(cuts | {t for t in bends if low < t < high})
    steps = 2**_HALVINGS
    grid = [p + (q - p) * i / steps for p, q in itertools.pairwise(edges) for i in range(steps)] + edges[-1:]
    rates = [_log_rates(t) for t in grid]
    heights = [[math.exp(density.log(rate)) for rate in rates] for density in densities]
    xs = [math.exp(rate[0]) for rate in rates]

    def trapezoid_sums(stride: int) -> list[float]:
        widths = [float(q - p) for p, q in itertools.pairwise(grid[::stride])]
        cdfs = []
        for height in heights:
            areas = (
                w * (p + q) for w, (p, q) in zip(widths, itertools.pairwise(height[::stride]), strict=True)
            )
            sums = list(itertools.accumulate(map(Decimal, areas), initial=Decimal(0)))
            cdfs.append([total / sums[-1] for total in sums])
        powers = list(copies.values())
        largest = [math.prod(map(pow, at, powers), start=Decimal(1)) for at in zip(*cdfs, strict=True)]
        found = [
            _stieltjes(
                [whole / f if f else Decimal(len(arms) == 1) for whole, f in zip(largest, cdf, strict=True)],
                cdf,
            )
            for cdf in cdfs
        ]
        return [*found, _stieltjes(list(map(Decimal, xs[::stride])), largest)]

    table = [trapezoid_sums(2**i) for i in range(_HALVINGS + 1)]
    for order in range(1, _HALVINGS + 1):
        table = [
            [f + (f - c) / (4**order - 1) for f, c in zip(fine, coarse, strict=True)]
            for fine, coarse in itertools.pairwise(table)
        ]
    chances = dict(zip(copies, table[0], strict=False))
    return [chances[arm] for arm in arms], table[0][-1]


def _stieltjes(values: Sequence[Decimal], measure: Sequence[Decimal]) -> float:
    pieces = zip(itertools.pairwise(values), itertools.pairwise(measure), strict=True)
    return float(sum((p + q) * (after - before) for (p, q), (before, after) in pieces) / 2)


def best_and_loss(arms: Sequence[Arm], depth: float = 42) -> tuple[list[float], list[float]]:
    """P(each arm is the largest) and E[largest - each], leaving out tails of about e^-depth."""
    with localcontext(prec=_DIGITS + int(depth / 2.3) - 18):
        chances, largest = _integrals(arms, depth)
    return chances, [largest - a / (a + b) for a, b in arms]


def prob_greater(x: Arm, y: Arm, depth: float = 42) -> float:
    """P(X > Y)."""
    return best_and_loss([x, y], depth)[0][0]


def mixture_posterior(
    weights: Sequence[float], arms: Sequence[Arm], successes: int, trials: int
) -> tuple[list[Fraction], Fraction]:
    """The updated weights, and the probability of one sequence, by the rule of succession."""

    def evidence(a: Fraction, b: Fraction) -> Fraction:
        ways = [a + i for i in range(successes)] + [b + i for i in range(trials - successes)]
        return math.prod((way / (a + b + i) for i, way in enumerate(ways)), start=Fraction(1))

    joint = [
        Fraction(w) * evidence(Fraction(a), Fraction(b)) for w, (a, b) in zip(weights, arms, strict=True)
    ]
    total = sum(joint, Fraction(0))
    return [part / total for part in joint], total


def thompson_choice(arms: Sequence[Arm], random: Random) -> int:
    """The arm whose drawn rate is the largest."""
    rates = [random.betavariate(a, b) for a, b in arms]
    return rates.index(max(rates))
