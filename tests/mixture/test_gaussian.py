import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.mixture.training import STARTS
from tests.data import blobs
from tests.mixture.data import KINDS, assert_close, assert_same_fit, each_kind, matrices, started, unconverged
from tests.support import check_sklearn_estimator

pytestmark = pytest.mark.any_tier
each_start = pytest.mark.parametrize("start", STARTS)


def fitted(X, count, kind="full", weights=None, **options):
    model = stk.GaussianMixture(count, covariance_type=kind, **{"random_state": 0} | options)
    return model.fit(X, sample_weight=weights)


@each_kind
def test_scikit_learns_checks(kind):
    check_sklearn_estimator(stk.GaussianMixture(covariance_type=kind))


def test_scikit_learns_checks_with_two_components():
    check_sklearn_estimator(stk.GaussianMixture(2), random_start=True)


@each_kind
def test_float32_at_an_offset(kind):
    X = np.float32(20000) + np.float32([[-1], [0], [1], [2]])
    assert fitted(X, 1, kind).covariances_.item() == 1.25


@each_kind
def test_floors_follow_a_small_scale(kind):
    model = fitted(1e-5 * np.array([[0], [1], [2], [10], [11], [12]]), 2, kind)
    assert_allclose(np.sort(model.means_.ravel()), [1e-5, 11e-5], rtol=1e-12)
    assert_allclose(model.covariances_, 2e-10 / 3, rtol=1e-12)


@each_kind
@each_start
@pytest.mark.parametrize("seed", range(3))
@unconverged
def test_floors_do_not_swamp_clusters_that_are_far_apart(kind, start, seed):
    noise = np.random.default_rng(0).standard_normal((2, 20, 1))
    X = np.concatenate([noise[0], noise[1] + 1e5])
    # Without k-means, EM takes long to tell the clusters apart.
    options = {"means_init": [[0], [1e5]]} if start != "kmeans" else {}
    model = fitted(X, 2, kind, init_params=start, random_state=seed, tol=0, max_iter=20, **options)
    variances = np.full(2, noise.var(1).mean()) if kind == "tied" else noise.var(1).ravel()
    assert_allclose(matrices(model).ravel()[model.means_.ravel().argsort()], variances, rtol=1e-9)


def awkward_rows():
    """Two clouds and a repeated point, with a constant column and a column that copies another."""
    X = np.r_[blobs(60, 2), blobs(60, 2, seed=1) + 20, np.full((30, 2), -20.1)]
    return np.c_[X, np.full(150, 0.1), X[:, 0]]


@each_kind
@each_start
@pytest.mark.parametrize("scale", [2.0**-400, 1e-7, 1e9, 2.0**400])
def test_rescaling_does_not_change_the_fit(kind, start, scale):
    X = awkward_rows()
    plain, scaled = (fitted(rows, 3, kind, init_params=start) for rows in (X, X * scale))
    assert scaled.n_iter_ == plain.n_iter_
    assert_close(scaled.means_ / scale, plain.means_, 1e-7)
    assert_allclose(scaled.score(X * scale) + 4 * np.log(scale), plain.score(X), atol=1e-6)


@pytest.mark.parametrize("kind", ["full", "diag"])
@unconverged
def test_each_column_has_its_own_floor(kind):
    X, scales = awkward_rows()[:, :2], np.array([1e-9, 1e9])
    means = X[[0, 60, 120]]
    model = started(X, 3, kind, variance=scales**2, means_init=means * scales).fit(X * scales)
    within = (60 * X[:60].var(0) + 60 * X[60:120].var(0)) / 150
    assert_allclose(matrices(model)[2].diagonal(), 1e-6 * within * scales**2, rtol=1e-12)
    assert_allclose(matrices(model)[0].diagonal(), X[:60].var(0) * scales**2, rtol=1e-12)


