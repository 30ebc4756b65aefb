import math
import statistics
from functools import partial

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.reference import moments as oracle
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, in_chunks, layouts

NAMES = ["mean", "var", "std", "sem", "skew", "kurtosis"]
NAN, INF = math.nan, math.inf
close = partial(assert_allclose, rtol=1e-13)


def as_columns(x):
    """Two copies side by side, so that the kernel gives each a lane."""
    return np.column_stack([x, x])


def assert_matches_oracle(x, names=NAMES, weights=None, **options):
    for name in names:
        plain_weights = None if weights is None else np.asarray(weights).tolist()
        expected = getattr(oracle, name)(np.asarray(x).tolist(), weights=plain_weights, **options)
        policy = "omit" if np.isnan(x).any() else "propagate"
        slack = 1e-13 if name in ("skew", "kurtosis") else 1e-16 * np.nanmax(np.abs(x)) * (name == "mean")
        for data in (x, as_columns(x)):
            result = getattr(stk, name)(data, 0, weights=weights, nan_policy=policy, **options)
            close(result, expected, atol=slack + 1e-322, err_msg=name)


@pytest.mark.any_tier
def test_oracle_agrees_with_exact_arithmetic_and_scipy():
    x = np.random.default_rng(0).gamma(2, size=30).tolist()
    assert (oracle.mean(x), oracle.var(x, 1), oracle.std(x)) == (
        statistics.mean(x),
        statistics.variance(x),
        statistics.pstdev(x),
    )
    close(oracle.sem(x), scipy.stats.sem(x))
    for bias in (True, False):
        close(oracle.skew(x, bias), scipy.stats.skew(x, bias=bias))
        close(oracle.kurtosis(x, bias), scipy.stats.kurtosis(x, bias=bias))
    close(oracle.var(x, 1, x, "reliability"), np.cov(x, aweights=x))
    close(oracle.cov(x, x[::-1]), statistics.covariance(x, x[::-1]))
    close(oracle.corr(x, x[::-1]), statistics.correlation(x, x[::-1]))


@pytest.mark.parametrize("size", [1, 2, 3, 7, 8, 9, 15, 17, 31, 32, 33, 65, 256, 257, 289])
def test_sizes_around_vectors_and_sweeps(size):
    rng = np.random.default_rng(size)
    x = rng.gamma(2, size=size) + 100
    assert_matches_oracle(x)
    x[1::3] = NAN
    assert_matches_oracle(x, ["mean", "var", "skew"])
    assert_matches_oracle(x, ["sem", "kurtosis"], rng.integers(3, size=size) / 4, weight_kind="reliability")


@pytest.mark.parametrize("size", [2047, 2048, 2049, 4097])
def test_sizes_around_blocks_on_sorted_data_far_from_zero(size):
    x = 1e9 + np.sort(np.random.default_rng(size).gamma(2, size=size))
    assert_matches_oracle(x, ["var", "kurtosis"])


@given(
    st.lists(st.tuples(st.integers(-1000, 1000), st.sampled_from([0, 1e-9, 0.3, 1, 7e5])), min_size=1),
    st.sampled_from([0, 1e3, 1e15]),
    st.sampled_from([1e-300, 1e-100, 0.1, 1e100, 1e290]),
    st.sampled_from([1e-290, 1, 1e290]),
)
def test_any_offset_scale_and_unit_of_weight(rows, offset, scale, unit):
    values, weights = np.array(rows).T
    x = (values + offset) * scale
    assert_matches_oracle(x, ["mean", "std", "skew"])
    assert_matches_oracle(x, ["std", "sem"], weights * unit, ddof=1, weight_kind="reliability")


