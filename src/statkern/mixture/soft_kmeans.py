"""The soft k-means estimator."""

import math
from collections.abc import Callable
from functools import partial
from itertools import chain
from operator import add
from typing import Literal, NamedTuple, Self

import numpy as np

from statkern._kernels.mixture.expectation import same_values
from statkern.cluster import KMeans
from statkern.cluster.lloyd import rounded
from statkern.cluster.passes import find_strays, measure_inertia, merge_strays
from statkern.cluster.seeding import check_clusters
from statkern.estimator.sources import Source, as_source
from statkern.input import Floats, check_integer, check_real
from statkern.mixture.covariances import FLOOR_FRACTION, typical_variances
from statkern.mixture.densities import HARD, isotropic, scorer_of
from statkern.mixture.em import EPSILON, MEANS, SQUARES, Passes, iterate
from statkern.mixture.model import Compiled, ComponentModel
from statkern.mixture.training import settle
from statkern.parts.progress import ProgressOption, Reporter


class Clusters(NamedTuple):
    centres: Floats
    shares: Floats | None = None


def _check_beta(value: object, name: str) -> float:
    if (beta := check_real(value, name)) < 1e-300:
        raise ValueError(f"{name} must be positive (at least 1e-300), not {beta}")
    return beta


def _default_beta(passes: Passes, start: Floats) -> float:
    """One over the mean variance of a column within the clusters that k-means finds."""
    centres = settle(passes, start)
    within = float(passes.estimate(isotropic(centres, HARD), SQUARES, centres).within().mean())
    # Where every row lies on a centre, the clusters are as sharp as a mixture's floor would make them.
    overall = typical_variances(passes.variances, passes.variances, passes.mean)
    return 1 / (within if within > 1e-300 else FLOOR_FRACTION * float(overall.mean()))


def _update(passes: Passes, beta: float, current: Clusters) -> tuple[Clusters, float]:
    centres = current.centres
    found = passes.estimate(isotropic(centres, beta), MEANS, centres, current.shares)
    if len(empty := (found.shares == 0).nonzero()[0]):
        take, merge = partial(find_strays, centres, len(empty)), partial(merge_strays, len(empty))
        if len(points := passes.source.reduce(take, merge).points):
            # As in KMeans, centres without rows move to the farthest rows before the others move.
            centres = centres.copy()
            centres[empty[: len(points)]] = points
            found = passes.estimate(isotropic(centres, beta), MEANS, centres)
    return Clusters(found.means, found.shares), found.score


class SoftKMeans(ComponentModel, KMeans):
    """Soft k-means, as in chapter 20 of MacKay's Information Theory, Inference, and Learning Algorithms.

    A centre's responsibility for a row is proportional to exp(-beta d), where d is half their squared
    distance, and each centre moves to the mean of the rows under its responsibilities. As beta grows this
    becomes `KMeans`, whose `predict`, `transform` and `score` it has.

    Parameters
    ----------
    n_clusters : int
    beta : float, optional
        The stiffness: one over the variance of a cluster along a column. By default that variance is measured
        in the clusters that k-means finds from the first start.
    init, n_init, random_state
        As in `KMeans`. The likeliest run is kept.
    max_iter : int
        The most iterations of one run.
    tol : float
        A run ends when the centres' squared shifts add up to no more than this times the mean variance of
        the columns. With 0 it ends when they move only by rounding.
    verbose : int
        Whether to print each iteration's objective: the mean of log(sum(exp(-beta d))) / beta.

    Attributes
    ----------
    cluster_centers_ : float64 array of shape (n_clusters, columns)
    beta_ : float
    labels_ : int32 array of shape (rows,)
        Each row's nearest centre. Not kept if the rows came in parts.
    inertia_ : float
        The weighted sum of squared distances from the rows to their nearest centres.
    converged_ : bool
    n_iter_ : int
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had column names.

    Examples
    --------
    >>> model = stk.SoftKMeans(2, beta=1, init=[[0], [10]]).fit([[-1], [1], [9], [11]])
    >>> model.predict_proba([[5], [5.1]]).round(3)
    array([[0.5  , 0.5  ],
           [0.269, 0.731]])
    """

    beta_: float
    converged_: bool

    def __init__(
        self,
        n_clusters: int = 8,
        *,
        beta: float | None = None,
        init: Literal["k-means++", "random"] | Callable[..., object] | object = "k-means++",
        n_init: Literal["auto"] | int = "auto",
        max_iter: int = 300,
        tol: float = 1e-4,
        verbose: int = 0,
        random_state: object = None,
    ) -> None:
        self.n_clusters = n_clusters
        self.beta = beta
        self.init = init
        self.n_init = n_init
        self.max_iter = max_iter
        self.tol = tol
        self.verbose = verbose
        self.random_state = random_state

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
            return self._commit(source.columns, source.names, **self._fitted(source))

    def _fitted(self, source: Source) -> dict[str, object]:
        clusters = check_integer(self.n_clusters, "n_clusters", 1, 2**31 - 1)
        tol, max_iter = check_real(self.tol, "tol", 0), check_integer(self.max_iter, "max_iter", 1)
        beta = None if self.beta is None else _check_beta(self.beta, "beta")
        passes = Passes(source, by_column=False)
        check_clusters(clusters, passes.lloyd.census)
        starts = self._starts(passes.lloyd, clusters)
        first = next(starts)
        beta = beta or _default_beta(passes, first)
        allowed = math.inf if tol == math.inf else tol * float(passes.variances.mean())

        deviations = np.sqrt(passes.variances)

        def settled(earlier: Clusters, current: Clusters, _: list[float]) -> bool:
            shifts = abs(current.centres - earlier.centres)
            # Moments about a centre round differently each time that it moves, so it may never stand still.
            rounding = EPSILON * (abs(current.centres) + deviations)
            with np.errstate(over="ignore"):
                return bool(np.square(shifts).sum() <= allowed or (shifts <= rounding).all())

        update, report_every = partial(_update, passes, beta), int(bool(self.verbose))
        runs = (
            iterate(update, settled, Clusters(start), max_iter, report_every)
            for start in chain([first], starts)
        )
        (centres, _), scores, converged = max(runs, key=lambda run: run.scores[-1])
        if not converged:
            self._warn_unconverged(max_iter)
        inertia = source.reduce(partial(measure_inertia, centres, passes.lloyd.scale), add)
        fitted = {
            "cluster_centers_": centres,
            "beta_": beta,
            "inertia_": rounded(inertia),
            "converged_": converged,
            "n_iter_": len(scores),
        }
        return {**fitted, **passes.lloyd.fitted_labels(centres)}

    def _is_current(self, compiled: Compiled) -> bool:
        return same_values((self.cluster_centers_,), compiled.copies) and self.beta_ == compiled.setting

    def _compile(self) -> Compiled:  # type: ignore[override]
        KMeans._compile(self)
        centres, beta = self._centres().copy(), _check_beta(vars(self).get("beta_"), "beta_")
        return Compiled(scorer_of(isotropic(centres, beta)), (centres,), beta)
