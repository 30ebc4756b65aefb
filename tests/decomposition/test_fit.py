import functools
import pickle
import tracemalloc

import mpmath
import numpy as np
import pandas as pd
import pytest
import sklearn.decomposition
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.reference import decomposition as reference
from tests.support import assert_same_bits_on_any_thread_count, check_sklearn_estimator

pytestmark = pytest.mark.any_tier

ATTRIBUTES = ["components_", "explained_variance_", "explained_variance_ratio_", "singular_values_", "mean_"]
ATTRIBUTES += ["noise_variance_", "n_components_", "n_samples_"]
CROSS = np.array([(2, 0), (-2, 0), (0, 1), (0, -1)] * 5)
TALL, WIDE = (200, 9), (12, 90)


def sample(rows, columns, smallest=0.05):
    """Rows whose singular values fall from 1 to `smallest`."""
    rng, rank = np.random.default_rng(0), min(rows - 1, columns)
    noise = rng.normal(size=(rows, rank))
    left, right = np.linalg.qr(noise - noise.mean(0))[0], np.linalg.qr(rng.normal(size=(columns, rank)))[0]
    return left * np.geomspace(1, smallest, rank) @ right.T + rng.normal(size=columns) / 8


def assert_same_fit(ours, theirs):
    for name in ATTRIBUTES:
        assert_allclose(getattr(ours, name), getattr(theirs, name), 1e-10, 1e-12, err_msg=name)


def in_batches(model, X, cuts):
    return functools.reduce(stk.PCA.partial_fit, np.split(X, cuts), model)


def test_the_oracle_agrees_with_mpmath():
    X = sample(8, 4, 1e-9)
    with mpmath.workdps(50):
        singular = mpmath.svd_r((mpmath.eye(8) - mpmath.ones(8) / 8) * mpmath.matrix(X), compute_uv=False)
        assert_allclose(reference.pca(X)[0], [float(s**2 / 7) for s in singular], 1e-15)


@pytest.mark.parametrize("smallest", [0.1, 2e-3, 1e-5, 1e-8, 1e-12])
def test_small_components_are_resolved(smallest):
    X = sample(40, 6, smallest)
    variances, components = reference.pca(X)
    model = stk.PCA().fit(X)
    tolerance = max(1e-15 / smallest, 1e-10)
    assert_allclose(model.explained_variance_, variances, tolerance)
    assert_allclose(model.components_, components, atol=tolerance)
    assert_allclose(stk.PCA().partial_fit(X).explained_variance_, variances, 0, 1e-14 * variances[0])


def test_small_components_of_wide_rows_are_resolved():
    assert_allclose(stk.PCA(11).fit(sample(*WIDE, 1e-10)).singular_values_, np.geomspace(1, 1e-10, 11), 1e-5)


@pytest.mark.parametrize(("offset", "dtype"), [(1e4, "f"), (1e15, "d"), (1_700_000_000_000_000_001, "q")])
@pytest.mark.parametrize("padding", [0, 80])
def test_an_offset_costs_no_digits(offset, dtype, padding):
    X = (offset + np.pad(CROSS, [(0, 0), (0, padding)])).astype(dtype)
    assert_allclose(stk.PCA(2).fit(X).explained_variance_, [40 / 19, 10 / 19], 1e-14)


@pytest.mark.parametrize("scale", [1e-170, 1e200])
@pytest.mark.parametrize("shape", [TALL, WIDE])
@pytest.mark.parametrize("solver", ["auto", "full"])
def test_any_scale(scale, shape, solver):
    X = sample(*shape)
    plain, scaled = (stk.PCA(4, whiten=True, svd_solver=solver).fit(rows) for rows in (X, X * scale))
    assert_allclose(scaled.singular_values_, plain.singular_values_ * scale, 1e-12)
    assert_allclose(scaled.transform(X * scale), plain.transform(X), atol=1e-12)


@pytest.mark.parametrize("shape", [TALL, WIDE, (12, 30)])
@pytest.mark.parametrize("wanted", [1, 5, 0.9])
@pytest.mark.parametrize("solver", ["auto", "full"])
def test_matches_scikit_learn(shape, wanted, solver):
    X = sample(*shape)
    ours = stk.PCA(wanted, svd_solver=solver).fit(X)
    theirs = sklearn.decomposition.PCA(wanted, svd_solver="full").fit(X)
    assert_same_fit(ours, theirs)
    assert_allclose(ours.get_covariance(), theirs.get_covariance(), atol=1e-14)
    assert_allclose(ours.get_precision(), theirs.get_precision(), atol=1e-7)
    assert_allclose(ours.score_samples(X), theirs.score_samples(X), 1e-10)


@pytest.mark.parametrize("shape", [(90, 40), (40, 90)])
@pytest.mark.parametrize("dominance", [1, 1e3])
def test_a_few_components_of_a_large_matrix(monkeypatch, shape, dominance):
    monkeypatch.setattr("statkern.decomposition.spectrum._LARGE_MATRIX", 40)
    X = sample(*shape)
    X[:, 0] *= dominance**2
    ours, theirs = stk.PCA(3).fit(X), sklearn.decomposition.PCA(3, svd_solver="full").fit(X)
    assert_allclose(ours.components_, theirs.components_, atol=1e-9)
    assert_allclose(
        [*ours.singular_values_, ours.noise_variance_],
        [*theirs.singular_values_, theirs.noise_variance_],
        1e-9,
    )


@pytest.mark.parametrize("shape", [TALL, WIDE, (150, 70)])
def test_batches_give_the_fit_of_all_rows(shape):
    X = sample(*shape)
    model = pickle.loads(pickle.dumps(in_batches(stk.PCA(4), X[:9], [1, 2, 7])))
    assert_same_fit(model.partial_fit(X[9:]), stk.PCA(4).fit(X))


