"""The E and M steps against the oracle, on every shape of tile, and the oracle against exact arithmetic."""

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.mixture.covariances import factor
from statkern.reference import mixture as reference
from tests.data import blobs
from tests.mixture.data import assert_close, components, each_kind, matrices, started, unconverged
from tests.support import assert_same_bits_on_any_thread_count, layouts

pytestmark = unconverged


@pytest.mark.any_tier
def test_the_oracle_agrees_with_40_digits():
    rows, weights = blobs(12, 3), np.arange(12.0)
    start = [
        reference.Component(weight, rows[k].tolist(), (np.cov(rows[k:].T) * 2).tolist())
        for k, weight in enumerate([0.3, 0.7])
    ]
    found = reference.em_step(rows.tolist(), start, weights=weights.tolist())[0]

    def density(x, c):
        gap, covariance = x - mpmath.matrix(c.mean), mpmath.matrix(c.covariance)
        square = (gap.T * covariance**-1 * gap)[0]
        return c.weight * mpmath.exp(-square / 2) / mpmath.sqrt(mpmath.det(2 * mpmath.pi * covariance))

    with mpmath.workdps(40):
        points = [mpmath.matrix(row) for row in rows.tolist()]
        totals = [sum(density(x, c) for c in start) for x in points]
        masses = [i * density(x, start[0]) / totals[i] for i, x in enumerate(points)]
        mean = sum(x * m for x, m in zip(points, masses, strict=True)) / sum(masses)
        scatter = sum((x - mean) * (x - mean).T * m for x, m in zip(points, masses, strict=True)) / sum(
            masses
        )
        assert_close(reference.posterior(rows[5].tolist(), start)[1], float(mpmath.log(totals[5])), 1e-15)
    assert_close(found.weight, float(sum(masses) / 66), 1e-15)
    assert_close(found.mean, [float(x) for x in mean], 1e-15)
    assert_close(found.covariance, np.array(scatter.tolist(), float), 1e-15)


def assert_step_is_the_oracles(X, count, kind, weights, tolerance=1e-12, reg_covar=0.5, **options):
    before = started(X, count, kind, 1, reg_covar=reg_covar, **options).fit(X, sample_weight=weights)
    after = started(X, count, kind, 2, reg_covar=reg_covar, **options).fit(X, sample_weight=weights)
    expected = reference.em_step(X.tolist(), components(before), kind, reg_covar, weights)
    assert_allclose(after.weights_, [c.weight for c in expected], rtol=tolerance)
    for mean, matrix, component in zip(after.means_, matrices(after), expected, strict=True):
        assert_close(mean, component.mean, tolerance)
        assert_close(matrix, component.covariance, tolerance)
    shares, scores = zip(
        *(reference.posterior(row, components(after)) for row in X[-5:].tolist()), strict=True
    )
    assert_close(after.predict_proba(X[-5:]), shares, tolerance)
    assert_allclose(after.score_samples(X[-5:]), scores, rtol=tolerance)
    assert after.lower_bound_ == pytest.approx(before.score(X, sample_weight=weights), rel=tolerance)


@each_kind
@pytest.mark.parametrize(
    ("rows", "columns", "count"), [(530, 1, 2), (37, 2, 9), (64, 3, 1), (33, 4, 3), (131, 5, 2), (31, 10, 3)]
)
def test_a_step_is_the_oracles(kind, rows, columns, count):
    weights = (np.arange(1, rows + 1) % 5 / 3).tolist() if columns != 3 else None
    assert_step_is_the_oracles(blobs(rows, columns), count, kind, weights, variance=columns)


@each_kind
@pytest.mark.parametrize("columns", [2, 6])
@pytest.mark.parametrize("trouble", ["offset", "far apart", "far start"])
def test_a_step_keeps_its_digits(kind, columns, trouble):
    X = blobs(60, columns)
    if trouble == "far start":
        means = np.array([[1e9], [-1e9]]) * np.ones(columns)
        found = started(X, 2, kind, 1, means_init=means, reg_covar=0).fit(X)
        near = started(X, 2, kind, 1, means_init=means / 1e9, variance=1e-9, reg_covar=0).fit(X)
        assert_close(found.covariances_, near.covariances_)
        assert_close(found.means_, near.means_)
    else:
        X += 1e12 if trouble == "offset" else 1e10 * (np.arange(60) % 2)[:, None]
        assert_step_is_the_oracles(X, 4, kind, None, variance=columns)


