"""Rows into tables: a histogram's slots, the nodes of a grid, and the extent that both need first.

The rows are cut into pieces by their number alone. Each piece fills a table of its own, and the tables are
added in order.
"""

import numpy as np

from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, fabs, nextafter
from libc.stdint cimport INT64_MAX, int32_t, int64_t, uint8_t, uint32_t
from libc.string cimport memset

from statkern._kernels.input.loader cimport (
    INT32, INT64, UINT8, Kind, Matrix, View, address, load_series, packed_rows,
)
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for, round_up
from statkern._kernels.runtime.scalars cimport prefetch
from statkern._kernels.simd.vector cimport (
    LANES, all_lanes, any_lane, equal, f64v, first_lanes, is_nan, less, less_equal, load, load_first, mask,
    max_lanes, maximum, min_lanes, minimum, mul_add, select, splat, store,
)

cdef extern from * nogil:
    # Adding this rounds to a whole number, and leaves that number in the low bits.
    const double WHOLE "0x1.8p52"

cdef enum:
    BLOCK = 256
    AHEAD = 512
    PIECE_ROWS = 1 << 15
    MOST_PIECES = 64
    MOST_CELLS = 1 << 21  # in the tables of all pieces, unless one table is larger
    COPIES = 4            # of a small table, so that a run of equal values does not wait on one counter
    SMALL_TABLE = 1024

ctypedef void (*AddBlock)(const void* layout, const Matrix* values, int64_t row, int64_t rows,
                          const double* weights, double* table, int64_t copy_step) noexcept nogil

cdef struct Job:
    AddBlock add_block
    const void* layout
    const Matrix* values
    const Matrix* weights
    int64_t piece_rows, cells, table_step
    bint copied, integers, bad_weight
    double* tables


cdef inline f64v load_up_to(const double* values, int64_t count) noexcept nogil:
    return load(values) if count >= LANES else load_first(values, count)


cdef inline uint32_t whole_at(const double* shifted, int64_t i) noexcept nogil:
    return <uint32_t>(<const int64_t*>shifted)[i]


include "slots.pxi"
include "integers.pxi"
include "nodes.pxi"


cdef inline void add_table(double* table, const double* other, int64_t cells, bint integers) noexcept nogil:
    cdef int64_t i
    for i in range(cells):
        if integers:
            (<int64_t*>table)[i] += (<const int64_t*>other)[i]
        else:
            table[i] += other[i]


cdef inline bint are_weights(const double* weights, int64_t count) noexcept nogil:
    cdef mask good = first_lanes(LANES)
    cdef f64v w
    cdef int64_t i = 0
    while i < count:
        prefetch(weights + i + AHEAD)
        w = load_up_to(weights + i, count - i)
        good, i = good & less_equal(splat(0.0), w) & less(w, splat(INFINITY)), i + LANES
    return all_lanes(good)


cdef void fill_piece(void* context, int64_t piece, void* scratch) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t row = piece * job.piece_rows, stop = min(row + job.piece_rows, job.values.rows), rows, k
    cdef double* table = job.tables + piece * job.table_step
    cdef double* target = <double*>scratch if job.copied else table
    cdef const double* weights = NULL
    cdef double buffer[BLOCK]
    if job.copied:
        memset(scratch, 0, COPIES * job.cells * sizeof(double))
    while row < stop:
        rows = min(stop - row, BLOCK)
        if job.weights:
            weights = load_series(job.weights, 0, row, rows, buffer)
            if not are_weights(weights, rows):
                job.bad_weight = True
        job.add_block(job.layout, job.values, row, rows, weights, target, job.cells * job.copied)
        row += rows
        if row % (256 * BLOCK) == 0 and cancelled():
            return
    for k in range(COPIES * job.copied):
        add_table(table, target + k * job.cells, job.cells, job.integers)


cdef inline int64_t rows_per_piece(int64_t rows, int64_t most_pieces) noexcept nogil:
    return round_up(max(ceil_div(rows, max(most_pieces, 1)), PIECE_ROWS), BLOCK)


