"""Huffman codes, and the frame that guards coded data."""

import math
import struct
import zlib
from collections import Counter
from collections.abc import Iterable, Mapping
from functools import reduce
from itertools import product
from operator import itemgetter
from typing import Any, Self

import numpy as np

from statkern._kernels.coding import prefix_code
from statkern.accumulator import state_array
from statkern.coding.alphabet import Alphabet, Symbol, as_integers, as_symbols, code_points
from statkern.coding.canonical import CanonicalCode, optimal_lengths
from statkern.input import Array, Floats, as_floats, check_integer, check_non_negative, view_of
from statkern.input.families import family_of_column, holds_integers
from statkern.input.label_columns import as_labels
from statkern.input.levels import as_levels, plain_labels
from statkern.input.tables import Table, take_apart
from statkern.labels import Counts
from statkern.labels.tally import counting_encoding, tally

_MOST_WORDS = 1 << 20
_LONGEST_BLOCK = 20
# The symbol count, the code's fingerprint, and the CRC-32 of the count and of all that follows the header.
_HEADER = struct.Struct("<QII")


def _checksum(count: int, body: memoryview) -> int:
    return zlib.crc32(body, zlib.crc32(count.to_bytes(8, "little")))


def _count_values(values: Array) -> dict[Any, float]:
    encoding = counting_encoding([as_labels(values, "symbols")], ["symbols"])
    keys, states, _ = encoding.tallied(*tally(encoding))
    return dict(zip(as_levels(keys[0]).tolist(), states[:, 0].tolist(), strict=True))


def _count_column(symbols: Any) -> dict[Any, int] | None:
    """Of a complete column of integers or text, of pandas, polars or Arrow. Otherwise None."""
    parts = take_apart(symbols, "symbols") if hasattr(symbols, "__len__") else None
    if (
        parts is None
        or isinstance(parts, Table)
        or not (holds_integers(parts) or family_of_column(parts) == "text")
    ):
        return None
    if isinstance(parts, np.ndarray) and parts.dtype.kind == "O":
        return None
    counts = Counts().update(Table([0], [parts], len(parts)))
    return None if counts.missing else counts.to_dict()


def _count_items(labels: list[Any]) -> dict[Any, int]:
    counts = Counter(as_symbols(labels, "symbols"))
    return dict(sorted(counts.items(), key=lambda pair: (isinstance(pair[0], str), pair[0])))


