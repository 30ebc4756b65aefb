"""How much coded columns say about one other column, beyond chance.

The rows are first put in order of the other column's level. Each level's rows are then counted in a table
as long as a column's levels, so time and memory never follow levels x levels.
"""

cimport numpy as cnp
from libc.math cimport isfinite
from libc.stdint cimport int16_t, int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from statkern._kernels.input.loader cimport address
from statkern._kernels.input.row cimport read_plain_row
from statkern._kernels.labels.margins cimport Margin, beyond_chance, bin_of, margin_of, n_log_n
from statkern._kernels.runtime.memory cimport checked
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for

import numpy as np

cnp.import_array()

cdef enum:
    BYTE_CODES = 256

include "binning.pxi"
include "keeping.pxi"

cdef struct Job:
    const void* codes
    bint is_wide
    const int32_t* order
    const int64_t* ends  # of each level's rows in `order`
    int64_t rows, levels, other_levels
    Margin other
    double* scores


cdef inline int64_t code_at(const void* codes, int64_t row, bint is_wide) noexcept nogil:
    return (<const int32_t*>codes)[row] if is_wide else (<const uint8_t*>codes)[row]


cdef inline double sum_over_cells(const Job* job, const void* codes, bint is_wide, int64_t* totals,
                                  int64_t* cells) noexcept nogil:
    cdef const int32_t* order = job.order
    cdef int64_t first = 0, levels = job.levels, level, stop, i, code
    cdef double observed = 0, of_level
    cdef bint is_sparse
    for level in range(job.other_levels):
        stop, of_level = job.ends[level], 0
        for i in range(first, stop):
            cells[code_at(codes, order[i], is_wide)] += 1
        is_sparse = stop - first < levels
        for i in range(stop - first if is_sparse else levels):
            code = code_at(codes, order[first + i], is_wide) if is_sparse else i
            of_level += n_log_n(cells[code])
            totals[code] += cells[code]
            cells[code] = 0
        observed += of_level
        if first >> 20 != stop >> 20 and cancelled():
            break
        first = stop
    return observed


cdef void score_column(void* context, int64_t column, void* scratch) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t* totals = <int64_t*>scratch
    cdef int64_t* cells = totals + job.levels
    cdef double observed
    memset(totals, 0, 2 * job.levels * sizeof(int64_t))
    if job.is_wide:
        observed = sum_over_cells(job, <const int32_t*>job.codes + column * job.rows, True, totals, cells)
    else:
        observed = sum_over_cells(job, <const uint8_t*>job.codes + column * job.rows, False, totals, cells)
    cdef Margin margin = margin_of(totals, cells, job.levels)
    job.scores[column] = beyond_chance(observed, &margin, &job.other)


cdef class Partner:
    """The column that others are scored against."""

    cdef Job job
    cdef object owners

    def __init__(self, codes, order, room):
        """`codes` and `order` are int32, one a row. `room` is int64 zeros of shape (3, levels)."""
        cdef const int32_t* code = <int32_t*>address(codes)
        cdef int32_t* placed = <int32_t*>address(order)
        cdef int64_t* totals = <int64_t*>address(room)
        cdef int64_t rows = len(codes), levels = room.shape[1], i
        cdef int64_t* ends = totals + 2 * levels
        with nogil:
            for i in range(rows):
                totals[code[i]] += 1
            for i in range(1, levels):
                ends[i] = ends[i - 1] + totals[i - 1]
            for i in range(rows):
                placed[ends[code[i]]] = i
                ends[code[i]] += 1
            self.job.other = margin_of(totals, totals + levels, levels)
        self.job.order, self.job.ends, self.job.rows, self.job.other_levels = placed, ends, rows, levels
        self.owners = (order, room)

    def score(self, codes, int64_t levels, scores):
        """Fills float64 `scores` for each row of uint8 or int32 `codes`, which are below `levels`."""
        cdef Job job = self.job
        cdef int64_t columns = len(codes)
        job.codes, job.is_wide, job.levels = address(codes), codes.itemsize == 4, levels
        job.scores = <double*>address(scores)
        with nogil:
            parallel_for(score_column, &job, columns, 2 * levels * sizeof(int64_t))
