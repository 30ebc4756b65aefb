# Many columns at once, a lane each. A few rows are swept across all the strips of LANES columns before
# the next few are touched, so that memory is read nearly in order.

cdef enum:
    PANEL_STRIPS = 32
    PANEL_COLUMNS = PANEL_STRIPS * LANES
    SWEEP_VALUES = 8 * PANEL_COLUMNS
    PROBE_ROWS = 32  # a short first block finds the pivots cheaply
    FEWEST_BLOCK_ROWS = 256
    MOST_BLOCK_ROWS = 2048
    PANEL_BLOCK_VALUES = 1 << 15

cdef struct Panel:
    Lanes lanes[PANEL_STRIPS]
    double cells[SWEEP_VALUES]
    double weights[MOST_BLOCK_ROWS]
    double inverses[PANEL_COLUMNS]
    double shifts[PANEL_COLUMNS]
    double origins[PANEL_COLUMNS]
    Frame frames[PANEL_COLUMNS]
    Summary totals[PANEL_COLUMNS]

cdef struct Sweep:
    const double* cells
    const double* weights
    int64_t rows, columns, row_step
    bint omit
    # Later rows are prefetched in the order of memory, a strip's bytes at each step.
    const char* ahead
    int64_t ahead_offset, strip_bytes, panel_bytes, row_bytes


cdef inline void strip_step(Lanes* a, Sweep* sweep, int64_t row, int64_t column, f64v inverse,
                            f64v shift, Form form) noexcept nogil:
    cdef const double* cells = sweep.cells + row * sweep.row_step + column
    cdef f64v x = load_first(cells, sweep.columns - column)
    cdef f64v w = splat(sweep.weights[row]) if form == WEIGHTED else x
    prefetch(sweep.ahead + sweep.ahead_offset)
    sweep.ahead_offset += sweep.strip_bytes
    if sweep.ahead_offset >= sweep.panel_bytes:
        sweep.ahead, sweep.ahead_offset = sweep.ahead + sweep.row_bytes, 0
    accumulate(a, x, w, kept(x, w, first_lanes(0 if sweep.omit else LANES), form), inverse, shift, form)


cdef inline void sweep_strips(Panel* panel, Sweep sweep, Form form) noexcept nogil:
    cdef int64_t column = 0, row
    cdef f64v inverse, shift
    cdef Lanes a, b
    while column < sweep.columns:
        inverse, shift = load(panel.inverses + column), load(panel.shifts + column)
        clear_lanes(&a)
        b, row = a, 0
        if form != WEIGHTED:
            while row + 2 <= sweep.rows:
                strip_step(&a, &sweep, row, column, inverse, shift, form)
                strip_step(&b, &sweep, row + 1, column, inverse, shift, form)
                row += 2
            add_lanes(&a, &b, form)
        while row < sweep.rows:
            strip_step(&a, &sweep, row, column, inverse, shift, form)
            row += 1
        add_lanes(&panel.lanes[column // LANES], &a, form)
        column += LANES


cdef void sum_panel(Panel* panel, const Matrix* matrix, Block block, const double* weights, Form form,
                    bint omit) noexcept nogil:
    cdef Sweep sweep = Sweep(NULL, NULL, 0, block.columns, 0, omit, NULL, 0, 0, 0, 0)
    cdef int64_t j, done = 0, height = max(8, 512 // block.columns)
    cdef bint from_origins = False
    cdef Block part = block
    sweep.strip_bytes = LANES * matrix.values.columns.stride[0]
    sweep.panel_bytes = block.columns * matrix.values.columns.stride[0]
    for j in range(ceil_div(block.columns, LANES)):
        clear_lanes(&panel.lanes[j])
        store(panel.inverses + j * LANES, splat(1))
        store(panel.shifts + j * LANES, splat(0))
    for j in range(block.columns):
        panel.shifts[j], panel.origins[j] = -panel.frames[j].pivot, panel.frames[j].origin
        from_origins |= panel.origins[j] != 0
        if panel.frames[j].scale != 1:
            panel.inverses[j] = 1 / panel.frames[j].scale
            form = MASKED if form == PLAIN else form
    while done < block.rows:
        part.first_row = block.first_row + done
        part.rows = sweep.rows = min(height, block.rows - done)
        if from_origins:
            load_block(matrix, part, panel.origins, panel.cells, block.columns, 1)
            sweep.cells, sweep.row_step = panel.cells, block.columns
        else:
            sweep.cells = load_rows(matrix, part, panel.cells, &sweep.row_step)
        sweep.ahead = stored_cell(matrix, part.first_row + height * (2 if block.columns < 128 else 1),
                                  block.first_column, &sweep.row_bytes)
        if sweep.ahead == NULL:
            sweep.ahead = <const char*>sweep.cells
        if form == PLAIN:
            sweep_strips(panel, sweep, PLAIN)
        elif form == MASKED:
            sweep_strips(panel, sweep, MASKED)
        elif form == HIGHER:
            sweep_strips(panel, sweep, HIGHER)
        else:
            sweep.weights = weights + done
            sweep_strips(panel, sweep, WEIGHTED)
        done += part.rows


cdef bint refit_panel(Panel* panel, const Matrix* matrix, Block block, Form form, int attempt) noexcept nogil:
    cdef bint again = False
    cdef Sums sums
    cdef int64_t j
    for j in range(block.columns):
        take_lane(&panel.lanes[j // LANES], j % LANES, block.rows, form, &sums)
        again |= (
            holds_wide_integers(matrix, block.first_column + j) and move_origin(&panel.frames[j], &sums)
        ) or refit(&panel.frames[j], &sums, attempt)
    return again


cdef void summarise_panel(Panel* panel, const Matrix* matrix, Block whole, const Matrix* weights,
                          Options options) noexcept nogil:
    """Leaves the summaries of at most PANEL_COLUMNS columns in panel.totals."""
    cdef Form form = form_for(options, weights != NULL)
    cdef int64_t stop = whole.first_row + whole.rows, j
    cdef int64_t height = min(max(PANEL_BLOCK_VALUES // whole.columns, FEWEST_BLOCK_ROWS), MOST_BLOCK_ROWS)
    cdef Block block = whole
    cdef const double* row_weights
    cdef double unit
    cdef int attempt
    cdef bint last
    cdef Sums sums
    for j in range(whole.columns):
        reset(&panel.frames[j])
        clear(&panel.totals[j])
    if whole.rows > FEWEST_BLOCK_ROWS:
        block.rows = PROBE_ROWS
    while block.rows > 0:
        row_weights = load_weights(weights, 0, block.first_row, block.rows, panel.weights, &unit)
        attempt = 0
        while attempt == 0 or refit_panel(panel, matrix, block, form, attempt):
            sum_panel(panel, matrix, block, row_weights, form, options.omit)
            attempt += 1
        block.first_row += block.rows
        last = block.first_row == stop
        for j in range(block.columns):
            take_lane(&panel.lanes[j // LANES], j % LANES, block.rows, form, &sums)
            take_block(&panel.totals[j], &sums, &panel.frames[j], unit, last)
        block.rows = 0 if last or cancelled() else min(height, stop - block.first_row)
