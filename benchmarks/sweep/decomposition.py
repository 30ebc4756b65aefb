from functools import partial

import numpy as np
from sklearn.decomposition import PCA, IncrementalPCA

import statkern as stk
from benchmarks.sweep import case


def fit(columns, data):
    X = data.table(columns)
    weights = data.weights(len(X))
    peers = {
        "scikit-learn": weights is None and partial(PCA(4).fit, X),
        "NumPy": lambda: np.linalg.eigh(np.cov(np.asarray(X), rowvar=False, aweights=weights)),
    }
    return partial(stk.PCA(4).fit, X, None, weights), peers


for columns in (4, 64):
    case(f"PCA.fit, {columns} columns", takes="weights", covers="PCA.fit_transform")(partial(fit, columns))


@case("PCA.partial_fit", largest=1e6)
def partial_fit(data):
    X = data.table(16)
    return partial(stk.PCA(4).partial_fit, X), {"scikit-learn": partial(IncrementalPCA(4).partial_fit, X)}


def fitted(columns, count, data):
    rows = data.numbers(200, columns).astype("f" if data.form.dtype == "float32" else "d")
    return stk.PCA(count).fit(rows), PCA(count).fit(rows)


def answer(method, columns, count, data):
    ours, theirs = (getattr(model, method) for model in fitted(columns, count, data))
    X = data.table(count if method == "inverse_transform" else columns)
    return partial(ours, X), {"scikit-learn": partial(theirs, X)}


for method, columns, count in [
    ("transform", 16, 2),
    ("transform", 64, 64),
    ("inverse_transform", 16, 8),
    ("score_samples", 16, 4),
]:
    covers = "PCA.score" if method == "score_samples" else ""
    case(f"PCA.{method}, {count} of {columns}", covers=covers)(partial(answer, method, columns, count))


@case("PCA.transform_one", largest=100)
def one_row(data):
    (model, _), row = fitted(16, 4, data), data.column(16)
    return partial(model.transform_one, row), {
        "NumPy": lambda: model.components_ @ (np.asarray(row) - model.mean_)
    }


@case("PCA.get_precision", covers="PCA.get_covariance", largest=100)
def precision(data):
    ours, theirs = fitted(16, 4, data)
    return ours.get_precision, {"scikit-learn": theirs.get_precision}
