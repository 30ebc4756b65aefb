"""From a tally's tables to the terms that each column adds to a class's log likelihood."""

import math
import sys
from typing import NamedTuple

import numpy as np

from statkern._kernels.moments.states import merge_summaries, read_summaries
from statkern._kernels.naive_bayes.evidence import LAWS
from statkern.input import Array, Floats
from statkern.input.parameters import FINITE, Rule, Values
from statkern.moments.reads import DEVIATION, MEAN, field

GAUSSIAN, GAUSSIAN_WITH_GAPS = LAWS["gaussian"], LAWS["gaussian with gaps"]
LINEAR, LOOKUP = LAWS["linear"], LAWS["lookup"]

# Without smoothing, a class that is constant in a column is given the limit, not 0 / 0.
_LEAST_SMOOTHING = 1e-100


class Terms(NamedTuple):
    """Neighbouring columns of one law. Tables have a row for each class.

    A linear term is x values + (1 - x) constants. A Gaussian one is constants - z^2, for
    z = (x - origins - values) scales + shifts. A look-up reads `values` from its column's start on.
    """

    law: int
    columns: int
    rule: Rule
    values: Floats
    constants: Floats | None = None
    threshold: float | None = None
    starts: Array | None = None
    scales: Floats | None = None
    shifts: Floats | None = None
    origins: Floats | None = None


class Normals:
    """A normal distribution for each class and column. A class without values takes the whole column's."""

    def __init__(self, summaries: Floats, smoothing: float) -> None:
        self._whole = np.zeros(summaries.shape[1:])
        merge_summaries(self._whole, np.ascontiguousarray(summaries))
        self._summaries = np.where(field(summaries, "count")[..., None] > 0, summaries, self._whole)
        self.means: Floats = read_summaries(self._summaries, MEAN, 0, False)
        # Deviations stay within float64's range where variances would not.
        self._spread = read_summaries(self._whole, DEVIATION, 0, False)
        with np.errstate(over="ignore"):
            self.added: Floats = math.sqrt(max(smoothing, _LEAST_SMOOTHING)) * self._spread
            self.deviations = np.hypot(read_summaries(self._summaries, DEVIATION, 0, False), self.added)

    def terms(self, *, gaps: bool) -> Terms:
        """A column that is constant, or empty, says nothing of the class."""
        summaries, tells = self._summaries, self._spread > 0
        deviations = np.clip(self.deviations, sys.float_info.min, sys.float_info.max)
        scales = math.sqrt(0.5) / deviations
        with np.errstate(invalid="ignore", divide="ignore"):
            unit = field(summaries, "scale")
            drift = field(summaries, "m1") / field(summaries, "weight")
            shifts = ((self.means / unit - field(summaries, "pivot")) - drift) * unit * scales
        constants = -np.log(deviations) - math.log(math.tau) / 2
        origins = self._origins() * tells
        values, constants, scales, shifts = (
            np.where(tells, table, 0.0) for table in (self.means - origins, constants, scales, shifts)
        )
        return Terms(
            GAUSSIAN_WITH_GAPS if gaps else GAUSSIAN,
            len(tells),
            FINITE._replace(allow_missing=gaps),
            values,
            constants,
            scales=scales,
            shifts=shifts,
            origins=origins if origins.any() else None,
        )

    def _origins(self) -> Floats:
        """Where 64-bit integers would round, a value that is subtracted from all of a column exactly."""
        lowest, highest = field(self._whole, "lowest"), field(self._whole, "highest")
        size = np.abs(lowest)
        is_far = (size >= 2.0**52) & (size <= 2.0**64) & (highest / 2 - lowest / 2 <= size / 8)
        return np.where(is_far, lowest, 0.0)


def log_shares(counts: Floats, alpha: Values) -> Floats:
    """The logarithm of each row's smoothed shares. A row with nothing in it is even, as for any alpha."""
    shares: Floats = counts + alpha
    totals = shares.sum(-1, keepdims=True)
    if not totals.all():
        shares += totals == 0
        totals = shares.sum(-1, keepdims=True)
    with np.errstate(divide="ignore"):
        np.log(shares, out=shares)
        shares -= np.log(totals)
    return shares


def log_flag_chances(present: Floats, weights: Floats, alpha: Values) -> tuple[Floats, Floats]:
    """The logarithms of the chances that a flag is set and that it is clear."""
    smoothing = np.where((weights[:, None] == 0) & (alpha == 0), 1.0, alpha)
    absent = np.maximum(weights[:, None] - present, 0)
    absent += smoothing
    # Through the odds, a chance near 1 keeps its digits. A wide model sums thousands of those.
    with np.errstate(divide="ignore", over="ignore"):
        odds = present + smoothing
        odds /= absent
        for ratio in (np.reciprocal(odds, out=absent), odds):
            np.negative(np.log1p(ratio, out=ratio), out=ratio)
    return absent, odds


def lookup_terms(tables: list[Floats], rule: Rule) -> Terms:
    """A table of log probabilities for each column. Any code beyond its table adds nothing."""
    nothing = np.zeros((len(tables[0]), 1))
    values = np.concatenate([part for table in tables for part in (table, nothing)], 1)
    starts = np.cumsum([0, *(table.shape[1] + 1 for table in tables)], dtype=np.int64)
    return Terms(LOOKUP, len(tables), rule, values, starts=starts)