@each_kind
@pytest.mark.parametrize(
    ("rows", "columns", "count"), [(700, 16, 5), (900, 27, 2), (1500, 71, 3), (900, 3, 70)]
)
def test_the_same_start_gives_scikit_learns_fit(kind, rows, columns, count):
    from sklearn.mixture import GaussianMixture

    X, options = blobs(rows, columns), {"reg_covar": 0.01, "variance": columns}
    ours = started(X, count, kind, **options).fit(X)
    theirs = started(X, count, kind, model=GaussianMixture, **options).fit(X)
    for name in (
        "weights_",
        "means_",
        "covariances_",
        "precisions_",
        "precisions_cholesky_",
        "lower_bounds_",
    ):
        assert_close(getattr(ours, name), getattr(theirs, name), 1e-10)
    for method in ("predict", "predict_proba", "score_samples", "score", "bic", "aic"):
        assert_close(getattr(ours, method)(X), getattr(theirs, method)(X), 1e-10)


@each_kind
@pytest.mark.parametrize("columns", [1, 3, 6, 17])
def test_one_row_has_the_bits_of_a_batch(kind, columns):
    X = blobs(99, columns)
    model = started(X, 5, kind).fit(X)
    for rows in (X, X.astype("f"), X.astype("i2"), np.asfortranarray(X), X.tolist(), X.astype(int).tolist()):
        assert [model.predict_one(row) for row in rows] == model.predict(rows).tolist()
        assert [model.score_one(row) for row in rows] == model.score_samples(rows).tolist()
        assert_array_equal([model.predict_proba_one(row) for row in rows], model.predict_proba(rows))


@each_kind
@pytest.mark.parametrize("columns", [2, 9])
def test_threads_do_not_change_the_bits(kind, columns):
    X = blobs(20_001, columns)

    def fit():
        model = started(X, 7, kind, 2).fit(X, sample_weight=np.arange(len(X)) % 3)
        return model.means_, model.covariances_, model.lower_bound_, model.predict_proba(X)

    assert_same_bits_on_any_thread_count(fit)


@pytest.mark.parametrize("columns", [3, 11])
def test_dtypes_layouts_and_frames_give_the_same_bits(columns):
    import pandas
    import polars

    X = np.round(blobs(300, columns) * 10 + 100)
    expected = started(X, 3, "full", variance=100).fit(X)
    others = [X.astype(dtype) for dtype in ("f", "e", "u1", "i8")] + [
        pandas.DataFrame(X),
        polars.DataFrame(X),
    ]
    for rows in [*layouts(X).values(), *others, np.ma.array(X)]:
        model = started(X, 3, "full", variance=100).fit(rows)
        assert_array_equal(model.covariances_, expected.covariances_)
        assert_array_equal(model.predict_proba(rows), expected.predict_proba(X))


@each_kind
@pytest.mark.parametrize("columns", [2, 7])
def test_rows_whose_squares_overflow_go_by_their_direction(kind, columns):
    X = blobs(200, columns)
    model = started(X, 3, kind).fit(X)
    far = X[:40] / abs(X).max()
    assert_array_equal(model.predict(far * 1.7e308), model.predict(far * 1e100))
    assert_allclose(model.predict_proba(far * 1e200).sum(1), 1)
    assert model.predict_one(far[0] * 1e200) == model.predict(far * 1e200)[0]
    scores = model.score_samples(np.r_[far * 1e200, X])
    assert_array_equal(scores, np.r_[np.full(40, -np.inf), model.score_samples(X)])


