"""Principal components: the exact covariance matrix, diagonalised by Jacobi's rotations in 60 digits."""

import itertools
from collections.abc import Sequence
from decimal import Decimal, localcontext
from fractions import Fraction
from typing import TypeAlias

Rows: TypeAlias = Sequence[Sequence[float]]


def _covariance(rows: Rows) -> list[list[Decimal]]:
    columns = [list(map(Fraction, column)) for column in zip(*rows, strict=True)]
    means = [sum(column, Fraction(0)) / len(rows) for column in columns]
    centred = [[x - mean for x in column] for column, mean in zip(columns, means, strict=True)]
    sums = [[sum(map(Fraction.__mul__, a, b), Fraction(0)) for b in centred] for a in centred]
    return [[Decimal(s.numerator) / (s.denominator * (len(rows) - 1)) for s in row] for row in sums]


def _rotate(matrix: list[list[Decimal]], p: int, q: int, cosine: Decimal, sine: Decimal) -> None:
    pairs = list(zip(matrix[p], matrix[q], strict=True))
    matrix[p] = [cosine * a - sine * b for a, b in pairs]
    matrix[q] = [sine * a + cosine * b for a, b in pairs]


def pca(rows: Rows) -> tuple[list[float], list[list[float]]]:
    """The variances, falling, and the components, each with its largest entry positive."""
    with localcontext(prec=60):
        matrix = _covariance(rows)
        places = range(len(matrix))
        axes = [[Decimal(i == j) for j in places] for i in places]
        negligible = sum(matrix[i][i] for i in places) * Decimal("1e-55")
        while pairs := [
            (p, q) for p, q in itertools.combinations(places, 2) if abs(matrix[p][q]) > negligible
        ]:
            p, q = max(pairs, key=lambda pair: abs(matrix[pair[0]][pair[1]]))
            cotangent = (matrix[q][q] - matrix[p][p]) / (2 * matrix[p][q])
            tangent = (1 / (abs(cotangent) + (cotangent**2 + 1).sqrt())).copy_sign(cotangent)
            cosine = 1 / (tangent**2 + 1).sqrt()
            _rotate(matrix, p, q, cosine, tangent * cosine)
            matrix = [list(column) for column in zip(*matrix, strict=True)]
            _rotate(matrix, p, q, cosine, tangent * cosine)
            _rotate(axes, p, q, cosine, tangent * cosine)
    order = sorted(places, key=lambda i: -matrix[i][i])
    signs = [1 if max(axis, key=abs) > 0 else -1 for axis in axes]
    return [float(matrix[i][i]) for i in order], [[signs[i] * float(x) for x in axes[i]] for i in order]


def transform(row: Sequence[float], mean: Sequence[float], components: Rows) -> list[float]:
    centred = [Fraction(x) - Fraction(m) for x, m in zip(row, mean, strict=True)]
    return [float(sum(x * Fraction(c) for x, c in zip(centred, axis, strict=True))) for axis in components]
