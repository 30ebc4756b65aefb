"""Maximum likelihood for the beta-binomial distribution.

At a fixed concentration a + b the likelihood has one peak in the mean, which Newton's method finds. What
remains is a function of the concentration alone. Unequal trials can give that several peaks, so its slope is
scanned over the whole range, and the peaks are compared.
"""

import itertools
import math

import numpy as np

from statkern._kernels.distributions.densities import beta_binomial_logpmf
from statkern._kernels.distributions.likelihoods import sum_beta_binomial_scores
from statkern.distributions.base import SHAPE
from statkern.distributions.search import positive_root
from statkern.distributions.sufficient import partial_sums
from statkern.distributions.summary import counted
from statkern.input import Floats, as_floats, as_weights, check_real, view_of
from statkern.input.parameters import as_counts, check_aligned
from statkern.labels import Counts

# Beyond this many times the most trials of an item, the distribution cannot be told from a binomial one.
_FARTHEST = 1e6
_LEAST_SHAPE = 1e-30
_WORTH_MERGING = 1000


def count_scores(
    k: Floats, n: Floats, weights: Floats | None, unit: float, a: float, b: float
) -> tuple[float, float, float, float]:
    """Slopes in log(a + b) and log(a / b); minus the curvature in the second; the mixed derivative."""
    totals = partial_sums(len(k), 1)
    counts = None if weights is None else view_of(weights)
    sum_beta_binomial_scores(view_of(k), view_of(n), counts, unit, np.array([a, b]), totals)
    along, across, bend_a, bend_b = totals.sum(0)[0].tolist()
    h = a * (b / (a + b))
    return along, h * across, h * h * (bend_a + bend_b), h * (b * bend_b - a * bend_a)


class _Items:
    """Counts with at least one trial and a positive weight, and the derivatives of their log likelihood."""

    def __init__(self, k: Floats, n: Floats, weights: Floats | None) -> None:
        self.k, self.n, self.weights = k, n, weights
        self.unit = 1.0 if weights is None else float(weights.max())
        self.successes, self.failures = self._total(k), self._total(n - k)
        self.log_odds = math.log(self.successes / self.failures) if self.successes and self.failures else 0.0
        self._best_log_odds: dict[float, float] = {}

    def _total(self, values: Floats) -> float:
        return float((values if self.weights is None else values * (self.weights / self.unit)).sum())

    def log_likelihood(self, shapes: tuple[float, float]) -> float:
        return self._total(beta_binomial_logpmf(self.k, self.n, *shapes))

    def scores(self, a: float, b: float) -> tuple[float, float, float, float]:
        return count_scores(self.k, self.n, self.weights, self.unit, a, b)

    def shapes(self, concentration: float) -> tuple[float, float]:
        odds = math.exp(self.log_odds)
        return concentration * (odds / (1 + odds)), concentration / (1 + odds)

    def profile_slope(self, concentration: float, tolerance: float = 1e-9, share: float = 1e-3) -> float:
        """The slope in log(a + b) at the best mean, which is left in `log_odds`.

        It stops when the log odds are within `tolerance`, or the slope is within this `share` of itself.
        """
        low, high, at = -math.inf, math.inf, math.log(concentration)
        if self._best_log_odds:
            known, log_odds = np.array(sorted(self._best_log_odds.items())).T
            self.log_odds = float(np.interp(at, known, log_odds))
        for _ in range(200):
            along, across, bend, mixed = self.scores(*self.shapes(concentration))
            low, high = (self.log_odds, high) if across > 0 else (low, self.log_odds)
            step = min(max(across / bend, -2.0), 2.0) if bend > 0 else math.copysign(2.0, across)
            # What the linear correction misses: the second-order term, and the rough derivatives' error.
            error = bend * step * step + 0.01 * abs(mixed * step) if abs(step) < 0.5 else math.inf
            done = abs(step) <= tolerance or error < share * abs(along + mixed * step)
            if not done and not low < self.log_odds + step < high:
                step = (low + high) / 2 - self.log_odds
            self.log_odds += step
            if done or abs(step) <= tolerance:
                break
        self._best_log_odds[at] = self.log_odds
        return along + mixed * step

    def best_at(self, concentration: float) -> tuple[float, float]:
        self.profile_slope(concentration, 1e-11, 0.0)
        return self.shapes(concentration)

    def peaks(self, least: float, most: float) -> list[float]:
        """The concentrations at which the profile likelihood has a local maximum, the two limits included."""
        steps = math.ceil(math.log(max(float(self.n.max()) * 400, 1.0), 6))
        grid = [s for s in (0.25 * 6.0**step for step in range(steps)) if least < s < most] + [most]
        rising = [self.profile_slope(s, 1e-4, 0.2) > 0 for s in grid]
        found = [] if rising[0] else [positive_root(self.profile_slope, grid[0], least, most)]
        for (low, up), (high, still_up) in itertools.pairwise(zip(grid, rising, strict=True)):
            if up and not still_up:
                found.append(positive_root(self.profile_slope, math.sqrt(low * high), low, high))
        return [*found, most] if rising[-1] else found