def exact_responsibilities(model, row):
    count, columns = model.means_.shape
    factors = model.precisions_cholesky_
    if model.covariance_type in ("diag", "spherical"):
        factors = factors.reshape(count, -1, 1) * np.eye(columns)
    with mpmath.workdps(250):
        logs = []
        for weight, mean, upper in zip(
            model.weights_, model.means_, np.broadcast_to(factors, (count, columns, columns)), strict=True
        ):
            whitened = (mpmath.matrix(row) - mpmath.matrix(mean)).T * mpmath.matrix(upper)
            logs.append(mpmath.log(weight * upper.diagonal().prod()) - (whitened * whitened.T)[0] / 2)
        shares = [mpmath.exp(max(log - max(logs), -800)) for log in logs]
        return [float(share / sum(shares)) for share in shares]


@each_kind
@pytest.mark.parametrize(("columns", "apart"), [(2, 1), (6, 1), (3, 1000)])
@pytest.mark.parametrize("far", [3e3, 1e8, 1e17, 1e100])
def test_far_rows_tell_components_of_one_shape_apart(kind, columns, apart, far):
    X = blobs(40, columns)
    model = started(X, 4, kind).fit(X)
    model.means_[:, 0] = 0.5
    model.means_[0, 1] *= apart
    if kind != "tied":
        model.precisions_cholesky_[1:] = model.precisions_cholesky_[0]
    if kind in ("full", "tied"):
        model.precisions_cholesky_[..., 0, 1:] = 0
    # Far in every column, or only in the one that does not tell the components apart.
    X[-3:] *= far
    X[-6:-3, 0] = far
    expected = [exact_responsibilities(model, row) for row in X[-7:].tolist()]
    shares = model.predict_proba(X)
    assert_allclose(shares[-7:], expected, rtol=1e-9, atol=1e-300)
    assert_array_equal(model.predict(X)[-7:], np.argmax(expected, axis=1))
    assert_array_equal([model.predict_proba_one(row) for row in X], shares)
    assert [model.predict_one(row) for row in X] == model.predict(X).tolist()
    assert [model.score_one(row) for row in X] == model.score_samples(X).tolist()


@pytest.mark.parametrize("kind", ["full", "diag", "spherical"])
def test_a_far_row_between_a_narrow_and_a_wide_component(kind):
    model = started(np.array([[0.0], [1.0]]), 2, kind, 0).fit([[0], [1]])
    model.means_[:], model.precisions_cholesky_.flat = [[0], [2000.001]], [1e10, 1]
    row = [2000.001 / (1e10 + 1)]
    assert_allclose(model.predict_proba_one(row), exact_responsibilities(model, row), rtol=1e-8)


@pytest.mark.parametrize("columns", [1, 2, 7, 33, 70])
def test_factors_invert_covariances(columns):
    covariance = np.atleast_2d(np.cov(blobs(200, columns).T))
    factors = factor(np.stack([covariance, -covariance]))
    assert_close(factors[0], np.linalg.inv(np.linalg.cholesky(covariance)).T)
    assert not np.tril(factors[0], -1).any()
    assert np.isnan(factors[1]).all()


def test_many_tasks_share_few_tallies():
    X = blobs(2600, 130)
    model = started(X, 40, "full", 1, variance=1e300, reg_covar=0).fit(X)
    assert_close(model.covariances_[-1], np.cov(X.T, ddof=0))


@pytest.mark.parametrize("columns", [2, 5, 19, 40])
@pytest.mark.parametrize("offset", [0, 1e10])
def test_a_soft_kmeans_step_is_the_oracles(columns, offset):
    X, weights, beta = blobs(45, columns) + offset, np.arange(45) % 4, 2 / columns
    model = stk.SoftKMeans(3, beta=beta, init=X[:3], max_iter=1).fit(X, sample_weight=weights)
    expected = reference.soft_kmeans_step(X.tolist(), X[:3].tolist(), beta, weights.tolist())
    assert_close(model.cluster_centers_, expected, 1e-14)
    shares = [reference.soft_responsibilities(row, model.cluster_centers_.tolist(), beta) for row in X[:9]]
    assert_allclose(model.predict_proba(X[:9]), shares, rtol=1e-13)
    assert_array_equal([model.predict_proba_one(row) for row in X], model.predict_proba(X))
