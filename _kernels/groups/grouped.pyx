"""The summary of each column within each group, in one pass over rows that come in any order."""

from libc.math cimport INFINITY, NAN, fabs, floor, isnan
from libc.stdint cimport int32_t, int64_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from statkern._kernels.input.loader cimport (
    Block, Matrix, View, address, block_of, load_block, load_rows, load_series,
)
from statkern._kernels.labels.finder cimport Finder, Span, finder_of
from statkern._kernels.moments.frame cimport Frame, Sums, centre_sums
from statkern._kernels.moments.summarise cimport Options, summarise_values
from statkern._kernels.moments.summary cimport Summary, add_value, clear, merge
from statkern._kernels.runtime.memory cimport allocate_aligned, checked
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for, round_up, thread_count
from statkern._kernels.runtime.scalars cimport lowest_bit, prefetch
from statkern._kernels.simd.pair cimport load_pair, pair_of, store_pair, stretched
from statkern._kernels.simd.shuffle cimport transpose
from statkern._kernels.simd.vector cimport (
    LANES, absolute, any_lane, bits, f64v, first_lanes, from_bits, is_nan, less, less_equal, load, load_first,
    mask, maximum, minimum, select, splat, store, to_bits,
)


cdef extern from * nogil:
    bint unlikely(bint condition)

cdef enum Form:
    SECOND, FOURTH, WEIGHTED

cdef enum:
    BLOCK_ROWS = 1024
    BLOCK_VALUES = 4096
    PANEL = 64            # columns that one task reads
    FEWEST_IN_LANES = 3
    AHEAD = 24
    AT_ONCE = 8
    NEAREST_CELLS = 384   # so many stay in the first cache
    NEAR_CELLS = 4096     # so many come soon enough without prefetching
    FOUND_AT_ONCE = 512
    CLEARED_AT_ONCE = 1 << 18
    COUNTED_AT_ONCE = 1 << 14
    FINISHED_AT_ONCE = 2048

# Each part of the rows has its own cells and summaries. Where there are too many groups for that, the
# threads share the groups out instead, which leaves each group's values in their order.
cdef struct Job:
    const Matrix* values
    const Matrix* weights
    const int32_t* codes  # from first_row on
    const Finder* finder  # with spans, in place of the codes; or NULL
    Span* spans
    int64_t first_row, rows, parts, panels, shares
    int64_t size, lanes, group_step
    Form form
    bint omit
    double* cells
    Summary* totals
    uint8_t* is_begun  # for each of the totals. Among many groups most are never used, and never read
    int64_t* skipped   # by part and code: the rows whose first value is omitted; or NULL

# Where finished summaries go. With `rows` and `weights` by code, each group gets a last column of those.
cdef struct Placing:
    const Job* job
    Summary* into
    const int64_t* positions
    const double* rows
    const double* weights
    int64_t codes, step

cdef struct Counting:
    const Job* job
    double* rows
    int64_t codes

cdef struct Scratch:
    double values[BLOCK_VALUES]
    double columns[BLOCK_VALUES]
    double weights[BLOCK_ROWS]
    int32_t codes[FOUND_AT_ONCE]
    uint16_t picked[BLOCK_ROWS + 1]

# One block of one task. Its cells and totals are those of code 0 and of its first column.
cdef struct Run:
    Block block
    const double* x
    const double* weights
    const int32_t* codes
    const int64_t* source   # as a Finder gives it
    const uint16_t* picked  # the rows of this share
    int64_t count, step
    bint is_padded  # with zeros, up to the step
    double* cells
    Summary* totals
    int64_t* skipped

include "cells.pxi"
include "runs.pxi"


cdef int64_t pick_share(const int32_t* codes, int64_t rows, int64_t share, int64_t shares,
                        uint16_t* picked) noexcept nogil:
    cdef int64_t count = 0, row
    for row in range(rows):
        picked[count] = row
        count += <uint64_t>(<uint32_t>(codes[row] >> 5) * 2654435769U) * shares >> 32 == <uint64_t>share
    return count


cdef int64_t turn_columns(const Matrix* matrix, Block block, Scratch* scratch) noexcept nogil:
    """Reads each column in one run, and lays the block out as rows of whole vectors. Returns their step."""
    cdef int64_t step = round_up(block.columns, LANES), first = 0, width, row, k
    cdef const double* columns[LANES]
    cdef f64v tile[LANES]
    while first < block.columns:
        width = min(block.columns - first, <int64_t>LANES)
        for k in range(width):
            columns[k] = load_series(matrix, block.first_column + first + k, block.first_row, block.rows,
                                     scratch.columns + k * block.rows)
        row = 0
        while row < block.rows:
            for k in range(LANES):
                tile[k] = load_first(columns[k] + row, block.rows - row) if k < width else splat(0)
            transpose(tile)
            for k in range(LANES):
                store(scratch.values + (row + k) * step + first, tile[k])
            row += LANES
        first += LANES
    return step


