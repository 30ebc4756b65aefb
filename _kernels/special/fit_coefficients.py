"""Prints the coefficients that the special functions use, each set under its function's name.

The build does not run this. It needs mpmath.
"""

import textwrap
from fractions import Fraction

import mpmath as mp

mp.mp.dps = 90
HALF = mp.mpf(0.5)


def show(name, *coefficient_sets, error=0):
    print(f"{name}: error {float(error):.1e}")
    for coefficients in coefficient_sets:
        print(textwrap.fill(", ".join(repr(float(value)) for value in coefficients), 100))


def fit(name, function, low, high, terms, denominator_terms=1, stretch=lambda t: t):
    """Least relative squares at Chebyshev points, which is close to minimax.

    A denominator is found by the iteration of Sanathanan and Koerner (1963).
    """
    count = 3 * (terms + denominator_terms) // 2 * 2
    angles = [mp.pi * (i + HALF) / count for i in range(count)]
    points = [stretch(low + (high - low) * mp.sin(angle / 2) ** 2) for angle in angles]
    values = [function(x) for x in points]
    divisors = [(1 + abs(x)) ** (denominator_terms - 1) for x in points]
    for _ in range(4 if denominator_terms > 1 else 1):
        rows = [
            [x**k / (y * d) for k in range(terms)] + [-(x**k) / d for k in range(1, denominator_terms)]
            for x, y, d in zip(points, values, divisors, strict=True)
        ]
        solution = list(mp.lu_solve(mp.matrix(rows), mp.matrix([1 / d for d in divisors])))
        top, bottom = solution[:terms], [1, *solution[terms:]]
        divisors = [mp.fsum(c * x**k for k, c in enumerate(bottom)) for x in points]
    tops = [mp.fsum(c * x**k for k, c in enumerate(top)) for x in points]
    error = max(abs(t / (d * y) - 1) for t, d, y in zip(tops, divisors, values, strict=True))
    show(name, *([top, bottom] if denominator_terms > 1 else [top]), error=error)


def stirling_series(z):
    x = 1 / mp.sqrt(z)
    return x * (mp.loggamma(x) - (x - HALF) * mp.log(x) + x - mp.log(2 * mp.pi) / 2)


def digamma_series(z):
    x = 1 / mp.sqrt(z)
    return (mp.log(x) - 1 / (2 * x) - mp.digamma(x)) / z


def hazard_excess(z):
    return mp.exp(-z * z / 2) / mp.ncdf(-z) - mp.sqrt(2 * mp.pi) * z


def central_quantile(u):
    q = mp.sqrt(mp.mpf(0.1875) - u)
    return mp.sqrt(2) * mp.erfinv(2 * q) / q


def tail_quantile_deficit(r):
    """r - z, where the normal tail beyond z is exp(-r^2 / 2)."""
    return r - mp.findroot(lambda z: mp.log(mp.ncdf(-z)) + r * r / 2, r - 1 / r)


def uniform_expansion(terms):
    """Solves h - w h' = h^3 + alpha w h^2 - beta w^2 h in powers of w, with alpha^2 = 1 - 4 beta.

    Each coefficient is a polynomial in beta, times alpha if its power of w is odd.
    """

    def add(total, weight, factors):
        product = {0: Fraction(weight)}
        for factor in factors:
            product, earlier = {}, product
            for i, u in earlier.items():
                for j, v in factor.items():
                    product[i + j] = product.get(i + j, 0) + u * v
        for i, u in product.items():
            total[i] = total.get(i, 0) + u

    def alpha_squared(i, j):
        return {0: 1, 1: -4} if i % 2 and j % 2 else {0: 1}

    h, square = [{0: 1}], [{0: 1}]
    for k in range(1, terms + 1):
        inner, right = {}, {}
        for i in range(1, k):
            add(inner, 1, [h[i], h[k - i], alpha_squared(i, k - i)])
            add(right, 1, [h[i], square[k - i], alpha_squared(i, k - i)])
        add(right, 1, [inner])
        add(right, 1, [square[k - 1], alpha_squared(1, k - 1)])
        if k > 1:
            add(right, -1, [h[k - 2], {1: 1}])
        h.append({i: -u / (k + 2) for i, u in right.items()})
        add(inner, 2, [h[k]])
        square.append(inner)
    return [[g[i] for i in range(len(g))] for g in h[1:]]


if __name__ == "__main__":
    root = mp.findroot(mp.digamma, 1.46)
    fit("wide_atanh_series", lambda z: (2 * mp.atanh(mp.sqrt(z)) / mp.sqrt(z) - 2) / z, 0, 0.36, 17)
    fit("log_gamma_near_two", lambda t: mp.loggamma(2 + t) / t, -0.5, 0.5, 18)
    fit("stirling_series", stirling_series, 0, 1 / 64, 7)
    fit("digamma_series", digamma_series, 0, 1 / 64, 6)
    show("digamma_root", [root, root - float(root)])
    fit("digamma_near_root", lambda t: (t + 1.5) * mp.digamma(t + 1.5) / (t + 1.5 - root), -0.5, 0.5, 17)
    fit("sin_pi", lambda z: mp.sinpi(mp.sqrt(z)) / mp.sqrt(z), 0, 0.25, 9)
    fit("tail_ratio", hazard_excess, 0, 1, 11, 12, lambda t: 4 * t / (1 - t))
    fit("central_quantile", central_quantile, 0, 0.1875, 9, 9)
    fit("near_tail_quantile", lambda u: tail_quantile_deficit(u + 2.25), 0, 5.75, 8, 9)
    fit("far_tail_quantile", lambda u: tail_quantile_deficit(u + 8), 0, 31, 8, 8)
    show("uniform_expansion", *uniform_expansion(14))
