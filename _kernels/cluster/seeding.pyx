"""Greedy k-means++ (Arthur and Vassilvitskii, 2007).

One pass over coded rows bounds what each candidate could gain, and marks the rows that it might take. Only
candidates that can still be the best are measured, and on those rows alone.
"""

from libc.math cimport INFINITY, ldexp
from libc.stdint cimport int32_t, int64_t, uint64_t
from libc.string cimport memcpy, memset

from statkern._kernels.cluster.direct cimport measure_pair, open_frame
from statkern._kernels.cluster.picker cimport Picker, expect, pick, pick_listed, picker_of, picker_values
from statkern._kernels.distance.exact cimport EUCLIDEAN
from statkern._kernels.distance.space cimport (
    BYTES, SINGLES, Code, Measure, Precision, Space, close_space, encode, pack_rows, packing_bytes,
    padded_bytes,
)
from statkern._kernels.distance.tile cimport (
    LARGEST_TILE, MOST_CODED_COLUMNS, PANEL_ROWS, TILE_VECTORS, Panel, lower_bounds, panel_at, panel_bytes,
    steps_of, stretch_of, tile,
)
from statkern._kernels.input.loader cimport Matrix, View, address
from statkern._kernels.runtime.pool cimport ceil_div, parallel_for, round_up
from statkern._kernels.runtime.scalars cimport lowest_bit
from statkern._kernels.simd.bytes cimport has_byte_dot
from statkern._kernels.simd.shuffle cimport narrow
from statkern._kernels.simd.vector cimport (
    LANES, LANES32, bits32, f32v, f64v, less32, load, load32, maximum32, mul_add32, splat, splat32, sum_lanes,
    sum_lanes32,
)

import numpy

cdef enum:
    AT_ONCE = 4        # candidates in a tile
    MOST_IN_PASS = 16
    MOST_TASK_ROWS = 4096

cdef extern from *:
    # Squared distances are in frame units and capped here, so that their sums stay finite.
    const double FARTHEST "0x1p900"

cdef struct Seeding:
    Space space
    const Matrix* rows
    Precision precision
    int64_t task_rows, tasks, panel_count
    char* panels        # NULL if rows are too long to code
    double* weights     # NULL, or at most 2; padded with zeros, as `closest` is
    double* closest     # each row's squared distance to the nearest seed
    double* potentials  # each task's sum of weight * closest
    # The candidates of one pass.
    int64_t count
    double* points
    char* codes
    Code coded[MOST_IN_PASS]
    unsigned char* marks  # for each candidate, a bit for each row that it might take
    double* hopes         # for each task and candidate, at least the gain
    # The candidate being measured, and the best so far. A task's distances are those of its marked rows.
    int64_t current
    double* distances
    double* gains
    double* best_distances
    unsigned char* best_marks


cdef inline int64_t mark_bytes(const Seeding* job) noexcept nogil:
    return job.tasks * job.task_rows // 8

include "gains.pxi"


