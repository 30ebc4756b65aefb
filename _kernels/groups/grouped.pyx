"""The summary of each column within each group, in one pass over rows that come in any order."""

from libc.math cimport INFINITY, NAN, fabs, isnan
from libc.stdint cimport int32_t, int64_t, uint16_t, uint32_t, uint64_t

from statkern._kernels.input.loader cimport (
    Block, Matrix, View, address, block_of, load_block, load_rows, load_series,
)
from statkern._kernels.moments.frame cimport Frame, Sums, centre_sums
from statkern._kernels.moments.summarise cimport Options, summarise_values
from statkern._kernels.moments.summary cimport Summary, add_value, clear, merge
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for, thread_count
from statkern._kernels.simd.vector cimport (
    LANES, absolute, any_lane, f64v, first_lanes, is_nan, less, less_equal, load, load_first, mask, maximum,
    minimum, prefetch, select, splat, store,
)

include "cells.pxi"

cdef enum:
    BLOCK_ROWS = 1024
    BLOCK_VALUES = 4096
    PANEL = 64            # columns that one task reads
    FEWEST_IN_LANES = 3
    AHEAD = 24
    FINISHED_AT_ONCE = 4096

# Each part of the rows has its own cells and summaries. Where there are too many groups for that, the
# threads share the groups out instead, which leaves each group's values in their order.
cdef struct Job:
    const Matrix* values
    const Matrix* weights
    const int32_t* codes  # from first_row on
    int64_t first_row, rows, parts, panels, shares
    int64_t size, lanes, group_step
    Form form
    bint omit
    double* cells
    Summary* totals

cdef struct Scratch:
    double values[BLOCK_VALUES]
    double weights[BLOCK_ROWS]
    uint16_t picked[BLOCK_ROWS + 1]

# One block of one task. Its cells and totals are those of code 0 and of its first column.
cdef struct Run:
    Block block
    const double* x
    const double* weights
    const int32_t* codes
    const uint16_t* picked  # the rows of this share
    int64_t count, step
    double* cells
    Summary* totals


cdef inline double* cell_of(const Job* job, double* group, int64_t column) noexcept nogil:
    if job.lanes == 1:
        return group + column * field_count(job.form)
    return group + column // LANES * LANES * field_count(job.form) + column % LANES


cdef void add_slowly(const Job* job, const Run* run, int64_t row, int64_t first, int64_t stop) noexcept nogil:
    """Some columns of one row, whatever they hold."""
    cdef int64_t code = run.codes[row], j
    cdef double w = run.weights[row] if run.weights else 1, x, remainder
    for j in range(first, stop):
        x, remainder = run.x[row * run.step + j], 0
        if w == 0 or (job.omit and isnan(x)):
            continue
        if job.values.wide_integers and 2.0 ** 53 <= fabs(x) <= 2.0 ** 64:
            load_block(job.values, block_of(run.block.first_row + row, 1, run.block.first_column + j, 1), &x,
                       &remainder, 1, 1)
        add_any(cell_of(job, run.cells + code * job.group_step, j), job.lanes, job.form,
                run.totals + code * job.values.columns + j, x, remainder, w)


cdef inline void add_series(const Job* job, const Run* run, Form form) noexcept nogil:
    cdef int64_t group_step = job.group_step, count = run.count, i, j
    cdef double* places[BLOCK_ROWS + AHEAD]
    cdef double picked[BLOCK_ROWS]
    cdef double* cells
    cdef double* cell
    cdef const double* x = run.x
    cdef bint omit = job.omit, in_place = count == run.block.rows and job.values.columns == 1
    cdef double w
    for j in range(run.block.columns):
        # With addresses and values laid out beforehand, the loop that waits for the cache is short.
        cells = run.cells + j * field_count(form)
        if in_place:
            for i in range(count):
                places[i] = cells + run.codes[i] * field_count(form)
        else:
            x = picked
            for i in range(count):
                places[i] = cells + run.codes[run.picked[i]] * group_step
                picked[i] = run.x[run.picked[i] * run.step + j]
        for i in range(AHEAD):
            places[count + i] = cells
            prefetch(places[i])
        for i in range(count):
            prefetch(places[i + AHEAD])
            prefetch(x + i + BLOCK_ROWS)
            prefetch(run.codes + i + BLOCK_ROWS)
            cell, w = places[i], run.weights[run.picked[i]] if form == WEIGHTED else 1
            if w == 0 or (isnan(x[i]) and omit):
                continue
            if cell[<int>WEIGHT] + w <= cell[<int>ROOM]:
                add_to_cell(cell, 1, form, x[i], -0.0, w)
            else:
                add_slowly(job, run, run.picked[i], j, j + 1)


