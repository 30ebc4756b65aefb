from functools import partial

import numpy as np
import pytest
from sklearn.decomposition import PCA

import statkern as stk
from benchmarks.test_moments import within
from statkern import reference
from tests.data import blobs


@pytest.mark.parametrize(
    ("label", "shape", "dtype", "count", "target"),
    [
        ("1e6 x 64", (1_000_000, 64), np.float64, None, 3),
        ("2e5 x 64 float32", (200_000, 64), np.float32, None, None),
        ("200 x 50,000, 10 components", (200, 50_000), np.float64, 10, None),
        ("100 x 4", (100, 4), np.float64, None, None),
    ],
)
def test_fit(race, label, shape, dtype, count, target):
    X = blobs(*shape, dtype)
    race(
        f"PCA, {label}",
        lambda: stk.PCA(count).fit(X).explained_variance_,
        {"scikit-learn": lambda: PCA(count, random_state=0).fit(X).explained_variance_},
        # On wide data the peer's solver is approximate.
        within(1e-4 if count is None else 0.05),
        target=target,
        cost=("float64", X.size * (min(shape) + 1)) if X.size > 1e6 else None,
        reference=(partial(reference.decomposition.pca, X.tolist()), 1) if X.size < 1e3 else None,
    )


def by_reference(model, row):
    return partial(
        reference.decomposition.transform, row.tolist(), model.mean_.tolist(), model.components_.tolist()
    )


@pytest.mark.parametrize(("dtype", "count"), [("float64", 8), ("float64", 64), ("float32", 8)])
def test_transform(race, dtype, count):
    X = blobs(300_000, 64, dtype)
    ours, theirs = (model(count).fit(X[:5000]) for model in (stk.PCA, PCA))
    peers = {"scikit-learn": lambda: theirs.transform(X)[:99]}
    race(
        f"PCA.transform, 3e5 x 64 {dtype} to {count}",
        lambda: ours.transform(X)[:99],
        peers,
        within(1e-3),
        cost=("bytes", X.nbytes * (1 + count / 64)) if count < 64 else ("float64", 2 * X.size * count),
        reference=(by_reference(ours, X[0]), len(X)),
    )


def test_transform_one(race):
    X = blobs(1000, 16)
    ours, theirs, row = stk.PCA(4).fit(X), PCA(4).fit(X), X[0]
    peers = {"scikit-learn": lambda: theirs.transform(row[None])[0]}
    race(
        "PCA.transform_one, 16 features",
        lambda: ours.transform_one(row),
        peers,
        within(1e-9),
        reference=(by_reference(ours, row), 1),
    )
