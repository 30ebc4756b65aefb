import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from tests.data import blobs
from tests.mixture.data import assert_close, unconverged
from tests.support import check_sklearn_estimator

pytestmark = pytest.mark.any_tier


def test_scikit_learns_checks():
    check_sklearn_estimator(stk.SoftKMeans(3), random_start=True)


def test_a_far_row_goes_to_the_nearer_centre():
    model = stk.SoftKMeans(2, beta=1, init=[[0], [10]]).fit([[0], [10]])
    for far in (1e3, 1e18, 1e300):
        assert_array_equal(model.predict_proba([[far], [-far]]), [[0, 1], [1, 0]])
        assert_array_equal(model.predict_proba_one([far]), [0, 1])
        assert (model.predict([[far], [-far]]).tolist(), model.predict_one([far])) == ([1, 0], 1)
    assert_allclose(model.predict_proba_one([5.1]), [1 / (1 + np.e), 1 / (1 + 1 / np.e)], rtol=1e-13)


@pytest.mark.parametrize("beta", [1e9, 1e300, np.inf])
@pytest.mark.parametrize("stray", [0, 1000])
def test_a_large_beta_gives_kmeans(beta, stray):
    X = blobs(500, 5)
    start = X[:6] + np.r_[stray, np.zeros(5)][:, None]
    soft, hard = (
        stk.SoftKMeans(6, beta=beta, init=start, tol=0).fit(X),
        stk.KMeans(6, init=start, tol=0).fit(X),
    )
    assert_close(soft.cluster_centers_, hard.cluster_centers_)
    assert_array_equal(soft.labels_, hard.labels_)
    assert_array_equal(soft.predict_proba(X), np.eye(6)[hard.labels_])
    assert soft.inertia_ == pytest.approx(hard.inertia_) == -soft.score(X)


def test_centres_part_only_when_beta_exceeds_one_over_the_variance():
    X = [[-1], [1]]
    merged, parted = (stk.SoftKMeans(2, beta=beta, init=X, tol=1e-28).fit(X) for beta in (0.8, 2))
    assert_allclose(merged.cluster_centers_, 0, atol=1e-12)
    assert_allclose(parted.cluster_centers_, np.tanh(2 * parted.cluster_centers_), rtol=1e-12)
    assert parted.cluster_centers_[1, 0] > 0.9


@pytest.mark.parametrize("scale", [1e-100, 1e-5, 1e100])
def test_the_default_beta_follows_the_scale(scale):
    X = blobs(300, 3)
    plain, scaled = (stk.SoftKMeans(4, random_state=0).fit(rows) for rows in (X, X * scale))
    assert plain.beta_ == pytest.approx(X.size / stk.KMeans(4, random_state=0).fit(X).inertia_, rel=1e-3)
    assert scaled.beta_ * scale**2 == pytest.approx(plain.beta_, rel=1e-12)
    assert_close(scaled.predict_proba(X * scale), plain.predict_proba(X), 1e-10)
    again = stk.SoftKMeans(4, beta=plain.beta_, random_state=0).fit(X)
    assert_array_equal(again.cluster_centers_, plain.cluster_centers_)


@pytest.mark.parametrize("X", [np.zeros((4, 2)), np.full((4, 1), 1e300), np.array([[0.0], [0], [3], [3]])])
def test_rows_that_all_lie_on_centres(X):
    model = stk.SoftKMeans(2, random_state=0).fit(X)
    assert_array_equal(model.cluster_centers_[model.labels_], X)
    assert_allclose(model.predict_proba(X).sum(1), 1)


@unconverged
def test_a_weight_counts_a_row_that_many_times():
    X, counts = blobs(90, 6), np.arange(90) % 4
    weighted = stk.SoftKMeans(3, init=X[:3]).fit(X, sample_weight=counts)
    repeated = stk.SoftKMeans(3, init=X[:3]).fit(X.repeat(counts, 0))
    assert_close(weighted.cluster_centers_, repeated.cluster_centers_)
    assert weighted.inertia_ == pytest.approx(repeated.inertia_)


def test_the_likeliest_start_is_kept():
    X = blobs(200, 2) / 10 + 5 * (np.arange(200) % 5)[:, None]
    starts = iter([X[[0, 5, 10, 15, 1]], X[:5], X[[0, 5, 1, 6, 2]]])
    model = stk.SoftKMeans(5, beta=9, init=lambda *_, **__: next(starts), n_init=3).fit(X)
    assert_array_equal(model.labels_, np.arange(200) % 5)


def test_stopping_early_warns():
    with pytest.warns(stk.ConvergenceWarning, match="SoftKMeans did not converge"):
        assert not stk.SoftKMeans(3, max_iter=1, random_state=0).fit(blobs(99, 2)).converged_


def test_answers_follow_edits_and_survive_pickling():
    X = blobs(99, 2)
    model = stk.SoftKMeans(2, random_state=0).fit(X)
    assert_array_equal(pickle.loads(pickle.dumps(model)).predict_proba(X), model.predict_proba(X))
    model.beta_ = np.inf
    assert model.predict_proba_one(X[0])[model.predict_one(X[0])] == 1
    model.cluster_centers_[:] = 0
    assert_array_equal(model.predict_proba(X), 0.5)


@pytest.mark.parametrize(
    "options", [{"beta": 0}, {"beta": np.nan}, {"beta": "1"}, {"n_clusters": 21}, {"init": [1]}, {"tol": -1}]
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        stk.SoftKMeans(**options).fit(blobs(20, 2))
