import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.reference import density as reference
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, layouts

RULES = ["auto", "fd", "doane", "scott", "stone", "rice", "sturges", "sqrt"]


def assert_as_numpy(x, *arguments, **options):
    with warnings.catch_warnings(action="ignore"):
        expected = np.histogram(np.asarray(x, float), *arguments, **options)
    for ours, theirs in zip(stk.histogram(x, *arguments, **options), expected, strict=True):
        assert_array_equal(ours, theirs, strict=True)


def around(edges):
    return np.concatenate([edges, np.nextafter(edges, -np.inf), np.nextafter(edges, np.inf)])


def test_known_values():
    assert stk.histogram([49], 2, (0, 98))[0].tolist() == [0, 1]
    assert stk.histogram(range(22), 22, (0, 22))[0].tolist() == [1] * 22
    assert stk.histogram([0.5, 1.5], [0, 1, 2], weights=[1e17, 3])[0].tolist() == [1e17, 3]
    assert stk.histogram([0, 0], 1, weights=np.array([200, 100], np.uint8))[0].tolist() == [300]
    assert reference.histogram([0, 1, 1, 2, 3, np.nan], [0, 1, 2], [1e17, 1, 2, 4, 8, 16]) == [1e17, 7]


@pytest.mark.parametrize("size", [0, 1, 3, 4, 7, 8, 9, 255, 256, 257, 1025])
@pytest.mark.parametrize("bins", [1, 5, [-1, 0, 0, 0.3, 1], [-np.inf, 0, np.inf], [-1, 1, 1]])
def test_matches_oracle_around_boundaries(size, bins):
    rng = np.random.default_rng(size)
    x, weights = rng.standard_normal(size).round(1), rng.random(size)
    x[5::17], x[6::19], x[7::23] = np.nan, np.inf, -np.inf
    counts, edges = stk.histogram(x, bins, (-1, 1))
    assert counts.tolist() == reference.histogram(x, edges)
    assert_allclose(
        stk.histogram(x, bins, (-1, 1), weights)[0], reference.histogram(x, edges, weights), 1e-14
    )


@given(st.floats(-1e290, 1e290), st.floats(-14, 3), st.integers(1, 40))
def test_values_on_and_beside_every_edge(low, log_width, bins):
    ends = low, low + max(abs(low), 1e-300) * 10**log_width
    edges = np.linspace(*ends, bins + 1)
    counts, ours = stk.histogram(around(edges), bins, ends)
    assert_array_equal(ours, edges)
    assert counts.tolist() == reference.histogram(around(edges), edges)


def test_a_range_wider_than_float64():
    largest = np.finfo(float).max
    counts, edges = stk.histogram([-largest, 0, largest], 2)
    assert (counts.tolist(), edges.tolist()) == ([1, 2], [-largest, 0, largest])


@pytest.mark.parametrize("bins", [3, 256, 5000, 300_000, np.geomspace(0.01, 3, 77)], ids=np.size)
def test_many_blocks(bins):
    rng = np.random.default_rng(0)
    x, weights = rng.standard_normal(300_001), rng.random(300_001)
    assert_as_numpy(x, bins)
    assert_as_numpy(x, bins, (-1, 2), weights=(weights * 100).round(), density=True)
    assert_same_bits_on_any_thread_count(lambda: stk.histogram(x, bins, weights=weights))


def test_dtypes_layouts_and_tables():
    x = np.random.default_rng(0).integers(100, size=(30, 7))
    for dtype in REAL_DTYPES:
        for array in layouts(x.astype(dtype)).values():
            assert_as_numpy(array, 9)
            assert_as_numpy(array, 9, weights=x * 1.0)
    for table in (pd.DataFrame(x), pl.DataFrame(x), pl.Series(x[:, 0])):
        assert_as_numpy(table, "auto")
        assert_as_numpy(table, 9, weights=np.asarray(table, float))


@pytest.mark.parametrize("rule", RULES)
def test_rules_are_numpys(rule):
    rng = np.random.default_rng(0)
    samples = [
        [],
        [4],
        [4, 4],
        [1, 2],
        [1, 2, 4],
        [0] * 9 + [1],
        rng.poisson(3, 200),
        rng.lognormal(size=1001),
    ]
    if rule != "stone":
        samples += [rng.standard_t(3, 100_002), rng.poisson(30, 100_000)]
    for x in samples:
        assert_as_numpy(x, rule)
        assert_as_numpy(x, rule, (0.5, 40))


def test_rules_are_capped():
    e = 2.0**-50
    counts, _ = stk.histogram([0, 1, 1, 1, 1 + e, 1 + e, 1 + e, 3], "fd")
    assert (len(counts), counts.sum()) == (100_000, 8)
    assert stk.histogram([1, 1 + 2.0**-52] * 50, "sqrt")[0].tolist() == [100]


