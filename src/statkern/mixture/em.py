"""Expectation-maximisation over any source of rows: the pass, and the loop around it."""

from collections.abc import Callable
from functools import partial
from operator import iadd
from typing import Generic, NamedTuple, TypeVar

import numpy as np

from statkern._kernels.mixture.expectation import ORDERS
from statkern.cluster.lloyd import Lloyd
from statkern.estimator.sources import Part, Source
from statkern.input import Floats, view_of
from statkern.mixture.densities import Density, scorer_of
from statkern.moments import Moments

Parameters = TypeVar("Parameters")

# Which moments a pass takes. POOLED is one matrix of products for all components.
MEANS, SQUARES, PRODUCTS, POOLED = (ORDERS[name] for name in ("means", "squares", "products", "pooled"))

# Variances, floors and precisions must all fit in float64.
_LEAST_DEVIATION, _MOST_DEVIATION = 1e-140, 1e140
# Responsibilities below this times a component's last share are left out of its sums.
_NEGLIGIBLE = 2.0**-66
# A pass is repeated if a variance is this many times less than the moment that it was taken from, or a
# share than the one that chose its cutoff.
_MOST_LOSS = 2.0**10
_MOST_REPEATS = 4
_LEAST_MASS = 1e-280
_WINDOW_VALUES = 1 << 18
EPSILON = 2.0**-52


class Request(NamedTuple):
    """What a pass asks of each part."""

    density: Density
    order: int
    centres: Floats  # that the moments are about; for POOLED, one more
    cutoffs: Floats
    scale: float  # of the weights
    seed: int | None  # of random responsibilities, in place of the density's


def take_sums(request: Request, part: Part) -> Floats:
    """The sum of log densities, then the masses, first and second moments. Tallies merge by adding."""
    density, order, centres, cutoffs, scale, seed = request
    count, columns = centres.shape
    seconds = {MEANS: 0, SQUARES: count, PRODUCTS: centres.size, POOLED: columns}[order] * columns
    tally = np.zeros(1 + count + centres.size + seconds)
    scorer = scorer_of(density)
    if seed is None:
        weights = None if part.weights is None else view_of(part.weights)
        scorer.step(view_of(part.rows), weights, scale, None, order, centres, cutoffs, tally)
        return tally
    rng, step = np.random.default_rng([seed, part.number]), _WINDOW_VALUES // len(cutoffs) + 1
    for first in range(0, len(part.rows), step):
        rows = part.rows[first : first + step]
        weights = None if part.weights is None else view_of(part.weights[first : first + step])
        given = view_of(1 - rng.random((len(rows), len(cutoffs))))
        scorer.step(view_of(rows), weights, scale, given, order, centres, cutoffs, tally)
    return tally


def _take_spread(part: Part) -> Moments:
    return Moments().update(part.rows, part.weights)


class Estimates(NamedTuple):
    """The outcome of a pass. A component that took no rows keeps its mean, and has no variance."""

    score: float  # the mean log density
    shares: Floats
    means: Floats
    # Each component's variances or covariance matrix, or the one matrix of a POOLED pass.
    scatter: Floats

    @property
    def variances(self) -> Floats:
        return self.scatter if self.scatter.ndim == 2 else self.scatter.diagonal(0, 1, 2)

    def within(self) -> Floats:
        """Each column's variance within the components, without what is only the means' rounding."""
        real = np.sqrt(np.maximum(self.variances, 0)) > EPSILON * abs(self.means)
        pooled: Floats = (self.shares[:, None] * self.variances * real).sum(0)
        return pooled


