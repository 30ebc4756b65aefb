import copy
import pickle
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import statkern as stk
from statkern.reference import cluster as reference
from tests.cluster.data import HARD, hard_blobs, nearest_by_numpy
from tests.data import blobs
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, check_sklearn_estimator, layouts


def fit(X, start, weights=None, **options):
    return stk.KMeans(len(start), init=start, **{"tol": 0} | options).fit(X, sample_weight=weights)


def outcome(model):
    return model.cluster_centers_, model.labels_, model.inertia_, model.n_iter_


def assert_same_fit(model, other):
    for ours, theirs in zip(outcome(model), outcome(other), strict=True):
        np.testing.assert_array_equal(ours, theirs)


def assert_matches_oracle(X, start, weights=None, max_iter=6):
    model = fit(X, start, weights, max_iter=max_iter)
    expected = reference.kmeans(X.tolist(), start.tolist(), max_iter, weights)
    assert model.labels_.tolist() == expected.labels
    assert model.cluster_centers_.tolist() == expected.centres
    assert model.n_iter_ == expected.iterations
    inertia = np.inf if expected.inertia > 2**1024 else float(expected.inertia)
    assert model.inertia_ == pytest.approx(inertia, rel=1e-13, abs=0)


@pytest.mark.any_tier
def test_the_oracle_against_exact_arithmetic():
    found = reference.kmeans([[0.0], [1.0], [1.0], [10.0], [13.0]], [[0.0], [1.0]])
    assert found[:2] == ([[2 / 3], [11.5]], [0, 0, 0, 1, 1])
    assert found.inertia == pytest.approx(Fraction(31, 6), rel=1e-15)
    for scale in (1e-300, 1, 1e300):
        a, b = (blobs(2, 300) * scale).tolist()
        exact = sum((Fraction(x) - Fraction(y)) ** 2 for x, y in zip(a, b, strict=True))
        assert abs(reference.squared_distance(a, b) / exact - 1) < 1e-15


@pytest.mark.parametrize("kind", HARD)
@pytest.mark.parametrize(("columns", "weighted"), [(3, False), (8, True), (50, False)])
def test_the_fit_is_the_oracles_bit_for_bit(kind, columns, weighted):
    X = hard_blobs(kind, 40, columns)
    weights = np.random.default_rng(0).random(40) * (np.arange(40) % 7 > 0) if weighted else None
    assert_matches_oracle(X, X[:4], weights, max_iter=4)


@pytest.mark.filterwarnings("ignore::statkern.ConvergenceWarning")
@given(st.data(), st.integers(4, 20), st.integers(1, 3), st.integers(1, 4))
def test_ties_and_empty_clusters_follow_the_oracle(data, rows, columns, clusters):
    X = data.draw(arrays(float, (rows, columns), elements=st.integers(-3, 3), fill=st.nothing()))
    assert_matches_oracle(X, data.draw(arrays(float, (clusters, columns), elements=st.integers(-9, 9))))


def test_close_clusters_far_from_the_origin():
    X = np.float32([-50000, -49999, 50000, 50001, 50004, 50005])[:, None]
    model = fit(X, X[[0, 2, 5]], tol=1e-4)
    assert model.labels_.tolist() == model.predict(X).tolist() == [0, 0, 1, 1, 2, 2]
    assert model.inertia_ == 1.5


@pytest.mark.parametrize("max_iter", [1, 2, 300])
def test_empty_clusters_are_filled_and_all_agrees(max_iter):
    X = np.array([[2.0], [4], [4], [1], [3]])
    model = fit(X, [[-4], [12], [14]], max_iter=max_iter)
    squares = (X - model.cluster_centers_.T) ** 2
    assert model.labels_.tolist() == squares.argmin(axis=1).tolist()
    assert model.inertia_ == squares.min(axis=1).sum()
    assert set(model.labels_) == {0, 1, 2}


def test_huge_rows_leave_no_trace_in_the_cluster_that_they_leave():
    X = np.r_[[[1e300], [1e250], [1e200], [1e150]], blobs(30, 1)]
    assert_matches_oracle(X, np.array([[0], [1.5e300], [1e299], [1e298], [1e297]]), max_iter=20)
    assert_matches_oracle(X, np.array([[0], [1.9e300], [3e250], [3e200], [3e150]]), max_iter=20)


def test_fewer_distinct_rows_than_clusters():
    X = np.repeat([[1.0, 2], [3, 4]], 20, axis=0)
    with pytest.warns(stk.ConvergenceWarning, match="only 2 of n_clusters=4"):
        model = stk.KMeans(4, random_state=0).fit(X)
    assert model.inertia_ == 0
    np.testing.assert_array_equal(model.cluster_centers_[model.labels_], X)


