# A block of rows in a thread's scratch, and its E step.

cdef enum:
    NARROW = 4  # up to this many columns, the moments too are summed with rows across the lanes

cdef struct Stage:
    int64_t first_row, rows
    int64_t step       # between the columns of `across`, and between the components of `shares`
    double* across     # the rows, transposed
    double* shares     # log densities, and then responsibilities times `totals`; one spare component
    double* tops       # each row's largest log density, as `shares` holds it
    double* totals
    double* scores     # each row's log density
    double* spare      # a tile of whitened rows
    double* buffer     # the rows as float64, unless they can be read in place
    const double* cells  # the rows, `row_step` apart
    int64_t row_step
    bint overflowed    # some row was not finite, or too far to have a density


cdef int64_t block_rows_for(const Mixture* mixture) noexcept nogil:
    cdef int64_t rows = 512 if mixture.columns <= NARROW else 128 if mixture.columns <= 32 else 256
    while rows > 32 and rows * max(mixture.components, mixture.columns // 4) > 1 << 15:
        rows //= 2
    return rows


cdef inline int64_t padded_step(int64_t columns) noexcept nogil:
    """Whole cache lines, and an odd number of them in long rows, so that a strip spreads over the sets."""
    return round_up(columns, 8) | 8 * (columns > 32)


cdef inline double* take(double** scratch, int64_t values) noexcept nogil:
    scratch[0] += round_up(values, 8)
    return scratch[0] - round_up(values, 8)


cdef double* lay_out_stage(Stage* stage, const Mixture* mixture, int64_t rows,
                           double* scratch) noexcept nogil:
    """Returns the end of the scratch that it takes."""
    # The extra line spreads the columns over the cache's sets.
    stage.step, stage.overflowed = rows + 8, False
    stage.across = take(&scratch, mixture.columns * stage.step)
    stage.shares = take(&scratch, (mixture.components + 1) * stage.step)
    stage.tops, stage.totals, stage.scores = take(&scratch, rows), take(&scratch, rows), take(&scratch, rows)
    stage.spare = take(&scratch, mixture.columns * TILE_ROWS)
    stage.buffer = take(&scratch, padded_step(mixture.columns) * rows)
    return scratch


cdef void load_stage(Stage* stage, const Mixture* mixture, const Matrix* matrix, int64_t first_row,
                     int64_t rows, bint by_rows_too) noexcept nogil:
    cdef Block block = block_of(first_row, rows, 0, matrix.columns)
    cdef int64_t i, j, row_bytes
    cdef const char* singles = packed_rows(matrix, FLOAT32, &row_bytes)
    stage.first_row, stage.rows = first_row, rows
    stage.cells, stage.row_step = stage.buffer, padded_step(matrix.columns)
    if matrix.by_columns or matrix.columns <= NARROW:
        load_block(matrix, block, NULL, stage.across, 1, stage.step)
        if by_rows_too:
            copy_transposed(stage.across, stage.step, matrix.columns, rows, stage.buffer, stage.row_step)
    elif singles and rows % LANES == 0:
        widen_both_ways(stage, singles + first_row * row_bytes, row_bytes, matrix.columns, by_rows_too)
    else:
        # Rows that many components will read are worth aligning.
        if by_rows_too and mixture.components > 4:
            load_block(matrix, block, NULL, stage.buffer, stage.row_step, 1)
        else:
            stage.cells = load_rows(matrix, block, stage.buffer, &stage.row_step)
        copy_transposed(stage.cells, stage.row_step, rows, matrix.columns, stage.across, stage.step)
    for i in range(rows, round_up(rows, TILE_ROWS)):
        for j in range(matrix.columns):
            stage.across[j * stage.step + i] = mixture.origin[j]


cdef void widen_both_ways(const Stage* shared, const char* singles, int64_t row_bytes, int64_t columns,
                          bint by_rows_too) noexcept nogil:
    cdef Stage stage = shared[0]
    cdef f64v square[LANES]
    cdef int64_t i = 0, j, r
    while i < stage.rows:
        j = 0
        while j < columns:
            for r in range(LANES):
                square[r] = load_first_widened(<const float*>(singles + (i + r) * row_bytes) + j, columns - j)
                if by_rows_too:
                    store(stage.buffer + (i + r) * stage.row_step + j, square[r])
            for r in range(ceil_div(LANES * LANES, 16)):
                prefetch(singles + (i + 2 * LANES) * row_bytes + 4 * LANES * j + 64 * r)
            transpose(square)
            for r in range(LANES):
                if j + r < columns:
                    store(stage.across + (j + r) * stage.step + i, square[r])
            j += LANES
        i += LANES


cdef void copy_transposed(const double* cells, int64_t step, int64_t rows, int64_t columns, double* out,
                          int64_t out_step) noexcept nogil:
    cdef f64v square[LANES]
    cdef int64_t i = 0, j, r
    while i + LANES <= rows:
        j = 0
        while j < columns:
            for r in range(LANES):
                square[r] = load_first(cells + (i + r) * step + j, columns - j)
            transpose(square)
            for r in range(LANES):
                if j + r < columns:
                    store(out + (j + r) * out_step + i, square[r])
            j += LANES
        i += LANES
    for r in range(i, rows):
        for j in range(columns):
            out[j * out_step + r] = cells[r * step + j]


cdef inline void fetch_rows(const Matrix* matrix, int64_t first_row) noexcept nogil:
    """Starts a later tile on its way from memory, if its rows lie together."""
    cdef int64_t row_bytes = matrix.values.rows.stride[0], line
    if matrix.values.direct and 0 < row_bytes <= min(8 * matrix.columns, 512):
        for line in range(ceil_div(TILE_ROWS * row_bytes, 64)):
            prefetch(matrix.values.data + first_row * row_bytes + 64 * line)


cdef bint expect(Stage* stage, const Mixture* mixture, const Matrix* matrix, bint normalise) noexcept nogil:
    """Fills `tops` and `shares`, and with `normalise` also `totals` and `scores`. False if cancelled."""
    cdef bint slow = density_work(mixture) > 1 << 18, whitened = mixture.form == WHITENED
    cdef int64_t tile, first, i, v
    cdef double softness = 1 / mixture.sharpness
    cdef unsigned moved, far
    cdef f64v top, level, total
    for tile in range(ceil_div(stage.rows, TILE_ROWS)):
        first, moved = tile * TILE_ROWS, 0
        if slow and cancelled():
            return False
        fetch_rows(matrix, stage.first_row + stage.rows + first)
        if not tile_densities(mixture, stage.across + first, stage.step, stage.spare, stage.shares + first,
                              stage.tops + first):
            stage.overflowed = True
            moved = draw_in(mixture, stage.across + first, stage.step, stage.spare, stage.shares + first,
                            stage.tops + first)
        for v in range(VECTORS):
            i = first + v * LANES
            top = level = load(stage.tops + i)
            far = far_lanes(top, softness)
            if far:
                level = level_far_rows(mixture, stage.spare + v * LANES if whitened else stage.across + i,
                                       <int64_t>TILE_ROWS if whitened else stage.step, far, stage.shares + i,
                                       stage.step, top)
                store(stage.tops + i, level)
                if any_lane(less(top, level)) and cancelled():
                    return False
            if normalise:
                total = exponentiate(mixture, stage.shares + i, stage.step, level)
                store(stage.totals + i, total)
                store(stage.scores + i, mul_add(vector_log(total), splat(softness), top))
        while moved:
            stage.scores[first + lowest_bit(moved)] = -INFINITY
            moved &= moved - 1
    return True


cdef inline int64_t density_work(const Mixture* mixture) noexcept nogil:
    """About how many multiplications one row's E step takes."""
    cdef int64_t triangles = (1 if mixture.form == WHITENED else
                              mixture.components if mixture.form == FULL or mixture.form == SHARED else 0)
    cdef int64_t columns = mixture.columns
    return (mixture.components + 2) * (2 * columns + 16) + triangles * triangle_values(columns)
