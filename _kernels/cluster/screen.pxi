# Centres across the lanes. A row meets only the groups of centres that its bounds cannot rule out (Ding and
# others, 2015), its own group first. The rows that meet a group are packed into dense tiles.

cdef void plan_screen(Labelling* job) noexcept nogil:
    cdef int64_t columns = job.space.columns, rows = job.rows.rows
    cdef int64_t panels = ceil_div(job.clusters, PANEL_ROWS)
    job.precision = (DOUBLES if columns > MOST_CODED_COLUMNS
                     else BYTES if columns >= 8 and has_byte_dot() else SINGLES)
    # The bounds take less room than half a float32 copy of wide rows.
    job.group_panels = max(ceil_div(panels, min(max(columns // 2, 8), <int64_t>MOST_GROUPS)),
                           ceil_div(32, PANEL_ROWS))
    job.groups = ceil_div(panels, job.group_panels)
    # A batch's sums and its codes take up to 4 MB each.
    cdef int64_t most = min(<int64_t>MOST_BATCH_ROWS, (1 << 20) // job.clusters, (1 << 19) // columns,
                            max(rows // (4 * thread_count()), 128))
    job.batch_rows = max(most // 16, 1) * 16
    job.task_rows = job.batch_rows * min(max(rows // (32 * thread_count() * job.batch_rows), 1), 8)


cdef int64_t lay_out_batch(const Labelling* job, Batch* batch, char* memory) noexcept nogil:
    """Points the batch into the memory, and returns how much that must hold."""
    cdef int64_t rows = job.batch_rows, columns = job.space.columns, padded = padded_bytes(columns)
    cdef int64_t visits = (rows + 2 * TILE_ROWS) * job.groups * job.group_panels + TILE_ROWS
    cdef int64_t pairs = PAIRS_AT_ONCE + job.clusters + LANES
    cdef char* start = memory
    batch.least = <float*>take(&memory, 4 * job.groups * rows)
    batch.members = <int32_t*>take(&memory, 4 * job.groups * rows)
    batch.own_bounds = <float*>take(&memory, 4 * (job.groups + 1) * rows)
    batch.tile_codes = <char*>take(&memory, TILE_ROWS * padded)
    batch.slots = <int32_t*>take(&memory, 4 * job.clusters)
    batch.pair_rows = <int32_t*>take(&memory, 4 * pairs)
    batch.pair_centres, batch.lengths = <int32_t*>take(&memory, 4 * pairs), <float*>take(&memory, 4 * pairs)
    batch.spare = <double*>take(&memory, 2 * padded)
    batch.picker.buffer = <double*>take(&memory, 8 * picker_values(columns))
    batch.own_coded = <Code*>take(&memory, rows * sizeof(Code))
    batch.own_codes = <char*>take(&memory, (rows + 1) * padded)
    batch.visits = <Visit*>take(&memory, visits * sizeof(Visit))
    batch.sums = <float*>take(&memory, 4 * visits * PANEL_ROWS)
    return memory - start + 64


cdef void code_rows(Batch* batch, const int32_t* listed, int64_t count, Precision precision, char* codes,
                    Code* coded) noexcept nogil:
    cdef int64_t size = code_bytes(precision, batch.picker.columns), i, row
    cdef const Space* space = &batch.job.space
    cdef Picker* picker = &batch.picker
    if precision == BYTES and space.single_centre:
        encode_single_rows(space, picker.singles + batch.first * picker.row_bytes, picker.row_bytes, listed,
                           count, codes, coded, batch.spare)
    else:
        expect(picker, count, batch.count)
        for i in range(count):
            row = listed[i]
            # Later rows overwrite the padding of earlier ones.
            coded[row] = encode(space, precision, pick_listed(picker, batch.first, listed, i, count),
                                codes + row * size, batch.spare)
    for i in range(count if batch.job.wary else 0):
        if coded[listed[i]].largest >= FRAME_REACH:
            stop_if_wary(batch.job)


cdef void keep_codes(Batch* batch) noexcept nogil:
    cdef const Labelling* job = batch.job
    cdef int64_t size = code_bytes(BYTES, job.space.columns)
    code_rows(batch, batch.numbers, batch.count, BYTES, batch.own_codes, job.coded + batch.first)
    memcpy(job.codes + batch.first * size, batch.own_codes, batch.count * size)


cdef void find_codes(Batch* batch, int64_t doubtful) noexcept nogil:
    cdef const Labelling* job = batch.job
    cdef int64_t size = code_bytes(BYTES, job.space.columns)
    if job.codes and batch.precision == BYTES:
        batch.codes, batch.coded = job.codes + batch.first * size, job.coded + batch.first
    else:
        code_rows(batch, batch.listed, doubtful, batch.precision, batch.own_codes, batch.own_coded)
        batch.codes, batch.coded = batch.own_codes, batch.own_coded


cdef inline void store_tile(Precision precision, int vectors, const char* codes, int64_t row_bytes,
                            const Code* coded, Panel panel, int64_t steps, float* out,
                            float* minima) noexcept nogil:
    """Only the panel's first vectors hold centres. The compiler drops the work on the others."""
    cdef f32v sums[LARGEST_TILE]
    cdef f32v least
    cdef int i, v, at
    tile(TILE_ROWS, precision, EUCLIDEAN, codes, row_bytes, coded, panel, steps, sums)
    for i in range(TILE_ROWS):
        for v in range(TILE_VECTORS):
            at = i * TILE_VECTORS + v
            if v >= vectors:
                sums[at] = splat32(INFINITY)
            elif precision != BYTES:
                sums[at] += load32(panel.norms + v * LANES32)  # infinite for an empty slot
            store32(out + at * LANES32, sums[at])
            least = sums[at] if v == 0 else minimum32(least, sums[at])
        minima[i] = min_lanes32(least)


cdef void tile_in(Precision precision, bint few, const char* codes, int64_t row_bytes, const Code* coded,
                  const char* panel, int64_t steps, float* out, float* minima) noexcept nogil:
    if precision == DOUBLES:
        store_tile(DOUBLES, TILE_VECTORS, codes, row_bytes, coded, panel_at(panel), steps, out, minima)
    elif precision == SINGLES:
        store_tile(SINGLES, TILE_VECTORS, codes, row_bytes, coded, panel_at(panel), steps, out, minima)
    elif few:
        store_tile(BYTES, 1, codes, row_bytes, coded, panel_at(panel), steps, out, minima)
    else:
        store_tile(BYTES, TILE_VECTORS, codes, row_bytes, coded, panel_at(panel), steps, out, minima)


cdef void visit_group(Batch* batch, int64_t group, const int32_t* listed, int64_t count) noexcept nogil:
    cdef Precision precision = batch.precision
    cdef int64_t columns = batch.picker.columns, size = code_bytes(precision, columns), at = 0, number, j
    cdef int64_t row_bytes = round_up(size, 64), steps = steps_of(precision, columns)
    cdef int64_t first = group * batch.job.group_panels
    cdef int64_t stop = min(first + batch.job.group_panels, batch.book.panel_count)
    cdef const char* panels = batch.book.panels[<int>precision]
    cdef const char* codes = batch.codes
    cdef const char* coming
    cdef char* tile_codes = batch.tile_codes
    cdef float* least = batch.least + group * batch.stride
    cdef float* sums = batch.sums + batch.sums_used
    cdef Visit* visit = batch.visits + batch.kept
    cdef Visit* earlier
    cdef Code coded[8]
    cdef float minima[8]
    cdef int32_t row
    cdef int i, rows
    cdef bint keep
    while at < count:
        rows = min(<int64_t>TILE_ROWS, count - at)
        for i in range(TILE_ROWS):
            row = listed[at + min(i, rows - 1)]
            coded[i] = batch.coded[row]
            coming = codes + listed[min(at + TILE_ROWS + i, count - 1)] * size
            j = 0
            while j < size:
                prefetch(coming + j + 63)
                store_int(tile_codes + i * row_bytes + j, load_int(codes + row * size + j))
                j += VECTOR_BYTES
        for number in range(first, stop):
            tile_in(precision, batch.job.clusters - number * PANEL_ROWS <= LANES32, tile_codes, row_bytes,
                    coded, panels + number * panel_bytes(precision, columns), steps, sums, minima)
            earlier = visit
            for i in range(rows):
                row = listed[at + i]
                keep = minima[i] < batch.limits[row]
                visit.sums, visit.row, visit.panel, visit.group = sums + i * PANEL_ROWS, row, number, group
                visit += keep
                batch.nearest[row] = min(batch.nearest[row], minima[i])
                least[row] = min(least[row], minima[i] + KEPT_OUT[keep])
            sums += (visit != earlier) * rows * PANEL_ROWS
        at += rows
    batch.kept, batch.sums_used = visit - batch.visits, sums - batch.sums
    batch.tiled += count * (stop - first)


cdef void visit_own_groups(Batch* batch, int64_t doubtful, bint* visited) noexcept nogil:
    cdef int32_t sizes[MOST_GROUPS]
    cdef const int32_t* group_of = batch.book.group_of
    cdef const Code* coded = batch.coded
    cdef int64_t stride = batch.stride, size = code_bytes(batch.precision, batch.picker.columns)
    cdef int64_t i, row, group
    memset(sizes, 0, sizeof(sizes))
    for i in range(doubtful):
        row = batch.listed[i]
        group = group_of[batch.labels[row]]
        prefetch(batch.codes + row * size)
        prefetch(batch.codes + row * size + min(size, 128) - 1)
        batch.norms[row] = coded[row].norm
        batch.errors[row] = coded[row].error if coded[row].largest < FRAME_REACH else INFINITY
        batch.lower[group * stride + row] = INFINITY
        batch.members[group * stride + sizes[group]] = row
        sizes[group] += 1
    note_errors(batch)
    for group in range(batch.job.groups):
        visited[group] = sizes[group] > 0
        if visited[group]:
            visit_group(batch, group, batch.members + group * stride, sizes[group])


cdef bint settle(Batch* batch) noexcept nogil:
    """Labels the batch, unless so many centres are left to measure that a finer precision costs less."""
    cdef int64_t doubtful = list_doubtful(batch), columns = batch.picker.columns, group, count, kept, i
    cdef int64_t contested = 0, measuring = 0, row
    cdef bint visited[MOST_GROUPS]
    if doubtful == 0:
        return True
    batch.kept = batch.sums_used = batch.tiled = 0
    find_codes(batch, doubtful)
    if batch.job.stopped:
        return True
    visit_own_groups(batch, doubtful, visited)
    tighten_upper(batch)
    for group in range(batch.job.groups):
        count, kept = list_for_group(batch, group), batch.kept
        if count:
            visited[group] = True
            visit_group(batch, group, batch.listed, count)
        if batch.kept - kept > batch.count // 16:
            tighten_upper(batch)
        if count * batch.job.group_panels * columns > 1 << 18 and cancelled():
            return True
    if batch.job.groups > 1:
        tighten_upper(batch)
    find_candidates(batch)
    for group in range(batch.job.groups):
        if visited[group]:
            renew_lower(batch, group)
    for i in range(batch.count):
        batch.listed[contested] = i
        contested += batch.candidates[i] > 1
    # Both sides are about a count of cycles. No precision helps a row beyond the frame's reach.
    for i in range(contested):
        row = batch.listed[i]
        if batch.errors[row] < INFINITY:
            measuring += min(cycles_in_pairs(batch, row), cycles_across_lanes(batch, row))
    cdef int64_t refining = 2 * (batch.tiled + doubtful) * (columns + 20)
    if measuring < refining or batch.precision == DOUBLES:
        decide(batch, contested)
        return True
    for i in range(batch.kept):
        if batch.candidates[batch.visits[i].row] > 1:
            batch.lower[batch.visits[i].group * batch.stride + batch.visits[i].row] = -INFINITY
    return False


cdef void screen_rows(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Labelling* job = <Labelling*>context
    cdef Batch* batch = <Batch*>scratch
    cdef int64_t stop = min((task + 1) * job.task_rows, job.rows.rows), i
    lay_out_batch(job, batch, <char*>(batch + 1))
    batch.job, batch.book, batch.precision = job, <Codebook*>job.prepared, job.precision
    # The coarsest precision is given another chance now and then.
    if job.passes % 8 and job.earlier:
        batch.precision = <Precision>job.needed[task]
    batch.first, batch.stride = task * job.task_rows, job.batch_rows
    batch.picker = picker_of(job.rows, batch.picker.buffer)
    for i in range(batch.stride):
        batch.numbers[i], batch.norms[i], batch.errors[i] = i, 0, 0
    for i in range(job.groups * batch.stride):
        batch.least[i] = INFINITY
    while batch.first < stop and not job.stopped and not cancelled():
        batch.count, batch.labels = min(batch.stride, stop - batch.first), job.labels + batch.first
        batch.upper = job.bounds + batch.first * (job.groups + 1) if job.bounds else batch.own_bounds
        batch.lower = batch.upper + batch.stride
        start_bounds(batch)
        if job.codes and not job.has_codes:
            keep_codes(batch)
        while not settle(batch):
            batch.precision = <Precision>(<int>batch.precision + 1)
        batch.first += batch.count
    if job.needed:
        job.needed[task] = <char>batch.precision


cdef int screen(Labelling* job) except -1 nogil:
    cdef Codebook book
    cdef Batch sizer
    cdef char* memory = allocate(lay_out_codebook(job, &book, NULL))
    try:
        lay_out_codebook(job, &book, memory)
        write_codebook(job, &book)
        parallel_for(screen_rows, job, ceil_div(job.rows.rows, job.task_rows),
                     sizeof(Batch) + lay_out_batch(job, &sizer, NULL))
    finally:
        free(memory)
    return 0
