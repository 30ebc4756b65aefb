"""Log densities, tails and entropies from their textbook definitions, in decimal arithmetic.

Nothing here avoids cancellation: enough digits are carried to absorb it. Points lie inside the support.
"""

import math
from collections.abc import Callable, Sequence
from decimal import Decimal

from statkern.reference.arithmetic import half_log_2pi, in_decimals, log_beta, log_choose, log_gamma

Vector = Sequence[Decimal]


@in_decimals
def normal_logpdf(x: Decimal, mu: Decimal, sigma: Decimal) -> Decimal:
    return -(((x - mu) / sigma) ** 2) / 2 - sigma.ln() - half_log_2pi()


@in_decimals
def beta_logpdf(x: Decimal, a: Decimal, b: Decimal) -> Decimal:
    return (a - 1) * x.ln() + (b - 1) * (1 - x).ln() - log_beta(a, b)


@in_decimals
def gamma_logpdf(x: Decimal, a: Decimal, rate: Decimal) -> Decimal:
    return a * rate.ln() + (a - 1) * x.ln() - rate * x - log_gamma(a)


@in_decimals
def binomial_logpmf(k: Decimal, n: Decimal, p: Decimal) -> Decimal:
    return log_choose(n, k) + k * p.ln() + (n - k) * (1 - p).ln()


@in_decimals
def beta_binomial_logpmf(k: Decimal, n: Decimal, a: Decimal, b: Decimal) -> Decimal:
    return log_choose(n, k) + log_beta(a + k, b + n - k) - log_beta(a, b)


@in_decimals
def multinomial_logpmf(counts: Vector, p: Vector) -> Decimal:
    terms = (k * (share / sum(p)).ln() - log_gamma(k + 1) for k, share in zip(counts, p, strict=True))
    return sum(terms, log_gamma(sum(counts, Decimal(1))))


@in_decimals
def dirichlet_logpdf(x: Vector, alpha: Vector) -> Decimal:
    terms = ((a - 1) * (share / sum(x)).ln() - log_gamma(a) for share, a in zip(x, alpha, strict=True))
    return sum(terms, log_gamma(sum(alpha, Decimal(0))))


@in_decimals
def multivariate_normal_logpdf(x: Vector, mean: Vector, cov: Sequence[Vector]) -> Decimal:
    """One variable at a time, each given those before it: Gaussian elimination."""
    rows, total = (
        [[*row, value - centre] for row, value, centre in zip(cov, x, mean, strict=True)],
        Decimal(0),
    )
    while rows:
        (variance, *first), *rest = rows
        total -= (first[-1] ** 2 / variance + variance.ln()) / 2 + half_log_2pi()
        rows = [
            [cell - lead / variance * top for cell, top in zip(row, first, strict=True)]
            for lead, *row in rest
        ]
    return total


def _masses(n: Decimal, ratio: Callable[[int], Decimal]) -> list[Decimal]:
    """The probabilities of 0 to n, from the ratio of each to the one before."""
    masses = [Decimal(1)]
    for k in range(int(n)):
        masses.append(masses[-1] * ratio(k))
    total = sum(masses)
    return [mass / total for mass in masses]


def _beta_binomial_masses(n: Decimal, a: Decimal, b: Decimal) -> list[Decimal]:
    return _masses(n, lambda k: (n - k) * (a + k) / ((k + 1) * (b + (n - k - 1))))


def _entropy(masses: Vector) -> Decimal:
    return -sum((mass * mass.ln() for mass in masses if mass > Decimal("1e-60")), Decimal(0))


@in_decimals
def beta_binomial_logsf(k: Decimal, n: Decimal, a: Decimal, b: Decimal) -> Decimal:
    """log P(X > k), by adding up every mass."""
    masses = _beta_binomial_masses(n, a, b)
    below, above = sum(masses[: int(k) + 1], Decimal(0)), sum(masses[int(k) + 1 :], Decimal(0))
    return -below if below < Decimal("1e-30") else above.ln()


@in_decimals
def beta_binomial_entropy(n: Decimal, a: Decimal, b: Decimal) -> Decimal:
    return _entropy(_beta_binomial_masses(n, a, b))


@in_decimals
def binomial_entropy(n: Decimal, p: Decimal) -> Decimal:
    return _entropy(_masses(n, lambda k: (n - k) * p / ((k + 1) * (1 - p))))


@in_decimals
def log_gap(values: Vector, weights: Vector) -> Decimal:
    """The logarithm of the weighted mean less the weighted mean of the logarithms."""
    pairs, total = list(zip(values, weights, strict=True)), sum(weights, Decimal(0))
    return (sum(x * w for x, w in pairs) / total).ln() - sum(x.ln() * w for x, w in pairs) / total


def beta_binomial_scores(
    successes: Sequence[int], trials: Sequence[int], a: float, b: float
) -> tuple[float, float]:
    """The derivatives of the log likelihood in a and in b, as finite sums."""

    def rise(shape: float, counts: Sequence[int]) -> float:
        return math.fsum(1 / (shape + j) for count in counts for j in range(count))

    failures = [n - k for k, n in zip(successes, trials, strict=True)]
    return rise(a, successes) - rise(a + b, trials), rise(b, failures) - rise(a + b, trials)
