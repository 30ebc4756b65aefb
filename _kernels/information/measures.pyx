"""Entropy and divergences of the columns of a matrix.

Long distributions are read one at a time, a vector of outcomes at once. Short or interleaved ones are read
side by side, one to a lane. A panel is the columns that are read together.
"""

cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.float cimport DBL_MAX
from libc.math cimport INFINITY, M_LN2, NAN
from libc.stdlib cimport free
from libc.string cimport memset

from statkern._kernels.input.loader cimport View, address, block_of, load_block, load_series
from statkern._kernels.runtime.memory cimport allocate_aligned, checked
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for, round_up
from statkern._kernels.runtime.scalars cimport prefetch
from statkern._kernels.simd.elementary cimport atanh_series, vector_log, vector_log1p
from statkern._kernels.simd.logarithm cimport LOGS_AT_ONCE, add_binary_logs, split_for_log
from statkern._kernels.simd.vector cimport (
    LANES, any_lane, equal, f64v, from_bits, is_nan, lane, less, load, load_first, mask, max_lanes, maximum,
    minimum, mul_add, product_error, select, splat, splat_bits, split_exponent, store_first, sum_lanes,
    to_bits, u64v,
)

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    object make_scalar "PyArray_Scalar"(void* data, cnp.dtype dtype, PyObject* base)

cdef cnp.dtype FLOAT64_DTYPE = cnp.PyArray_DescrFromType(cnp.NPY_DOUBLE)

SHANNON, CROSS, KL, JS = ENTROPY, CROSS_ENTROPY, KULLBACK_LEIBLER, JENSEN_SHANNON

cdef enum:
    SERIES_VALUES = 1024
    TILE_VALUES = 4096
    STRIP_VECTORS = SERIES_VALUES // LANES
    LAG = 8
    PANEL_COLUMNS = 128
    PANEL_TALLIES = PANEL_COLUMNS // LANES
    SHORT_ROWS = 256
    FEWEST_TASK_VALUES = 1 << 13
    MOST_TASK_VALUES = 1 << 15
    MOST_PIECES = 256  # of panels that are split by rows, in all

include "strip.pxi"
include "surprise.pxi"
include "divergence.pxi"

cdef struct Job:
    Measure measure
    const Matrix* p
    const Matrix* q
    bint omit_missing, side_by_side, invalid
    double unit
    double* out
    int64_t width, height, panels  # of a panel; of the tile that is loaded at once
    int64_t task_panels            # where a task takes whole panels
    int64_t pieces, piece_rows     # where it takes some rows of one
    Tally* tallies
    Scales* scales                 # of every panel, once the first pass is over; else NULL

cdef struct Workspace:
    Tally tallies[PANEL_TALLIES]
    Scales scales[PANEL_TALLIES]
    double p[TILE_VALUES]
    double q[TILE_VALUES]


cdef inline bint is_divergence(Measure measure) noexcept nogil:
    return measure >= KULLBACK_LEIBLER


cdef inline int64_t fewest_task_values(Measure measure) noexcept nogil:
    return FEWEST_TASK_VALUES >> is_divergence(measure)


cdef inline void clear_tally(Tally* tally) noexcept nogil:
    cdef int k
    tally.peak = tally.p_peak = splat(0.0)
    for k in range(4):
        tally.sums[k] = splat(0.0)


cdef void merge(Measure measure, Tally* tally, Tally* other) noexcept nogil:
    cdef int k
    raise_peaks(measure, tally, maximum(tally.peak, other.peak), maximum(tally.p_peak, other.p_peak))
    raise_peaks(measure, other, tally.peak, tally.p_peak)
    for k in range(4):
        tally.sums[k] += other.sums[k]


cdef void join_lanes(Tally* tally) noexcept nogil:
    cdef int k
    for k in range(4):
        tally.sums[k] = splat(sum_lanes(tally.sums[k]))


cdef f64v in_nats(Measure measure, const Tally* tally, const Scales* scales) noexcept nogil:
    if is_divergence(measure):
        return divergence_in_nats(measure, tally, scales)
    return surprise_in_nats(measure, tally)


cdef inline int64_t columns_of(const Job* job, int64_t panel) noexcept nogil:
    return min(job.width, job.p.columns - panel * job.width)


cdef inline void span_series(Strip* strip, int64_t count) noexcept nogil:
    strip.step, strip.count, strip.shared = LANES, ceil_div(count, LANES), True
    strip.full, strip.short_lanes = count // LANES, count % LANES


cdef inline Ahead look_ahead(const Job* job, const Matrix* matrix, int64_t row,
                             int64_t column) noexcept nogil:
    """What the strip after the one at this cell will read."""
    if matrix == NULL or not matrix.values.direct:
        return Ahead(<const char*>job, 0)
    cdef int64_t down = matrix.values.rows.stride[0], across = matrix.values.columns.stride[0]
    cdef const char* cell = matrix.values.data + row * down + column * across
    if not job.side_by_side:
        return Ahead(cell + job.height * down, LANES * down)
    if matrix.rows > job.height:
        return Ahead(cell + job.height * down, down)
    return Ahead(cell + job.width * across, LANES * down if matrix.by_columns else down)


