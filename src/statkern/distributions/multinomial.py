"""The multinomial distribution, and the Dirichlet distribution of its probabilities."""

import math
from typing import Any, ClassVar, Self

import numpy as np

from statkern import special
from statkern._kernels.distributions import formulas
from statkern._kernels.distributions.densities import (
    poisson_cross_entropy,
    sequence_log_evidence,
    unit_gamma_entropy,
)
from statkern.distributions.base import SHAPE, HasDensity, HasMass
from statkern.distributions.by_name import matched
from statkern.distributions.checked_passes import column_totals, dirichlet_shapes_after
from statkern.distributions.counting import whole
from statkern.distributions.elementwise import plain, row_sums, sqrt_in_place
from statkern.distributions.simplex import (
    check_row_sums,
    covariance_of,
    kept_rows,
    row_log_densities,
    sums_from,
    variances_of,
)
from statkern.distributions.sufficient import LogMoments, dirichlet_estimate, estimate, moments_of
from statkern.distributions.summary import counted
from statkern.input import Array, Floats, as_array, as_floats, as_matrix, column_names
from statkern.input.blocks import float_blocks
from statkern.input.parameters import (
    COUNT,
    FRACTION,
    Shape,
    Values,
    as_simplex,
    as_values,
    as_vectors,
    common_shape,
    read_only,
    shape_of,
    sum_tolerance,
)


class Multinomial(HasMass):
    """The distribution of the counts of each category in independent trials.

    Parameters
    ----------
    n : int or array_like
        The number of trials.
    p : array_like
        The categories' probabilities, which sum to 1 along the last axis.

    Attributes
    ----------
    n, p : number or ndarray
        As given, read-only.
    shape, event_shape : tuple of int
        Of the array of distributions, which is () for one; and (categories,).

    Examples
    --------
    >>> print(f"{stk.Multinomial(3, [0.5, 0.3, 0.2]).pmf([1, 1, 1]):.3f}")
    0.180
    """

    __slots__ = ("_n", "_p")

    _OWN_AXES: ClassVar[dict[str, int]] = {"p": 1}
    _ONE_KERNEL = True

    def __init__(self, n: object, p: object) -> None:
        self._n = as_values(n, "n", COUNT, frozen=True)
        self._p = as_simplex(p, "p")
        self._shape = common_shape(n=shape_of(self._n), p=self._p.shape[:-1])

    @property
    def n(self) -> Any:
        return whole(self._n)

    @property
    def p(self) -> Floats:
        return self._p

    @property
    def event_shape(self) -> Shape:
        return self._p.shape[-1:]

    @classmethod
    def fit(cls, data: object, *, weights: object = None, n: object = None, p: object = None) -> Self:
        """The maximum-likelihood distribution of counts by category.

        Parameters
        ----------
        data : array_like or table
            A row of counts, or a matrix of such rows.
        weights : array_like, optional
            How many times each row counts.
        n : int or array_like, optional
            The rows' sums. By default one number if they all have the same, else one for each row.
        p : array_like, optional
            If given, it stays fixed.
        """
        array = as_array(data, "data")
        array = as_matrix(array.reshape(1, -1) if array.ndim == 1 else array, "data")
        totals = np.empty(len(array))
        sums = column_totals(array, COUNT.highest, totals) if weights is None else None
        means = moments_of(array, weights, COUNT).mean() if sums is None else sums
        if n is None:
            if sums is None:
                for start, block in float_blocks(counted(array, weights, 0)):
                    totals[start : start + len(block)] = row_sums(block)[:, 0]
            seen = totals if weights is None else totals[kept_rows(array, weights)]
            n = totals if np.count_nonzero(seen != seen[0]) else seen[0]
        else:
            n = as_values(n, "n", COUNT)
            if shape_of(n) not in ((), array.shape[:1]):
                raise ValueError(
                    f"n must be a number or have a value for each row, but has shape {shape_of(n)}"
                )
            if sums is None or np.count_nonzero(totals != n):
                check_row_sums(array, weights, n, 0.0, "have rows that sum to n")
        if p is None and not np.count_nonzero(means):
            raise ValueError("data holds no trials, so p has no estimate")
        names = column_names(data)
        return cls(n, means / means.sum() if p is None else matched(p, "p", names))._named(names)

    def mean(self) -> Floats:
        """The expected count of each category."""
        return self._column() * self._p  # type: ignore[no-any-return]

    def var(self) -> Floats:
        """The variance of each category's count."""
        return variances_of(self._p, False) * self._column()  # type: ignore[no-any-return]

    def std(self) -> Floats:
        """The standard deviation of each category's count."""
        return sqrt_in_place(self.var())  # type: ignore[no-any-return]

    def cov(self) -> Floats:
        """The covariance matrix of the counts."""
        return covariance_of(self._p, self._column(), self.var())

    def mode(self) -> Floats:
        """The most probable counts. In a tie the earlier category gets more."""
        # A further count multiplies the probability by p / (k + 1), so take the n largest such factors.
        # Those of at least 1 / n number floor(n p) in each category, and fewer than K remain.
        counts = np.floor(self.mean() * (1 - 1e-15))
        rows, p = counts.reshape(-1, counts.shape[-1]), np.broadcast_to(self._p, counts.shape)
        missing = (self._n - counts.sum(-1)).reshape(-1)
        while (short := np.flatnonzero(missing > 0)).size:
            rows[short, (p.reshape(rows.shape)[short] / (rows[short] + 1)).argmax(-1)] += 1
            missing[short] -= 1
        return rows.reshape(counts.shape)

    def entropy(self) -> Values:
        """The entropy, in nats."""
        parts = poisson_cross_entropy(self._column(), self._p).sum(-1)
        certain = (np.count_nonzero(self._p, axis=-1) == 1) | (self._n == 0)
        return plain(np.where(certain, 0.0, parts - poisson_cross_entropy(self._n, 1.0)))

    def _column(self) -> Values:
        return self._n if type(self._n) is float else self._n[..., None]

    def _parameters(self) -> dict[str, Any]:
        return {"n": self.n, "p": self._p}

    def _log_density(self, x: Values) -> Values:
        return row_log_densities(x, self._p, self._n, self._shape)

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        return rng.multinomial(self.n, self._p, size)


