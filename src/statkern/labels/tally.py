"""One pass over labels, which counts the rows and the weight of each raw code."""

from collections.abc import Sequence
from functools import partial
from typing import NoReturn

import numpy as np

from statkern._kernels.labels.numbering import Encoder
from statkern._kernels.labels.tally import add_counts, add_known, count_few, fold, has_finite_sum
from statkern.input import Array, Floats, View
from statkern.input.checks import weights_view
from statkern.input.families import holds_integers
from statkern.input.label_columns import SLICED_ROWS
from statkern.input.labels import Codes, Encoding, Runs, encoding_of, joint_encoding, take_in_parts
from statkern.input.levels import Positions
from statkern.input.tables import Table
from statkern.runtime import get_num_threads

_MOST_RESERVED = 1 << 19
# Larger tables are too few to keep every thread looking labels up.
_MOST_KNOWN = 1 << 17
_SAMPLED_ROWS = 1 << 14
_SHORTEST_PART = 1 << 15
_TABLE_BYTES = 1 << 23
# A small table has copies, so that a run of one code is not one chain of additions.
_COPIES, _SMALL_TABLE = 4, 1024


def check_same_rows(name: str, rows: int, other_name: str, other_rows: int) -> None:
    if rows != other_rows:
        raise ValueError(f"{name} has {rows} rows, but {other_name} has {other_rows}")