@pytest.mark.parametrize("x", [[1, np.nan, 3], [1, None, 3], np.ma.array([1, 9, 3], mask=[0, 1, 0])])
def test_missing_values(x):
    assert stk.histogram(x, 2, (0, 10))[0].tolist() == [2, 0]
    for bins in (2, "scott"):
        ours = stk.histogram(x, bins, nan_policy="omit")
        assert_array_equal(np.concatenate(ours), np.concatenate(np.histogram([1.0, 3.0], bins)))
    with pytest.raises(ValueError, match="x has a missing value"):
        stk.histogram(x)
    with pytest.raises(ValueError, match="x must be complete"):
        stk.histogram(x, 2, (0, 10), nan_policy="raise")


def test_accumulator_counts_what_fell_outside():
    values = [-np.inf, -1, 0, 0.5, 1, 2, np.float32(2.5), None, np.nan]
    updated, pushed = stk.Histogram(2, (0, 2)).update(values), stk.Histogram([0, 1, 2])
    assert np.isnan(pushed.density()).all()
    for value in values:
        pushed.push(value)
    for h in (updated, pushed):
        assert (h.counts.tolist(), h.below, h.above, h.missing, h.count) == ([2, 2], 2, 1, 2, 9)
        assert h.density().tolist() == [0.5, 0.5]
    updated.update([0], weights=[0.25]).push(0)
    assert (updated.counts.tolist(), updated.weight_sum) == ([3.25, 2], 10.25)


@pytest.mark.any_tier
@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stk.histogram([1], 0), "bins must be at least 1"),
        (lambda: stk.histogram([1], 10**12), "bins must be .* at most"),
        (lambda: stk.histogram([1], 2.5), "bins must be an integer"),
        (lambda: stk.histogram([1], "best"), "bins must be one of"),
        (lambda: stk.histogram([1], [1]), "bins must be 1-D"),
        (lambda: stk.histogram([1], [2, 1]), "bins must increase"),
        (lambda: stk.histogram([1], [0, np.nan]), "bins must increase"),
        (lambda: stk.histogram([1, 1 + 2.0**-52]), "bins=10 is too many"),
        (lambda: stk.histogram([1], 2, (1, 0)), "range must be"),
        (lambda: stk.histogram([1], 2, (0, np.inf)), "range must be"),
        (lambda: stk.histogram([1, np.inf]), "x has an infinite value"),
        (lambda: stk.histogram(["a"]), "x must hold real numbers"),
        (lambda: stk.histogram([1], weights=[-1]), "weights must be finite and not negative"),
        (lambda: stk.histogram([1], weights=[1, 2]), "weights must have the shape"),
        (lambda: stk.histogram([1], "fd", weights=[1]), "cannot be used with weights"),
        (lambda: stk.Histogram(5), "range="),
        (lambda: stk.Histogram([0, 1]).push([1]), "value must be one number"),
        (lambda: stk.Histogram([0, 1]).merge(stk.Histogram([0, 2])), "different edges"),
        (lambda: stk.Histogram([0, 1]).__setstate__({"edges": np.arange(3.0)}), "'counts'"),
    ],
)
def test_bad_arguments(call, message):
    with pytest.raises((TypeError, ValueError), match=message):
        call()


@pytest.mark.parametrize("bad", [-1e-300, np.nan, np.inf])
@pytest.mark.parametrize("place", [0, 255, 256, 70_002])
def test_a_bad_weight_is_found_anywhere_and_changes_nothing(bad, place):
    weights, held = np.ones(70_003), stk.Histogram(4, (0, 1))
    weights[place] = bad
    with pytest.raises(ValueError, match=f"weights must be finite and not negative.* at index {place}$"):
        held.update(np.full(70_003, 9.0), weights)
    assert held.count == held.weight_sum == 0


@pytest.mark.parametrize("dtype", ["u1", "i4", "i8"])
@pytest.mark.parametrize("size", [5000, 70_003])
@pytest.mark.parametrize("edges", [[-3.5, 0, 0, 2.2, 9], [3, 4], [-7, -1.5], [0.5, 255], [1e3, 2e3]], ids=str)
def test_many_integers_among_few_values(dtype, size, edges):
    x = np.random.default_rng(0).integers(-12, 12, size).astype(dtype)
    x[:2] = np.iinfo(dtype).min, np.iinfo(dtype).max
    held = stk.Histogram(edges).update(x)
    assert held.counts.dtype == np.int64
    assert held.counts.tolist() == np.histogram(x.astype(float), edges)[0].tolist()
    assert (held.below, held.above, held.missing) == ((x < edges[0]).sum(), (x > edges[-1]).sum(), 0)
