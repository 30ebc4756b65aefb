import datetime
import math
import pickle
from collections import Counter

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.reference import labels as reference
from tests.support import assert_same_bits_on_any_thread_count, in_chunks

pytestmark = pytest.mark.any_tier


@pytest.mark.parametrize(("rows", "levels"), [(100, 5), (600_001, 3), (600_001, 5000), (300_000, 10**6)])
def test_counts_are_numpys(rows, levels):
    rng = np.random.default_rng(0)
    values, weights = rng.integers(0, levels, rows), rng.integers(1, 4, rows)
    labels, codes, expected = np.unique(values, return_inverse=True, return_counts=True)
    counts = stk.Counts().update(values)
    assert_array_equal(counts.labels, labels, strict=True)
    assert_array_equal(counts.counts, expected, strict=True)
    assert_array_equal(stk.Counts().update(values, weights).counts, np.bincount(codes, weights), strict=True)


def test_weights_are_summed_without_drift_and_zero_removes_a_row():
    assert stk.Counts().update(np.zeros(10**6), np.full(10**6, 0.1)).counts.tolist() == [
        math.fsum([0.1] * 10**6)
    ]
    counts = stk.Counts().update(["a", "b", None], [2, 0, 0])
    assert (counts.to_dict(), counts.count, counts.weight_sum, counts.missing) == ({"a": 2}, 1, 2, 0)


def test_batches_are_matched_by_value():
    text = stk.Counts().update(np.array(["b", "a"])).update(pd.Categorical(["c", "b"], ["z", "c", "b"]))
    assert (text + stk.Counts().update(pl.Series(["a"]))).to_dict() == {"a": 2, "b": 2, "c": 1}
    numbers = stk.Counts().update(np.array([2**53 + 1, 1])).update(np.array([2.0**53, 1.0])).update([True])
    assert numbers.to_dict() == {1: 3, 2**53: 1, 2**53 + 1: 1}
    assert pickle.loads(pickle.dumps(numbers)).to_dict() == numbers.to_dict()
    with pytest.raises(TypeError, match="labels holds numbers, but the earlier labels were text"):
        text.update([1])


def test_columns_are_matched_by_name():
    counts = stk.Counts().update(pd.DataFrame({"a": [1, 2], "b": ["x", "y"]}))
    counts.update(pl.DataFrame({"b": ["y"], "a": [2]})).push((1, "z"))
    assert counts.to_dict() == {(1, "x"): 1, (1, "z"): 1, (2, "y"): 2}
    for batch, message in [
        ({"a": [1], "c": ["x"]}, "labels lacks column 'b'"),
        ({"a": ["1"], "b": ["x"]}, "column 'a' of labels holds text, but the earlier labels were numbers"),
        ([1], "labels has 1 columns, but the earlier data had 2"),
    ]:
        with pytest.raises((TypeError, ValueError), match=message):
            counts.update(batch)
    assert counts.count == 4


def test_a_stream_is_counted_whole_or_not_at_all():
    counts = stk.Counts().update(duckdb.connect().sql("select range % 3 as n from range(300000)"))
    assert counts.to_dict() == dict.fromkeys(range(3), 100_000)
    with pytest.raises(ValueError, match="lacks column 'n'"):
        counts.update(iter([pa.table({"n": [1]}), pa.table({"m": [1]})]))
    assert counts.count == 300_000


def test_an_iterator_may_give_single_labels():
    assert stk.Counts().update(iter(["a", "b", ["a", "c"], "a"])).to_dict() == {"a": 3, "b": 1, "c": 1}
    assert stk.Counts().update(zip("aa", [1, 1], strict=True)).to_dict() == {("a", 1): 2}


def test_many_pushes_and_small_batches():
    values = np.random.default_rng(0).integers(0, 3000, 10_000).tolist()
    pushed, batched = stk.Counts(), stk.Counts()
    for value in values:
        pushed.push(value)
    for first in range(0, 10_000, 50):
        batched.update(values[first : first + 50])
    assert pushed.to_dict() == batched.to_dict() == Counter(values)
    with pytest.raises(TypeError, match="holds text"):
        pushed.push("1")


def test_missing_labels_are_counted_apart():
    propagating, omitting = (stk.Counts(policy).update(["a", None, "b"]) for policy in ("propagate", "omit"))
    assert (propagating.to_dict(), propagating.count, propagating.missing) == ({"a": 1, "b": 1}, 2, 1)
    assert math.isnan(propagating.entropy())
    assert omitting.entropy(base=2) == 1
    strict = stk.Counts("raise")
    strict.push(1.0)
    with pytest.raises(ValueError, match="has a missing label at index 0"):
        strict.push(math.nan)
    assert math.isnan(stk.Counts().entropy())


