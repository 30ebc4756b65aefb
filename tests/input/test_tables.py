import copy
import tracemalloc
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.dataset
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import statkern as stk
from statkern._kernels.input.loader import read_block
from statkern.input import (
    as_array,
    as_floats,
    as_matrix,
    as_weights,
    batches_of,
    check_finite,
    column_names,
    is_stream,
    match_columns,
    view_of,
)
from tests.support import in_chunks, run_python

pytestmark = pytest.mark.any_tier

NUMBER_TYPES = [
    *map(pa.type_for_alias, ["i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8", "f2", "f4", "f8", "bool"]),
    pa.decimal32(7, 2),
    pa.decimal64(15, 3),
    pa.decimal128(38, 20),
    pa.decimal256(70, 25),
]


def read(value, row_axes=1, first_row=0, pivot=None):
    view = view_of(as_array(value, "x"), row_axes)
    out = np.empty((view.rows - first_row, view.columns))
    read_block(view, out, first_row, 0, None if pivot is None else np.full(view.columns, float(pivot)))
    return out


@pytest.mark.parametrize("kind", NUMBER_TYPES, ids=str)
@pytest.mark.parametrize("null_share", [0, 0.2, 1])
def test_every_arrow_number_reads_as_the_plain_array(kind, null_share):
    rng = np.random.default_rng(0)
    values, nulls = rng.integers(0, 2 if kind == pa.bool_() else 100, 400), rng.random(400) < null_share
    column = pa.array(values, mask=nulls).cast(pa.float64()).cast(kind)
    expected = np.where(nulls, np.nan, values)
    for form in (column, in_chunks(column), pc.run_end_encode(column)):
        assert_array_equal(read(form)[:, 0], expected)
        assert_array_equal(read(form[13:], first_row=70, pivot=3)[:, 0], expected[83:] - 3)
        assert_array_equal(as_floats(form, "x"), expected)


@given(st.lists(st.none() | st.decimals(-(10**10), 10**10, places=4), min_size=1))
def test_decimals_round_as_python_rounds_them(values):
    expected = [np.nan if value is None else float(value) for value in values]
    assert_array_equal(read(pa.array(values, pa.decimal128(20, 4)))[:, 0], expected)


def test_long_decimals_keep_their_sign_and_size():
    values = [Decimal("-12345678901234567890123456.789"), Decimal(2**63), Decimal(-(2**64)), Decimal("0.001")]
    for kind in (pa.decimal128(38, 3), pa.decimal256(60, 12)):
        assert read(pa.array(values, kind))[:, 0].tolist() == list(map(float, values))


def test_each_chunk_may_have_its_own_dictionary():
    first = pa.array([5, None, 7, 5]).dictionary_encode()
    second = pa.array([None, 9, 5]).dictionary_encode(null_encoding="encode")
    expected = [np.nan, 7, 5, np.nan, 9, 5]
    assert_array_equal(as_floats(pa.chunked_array([first[1:], second]), "x"), expected)
    assert_array_equal(as_floats(second, "x"), expected[3:])
    assert_array_equal(as_floats(pd.Series(expected, dtype="category"), "x"), expected)


def test_wide_integers_stay_exact():
    values = [2**62 + 1, None, 2**62 + 3]
    column, nullable = pa.array(values), pd.Series(values, dtype="Int64")
    categorical = pd.Categorical.from_codes([0, -1, 1], values[::2])
    for form in (column, column.dictionary_encode(), pl.Series(values), nullable, categorical):
        assert_array_equal(read(form, pivot=2**62)[:, 0], [1, np.nan, 3])
    table = as_array(pa.table({"a": values[::2], "b": values[::2]}), "x")
    assert np.asarray(table).tolist() == [[2**62 + 1] * 2, [2**62 + 3] * 2]
    assert read(table.T, pivot=2**62).tolist() == [[1, 3], [1, 3]]


DATA = {"a": [1, 2, None, 4, 5], "b": [0.5, None, 2.5, 3.5, 4.5], "c": [True, False, True, None, False]}
PLAIN = np.array(list(DATA.values()), float).T
TABLE = pa.table(DATA)
CHUNKED = pa.concat_tables([TABLE[:2], TABLE[2:]])
FRAMES = {
    "chunks": lambda: CHUNKED,
    "Arrow": lambda: TABLE,
    "batch": lambda: TABLE.to_batches()[0],
    "struct": lambda: TABLE.to_struct_array(),
    "reader": lambda: TABLE.to_reader(2),
    "data set": lambda: pyarrow.dataset.dataset(TABLE),
    "DuckDB": lambda: duckdb.connect().from_arrow(TABLE),
    "polars": lambda: pl.DataFrame(DATA),
    "pandas": lambda: pd.DataFrame(DATA),
    "pandas, nullable": lambda: pd.DataFrame(DATA).convert_dtypes(),
    "pandas, Arrow": lambda: TABLE.to_pandas(types_mapper=pd.ArrowDtype),
}


