"""What every accumulator shares: adding, copying and pickling, all from `merge` and one state."""

import copy
import copyreg
from functools import partial
from typing import Any, Self, TypeVar

import numpy as np
from numpy.typing import DTypeLike, NDArray

from statkern.parts.batches import BatchParts, slices_of
from statkern.parts.chunks import DaskParts, is_dask
from statkern.parts.progress import ProgressOption, Reporter
from statkern.parts.rows import Arguments

_Accumulator = TypeVar("_Accumulator", bound="Accumulator")


class Accumulator:
    """A summary of the rows seen so far, which can be merged with a summary of other rows.

    A subclass supplies `update`, `merge`, `_empty`, `count`, `weight_sum`, `__getstate__` and `__setstate__`.
    It summarises a batch apart from its own state and then merges the two in one step, so that a call
    that raises changes nothing and concurrent calls lose nothing.
    """

    __slots__ = ()
    update: Any

    def merge(self, other: Self) -> Self:
        """Take in the rows that `other` has seen, and return this accumulator."""
        raise NotImplementedError

    def copy(self) -> Self:
        """An independent accumulator that has seen the same rows."""
        return copy.deepcopy(self)

    def __copy__(self) -> Self:
        return self.copy()

    def __add__(self, other: Self) -> Self:
        return self.copy().merge(other) if isinstance(other, Accumulator) else NotImplemented

    def __radd__(self, start: int) -> Self:
        # sum() starts from 0.
        return self.copy() if type(start) is int and start == 0 else NotImplemented

    def __reduce__(self) -> tuple[Any, ...]:
        # Unlike the default, this also serves compiled classes, at every pickle protocol.
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]

    def _refuse_data(self, option: object) -> None:
        """For a constructor's first argument, where a newcomer may put the data."""
        if (
            hasattr(option, "__len__")
            and not isinstance(option, str | bytes)
            and getattr(option, "ndim", None) != 0
        ):
            kind = type(self).__name__
            raise TypeError(f"{kind} takes options, and its update takes the data: {kind}().update(...)")

    def _empty(self) -> Self:
        """A new accumulator with the same options."""
        raise NotImplementedError

    def _update_with_part(self, part: Arguments) -> Self:
        self.update(*part.values())
        return self

    def _update_in_parts(self, progress: ProgressOption, **arguments: object) -> Self:
        """`update` for data that comes in parts. They are merged last, so that a failure changes nothing."""
        total, data = self._empty(), next(iter(arguments.values()))
        with Reporter(type(self).__name__, progress) as reporter:
            if is_dask(data):
                found = DaskParts(arguments).reduce(partial(_of_part, total), type(self).merge, reporter)
                total = total if found is None else found
            else:
                parts = BatchParts(slices_of(arguments))
                parts.each(lambda _, part: total._update_with_part(part), reporter)
        return self.merge(total)

    def _check_mergeable(self, other: object, *options: str) -> None:
        """Refuse an accumulator of another class, or one that differs in any of the named attributes."""
        if not (
            isinstance(other, type(self))
            or (isinstance(other, Accumulator) and isinstance(self, type(other)))
        ):
            raise TypeError(f"other must be a {type(self).__name__}, not {type(other).__name__}")
        for option in options:
            ours, theirs = getattr(self, option), getattr(other, option)
            if ours != theirs:
                raise ValueError(f"other has {option}={theirs!r}, and cannot merge into {option}={ours!r}")


def _of_part(model: _Accumulator, number: int, part: Arguments) -> _Accumulator:
    return model._empty()._update_with_part(part)


def state_array(
    state: dict[str, Any], key: str, dtype: DTypeLike, shape: tuple[int | None, ...]
) -> NDArray[Any]:
    """A C-contiguous copy of a saved array, once its dtype and shape are checked. None is any extent."""
    array, wanted = state.get(key), np.dtype(dtype)
    if not isinstance(array, np.ndarray) or array.dtype.newbyteorder("=") != wanted:
        raise ValueError(f"the state's {key!r} must be an array of {wanted}")
    if array.ndim != len(shape) or any(n not in (None, m) for n, m in zip(shape, array.shape, strict=True)):
        raise ValueError(f"the state's {key!r} must have shape {shape}, not {array.shape}")
    return np.array(array, wanted, order="C")
