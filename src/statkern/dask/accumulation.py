"""Accumulators over Dask collections."""

from typing import Any, TypeVar

from statkern.accumulator import Accumulator
from statkern.parts.progress import ProgressOption

_Accumulator = TypeVar("_Accumulator", bound=Accumulator)


def accumulate(
    accumulator: _Accumulator,
    array_or_frame: object,
    *more: object,
    progress: ProgressOption = False,
    **named: Any,
) -> _Accumulator:
    """Update an accumulator with every row of a Dask array, frame or series, and return it.

    Each chunk is summarised where it lies, and the summaries merge in a tree. If a task fails, the
    accumulator stays as it was.

    Parameters
    ----------
    accumulator : Moments, Covariance, GroupedMoments, Counts, Contingency, Histogram or Profile
    array_or_frame : Dask collection
    *more, **named
        The other arguments of the accumulator's `update`, such as `values` or `weights`: Dask collections
        or arrays with the same rows.
    progress : bool or callable
        True shows a bar. A callable gets a `Progress` after each chunk.

    Returns
    -------
    accumulator
        The one that was given, updated.
    """
    if not isinstance(accumulator, Accumulator):
        raise TypeError(f"accumulator must be an accumulator such as Moments(), not {accumulator!r:.60}")
    accumulator.update(array_or_frame, *more, progress=progress, **named)
    return accumulator
