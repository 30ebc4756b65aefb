# One or two columns whose values lie side by side, spread over the lanes.

cdef enum:
    SERIES_VECTORS = 256
    SERIES_BLOCK = SERIES_VECTORS * LANES
    BLOCKS_PER_POLL = 64
    BLOCKS_PER_GROUP = 16
    PREFETCH_VALUES = 768
    PROBE_VALUES = 64

cdef struct Run:
    const double* x
    const double* y  # of a pair
    const double* weights
    int64_t count
    Form form
    bint omit
    const char* ahead  # what to prefetch beside the first value of x
    int64_t ahead_step


cdef inline void series_step(Lanes* a, const Run* run, int64_t i, int64_t count, f64v inverse, f64v shift,
                             Form form) noexcept nogil:
    cdef f64v x = load_first(run.x + i, count)
    cdef f64v w = load_first(run.weights + i, count) if form == WEIGHTED else x
    cdef mask keep = kept(x, w, first_lanes(0 if run.omit else LANES), form)
    prefetch(run.ahead + i * run.ahead_step)
    if form == WEIGHTED:
        prefetch(run.weights + i + PREFETCH_VALUES)
    accumulate(a, x, w, keep & first_lanes(count), inverse, shift, form)


cdef inline void sum_series_as(Run run, const Frame* frame, Sums* sums, Form form) noexcept nogil:
    cdef f64v inverse = splat(1 / frame.scale), shift = splat(-frame.pivot)
    cdef Lanes a, b, c, d
    cdef int64_t i = 0
    clear_lanes(&a)
    b = c = d = a
    if form == PLAIN and VECTOR_REGISTERS == 32:
        while i + 4 * LANES <= run.count:
            series_step(&a, &run, i, LANES, inverse, shift, form)
            series_step(&b, &run, i + LANES, LANES, inverse, shift, form)
            series_step(&c, &run, i + 2 * LANES, LANES, inverse, shift, form)
            series_step(&d, &run, i + 3 * LANES, LANES, inverse, shift, form)
            i += 4 * LANES
        add_lanes(&a, &c, form)
        add_lanes(&b, &d, form)
    else:
        while i + 2 * LANES <= run.count:
            series_step(&a, &run, i, LANES, inverse, shift, form)
            series_step(&b, &run, i + LANES, LANES, inverse, shift, form)
            i += 2 * LANES
    add_lanes(&a, &b, form)
    while i < run.count:
        series_step(&a, &run, i, run.count - i, inverse, shift, MASKED if form == PLAIN else form)
        i += LANES
    fold_lanes(&a, run.count, form, sums)


cdef void sum_series(const Run* run, Frame* frame, Sums* sums) noexcept nogil:
    """Sums a block, as often as it takes to find a frame that suits it."""
    cdef int attempt = 0
    while attempt == 0 or refit(frame, sums, attempt):
        if run.form == PLAIN and frame.scale == 1:
            sum_series_as(run[0], frame, sums, PLAIN)
        elif run.form <= MASKED:
            sum_series_as(run[0], frame, sums, MASKED)
        elif run.form == HIGHER:
            sum_series_as(run[0], frame, sums, HIGHER)
        else:
            sum_series_as(run[0], frame, sums, WEIGHTED)
        attempt += 1


cdef void probe(Run run, Frame* frame) noexcept nogil:
    """Takes a pivot from the start of a long first block, which then seldom needs summing twice."""
    cdef Sums sums
    if run.count >= 8 * PROBE_VALUES:
        run.count = PROBE_VALUES
        sum_series(&run, frame, &sums)


cdef void merge_summary(Summary* total, const Summary* part) noexcept nogil:
    merge(total, part)


cdef inline void take_block(Summary* total, const Sums* sums, Frame* frame, double weight_unit,
                            bint last) noexcept nogil:
    cdef Summary part
    if total.count == 0:
        centre_sums(sums, frame, weight_unit, total)
    else:
        centre_sums(sums, frame, weight_unit, &part)
        merge_summary(total, &part)
    if not last:
        follow(frame, sums)