cdef inline void add_vectors(const Job* job, const Run* shared, Form form) noexcept nogil:
    cdef Run run = shared[0]
    cdef int64_t group_step = job.group_step, width = run.block.columns, i, j, row
    cdef mask nan_is_missing = first_lanes(LANES if job.omit else 0)
    cdef double* cell
    cdef double w
    cdef f64v x
    for i in range(run.count):
        row = run.picked[i]
        cell, w = run.cells + run.codes[row] * group_step, run.weights[row] if form == WEIGHTED else 1
        j = 0
        while j < width and w != 0:
            x = load_first(run.x + row * run.step + j, width - j)
            if not add_to_cells(cell, form, x, first_lanes(width - j) & ~(is_nan(x) & nan_is_missing), w):
                add_slowly(job, shared, row, j, min(j + LANES, width))
            j += LANES
            cell += LANES * field_count(form)


cdef inline void add_in_form(const Job* job, const Run* run, Form form) noexcept nogil:
    if job.lanes == 1:
        add_series(job, run, form)
    else:
        add_vectors(job, run, form)


cdef bint block_is_tame(const Job* job, const Run* run) noexcept nogil:
    cdef double limit = 2.0 ** 53 if job.values.wide_integers else 2.0 ** 128
    cdef int64_t row
    if run.weights and not all_tame(run.weights, run.block.rows, 2.0 ** 64, 2.0 ** -64):
        return False
    if run.step == run.block.columns:
        return all_tame(run.x, run.block.rows * run.step, limit, 2.0 ** -128)
    for row in range(run.block.rows):
        if not all_tame(run.x + row * run.step, run.block.columns, limit, 2.0 ** -128):
            return False
    return True


cdef inline bint is_one_group(const int32_t* codes, int64_t count) noexcept nogil:
    cdef int32_t differences = 0
    cdef int64_t i
    if codes[0] != codes[count - 1]:
        return False
    for i in range(count):
        differences |= codes[i] ^ codes[0]
    return differences == 0


cdef void add_block(const Job* job, const Run* run) noexcept nogil:
    cdef int64_t i
    if not block_is_tame(job, run):
        for i in range(run.count):
            add_slowly(job, run, run.picked[i], 0, run.block.columns)
    elif job.values.columns == 1 and is_one_group(run.codes, run.block.rows):
        summarise_values(run.x, run.weights, run.count, Options(job.omit, job.form != SECOND),
                         run.totals + run.codes[0])
    elif job.form == SECOND:
        add_in_form(job, run, SECOND)
    elif job.form == FOURTH:
        add_in_form(job, run, FOURTH)
    else:
        add_in_form(job, run, WEIGHTED)


cdef int64_t pick_share(const int32_t* codes, int64_t rows, int64_t share, int64_t shares,
                        uint16_t* picked) noexcept nogil:
    cdef int64_t count = 0, row
    for row in range(rows):
        picked[count] = row
        count += <uint64_t>(<uint32_t>(codes[row] >> 5) * 2654435769U) * shares >> 32 == <uint64_t>share
    return count


