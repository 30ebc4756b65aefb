# A block of rows, centred and packed into panels.

cdef enum:
    STAGING_VALUES = 4096


cdef inline void centre_rows(const Job* job, const double* cells, int64_t row_step, int64_t rows,
                             int64_t column, double* out, Tally* tally) noexcept nogil:
    cdef int64_t i, present = job.matrix.columns - column
    cdef f64v inverse = load(job.inverses + column), shift = load(job.shifts + column), x, centred
    cdef f64v total = splat(0), lowest = tally.lowest, highest = tally.highest
    for i in range(rows):
        x = load_first(cells + i * row_step, present)
        centred = mul_add(x, inverse, shift)
        store(out + i * LANES, centred)
        total, lowest, highest = total + centred, minimum(x, lowest), maximum(x, highest)
    tally.total, tally.lowest, tally.highest = tally.total + total, lowest, highest


cdef void pack_columns(const Job* job, Block block, Panels z, Tally* tallies) noexcept nogil:
    cdef double staging[STAGING_VALUES]
    cdef const double* origins = job.origins + block.first_column if job.from_origins else <double*>NULL
    cdef const double* cells = staging
    cdef double* first = z.cells + block.first_column // LANES * z.step
    cdef int64_t panel, panels = ceil_div(block.columns, LANES), done = 0, step = block.columns, j
    cdef const double* series[LANES]
    cdef double* buffer
    cdef int64_t column
    cdef Block part = block
    tallies += block.first_column // LANES
    if job.matrix.by_columns:
        for panel in range(panels):
            part.first_column = block.first_column + panel * LANES
            for j in range(LANES):
                column, buffer = part.first_column + j, &staging[j * MOST_BLOCK_ROWS]
                if column >= job.matrix.columns:
                    series[j] = series[0]
                elif origins:
                    load_block(job.matrix, block_of(block.first_row, block.rows, column, 1),
                               job.origins + column, buffer, 1, 1)
                    series[j] = buffer
                else:
                    series[j] = load_series(job.matrix, column, block.first_row, block.rows, buffer)
            interleave(series, block.rows, block.rows, <f64v*>(first + panel * z.step))
            centre_rows(job, first + panel * z.step, LANES, block.rows, part.first_column,
                        first + panel * z.step, tallies + panel)
        return
    while done < block.rows:
        part.first_row = block.first_row + done
        part.rows = min(max(STAGING_VALUES // 2 // block.columns, 8), block.rows - done)
        if origins:
            load_block(job.matrix, part, origins, staging, step, 1)
        else:
            cells = load_rows(job.matrix, part, staging, &step)
        for panel in range(panels):
            centre_rows(job, cells + panel * LANES, step, part.rows, block.first_column + panel * LANES,
                        first + panel * z.step + done * LANES, tallies + panel)
        done += part.rows


cdef void weigh_panel(const double* cells, const double* roots, int64_t rows, bint omit,
                      double* out) noexcept nogil:
    """Multiplies rows by the roots of their weights, if any. Cells that do not count become 0."""
    cdef mask nan_counts = first_lanes(0 if omit else LANES)
    cdef f64v z, root = splat(1)
    cdef int64_t i
    for i in range(rows):
        z = load(cells + i * LANES)
        if roots:
            root = splat(roots[i])
        store(out + i * LANES, select((equal(z, z) | nan_counts) & less(splat(0), root), z * root, splat(0)))


cdef void prepare_weights(const Job* job, Stage* stage) noexcept nogil:
    cdef int64_t i
    load_block(job.weights, block_of(stage.first_row, stage.clean.rows, 0, 1), NULL, stage.weights, 1, 1)
    for i in range(stage.clean.rows):
        stage.weights[i] *= 1 / job.weight_unit
        stage.roots[i] = sqrt(stage.weights[i])


cdef Ahead rows_ahead(const Job* job, int64_t row) noexcept nogil:
    """Spreads the reading of the block that starts at `row` over the multiplying of the one before."""
    cdef int64_t row_bytes = 0
    cdef const char* first = packed_rows(job.matrix, job.matrix.values.kind, &row_bytes)
    if first == NULL or not 0 < row_bytes <= 16 * job.matrix.columns or job.chunks > 1:
        return Ahead(<const char*>job, 0)
    return Ahead(first + row * row_bytes, min(row_bytes // tile_count(job.matrix.columns), 64))