cdef object fill_table(AddBlock add_block, const void* layout, View values, View weights, int64_t cells,
                       bint integers):
    cdef int64_t rows = values.matrix.rows, piece
    cdef Job job
    job.add_block, job.layout, job.values, job.bad_weight = add_block, layout, &values.matrix, False
    job.weights = &weights.matrix if weights is not None else NULL
    # A piece has many more rows than its table has cells, or adding the tables would cost more than it saves.
    job.piece_rows = rows_per_piece(rows, min(min(rows // 8, MOST_CELLS) // cells, MOST_PIECES))
    job.cells, job.table_step, job.integers = cells, round_up(cells, 8) + 8, integers
    job.copied = cells <= SMALL_TABLE and rows >= 16 * cells
    cdef int64_t pieces = ceil_div(rows, job.piece_rows)
    tables = np.zeros(max(pieces, 1) * job.table_step, np.int64 if integers else np.float64)
    job.tables = <double*>address(tables)
    with nogil:
        parallel_for(fill_piece, &job, pieces, COPIES * cells * sizeof(double) * job.copied)
        for piece in range(1, pieces):
            add_table(job.tables, job.tables + piece * job.table_step, cells, integers)
    if job.bad_weight:
        return None
    return tables[:cells].copy() if pieces > 1 else tables[:cells]


def space_evenly(int64_t count, double low, double high):
    """np.linspace(low, high, count + 1), but right where high - low overflows; and whether all differ."""
    edges = np.empty(count + 1)
    cdef double* edge = <double*>address(edges)
    cdef double scale = 1.0 if high - low < INFINITY else 4.0
    cdef double first = low / scale, step = (high / scale - first) / count
    cdef int k, ties = 0
    with nogil:
        for k in range(<int>count):
            edge[k] = (k * step + first) * scale
        edge[count] = high
        for k in range(<int>count):
            ties += edge[k] >= edge[k + 1]
    return edges, ties == 0


def tally(View values not None, View weights, edges):
    """The count, or the weight, below the edges; in each bin; above them; and of missing values.

    None if a weight is negative or not finite.
    """
    cdef Bins bins = describe_bins(<double*>address(edges), len(edges) - 1)
    cdef Window window
    if weights is None and find_window(&values.matrix, &bins, &window):
        counts = fill_table(add_to_window, &window, values, None, window.highest - window.lowest + 1, True)
        return tally(View(np.arange(window.lowest, window.highest + 1)), View(counts), edges).astype(np.int64)
    return fill_table(add_to_slots, &bins, values, weights, bins.count + 3, weights is None)


def spread(View values not None, View weights, lowest, spacing, shape):
    """Each row's weight, shared among the grid nodes around it by linear interpolation. Flat, in C order."""
    cdef Grid grid
    cdef int64_t cells = 1
    cdef int axis
    if len(shape) > MOST_AXES:
        raise ValueError(f"a grid may have at most {MOST_AXES} axes")
    grid.axes = len(shape)
    for axis in range(grid.axes - 1, -1, -1):
        grid.lowest[axis], grid.inverse_spacing[axis] = lowest[axis], 1 / spacing[axis]
        grid.last_cell[axis], grid.step[axis] = shape[axis] - 2, cells
        cells *= <int64_t>shape[axis]
    return fill_table(add_to_nodes, &grid, values, weights, cells, False)


cdef struct Survey:
    const Matrix* values
    int64_t column, piece_rows
    double lowest[MOST_PIECES]
    double highest[MOST_PIECES]
    bint missing


cdef void survey_piece(void* context, int64_t piece, void* _) noexcept nogil:
    cdef Survey* survey = <Survey*>context
    cdef int64_t row = piece * survey.piece_rows, stop = min(row + survey.piece_rows, survey.values.rows)
    cdef int64_t rows, i
    cdef double least = INFINITY, most = -INFINITY
    cdef double buffer[4 * BLOCK]
    cdef const double* values
    cdef f64v lowest, highest, nans, x
    while row < stop:
        rows = min(stop - row, 4 * BLOCK)
        values = load_series(survey.values, survey.column, row, rows, buffer)
        lowest, highest, nans = splat(least), splat(most), splat(0.0)
        for i in range(ceil_div(rows, LANES)):
            prefetch(values + i * LANES + AHEAD)
            if (i + 1) * LANES <= rows:
                x = load(values + i * LANES)
            else:
                x = select(first_lanes(rows % LANES), load_first(values + i * LANES, rows % LANES),
                           splat(values[0]))
            lowest, highest, nans = minimum(x, lowest), maximum(x, highest), select(equal(x, x), nans, x)
        least, most = min_lanes(lowest), max_lanes(highest)
        if any_lane(is_nan(nans)):
            survey.missing = True
        row += rows
        if row % (256 * BLOCK) < 4 * BLOCK and cancelled():
            break
    survey.lowest[piece], survey.highest[piece] = least, most


def extent(View values not None, int64_t column=0):
    """A column's least and greatest value, or (inf, -inf) if it has none; and whether any is missing."""
    cdef Survey survey
    cdef double least = INFINITY, most = -INFINITY
    survey.values, survey.column, survey.missing = &values.matrix, column, False
    survey.piece_rows = rows_per_piece(values.matrix.rows, MOST_PIECES)
    cdef int64_t pieces = ceil_div(values.matrix.rows, survey.piece_rows), piece
    with nogil:
        parallel_for(survey_piece, &survey, pieces, 0)
    for piece in range(pieces):
        least, most = min(least, survey.lowest[piece]), max(most, survey.highest[piece])
    return least, most, survey.missing