cdef void summarise_values(const double* values, const double* weights, int64_t count, Options options,
                           Summary* total) noexcept nogil:
    cdef double buffer[SERIES_BLOCK]
    cdef Run run = Run(NULL, NULL, NULL, 0, form_for(options, weights != NULL), options.omit, NULL, 8)
    cdef double unit = 1
    cdef int64_t done = 0
    cdef Frame frame
    cdef Sums sums
    reset(&frame)
    while done < count:
        run.x, run.count = values + done, min(count - done, SERIES_BLOCK)
        run.ahead = <const char*>(run.x + <int>PREFETCH_VALUES)
        if weights:
            run.weights = in_weight_units(weights + done, run.count, buffer, &unit)
        if done == 0:
            probe(run, &frame)
        sum_series(&run, &frame, &sums)
        done += run.count
        take_block(total, &sums, &frame, unit, done == count)


cdef inline const double* load_from_origin(const Matrix* matrix, int64_t column, int64_t row, int64_t rows,
                                           const Frame* frame, double* buffer) noexcept nogil:
    if frame.origin == 0:
        return load_series(matrix, column, row, rows, buffer)
    load_block(matrix, block_of(row, rows, column, 1), &frame.origin, buffer, 1, 1)
    return buffer


cdef inline bint told_to_stop(int64_t rows_done) noexcept nogil:
    return rows_done % (BLOCKS_PER_POLL * SERIES_BLOCK) == 0 and cancelled()


cdef void summarise_series(const Matrix* matrix, int64_t column, const Matrix* weights, int64_t first_row,
                           int64_t rows, Options options, Summary* total) noexcept nogil:
    cdef f64v buffers[2][SERIES_VECTORS]
    cdef Run run = Run(NULL, NULL, NULL, 0, form_for(options, weights != NULL), options.omit, NULL, 8)
    cdef bint wide = holds_wide_integers(matrix, column)
    cdef int64_t row = first_row, stop = first_row + rows
    cdef double unit
    cdef Frame frame
    cdef Sums sums
    # Merging blocks in groups shortens the chain of roundings that a large early value lengthens.
    cdef Summary group
    group.count = 0
    reset(&frame)
    while row < stop:
        run.count = min(stop - row, SERIES_BLOCK)
        run.weights = load_weights(weights, column, row, run.count, <double*>buffers[1], &unit)
        run.x = load_from_origin(matrix, column, row, run.count, &frame, <double*>buffers[0])
        run.ahead, run.ahead_step = <const char*>NULL, 8
        if run.x == <double*>buffers[0]:
            # Converted values are in cache already, so the next block to convert is fetched.
            run.ahead = stored_cell(matrix, row + run.count, column, &run.ahead_step)
        if run.ahead == NULL:
            run.ahead = <const char*>(run.x + <int>PREFETCH_VALUES)
        if row == first_row:
            probe(run, &frame)
        sum_series(&run, &frame, &sums)
        if wide and move_origin(&frame, &sums):
            continue
        row += run.count
        take_block(&group, &sums, &frame, unit, row == stop)
        if row == stop or (row - first_row) % (BLOCKS_PER_GROUP * SERIES_BLOCK) == 0:
            merge_summary(total, &group)
            group.count = 0
        if told_to_stop(row - first_row):
            return


cdef struct PairLanes:
    Lanes x, y
    f64v products


cdef inline void pair_step(PairLanes* a, const Run* run, int64_t i, int64_t count, const f64v* inverse,
                           const f64v* shift, Form form) noexcept nogil:
    cdef f64v x = load_first(run.x + i, count), y = load_first(run.y + i, count)
    cdef f64v w = load_first(run.weights + i, count) if form == WEIGHTED else x
    cdef mask nan_counts = first_lanes(0 if run.omit else LANES)
    cdef mask keep = kept(x, w, nan_counts, form) & kept(y, w, nan_counts, MASKED) & first_lanes(count)
    prefetch(run.x + i + PREFETCH_VALUES)
    prefetch(run.y + i + PREFETCH_VALUES)
    x = accumulate(&a.x, x, w, keep, inverse[0], shift[0], form)
    y = accumulate(&a.y, y, w, keep, inverse[1], shift[1], form)
    a.products = mul_add(w * x if form == WEIGHTED else x, y, a.products)


