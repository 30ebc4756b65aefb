"""The label encoder: any labels, as sorted levels and integer codes."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, reduce
from itertools import pairwise
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.labels.numbering import Encoder
from statkern._kernels.labels.ordering import sort_pairs
from statkern._kernels.labels.tally import add_states, replace_codes, states_of_range
from statkern.input.label_columns import as_columns
from statkern.input.label_sources import source_of
from statkern.input.levels import (
    Levels,
    Positions,
    Stored,
    as_levels,
    family_of,
    join_levels,
    object_array,
    order_values,
    sort_levels,
)
from statkern.input.tables import Column, Table

Codes: TypeAlias = NDArray[np.int32]
# Labels of one or several columns: an array for each column, all of one length.
Keys: TypeAlias = tuple[Levels, ...]
StoredKeys: TypeAlias = tuple[Stored, ...]
RawCounts: TypeAlias = NDArray[np.float64]

# The codes of this many rows stay in cache until they are used.
SLAB_ROWS = 1 << 19
# So few labels are sorted sooner than an encoder is set up.
_SORTED_AT_ONCE = 512
_OPENING_ROWS, _KNOWN_ROWS = 1 << 16, 1 << 22

# Runs of rows, each as its first row and its stop.
Runs: TypeAlias = list[tuple[int, int]]


class Encoding:
    """Labels on their way through the encoder.

    Rows first get raw codes, in order of arrival, which costs one table look-up each. A statistic is
    gathered by raw code. Only then are the few distinct values sorted, and those that are equal or missing
    found: `positions` leads from a raw code to its place in `keys`, or to -1 if the label is missing.

    `most_reserved` lets that many codes be set aside for a range of integers. They need no look-up, but
    some may never occur: whoever allows them drops the keys that got no rows.
    """

    encoder: Encoder

    def slabs(
        self, rows: int = SLAB_ROWS, take_known: Callable[[int, int], Runs | None] | None = None
    ) -> Iterator[tuple[int, Codes]]:
        """The first row and the raw codes of each run of rows. Each overwrites the one before.

        While no new labels are coming, `take_known(first, stop)` may use rows straight from the encoder,
        whose codes then never leave the cache. It returns the runs that it left, or None to decline.
        """
        encoder, done = self.encoder, 0
        buffer = np.empty(min(rows, encoder.rows), np.int32)
        while done < encoder.rows:
            stop, newest, left = min(done + _KNOWN_ROWS, encoder.rows), encoder.newest_row, None
            if take_known and encoder.size > 1 and done - newest >= min(3 * newest, rows):
                left = take_known(done, stop)
            if left is None:
                is_opening = take_known and encoder.size == 1 and encoder.rows > 4 * _OPENING_ROWS
                stop = min(done + (_OPENING_ROWS if is_opening else rows), encoder.rows)
                left = [(done, stop)]
            for start, end in left:
                for first in range(start, end, rows):
                    codes = buffer[: end - first]
                    encoder.encode(first, codes)
                    yield first, codes
            done = stop

    def all_codes(self) -> Codes:
        """The raw code of every row."""
        codes = np.empty(self.encoder.rows, np.int32)
        self.encoder.encode(0, codes)
        return codes

    def ordered(self, counts: RawCounts | None = None) -> tuple[StoredKeys, Positions]:
        """The keys and `positions`; with the packed `counts` of the raw codes, only of those above 0."""
        raise NotImplementedError

    def tallied(self, rows: RawCounts, weights: RawCounts) -> tuple[StoredKeys, RawCounts, int]:
        """From those of the raw codes: the keys that occur, their rows and weight, and the missing rows."""
        keys, positions = self.ordered(rows)
        states = np.zeros((len(keys[0]), 2))
        return keys, states, add_states(states, positions, rows, weights)

    @cached_property
    def _sorted(self) -> tuple[StoredKeys, Positions]:
        return self.ordered()

    @property
    def keys(self) -> Keys:
        return tuple(map(as_levels, self._sorted[0]))

    @property
    def positions(self) -> Positions:
        return self._sorted[1]

    @property
    def is_exact(self) -> bool:
        """Whether raw codes from 1 on are known to be distinct labels, none of them missing."""
        raise NotImplementedError

    def classes(self) -> Positions:
        """As `positions`, in any order: for statistics that never look at the labels."""
        return np.arange(-1, self.encoder.size - 1) if self.is_exact else self.positions


def take_in_parts(take: Callable[[NDArray[np.int64]], None], first: int, stop: int, parts: int) -> Runs:
    """Gives a kernel a Span of labels/finder.pxd for each part of the rows, and returns what it left."""
    cuts = [first + (stop - first) * part // parts for part in range(parts + 1)]
    spans = np.array([(start, end, start) for start, end in pairwise(cuts)], np.int64)
    take(spans)
    return [(reached, end) for _, end, reached in spans.tolist() if reached < end]


class ColumnEncoding(Encoding):
    def __init__(self, column: Column, name: str, most_reserved: int = 0) -> None:
        self._source, self._name = source_of(column, name, most_reserved), name
        self.encoder = self._source.encoder

    @property
    def is_exact(self) -> bool:
        return self._source.is_exact

    def ordered(self, counts: RawCounts | None = None) -> tuple[StoredKeys, Positions]:
        levels, positions = order_values(self._source.values(), self._name, counts)
        return (levels,), positions

    def tallied(self, rows: RawCounts, weights: RawCounts) -> tuple[StoredKeys, RawCounts, int]:
        (lowest, reserved), dtype = self.encoder.reserved, self._source.dtype
        if dtype is not None and 0 < reserved == self.encoder.size - 1:
            words, states = states_of_range(lowest, rows, weights)
            levels = words.astype(dtype, copy=False)
            # The codes of a range are in order already, unless it wraps round the ends of the dtype.
            if len(levels) and levels[0] <= levels[-1]:
                return (levels,), states, int(rows[0])
        return super().tallied(rows, weights)


class PairEncoding(Encoding):
    """The pairs that occur. A pair is missing if either half is."""

    def __init__(self, left: Encoding, right: Encoding, most_reserved: int = 0) -> None:
        self.left, self.right = left, right
        self.encoder = Encoder.of_pair(left.encoder, right.encoder, most_reserved)

    @property
    def is_exact(self) -> bool:
        return self.left.is_exact and self.right.is_exact

    def sides(self) -> NDArray[np.int64]:
        """The raw codes of both halves, in two rows, for each raw code."""
        sides = np.zeros((2, self.encoder.size), np.int64)
        self.encoder.sides(sides[0, 1:], sides[1, 1:])
        return sides

    def ordered(self, counts: RawCounts | None = None) -> tuple[StoredKeys, Positions]:
        (left_keys, left), (right_keys, right) = self.left._sorted, self.right._sorted
        rows, columns, positions = sort_pairs(self.sides(), left, right, len(right_keys[0]), counts)
        return (
            *[levels[rows] for levels in left_keys],
            *[levels[columns] for levels in right_keys],
        ), positions


def column_title(names: Sequence[Any], index: int, name: str) -> str:
    return name if len(names) == 1 and names[0] == 0 else f"column {names[index]!r} of {name}"


def encoding_of(table: Table, name: str, most_reserved: int = 0) -> Encoding:
    """The rows of one or several columns, each row being one label."""
    if len(table.columns) == 1:
        return ColumnEncoding(table.columns[0], column_title(table.names, 0, name), most_reserved)
    if not 1 <= len(table.columns) <= 64:
        raise ValueError(f"{name} must have from 1 to 64 columns of labels, not {len(table.columns)}")
    titles = [column_title(table.names, index, name) for index in range(len(table.columns))]
    parts = [ColumnEncoding(*named, most_reserved) for named in zip(table.columns, titles, strict=True)]
    return joint_encoding(parts, most_reserved)


def joint_encoding(parts: Sequence[Encoding], most_reserved: int = 0) -> Encoding:
    return reduce(lambda left, right: PairEncoding(left, right, most_reserved), parts)


def encode_keys(keys: StoredKeys) -> tuple[StoredKeys, Positions]:
    """The distinct keys in order, and the position of each key among them. None is missing."""
    if len(keys) == 1 and len(keys[0]) <= _SORTED_AT_ONCE and isinstance(keys[0], np.ndarray):
        levels, places = sort_levels(keys[0])
        return (levels,), places
    encoding = encoding_of(Table(list(range(len(keys))), list(keys), len(keys[0])), "labels")
    codes = encoding.all_codes()
    distinct, positions = encoding.ordered()
    return distinct, positions[codes]


def labels_of(keys: StoredKeys) -> Levels:
    """Keys as users see them: a new array of the labels, which are tuples if there are several columns."""
    if len(keys) == 1:
        return as_levels(keys[0]).copy()
    cells = [
        list(levels) if levels.dtype.kind in "Mm" else levels.tolist() for levels in map(as_levels, keys)
    ]
    return object_array(list(zip(*cells, strict=True)))


def encode_labels(value: object, name: str, *, allow_missing: bool = False) -> tuple[Levels, Codes]:
    """The sorted distinct labels, and each row's position among them: -1 if missing and allowed."""
    encoding = encoding_of(as_columns(value, name), name)
    codes = encoding.all_codes()
    recode(codes, encoding.positions)
    if not allow_missing and codes.min(initial=0) < 0:
        raise ValueError(f"{name} has a missing label (NaN or null) at index {codes.argmin()}")
    return labels_of(encoding.keys), codes


