"""Inputs on which the usual formulas go wrong."""

import numpy as np
import pytest

import statkern as stk
from statkern.reference import naive_bayes as reference
from tests.naive_bayes.data import assert_same_model, counts, each_model

gaussian_models = pytest.mark.parametrize("make", [stk.GaussianNB, stk.NaiveBayes])


@gaussian_models
@pytest.mark.parametrize(("scale", "offset"), [(1e6, 0), (1e-170, 0), (1e300, 0), (1, 1e15), (-1, -1.7e9)])
def test_a_columns_unit_and_origin_change_no_probability(make, scale, offset):
    X, y = counts(200, 3)
    moved = X * [scale, 1, 1] + [offset, 0, 0]
    expected = make().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(make().fit(moved, y).predict_proba(moved), expected, rtol=1e-12)


@gaussian_models
@pytest.mark.parametrize("offset", [1_700_000_000_000_000_000, -(2**62)])
def test_long_integers_are_not_rounded(make, offset):
    X, y = counts(200, 3)
    moved = X.astype(np.int64) + np.array([0, offset, 0])
    model, expected = make().fit(moved, y), make().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(moved), expected, rtol=1e-12)
    for row in (moved[3], moved[3].tolist()):
        np.testing.assert_allclose(model.predict_proba_one(row), expected[3], rtol=1e-12)


@gaussian_models
def test_constant_data_gives_the_prior(make):
    model = make().fit(np.full((4, 2), 0.1), [0, 0, 0, 1])
    np.testing.assert_allclose(model.predict_proba([[0.1, 0.1], [7, -1e308]]), [[0.75, 0.25]] * 2, rtol=1e-15)


@gaussian_models
def test_a_constant_column_does_not_swamp_the_others(make):
    X, y = counts(50, 2)
    model = make().fit(np.c_[X, np.full(50, 0.3)], y)
    expected = make().fit(X, y).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(np.c_[X, np.full(50, 1e9)]), expected, rtol=1e-14)


@gaussian_models
@pytest.mark.parametrize("far", [3e3, 1e9, 1e17, 1e30, 1e150])
def test_a_remote_row_goes_to_the_nearer_class(make, far):
    model = make(var_smoothing=0).fit([[-1], [1], [0], [2], [1], [3]], [0, 0, 1, 1, 2, 2])
    rows = np.tile([[far], [0.9], [-far]], (200, 1))
    assert model.predict(rows).tolist() == [2, 1, 0] * 200
    assert [model.predict_one(row) for row in rows[:3]] == [2, 1, 0]
    np.testing.assert_allclose(model.predict_log_proba(rows)[0], [2 - 2 * far, 1.5 - far, 0], rtol=1e-12)
    np.testing.assert_array_equal(model.predict_proba(rows)[0], [0, 0, 1])


@gaussian_models
@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("columns", [2, 40, 1100])
def test_a_remote_value_leaves_the_other_columns_their_say(make, columns, order):
    """Classes 1 and 2 are alike in the last column, and class 0 is far behind both."""
    X, y = np.random.default_rng(0).normal(size=(24, columns)), np.arange(24) // 8
    X[:, -1] = np.tile([-1, 1], 12) + (y > 0)
    rows = np.array(X[8:] / 4, order=order)
    rows[:, -1] = 1e20
    expected = make(priors=[0, 0.5, 0.5]).fit(X[:, :-1], y).predict_proba(rows[:, :-1])
    model = make().fit(X, y)
    np.testing.assert_allclose(model.predict_proba(rows), expected, rtol=1e-10)
    np.testing.assert_array_equal(model.predict_proba_one(rows[3]), model.predict_proba(rows)[3])


def test_a_remote_row_keeps_its_gaps_labels_and_vetoes():
    X = {"far": [-1, 1] * 3, "gap": [1, 2, 3, 5, 8, 9], "label": list("aaabbb"), "u": [1, 1, 1, 1, 0, 0]}
    kinds, y = {"u": "multinomial", "v": "multinomial"}, [0, 0, 1, 1, 2, 2]
    model = stk.NaiveBayes(kinds, alpha=0).fit(X | {"v": [1, 2, 3, 4, 5, 6]}, y)
    for gap in (None, 2.5):
        row = {"gap": gap, "label": "a", "u": 1, "v": 1}
        expected = model.predict_proba_one(row)
        np.testing.assert_allclose(model.predict_proba_one(row | {"far": 1e40}), expected, rtol=1e-14)


def test_without_smoothing_a_constant_class_gets_the_limit():
    model = stk.GaussianNB(var_smoothing=0).fit([[1], [1], [0], [4]], [0, 0, 1, 1])
    np.testing.assert_allclose(model.predict_proba([[1], [1.001]]), [[1, 0], [0, 1]], atol=1e-40)


def test_a_value_whose_square_overflows_is_named():
    model = stk.GaussianNB().fit(*counts(20, 1))
    assert model.predict_proba([[1e150]]).sum() == 1
    with pytest.raises(ValueError, match=r"row 1 of X .* overflows"):
        model.predict_proba([[0], [1e160]])


def test_float32_variances_keep_their_digits():
    model = stk.GaussianNB(var_smoothing=0).fit(np.float32(20000 + np.array([[-1], [0], [1], [2]])), [0] * 4)
    assert (model.theta_.item(), model.var_.item()) == pytest.approx((20000.5, 1.25), rel=1e-15)


@each_model
def test_batches_give_the_model_of_one_fit(make):
    X, y = counts(120, 4, 4)
    X[:30] = np.minimum(X[:30], 1)
    y.sort()
    y, weights = y[::-1], np.arange(1, 121) % 5 / 2
    model = make()
    for batch in np.split(np.arange(120), [1, 30, 70]):
        model.partial_fit(X[batch], y[batch], sample_weight=weights[batch])
    assert_same_model(model, make().fit(X, y, weights), X)


@each_model
def test_a_weight_counts_a_row_that_many_times(make):
    X, y = counts(60, 4)
    weights = np.arange(60) % 4
    X[0] = 10**12
    repeated = make().fit(X.repeat(weights, 0), y.repeat(weights))
    assert_same_model(make().fit(X, y, weights), repeated, X[1:])


def test_an_unseen_category_adds_no_evidence():
    X, y = np.array([[0, 0], [0, 2], [1, 2], [1, 0], [1, 0]]), [0, 0, 0, 0, 1]
    model = stk.CategoricalNB().fit(X, y)
    expected = stk.CategoricalNB().fit(X[:, :1], y).predict_proba([[1]] * 3)
    np.testing.assert_allclose(model.predict_proba([[1, 1], [1, 3], [1, 2**52]]), expected, rtol=1e-15)


def test_a_declared_category_is_smoothed():
    model = stk.CategoricalNB(min_categories=3).fit([[0], [0], [0], [1]], [0, 0, 0, 1])
    joint = np.exp(model.predict_joint_log_proba([[2], [3]]))
    np.testing.assert_allclose(joint, [[3 / 4 / 6, 1 / 4 / 4], [3 / 4, 1 / 4]], rtol=1e-15)
    assert model.n_categories_.tolist() == [3]


def test_a_flag_that_is_nearly_always_set_keeps_its_complement():
    X, y, weights = [[1], [0]], [0, 1], [1e17, 1e17]
    expected = reference.joint_log_probabilities(X, y, ["bernoulli"], [0], weights)
    joint = stk.BernoulliNB().fit(X, y, weights).predict_joint_log_proba([[0]])
    np.testing.assert_allclose(joint, [expected], rtol=1e-14)
