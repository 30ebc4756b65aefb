"""How often each label occurs."""

from typing import Any, Self

import numpy as np

from statkern.accumulator import state_array
from statkern.display import Printable, Section
from statkern.input import Array, Floats, NanPolicy, nats_per_unit
from statkern.input.label_columns import as_labels
from statkern.input.labels import labels_of
from statkern.input.levels import Positions, plain_labels
from statkern.labels.keyed import PUSHED_AT_ONCE, Keyed, Summary
from statkern.labels.measures import Correction, check_correction, entropy_of
from statkern.labels.tally import add_up, counting_encoding, refuse_missing, tally
from statkern.parts.dispatch import comes_in_parts
from statkern.parts.progress import ProgressOption

ROWS, WEIGHT = 0, 1


class Tallied(Keyed):
    """An accumulator whose state for a key is its rows and their weight."""

    def __init__(self, nan_policy: NanPolicy = "propagate") -> None:
        super().__init__(nan_policy)
        self._is_weighted = False

    @property
    def count(self) -> int:
        """The rows that were counted: those with their labels present and a weight above 0."""
        return int(self._summary().states[:, ROWS].sum())

    @property
    def weight_sum(self) -> float:
        """The total weight of those rows."""
        return float(self._summary().states[:, WEIGHT].sum())

    def _as_counts(self, weights: Floats) -> Array:
        return weights.astype(np.float64 if self._is_weighted else np.int64)

    def _is_usable(self) -> bool:
        return self.nan_policy == "omit" or not self.missing

    def _usable(self, summary: Summary) -> Floats:
        """The weights that a measure is taken of: all 0, which gives NaN, if a missing label propagates."""
        return summary.states[:, WEIGHT] * self._is_usable()

    def _no_states(self) -> Array:
        return np.empty((0, 2))

    def _combine(self, states: Array, positions: Positions, size: int) -> Array:
        return np.stack([add_up(column, positions, size) for column in states.T], 1)

    def _align(self, other: Self, states: Array, name: str | None) -> Array:
        self._is_weighted |= other._is_weighted
        return states

    def _of_batch(self, *arguments: Any, weights: object = None) -> Self:
        names = self._ARGUMENTS
        tables = list(map(as_labels, arguments, names))
        encoding = counting_encoding(tables, names)
        rows, weight = tally(encoding, weights)
        batch = type(self)(self.nan_policy)
        batch._is_weighted = weights is not None
        keys, states, batch._missing = encoding.tallied(rows, weight)
        if batch._missing and self.nan_policy == "raise":
            refuse_missing(tables, names)
        batch._hold(tables, Summary(keys, states))
        return batch

    def __getstate__(self) -> dict[str, Any]:
        with self._lock:
            rows, weights = self._summary().states.T
            counts = {"rows": rows.astype(np.int64), "weights": weights.copy(), "weighted": self._is_weighted}
            return super().__getstate__() | counts

    def __setstate__(self, state: dict[str, Any]) -> None:
        Tallied.__init__(self, state.get("nan_policy", ""))
        rows = state_array(state, "rows", np.int64, (None,))
        states = np.stack([rows, state_array(state, "weights", np.float64, rows.shape)], 1)
        if not ((states >= 0) & (states < np.inf)).all():
            raise ValueError("the state's 'rows' and 'weights' must be finite and not negative")
        self._is_weighted = bool(state.get("weighted"))
        self._restore(state, states)


class Counts(Tallied, Printable):
    """How often each label occurs, over any number of batches.

    Parameters
    ----------
    nan_policy : {"propagate", "omit", "raise"}
        A missing label is never one of `labels`, and is counted in `missing`. This says whether it also
        makes `entropy` NaN, does nothing more, or is an error.

    Attributes
    ----------
    labels, counts : ndarray
        The labels that occur, sorted, and how often.
    count, weight_sum : int, float
        The rows that were counted, and their weight.
    missing : int

    Examples
    --------
    >>> stk.Counts().update(["b", "a", "b"]).update(["c", "b"]).to_dict()
    {'a': 1, 'b': 3, 'c': 1}
    """

    _ARGUMENTS = ("labels",)

    def update(self, labels: object, weights: object = None, *, progress: ProgressOption = False) -> Self:
        """Count a batch of labels, and return this accumulator.

        Parameters
        ----------
        labels : labels, stream of batches or Dask collection
            A column of numbers, text or dates; or several columns, whose rows are the labels.
        weights : array_like, optional
            How many times each row counts.
        progress : bool or callable
            True shows a bar. A callable gets a `Progress` after each part.
        """
        if progress or comes_in_parts(labels):
            return self._update_in_parts(progress, labels=labels, weights=weights)
        return self._take(self._of_batch(labels, weights=weights))

    def push(self, label: object) -> None:
        """Count one label."""
        with self._lock:
            # The commonest labels skip the checks that `_push` makes for a row of any length.
            kind = type(label)
            is_plain = kind is str or (kind is int and label.bit_length() < 64)  # type: ignore[attr-defined]
            if is_plain and self._pushed_types == (kind,) and len(self._pushed) < PUSHED_AT_ONCE:
                self._pushed.append(label)
            else:
                self._push(label)

    @property
    def labels(self) -> Array:
        """The labels that occur, in order. Those of several columns are tuples."""
        return labels_of(self._summary().keys)

    @property
    def counts(self) -> Array:
        """How often each of `labels` occurs: int64, or float64 once weights were given."""
        return self._as_counts(self._summary().states[:, WEIGHT])

    def entropy(self, *, base: float | None = None, correction: Correction = None) -> float:
        """The entropy of the labels, as `label_entropy` gives it."""
        return entropy_of(self._usable(self._summary()), check_correction(correction)) / nats_per_unit(base)

    def to_dict(self) -> dict[Any, Any]:
        """The count of each label."""
        with self._lock:
            return dict(zip(plain_labels(self.labels), self.counts.tolist(), strict=True))

    def _sections(self) -> list[Section]:
        held = self.copy()
        return [Section(f"Counts: {held._extent()}", {"label": held.labels, "count": held.counts})]
