"""Searches that keep no model."""

from typing import NamedTuple

import numpy as np

from statkern._kernels.neighbors.search import FEW_QUERIES
from statkern.estimator.sources import as_rows
from statkern.input import Floats, as_matrix, as_rng, check_finite, check_integer, column_names
from statkern.input.streams import match_columns
from statkern.neighbors.searcher import Rows, check_metric, searcher_for, typical_distance, without_self


class Neighbors(NamedTuple):
    """For each query, the distances to its neighbours and their row numbers, nearest first.

    Attributes
    ----------
    distances : float64 array of shape (queries, k)
    indices : int64 array of shape (queries, k)
        Both have shape (k,) from `kneighbors_one`.

    Examples
    --------
    >>> distances, indices = stk.knn([[0], [3], [10]], [[4]], k=2)
    >>> indices
    array([[1, 0]])
    """

    distances: Floats
    indices: Rows


class DistanceContrast(NamedTuple):
    """The mean distance to the nearest row, that to any row, and the second over the first.

    Attributes
    ----------
    nearest, typical, contrast : float
        `float()` of the result is the contrast.

    Examples
    --------
    >>> result = stk.distance_contrast([[0], [1], [10], [11]])
    >>> result.nearest, round(result.typical, 3)
    (1.0, 7.0)
    """

    nearest: float
    typical: float
    contrast: float

    def __float__(self) -> float:
        return self.contrast


def check_neighbor_count(k: object, name: str, rows: int) -> int:
    count = check_integer(k, name, 1)
    if count > rows:
        # scikit-learn's estimator checks look for "n_samples = 1".
        raise ValueError(f"{name} is {count}, above the number of rows to choose from (n_samples = {rows})")
    return count


def knn(data: object, queries: object, k: int, metric: str = "euclidean") -> Neighbors:
    """The exact k nearest rows of `data` to each query.

    Parameters
    ----------
    data : matrix of shape (rows, columns)
        Finite numbers of any real dtype.
    queries : matrix of shape (queries, columns)
        If both are tables, columns are matched by name.
    k : int
        From 1 to the number of rows.
    metric : "euclidean", "manhattan" or "cosine"

    Returns
    -------
    distances, indices : float64 and int64 arrays of shape (queries, k)
        Nearest first, and of equally near rows the lowest first: what a direct float64 sum gives.

    Examples
    --------
    >>> stk.knn([[0, 0], [3, 4], [9, 9]], [[0, 0]], k=2)
    Neighbors(distances=array([[0., 5.]]), indices=array([[0, 1]]))
    """
    metric = check_metric(metric)
    names = None if type(data) is np.ndarray else column_names(data)
    if names and (column_names(queries) or names) != names:
        queries = match_columns(queries, "queries", names)
    rows, points = as_matrix(as_rows(data, "data"), "data"), as_matrix(as_rows(queries, "queries"), "queries")
    if points.shape[1] != rows.shape[1]:
        raise ValueError(f"queries has {points.shape[1]} columns, but data has {rows.shape[1]}")
    k = check_neighbor_count(k, "k", len(rows))
    check_finite(points, "queries", queries)
    # A few queries are answered by one direct scan, which notices what is not finite.
    if not 0 < len(points) < FEW_QUERIES:
        check_finite(rows, "data", data)
    return Neighbors(*searcher_for(rows, metric, len(points), k).nearest(points, k))


def distance_contrast(
    X: object, metric: str = "euclidean", *, sample_size: int = 1000, rng: object = 0
) -> DistanceContrast:
    """How much nearer the nearest row is than a typical one.

    The contrast falls towards 1 as independent columns are added, and "nearest" then means little.

    Parameters
    ----------
    X : matrix of shape (rows, columns)
    metric : "euclidean", "manhattan" or "cosine"
    sample_size : int, from 2 to 5,000
        With more rows than this, the means are over a sample. Its nearest rows are sought among all.
    rng : seed or generator
        Draws the sample.

    Returns
    -------
    nearest, typical, contrast : float
        NaN with fewer than two rows. The contrast is infinite if every row has a copy.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((200, 100))
    >>> [round(stk.distance_contrast(X[:, :columns]).contrast, 1) for columns in (2, 100)]
    [14.4, 1.2]
    """
    metric, rows = check_metric(metric), as_matrix(as_rows(X), "X")
    size = min(check_integer(sample_size, "sample_size", 2, 5000), len(rows))
    check_finite(rows, "X", X)
    if size < 2:
        return DistanceContrast(np.nan, np.nan, np.nan)
    chosen = np.sort(as_rng(rng, "rng").choice(len(rows), size, replace=False))
    sample = rows[chosen]
    nearest = (without_self(*knn(rows, sample, 2, metric), chosen)[0] / size).sum()
    typical = typical_distance(np.asarray(sample), metric)
    with np.errstate(divide="ignore", invalid="ignore"):
        return DistanceContrast(float(nearest), float(typical), float(typical / nearest))
