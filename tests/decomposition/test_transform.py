import numpy as np
import polars as pl
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.reference import decomposition as reference
from tests.data import blobs
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, layouts


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape)


@pytest.mark.parametrize("columns", [1, 7, 8, 17, 25, 129, 390])
@pytest.mark.parametrize("whiten", [False, True])
def test_sizes_around_each_boundary(columns, whiten):
    X = noise(2 * columns + 35, columns) + 5
    for count in {1, min(9, columns), columns}:
        model = stk.PCA(count, whiten=whiten).fit(X)
        scales = np.sqrt(model.explained_variance_) if whiten else 1
        expected = (X - model.mean_) @ model.components_.T / scales
        for rows in (X, np.asfortranarray(X), X[:1], X[:0]):
            assert_allclose(model.transform(rows), expected[: len(rows)], atol=1e-12)
        assert_allclose(model.transform_one(X[3]), expected[3], atol=1e-12)
        assert_allclose(
            model.inverse_transform(expected), expected * scales @ model.components_ + model.mean_
        )


@pytest.mark.parametrize("dtype", REAL_DTYPES)
def test_dtypes_and_layouts(dtype):
    X = np.random.default_rng(0).integers(0, 9, (37, 11)).astype(dtype)
    model = stk.PCA(3).fit(X)
    expected = model.transform(X.astype(float)).astype("f" if X.dtype.char == "f" else "d")
    for rows in layouts(X).values():
        assert_allclose(model.transform(rows), expected, atol=1e-14, strict=True)
        assert_allclose(model.transform_one(rows[5]), expected[5], atol=1e-14, strict=True)
    assert model.inverse_transform(expected).dtype == expected.dtype


@pytest.mark.parametrize(("offset", "dtype", "tolerance"), [(1e5, "f", 1e-7), (1e13, "d", 1e-13)])
def test_an_offset_costs_no_digits(offset, dtype, tolerance):
    X = (noise(30, 10) + offset).astype(dtype)
    model = stk.PCA(4).fit(X)
    expected = [reference.transform(row, model.mean_, model.components_) for row in X.tolist()]
    assert_allclose(model.transform(X), expected, tolerance, 1e-15)
    assert_allclose(model.transform(pl.DataFrame(X)), expected, tolerance, 1e-15)
    assert_allclose([model.transform_one(row) for row in X.tolist()], expected, tolerance, 1e-15)


def test_edited_components_are_used():
    X = noise(20, 3)
    model = stk.PCA().fit(X)
    before = model.transform(X), model.transform_one(X[0])
    model.components_ = -model.components_
    assert_array_equal(model.transform(X), -before[0])
    assert_array_equal(model.transform_one(X[0]), -before[1])


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_bad_rows_are_named(bad):
    X = noise(5000, 4) * [1, 1, 0, 1]
    model = stk.PCA(2).fit(X)
    X[4321, 2] = bad
    with pytest.raises(ValueError, match="row 4321, column 2"):
        model.transform(X)
    with pytest.raises(ValueError, match=r"row must be finite.*index 2"):
        model.transform_one(X[4321])
    with pytest.raises(ValueError, match="row must have 4 values"):
        model.transform_one([1.0])
    with pytest.raises(ValueError, match="each of 2 components"):
        model.inverse_transform(X)
    with pytest.raises(stk.NotFittedError):
        stk.PCA().transform_one([1.0])


@pytest.mark.parametrize(
    ("rows", "columns", "count"), [(1, 1, 1), (7, 9, 9), (9, 10, 9), (530_000, 2, 1), (70, 300, 17)]
)
@pytest.mark.parametrize("dtype", ["f", "d"])
def test_densities_are_those_of_the_covariance(rows, columns, count, dtype):
    model = stk.PCA(count).fit(blobs(400, columns) + 1e4)
    X = (blobs(rows, columns, seed=1) + 1e4).astype(dtype)
    scores = model.score_samples(X)
    normal = scipy.stats.multivariate_normal(model.mean_, model.get_covariance())
    np.testing.assert_allclose(scores, normal.logpdf(X), rtol=1e-11)
    np.testing.assert_array_equal(model.score_samples(np.asfortranarray(X)), scores)
    assert_same_bits_on_any_thread_count(lambda: model.score_samples(X))
    X[-1, -1] = np.nan
    with pytest.raises(ValueError, match=f"X must be finite.* row {rows - 1}, column {columns - 1}"):
        model.score_samples(X)


def test_a_density_keeps_what_strong_components_leave_out():
    signs = np.array([[1, 1], [1, -1], [-1, 1], [-1, -1]])
    model = stk.PCA(1).fit(signs * [1e6, 1])
    scores = model.score_samples([[1e6, 0], [1e6, 0.01]])
    assert scores[0] - scores[1] == pytest.approx(0.01**2 / 2 / model.noise_variance_, rel=1e-9)
