import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy.testing import assert_array_equal

import statkern as stk
from statkern.reference import selection
from tests.support import check_sklearn_estimator

pytestmark = pytest.mark.any_tier


def twins(repeats=50):
    a, b = np.tile([[0, 0, 1, 1], [0, 1, 0, 1]], repeats)
    return np.c_[a, a, b], 2 * a + b


@pytest.mark.parametrize("method", ["relevance", "mrmr"])
def test_scikit_learns_checks(method):
    check_sklearn_estimator(stk.SelectByInformation(2, method))


@pytest.mark.parametrize("repeats", [1, 50])
def test_mrmr_skips_a_copy(repeats):
    assert stk.SelectByInformation(2, "mrmr").fit(*twins(repeats)).selected_.tolist() == [0, 2]
    assert stk.SelectByInformation(2).fit(*twins(repeats)).selected_.tolist() == [0, 1]


@pytest.mark.parametrize("seed", range(3))
def test_mrmr_agrees_with_the_oracle(seed):
    rng = np.random.default_rng(seed)
    y = rng.integers(4, size=120)
    X = np.where(rng.random((120, 6)) < rng.uniform(0.3, 0.9, 6), y[:, None], rng.integers(5, size=(120, 6)))
    model = stk.SelectByInformation("all", "mrmr").fit(X, y)
    assert model.selected_.tolist() == selection.mrmr(X.T.tolist(), y.tolist(), 6)
    assert_array_equal(model.scores_, stk.mutual_information_scores(X, y))


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8, ">f8"])
def test_the_kept_columns_are_unchanged(dtype):
    X, y = twins()
    X = X.astype(dtype)
    model = pickle.loads(pickle.dumps(stk.SelectByInformation(2, "mrmr").fit(X, y)))
    assert_array_equal(model.transform(X), X[:, [0, 2]], strict=True)
    assert_array_equal(model.transform_one(X[1]), X[1, [0, 2]], strict=True)
    assert model.transform_one([4, 5, 6]).tolist() == [4, 6]
    assert_array_equal(model.inverse_transform(model.transform(X)), X * model.get_support())
    assert model.get_support(indices=True).tolist() == [0, 2]


def test_frames_keep_their_names_and_types():
    X, y = twins()
    frame = pd.DataFrame({"a": X[:, 0], "copy": X[:, 1] / 2, "b": np.where(X[:, 2], "u", "v")})
    model = stk.SelectByInformation(2, "mrmr").fit(frame, y)
    assert model.get_feature_names_out().tolist() == ["a", "b"]
    assert model.transform(frame)[:2].tolist() == [[0, "v"], [0, "u"]]
    assert model.transform_one([1, 0.5, "u"]).tolist() == [1, "u"]
    pd.testing.assert_frame_equal(model.set_output(transform="pandas").transform(frame), frame[["a", "b"]])
    model.set_output(transform="polars")
    for table in (frame, pl.DataFrame(frame)):
        assert model.transform(table).equals(pl.DataFrame(frame[["a", "b"]]))
    with pytest.raises(ValueError, match="another order"):
        model.transform(frame[["b", "a", "copy"]])


def test_bad_input_is_refused():
    X, y = twins()
    with pytest.warns(UserWarning, match="k=10 is more than the 3 columns"):
        model = stk.SelectByInformation().fit(X, y)
    for call, message in [
        (lambda: stk.SelectByInformation(-1).fit(X, y), "k must be at least 0"),
        (lambda: stk.SelectByInformation(1, "best").fit(X, y), "method must be one of"),
        (lambda: stk.SelectByInformation().transform_one(X[0]), "not fitted"),
        (lambda: model.transform_one(np.array([1, np.nan, 0])), "row must be finite"),
        (lambda: model.transform_one(np.ones(4)), "row must have 3 values"),
        (lambda: model.__setstate__({"selected_": np.array([3])}), "distinct positions below 3"),
    ]:
        with pytest.raises(ValueError, match=message):
            call()


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16, np.uint8, ">f8"])
@pytest.mark.parametrize("shape", [(1, 5), (3, 1), (70_001, 5)])
def test_columns_are_kept_and_restored_from_any_layout(dtype, shape):
    rng = np.random.default_rng(0)
    rows = rng.integers(1, 200, shape).astype(dtype)
    example = rng.normal(size=(60, shape[1]))
    model = stk.SelectByInformation(min(2, shape[1])).fit(example, example[:, ::3].sum(1))
    for held in (rows, np.asfortranarray(rows), rows[::-1, ::-1], rows.repeat(2, 1)[:, ::2]):
        kept = model.transform(held)
        assert kept.dtype == held.dtype
        np.testing.assert_array_equal(kept, held[:, model.get_support()])
        np.testing.assert_array_equal(model.inverse_transform(kept), held * model.get_support())


def test_text_that_was_kept_is_restored():
    X = {"constant": [1.0] * 8, "word": list("aaaabbbb"), "number": [1, 1, 1, 1, 2, 2, 2, 2]}
    model = stk.SelectByInformation(2).fit(X, [0] * 4 + [1] * 4)
    assert model.inverse_transform(model.transform(X))[::4].tolist() == [[0, "a", 1], [0, "b", 2]]
