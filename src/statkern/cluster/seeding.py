"""Where k-means starts: greedy k-means++, on all rows or on a weighted sample of them."""

import math
from functools import partial
from numbers import Integral
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from statkern._kernels.cluster.direct import residuals
from statkern._kernels.cluster.seeding import choose_seeds
from statkern.cluster.lloyd import Lloyd, Spread, rounded
from statkern.cluster.passes import Census, float_weights, take_census, weight_scale, windows
from statkern.estimator.sources import ArraySource, Part, as_source, finite_matrix
from statkern.input import Array, Floats, as_rng, check_integer, view_of

if TYPE_CHECKING:
    from fractions import Fraction

# A memory map with more values than this is sampled, since k-means++ keeps a coded copy of its rows.
_MOST_MAPPED_VALUES = 1 << 26
_SAMPLE_VALUES = 1 << 21


def as_random_state(value: object) -> "np.random.RandomState":
    """The generator that scikit-learn makes of a seed, so that the same seed gives the same start."""
    if value is None:
        return np.random.RandomState(np.random.get_bit_generator())  # type: ignore[attr-defined]
    if isinstance(value, np.random.RandomState):
        return value
    if isinstance(value, Integral) and 0 <= int(value) < 2**32:
        return np.random.RandomState(int(value))
    return np.random.RandomState(as_rng(value, "random_state").bit_generator)


def check_clusters(n_clusters: int, census: Census, name: str = "n_clusters") -> None:
    if census.counted < n_clusters:
        kind = "rows" if census.counted == census.rows else "rows of positive sample_weight"
        # scikit-learn's estimator checks look for the words in brackets.
        raise ValueError(
            f"{name} is {n_clusters}, but X has only {census.counted} {kind} (n_samples={census.counted})"
        )


class Sample(NamedTuple):
    """Rows to start from, which can all be indexed."""

    rows: Array
    weights: Floats | None

    def points(self, indices: Array) -> Floats:
        return np.array(self.rows[indices], np.float64, order="C")

    def in_memory(self) -> Lloyd:
        return Lloyd(as_source(self.rows, None, self.weights))


def greedy_seeds(
    sample: Sample, count: int, random: "np.random.RandomState", trials: int | None = None
) -> Array:
    trials = trials or 2 + int(math.log(count))
    uniforms, seeds = random.random_sample(1 + (count - 1) * trials), np.empty(count, np.int64)
    scale = 1.0 if sample.weights is None else weight_scale(sample.weights.max())
    choose_seeds(view_of(sample.rows), sample.weights, scale, uniforms, trials, seeds)
    return seeds


def random_seeds(sample: Sample, count: int, random: "np.random.RandomState") -> Array:
    """Different rows, drawn by weight. They repeat only if too few have any."""
    shares = np.ones(len(sample.rows)) if sample.weights is None else sample.weights / sample.weights.max()
    shares /= shares.sum()
    drawn = random.choice(len(shares), min(count, int(np.count_nonzero(shares))), replace=False, p=shares)
    return np.resize(drawn, count)


def _root(value: "Fraction") -> tuple[float, int]:
    """The square root as a factor and a power of two."""
    power = (value.numerator.bit_length() - value.denominator.bit_length()) // 2
    return math.sqrt(value / type(value)(4) ** power), power


def _sample_part(spread: Spread, scale: float, size: float, seed: int, part: Part) -> list[Sample]:
    """Each row is taken with a chance that is half its share of the weight and half that of the inertia.

    Dividing its weight by that chance makes a lightweight coreset (Bachem, Lucic and Krause, 2018).
    """
    rng, taken = np.random.default_rng([seed, part.number]), []
    deviation, power = _root(spread.inertia / spread.weight) if spread.inertia else (1.0, 0)
    for window in windows(part, spread.mean):
        distances = np.empty(len(window.rows))
        residuals(view_of(window.rows), None, 1, spread.mean, None, distances)
        weights = scale * (np.ones_like(distances) if window.weights is None else window.weights)
        with np.errstate(all="ignore"):
            shares = weights / rounded(spread.weight * type(spread.weight)(scale))
            chances = np.minimum(size / 2 * shares * (1 + (np.ldexp(distances, -power) / deviation) ** 2), 1)
        chosen = np.flatnonzero(rng.random(len(chances)) < chances)
        taken.append(Sample(np.asarray(window.rows[chosen]), weights[chosen] / chances[chosen]))
    return taken


def starting_rows(lloyd: Lloyd, clusters: int, random: "np.random.RandomState") -> Sample:
    """All of the source's rows if they are at hand, and otherwise a weighted sample that stands for them."""
    whole = lloyd.source.whole
    if whole is not None and (whole.memo is not None or whole.rows.size <= _MOST_MAPPED_VALUES):
        return Sample(whole.rows, float_weights(whole.weights))
    size = max(40 * clusters, 1000, min(_SAMPLE_VALUES // lloyd.source.columns, 100_000))
    seed, spread = int(random.randint(2**32, dtype=np.uint32)), lloyd.spread
    take = partial(
        _sample_part, spread, lloyd.scale, math.inf if lloyd.census.counted <= size else size, seed
    )
    samples = lloyd.source.reduce(take, list.__add__)
    return Sample(*(np.concatenate(pieces) for pieces in zip(*samples, strict=True)))


def kmeans_plusplus(
    X: object,
    n_clusters: int,
    *,
    sample_weight: object = None,
    x_squared_norms: object = None,
    random_state: object = None,
    n_local_trials: int | None = None,
) -> tuple[Floats, Array]:
    """Choose rows that lie well apart as starting centres, by greedy k-means++.

    Parameters
    ----------
    X : array or table of shape (rows, columns)
    n_clusters : int
        How many rows to choose.
    sample_weight : array of shape (rows,), optional
        How many times each row counts.
    x_squared_norms : ignored
        Distances come from differences, so norms are of no use.
    random_state : int, Generator or RandomState, optional
    n_local_trials : int, optional
        How many candidates are drawn for each centre, of which the best is kept: 2 + log(n_clusters) by
        default. With 1 this is plain k-means++.

    Returns
    -------
    centers : float64 array of shape (n_clusters, columns)
    indices : array of shape (n_clusters,)
        The chosen rows. They repeat only if X has fewer than `n_clusters` different rows.

    Examples
    --------
    >>> centers, indices = stk.kmeans_plusplus([[0], [0], [10], [10]], 2, random_state=0)
    >>> np.sort(centers.ravel())
    array([ 0., 10.])
    """
    count = check_integer(n_clusters, "n_clusters", 1)
    trials = None if n_local_trials is None else check_integer(n_local_trials, "n_local_trials", 1, 10**6)
    random = as_random_state(random_state)
    part = ArraySource(X, None, sample_weight, finite_matrix).whole
    check_clusters(count, take_census(part))
    sample = Sample(part.rows, float_weights(part.weights))
    indices = greedy_seeds(sample, count, random, trials)
    return sample.points(indices), indices
