"""Lloyd's algorithm over any source of rows."""

import math
from functools import cached_property, partial
from operator import add
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from statkern._kernels.cluster.centroids import SUMS_OVERFLOWED, SUMS_WORN, write_means
from statkern.cluster import passes
from statkern.cluster.passes import Request, Window
from statkern.estimator.sources import Source
from statkern.input import Array, Floats

if TYPE_CHECKING:
    from fractions import Fraction

# The default limits of a run.
MAX_ITER, TOL = 300, 1e-4


class Means(NamedTuple):
    """The outcome of one pass."""

    centres: Floats  # that the rows were labelled by
    means: Floats
    weights: Floats  # of the clusters, times the weight scale
    occupied: int  # clusters that have any weight
    moved: bool  # some mean is not the centre that was asked for
    inertia: "Fraction | int"


class Spread(NamedTuple):
    """All rows as one cluster."""

    mean: Floats
    weight: "Fraction"
    inertia: "Fraction | int"


class Run(NamedTuple):
    centres: Floats
    labels: Array | None
    inertia: "Fraction | int"
    iterations: int
    occupied: int  # clusters that have any weight


def rounded(value: "Fraction | int") -> float:
    try:
        return float(value)
    except OverflowError:
        return math.inf


class Lloyd:
    """Runs of k-means on one source."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.census = source.reduce(passes.take_census, passes.merge_censuses)
        self.scale = passes.weight_scale(self.census.heaviest)

    @cached_property
    def spread(self) -> Spread:
        from fractions import Fraction

        whole = self._means(Request(np.zeros((1, self.source.columns)), self.scale))
        inertia = self.source.reduce(partial(passes.measure_inertia, whole.means, self.scale), add)
        return Spread(whole.means, Fraction(whole.weights[0]) / Fraction(self.scale), inertia)

    def run(self, centres: Floats, max_iter: int = MAX_ITER, tol: float = TOL, verbose: bool = False) -> Run:
        """Iterate until the centres' squared shifts add up to `tol` times the mean variance of a column."""
        from fractions import Fraction

        allowed: Fraction | float = tol
        if 0 < tol < math.inf:
            allowed = Fraction(tol) * self.spread.inertia / (self.spread.weight * self.source.columns)
        for iteration in range(max_iter):
            found = self._filled(Request(centres, self.scale, restart=iteration == 0, with_inertia=verbose))
            if verbose:
                print(f"Iteration {iteration}, inertia {rounded(found.inertia)}.")
            centres, earlier = found.means, centres
            if not found.moved or (tol > 0 and _squared_shift(centres, earlier) <= allowed):
                break
        last = self._filled(Request(centres, self.scale, with_inertia=True))
        return Run(last.centres, self._kept_labels(last.centres), last.inertia, iteration + 1, last.occupied)

    def fitted_labels(self, centres: Floats) -> dict[str, Array]:
        """The attribute `labels_`, unless the rows come in parts."""
        if (whole := self.source.whole) is None:
            return {}
        labels = self._kept_labels(centres)
        return {"labels_": passes.nearest_labels(whole.rows, centres) if labels is None else labels}

    def _kept_labels(self, centres: Floats) -> Array | None:
        tracker = self.source.whole and passes.tracker_of(self.source.whole, len(centres))
        return tracker.labels(centres) if tracker else None

    def _means(self, request: Request) -> Means:
        means, weights = np.empty(request.centres.shape), np.empty(len(request.centres))
        step = self.source.reduce(partial(passes.take_step, request), passes.merge_steps)
        trust, occupied, moved = write_means(step.tally, request.centres, means, weights)
        if trust == SUMS_OVERFLOWED:
            self.scale *= 2.0**-70
            return self._means(request._replace(scale=self.scale, restart=False, recount=True))
        # Rows far larger than those that stay can leave a trace in a sum that they have left.
        if trust == SUMS_WORN and step.carried_over:
            return self._means(request._replace(recount=True))
        return Means(request.centres, means, weights, occupied, moved, step.inertia)

    def _filled(self, request: Request) -> Means:
        """A pass in which no cluster is empty, unless every row lies on a centre.

        Empty clusters' centres move to the farthest rows. A centre on a row of its own keeps that row, so
        this ends.
        """
        start = request.centres
        while (found := self._means(request)).occupied < len(request.centres):
            empty = np.flatnonzero(found.weights == 0)
            strays = self.source.reduce(
                partial(passes.find_strays, request.centres, len(empty)),
                partial(passes.merge_strays, len(empty)),
            )
            centres = request.centres.copy()
            centres[empty[: len(strays.points)]] = strays.points
            if np.array_equal(centres, request.centres):
                break
            request = Request(centres, self.scale, with_inertia=request.with_inertia)
        return (
            found if found.centres is start else found._replace(moved=not np.array_equal(found.means, start))
        )


def _squared_shift(centres: Floats, earlier: Floats) -> "Fraction | int":
    return passes.inertia_of(Window(centres, None, np.arange(len(centres), dtype=np.int32)), earlier, 1)
