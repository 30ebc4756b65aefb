# Sums that keep their rounding errors, a vector at a time.

# In each lane, the sum is high + low.
cdef struct Total:
    f64v high, low, count

# Vectors lie `step` bytes apart. Beside each, memory is prefetched.
cdef struct Cursor:
    const char* at
    const char* ahead
    int64_t step, ahead_step

# Each run is `vectors` of `lanes` values and then one of `last_lanes`, and has a total of its own.
cdef struct Runs:
    Cursor first
    int64_t count, step, ahead_step
    int64_t vectors, lanes, last_lanes
    bint single  # float32
    bint fresh   # the totals are overwritten


cdef inline void clear_total(Total* a) noexcept nogil:
    a.high, a.low, a.count = splat(0), splat(0), splat(0)


cdef inline void add_total(Total* a, Total b) noexcept nogil:
    cdef f64v high = a.high + b.high
    a.low += sum_error(a.high, b.high, high) + b.low
    a.high, a.count = high, a.count + b.count


cdef inline void add_values(Total* a, f64v x, int64_t lanes, bint single, bint omit) noexcept nogil:
    if omit:
        a.count += select(equal(x, x) & first_lanes(lanes), splat(1), splat(0))
        x = select(equal(x, x), x, splat(0))
    cdef f64v high = a.high + x
    # Dekker's fast two-sum: exact unless x exceeds the sum so far, and then wrong by one rounding of x.
    # Written as products, half of it runs on the multipliers. A float32 has 29 bits to spare instead.
    if not single and HAS_FMA:
        a.low += mul_add(mul_add(a.high, splat(-1), high), splat(-1), x)
    elif not single:
        a.low += x - (high - a.high)
    a.high = high


cdef inline void add_vector(Total* a, Cursor* v, int64_t lanes, bint single, bint omit) noexcept nogil:
    cdef f64v x = load_first_widened(<float*>v.at, lanes) if single else load_first(<double*>v.at, lanes)
    prefetch(v.ahead)
    v.at, v.ahead = v.at + v.step, v.ahead + v.ahead_step
    add_values(a, x, lanes, single, omit)


cdef inline void add_runs_as(Runs runs, Total* totals, bint single, bint omit) noexcept nogil:
    cdef int64_t j, left
    cdef Total a, b
    cdef Cursor v
    for j in range(runs.count):
        v, left = runs.first, runs.vectors
        v.at, v.ahead = v.at + j * runs.step, v.ahead + j * runs.ahead_step
        clear_total(&a)
        # Short runs overlap each other, and need no second chain of additions.
        if left >= 32 and runs.lanes == LANES:
            b = a
            while left >= 2:
                add_vector(&a, &v, LANES, single, omit)
                add_vector(&b, &v, LANES, single, omit)
                left -= 2
            add_total(&a, b)
        while left and runs.lanes == LANES:
            add_vector(&a, &v, LANES, single, omit)
            left -= 1
        while left:
            add_vector(&a, &v, runs.lanes, single, omit)
            left -= 1
        if runs.last_lanes:
            add_vector(&a, &v, runs.last_lanes, single, omit)
        if not runs.fresh:
            add_total(&a, totals[j])
        totals[j].high, totals[j].low, totals[j].count = a.high, a.low, a.count


cdef void add_runs(const Runs* runs, Total* totals, bint omit) noexcept nogil:
    if runs.single and omit:
        add_runs_as(runs[0], totals, True, True)
    elif runs.single:
        add_runs_as(runs[0], totals, True, False)
    elif omit:
        add_runs_as(runs[0], totals, False, True)
    else:
        add_runs_as(runs[0], totals, False, False)


cdef void add_alternate(const double* values, int64_t count, bint omit, Total* total) noexcept nogil:
    """Sets the total of every other float64. Their order is free, so two loads are simply blended."""
    cdef mask even = equal(nearest_integer(lane_numbers() * 0.5), lane_numbers() * 0.5)
    cdef Total a
    cdef int64_t i = 0
    clear_total(&a)
    while i + LANES <= count:
        prefetch(values + PREFETCH_VALUES)
        prefetch(values + PREFETCH_VALUES + LANES)
        add_values(&a, select(even, load(values), load(values + LANES - 1)), LANES, False, omit)
        values, i = values + 2 * LANES, i + LANES
    for i in range(count - i):
        add_values(&a, load_first(values + 2 * i, 1), 1, False, omit)
    total.high, total.low, total.count = a.high, a.low, a.count


cdef inline void add_square(Total* a, const double* cells, int64_t step, int64_t rows, const char* ahead,
                            int64_t ahead_step, bint omit) noexcept nogil:
    """Adds up to LANES values of each of LANES columns, a column a lane."""
    cdef f64v square[LANES]
    cdef int j
    for j in range(LANES):
        prefetch(ahead + j * ahead_step)
        square[j] = load_first(cells + j * step, rows)
    transpose(square)
    for j in range(LANES):
        if j < rows:
            add_values(a, square[j], LANES, False, omit)