@each_kind
@each_start
@pytest.mark.parametrize("reg_covar", [None, 0])
@pytest.mark.parametrize("rows", ["awkward", "one each", "one point", "zeros", "wide", "binary"])
@unconverged
def test_collapse_does_not_stop_a_fit(kind, start, reg_covar, rows):
    X = {
        "awkward": awkward_rows(),
        "one each": blobs(3, 2),
        "one point": np.full((9, 2), 1e200),
        "zeros": np.zeros((9, 6)),
        "wide": blobs(8, 20),
        "binary": blobs(50, 5) > 0,
    }[rows]
    model = fitted(X, 3, kind, init_params=start, reg_covar=reg_covar, max_iter=30)
    assert np.isfinite(model.score_samples(X)).all()
    assert np.isfinite(model.precisions_).all()
    assert model.weights_.sum() == pytest.approx(1)
    if reg_covar is None:
        assert (np.diff(model.lower_bounds_) > -1e-7).all()


@each_kind
@unconverged
def test_a_component_without_rows_keeps_its_mean(kind):
    X = blobs(50, 6)
    model = started(X, 2, kind, means_init=[[0] * 6, [1e200] * 6]).fit(X)
    assert_array_equal(model.weights_, [1, 0])
    assert_array_equal(model.means_[1], 1e200)
    assert_close(model.score_samples(X), fitted(X, 1, kind).score_samples(X))


@each_kind
@pytest.mark.parametrize("columns", [2, 6])
@pytest.mark.parametrize("unit", [1, 1e-300, 1e300])
@unconverged
def test_a_weight_counts_a_row_that_many_times(kind, columns, unit):
    X, counts = blobs(90, columns), np.arange(1, 91) % 4
    X[counts == 0] *= 1e300
    repeated = X.repeat(counts, 0)
    model = started(X, 3, kind).fit(X, sample_weight=counts * unit)
    assert_same_fit(model, started(X, 3, kind).fit(repeated))
    assert model.score(X, sample_weight=counts * unit) == pytest.approx(model.score(repeated), rel=1e-13)
    assert model.bic(X, counts) == pytest.approx(model.bic(repeated), rel=1e-13)
    assert model.aic(X, counts) == pytest.approx(model.aic(repeated), rel=1e-13)


# From seeds, scikit-learn's tied covariance starts as X'X less the seeds' products, which follows the offset.
@pytest.mark.parametrize(
    ("kind", "start"), [(kind, "kmeans") for kind in KINDS] + [("full", "k-means++"), ("diag", "k-means++")]
)
def test_a_seed_gives_scikit_learns_fit(kind, start):
    from sklearn.mixture import GaussianMixture

    X = blobs(400, 3) + 4 * (np.arange(400) % 3)[:, None]
    options = {
        "covariance_type": kind,
        "reg_covar": 1e-3,
        "init_params": start,
        "n_init": 3,
        "random_state": 1,
    }
    ours, theirs = stk.GaussianMixture(4, **options), GaussianMixture(4, **options)
    assert_array_equal(ours.fit_predict(X), theirs.fit_predict(X))
    assert_same_fit(ours, theirs, 1e-9)
    assert (ours.n_iter_, ours.converged_) == (theirs.n_iter_, True)


@each_kind
def test_no_iterations_give_the_start(kind):
    X = blobs(99, 3)
    first = fitted(X, 2, kind)
    start = {"weights_init": first.weights_, "means_init": first.means_, "precisions_init": first.precisions_}
    again = fitted(X, 2, kind, max_iter=0, **start)
    assert_same_fit(again, first)
    assert_close(again.precisions_cholesky_, first.precisions_cholesky_)
    assert (again.n_iter_, again.converged_) == (0, False)


@each_kind
@unconverged
def test_a_warm_start_goes_on(kind):
    X = blobs(200, 3)
    model = started(X, 3, kind, 2, warm_start=True).fit(X).fit(X)
    assert_same_fit(model, started(X, 3, kind, 4).fit(X))
    with pytest.raises(ValueError, match="warm_start needs the n_components=3"):
        model.set_params(n_components=2).fit(X)


def test_stopping_early_warns_and_verbose_prints(capsys):
    with pytest.warns(stk.ConvergenceWarning, match="max_iter=4"):
        model = fitted(blobs(99, 2), 3, tol=0, max_iter=4, verbose=1, verbose_interval=2)
    assert not model.converged_
    assert [line[:12] for line in capsys.readouterr().out.splitlines()] == ["Iteration 2,", "Iteration 4,"]