@pytest.mark.parametrize(
    ("rows", "columns", "clusters"), [(70_000, 3, 10), (9_000, 40, 150), (3_000, 300, 3)]
)
def test_same_bits_on_any_thread_count(rows, columns, clusters):
    X, weights = blobs(rows, columns), np.random.default_rng(0).random(rows)
    model = stk.KMeans(clusters, max_iter=6, random_state=0)
    assert_same_bits_on_any_thread_count(lambda: outcome(model.fit(X, sample_weight=weights)))
    np.testing.assert_array_equal(model.labels_[:2000], nearest_by_numpy(X[:2000], model.cluster_centers_))


@pytest.mark.parametrize("columns", [5, 70])
def test_dtypes_and_layouts_give_the_same_fit(columns):
    import pandas
    import pyarrow

    X = np.random.default_rng(0).integers(2, size=(300, columns)).astype(float)
    expected = stk.KMeans(6, random_state=0).fit(X)
    table = pyarrow.table({f"c{j}": X[:, j].astype("fi"[j % 2]) for j in range(columns)})
    forms = [X.astype(dtype) for dtype in REAL_DTYPES] + [
        X.tolist(),
        np.ma.array(X),
        pandas.DataFrame(X),
        table,
    ]
    for form in [*forms, *layouts(X).values(), *layouts(X.astype("f")).values()]:
        model = stk.KMeans(6, random_state=0).fit(form)
        assert_same_fit(model, expected)
        np.testing.assert_array_equal(model.predict(form), expected.labels_)
        np.testing.assert_allclose(model.transform(form), expected.transform(X), rtol=1e-7)
        assert model.score(form) == -expected.inertia_


@pytest.mark.parametrize("start", [slice(5), [0, 0, 0, 1, 1]])
def test_weights_count_rows(start):
    X, weights = blobs(200, 4), np.random.default_rng(0).integers(4, size=200)
    weighted, repeated = (
        fit(X, X[start], weights, tol=1e-3),
        fit(X.repeat(weights, axis=0), X[start], tol=1e-3),
    )
    np.testing.assert_array_equal(weighted.cluster_centers_, repeated.cluster_centers_)
    np.testing.assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_, rel=1e-14)
    assert weighted.score(X, sample_weight=weights) == -weighted.inertia_
    for scale in (2.0**-1070, 2.0**1020):
        scaled = fit(X, X[start], weights * scale, tol=1e-3)
        np.testing.assert_array_equal(scaled.cluster_centers_, weighted.cluster_centers_)


@pytest.mark.parametrize("power", [-900, -500, 500, 1018])
def test_seeds_tolerance_and_the_best_run_follow_the_scale(power):
    X, model = blobs(300, 4), stk.KMeans(6, n_init=4, tol=1e-2, random_state=0)
    centres, labels, _, iterations = outcome(model.fit(X))
    model.fit(np.ldexp(X, power))
    np.testing.assert_array_equal(model.cluster_centers_, np.ldexp(centres, power))
    assert (model.labels_.tolist(), model.n_iter_) == (labels.tolist(), iterations)


@pytest.mark.any_tier
@pytest.mark.parametrize("options", [{}, {"init": "random"}, {"n_init": 3, "tol": 1e-2}, {"max_iter": 2}])
def test_a_seed_gives_scikit_learns_fit(options):
    from sklearn.cluster import KMeans
    from threadpoolctl import threadpool_limits

    X = blobs(1000, 6)
    with threadpool_limits(1, "openmp"):
        ours, theirs = (kind(7, random_state=3, **options).fit(X) for kind in (stk.KMeans, KMeans))
    for value, expected in zip(outcome(ours), outcome(theirs), strict=True):
        np.testing.assert_allclose(value, expected, rtol=1e-10)


@pytest.mark.parametrize("kind", ["blobs", "huge offset", "outliers", "near underflow"])
@pytest.mark.parametrize(("columns", "clusters"), [(1, 1), (7, 8), (17, 9), (140, 19)])
def test_transform_and_single_rows(kind, columns, clusters):
    X = hard_blobs(kind, 40, columns)
    model = fit(X, X[:clusters], max_iter=1)
    distances = model.transform(X)
    for row, found, label in zip(X, distances, model.predict(X), strict=True):
        assert (
            model.predict_one(row)
            == model.predict_one(row.tolist())
            == model.predict_one(tuple(row))
            == label
        )
        assert model.transform_one(row).tolist() == model.transform_one(tuple(row)).tolist() == found.tolist()
    for centre, distance in zip(model.cluster_centers_.tolist(), distances[-1], strict=True):
        squared = reference.squared_distance(X[-1].tolist(), centre)
        assert abs(Fraction(distance) ** 2 - squared) <= squared / 2**50


def test_float32_stays_in_transform_alone():
    X = blobs(50, 3, np.float32)
    model = fit(X, X[:9])
    assert model.cluster_centers_.dtype == np.float64
    assert model.transform(X).dtype == model.transform_one(X[0]).dtype == np.float32
    np.testing.assert_array_equal(model.transform(X), model.transform(X.astype(float)).astype("f"))
    np.testing.assert_array_equal(model.transform_one(np.asfortranarray(X)[7]), model.transform(X)[7])


