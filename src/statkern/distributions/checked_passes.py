"""Updates and sums of plain arrays, checked in the same pass.

Each gives None for input that it does not take, bad or only unusual. The caller then takes its general way,
which names any fault.
"""

from typing import Any

import numpy as np

from statkern._kernels.distributions import likelihoods as kernels
from statkern.input import Floats, View
from statkern.input.parameters import COUNT


def _column(x: Any, shape: tuple[int, ...] | None = None) -> View | None:
    if type(x) is not np.ndarray or x.dtype.kind not in "fiub" or not x.size or not x.ndim:
        return None
    if (
        x.itemsize > 8
        or (shape is not None and x.shape != shape)
        or (x.ndim > 1 and not x.flags.c_contiguous)
    ):
        return None
    return View(x, x.ndim)


def beta_shapes_after(a: float, b: float, successes: Any, trials: Any) -> tuple[Floats, Floats] | None:
    if (k := _column(successes)) is None or (n := _column(trials, successes.shape)) is None:
        return None
    shapes = np.empty(trials.shape), np.empty(trials.shape)
    return shapes if kernels.add_trials(k, n, a, b, *shapes) else None


def dirichlet_shapes_after(alpha: Floats, counts: Any) -> Floats | None:
    if (
        (view := _column(counts)) is None
        or counts.shape[-1:] != alpha.shape
        or len(alpha) > kernels.WIDEST_ROW
    ):
        return None
    shapes = np.empty(counts.shape)
    return shapes if kernels.add_counts(view, np.ascontiguousarray(alpha), shapes) else None


def column_totals(counts: Any, most: float, row_totals: Floats | None = None) -> Floats | None:
    """The exact sum of each column of whole numbers from 0 to `most`. Fills `row_totals` with each row's."""
    if (view := _column(counts)) is None or counts.ndim > 2:
        return None
    if (width := counts.size // len(counts)) > kernels.WIDEST_ROW:
        return None
    parts = np.zeros((2 * counts.size // kernels.PART_VALUES + 1, width))
    if not kernels.sum_counts(view, most, parts, row_totals):
        return None
    totals: Floats = parts[0] if len(parts) == 1 else np.add.reduce(parts)
    return totals if sum(totals.tolist()) <= COUNT.highest else None


def product_of_ratios(first: Any, *others: Any) -> Floats | None:
    if type(first) is not np.ndarray or len(others) >= kernels.MOST_FACTORS:
        return None
    views = tuple([_column(x, first.shape) for x in (first, *others)])
    if None in views:
        return None
    product = np.empty(first.shape)
    return product if kernels.multiply_ratios(views, product) else None


def total_probability(prior: Floats, likelihood: Any, joint: Floats | None) -> float | None:
    """The sum of prior times likelihood, if no likelihood is near the ends of the floats. Fills `joint`."""
    if (view := _column(likelihood, prior.shape)) is None:
        return None
    parts = np.zeros((len(prior) // kernels.PART_VALUES + 1) * kernels.PART_BLOCKS)
    return float(np.add.reduce(parts)) if kernels.sum_joint(View(prior), view, parts, joint) else None
