"""Models that keep their rows, and find the nearest of them."""

from typing import Any, Self

import numpy as np

from statkern.estimator.base import Estimator
from statkern.estimator.sources import rows_in_memory
from statkern.input import Array, Floats, check_choice, check_finite, check_integer, check_real, column_names
from statkern.input.blocks import own_copy
from statkern.neighbors.functions import Neighbors, check_neighbor_count
from statkern.neighbors.searcher import Lists, Rows, Searcher, check_metric, searcher_for, without_self

# An index is built as if for this many queries, so that no later call has to wait for one.
_EXPECTED_QUERIES = 1e9


class NeighborModel(Estimator):
    n_neighbors: int
    algorithm: str
    leaf_size: int
    metric: str
    p: float
    metric_params: None
    n_jobs: int | None

    effective_metric_: str
    n_samples_fit_: int
    _fit_X: Array
    _compiled: Searcher

    def _fit(self, X: object, rows: Array, **targets: object) -> Self:
        check_integer(self.n_neighbors, "n_neighbors", 1)
        check_choice(self.algorithm, "algorithm", ("auto", "brute", "kd_tree", "ball_tree"))
        check_integer(self.leaf_size, "leaf_size", 1)
        if self.metric_params:
            raise ValueError("metric_params is not supported: scale the columns instead")
        metric = self.metric
        if isinstance(metric, str) and metric == "minkowski":
            if check_real(self.p, "p") not in (1, 2):
                raise ValueError(f"p must be 1 or 2, not {self.p}")
            metric = "manhattan" if self.p == 1 else "euclidean"
        return self._commit(
            rows.shape[1],
            column_names(X),
            effective_metric_=check_metric(metric),
            effective_metric_params_={},
            n_samples_fit_=len(rows),
            _fit_X=own_copy(rows, "C"),
            **targets,
        )

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "n_features_in_" in state:
            rows, shape = state.get("_fit_X"), (state.get("n_samples_fit_"), state["n_features_in_"])
            if not isinstance(rows, np.ndarray) or rows.shape != shape or rows.size == 0:
                raise ValueError(f"the state's '_fit_X' must be an array of shape {shape}")
            check_finite(rows, "the state's '_fit_X'")
        super().__setstate__(state)

    def _compile(self) -> Searcher:
        k = min(self.n_neighbors, self.n_samples_fit_) if isinstance(self.n_neighbors, int) else 1
        return searcher_for(self._fit_X, check_metric(self.effective_metric_), _EXPECTED_QUERIES, max(k, 1))

    def _neighbors_of_one(self, row: object) -> tuple[Floats, Rows]:
        values = self._row(row)
        k = check_neighbor_count(self.n_neighbors, "n_neighbors", self.n_samples_fit_)
        return self._compiled.nearest(values[None], k)

    def kneighbors(
        self, X: object = None, n_neighbors: int | None = None, return_distance: bool = True
    ) -> Any:
        """The distances and row numbers of each query's neighbours, nearest first.

        Parameters
        ----------
        X : array or table of shape (queries, columns), optional
            By default the queries are the fitted rows, and none is its own neighbour.
        n_neighbors : int, optional
            By default, the model's.
        return_distance : bool
            False returns the indices alone.

        Returns
        -------
        distances, indices : float64 and int64 arrays of shape (queries, n_neighbors)
        """
        self._check_fitted()
        k = self.n_neighbors if n_neighbors is None else n_neighbors
        k = check_neighbor_count(k, "n_neighbors", self.n_samples_fit_ - (X is None))
        if X is None:
            found = without_self(*self._compiled.nearest(self._fit_X, k + 1), np.arange(self.n_samples_fit_))
        else:
            found = self._compiled.nearest(self._rows(X), k)
        return Neighbors(*found) if return_distance else found[1]

    def kneighbors_one(self, row: object) -> Neighbors:
        """`kneighbors` of one row, as 1-D arrays."""
        distances, rows = self._neighbors_of_one(row)
        return Neighbors(distances[0], rows[0])

    def kneighbors_graph(
        self, X: object = None, n_neighbors: int | None = None, mode: str = "connectivity"
    ) -> Any:
        """The neighbours as a SciPy CSR matrix: of ones, or with mode="distance" of distances.

        It has a row for each query, and a column for each fitted row. The rest is as for `kneighbors`.
        """
        distances, rows = self.kneighbors(X, n_neighbors)
        return self._graph(distances, rows, mode)

    def _graph(self, distances: Array, rows: Array, mode: str) -> Any:
        from scipy.sparse import csr_matrix

        check_choice(mode, "mode", ("connectivity", "distance"))
        if rows.ndim == 2:
            starts, columns = np.arange(len(rows) + 1) * rows.shape[1], rows.ravel()
        else:
            starts, columns = np.cumsum([0, *map(len, rows)]), np.concatenate([np.empty(0, int), *rows])
        if mode == "connectivity":
            values = np.ones(len(columns))
        else:
            values = distances.ravel() if rows.ndim == 2 else np.concatenate([np.empty(0), *distances])
        return csr_matrix((values, columns, starts), (len(rows), self.n_samples_fit_))


