# Rows across the lanes, in float32: every centre passes by, and each lane keeps its two least sums.
# A centre's number replaces the last bits of its sum, so that one integer minimum carries both.

cdef enum:
    SWEPT_AT_ONCE = 4  # leaves registers for the two least sums
    MOST_SWEPT = 2048

cdef struct Swept:
    const float* codes
    Across across
    int32_t number_bits
    int lines_ahead  # fetched with each tile, so that a panel's worth arrives during a panel


cdef bint sweep_pays(int64_t clusters, int64_t columns, bint repeated) noexcept nogil:
    if repeated:
        return columns <= 48 and clusters * (columns + 2) <= 2400
    # In a single pass, the screen has no bounds to go by, and must code every row.
    if columns < 16:
        return clusters <= (MOST_SWEPT if columns <= 12 else 400)
    return columns <= 1024 and clusters <= 42 + 2000 // columns


cdef void plan_sweep(Labelling* job) noexcept nogil:
    cdef int64_t row_cost = (job.clusters + 16) * (job.space.columns + 2)
    job.task_rows = round_up(ceil_div(1 << 21, row_cost), PANEL_ROWS)


cdef inline uint64_t sweep_panel(const Swept* swept, int64_t clusters, int64_t columns, Panel panel,
                                 int32_t* labels) noexcept nogil:
    """Writes the likely labels, and returns a bit for each row whose label is certain."""
    cdef f32v sums[LARGEST_TILE]
    cdef i32v best[4]
    cdef i32v second[4]
    cdef i32v key, numbers = splat_int(swept.number_bits)
    cdef const char* coming = panel.codes + 4 * PANEL_ROWS * columns + 4096
    cdef int32_t centre = 0
    cdef int i, v
    for v in range(TILE_VECTORS):
        best[v] = second[v] = to_bits32(splat32(INFINITY))
    while centre < clusters:
        for i in range(swept.lines_ahead):
            prefetch(coming + 64 * i)
        coming += 64 * swept.lines_ahead
        tile(SWEPT_AT_ONCE, SINGLES, EUCLIDEAN, <char*>(swept.codes + centre * columns), 4 * columns, NULL,
             panel, columns, sums)
        for i in range(SWEPT_AT_ONCE):
            for v in range(TILE_VECTORS):
                key = (to_bits32(sums[i * TILE_VECTORS + v]) & ~numbers) | splat_int(centre + i)
                second[v] = minimum_int(second[v], maximum_int(best[v], key))
                best[v] = minimum_int(best[v], key)
        centre += SWEPT_AT_ONCE
    # A centre is no longer than the row plus their distance, so its error is the row's plus a stretch.
    cdef float stretch = stretch_of(SINGLES, columns) + (swept.number_bits + 4) * 2.0 ** -23
    cdef f32v errors, upper, lower
    cdef uint64_t certain = 0
    for v in range(TILE_VECTORS):
        errors = load32(panel.errors + v * LANES32) * <float>2
        upper = upper_bounds(EUCLIDEAN, from_bits32(best[v]), splat32(0), errors, stretch)
        lower = lower_bounds(EUCLIDEAN, from_bits32(second[v]), errors, stretch)
        store_int(labels + v * LANES32, best[v] & numbers)
        certain |= <uint64_t>bits32(less32(upper, minimum32(lower, splat32(FRAME_REACH)))
                                    & less32(errors, splat32(FRAME_REACH * 2.0 ** -23))) << v * LANES32
    return certain


cdef void sweep_rows(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Labelling* job = <Labelling*>context
    cdef const Swept* swept = <Swept*>job.prepared
    cdef int64_t columns = job.space.columns, size = panel_bytes(SINGLES, columns), count, i
    cdef int64_t first = task * job.task_rows, stop = min(first + job.task_rows, job.rows.rows)
    cdef char* memory = <char*>scratch
    cdef char* panel = <char*>take(&memory, size)
    cdef double* spare = <double*>take(&memory, packing_bytes(columns))
    cdef Picker picker = picker_of(job.rows, <double*>take(&memory, 0))
    cdef int32_t last_labels[64]
    cdef int32_t* labels
    cdef uint64_t unsure
    cdef double lengths[2]
    while first < stop and not job.stopped:
        count = min(<int64_t>PANEL_ROWS, stop - first)
        labels = job.labels + first if count == PANEL_ROWS else last_labels
        if job.codes:
            panel = job.codes + first // PANEL_ROWS * size
        if not job.has_codes:
            pack_rows(&job.space, SINGLES, job.rows, first, count, panel, spare)
        unsure = ~sweep_panel(swept, job.clusters, columns, panel_at(panel), labels)
        unsure &= ~<uint64_t>0 >> (64 - count)
        if unsure:
            expect(&picker, count_bits(unsure), count)
        while unsure:
            i = lowest_bit(unsure)
            if panel_at(panel).errors[i] >= FRAME_REACH * 2.0 ** -23:
                stop_if_wary(job)
            labels[i] = nearest_across_lanes(pick(&picker, first + i), &swept.across, NULL,
                                             ceil_div(job.clusters, LANES), spare, lengths)
            unsure &= unsure - 1
        if count < PANEL_ROWS:
            memcpy(job.labels + first, labels, count * sizeof(int32_t))
        first += count


cdef int sweep(Labelling* job) except -1 nogil:
    cdef int64_t columns = job.space.columns, padded = padded_bytes(columns), i
    cdef int64_t slots = round_up(job.clusters, SWEPT_AT_ONCE), laid = lane_values(job.clusters, columns)
    cdef char* whole = allocate(8 * laid + 4 * slots * columns + padded + 128)
    cdef char* memory = whole
    cdef Across across = Across(job.centres, job.clusters, columns, <double*>take(&memory, 8 * laid))
    cdef float* codes = <float*>take(&memory, 0)
    cdef Swept swept = Swept(codes, across, 3, 0)
    if job.has_codes:
        swept.lines_ahead = ceil_div(panel_bytes(SINGLES, columns) * SWEPT_AT_ONCE, 64 * slots)
    while swept.number_bits < slots - 1:
        swept.number_bits = 2 * swept.number_bits + 1
    lay_across_lanes(&across, NULL, 0, job.clusters)
    for i in range(job.clusters):
        encode(&job.space, SINGLES, job.centres + i * columns, codes + i * columns, NULL)
    for i in range(job.clusters * columns, slots * columns):
        codes[i] = 1024 * FRAME_REACH
    job.prepared = &swept
    try:
        parallel_for(sweep_rows, job, ceil_div(job.rows.rows, job.task_rows),
                     panel_bytes(SINGLES, columns) + packing_bytes(columns) + 8 * picker_values(columns)
                     + 256)
    finally:
        free(whole)
    return 0
