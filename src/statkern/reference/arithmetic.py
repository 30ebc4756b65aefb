"""What several oracles share: many-digit arithmetic, the gamma function, and the normal density."""

import functools
import math
from collections.abc import Callable, Iterator, Sequence
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from fractions import Fraction
from typing import Any, TypeAlias

Point: TypeAlias = Sequence[float]
Matrix: TypeAlias = Sequence[Sequence[float]]

HALF = Decimal("0.5")
# Nearly equal float64 inputs cancel about 35 digits.
_DIGITS = 60


def _exact(value: Any) -> Any:
    return [_exact(item) for item in value] if hasattr(value, "__len__") else Decimal(float(value))


def in_decimals(
    function: Callable[..., Decimal], digits: Callable[..., int] = lambda *_: 70
) -> Callable[..., float]:
    """Takes floats or nested sequences of them, works to `digits(*arguments)` digits, and returns a float."""

    @functools.wraps(function)
    def rounded(*arguments: Any) -> float:
        exact = _exact(arguments)
        with localcontext(prec=digits(*exact), Emax=MAX_EMAX, Emin=MIN_EMIN):
            return float(function(*exact))

    return rounded


def fraction_log(x: Fraction) -> Fraction:
    if abs(x - 1) < Fraction(1, 10**20):
        return (x - 1) - (x - 1) ** 2 / 2 + (x - 1) ** 3 / 3
    context = Context(_DIGITS)
    return Fraction(context.ln(context.divide(Decimal(x.numerator), Decimal(x.denominator))))


@functools.cache
def _bernoulli(n: int) -> Fraction:
    return -sum(math.comb(n + 1, k) * _bernoulli(k) for k in range(n)) / Fraction(n + 1) if n else Fraction(1)


def even_bernoulli() -> Iterator[tuple[int, Decimal]]:
    return ((n, Decimal(_bernoulli(n).numerator) / _bernoulli(n).denominator) for n in range(2, 42, 2))


def _log_gamma_less_constant(x: Decimal) -> Decimal:
    product = Decimal(1)
    while x < 50:
        product, x = product * x, x + 1
    series = sum(number / (n * (n - 1) * x ** (n - 1)) for n, number in even_bernoulli())
    return (x - HALF) * x.ln() - x + series - abs(product).ln()


@functools.cache
def half_log_2pi() -> Decimal:
    with localcontext(prec=400):
        return -_log_gamma_less_constant(Decimal(1))


def log_gamma(x: Decimal) -> Decimal:
    return Decimal(0) if x in (1, 2) else _log_gamma_less_constant(x) + half_log_2pi()


def log_beta(a: Decimal, b: Decimal) -> Decimal:
    return log_gamma(a) + log_gamma(b) - log_gamma(a + b)


def log_choose(n: Decimal, k: Decimal) -> Decimal:
    return log_gamma(n + 1) - log_gamma(k + 1) - log_gamma(n - k + 1)


def log_normal(row: Point, mean: Point, covariance: Matrix) -> float:
    """The log density, by Gaussian elimination: each column given those before it is a normal of its own."""
    rest = [list(line) for line in covariance]
    gaps = [x - centre for x, centre in zip(row, mean, strict=True)]
    terms = []
    for i, line in enumerate(rest):
        terms.append(gaps[i] ** 2 / line[i] + math.log(2 * math.pi * line[i]))
        for j in range(i + 1, len(rest)):
            slope = line[j] / line[i]
            gaps[j] -= slope * gaps[i]
            rest[j] = [value - slope * above for value, above in zip(rest[j], line, strict=True)]
    return -math.fsum(terms) / 2


def normalise_logs(logs: Sequence[float]) -> tuple[list[float], float]:
    """The shares that these logarithms stand for, and the logarithm of their total."""
    top = max(logs)
    shares = [math.exp(log - top) for log in logs]
    total = math.fsum(shares)
    return [share / total for share in shares], top + math.log(total)