@each_kind
def test_samples_have_the_components_moments(kind):
    model = fitted(blobs(300, 2) @ [[2, 1], [0, 1]], 2, kind)
    rows, labels = model.sample(100_000)
    assert_allclose(np.bincount(labels) / len(rows), model.weights_, atol=0.01)
    for k in range(2):
        assert_allclose(rows[labels == k].mean(0), model.means_[k], atol=0.05)
        assert_close(np.cov(rows[labels == k].T), matrices(model)[k], 0.03)
    assert_array_equal(model.sample(3)[0], model.sample(3)[0])


def test_answers_follow_edits_and_survive_pickling():
    X = blobs(99, 2)
    model = fitted(X, 2).set_params(covariance_type="diag")
    scores = model.score_samples(X)
    assert_array_equal(pickle.loads(pickle.dumps(model)).score_samples(X), scores)
    model.means_ += 8
    assert model.score_one(X[0] + 8) == pytest.approx(scores[0])
    model.weights_ = [0, 1]
    assert model.predict(X).all()


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("means_", np.zeros((2, 5))),
        ("means_", None),
        ("weights_", [0.5, 0.6]),
        ("precisions_cholesky_", np.ones((2, 2, 2))),
        ("precisions_cholesky_", np.eye(2)),
        ("covariance_type_", "round"),
    ],
)
def test_a_damaged_state_is_refused(name, value):
    state = fitted(blobs(99, 2), 2).__getstate__() | {name: value}
    with pytest.raises(ValueError, match=name):
        stk.GaussianMixture().__setstate__(state)


@pytest.mark.parametrize(
    "options",
    [
        {"n_components": 0},
        {"n_components": 21},
        {"covariance_type": "round"},
        {"tol": -1},
        {"reg_covar": -1},
        {"reg_covar": np.inf},
        {"max_iter": 1.5},
        {"n_init": 0},
        {"init_params": "best"},
        {"random_state": "one"},
        {"verbose_interval": 0},
        {"weights_init": [0.5]},
        {"weights_init": [0.5, 0.5]},
        {"means_init": [[0, np.nan]]},
        {"means_init": [0, 0]},
        {"precisions_init": [[[1, 2], [2, 1]]]},
        {"precisions_init": [[[1, 0.5], [0, 1]]]},
        {"precisions_init": [[1, 0]], "covariance_type": "diag"},
    ],
)
def test_bad_options_are_refused_by_name(options):
    with pytest.raises((ValueError, TypeError), match=next(iter(options))):
        stk.GaussianMixture(**options).fit(blobs(20, 2))


@each_kind
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_bad_rows_are_refused_by_place(kind, bad):
    X = blobs(99, 6)
    model = fitted(X, 2, kind)
    X[70, 5] = bad
    for method in (model.fit, model.predict, model.predict_proba, model.score_samples, model.bic):
        with pytest.raises(ValueError, match="row 70, column 5"):
            method(X)
    with pytest.raises(ValueError, match="row must be finite"):
        model.predict_one(X[70])
    with pytest.raises(ValueError, match="row must have 6 values"):
        model.predict_proba_one([1.0])
    with pytest.raises(ValueError, match="at least one row"):
        model.score(X[:0])
    assert model.predict_proba(X[:0]).shape == (0, 2)
    with pytest.raises(stk.NotFittedError):
        stk.GaussianMixture().predict_one(X[0])


@pytest.mark.parametrize("scale", [1e-170, 1e170])
def test_variances_beyond_float64_are_refused(scale):
    with pytest.raises(ValueError, match="column 1 of X has a standard deviation"):
        fitted(blobs(20, 2) * [1, scale], 2)


def test_column_names_are_kept():
    import pandas

    frame = pandas.DataFrame(blobs(50, 2), columns=["a", "b"])
    model = fitted(frame, 2)
    assert model.feature_names_in_.tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="another order"):
        model.predict_proba(frame[["b", "a"]])


@unconverged
def test_a_fit_holds_no_rows_by_components_array():
    X = blobs(100_000, 2)
    tracemalloc.start()
    fitted(X, 50, max_iter=1, init_params="random", reg_covar=0.1)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < len(X) * 50 * 2
