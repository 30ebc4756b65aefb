# Loads that turn rows into columns: LANES x LANES values at a time, transposed in registers.

cdef enum:
    TURN_VALUES = 1024
    TURN_LENGTH = TURN_VALUES // LANES


cdef inline void turn_square(const double** series, int64_t first, int64_t length, int64_t lanes, double* out,
                             int64_t step, int64_t ahead) noexcept nogil:
    cdef f64v square[LANES]
    cdef int j
    for j in range(LANES):
        prefetch(series[j] + first + ahead)
        square[j] = load_first(series[j] + first, length)
    transpose(square)
    for j in range(LANES):
        if j < length:
            store_first(out + (first + j) * step, square[j], lanes)


cdef inline void turn(const double** series, int64_t length, int64_t lanes, double* out,
                      int64_t step, int64_t ahead) noexcept nogil:
    """Value i of series j goes to out[i * step + j], for j below `lanes`. All LANES series are read."""
    cdef int64_t i = 0
    while i + LANES <= length:
        turn_square(series, i, LANES, lanes, out, step, ahead)
        i += LANES
    if length - i > LANES // 2:
        turn_square(series, i, length - i, lanes, out, step, ahead)
    elif length > i:
        # With this bound the compiler drops the shuffles that fill the other half.
        turn_square(series, i, min(length - i, <int64_t>(LANES // 2)), lanes, out, step, ahead)


cdef void turn_series(const double** series, int64_t length, int64_t lanes, double* out,
                      int64_t step) noexcept nogil:
    turn(series, length, lanes, out, step, TURN_LENGTH)


cdef void turn_runs(const char* source, int64_t run_stride, int64_t runs, int64_t length, double* out,
                    int64_t step) noexcept nogil:
    cdef const double* series[LANES]
    # Short runs are followed by later runs, and long ones by their own next values.
    cdef int64_t run = 0, ahead = 512 if run_stride <= 512 else length
    cdef int j
    while run + LANES <= runs:
        for j in range(LANES):
            series[j] = <const double*>(source + (run + j) * run_stride)
        turn(series, length, LANES, out + run, step, ahead)
        run += LANES
    if run < runs:
        for j in range(LANES):
            series[j] = <const double*>(source + min(run + j, runs - 1) * run_stride)
        turn_series(series, length, runs - run, out + run, step)


cdef inline bint suits_turning(const Tile* tile) noexcept nogil:
    """Whether values that lie along a run are to lie across the runs."""
    return (tile.run_step == 1 and tile.step > 1 and tile.length >= 3 and tile.runs >= 4
            and llabs(tile.stride) < llabs(tile.run_stride))


cdef void convert_turned(Kind kind, const Tile* whole) noexcept nogil:
    cdef double buffer[TURN_VALUES]
    cdef int64_t first = 0, run, runs, length, height
    cdef Tile part
    if kind == FLOAT64 and whole.stride == 8 and whole.pivots == &NO_PIVOT and whole.aligned:
        turn_runs(whole.source, whole.run_stride, whole.runs, whole.length, whole.out, whole.step)
        return
    while first < whole.length:
        run, length = 0, min(whole.length - first, TURN_LENGTH)
        height = <int>TURN_LENGTH // <int>length * LANES
        while run < whole.runs:
            runs, part = min(whole.runs - run, height), whole[0]
            part.source += run * part.run_stride + first * part.stride
            part.pivots += run * part.run_pivot_step + first * part.pivot_step
            part.out, part.runs, part.length, part.run_step, part.step = buffer, runs, length, length, 1
            orient(&part)
            convert_tile(kind, &part)
            turn_runs(<const char*>buffer, 8 * length, runs, length, whole.out + first * whole.step + run,
                      whole.step)
            run += runs
        first += length


cdef void load_parts_turned(const Matrix* matrix, Block block, double* out, int64_t row_step) noexcept nogil:
    """Columns that lie apart, as packed rows."""
    cdef double buffer[LANES][TURN_LENGTH]
    cdef const double* series[LANES]
    cdef int64_t row = 0, column, rows, lanes, j
    while row < block.rows:
        column, rows = 0, min(block.rows - row, TURN_LENGTH)
        while column < block.columns:
            lanes = min(block.columns - column, LANES)
            for j in range(LANES):
                series[j] = series[0] if j >= lanes else load_series(
                    matrix, block.first_column + column + j, block.first_row + row, rows, buffer[j])
            turn_series(series, rows, lanes, out + row * row_step + column, row_step)
            column += lanes
        row += rows
