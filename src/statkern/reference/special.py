"""The special functions from their textbook definitions, in decimal arithmetic.

Nothing here avoids cancellation: enough digits are carried to absorb it. Arguments lie inside the domain.
Stirling's series is cut at about 1e-52, so a tail found by subtraction needs shapes above 1e-30.
"""

import math
import struct
from collections.abc import Callable, Iterable, Iterator
from decimal import Decimal, getcontext
from itertools import count

from statkern.reference.arithmetic import HALF, even_bernoulli, in_decimals, log_beta, log_choose, log_gamma


def _in_decimals(function: Callable[..., Decimal]) -> Callable[..., float]:
    """Very large and very small arguments get more digits."""
    return in_decimals(function, lambda *exact: 45 + max(abs(number.adjusted()) for number in exact[:2]))


@_in_decimals
def gammaln(x: Decimal) -> Decimal:
    """log |Gamma(x)|, by the recurrence and Stirling's series."""
    return log_gamma(x)


@_in_decimals
def digamma(x: Decimal) -> Decimal:
    """The derivative of `gammaln`, by the same two steps."""
    steps = Decimal(0)
    while x < 50:
        steps, x = steps + 1 / x, x + 1
    return x.ln() - HALF / x - sum(number / (n * x**n) for n, number in even_bernoulli()) - steps


@_in_decimals
def betaln(a: Decimal, b: Decimal) -> Decimal:
    """log |Gamma(a) Gamma(b) / Gamma(a + b)|."""
    return log_beta(a, b)


@_in_decimals
def log_binom(n: Decimal, k: Decimal) -> Decimal:
    """log(n! / (k! (n - k)!))."""
    return log_choose(n, k)


def _continued_fraction(first: Decimal, terms: Iterable[tuple[Decimal, Decimal]]) -> Decimal:
    """first + n1 / (d1 + n2 / (d2 + ...)) for terms (n, d), by Lentz's method."""
    value, upper, lower = first, first, Decimal(0)
    tolerance = Decimal(10) ** (8 - getcontext().prec)
    for numerator, denominator in terms:
        upper, lower = denominator + numerator / upper, 1 / (denominator + numerator * lower)
        value *= upper * lower
        if abs(upper * lower - 1) < tolerance:
            break
    return value


def _with_complement(log_tail: Decimal) -> tuple[Decimal, Decimal]:
    tail = log_tail.exp()
    return log_tail, -tail if tail < Decimal("1e-20") else (1 - tail).ln()


def _beta_tails(a: Decimal, b: Decimal, x: Decimal, y: Decimal) -> tuple[Decimal, Decimal]:
    """The logarithms of the lower and upper tails (DLMF 8.17.22)."""
    if x * (b + 1) > y * (a + 1):
        return _beta_tails(b, a, y, x)[::-1]

    def terms() -> Iterator[tuple[Decimal, Decimal]]:
        for m in count():
            yield -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)), Decimal(1)
            yield (m + 1) * (b - m - 1) * x / ((a + 2 * m + 1) * (a + 2 * m + 2)), Decimal(1)

    power = a * x.ln() + b * y.ln() - log_beta(a, b)
    return _with_complement(power - (a * _continued_fraction(Decimal(1), terms())).ln())


def _gamma_tails(a: Decimal, x: Decimal) -> tuple[Decimal, Decimal]:
    """The logarithms of the lower and upper tails (DLMF 8.9.1, 8.9.2)."""
    power = a * x.ln() - x - log_gamma(a)
    if x > a + 1:
        fraction = _continued_fraction(x - a + 1, ((m * (a - m), x - a + 2 * m + 1) for m in count(1)))
        return _with_complement(power - fraction.ln())[::-1]
    terms = (((m // 2 if m % 2 == 0 else -(a + m // 2)) * x, a + m) for m in count(1))
    return _with_complement(power - _continued_fraction(a, terms).ln())


def _normal_tails(x: Decimal) -> tuple[Decimal, Decimal]:
    outer_first = _with_complement(HALF.ln() + (_gamma_tails(HALF, x * x / 2)[1] if x else 0))
    return outer_first if x < 0 else outer_first[::-1]


def _bisect(reached: Callable[[Decimal], bool], high: float) -> Decimal:
    """The least positive float up to `high` at which `reached` holds. Floats sort as their bits do."""

    def number(bits: int) -> Decimal:
        return Decimal(struct.unpack("d", struct.pack("q", bits))[0])

    below, above = 0, struct.unpack("q", struct.pack("d", high))[0]
    while above - below > 1:
        middle = (below + above) // 2
        below, above = (below, middle) if reached(number(middle)) else (middle, above)
    return number(above)


betainc = _in_decimals(lambda a, b, x: _beta_tails(a, b, x, 1 - x)[0].exp())
betaincc = _in_decimals(lambda a, b, x: _beta_tails(a, b, x, 1 - x)[1].exp())
log_betainc = _in_decimals(lambda a, b, x: _beta_tails(a, b, x, 1 - x)[0])
log_betaincc = _in_decimals(lambda a, b, x: _beta_tails(a, b, x, 1 - x)[1])
betaincinv = _in_decimals(lambda a, b, p: _bisect(lambda x: _beta_tails(a, b, x, 1 - x)[0] >= p.ln(), 1.0))
betainccinv = _in_decimals(lambda a, b, q: _bisect(lambda x: _beta_tails(a, b, x, 1 - x)[1] <= q.ln(), 1.0))

gammainc = _in_decimals(lambda a, x: _gamma_tails(a, x)[0].exp())
gammaincc = _in_decimals(lambda a, x: _gamma_tails(a, x)[1].exp())
log_gammainc = _in_decimals(lambda a, x: _gamma_tails(a, x)[0])
log_gammaincc = _in_decimals(lambda a, x: _gamma_tails(a, x)[1])
gammaincinv = _in_decimals(lambda a, p: _bisect(lambda x: _gamma_tails(a, x)[0] >= p.ln(), math.inf))
gammainccinv = _in_decimals(lambda a, q: _bisect(lambda x: _gamma_tails(a, x)[1] <= q.ln(), math.inf))

ndtr = _in_decimals(lambda x: _normal_tails(x)[0].exp())
log_ndtr = _in_decimals(lambda x: _normal_tails(x)[0])
ndtri = _in_decimals(
    lambda p: _bisect(lambda z: _normal_tails(z)[1] <= min(p, 1 - p).ln(), 40.0).copy_sign(p - HALF)
)
