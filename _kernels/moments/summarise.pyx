"""Summaries of the columns of a matrix: tasks cut by shape alone, and merged in order."""

from libc.math cimport INFINITY, NAN
from libc.stdlib cimport calloc, free

from statkern._kernels.input.loader cimport (
    FLOAT32, FLOAT64, Block, block_of, load_block, load_rows, load_series,
)
from statkern._kernels.moments.fetching cimport interleave, stored_cell
from statkern._kernels.moments.frame cimport (
    Frame, Sums, centre_products, centre_sums, follow, move_origin, refit, reset,
)
from statkern._kernels.moments.reading cimport DEVIATION, KURTOSIS, MEAN, SKEW, VARIANCE, least_divisor, read
from statkern._kernels.moments.summary cimport clear, merge, merge_pair, weight_unit_for
from statkern._kernels.runtime.memory cimport allocate_aligned, checked
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for, round_up
from statkern._kernels.runtime.scalars cimport lowest_bit, prefetch
from statkern._kernels.simd.shuffle cimport transpose
from statkern._kernels.simd.singles cimport load_first_widened
from statkern._kernels.simd.vector cimport (
    HAS_FMA, LANES, VECTOR_BYTES, VECTOR_REGISTERS, absolute, all_lanes, bits, equal, f64v, first_lanes,
    lane_numbers, less, load, load_first, mask, max_lanes, maximum, min_lanes, minimum, mul_add,
    nearest_integer, product_error, select, splat, square_root, store, store_first, sum_error, sum_lanes,
)

include "lanes.pxi"
include "series.pxi"
include "strips.pxi"
include "short.pxi"
include "totals.pxi"
include "means.pxi"

cdef enum:
    TASK_VALUES = 1 << 17
    FEWEST_TASK_VALUES = 3 << 13
    ENOUGH_TASKS = 256
    SHORT_SERIES = 24  # below this, folding the lanes of each column costs more than transposing

# A task takes one span of rows and one group of columns.
cdef struct Job:
    const Matrix* matrix
    const Matrix* weights
    Options options
    bint in_strips
    int64_t span_rows, spans, group_columns, groups
    Summary* summaries  # spans x columns; or NULL, to write `reading` of each column to `values`
    Reading reading
    double* values
    Pair* pairs


cdef void* zeroed(int64_t count, size_t item_bytes) except NULL nogil:
    return checked(calloc(max(count, 1), item_bytes))


