# Unweighted means alone. A sum that keeps its rounding errors needs no pivot and no range, and so runs at
# the speed of memory. Infinities, overflow and integers that float64 rounds are left to the summaries.

cdef enum:
    MEAN_STRIPS = 128
    MEAN_BUFFER = 2048
    MEAN_AHEAD_BYTES = 6144
    MOST_TURNED_ROWS = 64

# A task takes one span of rows and one group of strips. A strip is LANES columns.
cdef struct MeanJob:
    const Matrix* matrix
    bint omit, failed
    double largest
    int64_t span_rows, spans, strips, group_strips, groups
    Total* totals  # spans x strips; NULL if there is one span
    double* out


cdef inline bint is_turned(const Matrix* matrix) noexcept nogil:
    """Short series are cheaper to transpose than to fold."""
    return matrix.by_columns and matrix.rows <= MOST_TURNED_ROWS and matrix.columns >= 4 and not matrix.parts


cdef inline bint lies_as_floats(const Matrix* matrix, int64_t stride) noexcept nogil:
    """Whether the values can be read in place, as vectors along the axis that has this stride."""
    if not matrix.values.direct or matrix.parts or matrix.reader.source or matrix.missing.data:
        return False
    return (matrix.values.kind == FLOAT64 and stride == 8) or (matrix.values.kind == FLOAT32 and stride == 4)


cdef inline void add_columns(const MeanJob* job, Block block, bint fresh, double* buffer,
                             Total* totals) noexcept nogil:
    """Adds each column of a block that fits the buffer to the lanes of its own total."""
    cdef const Matrix* matrix = job.matrix.parts[block.first_column] if job.matrix.parts else job.matrix
    cdef int64_t row_bytes = 0, column_bytes = matrix.values.columns.stride[0]
    cdef const char* stored = stored_cell(job.matrix, block.first_row, block.first_column, &row_bytes)
    cdef Runs runs = Runs(Cursor(stored, stored + MEAN_AHEAD_BYTES, LANES * row_bytes, LANES * row_bytes),
                          block.columns, column_bytes, column_bytes, block.rows >> lowest_bit(LANES), LANES,
                          block.rows & (LANES - 1), row_bytes == 4, fresh)
    if not lies_as_floats(matrix, row_bytes):
        runs.first.at, runs.first.ahead = <const char*>buffer, stored + MEAN_BUFFER * row_bytes
        runs.first.step, runs.step, runs.single = VECTOR_BYTES, block.rows * 8, False
        if block.columns == 1:
            runs.first.at = <const char*>load_series(job.matrix, block.first_column, block.first_row,
                                                     block.rows, buffer)
        else:
            load_block(matrix, block, NULL, buffer, 1, block.rows)
    if stored == NULL:
        runs.first.ahead, runs.first.ahead_step = runs.first.at + MEAN_AHEAD_BYTES, VECTOR_BYTES
    add_runs(&runs, totals, job.omit)


cdef void sum_down_columns(const MeanJob* job, Block whole, double* buffer, Total* total) noexcept nogil:
    """Sums a strip whose columns each lie together."""
    cdef Total columns[LANES]
    cdef f64v[LANES] highs, lows, counts
    cdef int64_t stop = whole.first_row + whole.rows, j, row, step = job.matrix.values.rows.stride[0]
    for j in range(whole.columns, LANES):
        clear_total(&columns[j])
    if whole.rows * whole.columns <= MEAN_BUFFER and not job.matrix.parts:
        add_columns(job, whole, True, buffer, columns)
    else:
        for j in range(whole.columns):
            row = whole.first_row
            if step == 16 and lies_as_floats(job.matrix, 8):
                add_alternate(<const double*>stored_cell(job.matrix, row, whole.first_column + j, &step),
                              whole.rows, job.omit, columns + j)
                continue
            while row < stop:
                add_columns(job, block_of(row, min(stop - row, MEAN_BUFFER), whole.first_column + j, 1),
                            row == whole.first_row, buffer, columns + j)
                row += MEAN_BUFFER
    for j in range(LANES):
        highs[j], lows[j], counts[j] = columns[j].high, columns[j].low, columns[j].count
    transpose(highs)
    transpose(lows)
    if job.omit:
        transpose(counts)
    cdef Total strip = Total(highs[0], lows[0], counts[0])
    for j in range(1, LANES):
        add_total(&strip, Total(highs[j], lows[j], counts[j]))
    total.high, total.low, total.count = strip.high, strip.low, strip.count