@pytest.mark.parametrize(
    ("name", "x", "options", "expected"),
    [
        ("var", 1e9 + np.array([1, 2, 4]), {"ddof": 1}, 7 / 3),
        ("var", 1e15 + np.array([0, 1, 1]), {"ddof": 1}, 1 / 3),
        ("var", 1700000000000000000 + np.array([1, 2, 3]), {"ddof": 1}, 1),
        ("var", np.uint64(2**64 - 4) + np.uint64([1, 2, 3]), {"ddof": 1}, 1),
        ("var", np.float16([-10, 10] * 500), {}, 100),
        ("std", 1e-170 * np.array([1, 2, 4]), {"ddof": 1}, 1.5275252316519466e-170),
        ("std", [-1.7e308, 1.7e308], {}, 1.7e308),
        ("mean", [1.7e308, 1.7e308, 1.1e308], {}, 1.5e308),
        ("var", [1, 2, 4], {"ddof": 1, "weights": [0.1, 0.1, 0.2], "weight_kind": "reliability"}, 2.7),
        ("var", [1, 2], {"ddof": 1, "weights": [1e30, 1], "weight_kind": "reliability"}, 0.5),
        ("var", [1, NAN, INF, 3], {"weights": [1, 0, 0, 1]}, 1),
        ("mean", [4, 3, 1, 6, 1, 7], {}, 11 / 3),
        ("var", [4, 3, 1, 6, 1, 7], {}, 47 / 9),
        ("var", range(1, 7), {}, 35 / 12),
        ("mean", [1, INF], {}, INF),
        ("mean", [-INF, 1, INF], {}, NAN),
        ("mean", [NAN, INF], {}, NAN),
        ("var", [1, INF], {}, NAN),
        ("mean", [], {}, NAN),
        ("mean", [NAN], {"nan_policy": "omit"}, NAN),
        ("mean", [1, 2], {"weights": [0, 0]}, NAN),
        ("var", [5], {"ddof": 1}, NAN),
        ("skew", [0.1] * 5, {}, NAN),
        ("skew", [1, 2], {"bias": False}, NAN),
        ("kurtosis", [1, 2, 4], {"bias": False}, NAN),
        ("kurtosis", [0, 1], {"fisher": False}, 1),
    ],
)
def test_hard_cases(name, x, options, expected):
    close(getattr(stk, name)(x, **options), expected, rtol=1e-15)
    close(getattr(stk, name)(as_columns(x), 0, **options), [expected] * 2, rtol=1e-15)


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_constant_data_has_its_value_as_mean_and_no_variance(axis):
    x = np.full((1000, 1000), 0.1, np.float32)
    assert np.all(stk.mean(x, axis) == 0.10000000149011612)
    assert np.all(stk.var(x, axis) == 0)
    assert np.all(stk.var(x[:300].astype(float) / 3, 0, weights=np.linspace(0, 1, 300)) == 0)


def test_means_of_integers_are_correctly_rounded():
    x = np.random.default_rng(0).integers(-50, 50, (9001, 40)) + np.arange(40) ** 3
    for data in (x, np.asfortranarray(x)):
        assert_array_equal(stk.mean(data, 0), x.sum(0) / len(x))
    assert stk.mean(np.arange(-300_000, 300_001)) == 0


@pytest.mark.parametrize("shape", [(13, 11), (100, 19), (300, 9), (2049, 3), (17, 1030), (30_001, 2)])
@pytest.mark.parametrize("dtype", ["f8", "f4", "i4"])
def test_unweighted_means_are_within_a_rounding_in_every_layout(shape, dtype):
    rng = np.random.default_rng(0)
    x = (rng.random(shape) * 1e3 + 1e6).astype(dtype)
    gappy = np.ma.array(x, mask=rng.random(shape) < 0.1)
    for data, policy in ((x, "propagate"), (gappy, "omit"), (np.where(gappy.mask, NAN, x), "omit")):
        expected = [statistics.mean(column.compressed().tolist()) for column in np.ma.masked_invalid(data).T]
        for array in [data] if data is gappy else layouts(data).values():
            close(stk.mean(array, 0, nan_policy=policy), expected, rtol=2.3e-16)


