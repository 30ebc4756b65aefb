import dask
import dask.array as da
import dask.dataframe as dd
import numpy as np
import pandas as pd
import pytest

import statkern as stk
from tests.parts.cases import CUTS, MODELS, assert_same_fit, sample

pytestmark = pytest.mark.any_tier
UNEVEN = tuple(map(int, np.diff(CUTS)))


def of_unknown_size(array):
    chunked = da.from_array(array, (UNEVEN, *array.shape[1:]))
    return chunked[da.ones(len(array), dtype=bool, chunks=(UNEVEN,))]


def as_frame(X, y, weights):
    frame = dd.from_pandas(pd.DataFrame(X, columns=list("abcd")).assign(y=y, w=weights), npartitions=11)
    return frame[list("abcd")], frame["y"], frame["w"]


WAYS = {
    "uneven and empty chunks": lambda X, y, w: (da.from_array(X, (UNEVEN, 3)), da.from_array(y, 250), w),
    "unknown sizes": lambda X, y, w: (of_unknown_size(X), of_unknown_size(y), of_unknown_size(w)),
    "unknown and known sizes": lambda X, y, w: (of_unknown_size(X), y, da.from_array(w, 450)),
    "a frame": as_frame,
    "a frame's columns beside an array": lambda X, y, w: (da.from_array(X, 100), *as_frame(X, y, w)[1:]),
}


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("way", WAYS)
def test_a_fit_on_chunks_equals_the_fit_in_memory(name, way):
    X, y, weights = sample(name)
    with dask.config.set(scheduler="synchronous"):
        model = MODELS[name].make(X).fit(*WAYS[way](X, y, weights))
    assert_same_fit(name, model, MODELS[name].make(X).fit(X, y, weights))


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("way", ["uneven and empty chunks", "unknown sizes", "a frame"])
def test_answers_are_lazy_and_those_of_the_rows_in_memory(name, way):
    X, y, weights = sample(name)
    model, chunked = MODELS[name].make(X).fit(X, y), WAYS[way](X, y, weights)[0]
    for method in {MODELS[name].method, "predict"} & set(dir(model)):
        with dask.config.set(scheduler=lambda *graph, **options: pytest.fail("computed too soon")):
            answers = getattr(model, method)(chunked)
        expected = getattr(model, method)(X)
        assert isinstance(answers, da.Array)
        assert answers.dtype == expected.dtype
        np.testing.assert_array_equal(answers.compute(), expected)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
@pytest.mark.parametrize("k", [1, 50, 900])
@pytest.mark.parametrize("scale", [0.1, 1e-200])
def test_sharded_search_gives_the_very_answer_of_one_search(metric, k, scale):
    # On a grid of tenths many rows tie, and many sums an ulp apart have the same root.
    rng = np.random.default_rng(0)
    data, queries = rng.integers(9, size=(900, 3)) * scale, rng.integers(9, size=(40, 3)) * scale
    expected = stk.knn(data, queries, k, metric)
    for sharded in (of_unknown_size(data), da.from_array(data, (50, 2))):
        found = stk.dask.knn(sharded, queries, k, metric)
        np.testing.assert_array_equal(found.indices, expected.indices)
        np.testing.assert_array_equal(found.distances, expected.distances)


def test_sharded_search_names_bad_input():
    data = da.ones((10, 2), chunks=3)
    with pytest.raises(ValueError, match="k is 11, above the number of rows"):
        stk.dask.knn(data, data[:1], 11)
    with pytest.raises(ValueError, match="queries has 3 columns, but data has 2"):
        stk.dask.knn(data, [[1, 2, 3]], 1)
    with pytest.raises(ValueError, match="in chunk 4: data must be finite"):
        stk.dask.knn(da.concatenate([data, np.full((1, 2), np.nan)]), [[1, 2]], 1)


def test_a_task_keeps_to_one_thread():
    seen = []

    class Watched(stk.Moments):
        def update(self, batch, weights=None, **options):
            seen.append(stk.get_num_threads())
            return super().update(batch, weights, **options)

    stk.set_num_threads(4)
    with dask.config.set(scheduler="synchronous"):
        stk.dask.accumulate(Watched(), da.ones(10, chunks=5))
    assert (seen, stk.get_num_threads()) == ([4, 1, 1], 4)


def test_a_frame_of_two_columns_stands_for_both_arguments():
    frame = pd.DataFrame({"key": list("abab") * 5, "value": [1, 2, 3, 2] * 5})
    chunked = dd.from_pandas(frame, 3)
    assert stk.dask.accumulate(stk.GroupedMoments(), chunked).var().tolist() == pytest.approx([1, 0])
    assert stk.dask.accumulate(stk.Contingency(), chunked).table.tolist() == [[5, 0, 5], [0, 10, 0]]
    with pytest.raises(TypeError, match="y is needed, unless x is a table of two columns"):
        stk.dask.accumulate(stk.Contingency(), chunked["key"])


def test_a_callable_hears_of_every_chunk():
    events = []
    stk.dask.accumulate(stk.Moments(), da.ones(100, chunks=5), progress=events.append)
    assert events == [stk.Progress("Moments", 1, done, 20) for done in range(21)]


def test_a_task_that_fails_leaves_the_accumulator_as_it_was():
    moments = stk.Moments(nan_policy="raise").update([1, 2])
    with pytest.raises(ValueError, match="in chunk 2: batch must be complete"):
        stk.dask.accumulate(moments, da.from_array(np.array([1, 2, np.nan]), 1))
    with pytest.raises(ValueError, match="weights must have one value for each of 4 rows, but has 5"):
        stk.dask.accumulate(moments, da.ones(4), weights=da.ones(5))
    assert (moments.count, moments.mean()) == (2, 1.5)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (np.ones((0, 2)), "^data has 0 rows"),
        (stk.Batches(list), "^data has 0 rows"),
        (stk.Batches(lambda: [np.ones((3, 2)), np.ones((3, 1))]), "batch 1: data has 1 columns"),
        (lambda: [], "^data is a function"),
    ],
)
def test_knn_calls_its_rows_data(data, message):
    with pytest.raises((TypeError, ValueError), match=message):
        stk.dask.knn(data, [[1, 2]], 1)
