import itertools
import pickle
import statistics

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn import neighbors as theirs
from sklearn.datasets import load_iris
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import statkern as stk
from statkern.reference import neighbors as oracle
from statkern.reference.distance import measure
from tests.support import assert_same_bits_on_any_thread_count

pytestmark = pytest.mark.any_tier

RNG = np.random.default_rng(0)
X, QUERIES = RNG.standard_normal((300, 5)), RNG.standard_normal((40, 5))


@pytest.mark.filterwarnings("ignore:Estimator .* does not inherit")
@pytest.mark.parametrize("model", [stk.NearestNeighbors, stk.KNeighborsClassifier, stk.KNeighborsRegressor])
def test_passes_scikit_learns_checks(model):
    check_estimator(model(), on_skip=None)


def test_works_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), stk.KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"kneighborsclassifier__n_neighbors": [1, 7]}).fit(
        *load_iris(return_X_y=True)
    )
    assert search.best_score_ > 0.94


@pytest.mark.parametrize("options", [{}, {"p": 1}, {"metric": "cosine"}])
@pytest.mark.parametrize("queries", [QUERIES, None], ids=["new rows", "fitted rows"])
def test_neighbours_and_graphs_match_scikit_learn(options, queries):
    ours, peer = stk.NearestNeighbors(**options).fit(X), theirs.NearestNeighbors(**options).fit(X)
    for found, expected in zip(ours.kneighbors(queries), peer.kneighbors(queries), strict=True):
        np.testing.assert_allclose(found, expected, rtol=1e-11)
    for graph in ("kneighbors_graph", "radius_neighbors_graph"):
        for mode in ("connectivity", "distance"):
            found, expected = (getattr(model, graph)(queries, mode=mode).toarray() for model in (ours, peer))
            np.testing.assert_allclose(found, expected, rtol=1e-11)


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: np.exp(-distances)])
def test_predictions_match_scikit_learn(weights):
    queries = np.vstack([QUERIES, X[:3]])
    labels, row_weights = np.where(X[:, 0] > 0, "up", "down"), RNG.random(len(X))
    for name, y in [
        ("KNeighborsClassifier", labels),
        ("KNeighborsRegressor", X[:, 0]),
        ("KNeighborsRegressor", X[:, :2]),
    ]:
        ours, peer = (getattr(package, name)(weights=weights).fit(X, y) for package in (stk, theirs))
        method = "predict_proba" if y is labels else "predict"
        found = getattr(ours, method)(queries)
        np.testing.assert_allclose(found, getattr(peer, method)(queries), atol=1e-13)
        np.testing.assert_array_equal([getattr(ours, f"{method}_one")(row) for row in queries], found)
        assert ours.score(X + 0.3, y, row_weights) == pytest.approx(peer.score(X + 0.3, y, row_weights))


@pytest.mark.parametrize("names", [["a", "b", "c"], ["c", "b", "a"], [7, 2, 5]])
def test_a_tied_vote_goes_to_the_nearest_tied_class(names):
    labels = np.array(names)[RNG.integers(3, size=len(X))]
    model = stk.KNeighborsClassifier(4).fit(X, labels)
    expected = [oracle.vote(labels[rows].tolist()) for rows in model.kneighbors(QUERIES).indices]
    assert model.predict(QUERIES).tolist() == expected
    assert model.classes_[model.predict_proba(QUERIES).argmax(axis=1)].tolist() == expected
    assert [model.predict_one(row) for row in QUERIES] == expected


def test_equal_targets_and_huge_targets_are_averaged_exactly():
    assert (stk.KNeighborsRegressor(3).fit(X, np.full(len(X), 0.1)).predict(QUERIES) == 0.1).all()
    assert stk.KNeighborsRegressor(2).fit([[0], [1]], [1.7e308, -1.7e308]).predict([[0]]) == [0]


def test_a_fitted_row_is_not_its_own_neighbour_among_copies():
    distances, rows = stk.NearestNeighbors(2).fit(np.zeros((5, 2))).kneighbors()
    assert rows.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]
    assert not distances.any()


def test_the_model_keeps_its_own_copy_in_the_same_dtype():
    images = RNG.integers(256, size=(200, 50), dtype=np.uint8)
    queries, model = images[:5].copy(), stk.NearestNeighbors().fit(images)
    before = model.kneighbors(queries)
    images[:] = 0
    np.testing.assert_array_equal(model.kneighbors(queries), before)
    saved = pickle.dumps(model)
    assert len(saved) < 1.2 * images.nbytes
    np.testing.assert_array_equal(pickle.loads(saved).kneighbors(queries), before)


@pytest.mark.parametrize("zeros", [[], [0, 3], [0, 1, 2, 3, 4, 5]])
def test_rows_of_zeros_are_at_cosine_distance_one(zeros):
    data, queries = X[:6].copy(), np.vstack([QUERIES[:3], np.zeros(5)])
    data[zeros] = 0
    for k in (1, 4, 6):
        distances, rows = oracle.knn(data.tolist(), queries.tolist(), k, "cosine")
        np.testing.assert_array_equal(stk.knn(data, queries, k, "cosine"), (distances, rows))
    for radius in (0.9, 1):
        found = stk.NearestNeighbors(metric="cosine").fit(data).radius_neighbors(queries, radius, False)
        expected = [
            np.compress(np.less_equal(d, radius), r).tolist() for d, r in zip(distances, rows, strict=True)
        ]
        assert [part.tolist() for part in found] == expected


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_tables(frame):
    data, queries = (frame(dict(zip("abcde", rows.T, strict=True))) for rows in (X, QUERIES))
    expected, turned = stk.knn(X, QUERIES, 5), queries[list("edcba")]
    np.testing.assert_array_equal(stk.knn(data, turned, 5), expected)
    model = stk.NearestNeighbors().fit(data)
    np.testing.assert_array_equal(model.kneighbors(queries), expected)
    with pytest.raises(ValueError, match="another order"):
        model.kneighbors(turned)


