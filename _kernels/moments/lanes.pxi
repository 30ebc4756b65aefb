# The step that every loop shares: one vector of values added to a vector of power sums.

# Each form does the work of those before it, and is compiled apart so that it pays for no more.
cdef enum Form:
    PLAIN     # every value counts, and the scale is 1
    MASKED    # some may be omitted
    HIGHER    # third and fourth powers
    WEIGHTED

# The fields of Sums, a lane each.
cdef struct Lanes:
    f64v count, weight, squares, pairs
    f64v s1, s2, s3, s4
    f64v lowest, highest


cdef inline Form form_for(Options options, bint weighted) noexcept nogil:
    return WEIGHTED if weighted else HIGHER if options.higher else MASKED if options.omit else PLAIN


cdef inline void clear_lanes(Lanes* a) noexcept nogil:
    cdef f64v zero = splat(0)
    a.count, a.weight, a.squares, a.pairs = zero, zero, zero, zero
    a.s1, a.s2, a.s3, a.s4 = zero, zero, zero, zero
    a.lowest, a.highest = splat(INFINITY), splat(-INFINITY)


cdef inline mask kept(f64v x, f64v w, mask nan_counts, Form form) noexcept nogil:
    cdef mask keep = equal(x, x) | nan_counts
    return keep & less(splat(0), w) if form == WEIGHTED else keep


cdef inline f64v accumulate(Lanes* a, f64v x, f64v w, mask keep, f64v inverse, f64v shift,
                            Form form) noexcept nogil:
    """Adds the kept lanes, and returns their deviations x * inverse + shift."""
    cdef f64v zero = splat(0), d = x + shift if form == PLAIN else mul_add(x, inverse, shift), wd, wdd
    if form != PLAIN:
        d = select(keep, d, zero)
        x = select(keep, x, splat(NAN))
        a.count += select(keep, splat(1), zero)
    a.lowest, a.highest = minimum(x, a.lowest), maximum(x, a.highest)
    wd = d
    if form == WEIGHTED:
        w = select(keep, w, zero)
        a.pairs = mul_add(w, a.weight, a.pairs)
        a.squares = mul_add(w, w, a.squares)
        a.weight += w
        wd = w * d
    a.s1 += wd
    a.s2 = mul_add(wd, d, a.s2)
    if form >= HIGHER:
        wdd = wd * d
        a.s3 = mul_add(wdd, d, a.s3)
        a.s4 = mul_add(wdd, d * d, a.s4)
    return d


cdef inline void add_lanes(Lanes* a, const Lanes* b, Form form) noexcept nogil:
    a.lowest, a.highest = minimum(a.lowest, b.lowest), maximum(a.highest, b.highest)
    a.s1 += b.s1
    a.s2 += b.s2
    if form != PLAIN:
        a.count += b.count
    if form >= HIGHER:
        a.s3 += b.s3
        a.s4 += b.s4
    if form == WEIGHTED:
        a.pairs += mul_add(a.weight, b.weight, b.pairs)
        a.squares += b.squares
        a.weight += b.weight


cdef inline void fill_implied(Sums* sums, int64_t rows, Form form) noexcept nogil:
    """Sets the sums that a form does not accumulate."""
    if form == PLAIN:
        sums.count = rows
    if form < HIGHER:
        sums.s3 = sums.s4 = NAN
    if form != WEIGHTED:
        sums.weight = sums.squares = sums.count
        sums.pairs = 0.5 * sums.count * (sums.count - 1)


cdef inline void fold_lanes(const Lanes* a, int64_t rows, Form form, Sums* sums) noexcept nogil:
    """The sums of a column that was spread over all lanes."""
    cdef double weights[LANES]
    cdef int i
    sums.count, sums.s1, sums.s2 = sum_lanes(a.count), sum_lanes(a.s1), sum_lanes(a.s2)
    sums.s3, sums.s4 = sum_lanes(a.s3), sum_lanes(a.s4)
    sums.lowest, sums.highest = min_lanes(a.lowest), max_lanes(a.highest)
    if form == WEIGHTED:
        sums.weight, sums.squares, sums.pairs = 0, sum_lanes(a.squares), sum_lanes(a.pairs)
        store(weights, a.weight)
        for i in range(LANES):
            sums.pairs += sums.weight * weights[i]
            sums.weight += weights[i]
    fill_implied(sums, rows, form)


cdef inline void take_lane(const Lanes* a, int i, int64_t rows, Form form, Sums* sums) noexcept nogil:
    """The sums of a column that had one lane."""
    cdef size_t field
    for field in range(sizeof(Sums) // sizeof(double)):
        (<double*>sums)[field] = (<const double*>a)[field * LANES + i]
    fill_implied(sums, rows, form)


cdef const double* in_weight_units(const double* weights, int64_t count, double* buffer,
                                   double* unit) noexcept nogil:
    cdef f64v heaviest = splat(0)
    cdef int64_t i = 0
    while i < count:
        heaviest = maximum(load_first(weights + i, count - i), heaviest)
        i += LANES
    unit[0] = weight_unit_for(max_lanes(heaviest))
    if unit[0] == 1:
        return weights
    for i in range(count):
        buffer[i] = weights[i] / unit[0]
    return buffer


cdef inline const double* load_weights(const Matrix* weights, int64_t column, int64_t first_row, int64_t rows,
                                       double* buffer, double* unit) noexcept nogil:
    unit[0] = 1
    if weights == NULL:
        return NULL
    column = column if weights.columns > 1 else 0
    return in_weight_units(load_series(weights, column, first_row, rows, buffer), rows, buffer, unit)
