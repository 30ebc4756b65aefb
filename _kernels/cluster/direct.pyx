"""Distances from rows to centres by the deciding sum alone: inertia, `transform` and single rows."""

cimport numpy as cnp
from libc.float cimport DBL_MAX, DBL_MIN
from libc.math cimport INFINITY, fabs, ilogb, isfinite, ldexp
from libc.stdlib cimport calloc, free
from libc.string cimport memset

from statkern._kernels.cluster.picker cimport Picker, expect, fetch_early, pick, picker_of, picker_values
from statkern._kernels.distance.exact cimport run_sums
from statkern._kernels.distance.space cimport load_points, nearer, open_space
from statkern._kernels.input.loader cimport View, address
from statkern._kernels.input.row cimport read_plain_row
from statkern._kernels.runtime.memory cimport allocate_aligned, checked
from statkern._kernels.runtime.pool cimport ceil_div, parallel_for, round_up
from statkern._kernels.simd.vector cimport (
    LANES, absolute, all_lanes, any_lane, equal, f64v, less, less_equal, load, load_first, maximum, min_lanes,
    minimum, select, splat, square_root, store, store_narrowed,
)

cnp.import_array()

include "transform.pxi"
include "one_row.pxi"

cdef enum:
    TASK_VALUES = 1 << 17

cdef extern from *:
    const double TIE "0x1p-44"  # rounding cannot have reversed sums that differ by more than this share

cdef struct Residuals:
    const Matrix* rows
    const double* weights
    double scale
    const double* centres
    const int32_t* labels
    double* distances
    int64_t task_rows
    double* totals  # three for each task

cdef Space UNFRAMED
UNFRAMED.metric, UNFRAMED.scale = EUCLIDEAN, 1


cdef int open_frame(Space* space, const Matrix* rows) except -1 nogil:
    cdef int64_t j
    open_space(space, rows, EUCLIDEAN, False)
    for j in range(space.columns):
        space.centre[j] = space.centre[j] / space.scale + (space.pivots[j] if space.pivots else 0)
    # With no smaller a factor, a difference that overflows is beyond the frame's reach in any case.
    space.inverse_unit = max(space.inverse_unit * space.scale, 2.0 ** -984)
    space.pivots = NULL
    space.scale = 1
    return 0


cdef inline bint all_but_tie(Measure a, Measure b) noexcept nogil:
    return a.band == b.band and fabs(a.sum - b.sum) <= a.sum * TIE


cdef bint within_reach(const double* a, const double* b, int64_t columns, double reach) noexcept nogil:
    cdef int64_t j = 0
    while j < columns:
        if any_lane(less(splat(reach),
                         absolute(load_first(a + j, columns - j) - load_first(b + j, columns - j)))):
            return False
        j += LANES
    return True


cdef bint is_nearer(const double* point, const double* a, const double* b, int64_t columns) noexcept nogil:
    """|x - b|^2 - |x - a|^2 = (a - b).((x - a) + (x - b)), in which the point's own size has cancelled."""
    cdef double widest = 0, lead = 0, factor = 0, both
    cdef int64_t j, _
    # The first round finds a power of two that keeps the products within range.
    for _ in range(2):
        for j in range(columns):
            if a[j] != b[j]:
                both = (point[j] / 4 - a[j] / 4) + (point[j] / 4 - b[j] / 4)
                widest = max(widest, fabs(both))
                lead += (a[j] - b[j]) * (both * factor)
        factor = ldexp(1, -ilogb(max(widest, DBL_MIN)))
    return lead > 0


cdef int32_t break_tie(const double* point, const double* centres, int64_t count, int64_t columns,
                       int32_t label, Measure least) noexcept nogil:
    """Seen from afar, centres that lie together have the same sum. Only those are compared anew."""
    cdef double reach = min(length_of(&UNFRAMED, least), DBL_MAX) * 2.0 ** -16
    cdef int32_t best = -1, centre
    for centre in range(count if reach else 0):
        if within_reach(centres + centre * columns, centres + label * columns, columns, reach) and (
                best < 0 or is_nearer(point, centres + centre * columns, centres + best * columns, columns)):
            best = centre
    return label if best < 0 else best


cdef int32_t nearest_centre(const double* point, const double* centres, int64_t count, int64_t columns,
                            double* spare) noexcept nogil:
    cdef Measure least = Measure(2, 0), measured
    cdef int32_t label = 0, centre
    cdef bint tied = False
    for centre in range(count):
        measured = measure_pair(point, centres + centre * columns, columns, spare)
        if nearer(measured, least):
            tied, least, label = all_but_tie(measured, least), measured, centre
        else:
            tied |= all_but_tie(least, measured)
    return break_tie(point, centres, count, columns, label, least) if tied else label


cdef void lay_across_lanes(const Across* across, const int32_t* order, int64_t first,
                           int64_t count) noexcept nogil:
    cdef int64_t columns = across.columns, last = first + count - 1, slot, centre, j
    cdef double* cells
    for slot in range(first, first + round_up(count, LANES)):
        centre = order[min(slot, last)] if order else min(slot, last)
        cells = across.cells + (slot - slot % LANES) * (columns + 1) + slot % LANES
        for j in range(columns):
            cells[j * LANES] = across.centres[centre * columns + j]
        cells[columns * LANES] = centre if slot <= last else INFINITY


