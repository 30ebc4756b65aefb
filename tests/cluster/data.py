"""Rows that are hard on filters, bounds and sums."""

import numpy as np

from tests.data import blobs


def _with_outliers(X, rng):
    X[rng.integers(len(X), size=6)] *= np.array([[1e6], [1e13], [-1e30], [1e100], [-1e200], [1e300]])
    return X


HARD = {
    "blobs": lambda X, rng: X,
    "huge offset": lambda X, rng: X + 1e13,
    "one wide column": lambda X, rng: X * np.r_[1e7, np.ones(X.shape[1] - 1)],
    "outliers": _with_outliers,
    "tight clusters far apart": lambda X, rng: (
        X + 1e9 * rng.standard_normal((3, X.shape[1]))[np.arange(len(X)) % 3]
    ),
    "duplicates": lambda X, rng: X[rng.integers(len(X) // 3 + 1, size=len(X))],
    "lattice": lambda X, rng: np.round(X),
    "near overflow": lambda X, rng: X * (1.7e308 / abs(X).max()),
    "near underflow": lambda X, rng: X * 1e-280,
    "columns of every scale": lambda X, rng: X * 10.0 ** rng.integers(-200, 200, X.shape[1]),
    "heavy tails": lambda X, rng: X * np.exp(8 * rng.standard_normal((len(X), 1))),
}


def hard_blobs(kind, rows, columns, seed=0):
    return HARD[kind](blobs(rows, columns, seed=seed), np.random.default_rng(seed))


def nearest_by_numpy(X, centres):
    """NumPy adds along a row in the order of the deciding sum. The oracle takes the other cases."""
    from statkern.reference.cluster import nearest

    X = np.ascontiguousarray(X, np.float64)
    # Data of an extreme scale is brought near 1, which is exact.
    scale = 2.0 ** -int(np.frexp(np.sort(abs(X).max(axis=1))[len(X) // 2])[1] // 200 * 200)
    with np.errstate(all="ignore"):
        points, others = X * scale, centres * scale
        sums = np.stack([((points - centre) ** 2).sum(axis=1) for centre in others], axis=1)
    labels, least = sums.argmin(axis=1), sums.min(axis=1)
    equal = (centres[labels] == X).all(axis=1)
    with np.errstate(all="ignore"):
        rows, rivals = np.nonzero(sums <= least[:, None] * (1 + 2.0**-44))
        gaps = abs(others[rivals] - others[labels[rows]]).max(axis=1)
        far = rows[(gaps > 0) & (gaps <= np.sqrt(least[rows]) * 2.0**-16)]
    for row in np.union1d(far, np.flatnonzero(~((least > 1e-250) & (least < 1e250) | equal))):
        labels[row] = nearest(X[row].tolist(), centres.tolist())[1]
    return labels