def fit_beta_binomial(
    successes: object,
    trials: object,
    weights: object = None,
    *,
    a: object = None,
    b: object = None,
    start: tuple[float, float] | None = None,
    max_concentration: float | None = None,
    names: tuple[str, str] = ("successes", "trials"),
) -> tuple[float, float]:
    """The shapes (a, b) of highest likelihood, which are always positive and finite.

    Where the likelihood has no finite maximum, with N the total number of trials: counts with no
    overdispersion give the pooled rate and a + b = N; no successes at all give (1/2, N + 1/2); counts that
    are each all or nothing give a + b = 1 / N. In N, a positive weight below 1 counts as 1.

    Parameters
    ----------
    successes, trials, weights : array_like
        A value for each item. One number of trials may serve all.
    a, b : float, optional
        A shape that stays fixed.
    start : (float, float), optional
        Shapes near the answer, as in a step of EM. The peak nearest to them is taken, with no scan.
    max_concentration : float, optional
        A limit on a + b, when neither is fixed.
    names : (str, str)
        What error messages call the counts.
    """
    items, total = checked_items(successes, trials, weights, names)
    if a is not None or b is not None:
        a, b = (None if x is None else check_real(x, name, *SHAPE[1:3]) for x, name in ((a, "a"), (b, "b")))
        return _fit_one_shape(items, total, a, b)
    pooled = total if max_concentration is None else max_concentration
    if not (items.successes and items.failures):
        rest = min(total + 0.5, max(pooled, 1.0) - 0.5 if max_concentration else math.inf)
        return (rest, 0.5) if items.successes else (0.5, rest)
    if items.n.max() == 1:
        return items.shapes(pooled)
    if not ((items.k > 0) & (items.k < items.n)).any():
        return items.best_at(1 / total)
    most = min(_FARTHEST * float(items.n.max()), max_concentration or math.inf)
    if start is None:
        peaks = items.peaks(_LEAST_SHAPE, most)
    else:
        items.log_odds = math.log(start[0] / start[1])
        peaks = [positive_root(items.profile_slope, sum(start), _LEAST_SHAPE, most)]
    best = peaks[0] if len(peaks) == 1 else max(peaks, key=lambda s: items.log_likelihood(items.best_at(s)))
    if best == most and max_concentration is None:
        # The likelihood rises towards that of the binomial distribution with the pooled rate.
        items.log_odds = math.log(items.successes / items.failures)
        return items.shapes(total)
    return items.best_at(pooled if best == most else best)


def checked_items(
    successes: object, trials: object, weights: object, names: tuple[str, str]
) -> tuple[_Items, float]:
    if weights is not None:
        check_aligned(successes, trials, names)
        given = as_floats(successes, names[0]), as_floats(trials, names[1])
        successes, trials = (counted(x, weights, 0) if x.size > 1 else x for x in given)
    k, n = np.broadcast_arrays(*map(np.atleast_1d, as_counts(successes, trials, names)))
    if k.ndim != 1:
        raise ValueError(f"{' and '.join(names)} must have one value for each item, but have shape {k.shape}")
    w = None if weights is None else as_floats(as_weights(weights, "weights", len(k)), "weights")
    kept = n > 0 if w is None else (n > 0) & (w > 0)
    if not kept.any():
        raise ValueError(f"{names[1]} must hold at least one trial of positive weight")
    if not kept.all():
        k, n, w = k[kept], n[kept], None if w is None else w[kept]
    with np.errstate(over="ignore"):
        total = float((n if w is None else n * np.maximum(w, 1)).sum())
    return _Items(*_merge_equal(k, n, w)), min(total, 1e100)


def _merge_equal(k: Floats, n: Floats, weights: Floats | None) -> tuple[Floats, Floats, Floats | None]:
    """Items with the same counts as one item of their total weight. Most counts of clicks repeat."""
    if len(k) < _WORTH_MERGING or (base := float(k.max()) + 1) * (float(n.max()) + 1) > 2.0**62:
        return k, n, weights
    keys = n.astype(np.int64) * int(base) + k.astype(np.int64)
    if weights is None:
        keys, counts = np.unique(keys, return_counts=True)
    else:
        tally = Counts().update(keys, weights / weights.max())
        keys, counts = tally.labels, tally.counts
    trials, successes = np.divmod(keys, int(base))
    return successes.astype(np.float64), trials.astype(np.float64), counts.astype(np.float64)


def _fit_one_shape(items: _Items, total: float, a: float | None, b: float | None) -> tuple[float, float]:
    if a is not None and b is not None:
        return a, b
    if a is not None:
        return _fit_one_shape(_Items(items.n - items.k, items.n, items.weights), total, None, a)[::-1]
    assert b is not None
    if not (items.successes and items.failures):
        # The mean goes to where half a trial of the missing kind would put it.
        return b * (2 * total + 1) ** (1 if items.successes else -1), b

    def slope(a: float) -> float:
        along, across, _, _ = items.scores(a, b)
        return a / (a + b) * along + across

    return positive_root(slope, b * items.successes / items.failures, 1e-140, SHAPE.highest), b
