"""Rows less a centre, times a matrix, plus an offset: in float64, with no copy of the rows."""

cimport numpy as cnp
from libc.math cimport fabs, isfinite
from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memset

from statkern._kernels.input.loader cimport (
    FLOAT32, FLOAT64, Block, Matrix, View, address, block_of, load_block, packed_rows,
)
from statkern._kernels.input.row cimport read_plain_row
from statkern._kernels.moments.gram cimport TILE_HEIGHT, Ahead
from statkern._kernels.runtime.memory cimport allocate_aligned, checked
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for, round_up
from statkern._kernels.runtime.scalars cimport prefetch
from statkern._kernels.simd.vector cimport (
    LANES, f64v, load, load_first, load_widened, mul_add, splat, store, store_first, sum_lanes,
)

cnp.import_array()

include "one_row.pxi"

cdef enum:
    PANEL = 3 * LANES  # outputs in a register tile
    MOST_DEPTH = 128   # inputs multiplied at once
    MOST_WIDTH = 384   # outputs of a task
    MOST_HEIGHT = 128
    FEWEST_TASK_PRODUCTS = 1 << 20
    MOST_TASK_PRODUCTS = 1 << 26

include "distances.pxi"

cdef struct Job:
    const Matrix* rows
    const double* centre
    const double* offset
    const double* panels  # for each PANEL outputs, that many factors for each input
    char* out
    int64_t outputs, height, task_rows, chunks
    bint narrow, finite

# Centred inputs: cell (i, j) is cells[i * row_step + j * column_step].
cdef struct Centred:
    double* cells
    int64_t rows, columns, row_step, column_step


cdef Centred load_centred(const Job* job, Block block, double* cells, Ahead* ahead) noexcept nogil:
    cdef int64_t step = round_up(block.columns, 8) | 8, whole = block.columns // LANES, row_bytes, i, j
    cdef int64_t rest = block.columns % LANES
    cdef const double* centre = job.centre + block.first_column
    cdef const char* doubles = packed_rows(job.rows, FLOAT64, &row_bytes)
    cdef const char* singles = packed_rows(job.rows, FLOAT32, &row_bytes)
    cdef const double* wide
    cdef const float* narrow
    cdef double* out
    if job.rows.by_columns:
        load_block(job.rows, block, centre, cells, 1, job.height + 8)
        return Centred(cells, block.rows, block.columns, 1, job.height + 8)
    if doubles == NULL and singles == NULL:
        load_block(job.rows, block, centre, cells, step, 1)
        return Centred(cells, block.rows, block.columns, step, 1)
    if block.first_column == 0:
        ahead.address = (doubles if doubles else singles) + (block.first_row + block.rows) * row_bytes
    for i in range(block.rows):
        out = cells + i * step
        if doubles:
            wide = <const double*>(doubles + (block.first_row + i) * row_bytes) + block.first_column
            for j in range(whole):
                store(out + j * LANES, load(wide + j * LANES) - load(centre + j * LANES))
            j = whole * LANES
            store(out + j, load_first(wide + j, rest) - load_first(centre + j, rest))
        else:
            narrow = <const float*>(singles + (block.first_row + i) * row_bytes) + block.first_column
            for j in range(whole):
                store(out + j * LANES, load_widened(narrow + j * LANES) - load(centre + j * LANES))
            for j in range(whole * LANES, block.columns):
                out[j] = narrow[j] - centre[j]
    return Centred(cells, block.rows, block.columns, step, 1)


cdef inline void multiply_tiles(Centred z, const double* panel, int vectors, bint first, double* out,
                                int64_t out_step, Ahead* ahead) noexcept nogil:
    cdef const char* upcoming = ahead.address
    cdef const double* cells
    cdef f64v sums[TILE_HEIGHT][3]
    cdef f64v factors[3]
    cdef f64v value
    cdef int64_t tile, j, stride = ahead.step
    cdef int r, v
    for tile in range(ceil_div(z.rows, TILE_HEIGHT)):
        cells = z.cells + tile * TILE_HEIGHT * z.row_step
        for r in range(TILE_HEIGHT):
            for v in range(vectors):
                sums[r][v] = splat(0) if first else load(out + r * out_step + v * LANES)
        for j in range(z.columns):
            for v in range(vectors):
                factors[v] = load(panel + j * PANEL + v * LANES)
            for r in range(TILE_HEIGHT):
                value = splat(cells[r * z.row_step])
                for v in range(vectors):
                    sums[r][v] = mul_add(value, factors[v], sums[r][v])
            prefetch(upcoming)
            cells, upcoming = cells + z.column_step, upcoming + stride
        for r in range(TILE_HEIGHT):
            for v in range(vectors):
                store(out + r * out_step + v * LANES, sums[r][v])
        out += TILE_HEIGHT * out_step
    ahead.address = upcoming


cdef void multiply_panel(Centred z, const double* panel, int64_t outputs, bint first, double* out,
                         int64_t out_step, Ahead* ahead) noexcept nogil:
    if outputs <= LANES:
        multiply_tiles(z, panel, 1, first, out, out_step, ahead)
    elif outputs <= 2 * LANES:
        multiply_tiles(z, panel, 2, first, out, out_step, ahead)
    else:
        multiply_tiles(z, panel, 3, first, out, out_step, ahead)


