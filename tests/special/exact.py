"""The special functions in mpmath, for the tests and for `python -m benchmarks.accuracy`."""

import mpmath as mp

from statkern import special


def log_beta(a, b):
    return (mp.loggamma(a) + mp.loggamma(b) - mp.loggamma(a + b)).real


def hypergeometric_fraction(odd, even):
    """1 / (1 + odd(0) / (1 + even(1) / (1 + odd(1) / ...))), from ever deeper tails until two agree."""
    depth, previous = 8, 0
    while True:
        value = 1
        for m in range(depth, 0, -1):
            value = 1 + odd(m - 1) / (1 + even(m) / value)
        if abs(value - previous) < 1e-27 * abs(value):
            return 1 / value
        depth, previous = 2 * depth, value


def beta_tails(a, b, x, y=None):
    """Lower tail, upper tail and x times the density. mpmath.betainc is too slow at large shapes."""
    y = 1 - x if y is None else y
    if x * (b + 1) > y * (a + 1):
        upper, lower, slope = beta_tails(b, a, y, x)
        return lower, upper, slope * x / y
    term = mp.exp(a * mp.log(x) + b * mp.log(y) - log_beta(a, b))
    fraction = hypergeometric_fraction(
        lambda m: -(a + m) * (a + b + m) * x / ((a + 2 * m) * (a + 2 * m + 1)),
        lambda m: m * (b - m) * x / ((a + 2 * m - 1) * (a + 2 * m)),
    )
    return term * fraction / a, 1 - term * fraction / a, term / y


def gamma_tails(a, x):
    term = mp.exp(a * mp.log(x) - x - mp.loggamma(a))
    if x > a + 5:
        upper = term / x * hypergeometric_fraction(lambda m: (m + 1 - a) / x, lambda m: m / x)
        return 1 - upper, upper, term
    fraction = hypergeometric_fraction(
        lambda m: -(a + m) * x / ((a + 2 * m) * (a + 2 * m + 1)),
        lambda m: m * x / ((a + 2 * m - 1) * (a + 2 * m)),
    )
    return term * fraction / a, 1 - term * fraction / a, term


def normal_tails(x):
    return mp.ncdf(x), mp.ncdf(-x), x * mp.npdf(x)


def tail(tails, side):
    return lambda *arguments: tails(*arguments)[side]


def log_tail(tails, side):
    def logarithm(*arguments):
        both = tails(*arguments)
        return mp.log(both[side]) if both[side] < 0.5 else mp.log1p(-both[1 - side])

    return logarithm


def inverse(tails, side, start):
    """Newton's method, from the kernel's answer. It stops on the size of its step, wherever it began."""

    def root(*arguments):
        *shapes, probability = arguments
        x = mp.mpf(float(start(*map(float, arguments))))
        for _ in range(20):
            values = tails(*shapes, x)
            step = (values[side] - probability) / values[2] * (1 if side else -1)
            x *= 1 + step
            if abs(step) < 1e-12:
                return x
        raise ArithmeticError(f"no root near the kernel's for {arguments}")

    return root


FUNCTIONS = {
    "gammaln": lambda x: mp.loggamma(x).real,
    "digamma": mp.digamma,
    "betaln": log_beta,
    "log_binom": lambda n, k: mp.loggamma(n + 1) - mp.loggamma(k + 1) - mp.loggamma(n - k + 1),
    "ndtr": mp.ncdf,
    "log_ndtr": log_tail(normal_tails, 0),
    "ndtri": inverse(normal_tails, 0, special.ndtri),
}
for family, tails in [("betainc", beta_tails), ("gammainc", gamma_tails)]:
    for side, name in enumerate([family, f"{family}c"]):
        FUNCTIONS[name] = tail(tails, side)
        FUNCTIONS[f"log_{name}"] = log_tail(tails, side)
        FUNCTIONS[f"{name}inv"] = inverse(tails, side, getattr(special, f"{name}inv"))


def exact(name, *arguments):
    """The function's value as an mpmath number."""
    # Large arguments cancel their own length in digits. mpmath builds tables for each precision, so use few.
    largest = max(map(abs, arguments))
    with mp.workdps(40 if largest < 1e8 else 50 if largest < 1e18 else 350):
        return FUNCTIONS[name](*(mp.mpf(float(x)) for x in arguments))
