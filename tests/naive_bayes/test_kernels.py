"""Counts and scores against the oracle and scikit-learn, over shapes, dtypes, layouts and threads."""

import math
import tracemalloc

import mpmath
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from scipy import sparse
from sklearn import naive_bayes as sklearn

import statkern as stk
from statkern.reference import naive_bayes as reference
from tests.naive_bayes.data import KIND_OF, assert_same_model, counts, each_model, each_sparse_model
from tests.support import REAL_DTYPES, assert_same_bits_on_any_thread_count, layouts


@pytest.mark.any_tier
def test_the_oracle_against_a_worked_example():
    rows = [[1, "a", 1, 2, 0], [3, "b", 0, 1, 1], [10, "b", 0, 0, 3], [14, None, 0, 1, 1]]
    kinds = ["gaussian", "categorical", "bernoulli", "multinomial", "multinomial"]
    scores = reference.joint_log_probabilities(rows, "xxyy", kinds, [4, "a", 1, 2, 1], var_smoothing=0)
    with mpmath.workdps(40):
        one = mpmath.mpf(1)
        x = one / 2 * mpmath.npdf(4, 2, 1) / 2 / 2 * (one * 4 / 6) ** 2 * 2 / 6
        y = one / 2 * mpmath.npdf(4, 12, 2) / 3 / 4 * (one * 2 / 7) ** 2 * 5 / 7
        assert scores == pytest.approx([float(mpmath.log(x)), float(mpmath.log(y))], rel=1e-15)
        assert reference.probabilities(scores)[1] == pytest.approx(float(y / (x + y)), rel=1e-14, abs=0)


@each_model
@pytest.mark.parametrize(("columns", "classes", "weighted"), [(1, 1, 0), (2, 2, 1), (9, 3, 0), (3, 17, 1)])
def test_every_answer_matches_the_oracle(make, columns, classes, weighted):
    X, y = counts(90, columns, classes)
    weights = np.random.default_rng(1).integers(1, 9, 90) / 4 if weighted else np.ones(90)
    model = make().fit(X, y, weights if weighted else None)
    arguments = X.tolist(), y.tolist(), [KIND_OF[make]] * columns
    joint = [reference.joint_log_probabilities(*arguments, row, weights.tolist()) for row in X[:2].tolist()]
    chances = [reference.probabilities(scores) for scores in joint]
    np.testing.assert_allclose(model.predict_joint_log_proba(X)[:2], joint, rtol=1e-13, atol=1e-15)
    np.testing.assert_allclose(model.predict_proba(X)[:2], chances, rtol=1e-12)
    np.testing.assert_allclose(np.exp(model.predict_log_proba(X)[:2]), chances, rtol=1e-12)
    np.testing.assert_array_equal(model.predict(X), model.predict_joint_log_proba(X).argmax(1))


@pytest.mark.parametrize("name", ["GaussianNB", "MultinomialNB", "BernoulliNB", "CategoricalNB"])
@pytest.mark.parametrize("shape", [(9000, 17, 2), (700, 70, 5), (1500, 5, 35), (300, 1100, 2)])
def test_matches_scikit_learn_across_blocks(name, shape):
    X, y = counts(*shape)
    options = {"var_smoothing": 0} if name == "GaussianNB" else {"alpha": 0.5}
    weights = np.random.default_rng(0).random(len(X))
    theirs = getattr(sklearn, name)(**options).fit(X, y, weights)
    for rows in (X, np.asfortranarray(X)):
        ours = getattr(stk, name)(**options).fit(rows, y, weights)
        joint = theirs.predict_joint_log_proba(X)
        np.testing.assert_allclose(ours.predict_joint_log_proba(rows), joint, rtol=1e-11)
    for attribute in vars(theirs):
        if attribute.endswith("_") and attribute != "epsilon_":
            pair = (getattr(model, attribute) for model in (ours, theirs))
            np.testing.assert_allclose(
                *(np.hstack(v) if isinstance(v, list) else v for v in pair), rtol=1e-11
            )


@each_model
def test_dtypes_layouts_and_frames_change_nothing(make):
    X, y = counts(300, 11)
    expected = make().fit(X, y).predict_proba(X)
    frame = pd.DataFrame(X).rename(columns=str).astype({"0": "i1", "1": "Int64", "2": "f4"})
    forms = [*layouts(X).values(), *(X.astype(dtype) for dtype in REAL_DTYPES if dtype != "?")]
    for rows in [*forms, X.tolist(), np.ma.array(X, mask=False), frame, pa.table(frame)]:
        np.testing.assert_allclose(make().fit(rows, y).predict_proba(rows), expected, rtol=1e-13)


@each_model
@pytest.mark.parametrize(("columns", "classes"), [(16, 10), (1030, 2)])
def test_one_row_has_the_bits_of_a_batch(make, columns, classes):
    X, y = counts(60, columns, classes)
    model = make().fit(X, np.array(list("abcdefghij"))[y])
    row, chances, label = X[7], model.predict_proba(X)[7], model.predict(X)[7]
    others = [row.tolist(), tuple(map(int, row)), row.astype("f4"), list(row.astype("u1")), pd.Series(row)]
    for form in [*layouts(row).values(), *others, dict(enumerate(row)), np.ma.array(row)]:
        np.testing.assert_array_equal(model.predict_proba_one(form), chances)
        assert model.predict_one(form) == label