def counting_encoding(
    tables: Sequence[Table], names: Sequence[str], most_reserved: int = _MOST_RESERVED
) -> Encoding:
    """The joint encoding of some arguments, in which a few codes may never occur."""
    rows = tables[0].rows
    most = min(max(rows // 8, most_reserved // 1024), most_reserved)
    if len(tables) == 1:
        if len(tables[0].columns) > 1:
            return encoding_of(tables[0], names[0], most)
        if rows >= SLICED_ROWS:
            return _column_encoding(tables[0], names[0], most)
        # A short column is not worth a sample: even an empty range of this width costs little.
        return encoding_of(tables[0], names[0], max(most, min(rows // 3, most_reserved // 16)))
    for name, table in zip(names, tables, strict=True):
        check_same_rows(name, table.rows, names[0], rows)
    return joint_encoding([encoding_of(*named, most) for named in zip(tables, names, strict=True)], most)


def _column_encoding(table: Table, name: str, most: int) -> Encoding:
    """A wider range of integers is reserved too, if the first rows show that it is well filled."""
    encoding = encoding_of(table, name, most)
    if encoding.encoder.reserved[1] or not holds_integers(table.columns[0]):
        return encoding
    sampled = min(max(table.rows // 100, _SAMPLED_ROWS // 4), _SAMPLED_ROWS)
    sample = encoding_of(table.slice(0, sampled), name)
    sample.all_codes()
    distinct = sample.encoder.size
    # Among k labels, n rows have about n^2 / 2k repeats.
    labels = distinct**2 // (2 * max(sampled - distinct, 1))
    return encoding_of(table, name, min(4 * labels, 128 * distinct, table.rows + table.rows // 8))


def _copies(size: int, rows: int) -> int:
    return _COPIES if size <= _SMALL_TABLE < rows else 1


class Tally:
    """The rows and the weight of each code, over any number of runs of codes. Weight 0 is not counted."""

    def __init__(self, rows: int, weights: View | None = None) -> None:
        self._rows, self._weights = rows, weights
        self._totals: Floats = np.zeros((1 if weights is None else 2, 0))
        self._tables: Array = np.zeros((0, 0, 0))
        self._unfolded = 0

    def add(
        self, codes: Codes, size: int, first_row: int = 0, seconds: Codes | None = None, width: int = 1
    ) -> None:
        """With `seconds`, which are below `width`, code * width + second is counted. They take no weights."""
        if self._make_room(size, len(codes)):
            # Fresh pages that are read before they are written fault twice, and stop every thread.
            self._tables.view(np.uint8).fill(0)
        add_counts(codes, self._tables, self._weights, first_row, seconds, width)

    def add_known(self, encoder: Encoder, first: int, stop: int) -> Runs | None:
        """A `take_known` for `Encoding.slabs`."""
        if encoder.size - encoder.reserved[1] > _MOST_KNOWN:
            return None
        is_new = self._make_room(encoder.size, stop - first)
        add = partial(add_known, encoder, tables=self._tables, weights=self._weights, clear=is_new)
        return take_in_parts(add, first, stop, len(self._tables))

    def _make_room(self, size: int, rows: int) -> bool:
        """Says whether the tables are new, and so have yet to be cleared."""
        if is_new := bool(size > self._tables.shape[2] or self._unfolded + rows >= 2**32):
            self._fold()
            self._tables = self._new_tables(size + size // 2 * bool(self._unfolded))
            self._unfolded = 0
        self._unfolded += rows
        return is_new

    def _new_tables(self, size: int) -> Array:
        """By part of the rows, copy, and code. Only whole numbers may be split by the count of threads."""
        size += 32 - size % 16
        parts = min(self._rows // max(_SHORTEST_PART, 3 * size // 2), _TABLE_BYTES // (4 * size))
        if self._weights is not None:
            return np.empty(
                (
                    8 if parts >= 48 else 4 if parts >= 24 else min(max(parts, 1), 2),
                    _copies(8 * size, self._rows),
                    size,
                    3,
                )
            )
        return np.empty((max(1, min(parts, get_num_threads())), _copies(size, self._rows), size), np.uint32)

    def _fold(self) -> None:
        if not self._unfolded:
            return
        totals = fold(self._tables, np.empty((len(self._totals), self._tables.shape[2])))
        shared = min(totals.shape[1], self._totals.shape[1])
        with np.errstate(over="ignore", invalid="ignore"):
            totals[:, :shared] += self._totals[:, :shared]
        self._totals = totals

    def finish(self, size: int) -> tuple[Floats, Floats]:
        self._fold()
        totals = self._totals[:, :size] if self._unfolded else np.zeros((1, size))
        return totals[0], totals[-1]


def tally(encoding: Encoding, weights: object = None) -> tuple[Floats, Floats]:
    """The rows and the weight of each raw code."""
    encoder = encoding.encoder
    view = weights_view(weights, encoder.rows)
    if encoder.rows > _SHORTEST_PART:
        counter = Tally(encoder.rows, view)
        for first, codes in encoding.slabs(take_known=partial(counter.add_known, encoder)):
            counter.add(codes, encoder.size, first)
        rows, weight = counter.finish(encoder.size)
    elif view is None:
        codes = encoding.all_codes()
        rows = weight = count_few(codes, np.empty(encoder.size))
    else:
        codes = encoding.all_codes()
        add_counts(codes, tables := np.zeros((1, 1, encoder.size, 3)), view)
        totals = fold(tables, np.empty((2, encoder.size)))
        rows, weight = totals[0], totals[1]
    if view is not None and not has_finite_sum(weight):
        raise ValueError("weights must have a finite sum")
    return rows, weight


def add_up(values: Floats, positions: Positions, size: int = 0) -> Floats:
    """The sum of the values at each position, leaving out those at -1."""
    return np.bincount(positions + 1, values, size + 1)[1:].astype(np.float64, copy=False)


def distinct_counts(encoding: Encoding, weight: Floats) -> tuple[Positions, Floats, bool]:
    """One raw code of each label that occurs, the label's weight, and whether a missing label has any."""
    if encoding.is_exact:
        codes = (weight[1:] > 0).nonzero()[0] + 1
        return codes, weight[codes], bool(weight[0])
    positions = encoding.positions
    counts = add_up(weight, positions)
    codes = np.empty(len(counts) + 1, np.intp)
    codes[positions] = np.arange(len(positions))
    return codes[:-1][counts > 0], counts[counts > 0], bool(weight[positions < 0].any())


def refuse_missing(tables: Sequence[Table], names: Sequence[str]) -> NoReturn:
    """What nan_policy="raise" does once a label is known to be missing."""
    for table, name in zip(tables, names, strict=True):
        encoding = encoding_of(table, name)
        codes = encoding.all_codes()
        if (missing := (encoding.classes() < 0)[codes]).any():
            rule = "must be complete under nan_policy='raise'"
            raise ValueError(f"{name} {rule}, but has a missing label at index {missing.argmax()}")
    raise RuntimeError("the input changed while it was being read")
