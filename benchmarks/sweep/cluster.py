from functools import partial

import faiss
import numpy as np
from sklearn import cluster as sklearn

import statkern as stk
from benchmarks.sweep import case

SHAPES = {", 4 columns, k 3": (4, 3), ", 16 columns, k 8": (16, 8), ", 100 columns, k 20": (100, 20)}


def held_with_start(data, columns, clusters):
    values = data.numbers(columns=columns)
    return data.hold(values), values[:clusters] + 0.25


def fit(columns, clusters, data):
    X, start = held_with_start(data, columns, clusters)
    weights = data.weights(len(X))
    ours, theirs = (package.KMeans(clusters, init=start, max_iter=10, tol=0) for package in (stk, sklearn))

    def by_faiss():
        model = faiss.Kmeans(
            columns, clusters, niter=10, min_points_per_centroid=1, max_points_per_centroid=10**8
        )
        model.train(np.asarray(X), weights if weights is None else weights.astype("f"), start.astype("f"))

    peers = {"scikit-learn": partial(theirs.fit, X, None, weights), "faiss": by_faiss}
    return partial(ours.fit, X, None, weights), peers


def answer(method, columns, clusters, data):
    X, start = held_with_start(data, columns, clusters)
    singles = data.form.dtype == "float32"
    ours, theirs = (
        package.KMeans(clusters, init=start).fit(start.astype("f" if singles else "d"))
        for package in (stk, sklearn)
    )
    index = faiss.IndexFlatL2(columns)
    index.add(start)
    weights = [None, data.weights(len(X))] if method == "score" else []
    peers = {
        "scikit-learn": partial(getattr(theirs, method), X, *weights),
        "faiss": method != "transform" and (lambda: index.search(np.asarray(X), 1)),
    }
    return partial(getattr(ours, method), X, *weights), peers


for variant, shape in SHAPES.items():
    case(f"KMeans.fit{variant}", takes="weights", covers="KMeans.fit_predict", largest=1e7)(
        partial(fit, *shape)
    )
    case(f"KMeans.predict{variant}")(partial(answer, "predict", *shape))
case("KMeans.transform", covers="KMeans.fit_transform")(partial(answer, "transform", 16, 8))
case("KMeans.score", takes="weights")(partial(answer, "score", 16, 8))


@case("kmeans_plusplus", takes="weights", largest=1e7)
def seeds(data):
    X = data.table(16)
    options = {"sample_weight": data.weights(len(X)), "random_state": 0}
    dtype = "f" if data.form.dtype in ("float32", "uint8") else "d"
    peers = {"scikit-learn": lambda: sklearn.kmeans_plusplus(np.asarray(X, dtype), 8, **options)}
    return partial(stk.kmeans_plusplus, X, 8, **options), peers


def one_row(method, data):
    centres = data.numbers(8, 16)
    model, row = stk.KMeans(8, init=centres).fit(centres), data.column(16)
    finish = np.argmin if method == "predict_one" else np.sqrt
    return partial(getattr(model, method), row), {
        "NumPy": lambda: finish(np.square(centres - np.asarray(row)).sum(1))
    }


for method in ("predict_one", "transform_one"):
    case(f"KMeans.{method}", covers=f"SoftKMeans.{method}", largest=100)(partial(one_row, method))
