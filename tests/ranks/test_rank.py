import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import statkern as stk
from statkern.reference import ranks as reference
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, in_chunks, layouts

METHODS = ["average", "min", "max", "dense", "ordinal"]
EXTREMES = [-np.inf, -1.7e308, -5e-324, -0.0, 0.0, 5e-324, 1e-323, 1.7e308, np.inf, np.nan]
SHAPES = {
    "normal": lambda rng, n: rng.normal(size=n),
    "sorted": lambda rng, n: np.arange(n) * -0.1,
    "a few levels": lambda rng, n: rng.integers(7, size=n) * 1.0,
    "short ties": lambda rng, n: rng.integers(n // 6 + 1, size=n) * 1.0,
    "mostly zero": lambda rng, n: rng.normal(size=n) * (rng.random(n) < 0.02),
    "every exponent": lambda rng, n: rng.normal(size=n) * 2.0 ** rng.integers(-1074, 1020, n),
    "neighbouring floats": lambda rng, n: 1 + rng.integers(n + 1, size=n) * 2.0**-52,
    "extremes": lambda rng, n: rng.choice(EXTREMES, n),
    "mostly missing": lambda rng, n: np.where(rng.random(n) < 0.98, np.nan, rng.normal(size=n)),
}


@pytest.mark.any_tier
def test_the_oracle_gives_the_textbook_ranks():
    assert [reference.rank([30, 10, 30, 20, 40], method) for method in METHODS] == [
        [3.5, 1, 3.5, 2, 5],
        [3, 1, 3, 2, 5],
        [4, 1, 4, 2, 5],
        [3, 1, 3, 2, 4],
        [3, 1, 4, 2, 5],
    ]


@given(st.lists(st.floats() | st.sampled_from(EXTREMES), max_size=150), st.sampled_from(METHODS))
def test_any_floats_match_the_oracle(x, method):
    assert_array_equal(stk.rank(x, method, nan_policy="omit"), reference.rank(x, method))


@pytest.mark.parametrize("shape", SHAPES)
def test_sizes_around_each_boundary(shape):
    rng = np.random.default_rng(0)
    for size in [1, 2, 7, 8, 9, 31, 32, 33, 257, 1023, 1024, 32768, 32769, 70_001]:
        x = SHAPES[shape](rng, size)
        for method in METHODS if size < 2000 else ["average", "ordinal", "dense"]:
            expected = scipy.stats.rankdata(x, method, nan_policy="omit")
            assert_array_equal(stk.rank(x, method, nan_policy="omit"), expected)


@pytest.mark.parametrize("size", [5, 100, 40_000])
@pytest.mark.parametrize("method", ["average", "dense"])
def test_one_missing_value_spoils_its_own_column(size, method):
    x = np.random.default_rng(0).integers(size, size=(size, 2)).astype(float)
    x[size // 2, 1] = np.nan
    assert_array_equal(stk.rank(x, method), scipy.stats.rankdata(x, method, axis=0))


@pytest.mark.any_tier
def test_long_columns_on_any_thread_count():
    x = np.random.default_rng(0).permutation(2_200_000).reshape(2, -1).T // 3
    assert_same_bits_on_any_thread_count(lambda: stk.rank(x))
    assert_array_equal(stk.rank(x, axis=None)[:999], np.minimum(3 * x.ravel()[:999] + 2, 2_200_000))


@pytest.mark.parametrize("dtype", [np.int64, np.uint64])
def test_wide_integers_are_compared_exactly(dtype):
    limits, rng = np.iinfo(dtype), np.random.default_rng(0)
    starts = np.array([limits.min, 2**53 - 9, 1_700_000_000_000_000_000, limits.max - 3000], dtype)
    x = rng.choice(starts, 40_000) + rng.integers(3001, size=40_000).astype(dtype)
    expected = scipy.stats.rankdata(x)
    assert_array_equal(stk.rank(x), expected)
    assert_array_equal(
        stk.rank(in_chunks(pa.array([None, *x.tolist()], pa.array(x).type)), nan_policy="omit")[1:], expected
    )


@pytest.mark.any_tier
@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_dtypes_layouts_and_axes(dtype):
    x = np.random.default_rng(0).integers(50, size=(40, 3, 5)).astype(dtype)
    for axis in (None, 0, 1, -1):
        expected = scipy.stats.rankdata(x.astype(float), axis=axis)
        for laid_out in layouts(x).values():
            assert_array_equal(stk.rank(laid_out, axis=axis), expected)


@pytest.mark.any_tier
@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_missing_values_in_tables(table):
    x = table({"a": [3, None, 1], "b": [0.5, 0.5, 0.25]})
    assert_array_equal(stk.rank(x), [[np.nan, 2.5], [np.nan, 2.5], [np.nan, 1]])
    assert_array_equal(stk.rank(x, nan_policy="omit"), [[2, 2.5], [np.nan, 2.5], [1, 1]])
    assert_array_equal(stk.rank(x, axis=1, nan_policy="omit"), [[2, 1], [np.nan, 1], [2, 1]])
    with pytest.raises(ValueError, match="row 1, column 0"):
        stk.rank(x, nan_policy="raise")


@pytest.mark.any_tier
@pytest.mark.parametrize("shape", [(0,), (0, 3), (3, 0)])
@pytest.mark.parametrize("method", METHODS)
def test_empty_input_keeps_its_shape(shape, method):
    assert stk.rank(np.empty(shape), method).shape == shape


@pytest.mark.any_tier
@pytest.mark.parametrize(
    ("x", "options", "message"),
    [
        (["a"], {}, "x must hold real numbers"),
        ([1], {"method": "first"}, "method must be one of"),
        ([1], {"axis": 1}, "axis 1 is out of bounds"),
        ([1], {"axis": 0.5}, "axis must be an integer"),
    ],
)
def test_bad_input_is_named(x, options, message):
    with pytest.raises((TypeError, ValueError), match=message):
        stk.rank(x, **options)