def test_partial_fit_goes_on_from_fit_and_survives_a_bad_batch():
    X = sample(*TALL)
    model = stk.PCA().fit(X[:50])
    with pytest.raises(ValueError, match="row 0, column 0"):
        model.partial_fit(X * np.inf)
    assert_same_fit(model.partial_fit(X[50:]), stk.PCA().fit(X))
    with pytest.raises(ValueError, match="more columns than rows"):
        stk.PCA().fit(sample(*WIDE)).partial_fit(sample(*WIDE))


@pytest.mark.parametrize("shape", [TALL, WIDE])
@pytest.mark.parametrize("smallest", [0.1, 1e-4])
def test_weights_repeat_rows(shape, smallest):
    X, counts = sample(*shape, smallest), np.arange(shape[0]) % 4
    assert_same_fit(stk.PCA(8).fit(X, sample_weight=counts), stk.PCA(8).fit(X.repeat(counts, 0)))
    heavy, plain = (stk.PCA(3).fit(X, sample_weight=counts * unit) for unit in (1e200, 1))
    assert_allclose(heavy.singular_values_, plain.singular_values_ * 1e100, 1e-12)
    with pytest.raises(ValueError, match="sample_weight counts rows"):
        stk.PCA().fit(X, sample_weight=counts / 1000)


def test_wide_batches_are_read_once_and_tall_ones_twice_on_request():
    X = sample(*WIDE)
    assert_same_fit(stk.PCA(3).fit(iter(np.split(X, 3))), stk.PCA(3).fit(X))
    X = sample(*TALL, 1e-10)
    model = stk.PCA(svd_solver="full").fit(stk.Batches(lambda: iter(np.split(X, 4))))
    assert_allclose(model.singular_values_, np.geomspace(1, 1e-10, 9), 1e-5)


def test_partial_fit_copies_wide_rows():
    X = sample(*WIDE)
    buffer = X[:6].copy()
    model = stk.PCA(3).partial_fit(buffer)
    buffer[:] = X[6:]
    assert_same_fit(model.partial_fit(buffer), stk.PCA(3).fit(X))


def test_wide_rows_need_no_square_matrix():
    X = sample(20, 20_000)
    tracemalloc.start()
    model = stk.PCA().fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 * X.nbytes
    assert_allclose(model.components_ @ model.components_.T, np.eye(20), atol=1e-12)
    assert model.explained_variance_[-1] == 0


@pytest.mark.parametrize("copies", [3, 40])
@pytest.mark.parametrize("method", ["fit", "partial_fit"])
def test_whitening_leaves_no_noise_in_empty_directions(copies, method):
    X = np.tile(sample(30, 2), copies)
    variances = getattr(stk.PCA(whiten=True), method)(X).transform(X).var(0, ddof=1)
    assert_allclose(variances[:2], 1)
    assert_array_equal(variances[2:], 0)


@pytest.mark.parametrize("shape", [TALL, WIDE])
def test_constant_data_and_single_rows(shape):
    model = stk.PCA(0.5).fit(np.full(shape, 0.1))
    assert_array_equal([*model.explained_variance_, *model.explained_variance_ratio_], [0, np.nan])
    assert np.isnan(stk.PCA().fit(sample(*shape)[:1]).explained_variance_).all()
    with pytest.raises(ValueError, match="no density"):
        model.score(np.ones(shape))


def test_rounding_does_not_choose_a_sign():
    for seed in range(20):
        X = np.random.default_rng(seed).normal(size=(30, 2))
        assert (stk.PCA().fit(X / X.std(0)).components_[:, 0] > 0).all()


def test_same_bits_on_any_thread_count():
    X = sample(40_000, 12, 1e-7)
    assert_same_bits_on_any_thread_count(lambda: stk.PCA().fit_transform(X))


def test_names_are_kept():
    frame = pd.DataFrame(sample(20, 3), columns=list("abc"))
    model = stk.PCA(2).partial_fit(frame).partial_fit(frame.to_numpy()).set_output(transform="pandas")
    assert list(model.feature_names_in_) == list("abc")
    assert list(model.transform(frame)) == ["pca0", "pca1"]
    with pytest.raises(ValueError, match="another order"):
        model.partial_fit(frame[list("cab")])


@pytest.mark.parametrize("shape", [TALL, WIDE])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_the_first_bad_value_is_named(shape, bad):
    X = sample(*shape)
    X[7, 3] = bad
    with pytest.raises(ValueError, match=r"X must be finite.*row 7, column 3"):
        stk.PCA().fit(X)


@pytest.mark.parametrize(
    ("name", "value"),
    [("n_components", n) for n in (0, 13, 1.0, "mle", True)] + [("svd_solver", "qr"), ("whiten", "no")],
)
def test_bad_parameters_are_named(name, value):
    with pytest.raises((TypeError, ValueError), match=name):
        stk.PCA(**{name: value}).fit(sample(*WIDE))


@pytest.mark.parametrize("shape", [TALL, WIDE])
def test_a_saved_model_goes_on(shape, tmp_path):
    X = sample(*shape)
    stk.save(stk.PCA(3).partial_fit(X[:6]), tmp_path / "pca.npz")
    assert_same_fit(stk.load(tmp_path / "pca.npz").partial_fit(X[6:]), stk.PCA(3).fit(X))


def test_a_damaged_state_is_refused():
    state = stk.PCA().fit(CROSS).__getstate__() | {"mean_": np.zeros(1)}
    with pytest.raises(ValueError, match="mean_ must have shape"):
        stk.PCA().__setstate__(state)


def test_scikit_learn_checks():
    check_sklearn_estimator(stk.PCA())
