"""Merges the summaries of equal keys."""

from libc.stdint cimport int64_t

from statkern._kernels.input.loader cimport address
from statkern._kernels.moments.summary cimport Summary, merge


def merge_at(totals, positions, parts):
    """Merges each row of summaries in `parts` into the row of `totals` at its int64 position, unless -1."""
    cdef Summary* into = <Summary*>address(totals)
    cdef const Summary* source = <Summary*>address(parts)
    cdef const int64_t* places = <int64_t*>address(positions)
    cdef int64_t rows = len(positions), columns = totals.shape[1], row, j
    with nogil:
        for row in range(rows):
            for j in range(columns if places[row] >= 0 else 0):
                merge(into + places[row] * columns + j, source + row * columns + j)