class NearestNeighbors(NeighborModel):
    """Exact nearest neighbours among a copy of the fitted rows.

    Parameters
    ----------
    n_neighbors : int
        The default of `kneighbors`.
    radius : float
        The default of `radius_neighbors`.
    metric : "minkowski", "euclidean", "manhattan" or "cosine"
    p : 1 or 2
        The power of "minkowski".
    algorithm, leaf_size, n_jobs
        Accepted as in scikit-learn, to no effect: the model chooses its own method.
    metric_params : None

    Attributes
    ----------
    effective_metric_ : "euclidean", "manhattan" or "cosine"
    n_samples_fit_ : int
        The number of fitted rows.
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had column names.

    Examples
    --------
    >>> model = stk.NearestNeighbors(2).fit([[0, 0], [3, 4], [9, 9]])
    >>> model.kneighbors([[3, 0]])
    Neighbors(distances=array([[3., 4.]]), indices=array([[0, 1]]))
    """

    def __init__(
        self,
        n_neighbors: int = 5,
        *,
        radius: float = 1.0,
        algorithm: str = "auto",
        leaf_size: int = 30,
        metric: str = "minkowski",
        p: float = 2,
        metric_params: None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.n_neighbors, self.radius, self.metric, self.p = n_neighbors, radius, metric, p
        self.algorithm, self.leaf_size = algorithm, leaf_size
        self.metric_params, self.n_jobs = metric_params, n_jobs

    def fit(self, X: object, y: object = None) -> Self:
        """Index a copy of X, an array or table of finite numbers, and return the model. `y` is ignored."""
        check_real(self.radius, "radius", 0)
        return self._fit(X, rows_in_memory(X))

    def radius_neighbors(
        self,
        X: object = None,
        radius: float | None = None,
        return_distance: bool = True,
        sort_results: bool = False,
    ) -> Any:
        """For each query, the distances and row numbers up to the radius, nearest first.

        Parameters
        ----------
        X : array or table of shape (queries, columns), optional
            By default the queries are the fitted rows, and none is its own neighbour.
        radius : float, optional
            By default, the model's. A row at exactly this distance is included.
        return_distance : bool
            False returns the indices alone.
        sort_results : bool
            Has no effect: results are always sorted.

        Returns
        -------
        distances, indices : object arrays of shape (queries,)
            Each entry is an array.
        """
        self._check_fitted()
        radius = check_real(self.radius if radius is None else radius, "radius", 0)
        found: tuple[Lists, Lists] = self._compiled.within(
            self._fit_X if X is None else self._rows(X), radius
        )
        distances, rows = found
        for query in range(len(rows) if X is None else 0):
            others = rows[query] != query
            distances[query], rows[query] = distances[query][others], rows[query][others]
        return found if return_distance else rows

    def radius_neighbors_graph(
        self,
        X: object = None,
        radius: float | None = None,
        mode: str = "connectivity",
        sort_results: bool = False,
    ) -> Any:
        """The neighbours as a SciPy CSR matrix: of ones, or with mode="distance" of distances.

        It has a row for each query, and a column for each fitted row. The rest is as for `radius_neighbors`.
        """
        distances, rows = self.radius_neighbors(X, radius)
        return self._graph(distances, rows, mode)