@pytest.mark.parametrize("value", [0.1, 1 / 3, 1.7e308, 5e-324, 2**62 + 1024, INF])
@pytest.mark.parametrize("size", [1, 13, 999, 100_003])
def test_a_constant_is_its_own_mean(value, size):
    x = np.full(size, value)
    assert stk.mean(x) == value
    assert np.all(stk.mean(as_columns(x), 0) == value)


def test_blocks_of_very_different_sizes():
    assert_matches_oracle(np.repeat([0, 1e-200, 3e-200], 2100), ["mean", "std"])
    assert_matches_oracle(np.repeat([1e200, 1, -1e250], 2100), ["mean", "std"])
    assert_matches_oracle(np.repeat([1.7e18, 5, -1.7e18], 2100).astype(np.int64) + np.arange(6300), ["var"])
    assert_matches_oracle(1700000000000000100 + np.arange(4500) % 3, ["var", "skew"])
    close(stk.mean(np.r_[1e10, np.full(10**6, 0.1)]), (1e10 + 1e5) / (10**6 + 1), rtol=1e-14)


@pytest.mark.parametrize("axis", [None, 0, 1, -1, (0, 2), (2, 1), (), (0, 1, 2)])
@pytest.mark.parametrize("keepdims", [False, True])
def test_axes_in_every_layout(axis, keepdims):
    rng = np.random.default_rng(0)
    x, weights = rng.normal(5, size=(2, 30, 9, 11)) ** 2
    for array in layouts(x).values():
        result = stk.var(array, axis, keepdims=keepdims)
        assert_allclose(result, np.var(x, axis, keepdims=keepdims), rtol=1e-13, strict=True)
        close(stk.mean(array, axis, weights=weights), np.average(x, axis, weights))


@pytest.mark.parametrize("shape", [(300, 255), (300, 257), (5, 3000), (70_000, 5), (3000, 520), (3, 0)])
@pytest.mark.parametrize("order", "CF")
def test_columns_across_panels_and_tasks(shape, order):
    rng = np.random.default_rng(0)
    x, weights = np.asarray(rng.normal(np.arange(shape[1]), size=shape), order=order), rng.random(shape[0])
    close(stk.var(x, 0), x.var(0), rtol=1e-12)
    close(stk.mean(x, 0, weights=weights), weights @ x / weights.sum(), atol=1e-14)


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_dtypes(dtype):
    x = np.random.default_rng(0).integers(100, size=(70, 9)).astype(dtype)
    for axis in (None, 0, 1):
        assert_array_equal(stk.var(x, axis), stk.var(x.astype(float), axis), strict=True)


def test_missing_values_however_they_are_held():
    values, missing = np.arange(40.0) ** 2, np.arange(40) % 7 == 3
    holders = [
        np.where(missing, NAN, values),
        np.where(missing, None, values).tolist(),
        np.ma.array(values, mask=missing),
        pd.Series(values, dtype="Int64").mask(missing),
        in_chunks(pa.array(values, mask=missing)),
    ]
    for x in holders:
        assert np.isnan(stk.mean(x))
        close(stk.var(x, nan_policy="omit"), values[~missing].var())
        with pytest.raises(ValueError, match=r"x must be complete.*index 3"):
            stk.var(x, nan_policy="raise")


@pytest.mark.parametrize("axis", [None, 0, 1])
def test_tables(axis):
    x = np.random.default_rng(0).integers(100, size=(50, 3))
    table = pa.table({"a": x[:, 0], "b": x[:, 1].astype("f4"), "c": in_chunks(pa.array(x[:, 2]))})
    close(stk.var(table, axis), x.var(axis))
    weights = np.arange(1, 4 if axis == 1 else 51)
    close(stk.mean(table, axis, weights=weights), np.repeat(x, weights, axis or 0).mean(axis))


