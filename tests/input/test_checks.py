import datetime
from decimal import Decimal
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
from numpy.testing import assert_array_equal

from statkern.input import (
    as_array,
    as_floats,
    as_matrix,
    as_weights,
    check_finite,
    check_integer,
    check_non_negative,
    check_real,
)
from tests.support import layouts


@pytest.mark.parametrize(
    ("value", "error", "cause"),
    [
        (["1", "2"], TypeError, "x must hold real numbers, but holds text"),
        ([1.0, None, "2"], TypeError, "x must hold real numbers, but holds text: '2'"),
        ([1j], ValueError, "Complex data not supported: x"),
        ([1j, None], ValueError, "Complex data not supported: x"),
        (np.array(["2020-01-01"], "M8[D]"), TypeError, "x .* holds dates"),
        ([datetime.date(2020, 1, 1)], TypeError, "x .* holds a date"),
        ([[1, 2], [3]], ValueError, "x is not a rectangular array"),
        ((n for n in range(3)), TypeError, "x is a generator, but this call needs all"),
        ([10**400], ValueError, "x holds a number too large"),
        (scipy.sparse.eye(2), TypeError, "x is a sparse matrix"),
    ],
)
def test_what_is_not_real_numbers_is_refused_by_name(value, error, cause):
    with pytest.raises(error, match=cause):
        as_array(value, "x")


def test_every_kind_of_missing_value_reads_as_nan():
    assert_array_equal(
        as_floats([Fraction(1, 2), None, pd.NA, Decimal("1.5"), True], "x"), [0.5, np.nan, np.nan, 1.5, 1]
    )
    assert_array_equal(as_floats(np.ma.array([1, 2], mask=[1, 0]), "x"), [np.nan, 2])


def test_large_integers_stay_exact_beside_none():
    assert as_array([2**62 + 1, None], "x").tolist() == [2**62 + 1, None]


@pytest.mark.parametrize("shape", [(5, 3), (100_000, 7), (3, 5000)])
def test_the_first_bad_cell_in_row_order_is_named(shape):
    values = np.zeros(shape, np.float32)
    values[-1, 0], values[-2, -1] = np.nan, np.inf
    place = f"X must be finite, but has inf at row {shape[0] - 2}, column {shape[1] - 1}$"
    for array in layouts(values).values():
        with pytest.raises(ValueError, match=place):
            check_finite(array, "X")


@pytest.mark.parametrize("size", [3, 16, 17, 2048, 2051])
def test_float32_is_checked_in_every_place(size):
    for place in {0, size // 2, size - 1}:
        for bad, check in [(np.nan, check_finite), (-np.inf, check_finite), (-1e-45, check_non_negative)]:
            values = np.full(size, np.finfo("f").max)
            check(values, "x")
            values[place] = bad
            with pytest.raises(ValueError, match=f"at index {place}$"):
                check(values, "x")


def test_a_masked_integer_is_missing():
    with pytest.raises(ValueError, match=r"missing value \(NaN\) at index 1"):
        check_finite(np.ma.array([1, 2], mask=[0, 1]), "X")


@pytest.mark.parametrize(
    ("weights", "cause"),
    [([1, -2], "-2.0 at index 1"), ([np.inf, 1], "inf"), ([1, None], "missing"), ([1], "each of 2 rows")],
)
def test_bad_weights(weights, cause):
    with pytest.raises(ValueError, match=f"weights must .*{cause}"):
        as_weights(weights, "weights", 2)


def test_a_matrix_has_two_axes():
    with pytest.raises(ValueError, match=r"X must be 2-D.*shape \(3,\)"):
        as_matrix([1, 2, 3], "X")


def test_options():
    assert check_integer(np.int8(3), "k", 1) == 3
    with pytest.raises(TypeError, match=r"k must be an integer, not 2\.5"):
        check_integer(2.5, "k")
    with pytest.raises(ValueError, match="k must be at least 1 and at most 4, not 5"):
        check_integer(5, "k", 1, 4)
    with pytest.raises(ValueError, match="tol must be a number, not nan"):
        check_real(np.nan, "tol")
