from functools import cache, partial

import numpy as np
import pytest
from scipy import sparse
from sklearn import naive_bayes as sklearn

import statkern as stk
from benchmarks.datasets import shape_name
from statkern.reference.naive_bayes import joint_log_probabilities
from tests.data import blobs


def classes_of(X, count):
    """Classes of equal size, which the first columns partly give away."""
    score = X[:, :4].sum(1) + np.random.default_rng(0).standard_normal(len(X))
    return np.argsort(np.argsort(score)) * count // len(X)


@cache
def documents(rows=100_000, words=50_000, length=100):
    """Counts of words whose frequencies follow Zipf's law."""
    drawn = (words ** np.random.default_rng(0).random(rows * length)).astype(np.int32) - 1
    starts = np.arange(rows + 1, dtype=np.int32) * length
    matrix = sparse.csr_array((np.ones(len(drawn)), drawn, starts), (rows, words))
    matrix.sum_duplicates()
    return matrix


def race_model(race, name, X, y, step, target=None):
    ours, theirs = (getattr(package, name)().fit(X, y) for package in (stk, sklearn))
    form = f"{'sparse ' * sparse.issparse(X)}{X.dtype}"
    calls = {
        "fit": lambda model: model.fit(X, y),
        "predict": lambda model: model.predict(X),
        "predict_proba": lambda model: model.predict_proba(X),
        "fit and predict": lambda model: model.fit(X, y).predict(X),
    }

    def agree(first, second):
        if not isinstance(first, np.ndarray):
            first, second = first.predict_proba(X[:500]), second.predict_proba(X[:500])
        # scikit-learn's GaussianNB works in float32 on float32 data.
        assert np.isclose(first, second, rtol=0, atol=1e-3 if X.dtype == "f4" else 1e-6).mean() > 0.999

    work, call = f"{name} {step}, {shape_name(X)} {form}, {len(ours.classes_)} classes", calls[step]
    read = X.data.nbytes + X.indices.nbytes if sparse.issparse(X) else X.nbytes
    peers, cost = (
        {"scikit-learn": lambda: call(theirs)},
        read > 1e6 and ("bytes", read * len(step.split(" and "))),
    )
    slow = None
    if (name, step) == ("GaussianNB", "fit"):
        few, kinds = X[:20].tolist(), ["gaussian"] * X.shape[1]
        slow = (partial(joint_log_probabilities, few, [0] * 20, kinds, few[0]), len(X) / 20)
    race(work, lambda: call(ours), peers, agree, target=target, rounds=3, cost=cost, reference=slow)


@pytest.mark.parametrize("step", ["fit", "predict_proba"])
@pytest.mark.parametrize(
    ("rows", "columns", "classes", "dtype", "target"),
    [(200_000, 16, 10, "f8", 10), (1_000_000, 4, 2, "f4", None), (100, 16, 3, "f8", None)],
)
def test_gaussian(race, step, rows, columns, classes, dtype, target):
    X = blobs(rows, columns, np.dtype(dtype))
    race_model(race, "GaussianNB", X, classes_of(X, classes), step, target)


def test_one_row(race):
    X = blobs(10_000, 16)
    ours, theirs = (package.GaussianNB().fit(X, classes_of(X, 10)) for package in (stk, sklearn))
    row, rows = X[0], X[:1]
    peers = {"scikit-learn": lambda: theirs.predict(rows)[0]}
    work = "GaussianNB predict_one, 16 columns, 10 classes"
    race(work, lambda: ours.predict_one(row), peers, np.testing.assert_equal, target=100)


@pytest.mark.parametrize("step", ["fit", "predict", "fit and predict"])
@pytest.mark.parametrize(
    ("name", "classes"), [("MultinomialNB", 20), ("MultinomialNB", 2), ("BernoulliNB", 20)]
)
def test_sparse(race, step, name, classes):
    X = documents()
    race_model(race, name, X, np.random.default_rng(0).integers(classes, size=X.shape[0]), step, 2)


@pytest.mark.parametrize("step", ["fit", "predict_proba"])
@pytest.mark.parametrize(("name", "columns"), [("MultinomialNB", 200), ("CategoricalNB", 16)])
def test_dense_counts(race, step, name, columns):
    X = np.random.default_rng(0).integers(8, size=(100_000, columns))
    # scikit-learn multiplies integer counts without BLAS.
    X = X.astype(float) if name == "MultinomialNB" else X
    race_model(race, name, X, classes_of(X, 10), step)