cdef inline bint add_strip(Measure measure, Strip strip, const Scales* scales, Tally* tally) noexcept nogil:
    if not is_divergence(measure):
        return add_entropy(strip, tally) if measure == ENTROPY else add_cross_entropy(strip, tally)
    if scales == NULL:
        return add_totals(strip, tally)
    add_terms(measure, strip, scales, tally)
    return True


cdef void sweep(Job* job, int64_t panel, int64_t row, int64_t stop, const Scales* scales, Tally* tallies,
                Workspace* space, bint loaded=False) noexcept nogil:
    """One pass over some rows of a panel: the first if scales is NULL, else the second."""
    cdef int64_t column = panel * job.width, columns = columns_of(job, panel), rows, k, tiles = 0
    cdef bint valid = True
    cdef Strip strip
    strip.omit_missing = job.omit_missing
    strip.q = NULL
    for k in range(ceil_div(columns, LANES)):
        clear_tally(tallies + k)
    while row < stop:
        rows = min(job.height, stop - row)
        if job.side_by_side:
            strip.step, strip.count, strip.shared = round_up(columns, LANES), rows, False
            if not loaded:
                load_block(job.p, block_of(row, rows, column, columns), NULL, space.p, strip.step, 1)
                if job.q:
                    load_block(job.q, block_of(row, rows, column, columns), NULL, space.q, strip.step, 1)
            for k in range(ceil_div(columns, LANES)):
                strip.p, strip.q = space.p + k * LANES, space.q + k * LANES
                strip.short_lanes = columns - k * LANES
                strip.full = rows if strip.short_lanes >= LANES else 0
                strip.p_ahead = look_ahead(job, job.p, row, column + k * LANES)
                strip.q_ahead = look_ahead(job, job.q, row, column + k * LANES)
                valid &= add_strip(job.measure, strip, scales + k if scales else NULL, tallies + k)
        else:
            span_series(&strip, rows)
            strip.p = load_series(job.p, column, row, rows, space.p)
            if job.q:
                strip.q = load_series(job.q, column, row, rows, space.q)
            strip.p_ahead = look_ahead(job, job.p, row, column)
            strip.q_ahead = look_ahead(job, job.q, row, column)
            valid &= add_strip(job.measure, strip, scales, tallies)
        row += rows
        tiles += 1
        if tiles % 256 == 0 and cancelled():
            break
    if not job.side_by_side:
        join_lanes(tallies)
    if not valid:
        job.invalid = True


cdef void write_results(const Job* job, int64_t panel, const Tally* tallies,
                        const Scales* scales) noexcept nogil:
    cdef int64_t columns = columns_of(job, panel), k
    cdef f64v nats
    for k in range(ceil_div(columns, LANES)):
        nats = in_nats(job.measure, tallies + k, scales + k)
        if job.unit != 1:
            nats = nats / splat(job.unit)
        store_first(job.out + panel * job.width + k * LANES, nats, columns - k * LANES)


