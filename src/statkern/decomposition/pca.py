"""The PCA estimator."""

import copy
import math
from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any, Literal, Self

import numpy as np

from statkern._kernels.decomposition.projection import project_one
from statkern.decomposition import spectrum
from statkern.decomposition.projection import log_density, mapped
from statkern.decomposition.spread import Spread, merge, sizes, summarise
from statkern.estimator.roles import Transformer
from statkern.estimator.scoring import log_densities
from statkern.estimator.sources import Source, as_source
from statkern.input import (
    Array,
    Floats,
    as_floats,
    as_matrix,
    check_choice,
    check_integer,
    check_real,
)
from statkern.moments import Covariance
from statkern.parts.progress import ProgressOption, Reporter

_SOLVERS = ("auto", "full", "covariance_eigh", "arpack", "randomized")


def _unchecked_matrix(X: object) -> Array:
    return as_matrix(X, "X")


def _inverses(deviations: Floats) -> Floats:
    return np.divide(1, deviations, out=np.zeros(len(deviations)), where=deviations > 1e-308)


class PCA(Transformer):
    """Principal component analysis: the orthogonal directions along which the rows vary most.

    Parameters
    ----------
    n_components : int, float or None
        How many components to keep. A fraction keeps the fewest that explain more than that share of the
        variance. None keeps as many as there are rows or columns, whichever is less.
    whiten : bool
        Whether `transform` scales each component to variance 1. One with no variance becomes 0.
    svd_solver : {"auto", "full", "covariance_eigh", "arpack", "randomized"}
        "auto" uses the covariance matrix, and goes on to the SVD if that cannot resolve the components.
        "full" always goes on, and "covariance_eigh" does not. The other two mean "auto".
    copy, tol, iterated_power, n_oversamples, power_iteration_normalizer, random_state
        Have no effect: X is never changed, and no route is approximate.

    Attributes
    ----------
    components_ : ndarray of shape (n_components_, n_features_in_)
        Orthonormal rows, by falling variance. The largest entry of each is positive.
    explained_variance_, explained_variance_ratio_, singular_values_ : ndarray of shape (n_components_,)
        Variances divide by `n_samples_ - 1`.
    mean_ : ndarray of shape (n_features_in_,)
    noise_variance_ : float
        The mean variance of the components that were left out.
    n_components_ : int
    n_samples_ : int or float
        The number of rows, or the sum of their weights.
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had column names.

    Examples
    --------
    >>> model = stk.PCA(1).fit([[0, 0], [3, 4], [6, 8]])
    >>> model.components_.round(3), model.transform([[6, 8]]).round(3)
    (array([[0.6, 0.8]]), array([[5.]]))
    """

    components_: Floats
    explained_variance_: Floats
    explained_variance_ratio_: Floats
    singular_values_: Floats
    mean_: Floats
    noise_variance_: float
    n_components_: int
    n_samples_: float
    _spread: Spread | None

    def __init__(
        self,
        n_components: float | None = None,
        *,
        copy: bool = True,
        whiten: bool = False,
        svd_solver: Literal["auto", "full", "covariance_eigh", "arpack", "randomized"] = "auto",
        tol: float = 0.0,
        iterated_power: int | str = "auto",
        n_oversamples: int = 10,
        power_iteration_normalizer: str = "auto",
        random_state: object = None,
    ) -> None:
        self.n_components = n_components
        self.copy = copy
        self.whiten = whiten
        self.svd_solver = svd_solver
        self.tol = tol
        self.iterated_power = iterated_power
        self.n_oversamples = n_oversamples
        self.power_iteration_normalizer = power_iteration_normalizer
        self.random_state = random_state

    def fit(
        self, X: object, y: object = None, sample_weight: object = None, *, progress: ProgressOption = False
    ) -> Self:
        """Find the components, and return the model.

        Parameters
        ----------
        X : array or table of shape (rows, columns), Batches, iterator of batches, or Dask collection
            Finite numbers. Rows that come in parts are read once, for their covariance matrix, unless
            `svd_solver` is "full", which reads them again and so refuses an iterator.
        y : ignored
        sample_weight : array of shape (rows,), optional
            A row of weight w counts w times. The weights must sum to more than 1.
        progress : bool or callable
            True shows a bar. A callable gets a `Progress` at each pass and after each part.
        """
        always_svd = self.svd_solver == "full"
        with Reporter(type(self).__name__, progress) as reporter:
            source = as_source(
                X, None, sample_weight, read=_unchecked_matrix, reporter=reporter, once=not always_svd
            )
            self._check_parameters(source.columns)
            spread = source.reduce(summarise, merge)
            size = sizes(spread)
            self._check_count(int(min(max(size), source.columns)))
            may_read_again = always_svd or (source.whole is not None and self.svd_solver != "covariance_eigh")
            fitted = self._solve(spread, size, source.columns, source if may_read_again else None)
        kept = spread if isinstance(spread, Covariance) else None
        return self._commit(source.columns, source.names, _spread=kept, **fitted)

    def partial_fit(self, X: object, y: object = None, sample_weight: object = None) -> Self:
        """Fit on these rows and all earlier ones, as if they were one batch, and return the model.

        X, y and sample_weight are as for `fit`. The earlier rows are kept only as their covariance matrix.
        """
        with self._adding_rows():
            self._add(as_source(X, None, sample_weight, read=_unchecked_matrix, once=True))
        return self

    def _add(self, source: Source) -> None:
        self._check_parameters(source.columns)
        earlier, names = None, source.names
        if self.__sklearn_is_fitted__():
            self._check_columns(source.columns, names)
            earlier, names = self._spread, vars(self).get("feature_names_in_")
            if earlier is None:
                raise ValueError(
                    "partial_fit cannot go on from a fit on more columns than rows, which keeps no "
                    "covariance matrix: pass the first rows to partial_fit too"
                )
        spread = source.reduce(summarise, merge)
        spread = copy.deepcopy(spread) if earlier is None else merge(earlier, spread)
        self._commit(
            source.columns, names, _spread=spread, **self._solve(spread, sizes(spread), source.columns, None)
        )

    def transform(self, X: object) -> Any:
        """Each row's coordinates along the components.

        Parameters
        ----------
        X : array or table with the columns of the fit, Batches, or Dask collection

        Returns
        -------
        array of shape (rows, n_components_)
            float32 for float32 rows, and otherwise float64. `set_output` can make it a data frame.
            `Batches` give `Batches`, and a Dask collection gives a lazy one.
        """
        return self._output(self._computed(self._coordinates, X), X)

    def transform_one(self, row: object) -> Array:
        """`transform` for one row, given as a 1-D array or a list."""
        try:
            found = project_one(row, self.mean_, self.components_, self._compiled if self.whiten else None)
        except AttributeError:
            found = None
        return self._coordinates(self._row(row)[None]).ravel() if found is None else found

    def inverse_transform(self, X: object) -> Array:
        """The points that have these coordinates, and lie in the span of the components about the mean."""
        mean, components = self._frame()
        rows = as_matrix(X, "X")
        if rows.shape[1] != len(components):
            raise ValueError(
                f"X must have a column for each of {len(components)} components, not {rows.shape[1]}"
            )
        factors = components * self._deviations()[:, None] if self.whiten else components
        return mapped(rows, np.zeros(len(components)), factors, mean)

    def get_covariance(self) -> Floats:
        """The covariance matrix of probabilistic PCA: `noise_variance_` in each direction left out."""
        return self._spectral_matrix(*self._variances())

    def get_precision(self) -> Floats:
        """The inverse of `get_covariance()`."""
        variances, noise = self._positive_variances()
        return self._spectral_matrix(1 / variances, 1 / noise if noise else 0)

    def score_samples(self, X: object) -> Floats:
        """Each row's log density under probabilistic PCA (Tipping and Bishop, 1999)."""
        return self._computed(log_density, X, *self._frame(), *self._positive_variances())

    def score(self, X: object, y: object = None, sample_weight: object = None) -> float:
        """The mean of `score_samples`. X, y and sample_weight are as for `fit`."""
        return float(log_densities(self, X, sample_weight).mean())

    def _check_parameters(self, most: int) -> None:
        check_choice(self.svd_solver, "svd_solver", _SOLVERS)
        if not isinstance(self.whiten, bool | np.bool):
            raise TypeError(f"whiten must be True or False, not {self.whiten!r:.60}")
        self._check_count(most)

    def _check_count(self, most: int) -> None:
        wanted: Any = self.n_components
        if isinstance(wanted, Integral):
            if check_integer(wanted, "n_components", 1) > most:
                raise ValueError(
                    f"n_components={wanted} must be at most the number of rows and of columns: {most}"
                )
        elif wanted is not None and not (isinstance(wanted, Real) and 0 < float(wanted) < 1):
            raise ValueError(
                f"n_components must be None, an integer, or a fraction between 0 and 1, not {wanted!r:.60}"
            )

    def _solve(
        self, spread: Spread, size: tuple[int, float], columns: int, source: Source | None
    ) -> dict[str, Any]:
        (rows, weight), most = size, int(min(max(size), columns))
        # Weights that were scaled to sum to 1 may exceed it by rounding.
        if not (1 + 2**-20 < weight < math.inf or weight == rows):
            raise ValueError(
                f"sample_weight counts rows, so its sum must be finite and over 1, not {weight:.7g}"
            )
        wanted = float(self.n_components or most)
        if isinstance(spread, Covariance):
            found = spectrum.of_covariance(spread, rows, wanted, source, self.svd_solver == "full")
        else:
            found = spectrum.of_wide_rows(*spread, wanted, self.svd_solver == "full")
        count = spectrum.kept_count(found.squares, wanted)
        squares = np.zeros(count)
        squares[: len(found.squares)] = found.squares[:count]
        divisor, left_out = weight - 1 or math.nan, most - count
        noise = float(found.squares[count:].sum() + found.rest) / left_out if left_out > 0 else 0.0
        with np.errstate(over="ignore", invalid="ignore"):
            singular = np.sqrt(squares) * found.unit
            return {
                "_compiled": _inverses(singular / math.sqrt(weight - 1 or 1)),
                "components_": spectrum.signed_axes(found.axes[: np.count_nonzero(squares)], count),
                "explained_variance_": squares / divisor * found.unit * found.unit,
                "explained_variance_ratio_": squares / found.total,
                "singular_values_": singular,
                "mean_": found.mean,
                "noise_variance_": noise / divisor * found.unit * found.unit,
                "n_components_": count,
                "n_samples_": weight if weight % 1 or weight > 2**53 else int(weight),
            }

    def _fitted_array(self, name: str, shape: Sequence[int]) -> Floats:
        array = as_floats(getattr(self, name, None), name)
        if array.shape != tuple(shape):
            raise ValueError(f"{name} must have shape {tuple(shape)}, not {array.shape}")
        return array if array.flags.carray else np.array(array, order="C")

    def _frame(self) -> tuple[Floats, Floats]:
        """The mean and components as they are now: users may edit them, to flip a sign for example."""
        self._check_fitted()
        shape = self.n_components_, self.n_features_in_
        return self._fitted_array("mean_", shape[1:]), self._fitted_array("components_", shape)

    def _deviations(self) -> Floats:
        # Unlike the variances, these do not overflow or underflow.
        return self._fitted_array("singular_values_", [self.n_components_]) / math.sqrt(
            self.n_samples_ - 1 or 1
        )

    def _compile(self) -> Floats:
        """The factors that whiten."""
        for name in ("n_components_", "n_features_in_"):
            check_integer(getattr(self, name, None), name, 1)
        check_real(getattr(self, "n_samples_", None), "n_samples_", 1)
        self._frame()
        return _inverses(self._deviations())

    def _coordinates(self, rows: Array) -> Array:
        mean, components = self._frame()
        factors = components.T * self._compiled if self.whiten else components.T
        return mapped(rows, mean, factors, np.zeros(len(components)))

    def _variances(self) -> tuple[Floats, float]:
        self._check_fitted()
        return self._fitted_array("explained_variance_", [self.n_components_]), self.noise_variance_

    def _positive_variances(self) -> tuple[Floats, float]:
        variances, noise = self._variances()
        if not (variances.min() > 0 and (noise > 0 or len(variances) == self.n_features_in_)):
            raise ValueError(
                "the model has a direction with no variance, and so no density: lower n_components"
            )
        return variances, noise

    def _spectral_matrix(self, along: Floats, elsewhere: float) -> Floats:
        components = self._frame()[1]
        return (components.T * (along - elsewhere)) @ components + elsewhere * np.eye(self.n_features_in_)

    def _names_out(self, names_in: list[str]) -> list[str]:
        return self._numbered_names(self.n_components_)
