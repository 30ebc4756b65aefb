# Adds one block of rows to its cells, by the loop that suits its shape and values.

cdef inline double* cell_of(const Job* job, double* group, int64_t column) noexcept nogil:
    if job.lanes == 1:
        return group + column * field_count(job.form)
    return group + column // LANES * LANES * field_count(job.form) + column % LANES


cdef void add_slowly(const Job* job, const Run* run, int64_t row, int64_t first, int64_t stop) noexcept nogil:
    """Some columns of one row, whatever they hold."""
    cdef int64_t code = run.codes[row], j
    cdef double w = run.weights[row] if run.weights else 1, x, remainder
    for j in range(first, stop):
        x, remainder = run.x[row * run.step + j], 0
        if w == 0 or (job.omit and isnan(x)):
            continue
        if job.values.wide_integers and 2.0 ** 53 <= fabs(x) <= 2.0 ** 64:
            load_block(job.values, block_of(run.block.first_row + row, 1, run.block.first_column + j, 1), &x,
                       &remainder, 1, 1)
        add_any(job, cell_of(job, run.cells + code * job.group_step, j),
                run.totals + code * job.values.columns + j, x, remainder, w)


cdef inline void prefetch_cell(const double* cell, Form form) noexcept nogil:
    prefetch(cell)
    if form != SECOND:
        prefetch(cell + field_count(form) - 1)


cdef inline void add_series(const Job* job, const Run* run, Form form) noexcept nogil:
    cdef int64_t group_step = job.group_step, count = run.count, i, j
    cdef double* places[BLOCK_ROWS + AHEAD]
    cdef double picked[BLOCK_ROWS]
    cdef double* cells
    cdef double* cell
    cdef const double* x = run.x
    cdef bint omit = job.omit, in_place = count == run.block.rows and job.values.columns == 1
    cdef double w
    for j in range(run.block.columns):
        # With addresses and values laid out beforehand, the loop that waits for the cache is short.
        cells = run.cells + j * field_count(form)
        if in_place:
            for i in range(count):
                places[i] = cells + run.codes[i] * field_count(form)
        else:
            x = picked
            for i in range(count):
                places[i] = cells + run.codes[run.picked[i]] * group_step
                picked[i] = run.x[run.picked[i] * run.step + j]
        for i in range(AHEAD):
            places[count + i] = cells
            prefetch_cell(places[i], form)
        for i in range(count):
            prefetch_cell(places[i + AHEAD], form)
            prefetch(x + i + BLOCK_ROWS)
            prefetch(run.codes + i + BLOCK_ROWS)
            cell, w = places[i], run.weights[run.picked[i]] if form == WEIGHTED else 1
            if w == 0 or (isnan(x[i]) and omit):
                continue
            if cell[<int>WEIGHT] + w <= cell[<int>ROOM]:
                add_to_cell(cell, 1, form, x[i], -0.0, w)
            elif cell[<int>ROOM] == 0:
                open_cell(cell, 1, x[i], w)
                add_to_cell(cell, 1, form, x[i], -0.0, w)
            else:
                add_slowly(job, run, run.picked[i], j, j + 1)


cdef void add_unusual(const Job* job, const Run* run, double* cell, int64_t row) noexcept nogil:
    cdef double x = run.x[row]
    if job.omit and isnan(x):
        run.skipped[run.codes[row]] += 1
    elif is_tame(x, 2.0 ** 128) and has_room(cell):
        add_to_cell(cell, 1, job.form, x, -0.0, 1)
    else:
        add_slowly(job, run, row, 0, 1)


cdef inline void add_plain_row(const Job* job, const Run* run, double* cell, double x, int64_t row,
                               Form form) noexcept nogil:
    """A value within the cell's range is not missing, needs no scale, and leaves the range as it is."""
    if unlikely(not cell[<int>LOW] <= x) or unlikely(x > cell[<int>HIGH]) or unlikely(not has_room(cell)):
        add_unusual(job, run, cell, row)
    else:
        add_powers(cell, 1, form, x - cell[<int>PIVOT], 1)