class HuffmanCode:
    """The prefix code with the least expected length, in canonical form.

    Parameters
    ----------
    probabilities : array_like or mapping
        Probabilities or counts: of the symbols 0, 1, 2, ..., or by symbol, where a symbol is a string or
        an integer. A symbol of probability 0 gets no code.
    block : int
        How many symbols, taken as independent, share one code. There may be 2^20 blocks at most.

    Attributes
    ----------
    codes : dict
        A string of 0s and 1s for each symbol; or, if `block` is above 1, for each tuple of symbols.
    expected_length : float
        In bits a symbol.

    Examples
    --------
    >>> code = stk.HuffmanCode({"a": 0.5, "b": 0.25, "c": 0.25})
    >>> code.codes, code.decode(code.encode("abca"))
    ({'a': '0', 'b': '10', 'c': '11'}, 'abca')
    """

    HEADER_BYTES = _HEADER.size

    def __init__(self, probabilities: Any, block: int = 1) -> None:
        labels = None
        if hasattr(probabilities, "items"):
            pairs = list(probabilities.items())
            labels, probabilities = list(map(itemgetter(0), pairs)), list(map(itemgetter(1), pairs))
        weights = as_floats(probabilities, "probabilities")
        if weights.ndim != 1:
            raise ValueError(f"probabilities must be 1-D or a mapping, but has shape {weights.shape}")
        self._build(labels, weights.copy(), block)

    def _build(self, labels: list[Any] | None, weights: Floats, size: object) -> None:
        block = check_integer(size, "block", 1, _LONGEST_BLOCK)
        if len(weights) ** block > _MOST_WORDS:
            raise ValueError(
                f"{len(weights)} probabilities with block={block} need over {_MOST_WORDS:,} codes"
            )
        check_non_negative(weights, "probabilities")
        is_possible, largest = weights > 0, float(weights.max(initial=0))
        if not largest:
            raise ValueError("probabilities must have a value above 0")
        symbols: list[Symbol] = list(range(len(weights)))
        if labels is not None:
            symbols = as_symbols(list(labels), "probabilities")
            if len(set(symbols)) < len(symbols):
                raise ValueError("probabilities must name each symbol once")

        # A power of two keeps products in range and counts exact, so that ties stay ties.
        scaled = np.ldexp(weights, -math.frexp(largest)[1])
        word_weights = reduce(np.multiply.outer, [scaled] * block).ravel()
        coded = reduce(np.logical_and.outer, [is_possible] * block).ravel()
        self._weights, self._block = weights, block
        self._alphabet = Alphabet(symbols, is_possible)
        self._code = CanonicalCode(optimal_lengths(word_weights, coded))
        self._expected_length = float((word_weights * self._code.lengths).sum() / word_weights.sum() / block)
        self._codes: dict[Any, str] | None = None
        self._fingerprint = zlib.crc32(self._code.lengths.data, zlib.crc32(ascii([block, symbols]).encode()))

        spellings = np.empty((len(symbols),) * block + (block,), self._alphabet.spellings.dtype)
        for place in range(block):
            spellings[..., place] = self._alphabet.spellings.reshape(-1, *(1,) * (block - 1 - place))
        self._spellings = spellings.reshape(-1, block)

    @classmethod
    def fit(cls, symbols: Any, block: int = 1) -> Self:
        """The code for the frequencies of the symbols in a sample.

        Parameters
        ----------
        symbols : bytes, str, or sequence of integers or strings
            A symbol that is not among them gets no code.
        block : int
            How many symbols, taken as independent, share one code.
        """
        counts: Mapping[Any, float]
        if isinstance(symbols, str):
            counts = {chr(point): count for point, count in _count_values(code_points(symbols)).items()}
        elif isinstance(symbols, bytes | bytearray) or (
            type(symbols) is np.ndarray and symbols.dtype.kind in "iub"
        ):
            counts = _count_values(as_integers(symbols))
        elif isinstance(symbols, Iterable):
            counts = _count_column(symbols) or _count_items(plain_labels(symbols))
        else:
            raise TypeError(f"symbols must be a sequence, not {type(symbols).__name__}")
        if not counts:
            raise ValueError("symbols must not be empty")
        return cls(counts, block)

    @property
    def block(self) -> int:
        return self._block

    @property
    def expected_length(self) -> float:
        return self._expected_length

    @property
    def codes(self) -> dict[Any, str]:
        if self._codes is None:
            symbols, code = self._alphabet.symbols, self._code
            keys = symbols if self._block == 1 else product(symbols, repeat=self._block)
            self._codes = {key: code.digits(word) for word, key in enumerate(keys) if code.lengths[word]}
        return self._codes

    def encode(self, symbols: object) -> bytes:
        """The packed codes of `symbols`, after a header of `HEADER_BYTES` bytes.

        `symbols` is bytes, text or any 1-D sequence, of any length. One that has no code is a ValueError.
        """
        numbers, sequence = self._alphabet.to_numbers(symbols)
        count = len(numbers)
        coded = prefix_code.encode(
            view_of(numbers),
            self._alphabet.index_of,
            len(self._weights),
            self._block,
            int(self._weights.argmax()),
            self._code.codes,
            self._code.lengths,
            _HEADER.size,
            lambda body: _HEADER.pack(count, self._fingerprint, _checksum(count, body)),
        )
        if isinstance(coded, int):
            (symbol,) = plain_labels(sequence[coded : coded + 1])
            raise ValueError(f"symbols has {symbol!r:.60} at index {coded}, which has no code")
        return coded

    def decode(self, data: Any) -> Any:
        """The symbols that `encode` was given. Cut or damaged data, or another code's, is a ValueError.

        Returns
        -------
        ndarray, str or list
            An array if the code's symbols are integers (uint8 for bytes), a str if they are single
            characters, and otherwise a list.
        """
        try:
            framed = memoryview(data).cast("B")
        except TypeError:
            raise TypeError(f"data must be the bytes from encode, not {type(data).__name__}") from None
        if len(framed) < _HEADER.size:
            raise ValueError(f"data is cut short: its header alone takes {_HEADER.size} bytes")
        count, fingerprint, checksum = _HEADER.unpack_from(framed)
        if fingerprint != self._fingerprint:
            raise ValueError("data was not encoded by this code")
        body, words = framed[_HEADER.size :], -(-count // self._block)
        starts = _chunk_starts(body, words) if checksum == _checksum(count, body) else None
        if starts is not None:
            code, out = self._code, np.empty((words, self._block), self._spellings.dtype)
            tables = code.table, code.table_bits, code.level_starts, code.in_order, self._spellings
            if prefix_code.decode(np.frombuffer(body, np.uint8), starts, *tables, out):
                return self._alphabet.from_spelt(out.ravel()[:count])
        raise ValueError("data is cut short or damaged")

    def __repr__(self) -> str:
        length = f"{self._expected_length:.6g} bits a symbol"
        return f"<HuffmanCode of {len(self._weights)} symbols, block={self._block}: {length}>"

    def __getstate__(self) -> dict[str, Any]:
        return {
            "symbols": list(self._alphabet.symbols),
            "weights": self._weights.copy(),
            "block": self._block,
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        symbols = state.get("symbols")
        if not isinstance(symbols, list):
            raise ValueError("the state's 'symbols' must be a list")
        self._build(symbols, state_array(state, "weights", np.float64, (len(symbols),)), state.get("block"))


def _chunk_starts(body: memoryview, words: int) -> Array | None:
    """Where each chunk starts, and the last one ends; or None if the body cannot hold that many words."""
    if words == 0 or words > 8 * len(body):
        return None if words or len(body) else np.zeros(1, np.int64)
    listed = (words - 1) // prefix_code.CHUNK_WORDS
    starts = np.empty(listed + 2, np.int64)
    starts[0], starts[1:-1], starts[-1] = 4 * listed, np.frombuffer(body, "<u4", listed), len(body)
    starts[:-1] = starts[:-1].cumsum()
    return starts if starts[-2] < len(body) else None
