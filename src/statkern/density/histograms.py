"""Counts of values in bins, all at once or a batch at a time."""

import math
import threading
from bisect import bisect_right
from typing import Any, Self

import numpy as np

from statkern._kernels.density.binning import tally
from statkern.accumulator import Accumulator, state_array
from statkern.density.edges import as_range, data_range, edges_by_rule, even_edges, given_edges, is_single
from statkern.input import (
    Array,
    Floats,
    NanPolicy,
    View,
    as_array,
    as_floats,
    check_integer,
    check_nan_policy,
    check_non_negative,
    check_not_missing,
    view_of,
)
from statkern.parts.dispatch import comes_in_parts
from statkern.parts.progress import ProgressOption

# The kernel's slots.
_BELOW, _BINS, _ABOVE, _MISSING = 0, slice(1, -2), -2, -1


def _flat_view(x: Array, weighted: bool) -> View:
    # Counts do not depend on the order, so without weights the values are read as they lie.
    turn = x.ndim > 1 and not weighted and isinstance(x, np.ndarray) and x.flags.f_contiguous
    return view_of(x.T if turn else x, x.ndim)


def _slots_of(view: View, x: Array, weights: object, edges: Floats, name: str) -> Array:
    if weights is None:
        return tally(view, None, edges)
    array = as_array(weights, "weights")
    if array.shape != x.shape:
        raise ValueError(f"weights must have the shape of {name}, {x.shape}, but has shape {array.shape}")
    if (slots := tally(view, view_of(array, x.ndim), edges)) is None:
        check_non_negative(array, "weights")
        raise RuntimeError("the weights changed while they were being read")
    return slots


def _density(counts: Array, edges: Floats) -> Floats:
    with np.errstate(all="ignore"):
        widths = np.diff(edges)
        density: Floats = counts / widths / counts.sum()
        # That is NumPy's order of division, which can overflow before the second step.
        return np.where(np.isinf(density), counts / counts.sum() / widths, density)


def histogram(
    x: object,
    bins: Any = 10,
    range: Any = None,
    weights: object = None,
    density: bool = False,
    *,
    nan_policy: NanPolicy = "propagate",
) -> tuple[Array, Floats]:
    """How many values fall in each bin, as `numpy.histogram` gives for the same values in float64.

    A bin holds its lower edge. The last one also holds its upper edge.

    Parameters
    ----------
    x : array_like
        The values, in any shape.
    bins : int, array_like or str
        A number of equal bins; their edges; or one of the rules "auto", "fd", "doane", "scott", "stone",
        "rice", "sturges" and "sqrt", which give at most 100,000 bins.
    range : (float, float), optional
        What equal bins span. The default is from the least value to the greatest.
    weights : array_like, optional
        How many times each value counts: finite and not negative.
    density : bool
        Scale the result so that its integral over the bins is 1.
    nan_policy : {"propagate", "omit", "raise"}
        Missing values are in no bin. Under "propagate" they leave the default range unknown, which is an
        error; "omit" takes the range of the other values.

    Returns
    -------
    counts : ndarray
        int64, or float64 with `weights` or `density`.
    edges : ndarray
        float64, one more than there are bins.

    Examples
    --------
    >>> stk.histogram([1, 2, 2, 4], bins=3)
    (array([1, 2, 1]), array([1., 2., 3., 4.]))
    """
    values = as_array(x, "x")
    if nan_policy != "propagate" and check_nan_policy(nan_policy) == "raise":
        check_not_missing(values, "x")
    view = _flat_view(values, weights is not None)
    if not is_single(bins):
        edges = given_edges(bins)
    else:
        ends = data_range(view, nan_policy == "omit") if range is None else as_range(range)
        if not isinstance(bins, str):
            edges = even_edges(bins, *ends)
        elif weights is None:
            edges = edges_by_rule(bins, values, *ends)
        else:
            raise TypeError(
                f"bins={bins!r} cannot be used with weights: pass a number of bins, or their edges"
            )
    counts = _slots_of(view, values, weights, edges, "x")[_BINS]
    return _density(counts, edges) if density else counts, edges


