from functools import partial

import numpy as np
import pytest
from sklearn.datasets import load_iris
from sklearn.mixture import GaussianMixture

import statkern as stk
from statkern import reference
from tests.data import blobs
from tests.mixture.data import KINDS, started, unconverged
from tests.mixture.data import components as as_components

pytestmark = [unconverged, pytest.mark.filterwarnings("ignore:Best performing initialization")]


def agree(ours, theirs, tolerance=1e-8):
    np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


def contestants(X, components, kind, iterations):
    options = {"variance": max(X.shape[1] / 16, 1), "reg_covar": 1e-6}
    kinds = stk.GaussianMixture, GaussianMixture
    return (started(X, components, kind, iterations, model=model, **options) for model in kinds)


@pytest.mark.parametrize(
    ("kind", "rows", "columns", "components", "dtype", "target"),
    [
        ("full", 200_000, 16, 16, "float64", 20),
        ("diag", 200_000, 16, 16, "float64", 12),
        ("tied", 30_000, 16, 16, "float64", None),
        ("spherical", 50_000, 16, 16, "float64", None),
        ("full", 50_000, 2, 2, "float64", None),
        ("full", 5_000, 2, 200, "float64", None),
        ("full", 4_000, 128, 4, "float64", None),
        ("diag", 20_000, 128, 16, "float64", None),
        ("diag", 5_000, 16, 200, "float64", None),
        ("full", 30_000, 16, 8, "float32", None),
        ("diag", 20_000, 128, 16, "float32", None),
        ("full", 100, 2, 3, "float64", None),
    ],
)
def test_fit(race, kind, rows, columns, components, dtype, target):
    X = blobs(rows, columns, dtype)
    ours, theirs = contestants(X, components, kind, 10)
    if dtype == "float32":  # or scikit-learn would work in float64
        start = {name: value for name, value in theirs.get_params().items() if isinstance(value, np.ndarray)}
        theirs.set_params(**{name: value.astype(dtype) for name, value in start.items()})
    few = X[:4].tolist()
    component = reference.mixture.Component(1.0, few[0], np.eye(columns).tolist())
    # A multiplication and an addition for each term of the E step, and as many for the M step.
    terms = {"full": columns * (columns + 3) // 2, "diag": 2 * columns}.get(kind)
    race(
        f"{kind} mixture, {rows:,} x {columns} {dtype}, {components} components, 10 iterations",
        lambda: ours.fit(X).means_,
        {"scikit-learn": lambda: theirs.fit(X).means_},
        lambda a, b: agree(a, b, 1e-2 if dtype == "float32" else 1e-8),
        target=target,
        reference=(lambda: reference.mixture.em_step(few, [component]), rows / 4 * components * 10)
        if columns <= 16
        else None,
        cost=terms and ("float64", 10 * rows * components * 4 * terms),
        rounds=3,
    )


def test_default_fit(race):
    X = load_iris().data
    ours, theirs = stk.GaussianMixture(3, random_state=0), GaussianMixture(3, random_state=0)
    race(
        "mixture of iris, from k-means",
        lambda: ours.fit(X).means_,
        {"scikit-learn": lambda: theirs.fit(X).means_},
        lambda a, b: agree(a, b, 1e-4),
        rounds=3,
    )


@pytest.mark.parametrize(
    ("method", "kind"),
    [*(("predict_proba", kind) for kind in KINDS), ("predict", "diag"), ("score_samples", "full")],
)
def test_answers(race, method, kind):
    X = blobs(100_000, 16)
    ours, theirs = (getattr(model.fit(X[:5000]), method) for model in contestants(X, 16, kind, 2))
    work = f"{method}, {kind} mixture, 100,000 x 16, 16 components"
    oracle = partial(reference.mixture.posterior, X[0].tolist(), as_components(ours.__self__))
    cost = "float64", X.size * 16 * (19 if kind == "full" else 3)
    race(
        work,
        lambda: ours(X),
        {"scikit-learn": lambda: theirs(X)},
        agree,
        rounds=3,
        cost=cost,
        reference=(oracle, len(X)),
    )


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_one_row(race, kind):
    X = blobs(5000, 16)
    ours, theirs = (model.fit(X) for model in contestants(X, 16, kind, 2))
    row, rows = X[0], X[:1]
    work = f"predict_proba_one, {kind} mixture, 16 columns, 16 components"
    peers = {"scikit-learn": lambda: theirs.predict_proba(rows)[0]}
    race(
        work,
        lambda: ours.predict_proba_one(row),
        peers,
        agree,
        rounds=3,
        reference=(partial(reference.mixture.posterior, row.tolist(), as_components(ours)), 1),
    )


def test_soft_kmeans(race):
    X = blobs(100_000, 16)
    model = stk.SoftKMeans(16, beta=1, init=X[:16], max_iter=10, tol=0)

    def by_hand():
        centres = X[:16]
        for _ in range(10):
            logs = X @ centres.T - (centres * centres).sum(1) / 2
            shares = np.exp(logs - logs.max(1, keepdims=True))
            shares /= shares.sum(1, keepdims=True)
            centres = shares.T @ X / shares.sum(0)[:, None]
        return centres

    work = "soft k-means, 100,000 x 16, 16 clusters, 10 iterations"
    race(
        work,
        lambda: model.fit(X).cluster_centers_,
        {"NumPy": by_hand},
        agree,
        rounds=3,
        cost=("float64", 10 * X.size * 16 * 4),
        reference=(
            partial(reference.mixture.soft_kmeans_step, X[:4].tolist(), X[:16].tolist(), 1),
            len(X) / 4 * 10,
        ),
    )
