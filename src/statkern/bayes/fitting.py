"""Maximum likelihood for beta mixtures.

EM crawls when components overlap, as those of rates do, so a quasi-Newton method climbs instead. The gradient
is each component's own, with the observations weighted by its share of them. Components are added one at a
time, from several starts, on a thinned sample; the best mixture then climbs on all the data.
"""

import itertools
import math
from collections.abc import Iterator

import numpy as np

from statkern.bayes.samples import CountSample, RateSample, Sample
from statkern.distributions import Beta
from statkern.distributions.overdispersion import checked_items
from statkern.distributions.summary import as_sample, counted
from statkern.input import Floats, as_floats, as_weights, check_integer
from statkern.input.blocks import BLOCK_VALUES
from statkern.input.parameters import FRACTION, as_values, shape_of

MOST_COMPONENTS = 16
_THINNED = 2048
_SPLITS = 3
_FINALISTS = 2
_NO_GAIN = 1e-13

# A mixture is a point: its rows are the components' log weights, log(a + b) and log(a / b).


def _point(weights: object, a: Floats, b: Floats) -> Floats:
    return np.array([np.log(np.asarray(weights)), np.log(a + b), np.log(a / b)])


def _parameters(point: Floats) -> tuple[Floats, Floats, Floats]:
    shares, size = np.exp(point[0] - point[0].max()), np.exp(point[1])
    return shares / shares.sum(), size / (1 + np.exp(-point[2])), size / (1 + np.exp(point[2]))


def _blocks(sample: Sample, point: Floats) -> Iterator[tuple[Floats, float, Floats]]:
    """Each block of observations, its log likelihood, and its weights as the components share them."""
    weights, a, b = (x[:, None] for x in _parameters(point))
    for start in range(0, len(sample.weights), BLOCK_VALUES):
        block, counts = (x[..., start : start + BLOCK_VALUES] for x in (sample.columns, sample.weights))
        shares = sample.log_densities(block, a, b)
        shares += np.log(weights)
        largest = shares.max(0)
        shares -= largest
        total = np.exp(shares, out=shares).sum(0)
        shares *= counts / total
        yield block, float((counts * (largest + np.log(total))).sum()), shares


def _survey(sample: Sample, point: Floats) -> tuple[float, Floats]:
    """The mean log likelihood and its gradient."""
    weights, a, b = _parameters(point)
    height, sums = 0.0, np.zeros((len(a), 3))
    for block, log_likelihood, shares in _blocks(sample, point):
        height += log_likelihood
        for row, counts, *shapes in zip(sums, shares, a.tolist(), b.tolist(), strict=True):
            row += counts.sum(), *sample.scores(block, counts, *shapes)
    sums[:, 0] -= weights
    return height, sums.T


def _natural_axes(thinned: Sample, point: Floats) -> Floats:
    """Directions along which the likelihood bends about equally, since they whiten the scores."""
    nudge = 1e-6
    _, a, b = _parameters(point)
    logs = thinned.log_densities(thinned.columns, a[:, None], b[:, None])
    ((_, _, shares),) = _blocks(thinned, point)
    shares /= thinned.weights
    scores = [shares - _parameters(point)[0][:, None]]
    for change in np.eye(3)[1:, :, None] * nudge:
        _, a, b = _parameters(point + change)
        scores.append(
            shares * (thinned.log_densities(thinned.columns, a[:, None], b[:, None]) - logs) / nudge
        )
    rows = np.concatenate(scores)
    information = np.einsum("in,jn->ij", rows * thinned.weights, rows)
    # Components that are alike leave some directions flat, along which steps must still be modest.
    information += np.diag(1e-3 * information.diagonal() + 1e-4)
    return np.linalg.inv(np.linalg.cholesky(information)).T


class _Search:
    """Climbs within limits, which hold the least and the most of each row of a point."""

    def __init__(self, sample: Sample, limits: Floats) -> None:
        self.thinned, (self.least, self.most) = sample.thinned(_THINNED), limits[..., None]

    def climb(self, sample: Sample, start: Floats, steps: int, tolerance: float) -> tuple[float, Floats]:
        """The height reached, and where. What is left to gain is about the square of the tolerance."""
        from scipy.optimize import minimize

        start = np.clip(start, self.least, self.most)
        axes = _natural_axes(self.thinned, start)

        def descent(move: Floats) -> tuple[float, Floats]:
            free = start + (axes @ move).reshape(start.shape)
            point = np.clip(free, self.least, self.most)
            height, slopes = _survey(sample, point)
            return -height, -(slopes * (point == free)).ravel() @ axes

        found = minimize(
            descent,
            np.zeros(start.size),
            jac=True,
            method="BFGS",
            options={"maxiter": steps, "gtol": tolerance},
        )
        point = np.clip(start + (axes @ found.x).reshape(start.shape), self.least, self.most)
        point[0] -= point[0].max()
        return -math.inf if sample.HAS_POLES and _has_spike(sample, point) else -float(found.fun), point

    def grown(self, point: Floats) -> Floats:
        """A likelier mixture with one more component; failing that, this one with its heaviest twice."""
        tried = [self.climb(self.thinned, start, 8, 2e-3) for start in _starts(self.thinned, point)]
        tried.sort(key=lambda found: -found[0])
        climbs = (self.climb(self.thinned, start, 60, 1e-4) for _, start in tried)
        finished = itertools.islice((found for found in climbs if found[0] > -math.inf), _FINALISTS)
        height, best = max(finished, key=lambda found: found[0], default=(-math.inf, point))
        if height > _survey(self.thinned, point)[0] + _NO_GAIN:
            return best
        return _split(point, int(point[0].argmax()), np.zeros((3, 2)))


def _has_spike(sample: Sample, point: Floats) -> bool:
    """Whether a component has closed in on one or two values, which can give any likelihood at all."""
    found = np.array([(shares.max(1), shares.sum(1)) for *_, shares in _blocks(sample, point)])
    return bool((found[:, 0].max(0) > 0.4 * found[:, 1].sum(0)).any())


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
    if height > _survey(sample, alone)[0] + _NO_GAIN:
        return _parameters(summit[:, np.argsort(summit[2], kind="stable")])
    return _alike(single, count)


def _alike(single: Beta, count: int) -> tuple[Floats, Floats, Floats]:
    return np.full(count, 1 / count), np.full(count, single.a), np.full(count, single.b)


def fit_to_counts(
    successes: object, trials: object, n_components: int, weights: object
) -> tuple[object, ...]:
    """The weights and shapes of the mixture of highest beta-binomial likelihood."""
    count = check_integer(n_components, "n_components", 1, MOST_COMPONENTS)
    single = Beta.fit_counts(successes, trials, weights=weights)
    if count == 1:
        return [1.0], single.a, single.b
    items, total = checked_items(successes, trials, weights, ("successes", "trials"))
    if not (items.successes and items.failures):
        return _alike(single, count)
    sample = CountSample(np.array([items.k, items.n]), items.weights)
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
    counts = None if weights is None else as_floats(as_weights(weights, "weights", len(rates)), "weights")
    distinct, groups = np.unique(rates, return_inverse=True)
    sample = RateSample(
        distinct[None], np.bincount(groups, None if counts is None else counts / counts.max())
    )
    return _fit(sample, single, count, np.array([[-60, -20, -200], [60, 230, 40.0]]))
