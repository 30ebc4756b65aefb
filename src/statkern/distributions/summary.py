"""The moments of a sample, as fits and tests read them."""

from itertools import zip_longest

import numpy as np

from statkern._kernels.moments.states import read_summaries, summarise_view
from statkern.distributions.elementwise import any_true, divide, plain
from statkern.input import (
    Array,
    Floats,
    NanPolicy,
    as_array,
    as_floats,
    as_weights,
    check_not_missing,
    column_names,
    view_of,
)
from statkern.input.checks import weights_view
from statkern.input.parameters import Values
from statkern.input.tables import column_order
from statkern.moments import Moments
from statkern.moments.reads import DEVIATION, FIELDS, HIGHEST, LOWEST, MEAN, VARIANCE, weight_sums_of
from statkern.parts.dispatch import comes_in_parts

_WEIGHT, _UNIT, _SCALE, _PIVOT, _OFFSET = map(FIELDS.index, ("weight", "weight_unit", "scale", "pivot", "m1"))


class Summary:
    """What a `Moments` holds, fixed. Each read is a float for a 1-D sample, else a value for each column."""

    __slots__ = ("_fields", "_omit", "names", "weight_sum")

    def __init__(self, fields: Floats, names: list[str] | None, omit: bool) -> None:
        self._fields, self.names, self._omit = fields, names, omit
        self.weight_sum: Values
        if fields.ndim == 1:
            self.weight_sum = fields.item(_WEIGHT) * fields.item(_UNIT)
        else:
            self.weight_sum = weight_sums_of(fields if omit else fields[0])

    def mean(self) -> Values:
        return plain(read_summaries(self._fields, MEAN, 0, False))

    def var(self) -> Values:
        return plain(read_summaries(self._fields, VARIANCE, 0, False))

    def std(self, ddof: float = 0) -> Values:
        return plain(read_summaries(self._fields, DEVIATION, ddof, False))

    def min(self) -> Values:
        return plain(read_summaries(self._fields, LOWEST, 0, False))

    def max(self) -> Values:
        return plain(read_summaries(self._fields, HIGHEST, 0, False))

    def half_mean_less(self, value: Values) -> Values:
        """Half of the mean less a value, without first rounding the mean. The whole could overflow."""

        def half(fields: Values) -> Values:
            scale, offset = fields[_SCALE], divide(fields[_OFFSET], fields[_WEIGHT])
            return (fields[_PIVOT] / 2 * scale - value / 2) + offset / 2 * scale

        if self._fields.ndim == 1 and type(value) is float:
            return half(self._fields.tolist())
        with np.errstate(all="ignore"):
            return plain(half(self._fields.T))

    def in_order_of(self, names: list[str] | None, name: str) -> "Summary":
        """With its columns in the order of `names`, if one of its own is among those in another place."""
        own = self.names
        if not names or not own or all(x == y or x not in names for x, y in zip_longest(own, names)):
            return self
        return Summary(self._fields[column_order(own, names, name)], names, self._omit)


def as_sample(data: object, name: str = "data") -> Array:
    """Observations of one number, or of one for each column."""
    array = as_array(data, name)
    if array.ndim > 2 or array.shape[1:] == (0,):
        raise ValueError(
            f"{name} must be 1-D or 2-D, with a row for each observation, but has shape {array.shape}"
        )
    return array if array.ndim else array.reshape(1)


def refuse_weights(weights: object, accumulator: object) -> None:
    if weights is not None:
        raise TypeError(
            f"weights cannot be given with a {type(accumulator).__name__}: pass them to its update"
        )


def counted(array: Array, weights: object, valid: float) -> Array:
    """The sample with a valid value in the rows of weight 0, which no check may blame."""
    if weights is None or (kept := as_weights(weights, "weights", len(array)) > 0).all():
        return array
    return np.where(kept.reshape(-1, *(1,) * (array.ndim - 1)), as_floats(array, "data"), valid)


def summarised(
    data: object, name: str, weights: object, nan_policy: NanPolicy = "propagate"
) -> tuple[Summary, Array | None]:
    """The summary of an array, a stream or a `Moments`; and the array, if it is one."""
    if isinstance(data, Moments):
        refuse_weights(weights, data)
        summary = _summary_of(data.copy())
        if nan_policy == "raise" and any_true(np.isnan(summary.min()) & (summary.weight_sum > 0)):
            raise ValueError(
                f"{name} must be complete under nan_policy='raise', but has seen a missing value"
            )
        return summary, None
    if comes_in_parts(data):
        return _summary_of(Moments(nan_policy=nan_policy).update(data, weights)), None
    array, omit = as_sample(data, name), nan_policy == "omit"
    fields = summarise_view(view_of(array), weights_view(weights, len(array)), omit, False)
    summary = Summary(fields[0], None, omit) if array.ndim == 1 else Summary(fields, column_names(data), omit)
    if nan_policy == "raise" and any_true((low := summary.min()) != low):
        check_not_missing(counted(array, weights, 0), name)
    return summary, array


def _summary_of(moments: Moments) -> Summary:
    return Summary(moments._summaries(), moments.names, moments.nan_policy == "omit")