def test_same_bits_on_any_thread_count():
    x = np.random.default_rng(0).normal(3, size=(200_000, 6))
    assert_same_bits_on_any_thread_count(
        lambda: (stk.var(x), stk.kurtosis(x), stk.var(x, 1), stk.std(x, 0, weights=x[:, 0] ** 2))
    )
    assert_same_bits_on_any_thread_count(
        lambda: (stk.mean(x), stk.mean(x, 0), stk.mean(x.reshape(600, -1), 1))
    )


@pytest.mark.any_tier
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"x": ["a"]}, TypeError, "x must hold real numbers"),
        ({"x": [1j]}, ValueError, "x must hold real numbers"),
        ({"axis": 1}, ValueError, "x: axis 1 is out of bounds"),
        ({"axis": (0, -1)}, ValueError, "axis names an axis twice"),
        ({"axis": 0.0}, TypeError, "axis must be an integer"),
        ({"ddof": "1"}, TypeError, "ddof must be a real number"),
        ({"ddof": 10**400}, ValueError, "ddof is too large"),
        ({"x": {"a": 1}}, TypeError, r"pass list\(x.values\(\)\)"),
        ({"x": stk.Counts()}, TypeError, "x must be data, not a Counts"),
        ({"ddof": NAN}, ValueError, "ddof must be"),
        ({"weights": [1, 2]}, ValueError, r"weights must have shape \(3,\)"),
        ({"weights": [1, -2, 1]}, ValueError, "weights must be finite and not negative"),
        ({"weights": [1, NAN, 1]}, ValueError, "weights must be finite"),
        ({"weight_kind": "analytic"}, ValueError, "weight_kind must be one of"),
        ({"nan_policy": "skip"}, ValueError, "nan_policy must be one of"),
    ],
)
def test_bad_input(options, error, message):
    with pytest.raises(error, match=message):
        stk.var(**{"x": np.arange(3.0)} | options)


@pytest.mark.parametrize("length", [1, 3, 8, 9, 64, 65, 128, 129])
@pytest.mark.parametrize("name", ["mean", "var", "std"])
def test_many_short_series_match_one_at_a_time(length, name):
    rng, function = np.random.default_rng(length), getattr(stk, name)
    x = rng.integers(-99, 99, (41, length)) * rng.choice([1, 0, 1e-170, 1e200], (41, 1))
    x += rng.choice([0, 0, 0.1, 1e15], (41, 1))
    x[[3, 5, 6], 0], x[4] = [NAN, INF, -INF], NAN
    wide = rng.integers(9, size=x.shape) + rng.choice([0, 2**62], (41, 1))
    for data in [*layouts(x).values(), np.ma.masked_invalid(x), wide, wide.astype(np.float32)]:
        for policy in ("propagate", "omit"):
            options = {"nan_policy": policy} | ({} if name == "mean" else {"ddof": 1})
            expected = [function(row, **options) for row in data]
            close(function(data, 1, **options), expected)


@pytest.mark.parametrize("length", [1, 3, 16, 128])
@pytest.mark.parametrize("unit", [1, 1e-290, 1e290])
@pytest.mark.parametrize("kind", ["frequency", "reliability"])
def test_many_short_series_with_weights(length, unit, kind):
    rng = np.random.default_rng(length)
    x = rng.integers(-99, 99, (9, length)) * rng.choice([1, 0, 1e-170], (9, 1)) + rng.choice(
        [0, 1e15], (9, 1)
    )
    x[0, 0], x[1] = NAN, NAN
    for weights in (rng.integers(4, size=length) * unit, 10.0 ** rng.integers(-15, 15, length) * unit):
        for name, options in [("mean", {}), ("std", {"ddof": 1, "weight_kind": kind})]:
            expected = [getattr(oracle, name)(row.tolist(), weights=weights.tolist(), **options) for row in x]
            close(getattr(stk, name)(x, 1, weights=weights, nan_policy="omit", **options), expected)


