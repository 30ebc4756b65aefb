"""Distances between two points, by the deciding sum."""

import math
from collections.abc import Sequence
from fractions import Fraction


def ordered_sum(terms: Sequence[float]) -> float:
    """Floats added in the documented order, which is that of NumPy's pairwise summation."""
    if len(terms) > 128:
        half = len(terms) // 16 * 8
        return ordered_sum(terms[:half]) + ordered_sum(terms[half:])
    whole = len(terms) // 8 * 8
    s = [0.0] * 8
    for j in range(whole):
        s[j % 8] += terms[j]
    total = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))
    for term in terms[whole:]:
        total += term
    return total


def _scaled(values: Sequence[Fraction]) -> tuple[list[float], int]:
    """Floats of at most about 1, and the power of two that they were divided by."""
    largest = max(map(abs, values))
    exponent = largest.numerator.bit_length() - largest.denominator.bit_length()
    return [float(value / Fraction(2) ** exponent) for value in values], exponent


def unit_vector(point: Sequence[float]) -> list[float]:
    scaled, _ = _scaled([Fraction(value) for value in point])
    inverse_length = 1 / math.sqrt(ordered_sum([value * value for value in scaled]))
    return [value * inverse_length for value in scaled]


def measure(a: Sequence[float], b: Sequence[float], metric: str = "euclidean") -> tuple[Fraction, float]:
    """The deciding sum, which no exponent limits, and the distance."""
    if metric == "cosine":
        total = measure(unit_vector(a), unit_vector(b))[0] if any(a) and any(b) else Fraction(2)
        return total, float(total / 2)
    differences, exponent = _scaled([Fraction(x) - Fraction(y) for x, y in zip(a, b, strict=True)])
    unit = Fraction(2) ** exponent
    if metric == "manhattan":
        total = distance = Fraction(ordered_sum([abs(value) for value in differences])) * unit
    else:
        squares = ordered_sum([value * value for value in differences])
        total, distance = Fraction(squares) * unit**2, Fraction(math.sqrt(squares)) * unit
    return total, float(distance) if distance < 2**1024 else math.inf