class Passes:
    """EM passes over one source."""

    def __init__(self, source: Source, *, by_column: bool) -> None:
        """Unless `by_column`, only the widest column's variance has to be within range."""
        self.source, self.lloyd = source, Lloyd(source)
        spread = source.reduce(_take_spread, Moments.merge)
        self.mean, deviations = np.asarray(spread.mean()), np.asarray(spread.std())
        for column in range(source.columns) if by_column else [int(deviations.argmax())]:
            if deviations[column] and not _LEAST_DEVIATION <= deviations[column] <= _MOST_DEVIATION:
                raise ValueError(
                    f"column {column} of X has a standard deviation of {deviations[column]:.3g}, but it must "
                    f"be 0 or from {_LEAST_DEVIATION} to {_MOST_DEVIATION} for float64 to hold variances"
                )
        self.variances: Floats = deviations**2
        self._pooling_holds = True

    def estimate(
        self,
        density: Density,
        order: int,
        means: Floats,
        shares: Floats | None = None,
        *,
        slack: Floats | float = 0.0,
        seed: int | None = None,
    ) -> Estimates:
        """One E and M step, with moments about `means`.

        `shares` are the components' last ones, if known. No variance will be left below `slack`, so smaller
        ones need not be resolved.
        """
        expected = np.zeros(len(means)) if shares is None else shares
        for repeat in range(_MOST_REPEATS):
            taken = PRODUCTS if order == POOLED and not self._pooling_holds else order
            centres = np.concatenate([means, self.mean[None]]) if taken == POOLED else means
            request = Request(density, taken, centres, expected * _NEGLIGIBLE, self.lloyd.scale, seed)
            with np.errstate(all="ignore"):
                found, shifts = _estimates(request, self.source.reduce(partial(take_sums, request), iadd))
                most = _MOST_LOSS * np.maximum(found.variances, slack)
                sound = order == MEANS or bool(
                    ((shifts * shifts <= most) | (found.means == means)).all() and np.isfinite(most).all()
                )
                if taken == POOLED and (sound or repeat):
                    # Pooled products are about the mean of all rows, so they include the gaps between means.
                    between = (found.shares[:, None] * np.square(found.means - self.mean)).sum(0)
                    self._pooling_holds = bool((between <= most).all())
                    sound &= self._pooling_holds
            if sound and (found.shares * _MOST_LOSS >= expected).all():
                break
            means, expected = found.means, np.zeros(len(means))
        if not (np.isfinite(found.means).all() and np.isfinite(found.scatter).all()):
            raise ValueError(
                "X has rows so far from the components' means that their moments overflow float64"
            )
        if order == POOLED and taken == PRODUCTS:
            return found._replace(scatter=np.einsum("k,kij->ij", found.shares, found.scatter)[None])
        return found


def _estimates(request: Request, tally: Floats) -> tuple[Estimates, Floats]:
    """What the sums say, and how far that moves each mean."""
    order, centres = request.order, request.centres
    count, columns = centres.shape
    components = len(request.cutoffs)
    masses, seconds = tally[1 : 1 + count], tally[1 + count + centres.size :]
    masses = np.where(masses > _LEAST_MASS, masses, 0)
    total = masses[:components].sum()
    divisors = np.where(masses, masses, np.inf)[:, None]
    shifts = tally[1 + count : 1 + count + centres.size].reshape(count, columns) / divisors
    shares, means = masses[:components] / total, centres[:components] + shifts[:components]
    if order == MEANS:
        return Estimates(float(tally[0] / total), shares, means, means[:0]), shifts
    if order == SQUARES:
        scatter = seconds.reshape(count, columns) / divisors - shifts * shifts
    else:
        scatter = seconds.reshape(-1, columns, columns)
        scatter = np.where(np.tri(columns, dtype=bool), scatter.transpose(0, 2, 1), scatter)
        if order == PRODUCTS:
            scatter /= divisors[:, :, None]
            scatter -= shifts[:, :, None] * shifts[:, None, :]
        else:
            offsets = ((centres[:-1] - centres[-1]) + shifts[:-1]) * np.sqrt(shares)[:, None]
            scatter = scatter / total - np.einsum("ki,kj->ij", offsets, offsets)
    return Estimates(float(tally[0] / total), shares, means, scatter), shifts[:components]


class Run(NamedTuple, Generic[Parameters]):
    parameters: Parameters
    scores: list[float]  # before each iteration
    converged: bool


def iterate(
    update: Callable[[Parameters], tuple[Parameters, float]],
    settled: Callable[[Parameters, Parameters, list[float]], bool],
    parameters: Parameters,
    max_iter: int,
    report_every: int,
) -> Run[Parameters]:
    """Update until `settled(earlier, parameters, scores)`. With `report_every` 0, nothing is printed."""
    scores: list[float] = []
    while len(scores) < max_iter:
        earlier = parameters
        parameters, score = update(earlier)
        scores.append(score)
        if report_every and len(scores) % report_every == 0:
            print(f"Iteration {len(scores)}, objective {score:.6g}.")
        if settled(earlier, parameters, scores):
            return Run(parameters, scores, True)
    return Run(parameters, scores, False)
