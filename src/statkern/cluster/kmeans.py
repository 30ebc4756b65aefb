"""The k-means estimator."""

from collections.abc import Callable, Iterator
from functools import partial
from operator import add
from typing import Any, Literal, Self

import numpy as np

from statkern._kernels.cluster.direct import all_distances, distances_one, label_one
from statkern.cluster import seeding
from statkern.cluster.lloyd import MAX_ITER, TOL, Lloyd, Run, rounded
from statkern.cluster.passes import measure_inertia, nearest_labels, take_census, weight_scale
from statkern.errors import ConvergenceWarning, warn
from statkern.estimator.roles import Clusterer, Transformer
from statkern.estimator.sources import Part, Source, as_source
from statkern.input import (
    Array,
    Floats,
    as_floats,
    check_choice,
    check_finite,
    check_integer,
    check_real,
    view_of,
)
from statkern.parts.progress import ProgressOption, Reporter

_RANDOM_STARTS = 10


def _as_centres(value: object, name: str, clusters: int | None, columns: int) -> Floats:
    centres = as_floats(value, name)
    if type(centres) is not np.ndarray or not centres.flags.carray:
        centres = np.array(centres, order="C")
    if centres.shape != (clusters or max(centres.size // columns, 1), columns):
        shape = f"({clusters or 'n_clusters'}, {columns})"
        raise ValueError(
            f"{name} must have shape {shape}, a row for each cluster, but has shape {centres.shape}"
        )
    check_finite(centres, name)
    return centres


def _inertia(centres: Floats, part: Part) -> Any:
    if len(centres) == 1:  # and so no labelling will notice
        check_finite(part.rows, "X", part.table)
    scale = 1.0 if part.weights is None else weight_scale(take_census(part).heaviest)
    return measure_inertia(centres, scale, part._replace(memo=None))


class KMeans(Clusterer, Transformer):
    """k-means clustering by Lloyd's algorithm, exact at any offset and scale.

    Each row goes to the centre with the least float64 sum of squared differences, the lowest on a tie, and
    each centre is its cluster's mean, rounded once. The result does not depend on the number of threads.

    Parameters
    ----------
    n_clusters : int
        At most the number of rows.
    init : "k-means++", "random", array of shape (n_clusters, columns), or callable
        The starting centres: by greedy k-means++, rows drawn by weight, as given, or from
        `init(X, n_clusters, random_state=)`.
    n_init : "auto" or int
        How many starts to try. The run with the least inertia is kept. "auto" is 10 for "random" and
        callables, and otherwise 1.
    max_iter : int
        The most iterations of one run.
    tol : float
        A run ends when the centres' squared shifts add up to no more than this times the mean variance of
        the columns. With 0 it ends when they stand still.
    verbose : int
        Whether to print each iteration's inertia.
    random_state : int, Generator or RandomState, optional
        By default the draws come from NumPy's global generator, and so follow `numpy.random.seed`.
    copy_x : bool
        Has no effect: X is never changed.
    algorithm : "lloyd" or "elkan"
        Has no effect: both name the same result, and bounds are used wherever they pay.

    Attributes
    ----------
    cluster_centers_ : float64 array of shape (n_clusters, columns)
    labels_ : int32 array of shape (rows,)
        Each row's nearest centre. Not kept if the rows came in parts.
    inertia_ : float
        The weighted sum of squared distances from the rows to their centres.
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had column names.

    Examples
    --------
    >>> model = stk.KMeans(2, random_state=0).fit([[0, 0], [0, 2], [10, 0], [10, 2]])
    >>> sorted(model.cluster_centers_.tolist()), model.inertia_
    ([[0.0, 1.0], [10.0, 1.0]], 4.0)
    """

    cluster_centers_: Floats
    inertia_: float
    n_iter_: int

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        init: Literal["k-means++", "random"] | Callable[..., object] | object = "k-means++",
        n_init: Literal["auto"] | int = "auto",
        max_iter: int = MAX_ITER,
        tol: float = TOL,
        verbose: int = 0,
        random_state: object = None,
        copy_x: bool = True,
        algorithm: Literal["lloyd", "elkan"] = "lloyd",
    ) -> None:
        self.n_clusters = n_clusters
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state
        self.copy_x = copy_x
        self.algorithm = algorithm

    def fit(
        self, X: object, y: object = None, sample_weight: object = None, *, progress: ProgressOption = False
    ) -> Self:
        """Find the centres, and return the model.

        Parameters
        ----------
        X : array or table of shape (rows, columns), Batches, or Dask collection
            Finite numbers. They are read many times, so an iterator is refused.
        y : ignored
        sample_weight : array of shape (rows,), optional
            A row of weight w counts w times.
        progress : bool or callable
            True shows a bar. A callable gets a `Progress` at each pass and after each part.
        """
        with Reporter(type(self).__name__, progress) as reporter:
            source = as_source(X, None, sample_weight, reporter=reporter)
            best = self._best_run(source)
        if best.occupied < len(best.centres):
            warn(
                ConvergenceWarning,
                f"only {best.occupied} of n_clusters={len(best.centres)} clusters have rows, "
                "since X has no more distinct rows than that",
            )
        fitted = {
            "cluster_centers_": best.centres,
            "inertia_": rounded(best.inertia),
            "n_iter_": best.iterations,
        }
        if source.whole is not None:
            kept = best.labels
            fitted["labels_"] = nearest_labels(source.whole.rows, best.centres) if kept is None else kept
        return self._commit(source.columns, source.names, **fitted)

    def predict(self, X: object) -> Array:
        """The number of each row's nearest centre.

        Parameters
        ----------
        X : array or table with the columns of the fit, Batches, or Dask collection

        Returns
        -------
        int32 array of shape (rows,)
            `Batches` give `Batches`, and a Dask collection gives a lazy one.
        """
        return self._computed(lambda rows: nearest_labels(rows, self._centres()), X)

    def predict_one(self, row: object) -> int:
        """`predict` for one row, given as a 1-D array or a list."""
        label = label_one(row, getattr(self, "cluster_centers_", None))
        return label if label >= 0 else int(nearest_labels(self._row(row)[None], self._centres())[0])

    def transform(self, X: object) -> Any:
        """Each row's distance to each centre. X is as for `predict`.

        Returns
        -------
        array of shape (rows, n_clusters)
            float32 for float32 rows, and otherwise float64. `set_output` can make it a data frame.
        """
        return self._output(self._distances(self._rows(X)), X)

    def transform_one(self, row: object) -> Array:
        """`transform` for one row, given as a 1-D array or a list."""
        distances = distances_one(row, getattr(self, "cluster_centers_", None))
        return self._distances(self._row(row)[None]).ravel() if distances is None else distances

    def score(self, X: object, y: object = None, sample_weight: object = None) -> float:
        """Minus the weighted sum of squared distances from these rows to their nearest centres.

        X, y and sample_weight are as for `fit`, and X may also be an iterator of batches.
        """
        source = as_source(X, None, sample_weight, read=self._unchecked_rows, once=True)
        return -rounded(source.reduce(partial(_inertia, self._centres()), add))

    def _best_run(self, source: Source) -> Run:
        clusters = check_integer(self.n_clusters, "n_clusters", 1, 2**31 - 1)
        max_iter = check_integer(self.max_iter, "max_iter", 1)
        tol = check_real(self.tol, "tol", 0)
        check_choice(self.algorithm, "algorithm", ("lloyd", "elkan"))
        lloyd = Lloyd(source)
        seeding.check_clusters(clusters, lloyd.census)
        runs = (
            lloyd.run(start, max_iter, tol, bool(self.verbose)) for start in self._starts(lloyd, clusters)
        )
        # The same clusters in another order have the very same inertia, so the first of them is kept.
        return min(runs, key=lambda run: run.inertia)

    def _starts(self, lloyd: Lloyd, clusters: int) -> Iterator[Floats]:
        init, columns = self.init, lloyd.source.columns
        if isinstance(init, str):
            check_choice(init, "init", ("k-means++", "random"))
        if isinstance(self.n_init, str):
            check_choice(self.n_init, "n_init", ("auto",))
            starts = _RANDOM_STARTS if callable(init) or (isinstance(init, str) and init == "random") else 1
        else:
            starts = check_integer(self.n_init, "n_init", 1)
        if not (isinstance(init, str) or callable(init)):
            yield _as_centres(init, "init", clusters, columns).copy()
            return
        random = seeding.as_random_state(self.random_state)
        sample = seeding.starting_rows(lloyd, clusters, random)
        # Iterations on a sample in memory spare many passes over all rows.
        rehearsal = sample.in_memory() if len(sample.rows) < lloyd.census.counted else None
        for _ in range(starts):
            if callable(init):
                start = init(np.asarray(sample.rows), clusters, random_state=random)
                yield _as_centres(start, "the result of init", clusters, columns).copy()
            else:
                choose = seeding.random_seeds if init == "random" else seeding.greedy_seeds
                seeds = sample.points(choose(sample, clusters, random))
                yield seeds if rehearsal is None else rehearsal.run(seeds, max_iter=200).centres

    def _centres(self) -> Floats:
        """The centres as they are now: users may edit or replace them."""
        centres = getattr(self, "cluster_centers_", None)
        return _as_centres(centres, "cluster_centers_", None, self.n_features_in_)

    def _compile(self) -> None:
        check_integer(self.n_features_in_, "n_features_in_", 1)
        self._centres()

    def _distances(self, rows: Array) -> Array:
        centres = self._centres()
        distances = np.empty((len(rows), len(centres)), "f" if rows.dtype.char == "f" else "d")
        all_distances(view_of(rows), centres, distances)
        return distances

    def _names_out(self, names_in: list[str]) -> list[str]:
        return self._numbered_names(len(self.cluster_centers_))
