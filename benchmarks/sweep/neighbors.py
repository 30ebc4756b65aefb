from functools import partial

import numpy as np
from scipy.spatial import cKDTree, distance
from sklearn import neighbors as sklearn

import statkern as stk
from benchmarks.sweep import case
from benchmarks.test_neighbors import peers_for

K, MOST_QUERIES = 5, 500
MODELS = ("NearestNeighbors", "KNeighborsClassifier", "KNeighborsRegressor")


def rows_and_queries(data, columns):
    X = data.table(columns)
    return X, data.table(columns, min(len(X), MOST_QUERIES))


def knn(columns, data):
    X, queries = rows_and_queries(data, columns)
    dtype = "float32" if data.form.dtype == "float32" else "float64"

    def convert():
        return [np.ascontiguousarray(rows, dtype) for rows in (X, queries)]

    # No peer takes a frame, so they pay for converting one.
    peers = peers_for(*convert(), K)
    if data.container != "numpy":
        peers = {name: lambda peer=peer: (convert(), peer()) for name, peer in peers.items()}
    return partial(stk.knn, X, queries, K), peers


for columns in (3, 32):
    case(f"knn, {columns} columns", largest=1e7)(partial(knn, columns))


@case("distance_contrast", largest=1e5)
def contrast(data):
    X = data.table(8)

    def by_hand():
        rows = np.asarray(X, float)
        nearest = cKDTree(rows).query(rows[:1000], 2, workers=stk.get_num_threads())[0]
        return distance.pdist(rows[:1000]).mean() / nearest[:, 1].mean()

    return partial(stk.distance_contrast, X), {"SciPy": by_hand}


def model_call(name, method, data):
    X, queries = rows_and_queries(data, 16)
    y = data.codes(3, len(X))
    ours, theirs = (getattr(package, name)(n_neighbors=K).fit(X, y) for package in (stk, sklearn))
    if method == "fit":
        # scikit-learn leaves all its work to the first query.
        call, peer = (lambda model=model: model.fit(X, y).kneighbors(queries) for model in (ours, theirs))
    elif method.endswith("_one"):
        row = data.numbers(1, 16)
        call, peer = partial(getattr(ours, method), row[0]), partial(getattr(theirs, method[:-4]), row)
    else:
        given = (
            {"y": y[: len(queries)]} if method == "score" else {"radius": 60} if "radius" in method else {}
        )
        call, peer = (partial(getattr(model, method), queries, **given) for model in (ours, theirs))
    return call, {"scikit-learn": peer}


for method in ("fit", "kneighbors", "kneighbors_graph", "kneighbors_one"):
    shared = " ".join(f"{name}.{method}" for name in MODELS)
    case(f"{MODELS[1]}.{method}", covers=shared, largest=1e5)(partial(model_call, MODELS[1], method))
for name, methods in zip(
    MODELS,
    (
        "radius_neighbors radius_neighbors_graph",
        "predict predict_proba score predict_one predict_proba_one",
        "predict score predict_one",
    ),
    strict=True,
):
    for method in methods.split():
        case(f"{name}.{method}", largest=1e4 if method != "predict" else 1e5)(
            partial(model_call, name, method)
        )
