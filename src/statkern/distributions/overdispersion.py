"""Maximum likelihood for the beta-binomial distribution.

At a fixed concentration a + b the likelihood has one peak in the mean, which Newton's method finds. What
remains is a function of the concentration alone. Unequal trials can give that several peaks, so its slope is
scanned over the whole range, and the peaks are compared.
"""

import bisect
import itertools
import math

import numpy as np

from statkern._kernels.distributions.densities import beta_binomial_logpmf
from statkern._kernels.distributions.likelihoods import count_slopes, profile_slope
from statkern.distributions.base import SHAPE
from statkern.distributions.search import positive_root
from statkern.distributions.summary import counted
from statkern.input import Array, Floats, as_floats, as_weights, check_real, view_of
from statkern.input.parameters import as_counts, check_aligned
from statkern.labels import Counts

# Beyond this many times the most trials of an item, the distribution cannot be told from a binomial one.
_FARTHEST = 1e6
_LEAST_SHAPE = 1e-30
_WORTH_MERGING = 1000
_SCOUTS = 4096


class _Items:
    """Counts with at least one trial and a positive weight, and the derivatives of their log likelihood."""

    def __init__(self, k: Floats, n: Floats, weights: Floats | None) -> None:
        self.k, self.n, self.weights = k, n, weights
        self.unit = 1.0 if weights is None else float(weights.max())
        self.successes, self.failures = self._total(k), self._total(n - k)
        self.log_odds = math.log(self.successes / self.failures) if self.successes and self.failures else 0.0
        self._views = view_of(k), view_of(n), None if weights is None else view_of(weights), self.unit
        # Pairs of log(a + b) and the best log odds there, in order.
        self._ridge: list[tuple[float, float]] = []

    def _total(self, values: Floats) -> float:
        return float((values if self.weights is None else values * (self.weights / self.unit)).sum())

    def log_likelihood(self, shapes: tuple[float, float]) -> float:
        return self._total(beta_binomial_logpmf(self.k, self.n, *shapes))

    def slopes(self, a: float, b: float) -> tuple[float, float]:
        return count_slopes(*self._views, a, b)

    def shapes(self, concentration: float) -> tuple[float, float]:
        odds = math.exp(self.log_odds)
        return concentration * (odds / (1 + odds)), concentration / (1 + odds)

    def profile_slope(self, concentration: float, tolerance: float = 1e-9, share: float = 1e-3) -> float:
        """The slope in log(a + b) at the best mean, which is left in `log_odds`.

        It stops when the log odds are within `tolerance`, or the slope is within this `share` of itself.
        """
        at, ridge = math.log(concentration), self._ridge
        if ridge:
            place = bisect.bisect_left(ridge, (at, -math.inf))
            (left, first), (right, last) = ridge[max(place - 1, 0)], ridge[min(place, len(ridge) - 1)]
            self.log_odds = first + (last - first) * (at - left) / (right - left) if left < right else first
        slope, self.log_odds = profile_slope(*self._views, concentration, self.log_odds, tolerance, share)
        place = bisect.bisect_left(ridge, (at, -math.inf))
        ridge[place : bisect.bisect_left(ridge, (at, math.inf))] = [(at, self.log_odds)]
        return slope

    def best_at(self, concentration: float) -> tuple[float, float]:
        self.profile_slope(concentration, 1e-11, 0.0)
        return self.shapes(concentration)

    def peaks(self, least: float, most: float) -> list[float]:
        """The concentrations at which the profile likelihood has a local maximum, the two limits included."""
        steps = math.ceil(math.log(max(float(self.n.max()) * 400, 1.0), 6))
        grid = [s for s in (0.25 * 6.0**step for step in range(steps)) if least < s < most] + [most]
        hints = self._scout(least, most) if len(self.k) >= 16 * _SCOUTS else []
        rising = [self.profile_slope(s, 1e-4, 0.2) > 0 for s in grid]
        found = [] if rising[0] else [positive_root(self.profile_slope, grid[0], least, most)]
        for (low, up), (high, still_up) in itertools.pairwise(zip(grid, rising, strict=True)):
            if up and not still_up:
                near = ((hint, 1.04) for hint in hints if low < hint < high)
                start, factor = next(near, (math.sqrt(low * high), 2.0))
                found.append(positive_root(self.profile_slope, start, low, high, factor))
        return [*found, most] if rising[-1] else found

    def _scout(self, least: float, most: float) -> list[float]:
        """The peaks of a few of the items. They and their ridge only say where searches start."""
        few = slice(None, None, len(self.k) // _SCOUTS)
        scouts = _Items(self.k[few], self.n[few], None if self.weights is None else self.weights[few])
        if not (scouts.successes and scouts.failures and ((scouts.k > 0) & (scouts.k < scouts.n)).any()):
            return []
        peaks, self._ridge = scouts.peaks(least, most), scouts._ridge
        # Its points about a peak would outlast the better ones that all the items give.
        self._ridge = [(at, y) for at, y in self._ridge if all(abs(at - math.log(s)) > 1 for s in peaks)]
        return peaks


def fit_beta_binomial(
    successes: object,
    trials: object,
    weights: object = None,
    *,
    a: object = None,
    b: object = None,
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
    names : (str, str)
        What error messages call the counts.
    """
    items, total = checked_items(successes, trials, weights, names)
    if a is not None or b is not None:
        a, b = (None if x is None else check_real(x, name, *SHAPE[1:3]) for x, name in ((a, "a"), (b, "b")))
        return _fit_one_shape(items, total, a, b)
    return best_shapes(items, total)


def best_shapes(items: _Items, total: float) -> tuple[float, float]:
    """`fit_beta_binomial`, for what `checked_items` gives."""
    if not (items.successes and items.failures):
        return (total + 0.5, 0.5) if items.successes else (0.5, total + 0.5)
    if items.n.max() == 1:
        return items.shapes(total)
    if not ((items.k > 0) & (items.k < items.n)).any():
        return items.best_at(1 / total)
    most = _FARTHEST * float(items.n.max())
    peaks = items.peaks(_LEAST_SHAPE, most)
    best = peaks[0] if len(peaks) == 1 else max(peaks, key=lambda s: items.log_likelihood(items.best_at(s)))
    if best == most:
        # The likelihood rises towards that of the binomial distribution with the pooled rate.
        items.log_odds = math.log(items.successes / items.failures)
        return items.shapes(total)
    return items.best_at(best)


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

    def keys_of(step: int) -> Array:
        return n[::step].astype(np.int64) * int(base) + k[::step].astype(np.int64)

    few = np.sort(keys_of(max(len(k) // _SCOUTS, 1)))
    # Two of a few are equal about as often as any two. If an item has under one twin, sorting would not pay.
    if 2 * np.count_nonzero(few[1:] == few[:-1]) * len(k) < len(few) ** 2 and len(few) < len(k) // 8:
        return k, n, weights
    if weights is None:
        keys, counts = np.unique(keys_of(1), return_counts=True)
    else:
        tally = Counts().update(keys_of(1), weights / weights.max())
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
        along, across = items.slopes(a, b)
        return a / (a + b) * along + across

    return positive_root(slope, b * items.successes / items.failures, 1e-140, SHAPE.highest), b
