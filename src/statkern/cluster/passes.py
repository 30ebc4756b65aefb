"""The passes of a k-means fit: for each, a summary of one part's rows and the merge of two summaries."""

import math
from collections.abc import Iterator
from functools import reduce
from operator import add
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from statkern._kernels.cluster import centroids
from statkern._kernels.cluster.direct import residuals
from statkern._kernels.cluster.labelling import label
from statkern.cluster.tracking import Tracker
from statkern.estimator.sources import Part
from statkern.input import Array, Floats, check_finite, view_of

if TYPE_CHECKING:
    from fractions import Fraction

_WINDOW_VALUES = 1 << 23


class Window(NamedTuple):
    """Few enough of a part's rows that some values for each take little room."""

    rows: Array
    weights: Floats | None
    labels: Array | None  # None if there is one centre


def float_weights(weights: Array | None) -> Floats | None:
    return None if weights is None else np.require(weights, np.float64, ["C", "A", "E"])


def weight_scale(heaviest: float) -> float:
    """The power of two that brings the heaviest weight near 1, so that weighted sums stay in range."""
    return math.ldexp(1, min(max(1 - math.frexp(heaviest)[1], -1000), 1000))


def nearest_labels(rows: Array, centres: Floats, whole: Array | None = None) -> Array:
    """Refuses rows that are not finite, by their place in the `whole` that they are a part of."""
    view, labels = view_of(rows), np.empty(len(rows), np.int32)
    if not label(view, centres, labels, True):
        check_finite(rows if whole is None else whole, "X")
        label(view, centres, labels, False)
    return labels


def tracker_of(part: Part, clusters: int) -> Tracker | None:
    if part.memo is None or clusters == 1:
        return None
    if "kmeans" not in part.memo or part.memo["kmeans"][0] != clusters:
        part.memo["kmeans"] = clusters, Tracker(view_of(part.rows), float_weights(part.weights), clusters)
    tracker: Tracker = part.memo["kmeans"][1]
    return tracker


def windows(part: Part, centres: Floats) -> Iterator[Window]:
    tracker = tracker_of(part, len(centres))
    known = None if tracker is None else tracker.labels(centres)
    step = max(_WINDOW_VALUES // max(centres.shape[1], 16), 4096)
    for first in range(0, len(part.rows), step):
        span = slice(first, first + step)
        rows = part.rows[span] if len(part.rows) > step else part.rows
        labels = None if known is None else known[span]
        if labels is None and len(centres) > 1:
            labels = nearest_labels(rows, centres, part.rows)
        yield Window(rows, None if part.weights is None else float_weights(part.weights[span]), labels)


def inertia_of(window: Window, centres: Floats, scale: float) -> "Fraction | int":
    """The window's weighted sum of squared distances, as a number that neither overflows nor underflows."""
    from fractions import Fraction

    totals = residuals(view_of(window.rows), window.weights, scale, centres, window.labels)
    unit = 64 if window.weights is None else 65 - math.frexp(scale)[1]
    inertia: Fraction | int = 0
    for band, total in enumerate(totals, -1):
        if total:
            (top, bottom), power = total.as_integer_ratio(), unit + 1200 * band
            term = Fraction(top << max(power, 0), bottom << max(-power, 0))
            inertia = inertia + term if inertia else term
    return inertia


class Census(NamedTuple):
    rows: int
    counted: int  # rows of positive weight
    heaviest: float


def take_census(part: Part) -> Census:
    if part.weights is None:
        return Census(len(part.rows), len(part.rows), 1.0)
    weights = np.asarray(part.weights)
    return Census(len(part.rows), int(np.count_nonzero(weights)), float(weights.max()))


def merge_censuses(first: Census, second: Census) -> Census:
    heaviest = max(first.heaviest, second.heaviest)
    return Census(first.rows + second.rows, first.counted + second.counted, heaviest)


class Request(NamedTuple):
    """What an iteration asks of each part."""

    centres: Floats
    scale: float  # of the weights
    restart: bool = False  # these centres begin a run
    recount: bool = False  # sum the rows anew
    with_inertia: bool = False


class Step(NamedTuple):
    """An iteration's state: each cluster's weighted sums, and the inertia if it was asked for."""

    tally: Floats
    inertia: "Fraction | int"
    carried_over: bool  # some sums were updated from an earlier pass


def take_step(request: Request, part: Part) -> Step:
    centres, scale = request.centres, request.scale
    inertia: Fraction | int = 0
    if (tracker := tracker_of(part, len(centres))) is None:
        tally = centroids.empty_tally(*centres.shape)
    else:
        if request.restart:
            tracker.restart()
        tally = tracker.tally(centres, scale, request.recount)
    if tracker is None or request.with_inertia:
        for window in windows(part, centres):
            if tracker is None:
                centroids.move(tally, view_of(window.rows), window.weights, scale, None, window.labels)
            if request.with_inertia:
                inertia += inertia_of(window, centres, scale)
    return Step(tally, inertia, tracker is not None and not (request.restart or request.recount))


def merge_steps(first: Step, second: Step) -> Step:
    tally = first.tally.copy()  # a tracker may own it
    centroids.merge(tally, second.tally)
    return Step(tally, first.inertia + second.inertia, first.carried_over or second.carried_over)


def measure_inertia(centres: Floats, scale: float, part: Part) -> "Fraction | int":
    return reduce(add, (inertia_of(window, centres, scale) for window in windows(part, centres)))


class Strays(NamedTuple):
    """The rows farthest from their centres: the first at each distance, farthest first."""

    distances: Floats
    points: Floats


def _farthest(distances: Floats, count: int) -> Array:
    """Where the largest distinct positive distances first occur."""
    largest = np.unique(distances)[::-1][:count]
    chosen = np.flatnonzero((distances >= largest[-1]) & (distances > 0)) if len(largest) else np.arange(0)
    return chosen[np.unique(distances[chosen], return_index=True)[1][::-1]]


def find_strays(centres: Floats, count: int, part: Part) -> Strays:
    strays = Strays(np.empty(0), centres[:0])
    for window in windows(part, centres):
        distances = np.empty(len(window.rows))
        residuals(view_of(window.rows), None, 1, centres, window.labels, distances)
        if window.weights is not None:
            distances[window.weights == 0] = 0
        chosen = _farthest(distances, count)
        found = Strays(distances[chosen], np.asarray(window.rows[chosen], np.float64))
        strays = merge_strays(count, strays, found)
    return strays


def merge_strays(count: int, first: Strays, second: Strays) -> Strays:
    distances = np.concatenate([first.distances, second.distances])
    chosen = _farthest(distances, count)
    return Strays(distances[chosen], np.concatenate([first.points, second.points])[chosen])
