"""One pass over labelled rows, which summarises each column for each raw code."""

from functools import partial

import numpy as np

from statkern._kernels.groups.grouped import GroupSums
from statkern.input import Floats, View
from statkern.input.labels import Codes, Encoding, Runs, take_in_parts
from statkern.input.levels import Positions
from statkern.labels.tally import Tally
from statkern.moments.reads import FIELDS

_SLAB_ROWS = 1 << 20
_MOST_PARTS = 16
_SHORTEST_PART = 1 << 14
# Summaries in all parts together. With its cell, each takes up to 200 bytes.
_MOST_SUMMARIES = 1 << 16
# More keys have too few parts to keep every thread looking labels up.
_MOST_KNOWN = 1 << 14
# Wider rows are split among tasks, each of which would look the labels up.
_MOST_KNOWN_COLUMNS = 64


def _part_count(size: int, rows: int, columns: int) -> int:
    if (most := rows * min(columns, 8) // _SHORTEST_PART) < 2:
        return 1
    most = min(most, _MOST_SUMMARIES // (size * columns))
    # A part's cells come into cache anew for each slab, so each must get many rows. Two parts pay sooner.
    most = min(most, max(min(rows, _SLAB_ROWS) // (128 * size), 2 * (rows > 64 * size)))
    return 1 << max(min(most, _MOST_PARTS).bit_length() - 1, 0)


class Gathered:
    """The sums of each raw code, after one pass over the rows.

    Attributes
    ----------
    rows : ndarray
        The rows of each raw code, but for those of weight 0.
    """

    def __init__(
        self, encoding: Encoding, values: View, weights: View | None, omit: bool, higher: bool
    ) -> None:
        encoder = self._encoder = encoding.encoder
        self._values, self._weights, self._omit, self._higher = values, weights, omit, higher
        self._kernel: GroupSums | None = None
        self._parts = self._size = 0
        tally = Tally(encoder.rows, weights) if omit and weights is not None else None
        if encoder.rows <= _SHORTEST_PART and tally is None:
            codes = encoding.all_codes()
            self._with_room(False).add(codes, 0)
        else:
            self._add_slabs(encoding, tally)
        if tally is None:
            self.rows = self._row_weights = self._with_room(False).counts(np.empty(encoder.size))
        else:
            self.rows, self._row_weights = tally.finish(encoder.size)

    def _add_slabs(self, encoding: Encoding, tally: Tally | None) -> None:
        encoder, held = encoding.encoder, list[tuple[int, Codes]]()
        takes_known = self._values.columns <= _MOST_KNOWN_COLUMNS and tally is None
        for start, slab in encoding.slabs(_SLAB_ROWS, self._add_known if takes_known else None):
            more_may_come = start + len(slab) < encoder.rows
            # Among many keys the encoder runs ahead, since codes cost less to keep than summaries do to move.
            if more_may_come and encoder.size > _MOST_KNOWN and start + len(slab) < 16 * encoder.size:
                held.append((start, slab.copy()))
                continue
            for first, codes in [*held, (start, slab)]:
                self._with_room(more_may_come).add(codes, first)
                if tally:
                    tally.add(codes, encoder.size, first)
            held = []

    def _with_room(self, more_may_come: bool) -> GroupSums:
        """The kernel's sums, made anew whenever the codes outgrow them."""
        size, columns = self._encoder.size, self._values.columns
        if self._kernel is not None and size <= self._size:
            return self._kernel
        size += size // (8 if self._kernel is None else 2) * more_may_come
        parts = _part_count(size, self._encoder.rows, columns)
        kernel = GroupSums(self._values, self._weights, parts, size, self._omit, self._higher)
        if self._kernel is not None:
            kernel.resume(self._kernel)
        self._kernel, self._parts, self._size = kernel, parts, size
        return kernel

    def _add_known(self, first: int, stop: int) -> Runs | None:
        if self._encoder.size > _MOST_KNOWN:
            return None
        add = partial(self._with_room(stop < self._encoder.rows).add_known, self._encoder)
        return take_in_parts(add, first, stop, self._parts)

    def placed(self, positions: Positions, size: int) -> Floats:
        """Summaries by position and column. The last column counts every row: with `omit`, an added one.

        Each position below `size` is that of exactly one raw code.
        """
        summaries = np.empty((size, self._values.columns + self._omit, len(FIELDS)))
        totals = (self.rows, self._row_weights) if self._omit else ()
        return self._with_room(False).finish(summaries, positions, *totals)

    def by_code(self) -> Floats:
        return self.placed(np.arange(len(self.rows)), len(self.rows))


def gather(encoding: Encoding, values: View, weights: View | None, omit: bool, higher: bool) -> Floats:
    """Summaries by raw code and column."""
    return Gathered(encoding, values, weights, omit, higher).by_code()
