"""Maximum likelihood for beta mixtures.

EM crawls when components overlap, as those of rates do, so a quasi-Newton method climbs instead. The gradient
is each component's own, with the observations weighted by its share of them. Components are added one at a
time, from several starts, on a thinned sample; the best mixture then climbs on all the data.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from statkern._kernels.bayes.beta_mixtures import climb, height_at
from statkern.distributions import Beta
from statkern.distributions.overdispersion import best_shapes, checked_items
from statkern.distributions.summary import as_sample, counted
from statkern.input import Array, Floats, as_floats, as_weights, check_integer
from statkern.input.parameters import FRACTION, as_values, shape_of

MOST_COMPONENTS = 16
_THINNED = 2048
_SPLITS = 3
_FINALISTS = 3
_NO_GAIN = 1e-13

# A mixture is a point: its rows are the components' log weights, log(a + b) and log(a / b).


def _point(weights: object, a: Floats, b: Floats) -> Floats:
    return np.array([np.log(np.asarray(weights)), np.log(a + b), np.log(a / b)])


def _parameters(point: Floats) -> tuple[Floats, Floats, Floats]:
    shares, size = np.exp(point[0] - point[0].max()), np.exp(point[1])
    return shares / shares.sum(), size / (1 + np.exp(-point[2])), size / (1 + np.exp(point[2]))


class Sample:
    """Observations in columns, with positive weights that sum to 1.

    The rows are successes and trials, or else a rate, its logarithm and that of its complement.
    """

    def __init__(self, columns: Floats, weights: Array | None) -> None:
        shares = np.ones(columns.shape[1]) if weights is None else weights / weights.max()
        kept = shares > 1e-290
        self.columns, self.weights = columns.compress(kept, 1), shares[kept] / shares.sum()

    def rates(self) -> Floats:
        """A guess at each observation's rate, strictly between 0 and 1."""
        first, second, *is_rate = self.columns
        return first if is_rate else (first + 0.5) / (second + 1)  # type: ignore[no-any-return]

    def thinned(self, most: int) -> "Sample":
        """At most so many observations, evenly spaced by weight along the rates, in that order."""
        order = np.argsort(self.rates())
        weights = self.weights[order]
        if len(order) > most:
            marks = np.searchsorted(weights.cumsum(), (np.arange(most) + 0.5) / most)
            kept, repeats = np.unique(marks, return_counts=True)
            order, weights = order[kept], repeats / most
        return Sample(self.columns.take(order, 1), weights)

    def height(self, point: Floats) -> float:
        """The mean log likelihood, less a constant."""
        return height_at(self.columns, self.weights, np.ascontiguousarray(point))

    def metric(self, point: Floats) -> Floats:
        """The inverse of the scores' covariance, under which the likelihood bends about equally each way."""
        scores = np.empty((point.size, len(self.weights)))
        height_at(self.columns, self.weights, point, scores)
        information = np.einsum("in,jn->ij", scores * self.weights, scores)
        # Components that are alike leave some directions flat, along which steps must still be modest.
        diagonal = information.reshape(-1)[:: point.size + 1]
        diagonal += 1e-3 * diagonal + 1e-4
        return np.ascontiguousarray(np.linalg.inv(information))


class _Search:
    """Climbs within limits, which hold the least and the most of each row of a point."""

    def __init__(self, sample: Sample, limits: Floats) -> None:
        self.thinned, self.limits = sample.thinned(_THINNED), limits

    def climb(self, sample: Sample, start: Floats, steps: int, tolerance: float) -> tuple[float, Floats]:
        """The height reached, and where. What is left to gain is about the square of the tolerance."""
        point = np.minimum(np.maximum(start, self.limits[0, :, None]), self.limits[1, :, None], order="C")
        metric = self.thinned.metric(point)
        height = climb(sample.columns, sample.weights, point, metric, self.limits, steps, tolerance)
        point[0] -= point[0].max()
        return height, point

    def grown(self, point: Floats) -> Floats:
        """A likelier mixture with one more component; failing that, this one with its heaviest twice."""
        tried = [self.climb(self.thinned, start, 12, 2e-3) for start in _starts(self.thinned, point)]
        tried.sort(key=lambda found: -found[0])
        climbs = (self.climb(self.thinned, start, 60, 1e-4) for _, start in tried)
        finished = itertools.islice((found for found in climbs if found[0] > -math.inf), _FINALISTS)
        height, best = max(finished, key=lambda found: found[0], default=(-math.inf, point))
        if height > self.thinned.height(point) + _NO_GAIN:
            return best
        return _split(point, int(point[0].argmax()), np.zeros((3, 2)))


