from functools import partial

import numpy as np
from sklearn.mixture import GaussianMixture

import statkern as stk
from benchmarks.sweep import case, exempt

MODELS = (stk.GaussianMixture, GaussianMixture)


def started(model, kind, means):
    """Takes three steps from round components, in the means' dtype."""
    count, columns = means.shape
    precisions = np.tile(np.eye(columns), (count, 1, 1)) if kind == "full" else np.ones(means.shape)
    start = {
        "weights_init": np.full(count, 1 / count),
        "means_init": means,
        "precisions_init": precisions / 500,
    }
    start = {name: value.astype(means.dtype) for name, value in start.items()}
    return model(
        count, covariance_type=kind, tol=0, max_iter=3, reg_covar=1, init_params="random_from_data", **start
    )


def native(values, data):
    return values.astype("f" if data.form.dtype == "float32" else "d")


def fit(kind, columns, data):
    values = data.numbers(columns=columns)
    X, weights = data.hold(values), data.weights(len(values))
    ours, theirs = (started(model, kind, native(values[:4], data)) for model in MODELS)
    return partial(ours.fit, X, None, weights), {"scikit-learn": partial(theirs.fit, X)}


for kind, columns in [("full", 8), ("diag", 128)]:
    name = f"GaussianMixture.fit, {kind}, {columns} columns"
    case(name, takes="weights", covers="GaussianMixture.fit_predict", largest=1e6)(
        partial(fit, kind, columns)
    )


def fitted(kind, columns, data):
    rows = native(data.numbers(100, columns), data)
    return (started(model, kind, rows[:4]).fit(rows) for model in MODELS)


def answer(method, kind, columns, data):
    ours, theirs = (getattr(model, method) for model in fitted(kind, columns, data))
    X = data.table(columns)
    return partial(ours, X), {"scikit-learn": partial(theirs, X)}


for method, kind, columns, covers in [
    ("predict", "diag", 128, ""),
    ("predict_proba", "full", 8, "SoftKMeans.predict_proba"),
    ("score", "diag", 16, "GaussianMixture.score_samples GaussianMixture.bic GaussianMixture.aic"),
]:
    name = f"GaussianMixture.{method}, {kind}, {columns} columns"
    case(name, covers=covers, largest=1e7)(partial(answer, method, kind, columns))


@case(
    "GaussianMixture.predict_proba_one",
    covers="GaussianMixture.predict_one GaussianMixture.score_one SoftKMeans.predict_proba_one",
    largest=100,
)
def one_row(data):
    (ours, theirs), row = fitted("full", 8, data), data.column(8)
    return partial(ours.predict_proba_one, row), {
        "scikit-learn": lambda: theirs.predict_proba(np.asarray(row)[None])
    }


@case(
    "SoftKMeans.fit",
    covers=" ".join(
        f"SoftKMeans.{name}" for name in ["fit_predict", "fit_transform", "predict", "transform", "score"]
    ),
    largest=1e7,
)
def soft_kmeans(data):
    values = data.numbers(columns=16)
    X, start = data.hold(values), native(values[:8], data)

    def by_hand():
        rows, centres = np.asarray(X, start.dtype), start
        for _ in range(5):
            logs = (centres @ rows.T - (centres * centres).sum(1)[:, None] / 2) / 256
            shares = np.exp(logs - logs.max(0))
            shares /= shares.sum(0)
            centres = shares @ rows / shares.sum(1)[:, None]
        return (centres @ rows.T - (centres * centres).sum(1)[:, None] / 2).argmax(0)

    return partial(stk.SoftKMeans(8, beta=1 / 256, init=start, max_iter=5, tol=0).fit, X), {"NumPy": by_hand}


exempt("GaussianMixture.sample")
