"""Any array as float64, a block of rows at a time, for work that is written with NumPy's functions."""

import math
from collections.abc import Iterator
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.input.loader import read_block
from statkern.input.arrays import Array, Floats, view_of

# A few temporaries of this many values stay in cache, and each is still worth sharing among threads.
BLOCK_VALUES = 1 << 16


def float_blocks(array: Array, row_axes: int = 1, row_cost: int = 1) -> Iterator[tuple[int, Floats]]:
    """The first row's number and the rows of each block, which the next block may overwrite.

    The first `row_axes` axes become one. Missing values are NaN. `row_cost` is the number of values that
    the caller makes of a row, if that is more than the row holds.
    """
    rows, row_shape = math.prod(array.shape[:row_axes]), array.shape[row_axes:]
    height = max(BLOCK_VALUES // max(math.prod(row_shape), row_cost, 1), 1)
    if type(array) is np.ndarray and array.dtype == np.float64 and array.flags.c_contiguous:
        flat = array.reshape(rows, *row_shape)
        for start in range(0, rows, height):
            yield start, flat[start : start + height]
        return
    view = view_of(array, row_axes)
    buffer = np.empty((min(height, rows), view.columns))
    for start in range(0, rows, height):
        block = buffer[: rows - start]
        read_block(view, block, start)
        yield start, block.reshape(len(block), *row_shape)


def own_copy(array: Array, order: Literal["C", "F"]) -> NDArray[Any]:
    """A copy in native byte order, made in steps so that Ctrl-C is noticed between them."""
    out = np.empty(array.shape, array.dtype.newbyteorder("="), order)
    height = max(16 * BLOCK_VALUES // max(math.prod(array.shape[1:]), 1), 1)
    for start in range(0, len(out), height):
        out[start : start + height] = np.asarray(array[start : start + height])
    return out