def test_a_contingency_table_reads_as_the_functions_do():
    x, y = ["b", "a", "a", "b", "c", "a"], [1, 1, 2, 1, 2, 2]
    pairs = stk.Contingency().update(x[:2], y[:2]).update(x[2:], y[2:])
    assert_array_equal(pairs.table, [[1, 2], [2, 0], [0, 1]], strict=True)
    assert (pairs.x_labels.tolist(), pairs.y_labels.tolist()) == (["a", "b", "c"], [1, 2])
    assert [part.tolist() for part in pairs.pairs()] == [["a", "a", "b", "c"], [1, 2, 1, 2], [1, 2, 2, 1]]
    assert_allclose(pairs.conditional(given="x"), [[1 / 3, 2 / 3], [1, 0], [0, 1]])
    assert_allclose(pairs.conditional(given="y"), pairs.table / 3)
    assert pairs.mutual_information() == pytest.approx(stk.mutual_information(x, y), rel=1e-14)
    assert pairs.conditional_entropy() == pytest.approx(stk.conditional_entropy(x, y), rel=1e-14)
    assert pairs.conditional_entropy("x") == pytest.approx(stk.conditional_entropy(y, x), rel=1e-14)
    assert pairs.joint_entropy() == pytest.approx(stk.label_entropy(x, y), rel=1e-14)
    again = stk.Contingency.from_table(pd.crosstab(pd.Series(x), pd.Series(y))).update(x, y)
    assert_array_equal(again.table, 2 * pairs.table, strict=True)


def test_several_columns_on_either_side():
    x, y = {"a": [1, 1, 2], "b": ["u", "v", "u"]}, {"c": [0, 0, 1], "d": [5, 6, 6]}
    pairs = stk.Contingency().update(x, y).update(dict(reversed(x.items())), dict(reversed(y.items())))
    assert_array_equal(pairs.table, 2 * np.eye(3))
    assert pairs.y_labels.tolist() == [(0, 5), (0, 6), (1, 6)]


@pytest.mark.parametrize(
    ("table", "expected"),
    [
        (np.array([[4e9, 1e9], [1e9, 4e9]], np.int64), 0.19274475702175743),
        ([[1.5, 0.4], [0.4, 1.5]], 0.17849401513101607),
    ],
)
def test_information_of_huge_and_fractional_counts(table, expected):
    assert stk.Contingency.from_table(table).mutual_information() == pytest.approx(expected, rel=1e-14)


def test_a_given_table_keeps_its_empty_rows():
    table = [[0, 0, 0], [0, 2, 1], [0, 0, 0], [0, 1, 2]]
    pairs = pickle.loads(pickle.dumps(stk.Contingency.from_table(table)))
    assert_array_equal(pairs.table, table, strict=True)
    assert pairs.count == 6
    assert pairs.mutual_information() == stk.Contingency.from_table([[2, 1], [1, 2]]).mutual_information()
    with pytest.raises(ValueError, match="table must be finite and not negative"):
        stk.Contingency.from_table([[1, -1]])
    with pytest.raises(ValueError, match="y_labels must be 2 distinct labels"):
        stk.Contingency.from_table([[1, 1]], y_labels=["a", "a"])


def test_a_table_too_large_to_hold_is_refused_but_can_be_measured():
    pairs = stk.Contingency().update(np.arange(50_000), np.arange(50_000))
    assert pairs.mutual_information() == pytest.approx(math.log(50_000))
    assert len(repr(pairs)) < 2000
    with pytest.raises(ValueError, match=r"too large: use pairs\(\)"):
        _ = pairs.table


@pytest.mark.parametrize(
    "damage",
    [
        {"labels": [["a"]]},
        {"labels": [["a", None]]},
        {"arguments": []},
        {"rows": np.array([1, -1])},
        {"missing": -1},
    ],
    ids=str,
)
def test_a_damaged_state_is_refused(damage):
    state = stk.Counts().update(["a", "b"]).__getstate__()
    with pytest.raises(ValueError, match="the state's"):
        stk.Counts.__new__(stk.Counts).__setstate__(state | damage)


@pytest.mark.parametrize(
    ("dtype", "lowest"),
    [("u1", 0), ("i1", -128), ("i2", -50), ("u8", 2**63 - 99), ("u8", 0), ("i8", 2**63 - 256)],
)
def test_integers_inside_and_outside_a_sampled_range(dtype, lowest):
    rng, rows = np.random.default_rng(0), 40_000
    steps, y = rng.integers(0, 200, rows), rng.integers(0, 5, rows)
    steps[rng.integers(rows, size=9)], y[rng.integers(rows, size=9)] = 255, -(10**12)
    x = np.ma.array((steps.astype(object) + lowest).astype(dtype), mask=rng.random(rows) < 0.01)
    expected = Counter(pair for pair in zip(x.tolist(), y.tolist(), strict=True) if pair[0] is not None)
    for form in (x, in_chunks(pa.array(x))):
        pairs = stk.Contingency("omit").update(form, y)
        assert list(zip(*pairs.pairs(), strict=True)) == [(*pair, n) for pair, n in sorted(expected.items())]
        assert stk.mutual_information(form, y, nan_policy="omit") == pytest.approx(pairs.mutual_information())
        assert stk.Counts().update(form).to_dict() == Counter(x.compressed().tolist())


