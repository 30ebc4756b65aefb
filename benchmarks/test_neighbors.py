from importlib.util import find_spec

import faiss
import numpy as np
import pytest
from pykdtree.kdtree import KDTree
from scipy.spatial import cKDTree
from sklearn import neighbors as sklearn

import statkern as stk
from benchmarks.datasets import FASHION_MNIST, fashion_mnist, shape_name
from statkern import reference
from tests.data import blobs, hard_rows


def peers_for(data, queries, k):
    """Every peer that could be the fastest at this width, as a function that gives the row numbers."""
    threads, wide = stk.get_num_threads(), data.shape[1] > 10
    # The peers that convert their input are given it converted.
    singles = data.astype(np.float32), queries.astype(np.float32)
    if data.dtype.kind != "f":
        data, queries = singles

    def estimator(package):
        model = package.NearestNeighbors(
            n_neighbors=k, algorithm="brute" if wide else "kd_tree", n_jobs=threads
        )
        return lambda: model.fit(data).kneighbors(queries)[1]

    if wide:
        peers = {"faiss": lambda: faiss.knn(singles[1], singles[0], k)[1], "scikit-learn": estimator(sklearn)}
    else:
        peers = {
            "cKDTree": lambda: cKDTree(data, balanced_tree=False).query(queries, k, workers=threads)[1],
            "pykdtree": lambda: KDTree(data).query(queries, k)[1],
        }
    if find_spec("sklearnex"):
        import sklearnex.neighbors

        peers["scikit-learn-intelex"] = estimator(sklearnex.neighbors)
    return peers


def mostly_the_same_rows(ours, theirs):
    # The peers round, and so swap some near ties.
    assert (ours == theirs.reshape(ours.shape)).mean() > 0.99


def race_knn(race, name, data, queries, k=10, target=None):
    work = f"{k}-NN, {name}, {len(queries):,} queries"
    peers = peers_for(data, queries, k)
    # A tree measures too few rows for the arithmetic of a full scan to be its limit.
    cost = ("float32", 2 * data.size * len(queries)) if data.shape[1] >= 32 and len(queries) > 1 else None
    few, one = data[:20].tolist(), queries[:1].tolist()
    slow = (lambda: reference.neighbors.knn(few, one, k), len(data) / 20 * len(queries))
    race(
        work,
        lambda: stk.knn(data, queries, k).indices,
        peers,
        mostly_the_same_rows,
        target=target,
        cost=cost,
        reference=slow,
    )


@pytest.mark.parametrize(
    ("rows", "columns", "dtype", "queries", "k", "target"),
    [
        (1_000_000, 3, "float64", 200_000, 10, 3),
        (200_000, 8, "float64", 10_000, 10, 2),
        (100_000, 32, "float32", 5000, 10, 4),
        (100_000, 128, "float32", 2000, 10, 3),
        (50_000, 768, "float32", 1000, 10, 2.5),
        (100_000, 5, "float32", 10_000, 1, None),
        (50_000, 14, "float64", 1000, 10, None),
        (100_000, 4, "float64", 300, 1000, None),
        (30_000, 64, "float32", 200, 1000, None),
        (200_000, 96, "float32", 1, 10, None),
        (500, 20, "float64", 100, 5, None),
    ],
)
def test_blobs(race, rows, columns, dtype, queries, k, target):
    data, points = blobs(rows, columns, dtype), blobs(queries, columns, dtype, seed=1)
    race_knn(race, f"{shape_name(data)} {dtype}", data, points, k, target)


@pytest.mark.skipif(not FASHION_MNIST.exists(), reason="needs Debian's package dataset-fashion-mnist")
def test_fashion_mnist(race):
    race_knn(race, "Fashion-MNIST", fashion_mnist("train"), fashion_mnist("t10k")[:1000], target=2)


@pytest.mark.parametrize("kind", ["one wide column", "outliers", "tight clusters", "duplicates"])
def test_hard_data(race, kind):
    data = hard_rows(kind, 21_000, 64)
    data, queries = data[1000:], data[:1000]
    model = sklearn.NearestNeighbors(n_neighbors=10)

    def no_farther(ours, theirs):
        assert (ours[:, 0] <= np.sqrt(((data[theirs[:, 0]] - queries) ** 2).sum(axis=1))).all()

    race(
        f"10-NN, 2e4 x 64 with {kind}, 1,000 queries",
        lambda: stk.knn(data, queries, 10).distances,
        {"scikit-learn": lambda: model.fit(data).kneighbors(queries)[1]},
        no_farther,
        target=2,
        rounds=1,
        reference=(lambda: reference.neighbors.knn(data[:20].tolist(), queries[:1].tolist(), 10), 1e6),
    )


def test_predict_one(race):
    data, row = blobs(10_000, 16), blobs(1, 16, seed=1)
    ours, theirs = (package.KNeighborsClassifier().fit(data, data[:, 0] > 0) for package in (stk, sklearn))
    race(
        "k-NN predict_one, 1e4 x 16",
        lambda values=row[0]: ours.predict_one(values),
        {"scikit-learn": lambda: theirs.predict(row)[0]},
        np.testing.assert_equal,
        target=20,
    )
