"""The ranks of each column of a matrix. Missing values take no rank, and stay NaN."""

from libc.math cimport INFINITY, NAN, fabs, nextafter
from libc.stdint cimport int64_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from statkern._kernels.input.loader cimport (
    FLOAT64, Block, Matrix, View, address, block_of, load_block, packed_rows,
)
from statkern._kernels.runtime.memory cimport allocate_aligned
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, nested_for, parallel_for, round_up
from statkern._kernels.runtime.scalars cimport prefetch
from statkern._kernels.simd.vector cimport (
    LANES, absolute, all_lanes, any_lane, equal, f64v, first_lanes, is_nan, lane_numbers, less, less_equal,
    load, load_first, lookup16, maximum, minimum, select, splat, store, store_first, to_bits,
)

include "bins.pxi"
include "dealing.pxi"

cdef enum:
    TASK_VALUES = 1 << 14
    BLOCK_VALUES = 1 << 14
    # More than twice the most that float64 rounds off a 64-bit integer.
    ROUNDING_ROOM = 4096

cdef struct Job:
    const Matrix* matrix
    double* out
    Rule rule
    int64_t block_rows, task_columns
    bint in_place

cdef struct Refinement:
    const Matrix* matrix
    int64_t column
    const double* coarse
    double* values


cdef void load_some_rows(void* context, int64_t task, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t rows = job.matrix.rows, columns = job.matrix.columns, width = BLOCK_VALUES // job.block_rows
    cdef int64_t across = ceil_div(columns, width)
    cdef int64_t row = task // across * job.block_rows, column = task % across * width
    cdef Block block = block_of(row, min(job.block_rows, rows - row), column, min(width, columns - column))
    load_block(job.matrix, block, NULL, job.out + column * rows + row, 1, rows)


cdef bint may_be_rounded(const double* values, int64_t count) noexcept nogil:
    cdef int64_t i = 0
    while i < count:
        if any_lane(less_equal(splat(2.0 ** 53), absolute(load_first(values + i, count - i)))):
            return True
        i += LANES
    return False


cdef void refine_some_rows(void* context, int64_t task, void* _) noexcept nogil:
    cdef const Refinement* job = <Refinement*>context
    cdef double lost
    cdef int64_t i
    for i in range(task * TASK_VALUES, min((task + 1) * TASK_VALUES, job.matrix.rows)):
        load_block(job.matrix, block_of(i, 1, job.column, 1), job.values + i, &lost, 1, 1)
        job.values[i] = job.coarse[i] * <double>ROUNDING_ROOM + lost


cdef void undo_rounding(Job* job, int64_t column, double* values) noexcept nogil:
    """Replaces rounded integers by small numbers in the integers' order: a rank, then what was lost."""
    cdef int64_t rows = job.matrix.rows
    cdef Rule lowest = Rule(1, 0, False, False, False)
    cdef double* coarse = <double*>room_for(rows * sizeof(double), &job.rule)
    cdef Refinement refinement = Refinement(job.matrix, column, coarse, values)
    if coarse:
        rank_series(Series(values, coarse, rows, 0, &lowest))
        nested_for(refine_some_rows, &refinement, ceil_div(rows, TASK_VALUES), 0)
    pass_on(&lowest, &job.rule)
    free(coarse)


cdef const double* packed_column(const Matrix* matrix, int64_t column) noexcept nogil:
    cdef int64_t step = 0
    cdef const Matrix* part = matrix.parts[column] if matrix.parts else matrix
    cdef const char* first = packed_rows(part, FLOAT64, &step)
    return <const double*>first if step == 8 and part.columns == 1 else <const double*>NULL


cdef void rank_some_columns(void* context, int64_t task, void* _) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef const Matrix* matrix = job.matrix
    cdef int64_t rows = matrix.rows, j
    cdef const double* values
    cdef double* out
    for j in range(task * job.task_columns, min((task + 1) * job.task_columns, matrix.columns)):
        out = job.out + j * rows
        if (matrix.parts[j] if matrix.parts else matrix).wide_integers and may_be_rounded(out, rows):
            undo_rounding(job, j, out)
        values = out
        if job.in_place:
            values = packed_column(matrix, j)
        rank_series(Series(values, out, rows, 0, &job.rule))
        if rows > CACHED_VALUES and cancelled():
            return


def rank_columns(View view not None, double earlier, double later, out, bint dense=False):
    """Fills `out`, of shape (columns, rows). Returns whether a value is missing. The rest is as in Rule."""
    cdef int64_t rows = view.matrix.rows, columns = view.matrix.columns, j
    if rows == 0 or columns == 0:
        return False
    cdef int64_t height = BLOCK_VALUES if view.matrix.by_columns else max(BLOCK_VALUES // columns, 512)
    height = min(height, rows)
    cdef Job job = Job(&view.matrix, <double*>address(out), Rule(earlier, later, dense, False, False),
                       height, ceil_div(TASK_VALUES, rows), True)
    if rows > 1 << 20:
        # Threads share one long column at a time, which also bounds the memory.
        job.task_columns = columns
    elif rows * columns >= 4096:
        job.task_columns = min(job.task_columns, ceil_div(columns, 2))
    for j in range(columns):
        job.in_place = job.in_place and packed_column(&view.matrix, j) != NULL
    with nogil:
        if not job.in_place:
            parallel_for(load_some_rows, &job,
                         ceil_div(rows, height) * ceil_div(columns, BLOCK_VALUES // height), 0)
        parallel_for(rank_some_columns, &job, ceil_div(columns, job.task_columns), 0)
    if job.rule.out_of_memory:
        raise MemoryError("no memory for the values being ranked")
    return job.rule.saw_missing