@pytest.mark.parametrize("make", FRAMES.values(), ids=FRAMES)
def test_every_frame_reads_as_the_plain_array(make):
    assert_array_equal(read(make()), PLAIN)
    assert_array_equal(np.concatenate([as_matrix(batch, "X") for batch in batches_of(make())]), PLAIN)
    assert_array_equal(read(match_columns(make(), "X", ["c", "a", "b"])), PLAIN[:, [2, 0, 1]])
    with pytest.raises(ValueError, match=r"missing value \(NaN\) at row 1, column 1"):
        check_finite(as_matrix(make(), "X"), "X")


@pytest.mark.parametrize("row_axes", [0, 1, 2])
def test_a_table_flattens_and_turns_as_an_array_does(row_axes):
    columns = as_array(CHUNKED, "X")
    for ours, plain in [
        (columns, PLAIN),
        (np.moveaxis(columns, 1, 0), PLAIN.T),
        (columns[:, 0], PLAIN[:, 0]),
    ]:
        first = min(row_axes, 1) * 2
        assert_array_equal(read(ours, row_axes, first, 1), read(plain, row_axes, first, 1))


KEYS = np.s_[
    1, -1, 1:4, 4:1, ::2, ::-1, [3, 0], PLAIN[:, 0] > 1, ..., None, (1, 2), np.s_[:, 1], np.s_[2:, [2, 0]]
]


@pytest.mark.parametrize("key", [*KEYS, ([0, 1], [1, 2]), np.s_[:, :0], np.s_[[4, 0], 1:]], ids=str)
def test_a_table_is_indexed_as_an_array_is(key):
    assert_array_equal(np.asarray(as_array(CHUNKED, "X")[key]), PLAIN[key], strict=True)


def test_a_table_answers_what_else_is_asked_of_an_array():
    columns = as_array(CHUNKED, "X")
    assert (columns.shape, columns.ndim, columns.size, columns.dtype) == ((5, 3), 2, 15, np.float64)
    assert_array_equal(2 * columns - 1, 2 * PLAIN - 1)
    assert_array_equal(columns.T[1:, 2], PLAIN.T[1:, 2])
    assert_array_equal(columns.ravel(), PLAIN.ravel())
    assert_array_equal(columns[:, 0][:, None], PLAIN[:, :1])
    assert_array_equal(copy.deepcopy(columns), PLAIN)
    narrow = pa.table({"a": pa.array([1.5], pa.float32()), "b": [True]})
    assert np.asarray(as_array(narrow, "X")).dtype == np.float32
    assert read(TABLE[:0]).shape == (0, 3)
    assert_array_equal(as_weights(in_chunks(pa.array([1, 2, 3])), "weights", 3), [1, 2, 3])


def test_a_column_of_vectors_is_a_matrix():
    vectors = np.arange(12, dtype=np.float32).reshape(4, 3)
    assert_array_equal(as_matrix(pl.Series(vectors)[1:], "X"), vectors[1:], strict=True)


def test_nothing_is_copied():
    values = np.arange(10**6)
    nullable = pa.array(values, mask=values % 7 == 0)
    frames = [
        pd.DataFrame({"a": values, "b": values / 2, "c": pd.array(values, "Int64")}),
        pd.DataFrame(values.reshape(-1, 100)),
        pa.table({"a": in_chunks(nullable), "b": nullable.cast(pa.decimal128(20, 0))}),
        pl.DataFrame({"a": nullable, "b": values > 5}),
    ]
    before = pa.total_allocated_bytes()
    tracemalloc.start()
    views = [view_of(as_matrix(frame, "X")[1:]) for frame in frames]
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak + pa.total_allocated_bytes() - before < 500_000
    assert [view.rows + 1 for view in views] == list(map(len, frames))


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize(("cell", "held"), [("x", "text"), (pd.Timestamp("2020-01-01"), "dates")])
def test_a_column_that_is_not_numbers_is_named(frame, cell, held):
    with pytest.raises(TypeError, match=f"column 'b' of X must hold real numbers, but holds {held}"):
        as_matrix(frame({"a": [1], "b": [cell]}), "X")


def test_a_changed_schema_is_refused_naming_the_column():
    with pytest.raises(ValueError, match="batch lacks column 'd'"):
        match_columns(TABLE, "batch", ["a", "b", "d"])
    with pytest.raises(ValueError, match="batch has column 'c', which the earlier data lacked"):
        match_columns(TABLE, "batch", ["a", "b"])
    assert match_columns(PLAIN, "batch", ["a", "b", "c"]) is PLAIN


def test_column_names():
    for kind in FRAMES.keys() - {"struct"}:
        assert column_names(FRAMES[kind]()) == ["a", "b", "c"], kind
    for value in (PLAIN, [[1]], pd.DataFrame(PLAIN), pd.Series([1], name="a"), pa.array([1])):
        assert column_names(value) is None


def test_a_stream_is_read_no_further_than_asked():
    batch, given_out = pa.record_batch({"a": np.arange(100_000)}), []
    source = (given_out.append(index) or batch for index in range(50))
    reader = pa.RecordBatchReader.from_batches(batch.schema, source)
    assert is_stream(reader)
    assert len(next(batches_of(reader))) == 100_000 * len(given_out) < 500_000


