from ctypes import c_void_p

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from tests.embedding.binding import BAD_ARGUMENT, BAD_VALUE, OK, Matrix, matrix


def statistics(api, state, ddof=0):
    out = np.empty(8)
    assert api.moments_read(state, ddof, out) == OK
    return out


def test_version_and_messages(api):
    assert api.version == 1
    assert len({api.error_message(code) for code in range(5)}) == 5


@pytest.mark.parametrize("count", [5, 200_001])
@pytest.mark.parametrize("weighted", [False, True])
def test_update_gives_pythons_bits(api, count, weighted):
    rng = np.random.default_rng(0)
    x, weights = 1e9 + rng.exponential(size=count), 1 + rng.random(count) if weighted else None
    state, m = np.zeros(16), stk.Moments(order=4).update(x, weights)
    assert api.moments_update(state, x, weights, count) == OK
    expected = [m.count, m.weight_sum, m.mean(), m.var(ddof=1), m.skew(), m.kurtosis(), m.min(), m.max()]
    assert_array_equal(statistics(api, state, 1), expected)


def test_pushed_and_merged_values_match_a_batch(api):
    x = 1e9 + np.random.default_rng(0).exponential(size=100)
    first, second, whole = np.zeros((3, 16))
    assert_array_equal(statistics(api, first), [0, 0] + [np.nan] * 6)
    assert all(api.moments_push(first, value, 1) == OK for value in x[:40])
    assert api.moments_update(second, x[40:], None, 60) == api.moments_update(whole, x, None, 100) == OK
    assert api.moments_update(first, None, None, 0) == api.moments_merge(first, second) == OK
    assert_allclose(statistics(api, first), statistics(api, whole), rtol=1e-13)
    assert api.moments_merge(whole, whole) == OK
    assert_allclose(statistics(api, whole)[:4], [200, 200, stk.mean(x), stk.var(x)], rtol=1e-15)


@pytest.mark.parametrize("bad", [-1, np.inf, np.nan])
def test_a_bad_weight_changes_nothing(api, bad):
    state = np.zeros(16)
    assert api.moments_push(state, 1, bad) == BAD_VALUE
    assert api.moments_update(state, np.ones(2), np.array([1.0, bad]), 2) == BAD_VALUE
    assert not state.any()


@pytest.mark.parametrize("count", [0, 7, 300_000])
def test_entropy_gives_pythons_bits(api, count):
    p, out = np.random.default_rng(0).random(count), np.zeros(1)
    assert api.entropy(p, count, out) == OK
    assert_array_equal(out, stk.entropy(p))
    assert api.entropy(np.append(p, -1), count + 1, out) == BAD_VALUE
    assert_array_equal(out, stk.entropy(p))


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("metric", "name"), [(0, "euclidean"), (1, "manhattan")])
@pytest.mark.parametrize(("columns", "count"), [(1, 1), (3, 300), (40, 300)])
def test_search_gives_pythons_bits(api, dtype, metric, name, columns, count):
    rng = np.random.default_rng(0)
    data, queries = rng.normal(size=(2000, columns)).astype(dtype), rng.normal(size=(count, columns))
    index, distances, rows = c_void_p(), np.empty((count, 5)), np.empty((count, 5), np.int64)
    assert api.knn_open(matrix(data), metric, count, 2, index) == OK
    assert api.knn_search(index, matrix(queries), 5, distances, rows) == OK
    expected = stk.knn(data, queries, 5, name)
    queries[-1, -1] = np.nan
    assert api.knn_search(index, matrix(queries), 5, distances, rows) == BAD_VALUE
    for k in (0, 2001):
        assert api.knn_search(index, matrix(queries), k, distances, rows) == BAD_ARGUMENT
    assert api.knn_search(index, matrix(np.ones((1, columns + 1))), 5, distances, rows) == BAD_ARGUMENT
    api.knn_close(index)
    assert_array_equal(distances, expected[0])
    assert_array_equal(rows, expected[1])


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("count", "columns"), [(9, 1), (3000, 4), (3000, 70)])
def test_a_step_is_one_iteration_of_kmeans(api, dtype, count, columns):
    rng = np.random.default_rng(0)
    data, weights = rng.normal(size=(count, columns)).astype(dtype), rng.random(count)
    centres, labels, totals = data[:4].astype(float), np.empty(count, np.int32), np.empty(4)
    nearest = stk.knn(centres, data, 1)[1][:, 0]
    means = [stk.Moments().update(data, weights * (nearest == j)).mean() for j in range(4)]
    assert api.kmeans_step(matrix(data), weights, centres, 4, labels, centres, totals) == OK
    assert_array_equal(labels, nearest)
    assert_allclose(centres, means, rtol=0, atol=1e-15)
    assert_allclose(totals, np.bincount(labels, weights), rtol=1e-13)