cdef f64v long_sums(const double* point, const double* across, int64_t columns) noexcept nogil:
    cdef int64_t half = columns // 16 * 8
    if columns > LONGEST_RUN:
        return long_sums(point, across, half) + long_sums(point + half, across + half * LANES, columns - half)
    return run_sums(EUCLIDEAN, point, across, LANES, columns)


cdef inline f64v lane_sums(const double* point, const double* across, int64_t columns) noexcept nogil:
    if columns > LONGEST_RUN:
        return long_sums(point, across, columns)
    return run_sums(EUCLIDEAN, point, across, LANES, columns)


cdef int32_t nearest_across_lanes(const double* point, const Across* across, const int32_t* slots,
                                  int64_t vectors, double* spare, double* lengths) noexcept nogil:
    cdef f64v none = splat(INFINITY), least = none, second = none, labels = none, numbers, sums
    cdef int64_t columns = across.columns, i
    cdef const double* cells
    for i in range(vectors):
        cells = across.cells + (slots[i] if slots else i * LANES) * (columns + 1)
        numbers = load(cells + columns * LANES)
        sums = select(less(numbers, none), lane_sums(point, cells, columns), none)
        labels = select(less(sums, least) | (equal(sums, least) & less(numbers, labels)), numbers, labels)
        second = minimum(maximum(sums, least), second)
        least = minimum(sums, least)
    cdef double total = min_lanes(least), number = min_lanes(select(equal(least, splat(total)), labels, none))
    cdef double next_total = min_lanes(select(equal(labels, splat(number)), second, least))
    cdef int32_t label = <int32_t>number if number < INFINITY else 0
    if LEAST_SAFE_SUM <= total <= GREATEST_SAFE_SUM:
        lengths[0], lengths[1] = sqrt(total), sqrt(min(next_total, GREATEST_SAFE_SUM))
        if next_total - total <= total * TIE:
            return break_tie(point, across.centres, across.count, columns, label, Measure(0, total))
        return label
    # An equal centre has the sum 0, and the first sum of 0 came here.
    if total or measure(EUCLIDEAN, point, across.centres + label * columns, columns, spare).sum:
        label = nearest_centre(point, across.centres, across.count, columns, spare)
    lengths[0] = lengths[1] = length_of(
        &UNFRAMED, measure(EUCLIDEAN, point, across.centres + label * columns, columns, spare))
    return label


cdef void measure_some_rows(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef Residuals job = (<Residuals*>context)[0]
    cdef int64_t columns = job.rows.columns, first = task * job.task_rows, row
    cdef Picker picker = picker_of(job.rows, <double*>scratch + 2 * columns)
    cdef double usual = 0, weight = 2.0 ** -64
    cdef Measure measured
    expect(&picker, 1, 1)
    for row in range(first, min(first + job.task_rows, job.rows.rows)):
        if 64 <= picker.ahead_bytes <= 512:
            fetch_early(&picker, row + 16)
        measured = measure_pair(pick(&picker, row),
                                job.centres + (job.labels[row] if job.labels else 0) * columns,
                                columns, <double*>scratch)
        if job.weights:
            weight = job.weights[row] * job.scale * 2.0 ** -64
        if measured.band == 0:
            usual += weight * measured.sum
        else:
            job.totals[3 * task + 1 + measured.band] += weight * measured.sum
        if job.distances:
            job.distances[row] = length_of(&UNFRAMED, measured)
    job.totals[3 * task + 1] = usual


cdef int measure_rows(const Matrix* rows, const double* weights, double scale, const double* centres,
                      const int32_t* labels, double* distances, double* totals) except -1 nogil:
    """Each row's distance to the centre of its label (the first, if labels is NULL), if they are wanted.

    The inertia, with weights times `scale`, is the sum of totals[i] * 2 ** (1200 * (i - 1) + 64).
    """
    cdef int64_t task_rows = min(ceil_div(TASK_VALUES, rows.columns), 4096), i
    cdef int64_t tasks = ceil_div(rows.rows, task_rows)
    cdef Residuals job = Residuals(rows, weights, scale, centres, labels, distances, task_rows,
                                   <double*>checked(calloc(3 * tasks + 1, sizeof(double))))
    try:
        parallel_for(measure_some_rows, &job, tasks, (2 * rows.columns + picker_values(rows.columns)) * 8)
        memset(totals, 0, 3 * sizeof(double))
        for i in range(3 * tasks):
            totals[i % 3] += job.totals[i]
    finally:
        free(job.totals)
    return 0


def residuals(View rows not None, weights, double scale, centres, labels, distances=None):
    """The three totals of `measure_rows`. `scale` applies only where there are weights."""
    cdef double totals[3]
    cdef const double* weight = <double*>address(weights)
    cdef const double* centre = <double*>address(centres)
    cdef const int32_t* label = <int32_t*>address(labels)
    cdef double* distance = <double*>address(distances)
    with nogil:
        measure_rows(&rows.matrix, weight, scale, centre, label, distance, totals)
    return totals[0], totals[1], totals[2]
