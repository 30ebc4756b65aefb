"""Each row's nearest centre, by one of two filters with the deciding sum behind it.

Few short centres are swept past panels of rows (sweep.pxi). Otherwise rows are screened against panels
of centres, and bounds kept from pass to pass spare most of that (screen.pxi and the files before it).
"""

from libc.math cimport INFINITY, isfinite, sqrtf
from libc.stdint cimport uint64_t
from libc.stdlib cimport free, malloc
from libc.string cimport memcpy, memset

from statkern._kernels.cluster.direct cimport (
    Across, lane_values, lay_across_lanes, length_of, nearest_across_lanes, nearest_centre, open_frame,
)
from statkern._kernels.cluster.picker cimport (
    Picker, expect, fetch_early, pick, pick_listed, picker_of, picker_values,
)
from statkern._kernels.distance.exact cimport EUCLIDEAN
from statkern._kernels.distance.space cimport (
    BYTES, DOUBLES, FRAME_REACH, SINGLES, Code, Precision, Space, close_space, encode, encode_single_rows,
    measure, pack_panel, pack_rows, packing_bytes, padded_bytes,
)
from statkern._kernels.distance.tile cimport (
    LARGEST_TILE, MOST_CODED_COLUMNS, PANEL_ROWS, TILE_ROWS, TILE_VECTORS, Panel, code_bytes, lower_bounds,
    panel_at, panel_bytes, steps_of, stretch_of, tile, upper_bounds,
)
from statkern._kernels.input.loader cimport View, address
from statkern._kernels.runtime.memory cimport checked, take
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for, round_up, thread_count
from statkern._kernels.runtime.scalars cimport count_bits, lowest_bit, prefetch
from statkern._kernels.simd.bytes cimport has_byte_dot
from statkern._kernels.simd.shuffle cimport compress32, transpose
from statkern._kernels.simd.singles cimport load_first_widened
from statkern._kernels.simd.vector cimport (
    LANES, LANES32, VECTOR_BYTES, bits32, f32v, f64v, from_bits32, i32v, less32, load, load32, load_first,
    load_int, load_widened, mask32, maximum32, maximum_int, min_lanes32, minimum32, minimum_int, mul_add,
    select32, splat, splat32, splat_int, square_root, square_root32, store32, store_int, store_narrowed,
    to_bits32,
)

import numpy

cdef enum:
    FEW_ROWS = 12  # are measured directly, since that costs less than coding the centres

cdef enum Method:
    DIRECT, SWEEP, SCREEN

cdef struct Labelling:
    Space space
    const Matrix* rows
    int64_t clusters
    Method method
    Precision precision   # the coarsest that is tried
    int64_t batch_rows, task_rows, groups, group_panels
    # What is kept between passes. All are NULL for a single pass.
    char* codes           # SWEEP: panels of rows; SCREEN: each row's bytes, if the precision is BYTES
    Code* coded
    float* bounds         # SCREEN: for each batch, the upper bounds, then each group's lower bounds
    char* needed          # SCREEN: the precision that each task ended with
    bint has_codes
    int64_t passes
    # This pass.
    const double* centres
    const double* earlier  # the centres that the bounds hold for; NULL if they hold nothing
    const int32_t* order   # the centres in the order of their groups; NULL for their own
    const int32_t* before  # the last labels, or NULL
    int32_t* labels
    bint wary              # the rows may not be finite, so the pass stops at one beyond the frame's reach
    bint stopped
    const void* prepared   # the method's own form of the centres

include "sweep.pxi"
include "codebook.pxi"
include "batch.pxi"
include "decide.pxi"
include "screen.pxi"


cdef char* allocate(int64_t size) except NULL nogil:
    return <char*>checked(malloc(size))


cdef inline void stop_if_wary(const Labelling* job) noexcept nogil:
    if job.wary:
        (<Labelling*>job).stopped = True


cdef void label_directly(void* context, int64_t row, void* scratch) noexcept nogil:
    cdef const Labelling* job = <Labelling*>context
    cdef int64_t columns = job.rows.columns, j
    cdef Picker picker = picker_of(job.rows, <double*>scratch + 2 * columns)
    cdef const double* point = pick(&picker, row)
    for j in range(columns):
        if not isfinite(point[j]):
            stop_if_wary(job)
    job.labels[row] = nearest_centre(point, job.centres, job.clusters, columns, <double*>scratch)


