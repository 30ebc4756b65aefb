"""The symbols of a code: how users' data becomes numbers for the kernel, and comes back."""

from collections.abc import Iterable
from itertools import repeat
from typing import Any, TypeAlias

import numpy as np

from statkern.input import Array, as_array
from statkern.input.levels import plain_labels

Symbol: TypeAlias = int | str

# Every code point is below this. Integers below it also index a table directly.
_TABLE_LIMIT = 0x110000
_BYTES = (bytes, bytearray)


def as_symbol(value: object, name: str) -> Symbol:
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, str):
        return str(value)
    if not isinstance(value, int) or not -(2**63) <= value < 2**63:
        raise TypeError(f"{name} must have strings or 64-bit integers as symbols, not {value!r:.60}")
    return int(value)


def as_symbols(values: list[Any], name: str) -> list[Symbol]:
    kinds = set(map(type, values))
    if kinds == {str} or (kinds == {int} and min(values) >= -(2**63) and max(values) < 2**63):
        return values
    return [as_symbol(value, name) for value in values]


def as_integers(symbols: object) -> Array:
    """A sequence of integer symbols as an array. Bytes are not copied."""
    array = np.frombuffer(symbols, np.uint8) if isinstance(symbols, _BYTES) else as_array(symbols, "symbols")
    if array.ndim != 1:
        raise ValueError(f"symbols must be 1-D, but has shape {array.shape}")
    return array


def code_points(text: str) -> Array:
    try:
        return np.frombuffer(text.encode("latin-1"), np.uint8)
    except UnicodeEncodeError:
        return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


class Alphabet:
    """Integers, characters or any mix of labels.

    The kernel reads a number for each symbol and looks it up in `index_of`; it writes entries of `spellings`.
    """

    def __init__(self, symbols: list[Symbol], coded: Array) -> None:
        self.symbols = symbols
        kinds = set(map(type, symbols))
        self._integers = kinds == {int}
        self._text = kinds == {str} and set(map(len, map(str, symbols))) == {1}
        if self._text:
            self.spellings = code_points("".join(map(str, symbols)))
        else:
            self.spellings = np.array(symbols, np.int64) if self._integers else np.arange(len(symbols))
        lowest, highest = (
            int(self.spellings[end]) for end in (self.spellings.argmin(), self.spellings.argmax())
        )
        if lowest >= 0 and not self._text:
            self.spellings = self.spellings.astype(np.min_scalar_type(highest))
        self._direct = lowest >= 0 and highest < _TABLE_LIMIT
        numbers = self.spellings if self._direct else np.arange(len(symbols))
        self.index_of = np.full(max(highest + 1 if self._direct else len(symbols), 256), -1, np.int32)
        self.index_of[numbers[coded]] = coded.nonzero()[0]
        self._number_of = (
            {} if self._integers and self._direct else dict(zip(symbols, numbers.tolist(), strict=True))
        )

    def to_numbers(self, symbols: Any) -> tuple[Array, Any]:
        """The numbers that the kernel reads, and the symbols as a sequence, to quote in an error."""
        if self._text and isinstance(symbols, str):
            return code_points(symbols), symbols
        if self._integers:
            symbols = as_integers(symbols)
            if self._direct:
                return symbols, symbols
        if not isinstance(symbols, Iterable):
            raise TypeError(f"symbols must be a sequence, not {type(symbols).__name__}")
        labels = plain_labels(symbols)
        try:
            return np.fromiter(map(self._number_of.get, labels, repeat(-1)), np.int32, len(labels)), labels
        except TypeError as error:
            raise TypeError(f"symbols must be a flat sequence of strings or integers: {error}") from None

    def from_spelt(self, spelt: Array) -> Any:
        if self._integers:
            return spelt
        if self._text:
            return str(spelt.data, "latin-1" if spelt.itemsize == 1 else "utf-32-le", "surrogatepass")
        return np.array(self.symbols, object)[spelt].tolist()
