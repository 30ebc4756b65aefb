"""Every method of search gives the bits of a direct float64 sum."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import statkern as stk
from statkern._kernels.neighbors.search import METHODS, NeighborIndex
from statkern.input import view_of
from statkern.reference import distance as distance_oracle
from statkern.reference import neighbors as oracle
from tests.data import HARD_KINDS, hard_rows
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, layouts


def index_of(data, method, metric="euclidean", k=1):
    # An index for few queries leaves the rows to be coded during the search.
    return NeighborIndex(view_of(data), metric, 10 if len(data) % 2 else 1000, k, method)


def all_distances(data, queries, metric):
    """The sums and distances of NumPy's direct formula, for data too large for the oracle."""
    terms = np.abs if metric == "manhattan" else np.square
    sums = np.array([terms(data - query).sum(axis=1) for query in queries])
    return sums, sums if metric == "manhattan" else np.sqrt(sums)


def direct_knn(data, queries, k, metric="euclidean"):
    sums, distances = all_distances(data, queries, metric)
    rows = np.argsort(sums, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(distances, rows, 1), rows


def assert_every_method_gives(expected, data, queries, k, metric="euclidean"):
    for method in METHODS:
        distances, rows, _ = index_of(data, method, metric, k).nearest(view_of(queries), k)
        np.testing.assert_array_equal(rows, expected[1], method)
        np.testing.assert_array_equal(distances, expected[0], method)


@pytest.mark.any_tier
@pytest.mark.parametrize("columns", [1, 7, 8, 21, 128, 129, 300])
def test_oracle_is_within_rounding_of_exact_arithmetic_and_has_numpys_bits(columns):
    a, b = np.random.default_rng(columns).standard_normal((2, columns))
    total, distance = distance_oracle.measure(a.tolist(), b.tolist())
    exact = sum((Fraction(x) - Fraction(y)) ** 2 for x, y in zip(a, b, strict=True))
    assert abs(total / exact - 1) < 1e-15
    assert distance == np.sqrt(((a - b) ** 2).sum())
    cosine = distance_oracle.measure(a.tolist(), b.tolist(), "cosine")[1]
    assert cosine == pytest.approx(1 - a @ b / math.hypot(*a) / math.hypot(*b), abs=1e-15)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("columns", [1, 3, 8, 17, 130])
def test_matches_oracle(metric, columns):
    rng = np.random.default_rng(columns)
    data, queries = rng.standard_normal((70, columns)), rng.standard_normal((3, columns))
    expected = oracle.knn(data.tolist(), queries.tolist(), 5, metric)
    assert_every_method_gives(expected, data, queries, 5, metric)


@pytest.mark.parametrize(
    "columns", [1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 31, 32, 33, 63, 64, 65, 127, 129, 257]
)
def test_sizes_around_vectors_panels_and_chunks(columns):
    rng = np.random.default_rng(columns)
    for rows, count, k in [
        (1, 1, 1),
        (15, 2, 15),
        (17, 5, 16),
        (63, 6, 17),
        (65, 7, 33),
        (513, 13, 1),
        (1100, 8, 9),
        (23, 9, 23),
    ]:
        data, queries = rng.standard_normal((rows, columns)), rng.standard_normal((count, columns))
        for metric in ("euclidean", "manhattan"):
            assert_every_method_gives(direct_knn(data, queries, k, metric), data, queries, k, metric)


@pytest.mark.parametrize("kind", HARD_KINDS)
@pytest.mark.parametrize("columns", [2, 12, 40])
def test_hard_data(kind, columns):
    data = hard_rows(kind, 4000, columns)
    queries = np.vstack([data[::400], data[:5] * 1.001, data[:2] + 1e9, np.zeros((1, columns))])
    for metric in ("euclidean", "manhattan"):
        distances, rows = direct_knn(data, queries, 300, metric)
        for k in (1, 10, 300):
            assert_every_method_gives((distances[:, :k], rows[:, :k]), data, queries, k, metric)


@pytest.mark.parametrize("dimensions", [2, 9])
def test_a_search_that_is_planned_on_samples(dimensions):
    """A tree prunes well in the plane, and hardly at all in nine dimensions."""
    rng = np.random.default_rng(0)
    rows = rng.standard_normal((18_000, dimensions)) @ rng.standard_normal((dimensions, 9))
    data, queries = rows[1000:], rows[:1000]
    for found, expected in zip(stk.knn(data, queries, 5), direct_knn(data, queries[:20], 5), strict=True):
        np.testing.assert_array_equal(found[:20], expected)


def crowded_rows(kind):
    """Groups of rows that no filter resolves from the centre of all."""
    rng = np.random.default_rng(0)
    group, noise = rng.choice(3, 3300, p=[0.5, 0.25, 0.25]), rng.standard_normal((3300, 9))
    centres = rng.standard_normal((3, 9))[group]
    if kind == "within crowds":
        return centres * 1e12 + np.where(rng.random((3300, 1)) < 0.5, noise * 1e-3, 1e5 + noise)
    if kind == "copies":
        return centres + noise * 1e-9 * (rng.random((3300, 1)) < 0.02)
    if kind == "ties":
        return np.round(centres * 1e11) + np.round(noise / 2)
    # The frame is that of the largest group, so the others are clamped.
    return centres * 1e14 * (group > 0)[:, None] + noise


@pytest.mark.parametrize("kind", ["within crowds", "copies", "ties", "clamped"])
@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
def test_queries_in_crowds(kind, metric):
    rows = crowded_rows(kind)
    data, queries = np.asfortranarray(rows[100:]) if metric == "manhattan" else rows[100:], rows[:130]
    sums, distances = all_distances(rows[100:], queries, metric)
    order = np.argsort(sums, axis=1, kind="stable")
    nearest = np.take_along_axis(distances, order, 1)
    for k, count in [(1, 130), (7, 130), (7, 40), (40, 130)]:
        assert_every_method_gives((nearest[:count, :k], order[:count, :k]), data, queries[:count], k, metric)
    radius = np.median(nearest[:, 20])
    found = index_of(data, "int8", metric).within(view_of(queries), radius)[1]
    for query, members in enumerate(found):
        np.testing.assert_array_equal(members, order[query][nearest[query] <= radius])
    index = index_of(data, "int8", metric)
    assert_same_bits_on_any_thread_count(lambda: index.nearest(view_of(queries[:80]), 7)[1])


@pytest.mark.parametrize("exponent", [-1060, -1000, -600, -299, 299, 520, 1000, 1019])
@pytest.mark.parametrize("columns", [2, 40])
def test_scaling_by_a_power_of_two_only_scales_the_distances(exponent, columns):
    rng = np.random.default_rng(columns)
    data, queries = (rng.integers(-999, 999, (rows, columns)) / 64 for rows in (700, 9))
    queries[0] = data[5]
    distances, rows = direct_knn(data, queries, 6)
    with np.errstate(over="ignore"):
        expected = np.ldexp(distances, exponent), rows
    assert_every_method_gives(expected, np.ldexp(data, exponent), np.ldexp(queries, exponent), 6)


@given(st.data(), st.sampled_from(["euclidean", "manhattan"]))
def test_any_finite_values(draw, metric):
    values = st.floats(allow_nan=False, allow_infinity=False) | st.sampled_from([0.0, 1.0, 1e-200, 1e200])
    columns = draw.draw(st.integers(1, 10))
    data = draw.draw(arrays(np.float64, (draw.draw(st.integers(1, 20)), columns), elements=values))
    queries = np.vstack([draw.draw(arrays(np.float64, (2, columns), elements=values)), data[:1]])
    k = draw.draw(st.integers(1, len(data)))
    assert_every_method_gives(
        oracle.knn(data.tolist(), queries.tolist(), k, metric), data, queries, k, metric
    )


@given(st.integers(0, 2**32), st.integers(1, 70), st.integers(-60, 10), st.integers(-30, 30))
def test_near_ties_on_a_sphere(seed, columns, thickness, offset):
    rng = np.random.default_rng(seed)
    directions = rng.standard_normal((600, columns))
    radii = 1 + rng.random((600, 1)) * 2.0**thickness
    centre = rng.standard_normal(columns) * 2.0**offset
    data = centre + directions / np.linalg.norm(directions, axis=1, keepdims=True) * radii
    queries = centre + rng.standard_normal((4, columns)) * 2.0**thickness
    assert_every_method_gives(direct_knn(data, queries, 7), data, queries, 7)


@pytest.mark.parametrize("kind", ["plain", "grid", "duplicates", "tight clusters"])
@pytest.mark.parametrize("columns", [3, 40])
def test_radius(kind, columns):
    data = hard_rows(kind, 2500, columns)
    queries = data[::250] + np.arange(10)[:, None] * 1e-5
    for metric in ("euclidean", "manhattan"):
        sums, distances = all_distances(data, queries, metric)
        for radius in (0, np.sort(distances[0])[20], np.sort(distances[3])[1500], np.inf):
            for method in METHODS:
                found = index_of(data, method, metric).within(view_of(queries), radius)
                for query, order in enumerate(np.argsort(sums, axis=1, kind="stable")):
                    inside = order[distances[query, order] <= radius]
                    assert np.array_equal(found[1][query], inside)
                    assert np.array_equal(found[0][query], distances[query, inside])


@pytest.mark.parametrize("scale", [1e-250, 1e250])
def test_radius_beyond_the_range_of_squares(scale):
    data = np.array([[0.0], [1.0], [scale], [3 * scale], [2 * scale]])
    distances, rows = stk.NearestNeighbors().fit(data).radius_neighbors([[3 * scale]], 1.5 * scale)
    assert rows[0].tolist() == [3, 4]
    assert distances[0] == pytest.approx([0, scale], rel=1e-15, abs=0)


@pytest.mark.parametrize(
    ("rows", "columns", "count"), [(90_000, 3, 3000), (40_000, 40, 1), (30_000, 40, 20), (3000, 40, 700)]
)
def test_same_bits_on_any_thread_count_and_batch(rows, columns, count):
    data, queries = hard_rows("grid", rows, columns), hard_rows("plain", count, columns)
    assert_same_bits_on_any_thread_count(lambda: tuple(stk.knn(data, queries, 8)))
    found, expected = stk.knn(data, queries, 8), direct_knn(data, queries[-5:], 8)
    assert np.array_equal(found.indices[-5:], expected[1])
    assert np.array_equal(found.distances[-5:], expected[0])


def test_a_million_equal_points():
    data = np.zeros((1_000_000, 2))
    data[123_456] = 1
    distances, rows = stk.NearestNeighbors(3).fit(data).kneighbors(np.ones((2000, 2)))
    assert (rows == [123_456, 0, 1]).all()
    assert (distances == [0, math.sqrt(2), math.sqrt(2)]).all()


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_any_dtype_and_layout(dtype):
    data = np.random.default_rng(0).integers(0, 100, (300, 9)).astype(dtype)
    expected = direct_knn(data.astype(float), data[:9].astype(float), 4)
    for laid_out in layouts(data).values():
        assert_every_method_gives(expected, laid_out, laid_out[:9], 4)


@pytest.mark.parametrize(
    ("offset", "dtype"), [(1.7e9, "f8"), (30000, "f4"), (1_700_000_000_000_000_000, "i8")]
)
@pytest.mark.parametrize("constant_columns", [0, 3, 50])
@pytest.mark.parametrize("count", [1, 40])
def test_small_gaps_at_a_large_offset(offset, dtype, constant_columns, count):
    data, queries = (np.full((rows, 1 + constant_columns), offset, dtype) for rows in (4, count))
    data[:, 0] += np.array([0, 3, 7, 12], dtype)
    queries[:, 0] += 8
    assert_every_method_gives(([[1, 4]] * count, [[2, 3]] * count), data, queries, 2)