cdef inline int64_t task_values(const Matrix* matrix) noexcept nogil:
    """Small inputs get small tasks, so that threads can share them."""
    return min(max(matrix.rows * matrix.columns // 16, FEWEST_TASK_VALUES), TASK_VALUES)


cdef void cut_rows(Job* job, int64_t fewest_rows) noexcept nogil:
    cdef int64_t rows = max(job.matrix.rows, 1)
    cdef int64_t spans = max(min(rows // fewest_rows, ceil_div(ENOUGH_TASKS, job.groups)), 1)
    job.span_rows = round_up(ceil_div(rows, spans), FEWEST_BLOCK_ROWS if job.in_strips else SERIES_BLOCK)
    job.spans = ceil_div(rows, job.span_rows)


cdef void plan(Job* job, const Matrix* matrix, const Matrix* weights, Options options) noexcept nogil:
    job.matrix, job.weights, job.options = matrix, weights, options
    job.in_strips = (weights == NULL or weights.columns == 1) and (
        not matrix.by_columns or (matrix.rows < SHORT_SERIES and matrix.columns >= 8 and not matrix.parts))
    # Each column has a fixed cost of about 64 values.
    cdef int64_t values = TASK_VALUES if job.in_strips else task_values(matrix)
    job.group_columns = ceil_div(values, matrix.rows + 64)
    if job.in_strips:
        job.group_columns = min(round_up(job.group_columns, PANEL_COLUMNS), matrix.columns)
    job.groups = ceil_div(matrix.columns, job.group_columns)
    cut_rows(job, max(values // job.group_columns, min(max(matrix.rows // 16, 1024), 4096)))


cdef inline void deliver(const Job* job, int64_t span, int64_t column, const Summary* summary) noexcept nogil:
    if job.summaries:
        job.summaries[span * job.matrix.columns + column] = summary[0]
    else:
        job.values[column] = read(summary, job.reading)


cdef void summarise_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Panel* panel = <Panel*>scratch
    cdef int64_t span = task // job.groups, column = task % job.groups * job.group_columns, j
    cdef int64_t stop = min(column + job.group_columns, job.matrix.columns), row = span * job.span_rows
    cdef int64_t rows = min(job.span_rows, job.matrix.rows - row), columns
    cdef Summary total
    while column < stop:
        if job.in_strips:
            columns = min(stop - column, PANEL_COLUMNS)
            summarise_panel(panel, job.matrix, block_of(row, rows, column, columns), job.weights, job.options)
            for j in range(columns):
                deliver(job, span, column + j, &panel.totals[j])
            column += columns
        else:
            clear(&total)
            summarise_series(job.matrix, column, job.weights, row, rows, job.options, &total)
            deliver(job, span, column, &total)
            column += 1


cdef int run_job(Job* job) except -1 nogil:
    cdef size_t scratch_bytes = sizeof(Panel) if job.in_strips else 0
    if job.spans == 1:
        return parallel_for(summarise_task, job, job.groups, scratch_bytes)
    cdef int64_t columns = job.matrix.columns, span, j
    cdef Job partial = job[0]
    partial.summaries = <Summary*>zeroed(job.spans * columns, sizeof(Summary))
    try:
        parallel_for(summarise_task, &partial, job.spans * job.groups, scratch_bytes)
        for span in range(1, job.spans):
            for j in range(columns):
                merge_summary(&partial.summaries[j], &partial.summaries[span * columns + j])
        for j in range(columns):
            deliver(job, 0, j, &partial.summaries[j])
    finally:
        free(partial.summaries)
    return 0


cdef int summarise_columns(const Matrix* matrix, const Matrix* weights, Options options,
                           Summary* out) except -1 nogil:
    cdef Job job
    if matrix.columns == 0:
        return 0
    plan(&job, matrix, weights, options)
    job.summaries = out
    return run_job(&job)


cdef void read_short_task(void* context, int64_t task, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t first = task * job.group_columns
    read_short_columns(job.matrix, job.weights, first, min(first + job.group_columns, job.matrix.columns),
                       job.options.omit, job.reading, job.values)


cdef int read_columns(const Matrix* matrix, const Matrix* weights, bint omit, Reading reading,
                      double* out) except -1 nogil:
    cdef Job job
    if matrix.columns == 0:
        return 0
    if reading.statistic == MEAN and weights == NULL and matrix.rows and read_means(matrix, omit, out):
        return 0
    plan(&job, matrix, weights, Options(omit, reading.statistic == SKEW or reading.statistic == KURTOSIS))
    job.summaries, job.reading, job.values = <Summary*>NULL, reading, out
    if suits_short(matrix, weights, reading):
        job.group_columns = round_up(TASK_VALUES // 2 // (matrix.rows + 4), 8)
        return parallel_for(read_short_task, &job, ceil_div(matrix.columns, job.group_columns), 0)
    return run_job(&job)


cdef void summarise_pair_task(void* context, int64_t span, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t row = span * job.span_rows
    cdef Pair total = job.pairs[span]
    summarise_two_series(job.matrix, 0, 1, job.weights, row, min(job.span_rows, job.matrix.rows - row),
                         job.options.omit, &total)
    job.pairs[span] = total


cdef int summarise_pair(const Matrix* matrix, const Matrix* weights, bint omit, Pair* out) except -1 nogil:
    cdef Job job
    cdef int64_t span
    job.matrix, job.weights, job.options.omit, job.in_strips, job.groups = matrix, weights, omit, False, 1
    cut_rows(&job, TASK_VALUES // 2)
    job.pairs = <Pair*>zeroed(job.spans, sizeof(Pair))
    try:
        parallel_for(summarise_pair_task, &job, job.spans, 0)
        out[0] = job.pairs[0]
        for span in range(1, job.spans):
            merge_pair_summary(out, &job.pairs[span])
    finally:
        free(job.pairs)
    return 0