@each_model
def test_same_bits_on_any_thread_count(make):
    X, y = counts(30_000, 10)
    weights = np.random.default_rng(0).random(len(X))
    assert_same_bits_on_any_thread_count(lambda: make().fit(X, y, weights).predict_proba(X))


@each_sparse_model
@pytest.mark.parametrize("shape", [(40, 3000, 2), (4000, 90, 3), (200, 2000, 45)])
def test_sparse_rows_give_the_dense_model(make, shape):
    X, y = counts(*shape)
    X[::5] = 0
    weights = np.random.default_rng(0).random(len(X))
    dense, rows = make().fit(X, y, weights), sparse.csr_array(X)
    wide = sparse.csr_array(X.astype("i2"))
    wide.indices, wide.indptr = wide.indices.astype("i8"), wide.indptr.astype("i8")
    for form in (rows, wide, sparse.csc_matrix(X), sparse.coo_array(X.astype("f4"))):
        assert_same_model(model := make().fit(form, y, weights), dense, form)
        np.testing.assert_array_equal(model.predict_proba(form), model.predict_proba(X))
    np.testing.assert_array_equal(model.predict_proba_one(rows[[1]]), model.predict_proba_one(X[1]))
    assert_same_bits_on_any_thread_count(lambda: make().fit(rows, y, weights).predict_proba(rows))


@each_sparse_model
def test_a_cell_of_several_entries_is_their_sum(make):
    rows = sparse.csr_array(([1.0, 2, 1, 3, -1, 1, 1], [2, 0, 2, 1, 1, 2, 0], [0, 3, 5, 7]), (3, 3))
    ours, dense = make().fit(rows, [0, 1, 1]), make().fit(rows.toarray(), [0, 1, 1])
    np.testing.assert_array_equal(ours.feature_count_, dense.feature_count_)
    np.testing.assert_allclose(ours.predict_proba(rows), dense.predict_proba(rows.toarray()), rtol=1e-14)
    assert rows.nnz == 7


@each_sparse_model
def test_broken_sparse_matrices_are_refused(make):
    model = make().fit(np.eye(3), [0, 1, 1])
    for field, value, message in [
        ("indices", 3, "out of range"),
        ("indices", -1, "out of range"),
        ("indptr", 9, "indptr"),
        ("data", np.nan, r"NaN\) at row 1, column 1"),
    ]:
        rows = sparse.csr_array(np.eye(3))
        getattr(rows, field)[1] = value
        with pytest.raises(ValueError, match=message):
            model.predict(rows)
        with pytest.raises(ValueError, match=message):
            make().fit(rows, [0, 1, 1])


@pytest.mark.parametrize("make", [stk.MultinomialNB, stk.BernoulliNB, stk.CategoricalNB])
def test_without_smoothing_a_value_rules_out_classes(make):
    X, y = [[1, 0, 1], [1, 0, 0], [0, 1, 1], [1, 1, 0]], [0, 0, 1, 1]
    model = make(alpha=0).fit(X, y)
    expected = [reference.joint_log_probabilities(X, y, [KIND_OF[make]] * 3, row, alpha=0) for row in X]
    np.testing.assert_allclose(model.predict_joint_log_proba(X), expected, rtol=1e-14)
    assert model.predict_proba_one(X[2]).tolist() == [0, 1]
    assert model.explain(X[2]).likelihood_ratios[1] == math.inf
    with pytest.raises(ValueError, match="row 1 of X has probability 0 in every class"):
        make(alpha=0).fit([[1, 0], [0, 1]], [0, 1]).predict([[1, 0], [1, 1]])


def test_the_log_of_a_near_certainty_keeps_its_digits():
    model = stk.GaussianNB(var_smoothing=0).fit([[-1], [1], [9], [11]], [0, 0, 1, 1])
    np.testing.assert_allclose(model.predict_log_proba([[0]]), [[-math.exp(-50), -50]], rtol=1e-13)


@each_model
@pytest.mark.any_tier
def test_fit_and_predict_need_a_few_bytes_a_row(make):
    rng = np.random.default_rng(0)
    X, y = rng.integers(4, size=(200_000, 32), dtype="u1"), rng.integers(20, size=200_000)
    tracemalloc.start()
    make().fit(X, y).predict(X)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 32 * len(X)


@pytest.mark.parametrize("index_dtype", ["i4", "i8"])
@pytest.mark.parametrize("order", ["sorted", "shuffled"])
def test_a_lone_duplicate_is_found_among_empty_and_long_rows(index_dtype, order):
    rng = np.random.default_rng(0)
    lengths = rng.choice([0, 0, 2, 9, 1500], 300)
    rows = [rng.permutation(2000)[:length] for length in lengths]
    rows = rows if order == "shuffled" else list(map(np.sort, rows))
    starts, y = np.append(0, lengths.cumsum()), np.arange(300) % 3
    for row in np.flatnonzero(lengths)[[0, 50, -1]]:
        X = sparse.csr_array((np.ones(starts[-1]), np.concatenate(rows), starts), (300, 2000))
        X.indices = X.indices.astype(index_dtype)
        X.indices[starts[row] + 1] = X.indices[starts[row]]
        model = stk.BernoulliNB().fit(X, y)
        np.testing.assert_array_equal(model.feature_count_, np.eye(3)[y].T @ (X.toarray() > 0))
        np.testing.assert_array_equal(model.predict_proba(X), model.predict_proba(X.toarray()))