def test_texts_that_differ_in_one_byte_are_told_apart_and_sorted():
    texts = ["a" * place + last + "a" * rest for place in range(45) for rest in range(45) for last in "b\0é"]
    counts = stk.Counts().update(pa.array(texts * 2))
    assert (counts.labels.tolist(), set(counts.counts)) == (sorted(texts), {2})


@pytest.mark.parametrize("dtype", [np.int64, np.uint64, np.float64, np.float32, ">i8"])
def test_many_scattered_numbers_are_sorted_exactly(dtype):
    rng = np.random.default_rng(0)
    values = (
        (rng.integers(-(2**62), 2**62, (4000, 1)) + rng.integers(3, size=(4000, 4))).ravel().astype(dtype)
    )
    if values.dtype.kind == "f":
        values[:4] = 0.0, -0.0, np.inf, -np.inf
    counts, (labels, expected) = stk.Counts().update(values), np.unique(values, return_counts=True)
    assert (counts.labels.tolist(), counts.counts.tolist()) == (labels.tolist(), expected.tolist())


@pytest.mark.parametrize("spread", [1, 10**12])
def test_a_rare_label_that_comes_late_is_counted(spread):
    labels = np.random.default_rng(0).integers(20, size=700_001)
    labels[[300_007, 300_008, 650_000, -1]] = -5, 400, -5, 77
    counts = stk.Counts().update(labels * spread)
    expected = np.bincount(labels + 5)
    np.testing.assert_array_equal(counts.labels, (np.flatnonzero(expected) - 5) * spread)
    np.testing.assert_array_equal(counts.counts, expected[expected > 0])


@pytest.mark.parametrize("missing", [0, 3])
@pytest.mark.parametrize("categories", [[f"c{-i % 100}" for i in range(100)], list(range(100, 0, -1))])
def test_only_the_categories_that_occur_are_labels(categories, missing):
    codes = np.r_[np.arange(3000) % 34 * 3, np.full(missing, -1)]
    counts = stk.Counts().update(pd.Categorical.from_codes(codes, categories))
    expected = Counter(categories[code] for code in codes if code >= 0)
    assert list(counts.to_dict().items()) == sorted(expected.items())
    assert counts.missing == missing


@pytest.mark.parametrize("kind", ["binary", "large_binary", "binary_view"])
def test_many_texts_with_long_common_starts_are_sorted(kind):
    rng = np.random.default_rng(0)
    tails = rng.choice(np.array([0, 1, 255], np.uint8), (30_000, 16))
    starts, lengths = rng.choice([0, 6, 7, 40], len(tails)), rng.integers(17, size=len(tails))
    cells = [
        b"a" * start + bytes(tail[:n]) for start, tail, n in zip(starts, tails, lengths, strict=True)
    ] * 2
    counts = stk.Counts().update(pa.array(cells, kind))
    assert list(counts.to_dict().items()) == sorted(Counter(cells).items())


@pytest.mark.parametrize("unit", ["us", "ns"])
def test_dates_of_any_unit_are_found_by_pythons_own(unit):
    days, day = (
        np.array(["2020-01-01", "2020-01-01", "2020-01-02"], f"M8[{unit}]"),
        datetime.datetime(2020, 1, 1),
    )
    assert stk.Counts().update(days).to_dict()[day] == 2
    assert stk.Counts().update(days - days[0]).to_dict()[datetime.timedelta(1)] == 1
    groups = stk.GroupedMoments().update(days, [1, 2, 3])
    assert groups[day].mean() == groups[pd.Timestamp(day)].mean() == groups[days[0]].mean() == 1.5
    assert not any(key in groups for key in (datetime.datetime(9000, 1, 1), int(days.view("i8")[0]), "2020"))


def test_nanoseconds_stay_apart():
    times = np.array([1, 2, 2], "M8[ns]")
    assert stk.Counts().update(times).to_dict() == {times[0]: 1, times[1]: 2}
    assert stk.GroupedMoments().update(times, [1, 2, 4])[times[1]].mean() == 3