cdef void measure_panels(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef Workspace* space = <Workspace*>scratch
    cdef int64_t panel, k, rows = job.p.rows
    for panel in range(task * job.task_panels, min((task + 1) * job.task_panels, job.panels)):
        sweep(job, panel, 0, rows, NULL, space.tallies, space)
        if is_divergence(job.measure):
            for k in range(ceil_div(columns_of(job, panel), LANES)):
                set_scales(space.tallies + k, space.scales + k)
            sweep(job, panel, 0, rows, space.scales, space.tallies, space, rows <= job.height)
        write_results(job, panel, space.tallies, space.scales)


cdef void sweep_piece(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef Job* job = <Job*>context
    cdef int64_t panel = task // job.pieces, row = task % job.pieces * job.piece_rows
    cdef int64_t size = ceil_div(job.width, LANES)
    sweep(job, panel, row, min(row + job.piece_rows, job.p.rows),
          job.scales + panel * size if job.scales else NULL, job.tallies + task * size, <Workspace*>scratch)


cdef int measure_in_pieces(Job* job, Scales* scales) except -1 nogil:
    cdef int64_t size = ceil_div(job.width, LANES), panel, piece, k
    cdef Tally* tallies
    cdef bint last_pass = False
    while not last_pass and not job.invalid:
        last_pass = not is_divergence(job.measure) or job.scales != NULL
        parallel_for(sweep_piece, job, job.panels * job.pieces, sizeof(Workspace))
        for panel in range(job.panels):
            tallies = job.tallies + panel * job.pieces * size
            for k in range(ceil_div(columns_of(job, panel), LANES)):
                for piece in range(1, job.pieces):
                    merge(job.measure, tallies + k, tallies + piece * size + k)
                if not last_pass:
                    set_scales(tallies + k, scales + panel * size + k)
            if last_pass:
                write_results(job, panel, tallies, scales + panel * size)
        job.scales = scales
    return 0


cdef int measure_columns(Measure measure, const Matrix* p, const Matrix* q, bint omit_missing, double unit,
                         double* out) except -1 nogil:
    cdef Job job
    cdef int64_t size, panel_values
    cdef void* memory = NULL
    if p.columns == 0:
        return 0
    memset(&job, 0, sizeof(Job))
    job.measure, job.p, job.q, job.omit_missing, job.unit, job.out = measure, p, q, omit_missing, unit, out
    job.side_by_side = p.columns >= 4 and (p.rows <= SHORT_ROWS or not p.by_columns)
    job.width = min(p.columns, PANEL_COLUMNS) if job.side_by_side else 1
    if p.by_columns:
        # Whole distributions then stay in the fastest cache.
        job.width = min(job.width, max(<int64_t>SERIES_VALUES // max(p.rows, 1) // 8, 1) * 8)
    job.height = SERIES_VALUES
    if job.side_by_side:
        job.height = min(<int64_t>TILE_VALUES // round_up(job.width, LANES), STRIP_VECTORS)
    job.panels = ceil_div(p.columns, job.width)
    panel_values = max(p.rows, 1) * job.width
    # Small inputs get small tasks, so that threads can share them.
    cdef int64_t task_values = min(max(p.rows * p.columns // 16, fewest_task_values(measure)),
                                   MOST_TASK_VALUES)
    job.pieces = min(panel_values // task_values, <int64_t>MOST_PIECES // job.panels)
    if job.pieces <= 1:
        job.task_panels = ceil_div(task_values, panel_values)
        job.task_panels = ceil_div(job.panels, max(job.panels // job.task_panels, 1))
        parallel_for(measure_panels, &job, ceil_div(job.panels, job.task_panels), sizeof(Workspace))
        return job.invalid
    job.piece_rows = round_up(ceil_div(p.rows, job.pieces), job.height)
    job.pieces = ceil_div(p.rows, job.piece_rows)
    size = job.panels * ceil_div(job.width, LANES)
    memory = checked(allocate_aligned(size * (job.pieces * sizeof(Tally) + sizeof(Scales))))
    job.tallies = <Tally*>memory
    try:
        measure_in_pieces(&job, <Scales*>(job.tallies + size * job.pieces))
    finally:
        free(memory)
    return job.invalid


cdef bint sweep_packed(Measure measure, const double* p, const double* q, int64_t count, const Scales* scales,
                       Tally* tally) noexcept nogil:
    cdef Strip strip
    cdef int64_t row = 0
    cdef bint valid = True
    strip.p_ahead = strip.q_ahead = Ahead(<const char*>p, 0)
    clear_tally(tally)
    while row < count:
        span_series(&strip, min(count - row, SERIES_VALUES))
        strip.p, strip.q, strip.omit_missing = p + row, q + row if q else NULL, False
        valid &= add_strip(measure, strip, scales, tally)
        row += SERIES_VALUES
    join_lanes(tally)
    return valid


cdef double measure_packed(Measure measure, const double* p, const double* q, int64_t count) noexcept nogil:
    cdef Tally tally
    cdef Scales scales
    if not sweep_packed(measure, p, q, count, NULL, &tally):
        return NAN
    if is_divergence(measure):
        set_scales(&tally, &scales)
        sweep_packed(measure, p, q, count, &scales, &tally)
    return lane(in_nats(measure, &tally, &scales), 0)


cdef int64_t vector_length(object value) noexcept:
    """The length of a plain, real vector; -1 for anything else."""
    if cnp.PyArray_CheckExact(value) and cnp.PyArray_NDIM(value) == 1:
        return cnp.PyArray_DIM(value, 0)
    return -1


cdef bint is_packed(object array) noexcept:
    return array is None or (cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE and cnp.PyArray_ISCARRAY_RO(array))


def evaluate_vectors(int kind, p, q, double unit):
    """A short cut for arrays of one axis. None for other input, and where a weight may be out of range."""
    cdef int64_t count = vector_length(p)
    cdef double value
    if count <= 0 or (q is not None and vector_length(q) != count):
        return None
    if count < 2 * fewest_task_values(<Measure>kind) and is_packed(p) and is_packed(q):
        value = measure_packed(<Measure>kind, <double*>address(p), <double*>address(q), count) / unit
        return make_scalar(&value, FLOAT64_DTYPE, NULL) if value == value else None
    if measure_views(kind, View(p), None if q is None else View(q), False, unit, &value):
        return None
    return make_scalar(&value, FLOAT64_DTYPE, NULL)


cdef int measure_views(int kind, View p, View q, bint omit_missing, double unit, double* out) except -1:
    cdef const Matrix* second = &q.matrix if q is not None else NULL
    with nogil:
        return measure_columns(<Measure>kind, &p.matrix, second, omit_missing, unit, out)


def evaluate(int kind, View p not None, View q, bint omit_missing, double unit, out):
    """Fills `out` and returns it, or returns a float if it is None. None if a weight is out of range."""
    cdef double single
    cdef double* results = &single if out is None else <double*>address(out)
    if measure_views(kind, p, q, omit_missing, unit, results):
        return None
    return single if out is None else out