class Histogram(Accumulator):
    """A histogram with fixed bins, which takes batches and merges.

    Parameters
    ----------
    bins : int or array_like
        A number of equal bins, or their edges.
    range : (float, float)
        What equal bins span. Edges need none.

    Attributes
    ----------
    counts, edges : ndarray
        As `histogram` returns them. Counts are int64 until weights are first used, then float64.
    below, above, missing : int or float
        The count, or the weight, that fell in no bin.
    count, weight_sum : int, float
        Of all values seen, whether in a bin or not.

    Examples
    --------
    >>> seen = stk.Histogram(2, range=(0, 10)).update([1, 2, 7]).update([3, 99])
    >>> seen.counts, seen.above
    (array([3, 1]), 1)
    """

    def __init__(self, bins: Any, range: Any = None) -> None:
        if not is_single(bins):
            edges = given_edges(bins)
        elif isinstance(bins, str) or range is None:
            raise ValueError("bins must be edges, or a number with range=, since they precede the data")
        else:
            edges = even_edges(bins, *as_range(range))
        self._start(edges, np.zeros(len(edges) + 2, np.int64), 0)

    def _start(self, edges: Floats, slots: Array, count: int) -> None:
        self._edges, self._slots, self._count = edges, slots, count
        # Unlike an array, a memoryview is indexed without making a NumPy scalar.
        self._edge_cells: Any = edges.data
        self._slot_cells: Any = slots.data
        self._lock = threading.Lock()

    def _empty(self) -> Self:
        return type(self)(self._edges)

    def copy(self) -> Self:
        """An independent histogram that has seen the same values."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._start(self._edges, *self._snapshot())
        return other

    def _snapshot(self) -> tuple[Array, int]:
        with self._lock:
            return self._slots.copy(), self._count

    def _add(self, slots: Array, count: int) -> Self:
        with self._lock:
            total = self._slots + slots
            self._slots, self._slot_cells, self._count = total, total.data, self._count + count
        return self

    def update(self, batch: object, weights: object = None, *, progress: ProgressOption = False) -> Self:
        """Count a batch of values, and return this histogram.

        Parameters
        ----------
        batch : array_like, stream of batches or Dask collection
            Values in any shape.
        weights : array_like, optional
            How many times each value counts: finite and not negative.
        progress : bool or callable
            True shows a bar. A callable gets a `Progress` after each part.
        """
        if progress or comes_in_parts(batch):
            return self._update_in_parts(progress, batch=batch, weights=weights)
        values = as_array(batch, "batch")
        view = _flat_view(values, weights is not None)
        return self._add(_slots_of(view, values, weights, self._edges, "batch"), values.size)

    def push(self, value: Any) -> None:
        """Count one value."""
        if isinstance(value, float) or (type(value) is int and value.bit_length() < 1024):
            value = float(value)
        else:
            number = as_floats(value, "value")
            if number.ndim:
                raise ValueError(f"value must be one number, but has shape {number.shape}: use update")
            value = float(number)
        edges = self._edge_cells
        slot = _MISSING if math.isnan(value) else bisect_right(edges, value) - (value == edges[-1])
        with self._lock:
            self._slot_cells[slot] += 1
            self._count += 1

    def merge(self, other: Self) -> Self:
        """Take in the values that `other`, which has the same edges, has seen. Returns this histogram."""
        self._check_mergeable(other)
        if self._edges is not other._edges and not np.array_equal(self._edges, other._edges):
            raise ValueError("other has different edges, and cannot merge into this histogram")
        return self._add(*other._snapshot())

    @property
    def edges(self) -> Floats:
        return self._edges.copy()

    @property
    def counts(self) -> Array:
        return self._snapshot()[0][_BINS]

    @property
    def below(self) -> float:
        return self._slot_cells[_BELOW]  # type: ignore[no-any-return]

    @property
    def above(self) -> float:
        return self._slot_cells[_ABOVE]  # type: ignore[no-any-return]

    @property
    def missing(self) -> float:
        return self._slot_cells[_MISSING]  # type: ignore[no-any-return]

    @property
    def count(self) -> int:
        return self._count

    @property
    def weight_sum(self) -> float:
        return float(self._snapshot()[0].sum())

    def density(self) -> Floats:
        """The counts, scaled so that their integral over the bins is 1. NaN while the bins are empty."""
        return _density(self.counts, self._edges)

    def __repr__(self) -> str:
        span = f"{len(self._edges) - 1} bins from {self._edges[0]:g} to {self._edges[-1]:g}"
        outside = f"{self.below} below, {self.above} above, {self.missing} missing"
        return f"<Histogram of {self._count} values in {span}: {outside}>"

    def __getstate__(self) -> dict[str, Any]:
        slots, count = self._snapshot()
        outside = slots[[_BELOW, _ABOVE, _MISSING]]
        return {"edges": self.edges, "counts": slots[_BINS], "below_above_missing": outside, "count": count}

    def __setstate__(self, state: dict[str, Any]) -> None:
        edges = given_edges(state_array(state, "edges", np.float64, (None,)))
        saved = state.get("counts")
        dtype = np.float64 if isinstance(saved, np.ndarray) and saved.dtype.kind == "f" else np.int64
        counts = state_array(state, "counts", dtype, (len(edges) - 1,))
        outside = state_array(state, "below_above_missing", dtype, (3,))
        slots = np.concatenate([outside[:1], counts, outside[1:]])
        if not (slots >= 0).all():
            raise ValueError("the state's counts must not be negative or missing")
        self._start(edges, slots, check_integer(state.get("count"), "the state's 'count'", 0))
