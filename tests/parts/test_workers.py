"""A real scheduler and two worker processes, on loopback."""

import os
import pickle
import signal
import sys
from functools import partial

import cloudpickle
import dask.array as da
import numpy as np
import pytest
from distributed import Client, LocalCluster, get_task_stream

import statkern as stk
from statkern.parts.chunks import DaskParts, _Task
from statkern.parts.progress import Reporter

# The cluster's sockets and threads are collected at moments of its own choosing.
pytestmark = [pytest.mark.any_tier, pytest.mark.filterwarnings("ignore::ResourceWarning")]


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**options) as cluster, Client(cluster, set_as_default=False) as client:
        yield client


@pytest.fixture
def rows(client):
    """Rows that are made on the workers, and the same in memory."""
    chunked = 1e6 + da.random.default_rng(0).standard_normal((20_000, 4), chunks=(1000, 4))
    with client.as_current():
        yield client.persist(chunked), chunked.compute(scheduler="synchronous")


def test_statistics_and_search_equal_those_in_memory(rows):
    chunked, X = rows
    events = []
    covariance = stk.dask.accumulate(stk.Covariance(), chunked, progress=events.append)
    np.testing.assert_allclose(covariance.cov(), stk.cov(X), rtol=1e-12, atol=1e-15)
    assert events == [stk.Progress("Covariance", 1, done, 20) for done in range(21)]
    np.testing.assert_array_equal(stk.dask.knn(chunked, X[::500], 5), stk.knn(X, X[::500], 5))


def is_aligned(held, number, arguments):
    return [all(array.flags.aligned for array in held), np.ones(3), np.ones(1, "u1"), np.ones(3)]


def both_aligned(left, right):
    return [left[0] and right[0] and all(array.flags.aligned for array in left[1:] + right[1:]), *right[1:]]


def test_arrays_reach_workers_and_merges_aligned(rows):
    cloudpickle.register_pickle_by_value(sys.modules[__name__])
    held = [np.ones(size, dtype) for size in range(1, 9) for dtype in ("u1", "f8")]
    parts = DaskParts({"X": rows[0]})
    for progress in (None, lambda event: None):
        assert parts.reduce(partial(is_aligned, held), both_aligned, Reporter("test", progress))[0]


def test_a_task_keeps_its_arrays_inside_its_pickle_on_every_hop():
    task, apart = _Task(np.dot, np.arange(3.0)), []
    for _ in range(3):
        task = pickle.loads(pickle.dumps(task, 5, buffer_callback=apart.append), buffers=apart)
    assert (apart, task(np.ones(3))) == ([], 3)


def test_an_error_on_a_worker_reaches_the_caller(rows):
    with pytest.raises(ValueError, match="in chunk 20: X must be finite"):
        stk.KMeans().fit(da.concatenate([rows[0], np.full((1, 4), np.inf)]), progress=lambda event: None)


def test_no_task_hands_on_more_than_a_summary(client):
    chunked = client.persist(da.random.default_rng(0).random((450_000, 8), chunks=(50_000, 8)))
    with client.as_current(), get_task_stream(client) as stream:
        stk.KMeans(4, init=np.eye(4, 8), max_iter=2).fit(chunked)
    sizes = [task["nbytes"] for task in stream.data if "random" not in str(task["key"])]
    assert len(sizes) > chunked.npartitions
    assert max(sizes) < chunked.nbytes / chunked.npartitions / 100


def test_a_worker_killed_in_the_middle_of_a_fit_changes_nothing(client, rows):
    chunked, X = rows
    model, killed = stk.KMeans(5, init=X[:5], max_iter=4, tol=0), []

    def kill_a_worker(event):
        if (event.pass_number, event.done) == (3, 2):
            killed.append(min(client.run(os.getpid).values()))
            os.kill(killed[0], signal.SIGKILL)

    undisturbed = model.fit(chunked).cluster_centers_
    np.testing.assert_array_equal(model.fit(chunked, progress=kill_a_worker).cluster_centers_, undisturbed)
    assert len(killed) == 1
    np.testing.assert_allclose(undisturbed, model.fit(X).cluster_centers_, rtol=1e-15)
    np.testing.assert_array_equal(model.predict(chunked).compute(), model.labels_)
