"""Moments and covariances of data that arrives in batches."""

from typing import Any

import numpy as np

from statkern._kernels.moments.states import (
    Stream,
    comoments_of_view,
    merge_comoments,
    read_comoments,
    read_summaries,
    summarise_view,
)
from statkern.accumulator import state_array
from statkern.display import Section, unused_name
from statkern.input import (
    Array,
    Floats,
    NanPolicy,
    View,
    as_matrix,
    check_integer,
    view_of,
)
from statkern.moments.columnwise import ColumnAccumulator, State, check_same_columns
from statkern.moments.reads import (
    CORRELATION,
    COVARIANCE,
    FIELDS,
    MEAN,
    MomentReads,
    Result,
    WeightKind,
    check_divisor,
    check_order,
    counts_of,
    field,
    restored_summaries,
)


class Moments(Stream, MomentReads, ColumnAccumulator):
    """The count, mean, variance and range of a 1-D stream, or of each column of a 2-D one.

    Parameters
    ----------
    order : {2, 4}
        4 also keeps what `skew` and `kurtosis` need.
    nan_policy : {"propagate", "omit", "raise"}
        What a missing value (NaN, None, null or masked) does.

    Attributes
    ----------
    count, weight_sum : number or ndarray
        The rows taken in, and their weight. With "omit", the values present in each column.
    names : list of str or None
        The columns' names, once a table has given them.

    Examples
    --------
    >>> moments = stk.Moments().update([1, 2, 3]).update([4, 5])
    >>> print(f"{moments.count} {moments.mean():.1f} {moments.var(ddof=1):.1f}")
    5 3.0 2.5
    """

    _OPTIONS = ("order", "nan_policy")

    def __init__(self, order: int = 2, nan_policy: NanPolicy = "propagate") -> None:
        self._refuse_data(order)
        self.order = check_order(order)
        ColumnAccumulator.__init__(self, nan_policy)
        self._restart(nan_policy == "omit", order == 4, nan_policy == "raise")

    def _summarise(self, rows: Array, weights: View | None) -> State:
        if rows.ndim > 2 or rows.shape[1:] == (0,):
            raise ValueError(
                f"batch must be 1-D, or 2-D with at least one column, but has shape {rows.shape}"
            )
        summaries = summarise_view(view_of(rows), weights, self.nan_policy == "omit", self.order == 4)
        return (summaries[0] if rows.ndim == 1 else summaries,)

    def _merge_state(self, state: State, order: list[int] | None, name: str) -> None:
        (summaries,) = state
        check_same_columns((self._shape() or summaries.shape)[:-1], summaries.shape[:-1], name)
        self._absorb(summaries if order is None else summaries[order])

    def _copy_state(self) -> State | None:
        summaries = self._snapshot()
        return None if summaries is None else (summaries,)

    def _summaries(self) -> Floats:
        summaries = self._snapshot()
        return np.zeros(len(FIELDS)) if summaries is None else summaries

    def _sections(self) -> list[Section]:
        held = self.copy()
        reads = {
            "count": held.count,
            "mean": held.mean(),
            "std (ddof=1)": held.std(1),
            "min": held.min(),
            "max": held.max(),
        }
        columns = dict(zip(reads, np.broadcast_arrays(*map(np.atleast_1d, reads.values())), strict=True))
        labels = {"column": held._labels(len(columns["mean"]))} if np.ndim(reads["mean"]) else {}
        return [Section(held._title(), labels | columns, None, len(labels))]

    def __getstate__(self) -> dict[str, Any]:
        state = self._copy_state()
        return self._saved(state) | {"columns": len(state[0]) if state and state[0].ndim == 2 else None}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        columns = saved.get("columns")
        shape = () if columns is None else (check_integer(columns, "the state's 'columns'", 1),)
        summaries = saved.get("summaries")
        self._restore(saved, None if summaries is None else (restored_summaries(summaries, shape),))