def test_labels_print_as_they_are():
    assert repr(stk.Counts().update([10001] * 9050 + [94110] * 12044)).split()[-4:] == [
        *("10001", "9,050", "94110", "12,044")
    ]
    assert "123456.5" in repr(stk.Counts().update([123456.5]))
    assert repr(stk.Contingency().update([10001], [94110])).split()[-3:] == ["94110", "10001", "1"]
    groups = stk.GroupedMoments().update(([10001], [94110]), [1.0])
    assert "10001  94110" in repr(groups)
    assert "10001  94110" in repr(groups.summary())
    days = np.array(["2024-01-24", "2024-10-01"], "M8[us]")
    assert "2024-01-24  " in repr(stk.Counts().update(days))
    summary = repr(stk.Profile().update({"day": days}).summary())
    assert "2024-01-24 to 2024-10-01" in summary
    assert "nan" not in summary


def test_a_contingency_is_read_afresh_after_each_update():
    held = stk.Contingency.from_table([[0, 2], [3, 0]], ["b", "a"], [9, 1])
    assert held.table.tolist() == [[0, 3], [2, 0]]
    assert held.copy().update(["c"], [1]).table.tolist() == [[0, 3], [2, 0], [1, 0]]
    assert held.update(["a"], [5]).table.tolist() == [[0, 1, 3], [2, 0, 0]]


@pytest.mark.parametrize("rows", [2**15, 2**15 + 1, 900_001])
def test_weights_while_labels_keep_coming(rows):
    rng = np.random.default_rng(0)
    labels, weights = rng.integers(7, size=rows), rng.integers(3, size=rows) / 8
    labels[rng.integers(rows, size=5)] = 100 + np.arange(5)
    expected = np.bincount(labels, weights)
    for column in (labels, labels * 10**12):
        counts = stk.Counts().update(column, weights)
        assert counts.counts.tolist() == expected[expected > 0].tolist()
        assert counts.count == np.count_nonzero(weights)
    uneven = rng.random(rows)
    assert_same_bits_on_any_thread_count(lambda: stk.Counts().update(labels, uneven).counts)


@pytest.mark.parametrize("dtype", ["i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8"])
@pytest.mark.parametrize("rows", [3000, 150_000])
def test_ranges_of_integers_at_the_ends_of_their_dtype(dtype, rows):
    rng, limits = np.random.default_rng(0), np.iinfo(dtype)
    near = rng.integers(0, 100, rows).astype(dtype)
    middle = (limits.max + limits.min) // 2 - 50
    for values in (
        limits.min + near,
        limits.max - near,
        near + np.array(middle, dtype),
        np.where(near % 2, limits.max - near, limits.min + near),
    ):
        labels, expected = np.unique(values, return_counts=True)
        for column in (values, pa.array(values)):
            counts = stk.Counts().update(column)
            assert_array_equal(counts.labels, labels, strict=True)
            assert_array_equal(counts.counts, expected)


@pytest.mark.parametrize("outlier", [7, 10**12])
def test_a_wide_range_with_gaps_nulls_and_zero_weights(outlier):
    rng = np.random.default_rng(0)
    values, weights = rng.integers(-(10**5), 10**5, 800_000), rng.choice([0.0, -0.0, 1.5, 2], 800_000)
    values[500_001], is_null = outlier, rng.random(800_000) < 0.01
    column, kept = pa.array(values, mask=is_null), ~is_null & (weights > 0)
    labels, codes = np.unique(values[kept], return_inverse=True)
    counts = stk.Counts().update(column, weights)
    assert_array_equal(counts.labels, labels, strict=True)
    assert_array_equal(counts.counts, np.bincount(codes, weights[kept]))
    assert (counts.count, counts.missing) == (kept.sum(), (is_null & (weights > 0)).sum())
    assert_same_bits_on_any_thread_count(lambda: stk.Counts().update(column, weights / 7).counts)
    assert stk.Counts().update(values, 0 * weights).to_dict() == {}


def test_pushed_labels_of_changing_types_and_sizes():
    labels = [1, 2] * 5000 + [True, 2**63, 2, -(2**63), 2**70, 2.5] + [3] * 5000
    counts = stk.Counts()
    for label in labels:
        counts.push(label)
    assert counts.to_dict() == Counter(labels)
    with pytest.raises(TypeError, match="holds text"):
        counts.push("a")


@pytest.mark.parametrize("order", ["C", "F"])
def test_a_table_with_empty_lines_and_a_last_empty_cell_comes_back(order):
    table = np.random.default_rng(0).integers(0, 3, (37, 23)).copy(order)
    table[[0, 5, -1]], table[:, [3, -1]] = 0, 0
    held, (rows, columns) = stk.Contingency.from_table(table), table.nonzero()
    assert_array_equal(held.table, table, strict=True)
    assert_array_equal(held.pairs(), (rows, columns, table[rows, columns]))
    x, y = rows.repeat(table[rows, columns]), columns.repeat(table[rows, columns])
    assert_allclose(held.mutual_information(), reference.mutual_information(x, y), 1e-13)
    assert_allclose(held.conditional_entropy(), reference.conditional_entropy(x, y), 1e-13)
