"""Fits on rows that come in parts."""

import pickle

import numpy as np
import pytest

import statkern as stk
from statkern.estimator.sources import ArraySource
from statkern.mixture.training import STARTS
from tests.cluster.test_sources import fit_in_parts
from tests.data import blobs
from tests.mixture.data import assert_close, assert_same_fit, each_kind, started, unconverged

pytestmark = [pytest.mark.any_tier, unconverged]


@each_kind
def test_parts_give_the_fit_of_the_whole(kind):
    # The first part has no weight.
    X, weights = blobs(600, 7), np.arange(600) % 4
    model = started(X, 4, kind).fit(X, sample_weight=weights)
    assert_same_fit(fit_in_parts(model, X, weights), model)


@pytest.mark.parametrize("start", STARTS)
def test_every_start_works_in_parts(start):
    X = np.r_[blobs(300, 2), blobs(100, 2) + 30]
    model = fit_in_parts(stk.GaussianMixture(2, init_params=start, n_init=3, tol=1e-9, random_state=0), X)
    assert_close(np.sort(model.weights_), [0.25, 0.75])


def test_soft_kmeans_in_parts():
    X = blobs(600, 7)
    model = stk.SoftKMeans(4, init=np.r_[X[:3], X[3:4] + 1000]).fit(X)
    parted = fit_in_parts(model, X)
    assert_close(parted.cluster_centers_, model.cluster_centers_)
    assert parted.inertia_ == pytest.approx(model.inertia_)
    assert not hasattr(parted, "labels_")
    assert fit_in_parts(stk.SoftKMeans(4, random_state=0), X).converged_


def test_a_memory_map_gives_the_same_fit(tmp_path):
    np.save(tmp_path / "rows.npy", X := blobs(3000, 5, np.float32))
    mapped = np.load(tmp_path / "rows.npy", mmap_mode="r")
    assert_same_fit(*(stk.GaussianMixture(3, random_state=0).fit(rows) for rows in (mapped, X)), 0)


@pytest.mark.parametrize("model", [stk.SoftKMeans(3), stk.GaussianMixture(3, init_params="random")])
def test_every_pass_pickles_and_reports_progress(monkeypatch, model):
    reduce, passes, events = ArraySource.reduce, [], []

    def remotely(source, *functions):
        passes.append(reduce(source, *pickle.loads(pickle.dumps(functions))))
        return pickle.loads(pickle.dumps(passes[-1]))

    monkeypatch.setattr(ArraySource, "reduce", remotely)
    model.set_params(random_state=0).fit(blobs(99, 2), progress=events.append)
    assert events[-1] == stk.Progress(type(model).__name__, len(passes), 1, 1)


@each_kind
def test_a_dask_array_gives_the_fit_of_the_whole(kind):
    import dask.array

    X = blobs(600, 5)
    chunked = dask.array.from_array(X, chunks=(250, 5))
    assert_same_fit(started(X, 3, kind).fit(chunked), started(X, 3, kind).fit(X))