@pytest.mark.parametrize("kind", ["Float32", "Float64", "Int8", "UInt16", "Int32", "Int64", "UInt64"])
@pytest.mark.parametrize("cells", [[3, 1, 2], [3, None, 2], [None, None]])
def test_short_and_long_series_read_alike(kind, cells):
    short, long = (as_array(pl.Series(cells * n, dtype=getattr(pl, kind)), "x") for n in (1, 20_000))
    assert_array_equal(short, np.asarray(long)[: len(cells)], strict=True)


@pytest.mark.parametrize("rows", [3, 2730, 2731, 10_922, 10_923])
@pytest.mark.parametrize("make", [pa.table, pa.record_batch, pl.DataFrame, pd.DataFrame])
def test_frames_read_alike_on_both_sides_of_the_longest_copy(make, rows):
    whole = np.arange(rows + 2)
    for start, dtypes in [(0, "f4 i1 u1"), (0, "i8 i4 u2"), (0, "f8 i8 ?"), (2**60, "i8 f8 u8")]:
        columns = {name: (start + whole % 100).astype(name) for name in dtypes.split()}
        frame, expected = make(columns)[2:], np.column_stack(list(columns.values()))[2:]
        assert_array_equal(np.asarray(as_array(frame, "X")), expected, strict=True)
        assert_array_equal(np.asarray(as_array(frame, "X")[1:, 1]), expected[1:, 1])
        assert_array_equal(read(frame, pivot=start)[:, 0], whole[2:] % 100)


def test_an_imported_column_is_read_only_and_outlives_its_container():
    before = pa.total_allocated_bytes()
    array = as_array(pc.add(pa.array(np.arange(50_000)), 1)[3:], "x")
    view = view_of(as_array(pc.add(in_chunks(pa.array([1, None] * 50)), 1), "x"))
    assert not array.flags.writeable
    assert pa.total_allocated_bytes() - before >= array.nbytes
    assert_array_equal(array, np.arange(4, 50_001))
    del array, view
    assert pa.total_allocated_bytes() <= before


def test_numbers_that_stand_for_something_else_are_not_read_as_plain():
    periods = pa.table(pd.DataFrame({"a": pd.period_range("2020", periods=2, freq="Y")}))
    for value in (
        periods,
        periods["a"],
        pl.Series([1, 2]).cast(pl.Date),
        pl.Series(["a"], dtype=pl.Categorical),
    ):
        with pytest.raises(TypeError, match="must hold real numbers"):
            as_array(value, "x")
    for dtype in (pl.Object, pl.Int128):
        series = pl.Series([1, 2], dtype=dtype)
        assert stk.mean(series) == stk.mean(series.to_frame()) == 1.5


def test_a_null_row_of_a_struct_is_missing_in_every_field():
    rows = pa.array([{"a": 1, "b": 2}, None, {"a": 3, "b": 4}])
    assert_array_equal(read(rows), [[1, 2], [np.nan, np.nan], [3, 4]])
    assert_array_equal(read(rows[2:]), [[3, 4]])


def test_a_null_does_not_round_the_wide_integers_of_a_short_series():
    assert stk.var(pl.Series([2**60 + 1, None, 2**60 + 3]), nan_policy="omit") == 1


@pytest.mark.parametrize("repeats", [1, 5000])
@pytest.mark.parametrize(
    ("gapped", "complete"),
    [
        (pd.Categorical([None, 0, 1]), [1, 1, 0]),
        (pd.Categorical([None, False, True]), [True, True, False]),
        (pd.arrays.SparseArray([np.nan, 0, 1], dtype=pd.SparseDtype(int, np.nan)), [1, 1, 0]),
    ],
)
def test_gaps_stay_missing_beside_a_column_whose_dtype_has_none(gapped, complete, repeats):
    frame = pd.DataFrame({"a": gapped, "b": complete}).iloc[[0, 1, 2] * repeats]
    assert_array_equal(read(frame), [[np.nan, 1], [0, 1], [1, 0]] * repeats)


def test_long_doubles_do_not_round_the_wide_integers_beside_them():
    frame = pd.DataFrame({"a": np.array([0, 4], np.longdouble), "b": [2**60 + 1, 2**60 + 3]})
    assert_array_equal(stk.var(frame, axis=0), [4, 1])


def test_pandas_and_polars_need_no_pyarrow():
    finished = run_python("""
        import sys
        sys.modules["pyarrow"] = None
        import pandas as pd, polars as pl
        from statkern.input import as_floats
        frame = pd.DataFrame({"a": [1, 2], "b": pd.array([None, 3], "Int8"), "c": pd.Categorical([4, 5])})
        print(as_floats(frame, "X").tolist(), as_floats(pl.DataFrame({"a": [1, None]}), "X").tolist())
    """)
    assert finished.stdout.strip() == "[[1.0, nan, 4.0], [2.0, 3.0, 5.0]] [[1.0], [nan]]", finished.stderr