@pytest.mark.parametrize("dtype", ["f8", "f4"])
def test_weights_scaled_to_what_a_statistic_needs_are_too_little_data(dtype):
    rng = np.random.default_rng(0)
    for size in range(4, 40):
        x, weights = rng.random((5, size)), rng.random(size).astype(dtype)
        weights /= weights.sum()
        found = [
            *stk.var(x, 1, ddof=1, weights=weights),
            *stk.cov(x.T, weights=weights).ravel(),
            *stk.cov(x.T, weights=weights, nan_policy="omit").ravel(),
            stk.sem(x[0], weights=weights),
            stk.cov(x[0], x[1], weights=weights),
            stk.skew(x[0], bias=False, weights=2 * weights),
            stk.kurtosis(x[0], bias=False, weights=3 * weights),
            stk.kurtosis(x[0, :3], bias=False, weights=[weights[0]] * 3, weight_kind="reliability"),
            stk.var(x[0, :3], ddof=3, weights=[weights[0]] * 3, weight_kind="reliability"),
            stk.Moments().update(x[0], weights).std(1),
            *stk.GroupedMoments().update([0] * size, x[0], weights).var(1),
            oracle.var(x[0].tolist(), 1, weights.tolist()),
        ]
        assert np.isnan(found).all()
        with pytest.raises(ValueError, match="sum must be finite and over 1"):
            stk.PCA().fit(x.T, sample_weight=weights)
    close(stk.var([0, 1], ddof=1, weights=[0.5 + 2**-16] * 2), 0.25 * (2**15 + 1))


@pytest.mark.any_tier
def test_a_dict_of_columns_is_a_table():
    table = {"a": [1, 2, 4], "b": np.array([3.0, 4, 9])}
    plain = np.column_stack(list(table.values()))
    close(stk.mean(table, 0), plain.mean(0))
    close(stk.corr(table), np.corrcoef(plain.T))
    assert stk.Moments().update(table).names == ["a", "b"]
    close(stk.KDE().fit(table).pdf(dict(reversed(table.items()))), stk.KDE().fit(plain).pdf(plain))


GAPPY = pd.DataFrame({"a": [1, 2, 3], "b": [1, NAN, 2]})


@pytest.mark.any_tier
@pytest.mark.parametrize(
    "call",
    [
        partial(stk.mean, nan_policy="raise"),
        partial(stk.cov, nan_policy="raise"),
        stk.Moments(nan_policy="raise").update,
        stk.KDE().fit,
        stk.PCA().fit,
        stk.KMeans(2).fit,
        stk.GaussianMixture().fit,
        partial(stk.mutual_information_scores, y=[0, 1, 0]),
    ],
)
def test_a_missing_cell_is_named_by_its_column(call):
    with pytest.raises(ValueError, match=r"row 1, column 1 \('b'\)"):
        call(GAPPY)


@pytest.mark.any_tier
@pytest.mark.parametrize(
    "kind", ["Moments", "Covariance", "GroupedMoments", "Counts", "Contingency", "Profile"]
)
def test_data_given_to_a_constructor_is_sent_to_update(kind):
    for data in (GAPPY, [1, 2]):
        with pytest.raises(TypeError, match=rf"{kind}\(\)\.update"):
            getattr(stk, kind)(data)


@pytest.mark.any_tier
def test_a_method_in_the_place_of_y_is_explained():
    with pytest.raises(TypeError, match="pass method='spearman'"):
        stk.corr(GAPPY, "spearman")


@pytest.mark.parametrize("size", [2049, 2056, 60_007])
def test_the_mean_of_every_other_value_ignores_the_gaps(size):
    x = np.full(2 * size - 1, INF)
    x[::2] = np.arange(size) % 101
    assert stk.mean(x[::2]) == x[::2].sum() / size
    x[::14] = NAN
    assert stk.mean(x[::2], nan_policy="omit") == np.nanmean(x[::2])