@pytest.mark.any_tier
class TestInterface:
    X = blobs(60, 3)

    def test_scikit_learns_checks(self):
        check_sklearn_estimator(stk.KMeans(3), random_start=True)

    def test_in_a_pipeline_under_a_search(self):
        from sklearn.model_selection import GridSearchCV
        from sklearn.pipeline import make_pipeline
        from sklearn.preprocessing import StandardScaler

        pipeline = make_pipeline(StandardScaler(), stk.KMeans(random_state=0))
        search = GridSearchCV(pipeline, {"kmeans__n_clusters": [1, 6]}, cv=2).fit(self.X)
        assert search.best_params_ == {"kmeans__n_clusters": 6}

    def test_weights_may_follow_y(self):
        weights, model = np.arange(60), stk.KMeans(3, random_state=0)
        expected = copy.copy(model).fit(self.X, None, weights)
        np.testing.assert_array_equal(model.fit_predict(self.X, None, weights), expected.labels_)
        np.testing.assert_array_equal(model.fit_transform(self.X, None, weights), expected.transform(self.X))

    def test_a_callable_start_is_tried_ten_times(self):
        calls = []

        def start(X, clusters, random_state):
            calls.append(X.shape)
            return X[random_state.permutation(len(X))[:clusters]]

        stk.KMeans(3, init=start, random_state=np.random.default_rng(0)).fit(self.X)
        assert calls == [(60, 3)] * 10

    def test_verbose(self, capsys):
        fit([[0], [2], [10]], [[0], [10]], verbose=1)
        assert capsys.readouterr().out == "Iteration 0, inertia 4.0.\nIteration 1, inertia 2.0.\n"

    def test_copies_predict_alike_and_bad_state_is_refused(self):
        model = fit(self.X, self.X[:3])
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(self.X), model.labels_)
        with pytest.raises(ValueError, match="cluster_centers_ must have shape"):
            stk.KMeans().__setstate__(model.__getstate__() | {"cluster_centers_": np.ones((3, 2))})

    def test_edited_centres_take_effect(self):
        model = fit(self.X, self.X[:3])
        model.cluster_centers_[2] = self.X[9]
        assert model.predict_one(self.X[9]) == model.predict(self.X)[9] == 2
        model.cluster_centers_ = model.cluster_centers_[::-1].astype("f")
        assert model.predict_one(self.X[9]) == model.predict(self.X)[9] == 0

    def test_no_rows_to_predict(self):
        model, none = fit(self.X, self.X[:2]), self.X[:0]
        assert (model.predict(none).shape, model.transform(none).shape) == ((0,), (0, 2))
        with pytest.raises(ValueError, match="X has 0 rows"):
            model.score(none)

    @pytest.mark.parametrize(
        ("options", "error", "message"),
        [
            ({"n_clusters": 0}, ValueError, "n_clusters must be at least 1"),
            ({"n_clusters": 2.0}, TypeError, "n_clusters must be an integer"),
            ({"n_clusters": 61}, ValueError, "only 60 rows"),
            ({"init": "best"}, ValueError, "init must be one of"),
            ({"init": np.zeros((3, 2))}, ValueError, r"init must have shape \(3, 3\)"),
            ({"init": np.full((3, 3), np.nan)}, ValueError, "init must be finite"),
            ({"init": lambda X, k, random_state: X}, ValueError, "the result of init must have shape"),
            ({"n_init": 0}, ValueError, "n_init must be at least 1"),
            ({"n_init": "many"}, ValueError, "n_init must be one of"),
            ({"max_iter": 0}, ValueError, "max_iter must be at least 1"),
            ({"tol": np.nan}, ValueError, "tol must be at least 0"),
            ({"algorithm": "full"}, ValueError, "algorithm must be one of"),
            ({"random_state": -1}, ValueError, "random_state must be"),
        ],
    )
    def test_a_bad_option_leaves_the_fit(self, options, error, message):
        model = stk.KMeans(3, random_state=0).fit(self.X)
        before = copy.deepcopy(model)
        with pytest.raises(error, match=message):
            model.set_params(**options).fit(self.X)
        assert_same_fit(model, before)

    def test_bad_rows(self):
        model = stk.KMeans(3)
        with pytest.raises(stk.NotFittedError):
            model.predict_one(self.X[0])
        with pytest.raises(ValueError, match="only 2 rows of positive sample_weight"):
            model.fit(self.X, sample_weight=np.arange(60) < 2)
        with pytest.raises(ValueError, match="row 60, column 1"):
            model.fit(np.r_[self.X, [[0, np.inf, 0]]])
        model.fit(self.X)
        for method in (model.predict_one, model.transform_one):
            for row in (
                np.array([0, np.nan, 0]),
                [0.0, np.inf, 0.0],
                np.ma.array([0.0, 1, 2], mask=[0, 1, 0]),
            ):
                with pytest.raises(ValueError, match="row must be finite"):
                    method(row)
            for row in (np.zeros(4), np.zeros((1, 3)), [1.0]):
                with pytest.raises(ValueError, match="row must have 3 values"):
                    method(row)
