from itertools import pairwise

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import statkern as stk
from tests.parts.cases import CUTS, MODELS, ROWS, assert_same_fit, sample

pytestmark = pytest.mark.any_tier


def in_batches(*arrays):
    def read():
        for first, stop in pairwise(CUTS):
            batch = tuple(None if array is None else array[first:stop] for array in arrays)
            yield batch if len(batch) > 1 else batch[0]

    return stk.Batches(read)


@pytest.mark.parametrize("name", MODELS)
@pytest.mark.parametrize("way", ["tuples", "parallel batches", "whole targets", "memory map"])
def test_a_fit_in_parts_equals_the_fit_in_memory(name, way, tmp_path):
    X, y, weights = sample(name)
    np.save(tmp_path / "X.npy", X)
    arguments = {
        "tuples": (in_batches(X, y, weights),),
        "parallel batches": (in_batches(X), in_batches(y), in_batches(weights)),
        "whole targets": (in_batches(X), y, weights),
        "memory map": (np.load(tmp_path / "X.npy", mmap_mode="r"), y, weights),
    }[way]
    assert_same_fit(name, MODELS[name].make(X).fit(*arguments), MODELS[name].make(X).fit(X, y, weights))


@pytest.mark.parametrize("name", MODELS)
def test_a_reader_that_fails_leaves_the_model_as_it_was(name):
    X, y, _ = sample(name)
    model = MODELS[name].make(X).fit(X, y)

    def failing():
        yield X[:300] * 2, y[:300]
        raise OSError("the disk is gone")

    with pytest.raises(OSError, match="the disk is gone"):
        model.fit(stk.Batches(failing))
    assert_same_fit(name, model, MODELS[name].make(X).fit(X, y))


@pytest.mark.parametrize("name", MODELS)
def test_an_iterator_serves_one_pass_and_is_refused_unread_by_several(name):
    X, y, _ = sample(name)
    model, batches = MODELS[name].make(X), iter(in_batches(X, y))
    if MODELS[name].one_pass:
        assert_same_fit(name, model.fit(batches), MODELS[name].make(X).fit(X, y))
    else:
        with pytest.raises(TypeError, match=r"read only once.*Batches"):
            model.fit(batches)
        assert sum(len(rows) for rows, _ in batches) == ROWS


@pytest.mark.parametrize("name", MODELS)
def test_a_callable_hears_of_every_batch_of_every_pass(name):
    X, y, _ = sample(name)
    events, batches = [], len(CUTS) - 1
    MODELS[name].make(X).fit(in_batches(X, y), progress=events.append)
    passes = events[-1].pass_number
    assert (passes == 1) == MODELS[name].one_pass
    assert events == [
        stk.Progress(name, number, done, None if number == 1 else batches)
        for number in range(1, passes + 1)
        for done in range(batches + 1)
    ]


def test_true_draws_a_bar_and_the_default_is_silent(capsys):
    X, _, _ = sample("KMeans")
    stk.KMeans(3, random_state=0).fit(X)
    assert capsys.readouterr() == ("", "")
    stk.KMeans(3, random_state=0).fit(X, progress=True)
    assert "KMeans: 100%" in capsys.readouterr().err
    stk.Moments().update(in_batches(X), progress=True)
    assert f"Moments: {len(CUTS) - 1}part" in capsys.readouterr().err
    with pytest.raises(TypeError, match="progress must be True, False or a callable"):
        stk.KMeans().fit(X, progress="yes")


@pytest.mark.parametrize(("name", "method"), [("KMeans", "score"), ("GaussianMixture", "bic")])
def test_scores_take_batches(name, method):
    X, y, weights = sample(name)
    score = getattr(MODELS[name].make(X).fit(X, y), method)
    assert score(in_batches(X, None, weights)) == pytest.approx(score(X, sample_weight=weights), rel=1e-13)


def test_k_means_seeds_itself_from_batches():
    X, _, _ = sample("KMeans")
    model = stk.KMeans(3, random_state=0).fit(in_batches(X))
    assert model.inertia_ == pytest.approx(stk.KMeans(3, n_init=5, random_state=0).fit(X).inertia_)


def test_answers_for_batches_are_batches_of_the_model_as_it_was():
    X, y, _ = sample("KMeans")
    model = stk.KMeans(3, random_state=0)
    labels, distances = model.fit_predict(in_batches(X, y)), model.transform(in_batches(X))
    expected = model.predict(X), model.transform(X)
    model.fit(X + 100)
    np.testing.assert_array_equal(np.concatenate(list(labels)), expected[0])
    np.testing.assert_array_equal(np.concatenate(list(distances)), expected[1])


