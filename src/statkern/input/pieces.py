"""A column's buffers, listed for the kernels: each row of a list is a Piece of input/pieces.pxd."""

from collections.abc import Callable, Iterable
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Pieces: TypeAlias = NDArray[np.int64]
Extra: TypeAlias = tuple[int, int]


def address_of(array: NDArray[Any]) -> int:
    address: int = array.__array_interface__["data"][0]
    return address


def arrow_pieces(chunks: Iterable[Any], extra: Callable[[Any, list[Any]], Extra] | None = None) -> Pieces:
    """The chunks that have rows. `extra(chunk, buffers)` gives the last two fields of each."""
    fields: list[int] = []
    first_row = 0
    for chunk in chunks:
        if rows := len(chunk):
            buffers, nulls = chunk.buffers(), chunk.null_count
            if nulls == rows:
                fields += (first_row, 0, 0, 0, 0, 0)
            else:
                fields += (first_row, buffers[0].address if nulls else 0, chunk.offset, buffers[1].address)
                fields += extra(chunk, buffers) if extra else (0, 0)
            first_row += rows
    return np.array([*fields, first_row, 0, 0, 0, 0, 0], np.int64).reshape(-1, 6)


def array_pieces(array: NDArray[Any], extra: Extra) -> Pieces:
    """A 1-D array as one piece."""
    piece = [0, 0, 0, address_of(array), *extra]
    return np.array([piece] * (len(array) > 0) + [[len(array), 0, 0, 0, 0, 0]], np.int64)


def per_dictionary(convert: Callable[[Any], Extra]) -> Callable[[Any, list[Any]], Extra]:
    """An `extra` that converts a dictionary once, however many chunks share its memory."""
    known: dict[object, Extra] = {}

    def extra(chunk: Any, _: list[Any]) -> Extra:
        dictionary = chunk.dictionary
        addresses = [buffer.address for buffer in dictionary.buffers() if buffer is not None]
        place = (dictionary.offset, len(dictionary), *addresses)
        if place not in known:
            known[place] = convert(dictionary)
        return known[place]

    return extra
