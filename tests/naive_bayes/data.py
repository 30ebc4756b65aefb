"""Rows that suit each naive Bayes model."""

import pickle

import numpy as np
import pytest

import statkern as stk

KIND_OF = {
    stk.GaussianNB: "gaussian",
    stk.MultinomialNB: "multinomial",
    stk.BernoulliNB: "bernoulli",
    stk.CategoricalNB: "categorical",
    stk.NaiveBayes: "gaussian",
}
each_model = pytest.mark.parametrize("make", KIND_OF, ids=lambda make: make.__name__)
each_sparse_model = pytest.mark.parametrize("make", [stk.MultinomialNB, stk.BernoulliNB])


def counts(rows, columns, classes=3, seed=0):
    """Whole numbers from 0 to 3, which every model takes, and their classes."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(rows) % classes
    chances = rng.uniform(0.15, 0.6, (classes, columns))
    return rng.binomial(3, chances[y]).astype(float), y


def sent(value):
    return pickle.loads(pickle.dumps(value))


def assert_same_model(ours, theirs, X, tolerance=1e-12):
    np.testing.assert_array_equal(ours.classes_, theirs.classes_)
    found, expected = ours.predict_joint_log_proba(X), theirs.predict_joint_log_proba(X)
    np.testing.assert_allclose(found, expected, rtol=tolerance)