def _split(point: Floats, component: int, changes: object) -> Floats:
    """The mixture with two halves of a component in its place, each moved by a column of `changes`."""
    halves = point[:, [component]] - [[math.log(2)], [0], [0]] + np.asarray(changes)
    return np.hstack([np.delete(point, component, 1), halves])


def _matched(sample: Sample, low: float, high: float) -> Floats:
    """A component with the weight, mean and spread of the sorted rates between two quantiles."""
    weights = np.diff(np.clip(np.append(0, sample.weights.cumsum()), low, high)) / (high - low)
    rates = sample.rates()
    mean = min(float((weights * rates).sum()), 1 - 1e-16)
    spread = float((weights * (rates / mean - 1) ** 2).sum())
    size = (1 - mean) / mean / max(spread, 1e-9 * (1 - mean) ** 2)
    return np.log([[high - low], [size], [mean / (1 - mean)]])


def _starts(sample: Sample, point: Floats) -> Iterator[Floats]:
    """Mixtures with one more component."""
    weights, a, b = _parameters(point)
    count = len(weights) + 1
    yield np.hstack([_matched(sample, i / count, (i + 1) / count) for i in range(count)])
    for tail in ((0, 0.03), (0.97, 1)):
        yield np.hstack([_point(weights, a, b), _matched(sample, *tail)])
    widths = np.minimum(np.sqrt(1 / a + 1 / b), 2)
    for i in {*np.argsort(-weights)[: _SPLITS - 1].tolist(), int((weights * widths).argmax())}:
        yield _split(point, i, [[0, 0], [1, 1], [-0.8 * widths[i], 0.8 * widths[i]]])
        yield _split(point, i, [[0, 0], [2, -1], [0, 0]])


def _fit(sample: Sample, single: Beta, count: int, limits: Floats) -> tuple[Floats, Floats, Floats]:
    alone = point = _point([1.0], np.array([single.a]), np.array([single.b]))
    search = _Search(
        sample, np.array([np.minimum(limits[0], alone[:, 0]), np.maximum(limits[1], alone[:, 0])])
    )
    for _ in range(count - 1):
        point = search.grown(point)
    height, summit = search.climb(sample, point, 300, 1e-6)
    if height > sample.height(alone) + _NO_GAIN:
        return _parameters(summit[:, np.argsort(summit[2], kind="stable")])
    return _alike(single, count)


def _alike(single: Beta, count: int) -> tuple[Floats, Floats, Floats]:
    return np.full(count, 1 / count), np.full(count, single.a), np.full(count, single.b)


def fit_to_counts(
    successes: object, trials: object, n_components: int, weights: object
) -> tuple[object, ...]:
    """The weights and shapes of the mixture of highest beta-binomial likelihood."""
    count = check_integer(n_components, "n_components", 1, MOST_COMPONENTS)
    items, total = checked_items(successes, trials, weights, ("successes", "trials"))
    single = Beta(*best_shapes(items, total))
    if count == 1:
        return [1.0], single.a, single.b
    if not (items.successes and items.failures):
        return _alike(single, count)
    sample = Sample(np.array([items.k, items.n]), items.weights)
    # As for one component, the data cannot make a rate more certain than all their trials together do.
    reach = math.log(2 * total + 1)
    return _fit(
        sample, single, count, np.array([[-60, -math.log(total), -reach], [60, math.log(total), reach]])
    )


def fit_to_rates(data: object, n_components: int, weights: object) -> tuple[object, ...]:
    """The weights and shapes of the mixture of highest likelihood in which no component is a spike."""
    count = check_integer(n_components, "n_components", 1, MOST_COMPONENTS)
    rates = as_values(counted(as_sample(data), weights, 0.5), "data", FRACTION)
    if len(shape_of(rates)) != 1:
        raise ValueError(f"data must be a vector of rates, but has shape {shape_of(rates)}")
    single = Beta.fit(rates, weights=weights)
    if count == 1:
        return [1.0], single.a, single.b
    counts: Array
    if weights is None:
        x, counts = np.unique(rates, return_counts=True)
    else:
        x, groups = np.unique(rates, return_inverse=True)
        counts = as_floats(as_weights(weights, "weights", len(rates)), "weights")
        counts = np.bincount(groups, counts / counts.max())
    sample = Sample(np.array([x, np.log(x), np.log1p(-x)]), counts)
    return _fit(sample, single, count, np.array([[-60, -20, -200], [60, 230, 40.0]]))
