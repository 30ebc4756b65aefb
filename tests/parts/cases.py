"""The models that fit in parts, each from a given start."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

import statkern as stk

ROWS = 900
CUTS = [0, 0, 1, 40, 40, 333, 700, ROWS]
STARTS = [0, 400, 800]


class Case(NamedTuple):
    make: Callable  # X -> an unfitted model
    method: str  # that answers with floats
    one_pass: bool = False
    takes_counts: bool = False


MODELS = {
    "KMeans": Case(lambda X: stk.KMeans(3, init=X[STARTS]), "transform"),
    "SoftKMeans": Case(lambda X: stk.SoftKMeans(3, beta=1, init=X[STARTS], tol=0.01), "predict_proba"),
    "GaussianMixture": Case(
        lambda X: stk.GaussianMixture(
            3, weights_init=[1 / 3] * 3, means_init=X[STARTS], precisions_init=[np.eye(4)] * 3, tol=0.1
        ),
        "score_samples",
    ),
    "PCA": Case(lambda X: stk.PCA(3, whiten=True), "transform", one_pass=True),
    "GaussianNB": Case(lambda X: stk.GaussianNB(), "predict_proba", one_pass=True),
    "NaiveBayes": Case(lambda X: stk.NaiveBayes(), "predict_proba", one_pass=True),
    "MultinomialNB": Case(lambda X: stk.MultinomialNB(), "predict_proba", one_pass=True, takes_counts=True),
    "BernoulliNB": Case(lambda X: stk.BernoulliNB(), "predict_proba", one_pass=True, takes_counts=True),
    "CategoricalNB": Case(lambda X: stk.CategoricalNB(), "predict_proba", one_pass=True, takes_counts=True),
}


def sample(name):
    """Rows sorted by class, so that most parts lack a class; their classes; and weights."""
    rng = np.random.default_rng(0)
    classes = np.arange(ROWS) // 300
    X = 4 * rng.random((3, 4))[classes] + rng.standard_normal((ROWS, 4)) * [0.3, 0.4, 0.5, 0.6]
    X = np.maximum(np.round(X) - 1, 0) if MODELS[name].takes_counts else X + 1e3
    return X, np.array(["c", "a", "b"])[classes], rng.integers(4, size=ROWS)


def assert_same_fit(name, model, expected):
    X, method = sample(name)[0], MODELS[name].method
    np.testing.assert_allclose(getattr(model, method)(X), getattr(expected, method)(X), rtol=1e-9, atol=1e-11)