class Covariance(ColumnAccumulator):
    """The means, covariance matrix and correlation matrix of a stream of rows.

    Parameters
    ----------
    nan_policy : {"propagate", "omit", "raise"}
        With "omit", each pair of columns uses the rows that have both, and the state is 14 times as large.

    Attributes
    ----------
    count, weight_sum : number or ndarray
        The rows taken in, and their weight. With "omit", the values present in each column.
    pair_counts : ndarray
        For each pair of columns, the rows that its covariance rests on.
    names : list of str or None
        The columns' names, once a table has given them.

    Examples
    --------
    >>> stk.Covariance().update([[1, 2], [2, 4]]).update([[3, 9]]).cov().round(3)
    array([[ 1. ,  3.5],
           [ 3.5, 13. ]])
    """

    def __init__(self, nan_policy: NanPolicy = "propagate") -> None:
        super().__init__(nan_policy)
        # Summaries of each column, or with "omit" of each column beside each other; and the co-moments.
        self._state: State | None = None

    def _summarise(self, rows: Array, weights: View | None) -> State:
        return comoments_of_view(view_of(as_matrix(rows, "batch")), weights, self.nan_policy == "omit")

    def _merge_state(self, state: State, order: list[int] | None, name: str) -> None:
        if self._state is None:
            self._state = state
            return
        check_same_columns(self._state[1].shape[:1], state[1].shape[:1], name)
        if order is not None:
            cells = np.ix_(order, order)
            state = state[0][order] if state[0].ndim == 2 else state[0][cells], state[1][cells]
        merge_comoments(*self._state, *map(np.ascontiguousarray, state))

    def _copy_state(self) -> State | None:
        with self._lock:
            return self._state and tuple(part.copy() for part in self._state)

    def _summaries(self) -> Floats:
        with self._lock:
            if self._state is None:
                return np.zeros(len(FIELDS))
            summaries = self._state[0]
            return (summaries if summaries.ndim == 2 else summaries.diagonal().T).copy()

    def _read(self, statistic: int, ddof: float, reliability: bool) -> Result:
        if self._state is None:
            return np.float64("nan")
        summaries, comoments = self._state
        return read_comoments(summaries, comoments, statistic, ddof, reliability, np.empty_like(comoments))

    def _scaled_comoments(self) -> tuple[Floats, float]:
        """For complete rows: the weighted sums of centred products over unit ** 2, and that unit."""
        summaries, comoments = self._copy_state() or ()
        scales = np.where(comoments.diagonal() > 0, field(summaries, "scale"), 0)
        unit = float(scales.max()) or 1.0
        comoments *= scales / unit
        comoments *= scales[:, None] / unit
        return comoments, unit * float(field(summaries, "weight_unit")[0]) ** 0.5

    def push(self, value: object, /) -> None:
        """Take in one row."""
        self._push_checked(value)

    @property
    def pair_counts(self) -> Any:
        """For each pair of columns, the rows that its covariance rests on."""
        with self._lock:
            if self._state is None:
                return 0
            return np.broadcast_to(counts_of(self._state[0]), self._state[1].shape).copy()

    def mean(self) -> Result:
        """Each column's mean, over all the values that it has."""
        return read_summaries(self._summaries(), MEAN, 0, False)

    def cov(self, ddof: float = 1, *, weight_kind: WeightKind = "frequency") -> Result:
        """The covariance matrix, as `statkern.cov` gives it. One NaN if no batch has given the shape."""
        return self._read(COVARIANCE, *check_divisor(ddof, weight_kind))

    def corr(self) -> Result:
        """Pearson's correlation matrix, as `statkern.corr` gives it."""
        return self._read(CORRELATION, 1, False)

    def _sections(self) -> list[Section]:
        held = self.copy()
        if held._state is None:
            return [Section(held._title(), {})]
        matrix = np.asarray(held.cov())
        labels = held._labels(len(matrix))
        columns = {unused_name("column", labels): labels} | dict(zip(labels, matrix, strict=True))
        return [Section(held._title(), columns)]

    def __getstate__(self) -> dict[str, Any]:
        state = self._copy_state()
        return self._saved(state) | {"comoments": state and state[1]}

    def __setstate__(self, saved: dict[str, Any]) -> None:
        state = None
        if saved.get("summaries") is not None:
            columns = len(state_array(saved, "comoments", np.float64, (None, None)))
            check_integer(columns, "the state's number of columns", 1)
            shape = (columns, columns) if saved.get("nan_policy") == "omit" else (columns,)
            comoments = state_array(saved, "comoments", np.float64, (columns, columns))
            state = restored_summaries(saved["summaries"], shape), comoments
        self._restore(saved, state)
