"""Columns of numbers that lie apart in memory, standing in for one array."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import DTypeLike, NDArray

from statkern._kernels.input.loader import View, read_block
from statkern._kernels.input.readers import flattened, transposed
from statkern.input.numeric import Numbers

_COPYING_METHODS = ("all", "any", "astype", "copy", "flatten", "item", "max", "min", "sum", "tolist")
_CELLS_AT_ONCE = 1 << 15


class Columns(NDArrayOperatorsMixin):
    """A read-only array of one or two axes, whose `dtype` is that of the copy that `np.asarray` makes.

    Kernels' views, slices of rows, choices of columns and transposes copy nothing. Whatever else is
    asked of it is answered from that copy, which has NaN where a value is missing.
    """

    def __init__(self, parts: Sequence[Numbers], ndim: int, turned: bool = False) -> None:
        self._parts, self._turned, self.ndim = parts, turned, ndim
        shape = (len(parts[0].column), len(parts))[:ndim]
        self.shape = shape[::-1] if turned else shape
        self.size = math.prod(shape)
        self.dtype = np.result_type(*{part.dtype for part in parts})

    def __len__(self) -> int:
        return self.shape[0]

    def __iter__(self) -> Iterator[Any]:
        return iter(np.asarray(self))

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        return np.asarray, (np.asarray(self),)

    def __getattr__(self, name: str) -> Any:
        if name not in _COPYING_METHODS:
            raise AttributeError(f"a table's columns have no attribute {name!r}")
        return getattr(np.asarray(self), name)

    def _side_by_side(self) -> View:
        views = [part.view for part in self._parts]
        return views[0] if len(views) == 1 else View.of_columns(views)

    def kernel_view(self, row_axes: int = 1) -> View:
        view = self._side_by_side()
        if self._turned:
            view = transposed(view)
        if row_axes != 1 and view.columns > 1:
            view = flattened(view)
        return transposed(view) if row_axes == 0 else view

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a table's columns cannot become one array without a copy")
        view = self._side_by_side()
        rows, width = view.rows, view.columns
        array = np.empty((rows, width), self.dtype if dtype is None else dtype)
        if self.dtype.kind in "iu" and self.dtype.itemsize == 8:
            # On the way through float64 they would round.
            for index, part in enumerate(self._parts):
                array[:, index] = np.asarray(part.column)
        else:
            step = max(_CELLS_AT_ONCE // width, 128)
            buffer = np.empty((min(step, rows), width))
            for first in range(0, rows, step):
                read_block(view, buffer[: rows - first], first)
                array[first : first + step] = buffer[: rows - first]
        return array.T if self._turned else array.reshape(self.shape)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(out, Columns) for out in options.get("out", ())):
            raise ValueError("a table's columns are read-only")
        arrays = [np.asarray(value) if isinstance(value, Columns) else value for value in inputs]
        return getattr(ufunc, method)(*arrays, **options)

    def _arranged(self, ndim: int, turned: bool) -> "Columns":
        return Columns(self._parts, ndim, turned)

    @property
    def T(self) -> "Columns":
        return self._arranged(self.ndim, self.ndim == 2 and not self._turned)

    def transpose(self, *axes: Any) -> "Columns":
        order = np.empty((1, 2)[: self.ndim]).transpose(*axes).shape
        return self.T if order == (2, 1) else self

    def reshape(self, *shape: Any) -> "Columns | NDArray[Any]":
        wanted = np.broadcast_to(0, self.shape).reshape(*shape).shape
        if wanted == self.shape:
            return self
        if wanted in ((self.size,), (self.size, 1)) and self._side_by_side().columns == 1:
            return self._arranged(len(wanted), False)
        return np.asarray(self).reshape(wanted)

    def ravel(self) -> "Columns | NDArray[Any]":
        return self.reshape(self.size)

    def __getitem__(self, key: Any) -> Any:
        keys = key if isinstance(key, tuple) else (key,)
        if self.ndim == 1 and len(keys) == 2 and keys[1] is None and isinstance(keys[0], slice):
            return self[keys[0]].reshape(-1, 1)
        if len(keys) > self.ndim or any(part is None or part is Ellipsis for part in keys):
            return np.asarray(self)[key]
        filled: tuple[Any, ...] = (*keys, slice(None), slice(None))
        rows, columns = filled[:2]
        if np.ndim(rows) + np.ndim(columns) > 1:
            return np.asarray(self)[key]
        if self._turned:
            return self.T[columns, rows].T
        chosen = np.arange(len(self._parts))[columns]
        if chosen.size == 0:
            return np.empty((len(self), 0), self.dtype)[rows]
        parts = [self._parts[index] for index in chosen.ravel().tolist()]
        ndim = min(self.ndim, chosen.ndim + 1)
        if isinstance(rows, slice) and rows.step in (None, 1):
            first, stop, _ = rows.indices(len(self))
            return Columns([part.rows(first, max(first, stop)) for part in parts], ndim)
        if np.ndim(rows) == 0 and not isinstance(rows, slice):
            row = range(len(self))[rows]
            return np.asarray(Columns([part.rows(row, row + 1) for part in parts], ndim))[0]
        positions = np.arange(len(self))[rows]
        return np.asarray(Columns([part.take(positions) for part in parts], ndim))


class ViewedColumns(Columns):
    """Columns whose view is at hand. The container is taken apart only if it is sliced."""

    def __init__(
        self, view: View, dtype: np.dtype[Any], ndim: int, find_parts: Callable[[], Sequence[Numbers]]
    ) -> None:
        self._view, self._find_parts, self._turned = view, find_parts, False
        self.dtype, self.ndim = dtype, ndim
        self.shape, self.size = (view.rows, view.columns)[:ndim], view.rows * view.columns

    @cached_property
    def _parts(self) -> Sequence[Numbers]:  # type: ignore[override]
        return self._find_parts()

    def _side_by_side(self) -> View:
        return self._view

    def _arranged(self, ndim: int, turned: bool) -> Columns:
        other = ViewedColumns(self._view, self.dtype, ndim, lambda: self._parts)
        other._turned, other.shape = turned, other.shape[:: -1 if turned else 1]
        return other
