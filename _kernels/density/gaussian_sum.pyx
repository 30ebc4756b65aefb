"""The logarithm of a weighted sum of Gaussian kernels, over every pair of a point and a data row."""

import numpy as np

from libc.math cimport INFINITY, exp, log
from libc.stdint cimport int64_t
from libc.string cimport memcpy, memset

from statkern._kernels.input.loader cimport Matrix, View, address, block_of, load_block
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for, round_up
from statkern._kernels.simd.elementary cimport vector_exp
from statkern._kernels.simd.vector cimport (
    LANES, f64v, load, max_lanes, maximum, mul_add, splat, store, sum_lanes,
)

cdef enum:
    GROUP = 4 * LANES  # rows whose exponents are built up in registers
    BLOCK_VALUES = 4096
    MOST_ROWS = 1024
    TILE_POINTS = 128
    PIECE_ROWS = 1 << 12
    ENOUGH_TASKS = 64
    NEGLIGIBLE = 70  # e^-70 of the largest term, times any count of rows, is under a rounding error

cdef struct Job:
    const Matrix* data
    const double* log_weights
    const double* points
    const double* scales
    const double* centre
    const double* factor
    int64_t point_count, block_rows, piece_rows, pieces
    double* out


cdef void load_coordinates(const Job* job, int64_t row, int64_t rows, double* block) noexcept nogil:
    """A run of job.block_rows values for each column, then one for the log weights."""
    cdef int64_t columns = job.data.columns, step = job.block_rows, padded = round_up(rows, GROUP), i, j, k
    cdef double* log_weights = block + columns * step
    cdef f64v value
    load_block(job.data, block_of(row, rows, 0, columns), job.centre, block, 1, step)
    if job.log_weights:
        memcpy(log_weights, job.log_weights + row, rows * sizeof(double))
    else:
        memset(log_weights, 0, rows * sizeof(double))
    for i in range(rows, padded):
        log_weights[i] = -INFINITY
        for j in range(columns):
            block[j * step + i] = 0
    if job.factor:
        # The factor is lower triangular, so the last column is replaced first.
        for j in range(columns - 1, -1, -1):
            for i from 0 <= i < padded by LANES:
                value = splat(0.0)
                for k in range(j + 1):
                    value = mul_add(splat(job.factor[j * columns + k]), load(block + k * step + i), value)
                store(block + j * step + i, value)


cdef inline double find_exponents(const Job* job, int64_t columns, const double* point, const double* block,
                                  int64_t rows, double* exponents) noexcept nogil:
    """Writes log weight - |scales (row - point)|^2 for each row, and returns the largest."""
    cdef int64_t step = job.block_rows, i, j, k
    cdef const double* scales = job.scales
    cdef f64v sums[4]
    cdef f64v largest = splat(-INFINITY), gap
    for i from 0 <= i < rows by GROUP:
        for k in range(4):
            sums[k] = load(block + columns * step + i + k * LANES)
        for j in range(columns):
            for k in range(4):
                gap = (load(block + j * step + i + k * LANES) - point[j]) * scales[j]
                sums[k] = mul_add(-gap, gap, sums[k])
        for k in range(4):
            store(exponents + i + k * LANES, sums[k])
        largest = maximum(maximum(maximum(sums[0], sums[1]), maximum(sums[2], sums[3])), largest)
    return max_lanes(largest)


cdef inline double sum_exponentials(const double* exponents, int64_t rows, double peak) noexcept nogil:
    cdef f64v total = splat(0.0)
    cdef int64_t i
    for i from 0 <= i < rows by LANES:
        # The floor keeps clear of subnormal numbers, which are slow on some processors.
        total = total + vector_exp(maximum(load(exponents + i) - peak, splat(-700.0)))
    return sum_lanes(total)


cdef void sum_tile(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t piece = task % job.pieces, first = task // job.pieces * TILE_POINTS
    cdef int64_t count = min(job.point_count - first, TILE_POINTS), columns = job.data.columns, rows, k
    cdef int64_t row = piece * job.piece_rows, stop = min(row + job.piece_rows, job.data.rows)
    cdef double* exponents = <double*>scratch
    cdef double* block = exponents + job.block_rows
    cdef double peaks[TILE_POINTS]
    cdef double totals[TILE_POINTS]  # in units of exp(peak)
    cdef double largest
    for k in range(count):
        peaks[k], totals[k] = -INFINITY, 0
    while row < stop:
        rows = min(job.block_rows, stop - row)
        load_coordinates(job, row, rows, block)
        for k in range(count):
            if columns == 1:
                largest = find_exponents(job, 1, job.points + first + k, block, rows, exponents)
            else:
                largest = find_exponents(job, columns, job.points + (first + k) * columns, block, rows,
                                         exponents)
            if largest > peaks[k]:
                if totals[k]:
                    totals[k] *= exp(peaks[k] - largest)
                peaks[k] = largest
            if largest - peaks[k] > -<double>NEGLIGIBLE:
                totals[k] += sum_exponentials(exponents, rows, peaks[k])
        row += rows
        if row < stop and cancelled():
            return
    for k in range(count):
        job.out[piece * job.point_count + first + k] = peaks[k] + log(totals[k])


def log_sums(View data not None, log_weights, points, scales, centre, factor):
    """For each piece of the rows, and each point, log of the sum of weight exp(-|scales (z - point)|^2).

    z is the row, or factor @ (row - centre) if those are given. The arrays are C-contiguous float64.
    """
    cdef Job job
    cdef int64_t rows = data.matrix.rows, columns = data.matrix.columns
    job.data, job.point_count = &data.matrix, len(points)
    job.log_weights, job.points = <double*>address(log_weights), <double*>address(points)
    job.scales, job.centre = <double*>address(scales), <double*>address(centre)
    job.factor = <double*>address(factor)
    job.block_rows = min(round_up(ceil_div(BLOCK_VALUES, columns + 2), GROUP), MOST_ROWS)
    cdef int64_t tiles = ceil_div(job.point_count, TILE_POINTS)
    job.piece_rows = max(ceil_div(rows, ceil_div(ENOUGH_TASKS, max(tiles, 1))), PIECE_ROWS)
    job.pieces = ceil_div(rows, job.piece_rows)
    out = np.empty((job.pieces, job.point_count))
    job.out = <double*>address(out)
    with nogil:
        parallel_for(sum_tile, &job, tiles * job.pieces, (columns + 2) * job.block_rows * sizeof(double))
    return out
