import numpy as np
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes
from numpy.testing import assert_array_equal

from statkern._kernels.input.loader import View, read_block
from statkern._kernels.input.readers import transposed
from statkern.input import as_array, view_of
from tests.support import REAL_DTYPES, layouts


def read(view, first_row=0, first_column=0, pivots=None):
    out = np.empty((view.rows - first_row, view.columns - first_column))
    read_block(view, out, first_row, first_column, pivots)
    return out


@pytest.mark.parametrize("dtype", REAL_DTYPES)
@pytest.mark.parametrize("shape", [(1, 1), (70, 1), (33, 3), (3, 70), (19, 17)])
def test_every_dtype_and_layout_reads_the_same(dtype, shape):
    values = np.random.default_rng(0).integers(-100, 100, shape).astype(dtype)
    pivots = np.arange(shape[1], dtype=float)
    for name, array in layouts(values).items():
        assert_array_equal(read(view_of(array)), values.astype(float), name)
        expected = (values.astype(object) - pivots.astype(int).astype(object)).astype(float)
        assert_array_equal(read(view_of(array), pivots=pivots), expected, name)


def test_every_float16_widens_exactly():
    halves = np.arange(2**16, dtype=np.uint16).view(np.float16)
    with np.errstate(invalid="ignore"):
        assert_array_equal(read(view_of(halves))[:, 0], halves.astype(float))


@pytest.mark.parametrize(("dtype", "pivot"), [("i8", 2**62), ("i8", -(2**63)), ("u8", 2**64 - 2048)])
def test_a_pivot_is_subtracted_before_wide_integers_round(dtype, pivot):
    values = np.array([pivot + 1, pivot + 2, pivot + 1001], dtype)
    assert read(view_of(values), pivots=np.array([float(pivot)]))[:, 0].tolist() == [1, 2, 1001]


@given(array_shapes(max_dims=5, max_side=6), st.data())
def test_any_axes_of_a_masked_array_flatten_as_numpy_flattens_them(shape, data):
    rng = np.random.default_rng(1)
    array = np.ma.array(rng.integers(0, 99, shape), mask=rng.random(shape) < 0.2)
    array = array.transpose(data.draw(st.permutations(range(len(shape)))))
    view = view_of(array, data.draw(st.integers(0, len(shape))))
    row, column = data.draw(st.integers(0, view.rows - 1)), data.draw(st.integers(0, view.columns - 1))
    expected = array.astype(float).filled(np.nan).reshape(view.rows, view.columns)
    assert_array_equal(read(view, row, column), expected[row:, column:])


def test_columns_of_different_dtypes_stand_side_by_side():
    columns = [np.array([1, 2], "u1"), np.ma.array([3.5, 4], mask=[0, 1]), np.array([True, False])]
    assert_array_equal(read(View.of_columns(map(view_of, columns))), [[1, 3.5, 1], [2, np.nan, 0]])


@pytest.mark.parametrize("shape", [(4, 3), (3, 4), (12, 13), (130, 9), (9, 130), (300, 21), (5, 700)])
def test_blocks_are_turned_either_way(shape):
    values = np.random.default_rng(0).integers(100, size=shape)
    for dtype in ("f8", ">f8", "f4", "u1"):
        columns = [view_of(column.astype(dtype)) for column in values.T]
        assert_array_equal(read(View.of_columns(columns), 1), values[1:])
        for array in layouts(values.astype(dtype)).values():
            assert_array_equal(read(view_of(array), 1), values[1:])
            assert_array_equal(read(transposed(view_of(array)), 0, 1), values.T[:, 1:])


@pytest.mark.parametrize("step", [2, 3, 5, 40, -1, -2])
def test_strided_series(step):
    values = np.arange(1000.0)[::step]
    assert_array_equal(read(view_of(values), pivots=np.ones(1))[:, 0], values - 1)


@pytest.mark.parametrize("dtype", ["f8", "i4"])
@pytest.mark.parametrize("size", [55, 56, 57, 63, 64, 112, 121, 500])
def test_nulls_at_any_bit_offset(dtype, size):
    values, nulls = np.arange(size + 9).astype(dtype), np.random.default_rng(size).random(size + 9) < 0.3
    for first in (0, 1, 7, 9):
        column = as_array(pa.array(values, mask=nulls)[first : first + size], "x")
        assert_array_equal(column, np.where(nulls, np.nan, values)[first : first + size])
