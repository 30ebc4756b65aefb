import pickle
import statistics

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.reference.groups import grouped_moments
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, in_chunks, layouts

READS = ["mean", "var", "min", "max", "skew", "kurtosis"]


def test_the_oracle_agrees_with_exact_arithmetic():
    values = [4, 3, 1, 6, 1, 7]
    found = grouped_moments("aaaaaabb", [*values, 0, 1], [1] * 6 + [3, 1])
    assert (found["a"]["mean"], found["a"]["var"]) == (statistics.mean(values), statistics.pvariance(values))
    assert (found["b"]["skew"], found["b"]["kurtosis"]) == pytest.approx((2 / 3**0.5, -2 / 3), rel=1e-15)


def assert_agrees_with_the_oracle(keys, values, weights=None, order=4):
    """Checks the last column, whose missing values are omitted."""
    groups = stk.GroupedMoments(order, "omit").update(keys, values, weights)
    series = values.reshape(len(values), -1)[:, -1]
    kept = ~np.isnan(series)
    expected = grouped_moments(
        keys[kept].tolist(), series[kept].tolist(), weights is not None and weights[kept].tolist()
    )
    places = np.searchsorted(groups.keys, list(expected))
    for name in ["count", *READS[: 2 + order]]:
        ours = groups.counts if name == "count" else getattr(groups, name)()
        ours = ours.reshape(len(ours), values.size // len(values))[places, -1]
        theirs = [group[name] for group in expected.values()]
        assert_allclose(
            ours,
            theirs,
            rtol=1e-12,
            atol=1e-11 if name in READS[4:] else 1e-15 * (name == "mean"),
            err_msg=name,
        )


@pytest.mark.parametrize("columns", [(), (2,), (3,), (8,), (9,), (65,)])
@pytest.mark.parametrize(("order", "weighted"), [(2, False), (4, False), (4, True)])
def test_shapes_around_vectors_and_blocks(columns, order, weighted):
    rng = np.random.default_rng(0)
    keys, values = rng.integers(0, 9, 1100) ** 2 // 20, rng.integers(0, 999, (1100, *columns)) / 8 + 1e9
    values[rng.random(values.shape) < 0.1] = np.nan
    assert_agrees_with_the_oracle(keys, values, rng.integers(0, 4, 1100) / 4 if weighted else None, order)


@given(
    st.lists(
        st.tuples(st.integers(0, 2), st.integers(-999, 999), st.sampled_from([0, 1, 3, 2.0**-30, 2.0**80])),
        min_size=1,
    ),
    st.sampled_from([1, 2.0**-480, 2.0**480]),
    st.sampled_from([1, 4]),
)
def test_any_scale_of_values_and_weights(rows, scale, columns):
    keys, values, weights = np.array(rows, float).T
    assert_agrees_with_the_oracle(keys, np.tile((values + 1e12)[:, None] * scale, columns), weights, order=2)


@pytest.mark.parametrize("columns", [1, 5])
@pytest.mark.parametrize("pattern", ["outlier first", "step", "drift", "two values"])
def test_no_order_of_values_loses_digits(pattern, columns):
    index = np.arange(300_000)
    noise = np.random.default_rng(0).standard_normal(len(index))
    series = {
        "outlier first": np.where(index < 2, 1e6, noise),
        "step": 1e9 + 1e3 * (index > 40) + noise,
        "drift": 1e9 + index / 7,
        "two values": np.where(noise > 1, 0.1, 0.7),
    }[pattern]
    groups = stk.GroupedMoments().update(index % 2, np.tile(series[:, None], columns))
    for key in (0, 1):
        exact = series[key::2].astype(np.longdouble)
        assert_allclose(groups.var()[key], float((exact - exact.mean()).var()), rtol=1e-13)


def test_an_offset_over_two_batches():
    groups = (
        stk.GroupedMoments()
        .update(["a", "a"], 1e9 + np.array([1, 2]))
        .update(["a", "a"], 1e9 + np.array([4, 7]))
    )
    assert groups.var(ddof=1).tolist() == [7]


@pytest.mark.parametrize("columns", [1, 4])
def test_wide_integers_constants_and_values_that_are_not_finite(columns):
    def of(series):
        return stk.GroupedMoments().update([0, 1] * 300, np.tile(np.resize(series, 600)[:, None], columns))

    assert_allclose(of(1700000000000000000 + np.array([1, 1, 2, 2, 3, 3])).var(), 2 / 3, rtol=1e-14)
    constant = of(np.float32([0.1, 0.7]))
    assert_array_equal(constant.var(), 0)
    assert_array_equal(constant.mean()[:, 0], np.float32([0.1, 0.7]))
    assert_allclose(of(1e-170 * np.array([1, 1, 3, 3])).std(), 1e-170, rtol=1e-14)
    for bad in (np.nan, np.inf):
        groups = of([1, 2] * 20 + [bad, 2])
        assert_array_equal(
            [groups.mean()[:, -1], groups.max()[:, -1], groups.var()[:, -1]], [[bad, 2]] * 2 + [[np.nan, 0]]
        )


@pytest.mark.parametrize(
    ("levels", "arrangement"), [(7, "random"), (7, "sorted"), (5000, "sorted"), (10**5, "random")]
)
def test_many_rows_on_any_thread_count(levels, arrangement):
    rng = np.random.default_rng(0)
    keys, values = rng.integers(0, levels, 600_000) * 1000, rng.standard_normal(600_000)
    keys = np.sort(keys) if arrangement == "sorted" else keys
    expected = pd.Series(values).groupby(keys)
    groups = stk.GroupedMoments().update(keys, values)
    assert_array_equal(groups.counts, expected.size())
    assert_allclose(groups.var(1), expected.var(), rtol=1e-9)
    assert_same_bits_on_any_thread_count(lambda: stk.GroupedMoments().update(keys, values).var())


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_dtypes_and_layouts(dtype):
    rng = np.random.default_rng(0)
    keys, values = rng.integers(0, 3, 90), rng.integers(0, 99, (90, 5)).astype(dtype)
    expected = stk.GroupedMoments().update(keys, values.astype(float)).var()
    for name, array in layouts(values).items():
        assert_array_equal(stk.GroupedMoments().update(keys, array).var(), expected, name)


def test_reliability_weights():
    groups = stk.GroupedMoments().update([0, 0, 0], [1, 2, 4], [0.1, 0.1, 0.2])
    assert_allclose(groups.var(1, weight_kind="reliability"), [2.7], rtol=1e-14)


@pytest.mark.any_tier
class TestTables:
    def groups(self):
        keys = pa.table({"shop": in_chunks(pa.array(["b", "a", "b", None, "c"])), "day": [1, 1, 1, 1, 2]})
        values = pl.DataFrame({"x": [1, 2, 3, 4, None], "y": [5.0, 6.0, None, 8.0, None]})
        return stk.GroupedMoments(nan_policy="omit").update(keys, values)

    def test_missing_keys_and_values(self):
        groups = self.groups()
        assert list(groups) == [("a", 1), ("b", 1), ("c", 2)]
        assert (groups.count, groups.missing, groups.counts.tolist()) == (4, 1, [[1, 1], [2, 1], [0, 0]])
        assert_array_equal(groups.mean(), [[2, 6], [2, 5], [np.nan, np.nan]])
        for keys, values, message in [
            ([None], [1], "keys must be complete"),
            ([1], [None], "values must be complete"),
        ]:
            with pytest.raises(ValueError, match=message):
                stk.GroupedMoments(nan_policy="raise").update(keys, values)

    def test_one_group_is_a_moments_of_its_own(self):
        groups = self.groups()
        one = groups["b", 1.0].update(pd.DataFrame({"y": [7], "x": [5]}))
        assert (one.mean().tolist(), groups["b", 1].mean().tolist()) == ([3, 6], [2, 5])
        for key in (("b", 2), "b", (1, "b"), ("b", None), ("b", np.nan)):
            assert key not in groups
            with pytest.raises(KeyError):
                groups[key]

    def test_columns_are_matched_by_name(self):
        groups = self.groups().update({"day": [2], "shop": ["c"]}, pd.DataFrame({"y": [1], "x": [9]}))
        assert pickle.loads(pickle.dumps(groups))["c", 2].mean().tolist() == [9, 1]
        for values, message in [
            (pd.DataFrame({"x": [1], "z": [1]}), "values lacks column 'y'"),
            ([1], "values has single values, but the earlier data had 2 columns"),
            ([[1, 2]] * 2, "values has 2 rows, but keys has 1"),
        ]:
            with pytest.raises(ValueError, match=message):
                groups.update([("a", 1)], values)

    def test_the_summary_is_plain_columns(self):
        frame = pl.DataFrame(self.groups().summary())
        assert frame.columns == ["shop", "day", "column", "count", "mean", "std", "min", "max"]
        assert frame.row(2) == ("b", 1, "x", 2, 2.0, 2**0.5, 1.0, 3.0)
        assert "0 rows" in repr(stk.GroupedMoments())


@pytest.mark.parametrize("spread", [1, 2**40 + 1])
def test_keys_that_keep_coming_for_over_a_million_rows(spread):
    rng = np.random.default_rng(0)
    codes, values = rng.integers(200_000, size=1_100_000), rng.integers(100, size=1_100_000)
    groups = stk.GroupedMoments().update(codes * spread, values + 1e9)
    counts, sums, squares = (np.bincount(codes, values**power) for power in range(3))
    occurs = np.flatnonzero(counts)
    np.testing.assert_array_equal(groups.keys, occurs * spread)
    variances = (counts * squares - sums**2)[occurs] / counts[occurs] ** 2
    np.testing.assert_allclose(groups.var(), variances, rtol=1e-12)


@pytest.mark.parametrize(("levels", "spread"), [(3, 1), (1500, 1), (50, 2**40 + 1)])
def test_rare_keys_that_come_late(levels, spread):
    rng = np.random.default_rng(0)
    codes, values = rng.integers(levels, size=600_001), rng.standard_normal(600_001)
    codes[[300_007, 300_008, 550_000, -1]] = -700, 9000, -700, 5000
    keys, expected = codes * spread, pd.Series(values).groupby(codes)
    groups = stk.GroupedMoments().update(keys, values)
    assert_array_equal(groups.counts, expected.size())
    assert_array_equal([groups.min(), groups.max()], [expected.min(), expected.max()])
    assert_allclose(groups.var(), expected.var(0), rtol=1e-12)
    assert_same_bits_on_any_thread_count(lambda: stk.GroupedMoments().update(keys, values).var())


@pytest.mark.parametrize("columns", [(), (2,), (9,)])
def test_omitted_rows_are_counted_while_keys_keep_coming(columns):
    rng = np.random.default_rng(0)
    keys = np.concatenate([rng.integers(most, size=280_000) for most in (5, 5, 2000)]) * 10**9
    values = rng.integers(9, size=(len(keys), *columns)).astype(np.float32)
    values[(rng.random(values.shape) < 0.1) | (keys == 10**9).reshape(-1, *[1] * len(columns))] = np.nan
    groups = stk.GroupedMoments(nan_policy="omit").update(keys, values)
    rows = groups.__getstate__()["summaries"]["count"]
    assert_array_equal(rows[:, -1], np.bincount(keys // 10**9))
    assert_array_equal(rows[:, 0], np.bincount(keys // 10**9, ~np.isnan(values.reshape(len(keys), -1)[:, 0])))
