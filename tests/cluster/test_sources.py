"""Fits on rows that come in parts or from a memory map, where nothing is kept for a row."""

import copy
import tracemalloc

import numpy as np
import pytest

import statkern as stk
from statkern.cluster import passes, seeding
from tests.cluster.data import hard_blobs
from tests.data import blobs


def fit_in_parts(model, X, weights=None):
    batches = stk.Batches(lambda: np.split(X, [1, len(X) // 3, len(X) // 2]))
    return copy.copy(model).fit(batches, sample_weight=weights)


@pytest.mark.parametrize("kind", ["blobs", "huge offset", "lattice", "near overflow"])
@pytest.mark.parametrize(("columns", "weighted"), [(3, True), (60, False)])
def test_parts_give_the_fit_of_the_whole(kind, columns, weighted):
    X = hard_blobs(kind, 600, columns)
    weights = np.arange(600) % 4 / 3 if weighted else None
    model = stk.KMeans(7, init=X[[0, 0, 0, 1, 2, 3, 4]], tol=1e-3)
    parted = fit_in_parts(model.fit(X, sample_weight=weights), X, weights)
    np.testing.assert_array_equal(parted.cluster_centers_, model.cluster_centers_)
    assert parted.n_iter_ == model.n_iter_
    assert parted.inertia_ == pytest.approx(model.inertia_, rel=1e-14)
    assert not hasattr(parted, "labels_")


@pytest.mark.parametrize("scale", [1e-250, 1, 1e250])
def test_the_sample_holds_small_far_clusters_and_no_weightless_rows(monkeypatch, scale):
    monkeypatch.setattr(seeding, "_SAMPLE_VALUES", 0)
    X, weights = blobs(20_000, 2), np.ones(20_000)
    X[5], X[-5], X[100:200], weights[100:200] = 1e4, -1e4, 1e9, 0
    model = fit_in_parts(stk.KMeans(3, max_iter=1, random_state=0), X * scale, weights)
    np.testing.assert_allclose(np.sort(model.cluster_centers_[:, 0]) / scale, [-1e4, 0, 1e4], atol=1)


def test_iterations_on_the_sample_spare_passes(monkeypatch):
    monkeypatch.setattr(seeding, "_SAMPLE_VALUES", 20_000)
    X = blobs(30_000, 2)
    after_one_pass = fit_in_parts(stk.KMeans(10, max_iter=1, random_state=0), X)
    converged = stk.KMeans(10, init=after_one_pass.cluster_centers_, tol=0).fit(X)
    assert after_one_pass.inertia_ < 1.01 * converged.inertia_


@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_few_rows_in_parts_are_all_sampled(init):
    X, model = np.arange(8.0)[:, None], stk.KMeans(8, init=init, random_state=0)
    assert fit_in_parts(model, X).inertia_ == 0


def test_a_memory_map_gives_the_same_fit(tmp_path, monkeypatch):
    monkeypatch.setattr(passes, "_WINDOW_VALUES", 0)
    np.save(tmp_path / "rows.npy", X := blobs(9000, 20, np.float32))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    ours, expected = (stk.KMeans(130, max_iter=4, random_state=0).fit(rows) for rows in (mapped, X))
    np.testing.assert_array_equal(ours.cluster_centers_, expected.cluster_centers_)
    np.testing.assert_array_equal(ours.labels_, expected.labels_)
    assert ours.inertia_ == expected.inertia_


def test_images_need_no_float64_copy():
    X = np.random.default_rng(0).integers(256, size=(8000, 784), dtype=np.uint8)
    tracemalloc.start()
    stk.KMeans(4, max_iter=2, random_state=0).fit(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4.5 * X.size


@pytest.mark.any_tier
@pytest.mark.parametrize("package", ["pandas", "polars"])
def test_a_series_is_told_how_to_become_a_frame(package):
    series = __import__(package).Series([1.0, 2.0, 3.0])
    with pytest.raises(ValueError, match=r"to_frame\(\) if it is one column, or to_frame\(\).transpose"):
        stk.KMeans(1).fit(series)
    assert stk.KMeans(1).fit(series.to_frame().transpose()).n_features_in_ == 3
