"""Exact neighbours among sharded rows: each shard's best, merged."""

from functools import partial
from typing import NamedTuple

import numpy as np

from statkern.estimator.sources import Part, as_rows, as_source, finite_matrix
from statkern.input import Array, Floats, as_matrix, check_finite, check_integer, column_names, match_columns
from statkern.neighbors.functions import Neighbors, check_neighbor_count
from statkern.neighbors.searcher import Rows, check_metric, searcher_for
from statkern.parts.chunks import is_dask
from statkern.parts.progress import ProgressOption, Reporter


class _Best(NamedTuple):
    """Each query's nearest among some consecutive rows, numbered from the first of those."""

    distances: Floats
    # Sums an ulp apart can have the same root. These order such neighbours as one search would.
    sums: Floats
    indices: Rows
    rows: int


def _search(queries: Array, k: int, metric: str, part: Part) -> _Best:
    k = min(k, len(part.rows))
    sums = np.zeros((len(queries), k))
    searcher = searcher_for(part.rows, metric, len(queries), k)
    distances, indices = searcher.nearest(queries, k, sums if metric == "euclidean" else None)
    # Shards choose their own scales, so each sum is brought to that at which its root is near 1.
    return _Best(distances, np.ldexp(sums, -2 * np.frexp(np.sqrt(sums))[1]), indices, len(part.rows))


def _merge(k: int, first: _Best, second: _Best) -> _Best:
    second = second._replace(indices=second.indices + first.rows)
    distances, sums, indices = (
        np.concatenate(pair, axis=1) for pair in zip(first[:3], second[:3], strict=True)
    )
    # The sort is stable, so of equally near rows the lowest stays first.
    order = np.lexsort((sums, distances))[:, :k]
    take = partial(np.take_along_axis, indices=order, axis=1)
    return _Best(take(distances), take(sums), take(indices), first.rows + second.rows)


def knn(
    data: object, queries: object, k: int, metric: str = "euclidean", *, progress: ProgressOption = False
) -> Neighbors:
    """The exact k nearest rows of sharded data to each query: the answer of `statkern.knn`.

    Parameters
    ----------
    data : Dask array or frame, or Batches
        Each chunk is searched where it lies.
    queries : matrix of shape (queries, columns)
        Sent whole to each worker. A Dask collection is computed first.
    k : int
    metric : "euclidean", "manhattan" or "cosine"
    progress : bool or callable
        True shows a bar. A callable gets a `Progress` after each chunk.

    Returns
    -------
    distances, indices : float64 and int64 NumPy arrays of shape (queries, k)
        Indices count the rows of all chunks in order.
    """
    metric, k = check_metric(metric), check_integer(k, "k", 1)
    with Reporter("knn", progress) as reporter:
        source = as_source(
            data, read=partial(finite_matrix, name="data"), reporter=reporter, once=True, name="data"
        )
        queries = queries.compute() if is_dask(queries) else queries
        if column_names(queries):
            queries = match_columns(queries, "queries", source.names)
        points = as_matrix(as_rows(queries, "queries"), "queries")
        if points.shape[1] != source.columns:
            raise ValueError(f"queries has {points.shape[1]} columns, but data has {source.columns}")
        check_finite(points, "queries")
        best = source.reduce(partial(_search, np.asarray(points), k, metric), partial(_merge, k))
    check_neighbor_count(k, "k", best.rows)
    return Neighbors(best.distances, best.indices)
