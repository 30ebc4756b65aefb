from functools import partial
from importlib.util import find_spec

import faiss
import numpy as np
import pytest
from sklearn import cluster as sklearn
from superkmeans import SuperKMeans

import statkern as stk
from benchmarks.datasets import FASHION_MNIST, fashion_mnist, shape_name
from statkern import reference
from tests.data import blobs, hard_rows

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def fit_with(package, data, start, iterations):
    model = package.KMeans(len(start), init=start, n_init=1, max_iter=iterations, tol=0)
    return lambda: model.fit(data).cluster_centers_


def peers_for(data, start, iterations):
    """Every peer that could be the fastest at this width, as a function that gives the centres."""
    (rows, columns), clusters = data.shape, len(start)
    # The peers that convert their input are given it converted.
    singles = data.astype(np.float32), start.astype(np.float32)
    if data.dtype.kind != "f":
        data, start = singles

    def by_faiss():
        model = faiss.Kmeans(columns, clusters, niter=iterations, max_points_per_centroid=rows)
        model.train(singles[0], init_centroids=singles[1])
        return model.centroids

    def by_superkmeans():
        # It takes no start, and draws its own from the rows.
        whole = {"sampling_fraction": 1, "max_points_per_cluster": rows, "hierarchical": False}
        model = SuperKMeans(clusters, columns, iters=iterations, early_termination=False, **whole)
        return model.train(singles[0])

    peers = {"scikit-learn": fit_with(sklearn, data, start, iterations), "faiss": by_faiss}
    if columns >= 32:
        peers["SuperKMeans"] = by_superkmeans
    if find_spec("sklearnex"):
        import sklearnex.cluster

        peers["scikit-learn-intelex"] = fit_with(sklearnex.cluster, data, start, iterations)
    return peers


def about_as_tight(data, within):
    """The peers round or start elsewhere, so their centres are compared by the inertia."""

    def agree(ours, theirs):
        models = (stk.KMeans(len(centres), init=centres, max_iter=1) for centres in (ours, theirs))
        our_inertia, their_inertia = (model.fit(data).inertia_ for model in models)
        assert our_inertia <= their_inertia * (1 + within)

    return agree


def race_lloyd(race, name, data, clusters, target=None, peers=peers_for, iterations=20):
    start = data[np.random.default_rng(0).choice(len(data), clusters, replace=False)]
    row, few = data[0].tolist(), start[:16].tolist()
    race(
        f"k-means, {name}, k {clusters}, {iterations} iterations",
        fit_with(stk, data, start, iterations),
        peers(data, start, iterations),
        about_as_tight(data, 0.05),
        target=target,
        rounds=3,
        cost=("float32", 2 * data.size * clusters * iterations),
        reference=(
            lambda: reference.cluster.nearest(row, few),
            len(data) * len(start) / len(few) * iterations,
        ),
    )


@pytest.mark.parametrize(
    ("rows", "columns", "dtype", "clusters", "target"),
    [
        (1_000_000, 3, "float32", 64, 4),
        (1_000_000, 16, "float64", 16, 3),
        (500_000, 32, "float32", 256, 4),
        (200_000, 128, "float32", 1024, 3),
        (50_000, 768, "float32", 256, 2.5),
        (100_000, 100, "float32", 8, None),
        (10_000, 10, "float64", 10, None),
        (150, 4, "float64", 3, None),
    ],
)
def test_blobs(race, rows, columns, dtype, clusters, target):
    data = blobs(rows, columns, dtype)
    race_lloyd(race, f"{shape_name(data)} {dtype}", data, clusters, target)


@pytest.mark.skipif(not FASHION_MNIST.exists(), reason="needs Debian's package dataset-fashion-mnist")
def test_fashion_mnist(race):
    race_lloyd(race, "Fashion-MNIST", fashion_mnist("train"), 64, target=2)


@pytest.mark.parametrize("kind", ["one wide column", "tight clusters", "sparse"])
def test_hard_data(race, kind):
    def peers(*arguments):
        return {"scikit-learn": fit_with(sklearn, *arguments)}

    race_lloyd(race, f"2e4 x 64 with {kind}", hard_rows(kind, 20_000, 64), 64, 1, peers)


@pytest.mark.parametrize(
    ("rows", "columns", "clusters", "target"), [(500_000, 32, 256, 10), (1000, 4, 8, None)]
)
def test_seeding(race, rows, columns, clusters, target):
    data = blobs(rows, columns, np.float32)
    few, trials = data[:100].tolist(), 2 + int(np.log(clusters))
    race(
        f"greedy k-means++, {shape_name(data)}, k {clusters}",
        lambda: stk.kmeans_plusplus(data, clusters, random_state=0)[0],
        {"scikit-learn": lambda: sklearn.kmeans_plusplus(data, clusters, random_state=0)[0]},
        about_as_tight(data, 0.05),
        target=target,
        rounds=1,
        reference=(
            lambda: reference.cluster.kmeans_plusplus(few, 3, 1, [0.1, 0.5, 0.9]),
            rows / 100 * clusters / 3 * trials,
        ),
    )


def fitted_alike(data):
    return (package.KMeans(8, random_state=0).fit(data[:1000]) for package in (stk, sklearn))


@pytest.mark.parametrize("method", ["predict", "transform"])
def test_prediction(race, method):
    data = blobs(200_000, 16)
    ours, theirs = (getattr(model, method) for model in fitted_alike(data))
    work, peers = f"k-means {method}, 2e5 x 16, k 8", {"scikit-learn": lambda: theirs(data)}
    race(
        work,
        lambda: ours(data),
        peers,
        np.testing.assert_allclose,
        rounds=3,
        cost=("bytes", data.nbytes),
        reference=(partial(reference.cluster.nearest, data[0].tolist(), data[1:9].tolist()), len(data)),
    )


def test_predict_one(race):
    data = blobs(1000, 16)
    ours, theirs = fitted_alike(data)
    race(
        "k-means predict_one, 16 features",
        lambda row=data[0]: ours.predict_one(row),
        {"scikit-learn": lambda rows=data[:1]: theirs.predict(rows)[0]},
        np.testing.assert_equal,
        target=100,
        reference=(partial(reference.cluster.nearest, data[0].tolist(), ours.cluster_centers_.tolist()), 1),
    )