def test_tables_are_matched_by_column_name():
    X, _, _ = sample("KMeans")
    frame = pd.DataFrame(X, columns=list("abcd"))
    batches = stk.Batches(lambda: [frame[:200], pa.table(frame[200:][list("dcba")].reset_index(drop=True))])
    model = stk.KMeans(3, init=X[:3]).fit(batches)
    assert_same_fit("KMeans", model, stk.KMeans(3, init=X[:3]).fit(X))
    assert list(model.feature_names_in_) == list("abcd")


def test_the_function_may_return_an_arrow_stream():
    X, _, _ = sample("KMeans")
    table = pa.table(dict(zip("abcd", X.T, strict=True)))
    model = stk.KMeans(3, init=X[:3]).fit(stk.Batches(lambda: table.to_reader(100)))
    assert_same_fit("KMeans", model, stk.KMeans(3, init=X[:3]).fit(X))


def test_a_reader_may_fill_one_buffer_again_and_again():
    X, _, _ = sample("KMeans")

    def read():
        buffer = np.empty((100, 4))
        for first in range(0, ROWS, 100):
            buffer[:] = X[first : first + 100]
            yield buffer

    ours, theirs = (stk.KMeans(3, random_state=0).fit(rows) for rows in (stk.Batches(read), X))
    assert ours.inertia_ == pytest.approx(theirs.inertia_)


ONES = np.ones((5, 2))


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([stk.Batches(list)], "X has 0 rows"),
        ([stk.Batches(lambda: ONES)], "must return an iterator of batches, not a ndarray"),
        (
            [stk.Batches(lambda: [ONES, ONES[:, :1]])],
            "in batch 1: X has 1 columns, but the earlier data had 2",
        ),
        ([stk.Batches(lambda: [ONES, ONES * [1, np.nan]])], "in batch 1: X must be finite.*row 0, column 1"),
        ([stk.Batches(lambda: [(ONES, None, np.zeros(5))])], "sample_weight is zero for every row"),
        ([stk.Batches(lambda: [[ONES, ONES[:, 0]]])], r"to give \(X, y\), yield a tuple"),
        ([stk.Batches(lambda: [(ONES, 1, 2, 3)])], r"a tuple must hold \(X, y, sample_weight\)"),
        (
            [stk.Batches(lambda: [(ONES, None, ONES[:, 0])]), None, np.ones(5)],
            "sample_weight was given twice",
        ),
        ([stk.Batches(lambda: [ONES]), None, np.ones(6)], "one value for each of 5 rows, but has 6"),
        ([stk.Batches(lambda: [ONES]), None, stk.Batches(list)], "sample_weight has fewer batches than X"),
        (
            [stk.Batches(lambda: [ONES]), None, stk.Batches(lambda: ONES.T.tolist())],
            "has more batches than X",
        ),
    ],
)
def test_bad_batches_are_named(arguments, message):
    with pytest.raises((TypeError, ValueError), match=message):
        stk.KMeans(1).fit(*arguments)


def test_batches_may_be_mappings_of_mixed_columns():
    table, classes = {"size": [1.0, 2, None, 8, 9, 7], "kind": list("aabbbc")}, [0, 0, 0, 1, 1, 1]
    halves = [({name: column[at : at + 3] for name, column in table.items()}) for at in (0, 3)]
    parted, whole = stk.NaiveBayes().fit(iter(halves), classes), stk.NaiveBayes().fit(table, classes)
    np.testing.assert_allclose(parted.predict_proba(table), whole.predict_proba(table), rtol=1e-12)


def test_one_iterator_cannot_pass_for_batches():
    spent = iter([ONES, ONES])
    with pytest.raises(TypeError, match=r"write Batches\(lambda"):
        stk.Batches(spent)
    with pytest.raises(ValueError, match="X gave 10 rows on one pass and 0 on the next"):
        stk.KMeans(1).fit(stk.Batches(lambda: spent))


def test_a_dict_of_columns_beside_batches_is_sliced():
    X, y = np.arange(20.0).reshape(10, 2), {"k": list("aabbaabbab")}
    model = stk.GaussianNB().fit(stk.Batches(lambda: [X[:3], X[3:]]), y)
    np.testing.assert_allclose(model.theta_, stk.GaussianNB().fit(X, y).theta_)