def recode(codes: Codes, positions: Positions) -> Codes:
    """Puts its position in place of each raw code."""
    replace_codes(codes, positions.astype(np.int32))
    return codes


def check_same_family(known: str | None, found: str | None, name: str) -> None:
    if known and found and known != found:
        earlier = "numbers or booleans" if known == "numbers" else known
        raise TypeError(f"{name} holds {found}, but the earlier labels were {earlier}")


def merge_labels(known: Levels, new: Levels, name: str) -> tuple[Levels, Positions, Positions]:
    """The sorted union of two arrays of one-column labels, and the positions of each array's in it."""
    check_same_family(family_of(known), family_of(new), name)
    levels, positions = sort_levels(join_levels([known, new]))
    return levels, positions[: len(known)], positions[len(known) :]


def find_labels(value: Any, name: str, known: Levels) -> Codes:
    """Each row's position among the known one-column labels, matched by value: -1 if missing or not there."""
    table = as_columns(value, name)
    if len(table.columns) != 1:
        raise ValueError(f"{name} must be one column of labels, not {len(table.columns)}")
    encoding = encoding_of(table, name)
    codes = encoding.all_codes()
    union, ours, theirs = merge_labels(known, encoding.keys[0], name)
    places = np.full(len(union), -1)
    places[ours] = np.arange(len(known))
    recode(codes, np.append(places[theirs], -1)[encoding.positions])
    return codes