cdef inline void add_plain_rows(const Job* job, const Run* run, Form form) noexcept nogil:
    """Every row of a single column, without weights. Later rows are fetched meanwhile."""
    cdef const double* x = run.x
    cdef const int32_t* codes = run.codes
    cdef const char* labels = <const char*>run.source if job.finder else <const char*>codes
    cdef double* cells = run.cells
    cdef double* places[AT_ONCE]
    cdef int64_t label_bytes = 8 if job.finder else 4, count = run.count, i = 0, k
    cdef int64_t fetched_until = count - 3 * AT_ONCE if job.size > NEAREST_CELLS else 0
    while i + AT_ONCE <= count:
        prefetch(x + i + BLOCK_ROWS)
        prefetch(labels + (i + BLOCK_ROWS) * label_bytes)
        if i < fetched_until:
            for k in range(AT_ONCE):
                prefetch(cells + codes[i + 2 * AT_ONCE + k] * field_count(form))
        # A load may have to wait until the addresses of all earlier stores are known.
        for k in range(AT_ONCE):
            places[k] = cells + codes[i + k] * field_count(form)
        for k in range(AT_ONCE):
            add_plain_row(job, run, places[k], x[i + k], i + k, form)
        i += AT_ONCE
    for k in range(i, count):
        add_unusual(job, run, cells + codes[k] * field_count(form), k)


cdef inline void add_vectors(const Job* job, const Run* shared, Form form) noexcept nogil:
    cdef Run run = shared[0]
    cdef int64_t group_step = job.group_step, width = run.block.columns, i, j, row
    cdef mask nan_is_missing = first_lanes(LANES if job.omit else 0)
    cdef double* cell
    cdef double w
    cdef f64v x
    for i in range(run.count):
        row = run.picked[i]
        cell, w = run.cells + run.codes[row] * group_step, run.weights[row] if form == WEIGHTED else 1
        j = 0
        while j < width and w != 0:
            x = load_first(run.x + row * run.step + j, width - j)
            if not add_to_cells(cell, form, x, first_lanes(width - j) & ~(is_nan(x) & nan_is_missing), w):
                add_slowly(job, shared, row, j, min(j + LANES, width))
            j += LANES
            cell += LANES * field_count(form)


cdef inline void add_in_form(const Job* job, const Run* run, Form form) noexcept nogil:
    if job.lanes == 1:
        add_series(job, run, form)
    else:
        add_vectors(job, run, form)


cdef bint block_is_tame(const Job* job, const Run* run) noexcept nogil:
    cdef double limit = 2.0 ** 53 if job.values.wide_integers else 2.0 ** 128
    cdef int64_t row
    if run.weights and not all_tame(run.weights, run.block.rows, 2.0 ** 64, 2.0 ** -64):
        return False
    if run.step == run.block.columns or run.is_padded:
        return all_tame(run.x, run.block.rows * run.step, limit, 2.0 ** -128)
    for row in range(run.block.rows):
        if not all_tame(run.x + row * run.step, run.block.columns, limit, 2.0 ** -128):
            return False
    return True


cdef inline bint is_one_group(const int32_t* codes, int64_t count) noexcept nogil:
    cdef int32_t differences = 0
    cdef int64_t i
    if codes[0] != codes[count - 1]:
        return False
    for i in range(count):
        differences |= codes[i] ^ codes[0]
    return differences == 0


cdef void count_skipped(const Run* run) noexcept nogil:
    cdef int64_t first = 0, i
    cdef uint64_t missing
    if run.step != 1 or run.count != run.block.rows:
        for i in range(run.count):
            if isnan(run.x[run.picked[i] * run.step]):
                run.skipped[run.codes[run.picked[i]]] += 1
        return
    while first < run.count:
        missing, i = 0, 0
        while i < min(run.count - first, 64):
            missing |= <uint64_t>bits(is_nan(load_first(run.x + first + i, run.count - first - i))) << i
            i += LANES
        while missing:
            run.skipped[run.codes[first + lowest_bit(missing)]] += 1
            missing &= missing - 1
        first += 64


cdef void add_block(const Job* job, const Run* run) noexcept nogil:
    cdef int64_t i
    cdef bint is_single = job.values.columns == 1 and is_one_group(run.codes, run.block.rows)
    if job.values.columns == 1 and job.shares == 1 and job.size <= NEAR_CELLS and not (
            is_single or job.weights or (job.values.wide_integers and not block_is_tame(job, run))):
        if job.form == SECOND:
            add_plain_rows(job, run, SECOND)
        else:
            add_plain_rows(job, run, FOURTH)
        return
    if run.skipped:
        count_skipped(run)
    if not block_is_tame(job, run):
        for i in range(run.count):
            add_slowly(job, run, run.picked[i], 0, run.block.columns)
    elif is_single:
        summarise_values(run.x, run.weights, run.count, Options(job.omit, job.form != SECOND),
                         begun(job, run.totals + run.codes[0]))
    elif job.form == SECOND:
        add_in_form(job, run, SECOND)
    elif job.form == FOURTH:
        add_in_form(job, run, FOURTH)
    else:
        add_in_form(job, run, WEIGHTED)
