# What a candidate seed gains on a task's rows: a bound from their codes, and then the measure.

cdef void pack_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Seeding* job = <Seeding*>context
    cdef int64_t first = task * job.task_rows, stop = min(first + job.task_rows, job.rows.rows), count
    while first < stop:
        count = min(<int64_t>PANEL_ROWS, stop - first)
        pack_rows(&job.space, job.precision, job.rows, first, count,
                  job.panels + first // PANEL_ROWS * panel_bytes(job.precision, job.space.columns), scratch)
        first += count


cdef inline f32v singles_over(const double* values) noexcept nogil:
    return mul_add32(narrow(load(values), load(values + LANES)), splat32(1 + 2.0 ** -21),
                     splat32(2.0 ** -120))


cdef inline void screen_in(Precision precision, const Seeding* job, int64_t task) noexcept nogil:
    cdef int64_t columns = job.space.columns, size = panel_bytes(precision, columns), first, at, number
    cdef int64_t task_panels = job.task_rows // PANEL_ROWS, row_bytes = padded_bytes(columns)
    cdef int64_t marks_apart = mark_bytes(job), count = job.count
    cdef float stretch = stretch_of(precision, columns)
    cdef f32v hopes[MOST_IN_PASS]
    cdef f32v sums[LARGEST_TILE]
    cdef f32v closest[4]
    cdef f32v weights[4]
    cdef f32v lower, gain, hope
    cdef uint64_t marked
    cdef Panel panel
    cdef int i, v
    for i in range(MOST_IN_PASS):
        hopes[i] = splat32(0)
    for number in range(task * task_panels, min((task + 1) * task_panels, job.panel_count)):
        panel = panel_at(job.panels + number * size)
        for v in range(TILE_VECTORS):
            at = number * PANEL_ROWS + v * LANES32
            closest[v] = singles_over(job.closest + at)
            weights[v] = singles_over(job.weights + at) if job.weights else splat32(1)
        first = 0
        while first < count:
            tile(AT_ONCE, precision, EUCLIDEAN, job.codes + first * row_bytes, row_bytes, job.coded + first,
                 panel,
                 steps_of(precision, columns), sums)
            for i in range(AT_ONCE):
                if first + i < count:
                    marked, hope = 0, hopes[first + i]
                    for v in range(TILE_VECTORS):
                        # An absent row's NaN passes the first maximum, and becomes no gain in the second.
                        lower = maximum32(splat32(0), lower_bounds(
                            EUCLIDEAN, sums[i * TILE_VECTORS + v] + job.coded[first + i].norm,
                            load32(panel.errors + v * LANES32) + job.coded[first + i].error, stretch))
                        gain = maximum32(mul_add32(-lower, lower, closest[v]), splat32(0))
                        marked |= <uint64_t>bits32(less32(splat32(0), gain)) << v * LANES32
                        hope = mul_add32(gain, weights[v], hope)
                    hopes[first + i] = hope
                    memcpy(job.marks + (first + i) * marks_apart + number * PANEL_ROWS // 8, &marked,
                           <int>PANEL_ROWS // 8)
            first += AT_ONCE
    for i in range(count):
        job.hopes[task * MOST_IN_PASS + i] = <double>sum_lanes32(hopes[i]) * (1 + 2.0 ** -10) + 2.0 ** -100


cdef void screen_rows(void* context, int64_t task, void* _) noexcept nogil:
    if (<Seeding*>context).precision == BYTES:
        screen_in(BYTES, <Seeding*>context, task)
    else:
        screen_in(SINGLES, <Seeding*>context, task)


cdef int64_t list_marked(const Seeding* job, const unsigned char* marks, int64_t task,
                         int32_t* listed) noexcept nogil:
    cdef int64_t first = task * job.task_rows, rows = min(job.task_rows, job.rows.rows - first), found = 0, i
    cdef uint64_t marked
    for i in range(ceil_div(rows, 64)):
        memcpy(&marked, marks + first // 8 + 8 * i, 8)
        while marked:
            listed[found] = 64 * i + lowest_bit(marked)
            found += 1
            marked &= marked - 1
    while found and listed[found - 1] >= rows:
        found -= 1
    return found


cdef void measure_gain(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Seeding* job = <Seeding*>context
    cdef int64_t columns = job.space.columns, first = task * job.task_rows, i, row
    cdef const double* candidate = job.points + job.current * columns
    cdef Picker picker = picker_of(job.rows, <double*>scratch + padded_bytes(columns) // 4)
    cdef int32_t listed[MOST_TASK_ROWS]
    cdef int64_t count = list_marked(job, job.marks + job.current * mark_bytes(job), task, listed)
    cdef double factor = job.space.inverse_unit, gain = 0, unit, squared
    cdef Measure measured
    expect(&picker, count, job.task_rows)
    for i in range(count):
        row = first + listed[i]
        measured = measure_pair(pick_listed(&picker, first, listed, i, count), candidate, columns,
                                <double*>scratch)
        unit = factor if measured.band == 0 else ldexp(factor, 600 * measured.band)
        job.distances[first + i] = squared = min(measured.sum * unit * unit, job.closest[row])
        gain += (job.closest[row] - squared) * (job.weights[row] if job.weights else 1)
    job.gains[task] = gain
