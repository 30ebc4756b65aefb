import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer
from sklearn.feature_selection import SelectKBest, mutual_info_classif, mutual_info_regression

import statkern as stk


def graded(rows, columns):
    """Columns that say ever more about a numeric target."""
    rng = np.random.default_rng(0)
    y = rng.standard_normal(rows)
    return y[:, None] * np.linspace(0, 1.5, columns) + rng.standard_normal((rows, columns)), y


def classes(rows, columns, dtype=np.float64):
    X, y = graded(rows, columns)
    return X.astype(dtype), np.digitize(y, [-0.5, 0.5])


CASES = {
    "2e4 x 10, 3 classes": (lambda: classes(20_000, 10), mutual_info_classif, "auto", 20),
    "breast cancer": (lambda: load_breast_cancer(return_X_y=True), mutual_info_classif, "auto", 20),
    "1e5 x 20 labels": (lambda: classes(100_000, 20, np.int64), mutual_info_classif, True, 20),
    "1e4 x 10, numeric target": (lambda: graded(10_000, 10), mutual_info_regression, "auto", None),
}


@pytest.mark.parametrize("name", CASES)
def test_scores(race, name):
    make, peer, discrete, target = CASES[name]
    X, y = make()
    race(
        f"information scores, {name}",
        lambda: stk.mutual_information_scores(X, y, discrete_features=discrete),
        {"scikit-learn": lambda: peer(X, y, discrete_features=discrete, random_state=0)},
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, atol=0.05),
        target=target,
        rounds=3,
    )


def test_transform_one(race):
    X, y = classes(2000, 16)
    ours, theirs, row = stk.SelectByInformation(1).fit(X, y), SelectKBest(k=1).fit(X, y), X[0]
    race(
        "SelectByInformation.transform_one, 16 features",
        lambda: ours.transform_one(row),
        {"scikit-learn": lambda: theirs.transform(row[None])[0]},
        np.testing.assert_array_equal,
        rounds=3,
    )
