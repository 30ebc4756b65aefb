"""The multivariate normal distribution."""

import math
from typing import Any, ClassVar, Self

import numpy as np

from statkern._kernels.distributions.likelihoods import WHITENING_ROWS, normal_log_densities
from statkern.distributions.base import HasDensity
from statkern.distributions.by_name import matched
from statkern.distributions.elementwise import plain
from statkern.distributions.summary import counted, refuse_weights
from statkern.input import Array, Floats, as_matrix, check_finite, column_names, view_of
from statkern.input.parameters import FINITE, Shape, Values, as_vectors, common_shape, read_only
from statkern.input.tables import column_order
from statkern.moments import Covariance


def _symmetric(cov: Floats, size: int) -> Floats:
    if cov.shape[-2:] != (size, size):
        raise ValueError(f"cov must be {size} by {size} to go with mean, but has shape {cov.shape}")
    turned = cov.swapaxes(-1, -2)
    if (cov == turned).all():
        return cov
    spread = np.sqrt(np.abs(cov.diagonal(0, -1, -2)))
    if (np.abs(cov - turned) > 1e-6 * spread[..., None] * spread[..., None, :]).any():
        raise ValueError("cov must be symmetric")
    return read_only(cov / 2 + turned / 2)


def _cholesky(cov: Floats) -> Floats:
    try:
        factor: Array = np.linalg.cholesky(cov)
        # A pivot that is all rounding error stands for zero. The test does not depend on the columns' units.
        if (factor.diagonal(0, -1, -2) ** 2 > 4e-16 * cov.shape[-1] * cov.diagonal(0, -1, -2)).all():
            return factor
    except np.linalg.LinAlgError:
        pass
    raise ValueError(
        "cov must be positive definite: no variable may be constant or a linear function of others"
    )


