"""Statistics read from an array of summaries, whose last axis is the fields of the kernels' Summary."""

import sys
from typing import Any, Literal, TypeAlias

import numpy as np

from statkern._kernels.moments.states import (
    STATISTICS,
    comoments_of_view,
    read_comoments,
    read_pairwise,
    read_summaries,
)
from statkern.accumulator import state_array
from statkern.input import Floats, View, check_choice, check_integer, check_real

WeightKind: TypeAlias = Literal["frequency", "reliability"]
# A float64 scalar for one column, else a float64 array.
Result: TypeAlias = Any

# In the order of summary.pxd.
FIELDS = (
    *("count", "weight", "squares", "pairs", "weight_unit"),
    *("scale", "pivot", "m1", "m2", "m3", "m4", "lowest", "highest"),
)
MEAN, VARIANCE, DEVIATION, STANDARD_ERROR = (STATISTICS[name] for name in ("mean", "var", "std", "sem"))
SKEW, KURTOSIS, LOWEST, HIGHEST = (STATISTICS[name] for name in ("skew", "kurtosis", "min", "max"))
COVARIANCE, CORRELATION = STATISTICS["cov"], STATISTICS["corr"]
# The statistic, ddof, and whether weights are reliabilities.
Reading: TypeAlias = tuple[int, float, bool]
PEARSON = (CORRELATION, 1.0, False)


def check_order(order: int) -> int:
    if check_integer(order, "order") not in (2, 4):
        raise ValueError(f"order must be 2 or 4, not {order}")
    return int(order)


def check_weight_kind(weight_kind: WeightKind) -> WeightKind:
    return check_choice(weight_kind, "weight_kind", ("frequency", "reliability"))


def check_divisor(ddof: float, weight_kind: WeightKind) -> tuple[float, bool]:
    """`ddof`, and whether the weights are reliabilities: the last two arguments of a kernel's read."""
    kind = check_weight_kind(weight_kind)
    return check_real(ddof, "ddof", -sys.float_info.max, sys.float_info.max), kind == "reliability"


def field(summaries: Floats, name: str) -> Floats:
    return summaries[..., FIELDS.index(name)]


def counts_of(summaries: Floats) -> Any:
    """The rows in each summary: an int for a single one."""
    counts = field(summaries, "count").astype(np.int64)
    return counts if counts.ndim else int(counts)


def weight_sums_of(summaries: Floats) -> Any:
    """The total weight in each summary: a float for a single one."""
    with np.errstate(over="ignore"):
        sums = field(summaries, "weight") * field(summaries, "weight_unit")
    return sums if sums.ndim else float(sums)


def saved_summaries(summaries: Floats) -> dict[str, Floats]:
    """Summaries as part of a saved state: an array for each field."""
    return {name: field(summaries, name).copy() for name in FIELDS}


def restored_summaries(saved: object, shape: tuple[int | None, ...]) -> Floats:
    """The inverse of `saved_summaries`, checked. None in `shape` is any extent."""
    if not isinstance(saved, dict):
        raise ValueError("the state's summaries must be a dict of arrays")
    counts = state_array(saved, "count", np.float64, shape)
    if not np.all((counts >= 0) & (counts < 2.0**63)):
        raise ValueError("the state's 'count' must hold numbers of rows")
    return np.stack([state_array(saved, name, np.float64, counts.shape) for name in FIELDS], axis=-1)


def read_matrix(view: View, weights: View | None, omit: bool, reading: Reading) -> Floats:
    if omit:
        return read_pairwise(view, weights, *reading)
    summaries, comoments = comoments_of_view(view, weights, False)
    return read_comoments(summaries, comoments, *reading, comoments)


class MomentReads:
    """The reads of `Moments`, for any class that has an `order` and an array of summaries.

    Each gives a value for each summary, and NaN where there is too little data.
    """

    __slots__ = ()
    order: int

    def _summaries(self) -> Floats:
        """C-contiguous, of shape (..., len(FIELDS)). All zeros is an empty summary."""
        raise NotImplementedError

    def _read(self, statistic: int, ddof: float = 0, weight_kind: WeightKind = "frequency") -> Result:
        if statistic in (SKEW, KURTOSIS) and self.order < 4:
            raise ValueError(f"skew and kurtosis need order=4, but this was made with order={self.order}")
        return read_summaries(self._summaries(), statistic, *check_divisor(ddof, weight_kind))

    def mean(self) -> Result:
        """The weighted mean."""
        return self._read(MEAN)

    def var(self, ddof: float = 0, *, weight_kind: WeightKind = "frequency") -> Result:
        """The variance, as `statkern.var` gives it."""
        return self._read(VARIANCE, ddof, weight_kind)

    def std(self, ddof: float = 0, *, weight_kind: WeightKind = "frequency") -> Result:
        """The standard deviation, as `statkern.std` gives it."""
        return self._read(DEVIATION, ddof, weight_kind)

    def sem(self, ddof: float = 1, *, weight_kind: WeightKind = "frequency") -> Result:
        """The standard error of the mean, as `statkern.sem` gives it."""
        return self._read(STANDARD_ERROR, ddof, weight_kind)

    def skew(self, bias: bool = True, *, weight_kind: WeightKind = "frequency") -> Result:
        """The skewness, as `statkern.skew` gives it. Needs ``order=4``."""
        return self._read(SKEW, 0 if bias else 1, weight_kind)

    def kurtosis(self, bias: bool = True, *, weight_kind: WeightKind = "frequency") -> Result:
        """The excess kurtosis, as `statkern.kurtosis` gives it. Needs ``order=4``."""
        return self._read(KURTOSIS, 0 if bias else 1, weight_kind)

    def min(self) -> Result:
        """The lowest value, rounded to float64."""
        return self._read(LOWEST)

    def max(self) -> Result:
        """The highest value, rounded to float64."""
        return self._read(HIGHEST)