def test_distance_contrast():
    assert stk.distance_contrast([[0], [1], [3]]) == pytest.approx((4 / 3, 2, 1.5))
    contrasts = [float(stk.distance_contrast(RNG.random((1500, d)), sample_size=200)) for d in (2, 20, 200)]
    assert contrasts[0] > 20 > contrasts[1] > 1.3 > contrasts[2] > 1
    assert np.isnan(stk.distance_contrast([[1.0]])).all()


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize(("rows", "columns"), [(2, 1), (32, 3), (33, 9), (70, 17), (35, 130)])
def test_typical_distance_is_the_mean_over_pairs(metric, rows, columns):
    data = np.random.default_rng(rows).standard_normal((rows, columns))
    data[0], data[rows // 2] = 0, data[-1]
    pairs = itertools.combinations(data.tolist(), 2)
    expected = statistics.fmean(measure(a, b, metric)[1] for a, b in pairs)
    for scale in (1, 2.0**-700, 2.0**1015):
        found = stk.distance_contrast(data * scale, metric).typical
        assert found == pytest.approx(expected * (1 if metric == "cosine" else scale), rel=1e-14, abs=0)
    assert_same_bits_on_any_thread_count(lambda: np.array(stk.distance_contrast(data, metric)))


def test_typical_distance_with_a_sum_that_overflows():
    assert stk.distance_contrast([[0], [1], [2], [1e300]]).typical == pytest.approx(1e300 / 2, rel=1e-15)


@pytest.mark.parametrize("weight", [1e308, 5e-324])
def test_equal_weights_of_any_size_are_uniform(weight):
    rows, y = [[0], [1], [2], [3]], [0, 1, 1, 1]
    options = {"n_neighbors": 4, "weights": lambda distances: np.full(distances.shape, weight)}
    shares = stk.KNeighborsClassifier(**options).fit(rows, y).predict_proba([[0]])
    np.testing.assert_allclose(shares, [[0.25, 0.75]], rtol=1e-15)
    assert stk.KNeighborsRegressor(**options).fit(rows, y).predict_one([0]) == pytest.approx(0.75, rel=1e-15)


def test_outputs_2d_is_a_fitted_attribute():
    model = stk.KNeighborsClassifier(1)
    assert not hasattr(model, "outputs_2d_")
    assert model.fit([[0], [1]], [0, 1]).outputs_2d_ is False


def with_cell(value):
    rows = X.copy()
    rows[7, 2] = value
    return rows


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: stk.knn(with_cell(np.nan), QUERIES, 1), "data must be finite.*NaN.* row 7, column 2"),
        (lambda: stk.knn(with_cell(np.nan), QUERIES[:1], 1), "data must be finite.*NaN.* row 7, column 2"),
        (lambda: stk.knn(with_cell(np.inf), QUERIES[:1], 1, "cosine"), "data must be finite.*inf at row 7"),
        (lambda: stk.knn(X * np.nan, QUERIES[:2], 300), "data must be finite"),
        (lambda: stk.knn(X, with_cell(np.inf), 1), "queries must be finite"),
        (lambda: stk.knn(X, QUERIES, 301), "k is 301, above the number of rows"),
        (lambda: stk.knn(X, QUERIES, 0), "k must be at least 1"),
        (lambda: stk.knn(X, QUERIES, 2.0), "k must be an integer"),
        (lambda: stk.knn(X, QUERIES[:, :2], 1), "queries has 2 columns, but data has 5"),
        (lambda: stk.knn(X, QUERIES[0], 1), "queries must be 2-D"),
        (lambda: stk.knn([["a"]], [[1]], 1), "data must hold real numbers"),
        (lambda: stk.knn(X, QUERIES, 1, "hamming"), "metric must be one of"),
        (lambda: stk.NearestNeighbors(p=3).fit(X), "p must be 1 or 2"),
        (lambda: stk.NearestNeighbors(300).fit(X).kneighbors(), "n_neighbors is 300"),
        (lambda: stk.NearestNeighbors().fit(X).radius_neighbors(X, -1), "radius must be at least 0"),
        (lambda: stk.NearestNeighbors().kneighbors(X), "not fitted"),
        (lambda: stk.NearestNeighbors().fit(X).kneighbors_one(with_cell(np.nan)[7]), "row must be finite"),
        (lambda: stk.KNeighborsClassifier().fit(X, X[:, 0]), "continuous"),
        (lambda: stk.KNeighborsClassifier().fit(X, [1, 2]), "y must have one value for each of 300 rows"),
        (lambda: stk.KNeighborsRegressor(weights="near").fit(X, X[:, 0]), "weights must be one of"),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_no_queries_give_no_rows():
    assert stk.knn(X, X[:0], 3).indices.shape == (0, 3)