cdef void add_rows(void* context, int64_t task, void* memory) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Scratch* scratch = <Scratch*>memory
    cdef int64_t share = task % job.shares, part = task // job.shares // job.panels, i
    cdef int64_t column = task // job.shares % job.panels * PANEL
    cdef int64_t width = min(job.values.columns - column, PANEL)
    cdef int64_t row = job.first_row + job.rows * part // job.parts
    cdef int64_t stop = job.first_row + job.rows * (part + 1) // job.parts
    cdef int64_t height = min(<int64_t>BLOCK_VALUES // round_up(width, job.lanes), BLOCK_ROWS) // 8 * 8
    cdef int64_t blocks = 0
    cdef Run run
    run.is_padded = job.lanes > 1 and job.values.by_columns
    if job.finder:
        row, stop, height = job.spans[part].first, job.spans[part].stop, min(height, FOUND_AT_ONCE)
    run.weights = NULL
    run.cells = cell_of(job, job.cells + part * job.size * job.group_step, column)
    run.totals = job.totals + part * job.size * job.values.columns + column
    run.picked = scratch.picked
    run.skipped = job.skipped + part * job.size if job.skipped and column == 0 else NULL
    for i in range(BLOCK_ROWS):
        scratch.picked[i] = i
    while row < stop and (blocks % 16 or not cancelled()):
        run.block = block_of(row, min(height, stop - row), column, width)
        run.count, run.codes = run.block.rows, scratch.codes
        if not job.finder:
            run.codes = job.codes + (row - job.first_row)
        elif not job.finder.find(job.finder.coder, row, run.count, scratch.codes, &run.source):
            break
        if job.shares > 1:
            run.count = pick_share(run.codes, run.block.rows, share, job.shares, scratch.picked)
        if job.values.columns == 1:
            run.x = load_series(job.values, 0, run.block.first_row, run.block.rows, scratch.values)
            run.step = 1
        elif job.lanes > 1 and job.values.by_columns:
            run.x, run.step = scratch.values, turn_columns(job.values, run.block, scratch)
        else:
            run.x = load_rows(job.values, run.block, scratch.values, &run.step)
        if job.weights:
            run.weights = load_series(job.weights, 0, run.block.first_row, run.block.rows, scratch.weights)
        add_block(job, &run)
        row += run.block.rows
        blocks += 1
    if job.finder and share == 0:
        job.spans[part].reached = row


cdef inline int64_t position_of(const Placing* placing, int64_t code) noexcept nogil:
    return placing.positions[code] if placing.positions else code


cdef void finish_groups(void* context, int64_t task, void* _) noexcept nogil:
    cdef const Placing* placing = <Placing*>context
    cdef const Job* job = placing.job
    cdef int64_t columns = job.values.columns, width = columns + (placing.rows != NULL), code, part, j, group
    cdef int64_t stop = min((task + 1) * placing.step, placing.codes)
    cdef Summary* into
    cdef Summary total
    for code in range(task * placing.step, stop):
        into = placing.into + max(position_of(placing, min(code + 8, stop - 1)), 0) * width
        prefetch(into)
        prefetch(&into.m2)
        prefetch(&into.highest)
        if position_of(placing, code) < 0:
            continue
        into = placing.into + position_of(placing, code) * width
        for j in range(columns):
            for part in range(job.parts):
                group = part * job.size + code
                if job.is_begun[group * columns + j]:
                    total = job.totals[group * columns + j]
                else:
                    clear(&total)
                empty_cell(cell_of(job, job.cells + group * job.group_step, j), job.lanes, job.form, &total)
                if part:
                    merge_into(into + j, &total)
                else:
                    into[j] = total
        if placing.rows:
            into += columns
            clear(into)
            into.count, into.weight = placing.rows[code], placing.weights[code]
            into.weight_unit = into.scale = 1


cdef int place_groups(Placing placing) except -1:
    placing.step = ceil_div(FINISHED_AT_ONCE, placing.job.values.columns * placing.job.parts)
    with nogil:
        parallel_for(finish_groups, &placing, ceil_div(placing.codes, placing.step), 0)
    return 0


cdef void count_groups(void* context, int64_t task, void* _) noexcept nogil:
    cdef const Counting* counting = <Counting*>context
    cdef const Job* job = counting.job
    cdef int64_t counted = <int>(COUNT if job.form == WEIGHTED else WEIGHT) * job.lanes, code, part, group
    cdef double rows
    for code in range(task * COUNTED_AT_ONCE, min((task + 1) * COUNTED_AT_ONCE, counting.codes)):
        rows = 0
        for part in range(job.parts):
            group = part * job.size + code
            prefetch(job.cells + (group + AHEAD) * job.group_step + counted)
            rows += job.cells[group * job.group_step + counted]
            if job.is_begun[group * job.values.columns]:
                rows += job.totals[group * job.values.columns].count
            rows += job.skipped[group] if job.skipped else 0
        counting.rows[code] = rows


cdef void clear_cells(void* context, int64_t task, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t first = task * CLEARED_AT_ONCE, left = job.parts * job.size * job.group_step - first
    memset(job.cells + first, 0, min(left, CLEARED_AT_ONCE) * sizeof(double))


cdef class GroupSums:
    """Gathers rows into a summary for each part of the rows, code below `size`, and column."""

    cdef Job job
    cdef object owners

    def __init__(self, View values not None, View weights, int64_t parts, int64_t size, bint omit,
                 bint higher):
        cdef Job* job = &self.job
        cdef int64_t groups = parts * size, columns = values.matrix.columns
        self.owners, job.values = (values, weights), &values.matrix
        if weights is not None:
            job.weights = &weights.matrix
        job.form, job.omit = WEIGHTED if job.weights else FOURTH if higher else SECOND, omit
        job.parts, job.size, job.panels = parts, size, ceil_div(columns, PANEL)
        job.lanes = LANES if columns >= FEWEST_IN_LANES else 1
        job.group_step = ceil_div(columns, job.lanes) * job.lanes * field_count(job.form)
        job.cells = <double*>checked(allocate_aligned(groups * job.group_step * sizeof(double)))
        job.totals = <Summary*>checked(allocate_aligned(groups * columns * sizeof(Summary)))
        job.is_begun = <uint8_t*>checked(calloc(groups, columns))
        if omit and not job.weights:
            job.skipped = <int64_t*>checked(calloc(groups, sizeof(int64_t)))
        with nogil:
            parallel_for(clear_cells, job, ceil_div(groups * job.group_step, CLEARED_AT_ONCE), 0)

    def __dealloc__(self):
        free(self.job.cells)
        free(self.job.totals)
        free(self.job.is_begun)
        free(self.job.skipped)

    def resume(self, GroupSums earlier not None):
        """Starts from sums with the same options and fewer codes."""
        cdef const Job* old = &earlier.job
        cdef int64_t group
        place_groups(Placing(old, self.job.totals, NULL, NULL, NULL, old.size, 0))
        memset(self.job.is_begun, 1, old.size * old.values.columns)
        for group in range(old.parts * old.size if old.skipped else 0):
            self.job.skipped[group % old.size] += old.skipped[group]

    def add(self, codes, int64_t first_row):
        """Takes in the rows from `first_row` on, whose int32 codes these are."""
        self.job.codes, self.job.first_row = <int32_t*>address(codes), first_row
        self.job.finder = NULL
        self.add_parts(len(codes))

    def add_known(self, encoder, spans):
        """Takes in rows straight from the encoder: a Span of int64 for each part."""
        self.job.finder, self.job.spans = finder_of(encoder), <Span*>address(spans)
        self.add_parts(self.job.spans[self.job.parts - 1].stop - self.job.spans[0].first)

    cdef int add_parts(self, int64_t rows) except -1:
        cdef Job* job = &self.job
        job.rows, job.shares = rows, 1
        if job.size >= 1024 and job.rows >= 8 * BLOCK_ROWS:
            job.shares = min(max(thread_count() // (job.parts * job.panels), 1), 8)
        with nogil:
            parallel_for(add_rows, job, job.parts * job.panels * job.shares, sizeof(Scratch))
        return 0

    def counts(self, rows):
        """Fills a float64 array with each code's values in the first column, and the skipped rows."""
        cdef Counting counting = Counting(&self.job, <double*>address(rows), len(rows))
        with nogil:
            parallel_for(count_groups, &counting, ceil_div(counting.codes, COUNTED_AT_ONCE), 0)
        return rows

    def finish(self, into, positions, rows=None, weights=None):
        """Writes each code's summaries at its int64 position, unless that is -1. No two codes share one."""
        place_groups(Placing(&self.job, <Summary*>address(into), <int64_t*>address(positions),
                             <double*>address(rows), <double*>address(weights), len(positions), 0))
        return into
