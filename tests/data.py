"""Synthetic rows, for tests and benchmarks."""

import numpy as np


def blobs(rows, columns, dtype=np.float64, seed=0):
    """Unit noise around 50 standard-normal centres, which are the same for every seed."""
    centres = np.random.default_rng(columns).standard_normal((50, columns)).astype(dtype)
    rng = np.random.default_rng(seed)
    return centres[rng.integers(50, size=rows)] + rng.standard_normal((rows, columns), dtype)


def hard_rows(kind, rows, columns):
    """Normal noise, changed in one of the ways that trouble rounded distances."""
    rng = np.random.default_rng(columns)
    data = rng.standard_normal((rows, columns))
    group = rng.integers(3, size=rows)
    match kind:
        case "huge offset":
            data += 1e15
        case "one wide column":
            data[:, 0] *= 1e9
        case "outliers":
            data[::97] *= 10.0 ** rng.integers(1, 140, (len(data[::97]), 1))
        case "tight clusters":
            data = data * 1e-4 + rng.standard_normal((3, columns))[group] * 1e8
        case "duplicates":
            data[group > 0] = data[group[group > 0]]
        case "all equal":
            data[:] = 0.1
        case "grid":
            data = np.round(data) * 0.1
        case "sorted":
            data = np.cumsum(np.abs(data), axis=0)
        case "sparse":
            data[rng.random(data.shape) < 0.9] = 0
        case "two scales":
            data *= np.array([1e-60, 1, 1e60])[group, None]
    return data


HARD_KINDS = [
    "huge offset",
    "one wide column",
    "outliers",
    "tight clusters",
    "duplicates",
    "all equal",
    "grid",
    "sorted",
    "sparse",
    "two scales",
]
