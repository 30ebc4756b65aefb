"""The Gaussian mixture estimator."""

import math
import sys
from collections.abc import Iterator
from typing import Any, Literal, Self

import numpy as np

from statkern._kernels.mixture.expectation import same_values
from statkern.cluster.seeding import as_random_state, check_clusters
from statkern.estimator.scoring import log_densities
from statkern.estimator.sources import Source, as_source
from statkern.input import Array, Floats, as_rng, check_choice, check_integer, check_real
from statkern.input.parameters import as_simplex
from statkern.mixture import covariances
from statkern.mixture.covariances import as_shaped, shape_for
from statkern.mixture.densities import KINDS, LABELS, SCORES, Kind, gaussians, scorer_of
from statkern.mixture.em import Passes, iterate
from statkern.mixture.model import Compiled, ComponentModel
from statkern.mixture.training import STARTS, Gaussians, Training
from statkern.parts.progress import ProgressOption, Reporter


class GaussianMixture(ComponentModel):
    """A mixture of Gaussians, fitted by EM in float64 at any offset and scale.

    The result does not depend on the number of threads, and a component that collapses does not stop the fit.

    Parameters
    ----------
    n_components : int
        At most the number of rows.
    covariance_type : "full", "tied", "diag" or "spherical"
        A matrix for each component, one matrix for all, a variance for each component and column, or one
        variance for each component.
    tol : float
        A run ends when the mean log density changes by less than this.
    reg_covar : float, optional
        A number is added to every variance. By default nothing is added, and no covariance may fall below a
        millionth of each column's variance within the starting clusters.
    max_iter : int
        The most iterations of one run. With 0 the fit is the start.
    n_init : int
        How many starts to try. The likeliest run is kept.
    init_params : "kmeans", "k-means++", "random" or "random_from_data"
        Start from the clusters of k-means, from its seeds, from random responsibilities or from random rows.
    weights_init, means_init, precisions_init : array, optional
        Replace that part of the start. They have the shapes of the attributes.
    random_state : int, Generator or RandomState, optional
        For the starts and for `sample`.
    warm_start : bool
        Whether a fitted model goes on from its parameters.
    verbose : int
        Whether to print the mean log density every `verbose_interval` iterations.
    verbose_interval : int

    Attributes
    ----------
    weights_ : array of shape (n_components,)
    means_ : array of shape (n_components, columns)
    covariances_, precisions_, precisions_cholesky_ : array
        Of shape (n_components, columns, columns) if "full", (columns, columns) if "tied",
        (n_components, columns) if "diag" and (n_components,) if "spherical". A precision matrix is U U' for
        its upper triangular factor U.
    covariance_type_ : str
        That of the fit.
    converged_ : bool
    n_iter_ : int
    lower_bound_ : float
        The mean log density before the last update.
    lower_bounds_ : list of float
        The same before each update.
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had column names.

    Examples
    --------
    >>> model = stk.GaussianMixture(2, random_state=0).fit([[-1], [1], [19], [21]])
    >>> np.sort(model.means_.ravel()).round(3), model.weights_.round(3)
    (array([ 0., 20.]), array([0.5, 0.5]))
    """

    weights_: Floats
    means_: Floats
    covariances_: Floats
    precisions_: Floats
    precisions_cholesky_: Floats
    covariance_type_: Kind
    converged_: bool
    n_iter_: int
    lower_bound_: float
    lower_bounds_: list[float]

    def __init__(
        self,
        n_components: int = 1,
        *,
        covariance_type: Kind = "full",
        tol: float = 1e-3,
        reg_covar: float | None = None,
        max_iter: int = 100,
        n_init: int = 1,
        init_params: Literal["kmeans", "k-means++", "random", "random_from_data"] = "kmeans",
        weights_init: object = None,
        means_init: object = None,
        precisions_init: object = None,
        random_state: object = None,
        warm_start: bool = False,
        verbose: int = 0,
        verbose_interval: int = 10,
    ) -> None:
        self.n_components = n_components
        self.covariance_type = covariance_type
        self.tol = tol
        self.reg_covar = reg_covar
        self.max_iter = max_iter
        self.n_init = n_init
        self.init_params = init_params
        self.weights_init = weights_init
        self.means_init = means_init
        self.precisions_init = precisions_init
        self.random_state = random_state
        self.warm_start = warm_start
        self.verbose = verbose
        self.verbose_interval = verbose_interval

    def fit(
        self, X: object, y: object = None, sample_weight: object = None, *, progress: ProgressOption = False
    ) -> Self:
        """Find the components, and return the model.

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

    def fit_predict(
        self, X: object, y: object = None, sample_weight: object = None, *, progress: ProgressOption = False
    ) -> Array:
        """Fit, and return each row's likeliest component. The arguments are those of `fit`."""
        return self.fit(X, y, sample_weight, progress=progress).predict(X)

    def predict(self, X: object) -> Array:
        """The number of each row's likeliest component, the lowest on a tie.

        Parameters
        ----------
        X : array or table with the columns of the fit, Batches, or Dask collection

        Returns
        -------
        int64 array of shape (rows,)
            `Batches` give `Batches`, and a Dask collection gives a lazy one.
        """
        return self._computed(self._answer, X, LABELS)

    def predict_one(self, row: object) -> int:
        """`predict` for one row, given as a 1-D array or a list."""
        label: int = self._answer_one(row, LABELS)
        return label

    def score_samples(self, X: object) -> Floats:
        """The logarithm of the mixture's density at each row."""
        return self._computed(self._answer, X, SCORES)

    def score_one(self, row: object) -> float:
        """`score_samples` for one row, given as a 1-D array or a list."""
        score: float = self._answer_one(row, SCORES)
        return score

    def score(self, X: object, y: object = None, sample_weight: object = None) -> float:
        """The mean log density of these rows. X, y and sample_weight are as for `fit`."""
        return self._likelihood(X, sample_weight)[0]

    def bic(self, X: object, sample_weight: object = None) -> float:
        """The Bayesian information criterion on these rows. Lower is better."""
        mean, count = self._likelihood(X, sample_weight)
        return -2 * mean * count + self._free_parameters() * math.log(count)

    def aic(self, X: object, sample_weight: object = None) -> float:
        """Akaike's information criterion on these rows. Lower is better."""
        mean, count = self._likelihood(X, sample_weight)
        return -2 * mean * count + 2 * self._free_parameters()

    def sample(self, n_samples: int = 1) -> tuple[Floats, Array]:
        """Draw `n_samples` random rows from the mixture, by the model's `random_state`.

        Returns
        -------
        rows : float64 array of shape (n_samples, columns)
            They come in the components' order.
        components : array of shape (n_samples,)
        """
        _, (means, weights, factors), kind = self._current()
        seed = as_random_state(None) if self.random_state is None else self.random_state
        rng = as_rng(seed, "random_state")
        counts = rng.multinomial(
            check_integer(n_samples, "n_samples", 1, sys.maxsize), weights / weights.sum()
        )
        rows = rng.standard_normal((n_samples, means.shape[1]))
        roots = np.linalg.inv(factors) if kind in ("full", "tied") else 1 / factors
        for k, drawn in enumerate(np.split(rows, np.cumsum(counts)[:-1])):
            root = roots if kind == "tied" else roots[k]
            np.add(drawn @ root if root.ndim == 2 else drawn * root, means[k], out=drawn)
        return rows, np.repeat(np.arange(len(counts)), counts)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.estimator_type = "density_estimator"
        return tags

    def _fitted(self, source: Source) -> dict[str, object]:
        components = check_integer(self.n_components, "n_components", 1, 2**31 - 1)
        kind = check_choice(self.covariance_type, "covariance_type", KINDS)
        tol, max_iter = check_real(self.tol, "tol", 0), check_integer(self.max_iter, "max_iter", 0)
        reg_covar = None if self.reg_covar is None else check_real(self.reg_covar, "reg_covar", 0, 1e300)
        report_every = check_integer(self.verbose_interval, "verbose_interval", 1) * bool(self.verbose)
        passes = Passes(source, by_column=kind != "spherical")
        check_clusters(components, passes.lloyd.census, "n_components")
        training = Training(passes, kind, components, reg_covar, self.random_state)
        warm = bool(self.warm_start) and self.__sklearn_is_fitted__()
        before = self.lower_bound_ if warm else -math.inf

        def settled(_: Gaussians, __: Gaussians, scores: list[float]) -> bool:
            return abs(scores[-1] - (scores[-2] if len(scores) > 1 else before)) < tol

        starts = [self._warm_start(training)] if warm else self._starts(training)
        runs = (iterate(training.update, settled, start, max_iter, report_every) for start in starts)
        best, scores, converged = max(runs, key=lambda run: run.scores[-1:])
        if max_iter and not converged:
            self._warn_unconverged(max_iter)
        return {
            "weights_": best.weights,
            "means_": best.means,
            "covariances_": best.covariances,
            "precisions_": covariances.precisions_of(kind, best.factors),
            "precisions_cholesky_": best.factors,
            "covariance_type_": kind,
            "converged_": converged,
            "n_iter_": len(scores),
            "lower_bound_": scores[-1] if scores else -math.inf,
            "lower_bounds_": scores,
        }

    def _starts(self, training: Training) -> Iterator[Gaussians]:
        kind, components, columns = training.kind, training.components, training.passes.source.columns
        count = check_integer(self.n_init, "n_init", 1)
        method = check_choice(self.init_params, "init_params", STARTS)
        given: dict[str, Floats] = {}
        if self.weights_init is not None:
            weights = as_simplex(self.weights_init, "weights_init")
            given["weights"] = as_shaped(weights, "weights_init", (components,))
        if self.means_init is not None:
            given["means"] = as_shaped(self.means_init, "means_init", (components, columns))
        if self.precisions_init is not None:
            shape = shape_for(kind, components, columns)
            precisions = as_shaped(self.precisions_init, "precisions_init", shape)
            spreads = covariances.from_precisions(kind, precisions, "precisions_init")
            given["covariances"], given["factors"] = spreads
        if len(given) == len(Gaussians._fields):
            yield training.adopt(Gaussians(**given))
        else:
            yield from (training.start(method)._replace(**given) for _ in range(count))

    def _warm_start(self, training: Training) -> Gaussians:
        source = training.passes.source
        self._check_columns(source.columns, source.names)
        _, (means, weights, factors), kind = self._current()
        if (len(means), kind) != (training.components, training.kind):
            raise ValueError(
                f"warm_start needs the n_components={len(means)} and covariance_type={kind!r} of the last fit"
            )
        return training.adopt(Gaussians(weights.copy(), means.copy(), self.covariances_, factors.copy()))

    def _likelihood(self, X: object, sample_weight: object) -> tuple[float, float]:
        """The mean log density, and how many rows that is over."""
        scores = log_densities(self, X, sample_weight)
        return float(scores.mean()), float(scores.weight_sum)

    def _free_parameters(self) -> int:
        return covariances.free_parameters(self.covariance_type_, *self._current().copies[0].shape)

    def _is_current(self, compiled: Compiled) -> bool:
        arrays = self.means_, self.weights_, self.precisions_cholesky_
        return same_values(arrays, compiled.copies) and self.covariance_type_ == compiled.setting

    def _compile(self) -> Compiled:
        fitted: dict[str, Any] = vars(self)
        columns = check_integer(self.n_features_in_, "n_features_in_", 1)
        kind: Kind = check_choice(fitted.get("covariance_type_", ""), "covariance_type_", KINDS)
        components = len(as_simplex(fitted.get("weights_"), "weights_"))
        weights = as_shaped(self.weights_, "weights_", (components,))
        means = as_shaped(fitted.get("means_"), "means_", (components, columns))
        name = "precisions_cholesky_"
        factors = as_shaped(fitted.get(name), name, shape_for(kind, components, columns))
        covariances.check_factors(kind, factors, name)
        return Compiled(scorer_of(gaussians(kind, weights, means, factors)), (means, weights, factors), kind)