@pytest.mark.parametrize("spoilt", range(3))
def test_a_step_refuses_values_that_are_not_finite(api, spoilt):
    data, weights, centres = arrays = np.ones((20, 2)), np.ones(20), np.ones((1, 2))
    arrays[spoilt].flat[-1] = np.inf
    labels = np.full(20, -1, np.int32)
    assert api.kmeans_step(matrix(data), weights, centres, 1, labels, centres, None) == BAD_VALUE
    assert (labels == -1).all()


@pytest.mark.parametrize(("name", "arity"), [("gammaln", 1), ("betaln", 2), ("betainc", 3)])
@pytest.mark.parametrize("count", [0, 1, 50_001])
def test_special_functions_give_pythons_bits_in_place(api, name, arity, count):
    arguments = np.random.default_rng(0).uniform(-0.1, 1.1, (arity, count))
    expected = getattr(stk.special, name)(*arguments)
    assert getattr(api, name)(*arguments, count, arguments[0]) == OK
    assert_array_equal(arguments[0], expected)


def test_bad_arguments_are_refused(api):
    x, state, index, labels = np.ones(16), np.zeros(16), c_void_p(), np.zeros(8, np.int32)
    rows, at, misaligned = matrix(x.reshape(8, 2)), x.ctypes.data, x.view("u1")[1:]
    bad_matrices = [None, Matrix(None, 8, 2, 0), Matrix(at + 1, 4, 2, 0), Matrix(at, 8, 2, 2)]
    bad_matrices += [Matrix(at, *shape, 0) for shape in [(0, 2), (-1, 2), (8, 0), (2**32, 2**32)]]
    codes = [
        api.moments_push(None, 1, 1),
        api.moments_update(state, None, None, 1),
        api.moments_update(state, x, None, -1),
        api.moments_update(state, x, misaligned, 1),
        api.moments_merge(state, None),
        api.moments_read(state, np.nan, x),
        api.entropy(x, 2**62, x),
        api.entropy(x, 1, None),
        api.knn_open(rows, 2, 1, 1, index),
        api.knn_open(rows, 0, 0, 1, index),
        api.knn_open(rows, 0, 1, 9, index),
        api.knn_open(rows, 0, 1, 1, None),
        api.knn_search(None, rows, 1, x, x),
        api.kmeans_step(rows, None, x, 0, labels, x, None),
        api.kmeans_step(rows, None, x, 1, None, x, None),
        api.kmeans_step(rows, None, x, 1, labels, x[1:], None),
        api.gammaln(x, 4, x[1:]),
        api.betaln(x, None, 1, x),
        api.betainc(x, x, x, 1, None),
        *(api.knn_open(bad, 0, 1, 1, index) for bad in bad_matrices),
        *(api.kmeans_step(bad, None, x, 1, labels, x, None) for bad in bad_matrices),
    ]
    assert codes == [BAD_ARGUMENT] * len(codes)
    assert api.knn_open(matrix(np.full((8, 2), np.nan)), 0, 1, 1, index) == BAD_VALUE
    assert (x == 1).all()
    assert index.value is None
    api.knn_close(None)
