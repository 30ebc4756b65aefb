import datetime
import pickle
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from statkern.input import encode_labels, find_labels, levels_from_state, levels_to_state, merge_labels
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, in_chunks, layouts

pytestmark = pytest.mark.any_tier


def assert_encodes(value, cells):
    """`cells` are the same labels as Python values, with None where one is missing."""
    levels, codes = encode_labels(value, "y", allow_missing=True)
    expected = sorted(set(cells) - {None})
    places = {cell: place for place, cell in enumerate(expected)}
    assert levels.tolist() == expected
    assert codes.tolist() == [places.get(cell, -1) for cell in cells]


@pytest.mark.parametrize("dtype", [*REAL_DTYPES, "U1", "U3", "U9", "S3", "S12", "M8[D]", "m8[s]"])
def test_every_dtype_and_layout(dtype):
    values = np.random.default_rng(0).integers(-120, 120, 700).astype(dtype)
    for array in layouts(values).values():
        assert_encodes(array, values.tolist())
    masked = np.ma.array(values, mask=np.arange(700) % 5 == 0)
    assert_encodes(masked, masked.tolist())
    assert_encodes(values[:0], [])


@pytest.mark.parametrize("rows", [1, 511, 512, 513, 2049, 70_000])
@pytest.mark.parametrize("spread", [1, 1000, 2**46])
def test_tables_grow_and_change_their_kind(rows, spread):
    drawn = np.random.default_rng(rows).integers(-rows, rows, rows) * spread
    for values in (drawn, np.sort(drawn), np.sort(drawn // (50 * spread))[::-1]):
        levels, codes = encode_labels(values, "y")
        assert_array_equal(levels, np.unique(values))
        assert_array_equal(levels[codes], values)


def test_the_ends_of_the_integers():
    for cells in (
        [2**63 - 1, 2**63 - 2],
        [-(2**63), 2**63 - 1, 0],
        [2**64 - 1, 0],
        [2**64 - 1, 2**64 - 2, -1],
    ):
        assert_encodes(cells, cells)
    assert_encodes([2**53 + 1, 2**53, 0.5, None], [2**53 + 1, 2**53, 0.5, None])


@given(st.lists(st.none() | st.text("a\0é", max_size=3) | st.text("ab", max_size=20).map("prefix: ".__add__)))
def test_text_in_every_form(cells):
    plain = pa.array(cells, pa.string())
    arrow = [plain.cast(kind) for kind in (pa.string(), pa.large_string(), pa.string_view())]
    arrow += [plain.dictionary_encode(), plain.dictionary_encode(null_encoding="encode")]
    own_dictionaries = pa.chunked_array([part.dictionary_encode() for part in in_chunks(plain).chunks])
    others = [pl.Series(cells, dtype=kind) for kind in (pl.String, pl.Categorical)]
    others += [pd.Series(cells, dtype=kind) for kind in (object, "str", "string[python]")]
    others += [cells, np.array(cells, np.dtypes.StringDType(na_object=None)), own_dictionaries]
    for form in [*arrow, *map(in_chunks, arrow), *others]:
        assert_encodes(form, cells)


def test_much_text():
    cells = [
        f"{number:0{number % 23}}" for number in np.random.default_rng(0).integers(0, 30_000, 50_000).tolist()
    ]
    for form in (in_chunks(pa.array(cells)), pl.Series(cells), pd.Series(cells, dtype="category")):
        assert_encodes(form, cells)


@pytest.mark.parametrize(
    "cells",
    [
        [True, None, False, True],
        [3, None, -1, 3],
        [0.5, None, -1.0, 0.5],
        [b"a\0", None, b"a", b""],
        [datetime.date(2020, 1, 2), None, datetime.date(1999, 1, 1)],
        [datetime.datetime(2020, 1, 2, 3), None, datetime.datetime(1999, 1, 1)],
        [datetime.timedelta(2), None, datetime.timedelta(1)],
        [None, None],
    ],
)
def test_nullable_columns(cells):
    arrow = pa.array(cells * 20)
    for form in (cells * 20, arrow, in_chunks(arrow), pl.Series(cells * 20), pd.Categorical(cells * 20)):
        assert_encodes(form, cells * 20)
    levels = encode_labels(arrow, "y", allow_missing=True)[0]
    restored = levels_from_state(pickle.loads(pickle.dumps(levels_to_state(levels))), "levels")
    assert restored.tolist() == levels.tolist()


def test_equal_values_are_one_label():
    assert_encodes(np.array([-0.0, 0.0, np.nan, -np.nan, np.inf]), [0, 0, None, None, np.inf])
    assert not np.signbit(encode_labels(np.array([-0.0]), "y")[0][0])
    assert_encodes(["a", float("nan"), pd.NA, np.str_("a")], ["a", None, None, "a"])
    assert_encodes(pa.array([Decimal("0.10"), Decimal(2), Decimal("0.1")]), [0.1, 2, 0.1])
    assert_encodes(pa.array([Decimal(10**30), Decimal(10**30 + 1)]), [10**30, 10**30 + 1])
    noon = pd.Series(pd.to_datetime(["2020-01-01 12:00"]).tz_localize("Etc/GMT-2"))
    for form in (noon, pa.array(noon), noon.astype(object), noon.astype("category")):
        assert encode_labels(form, "y")[0][0] == np.datetime64("2020-01-01T10:00")


def test_several_columns():
    rng = np.random.default_rng(0)
    first, second = np.sort(rng.integers(0, 900, 3000)), np.sort(rng.integers(0, 70, 3000)).astype(str)
    third = np.where(rng.random(3000) < 0.1, np.nan, rng.integers(0, 3, 3000))
    rows = list(zip(first.tolist(), second.tolist(), third.tolist(), strict=True))
    data = {"a": first, "b": second, "c": third}
    for form in (data, tuple(data.values()), pd.DataFrame(data), pl.DataFrame(data, nan_to_null=True), rows):
        assert_encodes(form, [None if np.isnan(row[2]) else row for row in rows])
    assert_encodes(np.array([[1, 2], [1, 2], [0, 5]]), [(1, 2), (1, 2), (0, 5)])


def test_codes_do_not_depend_on_threads():
    values = np.random.default_rng(0).integers(0, 300, (2, 200_000))
    assert_same_bits_on_any_thread_count(lambda: encode_labels(tuple(values), "y")[1])


def test_labels_are_matched_by_value():
    known = np.array([5, 2**53 + 1, 1])
    assert find_labels([1.0, 2.0**53, None, 5.0], "y", known).tolist() == [2, -1, -1, 0]
    assert find_labels(pl.Series(["b", "c"]), "y", np.array(["a", "b"])).tolist() == [1, -1]
    levels, old, new = merge_labels(np.array(["b", "d"]), np.array(["a", "d"], object), "y")
    assert (levels.tolist(), old.tolist(), new.tolist()) == (["a", "b", "d"], [1, 2], [0, 2])
    with pytest.raises(TypeError, match="y holds text, but the earlier labels were numbers"):
        find_labels(["1"], "y", known)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (["a", None], "y has a missing label .* at index 1"),
        (["a", 1], "y must hold labels of one kind"),
        ([{}], "y must hold numbers, text or dates"),
        ([object()], "y must hold numbers, text or dates"),
        (np.array([1j]), "y must hold numbers, text or dates"),
        (pa.table({"a": [[1]]}), "column 'a' of y must hold numbers, text or dates"),
        ("abc", "y must be a column or several columns"),
        (np.zeros((2, 2, 2)), "y must be a column or several columns"),
        (([1, 2], [1]), "column 1 of y has 1 rows, not 2"),
        ([(1, 2), (1,)], "y has rows of different lengths"),
        ([Decimal("0.10000000000000000001")], "more digits than float64"),
    ],
)
def test_bad_labels_are_refused(value, message):
    with pytest.raises((TypeError, ValueError), match=message):
        encode_labels(value, "y")