class MultivariateNormal(HasDensity):
    """The normal distribution of a vector.

    Parameters
    ----------
    mean : array_like
        The mean, along the last axis.
    cov : array_like
        The covariance matrix, along the last two axes: symmetric and positive definite. A table also gives
        the variables their `names`.

    Attributes
    ----------
    names : list of str or None
    shape, event_shape : tuple of int
        Of the array of distributions, which is () for one; and (variables,). The parameters are read by the
        methods `mean()` and `cov()`.

    Examples
    --------
    >>> pair = stk.MultivariateNormal([0, 0], [[1, 0.5], [0.5, 1]])
    >>> pair.pdf([[1, 1], [1, -1]]).round(3)
    array([0.094, 0.025])
    """

    __slots__ = ("_cov", "_factor", "_mean", "_offset", "_whitening")

    _OWN_AXES: ClassVar[dict[str, int]] = {"mean": 1, "cov": 2}
    _ONE_KERNEL = True

    def __init__(self, mean: object, cov: object) -> None:
        self._names = column_names(cov)
        self._mean = as_vectors(matched(mean, "mean", self._names), "mean", FINITE)
        size = self._mean.shape[-1]
        self._cov = _symmetric(as_vectors(cov, "cov", FINITE), size)
        self._shape = common_shape(mean=self._mean.shape[:-1], cov=self._cov.shape[:-2])
        self._factor = _cholesky(self._cov)
        self._offset = -np.log(self._factor.diagonal(0, -1, -2)).sum(-1) - size * math.log(2 * math.pi) / 2
        self._whitening: Floats | None = None

    @property
    def event_shape(self) -> Shape:
        return self._mean.shape[-1:]

    @classmethod
    def fit(cls, data: object, *, weights: object = None, mean: object = None, cov: object = None) -> Self:
        """The maximum-likelihood distribution of a matrix's rows.

        Parameters
        ----------
        data : array_like, table or Covariance
            Finite values, a row for each observation. The fitted covariance divides by their total weight.
        weights : array_like, optional
            How many times each row counts.
        mean, cov : array_like, optional
            A parameter that is given stays fixed.
        """
        if isinstance(data, Covariance):
            refuse_weights(weights, data)
            summary = data.copy()
            names = summary.names
        else:
            names, data = column_names(data), as_matrix(data, "data")
            summary = Covariance().update(data, weights)
        if not np.all(summary.weight_sum):
            raise ValueError("data must have at least one observation of positive weight")
        centre, scatter = summary.mean(), summary.cov(ddof=0)
        if not np.isfinite(centre).all():
            check_finite(centre if isinstance(data, Covariance) else counted(data, weights, 0), "data")
        if mean is not None:
            mean = as_vectors(matched(mean, "mean", names), "mean", FINITE)
            if mean.shape != centre.shape:
                raise ValueError(f"mean must have shape {centre.shape}, like a row of data, not {mean.shape}")
            centre, scatter = mean, scatter + np.outer(centre - mean, centre - mean)
        if names and (given := column_names(cov)):
            order = column_order(given, names, "cov")
            cov = as_vectors(cov, "cov", FINITE)[np.ix_(order, order)]
        try:
            return cls(centre, scatter if cov is None else cov)._named(names)
        except ValueError as error:
            raise error if cov is not None else ValueError(f"data gives no estimate, since {error}") from None

    def mean(self) -> Floats:
        """The expected vector."""
        return self._each(self._mean)  # type: ignore[no-any-return]

    def mode(self) -> Floats:
        """The point of highest density."""
        return self.mean()

    def median(self) -> Floats:
        """The median of each variable."""
        return self.mean()

    def cov(self) -> Floats:
        """The covariance matrix."""
        return np.broadcast_to(self._cov, self._shape + self._cov.shape[-2:]).copy()

    def var(self) -> Floats:
        """The variance of each variable."""
        return self._each(self._cov.diagonal(0, -1, -2))  # type: ignore[no-any-return]

    def std(self) -> Floats:
        """The standard deviation of each variable."""
        return np.sqrt(self.var())

    def entropy(self) -> Values:
        """The differential entropy, in nats."""
        return plain(np.full(self._shape, self.event_shape[0] / 2) - self._offset)

    def _parameters(self) -> dict[str, Any]:
        return {"mean": self._mean, "cov": self._cov}

    def _inverse_factor(self) -> Floats:
        """The inverse of the Cholesky factor: for one distribution, in the kernel's panels."""
        if self._whitening is None:
            size = self.event_shape[0]
            # The transpose is upper triangular, so elimination swaps no rows and is plain substitution.
            inverse: Array = np.linalg.inv(self._factor.swapaxes(-1, -2)).swapaxes(-1, -2)
            if not self._shape:
                padded = np.zeros((-(-size // WHITENING_ROWS) * WHITENING_ROWS, size))
                padded[:size] = inverse
                inverse = padded.reshape(-1, WHITENING_ROWS, size).swapaxes(1, 2).copy()
            self._whitening = inverse
        return self._whitening

    def _log_density(self, x: Values) -> Values:
        if self._shape:
            white = np.einsum("...ij,...j->...i", self._inverse_factor(), x - self._mean)
            found = np.asarray(self._offset - np.einsum("...i,...i", white, white) / 2)
        else:
            found = np.empty(x.shape[:-1])
            normal_log_densities(
                view_of(x, x.ndim - 1), self._mean, self._inverse_factor(), self._offset, found
            )
        if (unknown := np.isnan(found)).any():
            # Infinities of both signs have met, unless a value is missing.
            rows = np.broadcast_to(x, found.shape + x.shape[-1:])[unknown]
            found[unknown] = np.where(np.isnan(rows).any(-1), np.nan, -np.inf)
        return found

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        noise = rng.standard_normal((size or ()) + self.event_shape)
        drawn = (
            noise @ self._factor.T if self._factor.ndim == 2 else (self._factor @ noise[..., None])[..., 0]
        )
        drawn += self._mean
        return drawn