cdef int plan(Labelling* job, const Matrix* rows, int64_t clusters, bint repeated) except -1 nogil:
    memset(job, 0, sizeof(Labelling))
    job.rows, job.clusters = rows, clusters
    if rows.rows <= FEW_ROWS:
        job.method = DIRECT
        return 0
    open_frame(&job.space, rows)
    if sweep_pays(clusters, rows.columns, repeated):
        job.method = SWEEP
        plan_sweep(job)
    else:
        job.method = SCREEN
        plan_screen(job)
    return 0


cdef int run(Labelling* job) except -1 nogil:
    if job.method == DIRECT:
        return parallel_for(label_directly, job, job.rows.rows, 3 * job.rows.columns * sizeof(double))
    return sweep(job) if job.method == SWEEP else screen(job)


cdef int label_once(const Matrix* rows, const double* centres, int64_t count, int32_t* labels,
                    bint wary) except -1 nogil:
    cdef Labelling job
    try:
        plan(&job, rows, count, False)
        job.centres, job.labels, job.wary = centres, labels, wary
        # A frame this wide may come from infinite values, and would leave every other row to be measured.
        if job.method != DIRECT and job.space.inverse_unit < 2.0 ** -980:
            stop_if_wary(&job)
        run(&job)
    finally:
        close_space(&job.space)
    return not job.stopped


cdef int label_rows(const Matrix* rows, const double* centres, int64_t count,
                    int32_t* labels) except -1 nogil:
    return label_once(rows, centres, count, labels, False)


def label(View rows not None, centres, labels, bint wary):
    """Fills the int32 `labels` at once. If `wary`, gives up with False at a row that may not be finite."""
    cdef const double* centre = <double*>address(centres)
    cdef int32_t* out = <int32_t*>address(labels)
    cdef int64_t count = len(centres)
    cdef bint done
    with nogil:
        done = label_once(&rows.matrix, centre, count, out, wary)
    return done


cdef class Labeller:
    """Labels the same rows again and again. It keeps their codes, and bounds on their distances."""

    cdef Labelling job
    cdef object rows, memory

    def __cinit__(self, View rows not None, int64_t clusters):
        cdef Labelling* job = &self.job
        cdef int64_t count = rows.matrix.rows, columns = rows.matrix.columns, codes = 0, coded = 0, bounds = 0
        cdef int64_t tasks = 0
        plan(job, &rows.matrix, clusters, True)
        if job.method == SWEEP:
            codes = ceil_div(count, PANEL_ROWS) * panel_bytes(SINGLES, columns)
        elif job.method == SCREEN:
            bounds = round_up(count, job.batch_rows) * (job.groups + 1) * sizeof(float)
            tasks = ceil_div(count, job.task_rows)
            if job.precision == BYTES:
                codes, coded = count * code_bytes(BYTES, columns) + 64, count * sizeof(Code)
        # NumPy asks for huge pages.
        self.rows, self.memory = rows, numpy.empty(codes + coded + bounds + tasks + 256, "u1")
        cdef char* memory = <char*>address(self.memory)
        job.codes = <char*>take(&memory, codes) if codes else NULL
        job.coded, job.bounds = <Code*>take(&memory, coded), <float*>take(&memory, bounds)
        job.needed = <char*>take(&memory, tasks)

    def __dealloc__(self):
        close_space(&self.job.space)

    @property
    def gains_by_order(self):
        """Whether it pays to list near centres together."""
        cdef int64_t rows = self.job.rows.rows
        return (self.job.method == SCREEN and rows >= 16 * self.job.clusters
                and (self.job.groups > 1 or (self.job.clusters > 16 and rows * self.job.space.columns >> 18)))

    def label(self, centres, labels, before, earlier, order):
        """Fills `labels`. `before` and `earlier` are the last call's labels and centres, or None.

        `order` lists the centres so that near ones stand together. When it changes, `earlier` must be None.
        """
        cdef Labelling* job = &self.job
        job.centres, job.earlier = <double*>address(centres), <double*>address(earlier)
        job.labels, job.before = <int32_t*>address(labels), <int32_t*>address(before)
        job.order = <int32_t*>address(order)
        with nogil:
            run(job)
        job.has_codes = job.codes != NULL
        job.passes += 1