cdef void sum_across_rows(const MeanJob* job, Block whole, double* buffer, Total* totals) noexcept nogil:
    """Sums strips whose rows each lie together. A few rows are swept across all of them at a time."""
    cdef const Matrix* matrix = job.matrix
    cdef int64_t column_bytes = matrix.values.columns.stride[0], row_bytes = 0, full = whole.columns // LANES
    cdef bint in_place = lies_as_floats(matrix, column_bytes)
    cdef int64_t height = max(MEAN_BUFFER // 2 // whole.columns, 16 if in_place else 8)
    cdef Block block = whole
    cdef const char* stored
    cdef Runs runs
    runs.single, runs.last_lanes = in_place and column_bytes == 4, 0
    runs.step, runs.ahead_step = LANES * (4 if runs.single else 8), LANES * column_bytes
    while block.first_row < whole.first_row + whole.rows:
        block.rows = runs.vectors = min(height, whole.first_row + whole.rows - block.first_row)
        stored = stored_cell(matrix, block.first_row, block.first_column, &row_bytes)
        runs.first = Cursor(stored, stored + height * row_bytes, row_bytes, row_bytes)
        if not in_place:
            runs.first.at = <const char*>load_rows(matrix, block, buffer, &runs.first.step)
            runs.first.step *= 8
        elif whole.columns * column_bytes >= 2048:
            runs.first.ahead = stored + 256
        if stored == NULL:
            runs.first.ahead, runs.ahead_step = runs.first.at, 0
        runs.count, runs.lanes, runs.fresh = full, LANES, block.first_row == whole.first_row
        add_runs(&runs, totals, job.omit)
        if whole.columns > full * LANES:
            runs.count, runs.lanes = 1, whole.columns - full * LANES
            runs.first.at += full * runs.step
            runs.first.ahead += full * runs.ahead_step
            add_runs(&runs, totals + full, job.omit)
        block.first_row += block.rows


cdef inline void sum_turned(const MeanJob* job, Block whole, double* buffer, Total* totals,
                            bint omit) noexcept nogil:
    """Sums strips of short columns that each lie together. They fit the buffer."""
    cdef const Matrix* matrix = job.matrix
    cdef int64_t column_bytes = matrix.values.columns.stride[0], row_bytes = 0, rows = whole.rows, j, i
    cdef const char* ahead = stored_cell(matrix, 0, whole.first_column, &row_bytes)
    cdef const double* cells = <const double*>ahead
    cdef int64_t step = column_bytes // 8, strips = ceil_div(whole.columns, LANES)
    cdef Total a
    if lies_as_floats(matrix, row_bytes) and row_bytes == 8 and whole.columns % LANES == 0:
        ahead += MEAN_AHEAD_BYTES
    else:
        load_block(matrix, whole, NULL, buffer, 1, rows)
        for i in range(whole.columns * rows, strips * LANES * rows):
            buffer[i] = 0
        cells, step = buffer, rows
        ahead = ahead + whole.columns * column_bytes if ahead else <const char*>buffer
    for j in range(strips):
        clear_total(&a)
        i = 0
        while i + LANES <= rows:
            add_square(&a, cells + i, step, LANES, ahead + i * row_bytes, column_bytes, omit)
            i += LANES
        if i < rows:
            add_square(&a, cells + i, step, rows - i, ahead + i * row_bytes, column_bytes, omit)
        totals[j].high, totals[j].low, totals[j].count = a.high, a.low, a.count
        cells, ahead = cells + LANES * step, ahead + LANES * column_bytes


cdef inline void write_means(MeanJob* job, int64_t strip, const Total* total) noexcept nogil:
    cdef f64v count = total.count if job.omit else splat(job.matrix.rows)
    cdef f64v inverse = splat(1) / count, mean = (total.high + total.low) * inverse, product = mean * count
    # The remainder undoes the roundings.
    mean += (((total.high - product) - product_error(mean, count, product)) + total.low) * inverse
    store_first(job.out + strip * LANES, mean, job.matrix.columns - strip * LANES)
    if not all_lanes(less(absolute(mean), splat(job.largest)) | equal(count, splat(0))):
        job.failed = True


cdef struct MeanScratch:
    Total totals[MEAN_STRIPS]
    double buffer[8 * MEAN_BUFFER]


cdef void mean_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef MeanJob* job = <MeanJob*>context
    cdef MeanScratch* space = <MeanScratch*>scratch
    cdef int64_t span = task // job.groups, strip = task % job.groups * job.group_strips, j
    cdef int64_t stop = min(strip + job.group_strips, job.strips), row = span * job.span_rows
    cdef int64_t rows = min(job.span_rows, job.matrix.rows - row), strips = 1
    cdef bint turned = is_turned(job.matrix)
    cdef int64_t turned_strips = min(<int64_t>MEAN_BUFFER // LANES // rows, MEAN_STRIPS)
    cdef Block block
    while strip < stop and not job.failed:
        if not job.matrix.by_columns:
            strips = min(stop - strip, MEAN_STRIPS)
        elif turned:
            strips = min(stop - strip, turned_strips)
        block = block_of(row, rows, strip * LANES, min(strips * LANES, job.matrix.columns - strip * LANES))
        if turned and job.omit:
            sum_turned(job, block, space.buffer, space.totals, True)
        elif turned:
            sum_turned(job, block, space.buffer, space.totals, False)
        elif job.matrix.by_columns:
            sum_down_columns(job, block, space.buffer, space.totals)
        else:
            sum_across_rows(job, block, space.buffer, space.totals)
        for j in range(strips):
            if job.totals == NULL:
                write_means(job, strip + j, &space.totals[j])
            elif all_lanes(less(absolute(space.totals[j].high), splat(job.largest * rows))):
                job.totals[span * job.strips + strip + j] = space.totals[j]
            else:
                job.failed = True
        strip += strips


cdef int read_means(const Matrix* matrix, bint omit, double* out) except -1 nogil:
    """Writes each column's mean. False if some column needs a summary."""
    cdef MeanJob job = MeanJob(matrix, omit, False, 2.0 ** 52 if matrix.wide_integers else INFINITY,
                               matrix.rows, 1, ceil_div(matrix.columns, LANES), 1, 1, NULL, out)
    cdef int64_t values = task_values(matrix), span, j
    job.group_strips = ceil_div(values, (matrix.rows + 16) * LANES)
    if not matrix.by_columns:
        job.group_strips = max(job.group_strips, MEAN_STRIPS)
    job.groups = ceil_div(job.strips, job.group_strips)
    job.group_strips = ceil_div(job.strips, job.groups)
    job.spans = max(matrix.rows // max(values // min(job.group_strips * LANES, matrix.columns), 512), 1)
    job.span_rows = round_up(ceil_div(matrix.rows, job.spans), 16)
    job.spans = ceil_div(matrix.rows, job.span_rows)
    if job.spans > 1:
        job.totals = <Total*>checked(allocate_aligned(job.spans * job.strips * sizeof(Total)))
    try:
        parallel_for(mean_task, &job, job.spans * job.groups, sizeof(MeanScratch))
        for j in range(job.strips if job.totals and not job.failed else 0):
            for span in range(1, job.spans):
                add_total(&job.totals[j], job.totals[span * job.strips + j])
            write_means(&job, j, &job.totals[j])
    finally:
        free(job.totals)
    return not job.failed
