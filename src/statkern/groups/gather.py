"""One pass over labelled rows, which summarises each column for each raw code."""

from collections.abc import Iterator

import numpy as np

from statkern._kernels.groups.grouped import GroupSums
from statkern.input import Floats, View
from statkern.input.labels import Codes, Encoding
from statkern.labels.tally import Tally
from statkern.moments.reads import FIELDS, field

_SLAB_ROWS = 1 << 20
_MOST_PARTS = 16
_SHORTEST_PART = 1 << 14
# Summaries in all parts together. With its cell, each takes up to 200 bytes.
_MOST_SUMMARIES = 1 << 16


def _with_room(earlier: Floats, size: int, rows: int) -> Floats:
    """Summaries by part of the rows, code and column, which start from the earlier ones."""
    columns = earlier.shape[1]
    most = min(rows * min(columns, 8) // _SHORTEST_PART, _MOST_SUMMARIES // (size * columns))
    # A part's cells come into cache anew for each slab, so each must get many rows. Two parts pay sooner.
    most = min(most, max(min(rows, _SLAB_ROWS) // (128 * size), 2 * (rows > 64 * size)))
    parts = 1 << max(min(most, _MOST_PARTS).bit_length() - 1, 0)
    totals = np.zeros((parts, size, columns, len(FIELDS)))
    totals[0, : len(earlier)] = earlier
    return totals


def _slabs(encoding: Encoding) -> Iterator[tuple[int, Codes, int]]:
    """Each slab's first row and codes, and how many rows are encoded.

    Among many keys the encoder runs ahead, since codes cost less to keep than summaries do to move.
    """
    encoder, held = encoding.encoder, list[tuple[int, Codes]]()
    for first, codes in encoding.slabs(_SLAB_ROWS):
        encoded = first + len(codes)
        if encoded < encoder.rows and (len(held) + 1) * _SLAB_ROWS < 16 * encoder.size:
            held.append((first, codes.copy()))
            continue
        yield from ((*slab, encoded) for slab in [*held, (first, codes)])
        held = []


def gather(encoding: Encoding, values: View, weights: View | None, omit: bool, higher: bool) -> Floats:
    """Summaries by raw code and column. The last column counts every row: with `omit`, an added one."""
    encoder, sums = encoding.encoder, None
    totals = np.zeros((1, 1, values.columns, len(FIELDS)))
    tally = Tally(encoder.rows, weights)
    for first, codes, encoded in _slabs(encoding):
        if sums is None or encoder.size > totals.shape[1]:
            if sums is not None:
                sums.finish()
            spare = encoder.size // (8 if sums is None else 2) * (encoded < encoder.rows)
            totals = _with_room(totals[0], encoder.size + spare, encoder.rows)
            sums = GroupSums(values, weights, totals, np.zeros, omit, higher)
        sums.add(codes, first)
        if omit:
            tally.add(codes, encoder.size, first)
    if sums is not None:
        sums.finish()
    summaries: Floats = totals[0, : encoder.size]
    if not omit:
        return summaries
    all_rows = np.zeros((encoder.size, 1, len(FIELDS)))
    with np.errstate(over="ignore", invalid="ignore"):
        field(all_rows, "count")[:, 0], field(all_rows, "weight")[:, 0] = tally.finish(encoder.size)
    field(all_rows, "weight_unit")[:] = field(all_rows, "scale")[:] = 1
    return np.concatenate([summaries, all_rows], 1)
