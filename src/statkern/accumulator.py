"""What every accumulator shares: adding, copying and pickling, all from `merge` and one state."""

import copy
import copyreg
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray

from statkern.input import batches_of


class Accumulator:
    """A summary of the rows seen so far, which can be merged with a summary of other rows.

    A subclass supplies `update`, `merge`, `count`, `weight_sum`, `__getstate__` and `__setstate__`.
    It summarises a batch apart from its own state and then merges the two in one step, so that a call
    that raises changes nothing and concurrent calls lose nothing.
    """

    __slots__ = ()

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

    def _update_from_stream(self, empty: Self, stream: object, weights: object = None) -> Self:
        """Read a stream into `empty` and merge that, so that a stream that fails half way changes nothing."""
        if weights is not None:
            raise ValueError("weights cannot go with a stream: pass each batch with its own weights")
        for batch in batches_of(stream):
            empty.update(batch)  # type: ignore[attr-defined]
        return self.merge(empty)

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