cdef void add_rows(void* context, int64_t task, void* memory) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Scratch* scratch = <Scratch*>memory
    cdef int64_t share = task % job.shares, part = task // job.shares // job.panels, i
    cdef int64_t column = task // job.shares % job.panels * PANEL
    cdef int64_t width = min(job.values.columns - column, PANEL)
    cdef int64_t done = job.rows * part // job.parts, stop = job.rows * (part + 1) // job.parts
    cdef int64_t height = min(<int64_t>BLOCK_VALUES // width, BLOCK_ROWS)
    cdef Run run
    run.weights = NULL
    run.cells = cell_of(job, job.cells + part * job.size * job.group_step, column)
    run.totals = job.totals + part * job.size * job.values.columns + column
    run.picked = scratch.picked
    while done < stop and not cancelled():
        run.block = block_of(job.first_row + done, min(height, stop - done), column, width)
        run.codes = job.codes + done
        if job.shares > 1:
            run.count = pick_share(run.codes, run.block.rows, share, job.shares, scratch.picked)
        else:
            run.count = run.block.rows
            for i in range(run.count):
                scratch.picked[i] = i
        if job.values.columns == 1:
            run.x = load_series(job.values, 0, run.block.first_row, run.block.rows, scratch.values)
            run.step = 1
        else:
            run.x = load_rows(job.values, run.block, scratch.values, &run.step)
        if job.weights:
            run.weights = load_series(job.weights, 0, run.block.first_row, run.block.rows, scratch.weights)
        add_block(job, &run)
        done += run.block.rows


cdef void finish_groups(void* context, int64_t task, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t columns = job.values.columns, index, part
    cdef Summary* total
    for index in range(task * FINISHED_AT_ONCE, min((task + 1) * FINISHED_AT_ONCE, job.size * columns)):
        for part in range(job.parts):
            total = job.totals + part * job.size * columns + index
            empty_cell(cell_of(job, job.cells + (part * job.size + index // columns) * job.group_step,
                               index % columns), job.lanes, job.form, total)
            if part:
                merge_into(job.totals + index, total)


cdef class GroupSums:
    """Gathers rows into summaries of shape (parts, codes, columns): zeros at first, or earlier results."""

    cdef Job job
    cdef object owners

    def __init__(self, View values not None, View weights, totals, allocate, bint omit, bint higher):
        """`allocate(n)` gives an array of n float64 zeros."""
        cdef Job* job = &self.job
        job.values = &values.matrix
        if weights is not None:
            job.weights = &weights.matrix
        job.form, job.omit = WEIGHTED if job.weights else FOURTH if higher else SECOND, omit
        job.parts, job.size, job.totals = totals.shape[0], totals.shape[1], <Summary*>address(totals)
        job.lanes = LANES if job.values.columns >= FEWEST_IN_LANES else 1
        job.group_step = ceil_div(job.values.columns, job.lanes) * job.lanes * field_count(job.form)
        job.panels = ceil_div(job.values.columns, PANEL)
        cells = allocate(job.parts * job.size * job.group_step + 8)
        job.cells = <double*>((<size_t>address(cells) + 63) // 64 * 64)
        self.owners = (values, weights, totals, cells)

    def add(self, codes, int64_t first_row):
        """Takes in the rows from `first_row` on, whose int32 codes these are."""
        cdef Job* job = &self.job
        job.codes, job.first_row, job.rows, job.shares = <int32_t*>address(codes), first_row, len(codes), 1
        if job.size >= 1024 and job.rows >= 8 * BLOCK_ROWS:
            job.shares = min(max(thread_count() // (job.parts * job.panels), 1), 8)
        with nogil:
            parallel_for(add_rows, job, job.parts * job.panels * job.shares, sizeof(Scratch))

    def finish(self):
        """Leaves everything in the first part's summaries. Nothing may be added afterwards."""
        with nogil:
            parallel_for(finish_groups, &self.job,
                         ceil_div(self.job.size * self.job.values.columns, FINISHED_AT_ONCE), 0)


def merge_at(totals, positions, parts):
    """Merges each row of summaries in `parts` into the row of `totals` at its int64 position, unless -1."""
    cdef Summary* into = <Summary*>address(totals)
    cdef const Summary* source = <Summary*>address(parts)
    cdef const int64_t* places = <int64_t*>address(positions)
    cdef int64_t rows = len(positions), columns = totals.shape[1], row, j
    with nogil:
        for row in range(rows):
            for j in range(columns if places[row] >= 0 else 0):
                merge_into(into + places[row] * columns + j, source + row * columns + j)
