"""Intervals and tests for rates from their textbook definitions, in decimal or rational arithmetic."""

import math
from decimal import Decimal
from fractions import Fraction

from statkern.reference.arithmetic import in_decimals


@in_decimals
def wilson_end(k: Decimal, n: Decimal, z: Decimal) -> Decimal:
    """The low end of Wilson's interval if z is negative, else the high end."""
    p = k / n
    return (p + z * z / (2 * n) + z * (p * (1 - p) / n + z * z / (4 * n * n)).sqrt()) / (1 + z * z / n)


@in_decimals
def wald_end(k: Decimal, n: Decimal, z: Decimal) -> Decimal:
    """The same for Wald's interval, cut to [0, 1]."""
    p = k / n
    return min(max(p + z * (p * (1 - p) / n).sqrt(), Decimal(0)), Decimal(1))


@in_decimals
def two_proportions_z(k: Decimal, n: Decimal, j: Decimal, m: Decimal) -> Decimal:
    """The z statistic for k of n against j of m, with a pooled rate."""
    pooled = (k + j) / (n + m)
    return (k / n - j / m) / (pooled * (1 - pooled) * (1 / n + 1 / m)).sqrt()


def binomial_pvalue(k: int, n: int, p: Fraction) -> Fraction:
    """The probability of all counts that are no likelier than k."""
    masses = [math.comb(n, j) * p**j * (1 - p) ** (n - j) for j in range(n + 1)]
    return sum((mass for mass in masses if mass <= masses[k]), Fraction(0))