class Dirichlet(HasDensity):
    """The distribution of probability vectors whose density is proportional to the product of x^(alpha - 1).

    Parameters
    ----------
    alpha : array_like
        A shape above 0 for each of two or more categories, along the last axis.

    Attributes
    ----------
    alpha : ndarray
        As given, read-only.
    shape, event_shape : tuple of int
        Of the array of distributions, which is () for one; and (categories,).

    Examples
    --------
    >>> stk.Dirichlet([1, 1, 1]).posterior([5, 2, 0]).mean().round(3)
    array([0.6, 0.3, 0.1])
    """

    __slots__ = ("_alpha",)

    _OWN_AXES: ClassVar[dict[str, int]] = {"alpha": 1}
    _ONE_KERNEL = True

    def __init__(self, alpha: object) -> None:
        self._alpha = as_vectors(alpha, "alpha", SHAPE)
        if self._alpha.shape[-1] < 2:
            raise ValueError("alpha must have at least two values along its last axis, but has one")
        self._shape = self._alpha.shape[:-1]

    @property
    def alpha(self) -> Floats:
        return self._alpha

    @property
    def event_shape(self) -> Shape:
        return self._alpha.shape[-1:]

    @classmethod
    def fit(cls, data: object, *, weights: object = None) -> Self:
        """The maximum-likelihood distribution of probability vectors.

        Parameters
        ----------
        data : array_like or table
            Rows of positive probabilities that sum to 1.
        weights : array_like, optional
            How many times each row counts.
        """
        array = as_matrix(data, "data")
        logs = LogMoments(array, weights, FRACTION._replace(text="be above 0 and at most 1", highest=1.0))
        check_row_sums(array, weights, 1.0, sum_tolerance(array), "have rows that sum to 1")
        alpha = dirichlet_estimate(logs.mean / logs.mean.sum(), logs.gap, "alpha")
        return estimate(cls, alpha)._named(column_names(data))

    def posterior(self, counts: object) -> Self:
        """This belief about the categories' probabilities, updated by how often each was seen.

        Parameters
        ----------
        counts : array_like
            One for each category, along the last axis. Each row gives a belief of its own.

        Returns
        -------
        Dirichlet
            A new one: Dirichlet(alpha + counts).
        """
        # Counts cannot take a shape out of its range.
        updated = object.__new__(type(self))
        alpha = dirichlet_shapes_after(self._alpha, counts)
        updated._alpha = read_only(self._alpha + self._counts(counts) if alpha is None else alpha)
        updated._shape = updated._alpha.shape[:-1]
        return updated._named(self.names)

    def log_evidence(self, counts: object) -> Values:
        """The log probability of one sequence of categories with these counts."""
        # Each category in turn against all later ones is a beta evidence.
        k = self._counts(counts)
        alpha, later = self._alpha, sums_from(self._alpha)[..., 1:]
        if k.size < 100 * k.shape[-1] or k.shape[-1] > 100:
            terms = sequence_log_evidence(k[..., :-1], sums_from(k)[..., :-1], alpha[..., :-1], later)
            return plain(terms.sum(-1))
        # NumPy is slow along a short axis.
        trials, total = k[..., -1].copy(), 0.0
        for i in reversed(range(k.shape[-1] - 1)):
            trials += k[..., i]
            total += sequence_log_evidence(k[..., i], trials, alpha[..., i], later[..., i])
        return total

    def mean(self) -> Floats:
        """The expected probability of each category, which is also that of the next draw."""
        return self._alpha / self._total()

    def var(self) -> Floats:
        """The variance of each category's probability."""
        return variances_of(self._alpha, True)

    def std(self) -> Floats:
        """The standard deviation of each category's probability."""
        variances = self.var()
        if variances.min(initial=1.0) > 1e-300:
            return np.sqrt(variances, out=variances)
        # Each category against all the others is a beta variable.
        others = np.zeros(self._alpha.shape)
        others[..., :-1] += sums_from(self._alpha)[..., 1:]
        others[..., 1:] += self._alpha.cumsum(-1)[..., :-1]
        return formulas.beta_std(self._alpha, others)  # type: ignore[no-any-return]

    def cov(self) -> Floats:
        """The covariance matrix of the probabilities."""
        return covariance_of(self.mean(), 1 / (self._total() + 1), self.var())

    def mode(self) -> Floats:
        """The point of highest density. NaN if every alpha is 1, or any is below 1."""
        excess = self._alpha - 1
        total = row_sums(excess)
        if excess.min(initial=1.0) <= 0:
            total = np.where((excess >= 0).all(-1, keepdims=True) & (total > 0), total, math.nan)
        excess /= total
        return excess

    def entropy(self) -> Values:
        """The differential entropy, in nats."""
        total = self._total()[..., 0]
        parts = row_sums(unit_gamma_entropy(self._alpha))[..., 0] - unit_gamma_entropy(total)
        return plain(parts - (self.event_shape[0] - 1) * special.digamma(total))

    def _total(self) -> Floats:
        return row_sums(self._alpha)

    def _observations(self, value: object, name: str) -> tuple[Array, Shape]:
        array, points = super()._observations(value, name)
        if array.dtype == np.float16:
            # The kernel allows a sum only float32's rounding.
            x = as_floats(array, name)
            total = x.sum(-1, keepdims=True)
            array = x / np.where(abs(total - 1) <= sum_tolerance(array), total, 1.0)
        return array, points

    def _counts(self, counts: object) -> Floats:
        array, points = super()._observations(counts, "counts")
        common_shape(counts=points, parameters=self._shape)
        return as_values(array, "counts", COUNT)  # type: ignore[no-any-return]

    def _parameters(self) -> dict[str, Any]:
        return {"alpha": self._alpha}

    def _log_density(self, x: Values) -> Values:
        return row_log_densities(x, self._alpha, None, self._shape)

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        if not self._shape:
            return rng.dirichlet(self._alpha, size)
        # Gamma(a) is Gamma(a + 1) U^(1 / a), whose logarithm does not underflow for small a.
        shape = (size or ()) + self.event_shape
        logs = (
            np.log(rng.standard_gamma(self._alpha + 1, shape)) - rng.standard_exponential(shape) / self._alpha
        )
        shares = np.exp(logs - logs.max(-1, keepdims=True))
        return shares / shares.sum(-1, keepdims=True)