cdef inline double sum_pair_as(Run run, const Frame* frames, Sums* sums, Form form) noexcept nogil:
    cdef f64v[2] inverse = [splat(1 / frames[0].scale), splat(1 / frames[1].scale)]
    cdef f64v[2] shift = [splat(-frames[0].pivot), splat(-frames[1].pivot)]
    cdef PairLanes a, b
    cdef int64_t i = 0
    clear_lanes(&a.x)
    a.y, a.products = a.x, splat(0)
    b = a
    if form != WEIGHTED:
        while i + 2 * LANES <= run.count:
            pair_step(&a, &run, i, LANES, inverse, shift, form)
            pair_step(&b, &run, i + LANES, LANES, inverse, shift, form)
            i += 2 * LANES
        add_lanes(&a.x, &b.x, form)
        add_lanes(&a.y, &b.y, form)
        a.products += b.products
    while i < run.count:
        pair_step(&a, &run, i, run.count - i, inverse, shift, MASKED if form == PLAIN else form)
        i += LANES
    fold_lanes(&a.x, run.count, form, &sums[0])
    fold_lanes(&a.y, run.count, form, &sums[1])
    return sum_lanes(a.products)


cdef double sum_pair(const Run* run, Frame* frames, Sums* sums) noexcept nogil:
    """As sum_series, for both columns. Returns the sum of products."""
    cdef int attempt = 0
    cdef double products = 0
    while attempt == 0 or refit(&frames[0], &sums[0], attempt) | refit(&frames[1], &sums[1], attempt):
        if run.form == PLAIN and frames[0].scale == 1 and frames[1].scale == 1:
            products = sum_pair_as(run[0], frames, sums, PLAIN)
        elif run.form <= MASKED:
            products = sum_pair_as(run[0], frames, sums, MASKED)
        else:
            products = sum_pair_as(run[0], frames, sums, WEIGHTED)
        attempt += 1
    return products


cdef void merge_pair_summary(Pair* total, const Pair* part) noexcept nogil:
    merge_pair(total, part)


cdef void summarise_two_series(const Matrix* matrix, int64_t x, int64_t y, const Matrix* weights,
                               int64_t first_row, int64_t rows, bint omit, Pair* total) noexcept nogil:
    cdef f64v buffers[3][SERIES_VECTORS]
    cdef Run run = Run(NULL, NULL, NULL, 0, form_for(Options(omit, False), weights != NULL), omit, NULL, 8)
    cdef int64_t row = first_row, stop = first_row + rows
    cdef double unit, products
    cdef Frame frames[2]
    cdef Sums sums[2]
    cdef Pair part
    reset(&frames[0])
    reset(&frames[1])
    while row < stop:
        run.count = min(stop - row, SERIES_BLOCK)
        run.weights = load_weights(weights, 0, row, run.count, <double*>buffers[2], &unit)
        run.x = load_from_origin(matrix, x, row, run.count, &frames[0], <double*>buffers[0])
        run.y = load_from_origin(matrix, y, row, run.count, &frames[1], <double*>buffers[1])
        products = sum_pair(&run, frames, sums)
        if ((holds_wide_integers(matrix, x) and move_origin(&frames[0], &sums[0]))
                | (holds_wide_integers(matrix, y) and move_origin(&frames[1], &sums[1]))):
            continue
        centre_sums(&sums[0], &frames[0], unit, &part.x)
        centre_sums(&sums[1], &frames[1], unit, &part.y)
        part.comoment = centre_products(products, &sums[0], &sums[1])
        merge_pair_summary(total, &part)
        follow(&frames[0], &sums[0])
        follow(&frames[1], &sums[1])
        row += run.count
        if told_to_stop(row - first_row):
            return
