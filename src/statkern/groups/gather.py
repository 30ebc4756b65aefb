"""One pass over labelled rows, which summarises each column for each raw code."""

from functools import partial

import numpy as np

from statkern._kernels.groups.grouped import GroupSums
from statkern._kernels.labels.numbering import Encoder
from statkern.input import Floats, View
from statkern.input.labels import Codes, Encoding, Runs, take_in_parts
from statkern.labels.tally import Tally
from statkern.moments.reads import FIELDS, field

_SLAB_ROWS = 1 << 20
_MOST_PARTS = 16
_SHORTEST_PART = 1 << 14
# Summaries in all parts together. With its cell, each takes up to 200 bytes.
_MOST_SUMMARIES = 1 << 16
# More keys have too few parts to keep every thread looking labels up.
_MOST_KNOWN = 1 << 14


def _part_count(size: int, rows: int, columns: int) -> int:
    if (most := rows * min(columns, 8) // _SHORTEST_PART) < 2:
        return 1
    most = min(most, _MOST_SUMMARIES // (size * columns))
    # A part's cells come into cache anew for each slab, so each must get many rows. Two parts pay sooner.
    most = min(most, max(min(rows, _SLAB_ROWS) // (128 * size), 2 * (rows > 64 * size)))
    return 1 << max(min(most, _MOST_PARTS).bit_length() - 1, 0)


class _Sums:
    """The kernel's sums, made anew whenever the codes outgrow them."""

    def __init__(
        self, encoder: Encoder, values: View, weights: View | None, omit: bool, higher: bool
    ) -> None:
        self._encoder, self._values, self._weights, self._options = encoder, values, weights, (omit, higher)
        self._kernel: GroupSums | None = None
        self._totals: Floats  # by part of the rows, code and column

    def with_room(self, more_may_come: bool) -> GroupSums:
        size, columns = self._encoder.size, self._values.columns
        if self._kernel is None or size > self._totals.shape[1]:
            size += size // (8 if self._kernel is None else 2) * more_may_come
            totals = np.zeros((_part_count(size, self._encoder.rows, columns), size, columns, len(FIELDS)))
            if self._kernel is not None:
                totals[0, : self._totals.shape[1]] = self.finish()
            self._totals = totals
            self._kernel = GroupSums(self._values, self._weights, totals, np.zeros, *self._options)
        return self._kernel

    def add_known(self, first: int, stop: int) -> Runs | None:
        if self._encoder.size > _MOST_KNOWN:
            return None
        add = partial(self.with_room(stop < self._encoder.rows).add_known, self._encoder)
        return take_in_parts(add, first, stop, len(self._totals))

    def finish(self) -> Floats:
        (self._kernel or self.with_room(False)).finish()
        summaries: Floats = self._totals[0, : self._encoder.size]
        return summaries


def gather(encoding: Encoding, values: View, weights: View | None, omit: bool, higher: bool) -> Floats:
    """Summaries by raw code and column. The last column counts every row: with `omit`, an added one."""
    encoder, held = encoding.encoder, list[tuple[int, Codes]]()
    sums = _Sums(encoder, values, weights, omit, higher)
    tally = Tally(encoder.rows, weights) if omit else None
    takes_known = values.columns == 1 and not omit and encoder.rows > _SHORTEST_PART
    for start, slab in encoding.slabs(_SLAB_ROWS, sums.add_known if takes_known else None):
        more_may_come = start + len(slab) < encoder.rows
        # Among many keys the encoder runs ahead, since codes cost less to keep than summaries do to move.
        if more_may_come and encoder.size > _MOST_KNOWN and start + len(slab) < 16 * encoder.size:
            held.append((start, slab.copy()))
            continue
        for first, codes in [*held, (start, slab)]:
            sums.with_room(more_may_come).add(codes, first)
            if tally:
                tally.add(codes, encoder.size, first)
        held = []
    summaries = sums.finish()
    if tally is None:
        return summaries
    all_rows = np.zeros((encoder.size, 1, len(FIELDS)))
    with np.errstate(over="ignore", invalid="ignore"):
        field(all_rows, "count")[:, 0], field(all_rows, "weight")[:, 0] = tally.finish(encoder.size)
    field(all_rows, "weight_unit")[:] = field(all_rows, "scale")[:] = 1
    return np.concatenate([summaries, all_rows], 1)