cdef double potential_of(const Seeding* job, int64_t task) noexcept nogil:
    cdef int64_t at, i, v
    cdef f64v sums[4]
    for v in range(4):
        sums[v] = splat(0)
    for i in range(job.task_rows // (4 * LANES)):
        for v in range(4):
            at = task * job.task_rows + (4 * i + v) * LANES
            sums[v] += load(job.closest + at) * (load(job.weights + at) if job.weights else splat(1))
    return sum_lanes((sums[0] + sums[1]) + (sums[2] + sums[3]))


cdef void accept_best(void* context, int64_t task, void* _) noexcept nogil:
    cdef const Seeding* job = <Seeding*>context
    cdef int32_t listed[MOST_TASK_ROWS]
    cdef int64_t count = list_marked(job, job.best_marks, task, listed), first = task * job.task_rows, i
    for i in range(count):
        job.closest[first + listed[i]] = job.best_distances[first + i]
    if count:
        job.potentials[task] = potential_of(job, task)


cdef void forget_seeds(Seeding* job) noexcept nogil:
    """Puts all rows equally far away, so that a draw goes by weight alone."""
    cdef int64_t i
    for i in range(job.tasks * job.task_rows):
        job.closest[i] = FARTHEST if i < job.rows.rows else 0
    for i in range(job.tasks):
        job.potentials[i] = potential_of(job, i)


cdef double total_of(const double* values, int64_t count, int64_t step) noexcept nogil:
    cdef double total = 0
    cdef int64_t i
    for i in range(count):
        total += values[i * step]
    return total


cdef int64_t draw(const Seeding* job, double uniform) noexcept nogil:
    """The row at which the running potential passes this share of the whole. It has some of its own."""
    cdef double left = uniform * total_of(job.potentials, job.tasks, 1), share
    cdef int64_t task = 0, row = 0, i
    for i in range(job.tasks):
        if job.potentials[i] > 0:
            task = i
            if left < job.potentials[i]:
                break
            left -= job.potentials[i]
    else:
        left = INFINITY
    for i in range(task * job.task_rows, (task + 1) * job.task_rows):
        share = job.closest[i] * job.weights[i] if job.weights else job.closest[i]
        if share > 0:
            row, left = i, left - share
            if left < 0:
                break
    return row


cdef int64_t add_seed(Seeding* job, const double* uniforms, int64_t trials, double* spare) except -1 nogil:
    """Draws candidates, and makes a seed of the first that lowers the potential most. Returns its row."""
    cdef int64_t columns = job.space.columns, first = 0, best_row = 0, best_trial = trials, i, j
    cdef int64_t scratch = 2 * padded_bytes(columns) + 8 * picker_values(columns)
    cdef Picker picker = picker_of(job.rows, spare + padded_bytes(columns) // 8)
    cdef int64_t drawn[MOST_IN_PASS]
    cdef double hopes[MOST_IN_PASS]
    cdef double best_gain = -1, gain
    while first < trials:
        job.count = min(<int64_t>MOST_IN_PASS, trials - first)
        for i in range(job.count):
            drawn[i] = draw(job, uniforms[first + i])
            memcpy(job.points + i * columns, pick(&picker, drawn[i]), columns * sizeof(double))
            job.coded[i] = encode(&job.space, job.precision, job.points + i * columns,
                                  job.codes + i * padded_bytes(columns), spare)
        if job.panels:
            parallel_for(screen_rows, job, job.tasks, 0)
        for i in range(job.count):
            hopes[i] = total_of(job.hopes + i, job.tasks, MOST_IN_PASS) if job.panels else INFINITY
            for j in range(i):
                if drawn[j] == drawn[i]:
                    hopes[i] = -2
        while True:
            job.current = 0
            for i in range(job.count):
                if hopes[i] > hopes[job.current]:
                    job.current = i
            if hopes[job.current] < best_gain:
                break
            hopes[job.current] = -2
            parallel_for(measure_gain, job, job.tasks, scratch)
            gain = total_of(job.gains, job.tasks, 1)
            if gain > best_gain or (gain == best_gain and first + job.current < best_trial):
                best_gain, best_trial, best_row = gain, first + job.current, drawn[job.current]
                job.distances, job.best_distances = job.best_distances, job.distances
                memcpy(job.best_marks, job.marks + job.current * mark_bytes(job), mark_bytes(job))
        first += job.count
    parallel_for(accept_best, job, job.tasks, 0)
    return best_row


cdef int add_seeds(Seeding* job, const double* uniforms, int64_t trials, int64_t count, int64_t* seeds,
                   double* spare) except -1 nogil:
    cdef int64_t columns = job.space.columns, found = 1, i
    if job.panels:
        parallel_for(pack_task, job, job.tasks, packing_bytes(columns))
    forget_seeds(job)
    seeds[0] = add_seed(job, uniforms, 1, spare)
    while found < count and total_of(job.potentials, job.tasks, 1) > 0:
        seeds[found] = add_seed(job, uniforms + 1 + (found - 1) * trials, trials, spare)
        found += 1
    # Every row equals a seed.
    for i in range(found, count):
        seeds[i] = seeds[i - found]
    return 0


cdef void* zeros(list owners, int64_t size) except NULL:
    owners.append(numpy.zeros(size + 64, "u1"))
    return <void*>round_up(<size_t>address(owners[len(owners) - 1]), 64)


def choose_seeds(View rows not None, weights, double scale, uniforms, int64_t trials, seeds):
    """Fills the int64 `seeds` with rows. Takes one uniform for the first, and `trials` for each other."""
    cdef int64_t count = rows.matrix.rows, columns = rows.matrix.columns, padded = padded_bytes(columns), i
    cdef int64_t wanted = len(seeds), in_pass = min(round_up(trials, AT_ONCE), <int64_t>MOST_IN_PASS)
    cdef const double* weight = <double*>address(weights)
    cdef const double* uniform = <double*>address(uniforms)
    cdef int64_t* out = <int64_t*>address(seeds)
    cdef list owners = []
    cdef Seeding job
    memset(&job, 0, sizeof(job))
    job.rows, job.precision = &rows.matrix, BYTES if columns >= 8 and has_byte_dot() else SINGLES
    job.task_rows = round_up(min(<int64_t>MOST_TASK_ROWS, ceil_div(1 << 18, columns), count), 64)
    job.tasks, job.panel_count = ceil_div(count, job.task_rows), ceil_div(count, PANEL_ROWS)
    cdef int64_t row_values = 8 * job.tasks * job.task_rows
    job.closest, job.distances = <double*>zeros(owners, row_values), <double*>zeros(owners, row_values)
    job.best_distances = <double*>zeros(owners, row_values)
    job.potentials, job.gains = <double*>zeros(owners, 8 * job.tasks), <double*>zeros(owners, 8 * job.tasks)
    job.hopes = <double*>zeros(owners, 8 * MOST_IN_PASS * job.tasks)
    job.points, job.codes = <double*>zeros(owners, in_pass * padded), <char*>zeros(owners, in_pass * padded)
    job.marks = <unsigned char*>zeros(owners, in_pass * mark_bytes(&job))
    job.best_marks = <unsigned char*>zeros(owners, mark_bytes(&job))
    cdef double* spare = <double*>zeros(owners, 2 * padded)
    if columns <= MOST_CODED_COLUMNS:
        job.panels = <char*>zeros(owners, job.panel_count * panel_bytes(job.precision, columns))
    else:
        memset(job.marks, 255, in_pass * mark_bytes(&job))
    if weight:
        job.weights = <double*>zeros(owners, row_values)
        for i in range(count):
            job.weights[i] = weight[i] * scale
    try:
        with nogil:
            open_frame(&job.space, job.rows)
            add_seeds(&job, uniform, trials, wanted, out, spare)
    finally:
        close_space(&job.space)