cdef void write_block(Job* job, Block block, const double* sums, int64_t step) noexcept nogil:
    cdef const double* offset = job.offset + block.first_column
    cdef int64_t i, j, cell
    cdef f64v values, spoilt = splat(0)
    cdef float* narrow
    for i in range(block.rows):
        cell = (block.first_row + i) * job.outputs + block.first_column
        # A value that is not finite spoils every output of its row.
        spoilt += load(sums) * 0.0
        if job.narrow:
            narrow = <float*>job.out + cell
            for j in range(block.columns):
                narrow[j] = <float>(sums[j] + offset[j])
        else:
            j = 0
            while j < block.columns:
                values = load(sums + j) + load_first(offset + j, block.columns - j)
                store_first(<double*>job.out + cell + j, values, block.columns - j)
                j += LANES
        sums += step
    if sum_lanes(spoilt) != 0:
        job.finite = False


cdef inline int64_t centred_values(const Job* job) noexcept nogil:
    return (job.height + 8) * (min(round_up(job.rows.columns, 8), MOST_DEPTH) + 8)


cdef void project_some_rows(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t inputs = job.rows.columns, row = task // job.chunks * job.task_rows
    cdef int64_t stop = min(row + job.task_rows, job.rows.rows), first = task % job.chunks * MOST_WIDTH
    cdef int64_t width = min(job.outputs - first, MOST_WIDTH), step = round_up(width, LANES), rows, j, k
    cdef double* sums = <double*>scratch + centred_values(job)
    cdef int64_t stride = min(TILE_HEIGHT * (4 if job.rows.values.kind == FLOAT32 else 8), 64)
    cdef Ahead ahead
    cdef Centred z
    if (stop - row) % TILE_HEIGHT:
        # Stray subnormal numbers in the last tile's spare rows would be slow to multiply.
        memset(scratch, 0, centred_values(job) * sizeof(double))
    while row < stop:
        rows, j = min(job.height, stop - row), 0
        ahead = Ahead(<const char*>sums, ceil_div(stride, ceil_div(width, PANEL)))
        while j < inputs:
            z = load_centred(job, block_of(row, rows, j, min(inputs - j, MOST_DEPTH)), <double*>scratch,
                             &ahead)
            if ahead.address == <const char*>sums:
                ahead.step = 0
            k = 0
            while k < width:
                multiply_panel(z, job.panels + (first + k) * inputs + j * PANEL, width - k, j == 0, sums + k,
                               step, &ahead)
                k += PANEL
            j += MOST_DEPTH
            if j % (64 * MOST_DEPTH) == 0 and cancelled():
                return
        write_block(job, block_of(row, rows, first, width), sums, step)
        row += rows


cdef void pack_panels(const Matrix* factors, double* panels) noexcept nogil:
    cdef int64_t first = 0
    while first < factors.columns:
        if factors.columns - first < PANEL:
            memset(panels, 0, factors.rows * PANEL * sizeof(double))
        load_block(factors, block_of(0, factors.rows, first, min(factors.columns - first, PANEL)), NULL,
                   panels, PANEL, 1)
        first, panels = first + PANEL, panels + factors.rows * PANEL


def project(View rows not None, centre, View factors not None, offset, cnp.ndarray out not None):
    """Writes (rows - centre) @ factors + offset to float32 or float64 `out`. False if a sum is not finite."""
    cdef int64_t inputs = factors.matrix.rows, outputs = factors.matrix.columns
    cdef int64_t width = round_up(min(outputs, MOST_WIDTH), LANES)
    cdef double* panels = <double*>checked(allocate_aligned(inputs * round_up(outputs, PANEL) * 8))
    cdef Job job = Job(&rows.matrix, <double*>address(centre), <double*>address(offset), panels,
                       <char*>address(out), outputs, 32, 0, ceil_div(outputs, MOST_WIDTH),
                       cnp.PyArray_TYPE(out) == cnp.NPY_FLOAT, True)
    # Tall blocks pay where the factors outgrow the cache, and where columns lie apart.
    if rows.matrix.by_columns or inputs * width > 1 << 16:
        job.height = min(round_up(rows.matrix.rows // 4 + 1, 8), MOST_HEIGHT)
    # Long tasks keep threads from waiting on one huge page of the output while it is cleared.
    cdef int64_t products = rows.matrix.rows * inputs * width // 16
    products = min(max(products, FEWEST_TASK_PRODUCTS), MOST_TASK_PRODUCTS)
    job.task_rows = round_up(ceil_div(products, inputs * width), job.height)
    try:
        with nogil:
            pack_panels(&factors.matrix, panels)
            parallel_for(project_some_rows, &job, ceil_div(rows.matrix.rows, job.task_rows) * job.chunks,
                         (centred_values(&job) + job.height * width) * sizeof(double))
    finally:
        free(panels)
    return job.finite
