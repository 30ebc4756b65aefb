# The arithmetic, on strips of vectors. A lane holds one distribution, or a share of one.
# Every outcome's term is of one sign, and its parts are at most a few times as large, so no sum cancels.

cdef extern from * nogil:
    const double SHRINK "0x1p-64"  # no sum of shrunk values overflows
    const double FLOOR "0x1p-1021"  # still normal when halved

# Input that is read next, to be fetched during the arithmetic: `step` bytes for each vector.
cdef struct Ahead:
    const char* data
    int64_t step

cdef struct Strip:
    const double* p
    const double* q
    Ahead p_ahead, q_ahead
    int64_t step         # values from one vector to the next
    int64_t count, full  # vectors in all, and those before the first short one
    int64_t short_lanes
    bint shared          # all lanes belong to one distribution
    bint omit_missing

# What a pass adds up. Only entropy has a peak.
cdef struct Tally:
    f64v peak
    f64v sums[4]

cdef enum:
    TIES, REST, SURPRISE

cdef enum:
    P_SUM, P_SHRUNK, Q_SUM, Q_SHRUNK

cdef enum:
    TERMS, GAP, MINOR_Q, MAJOR_P

# Powers of two that bring each distribution's total near 1, and the totals after scaling.
cdef struct Scales:
    f64v p, q, p_total, q_total

# Each logarithm ends in weight * atanh_series(square), which depends on a division. These wait for LAG
# vectors, so that the processor has an earlier series to work on while it divides.
cdef struct Pending:
    f64v weights[LAG]
    f64v squares[LAG]


cdef inline f64v defer(Pending* pending, int64_t i, f64v weight, f64v square, f64v total) noexcept nogil:
    """Queues series number i, and returns the total plus the series that it displaces."""
    cdef int64_t slot = i & (LAG - 1)
    if i >= LAG:
        total = mul_add(pending.weights[slot], atanh_series(pending.squares[slot]), total)
    pending.weights[slot], pending.squares[slot] = weight, square
    return total


cdef inline f64v settle(const Pending* pending, int64_t count, f64v total) noexcept nogil:
    cdef int64_t slot
    for slot in range(min(count, LAG)):
        total = mul_add(pending.weights[slot], atanh_series(pending.squares[slot]), total)
    return total


cdef inline f64v read(const Strip* strip, const double* values, int64_t i) noexcept nogil:
    values += i * strip.step
    return load(values) if i < strip.full else load_first(values, strip.short_lanes)


cdef inline void fetch_ahead(const Strip* strip, int64_t i) noexcept nogil:
    prefetch(strip.p_ahead.data + i * strip.p_ahead.step)
    prefetch(strip.q_ahead.data + i * strip.q_ahead.step)


cdef inline void read_pair(const Strip* strip, int64_t i, f64v* x, f64v* y) noexcept nogil:
    cdef mask missing
    x[0], y[0] = read(strip, strip.p, i), read(strip, strip.q, i)
    if strip.omit_missing:
        missing = is_nan(x[0]) | is_nan(y[0])
        x[0], y[0] = select(missing, splat(0.0), x[0]), select(missing, splat(0.0), y[0])


cdef inline bint within_range(f64v lowest, f64v highest) noexcept nogil:
    return not any_lane(less(lowest, splat(0.0)) | less(splat(DBL_MAX), highest))


cdef inline f64v one_if_zero(f64v x) noexcept nogil:
    return select(equal(x, splat(0.0)), splat(1.0), x)


cdef inline f64v unit_scale(f64v x) noexcept nogil:
    """A power of two that brings x within a few orders of magnitude of 1."""
    x = minimum(maximum(x, splat(1e-300)), splat(1e300))
    return from_bits((splat_bits(0x7FE) - (to_bits(x) >> 52)) << 52)


cdef inline void raise_peak(Tally* tally, f64v peak) noexcept nogil:
    """Restates an entropy tally relative to a peak that is no lower than its own."""
    cdef f64v mass = tally.sums[TIES] + tally.sums[REST], ratio
    cdef mask rose = less(tally.peak, peak) & less(splat(0.0), mass)
    if any_lane(rose):
        ratio = select(rose, tally.peak / peak, splat(1.0))
        tally.sums[SURPRISE] = ratio * (tally.sums[SURPRISE] - mass * vector_log(one_if_zero(ratio)))
        tally.sums[REST] = select(rose, ratio * mass, tally.sums[REST])
        tally.sums[TIES] = select(rose, splat(0.0), tally.sums[TIES])
    tally.peak = peak


cdef bint add_entropy(Strip strip, Tally* tally) noexcept nogil:
    """For y = p / max(p): the count of y = 1, the sum of the other y, and the sum of -y log y."""
    cdef f64v lowest = splat(0.0), highest = tally.peak, peak, x, y
    cdef f64v ties = splat(0.0), rest = splat(0.0), halvings = splat(0.0), leading = splat(0.0)
    cdef f64v series = splat(0.0), exponent = lowest, scale, inverse, m, s
    cdef Pending pending
    cdef mask top
    cdef int64_t i
    for i in range(strip.count):
        x = read(&strip, strip.p, i)
        lowest, highest = minimum(x, lowest), maximum(x, highest)
    raise_peak(tally, splat(max_lanes(highest)) if strip.shared else highest)
    peak = one_if_zero(tally.peak)
    scale = unit_scale(peak)
    inverse = splat(1.0) / (peak * scale)
    for i in range(strip.count):
        prefetch(strip.p_ahead.data + i * strip.p_ahead.step)
        x = read(&strip, strip.p, i)
        top = equal(x, peak)
        y = select(top, splat(0.0), x * scale * inverse)
        if strip.omit_missing:
            y = maximum(y, splat(0.0))
        ties, rest = select(top, ties + 1.0, ties), rest + y
        m = split_exponent(one_if_zero(y), &exponent)
        s = (m - 1.0) / (m + 1.0)
        # log y = exponent log 2 + 2 atanh(s)
        halvings, leading = mul_add(y, exponent, halvings), leading + y * s
        series = defer(&pending, i, (y * s) * (s * s), s * s, series)
    series = settle(&pending, strip.count, series)
    tally.sums[TIES] += ties
    tally.sums[REST] += rest
    tally.sums[SURPRISE] -= mul_add(halvings, splat(M_LN2), 2.0 * leading + series)
    return within_range(lowest, highest)


cdef bint add_totals(Strip strip, Tally* tally) noexcept nogil:
    cdef f64v lowest = splat(0.0), highest = lowest, x = lowest, y = lowest
    cdef f64v p_sum = lowest, q_sum = lowest, p_shrunk = lowest, q_shrunk = lowest
    cdef int64_t i
    for i in range(strip.count):
        fetch_ahead(&strip, i)
        read_pair(&strip, i, &x, &y)
        # A NaN beside a bad value must not hide it.
        lowest = minimum(minimum(x, minimum(y, splat(0.0))), lowest)
        highest = maximum(maximum(x, maximum(y, splat(0.0))), highest)
        p_sum, p_shrunk = p_sum + x, mul_add(x, splat(SHRINK), p_shrunk)
        q_sum, q_shrunk = q_sum + y, mul_add(y, splat(SHRINK), q_shrunk)
    tally.sums[P_SUM] += p_sum
    tally.sums[P_SHRUNK] += p_shrunk
    tally.sums[Q_SUM] += q_sum
    tally.sums[Q_SHRUNK] += q_shrunk
    return within_range(lowest, highest)


cdef inline f64v scale_total(f64v total, f64v shrunk, f64v* scale) noexcept nogil:
    scale[0] = unit_scale(total)
    total = select(less(total, splat(INFINITY)), total * scale[0], shrunk * (scale[0] * (1 / SHRINK)))
    return select(equal(total, splat(0.0)), splat(NAN), total)


cdef void set_scales(const Tally* totals, Scales* scales) noexcept nogil:
    scales.p_total = scale_total(totals.sums[P_SUM], totals.sums[P_SHRUNK], &scales.p)
    scales.q_total = scale_total(totals.sums[Q_SUM], totals.sums[Q_SHRUNK], &scales.q)


cdef inline mask vanishing(f64v x, f64v scaled_y) noexcept nogil:
    """Outcomes that occur, but whose q is so small that a quotient with it may leave the range of floats."""
    return less(splat(0.0), x) & less(scaled_y, splat(1e-250))


cdef f64v log_of_share(f64v weight, f64v scale, f64v total) noexcept nogil:
    return vector_log(weight) + (vector_log(scale) - vector_log(total))


cdef void add_cross_entropy(Strip strip, const Scales* scales, Tally* tally) noexcept nogil:
    """The sum of -p log q. An outcome with q over 0.6 is set aside: its log q is log1p(-sum of other q)."""
    cdef f64v terms = splat(0.0), minor_q = terms, major_p = terms, series = terms, x = terms, y = terms
    cdef f64v inverse_total = splat(1.0) / scales.q_total, exponent = terms, a, share, term, m, s
    cdef Pending pending
    cdef mask major, rare
    cdef int64_t i
    for i in range(strip.count):
        fetch_ahead(&strip, i)
        read_pair(&strip, i, &x, &y)
        a, share = x * scales.p, y * scales.q * inverse_total
        major, rare = less(splat(0.6), share), vanishing(x, share)
        m = split_exponent(select(major | rare, splat(1.0), one_if_zero(share)), &exponent)
        s = (m - 1.0) / (m + 1.0)
        term = a * mul_add(exponent, splat(M_LN2), s + s)
        if any_lane(rare):
            term = select(rare, a * log_of_share(y, scales.q, scales.q_total), term)
            term = select(rare & equal(y, splat(0.0)), splat(-INFINITY), term)
        terms, series = terms + term, defer(&pending, i, (a * s) * (s * s), s * s, series)
        minor_q = select(major, minor_q, minor_q + share)
        major_p = select(major, major_p + a, major_p)
    tally.sums[TERMS] -= terms + settle(&pending, strip.count, series)
    tally.sums[MINOR_Q] += minor_q
    tally.sums[MAJOR_P] += major_p


cdef inline f64v deviance(f64v a, f64v b, f64v gap, f64v* weight, f64v* square) noexcept nogil:
    """a log(a / b) - a + b, less weight * atanh_series(square); given an accurate gap = a - b."""
    cdef f64v top = maximum(a, splat(FLOOR)), bottom = maximum(b, splat(FLOOR))
    # A float's bits are a rough logarithm. Their rounded difference is a k with a / (2^k b) in [2/3, 3/2].
    cdef u64v biased = (to_bits(top) - to_bits(bottom) + splat_bits(0x8008ULL << 48)) >> 52
    cdef f64v k = from_bits(biased | to_bits(splat(2.0**52))) - (2.0**52 + 2048)
    bottom = from_bits(to_bits(bottom) + ((biased - splat_bits(2048)) << 52))
    cdef mask near = equal(k, splat(0.0))
    # log(a / b) = k log 2 + 2 atanh(u). If k is 0, the first term of a times that, less the gap, is u gap
    # (Loader, 2000).
    cdef f64v u = select(near, gap, top - bottom) / (top + bottom)
    weight[0], square[0] = (a * u) * (u * u), u * u
    return select(near, u * gap, mul_add(a, mul_add(k, splat(M_LN2), u + u), -gap))


cdef inline void add_divergence(Strip strip, const Scales* scales, Tally* tally,
                                bint symmetric) noexcept nogil:
    """Sums deviances. Each side is multiplied by the other's total, which, unlike dividing, can be exact."""
    cdef f64v terms = splat(0.0), gaps = terms, x = terms, y = terms, p, q, a, b, gap, middle, term, log_ratio
    cdef f64v series = terms, weight = terms, square = terms
    cdef Pending pending
    cdef mask rare, lost
    cdef int64_t i
    for i in range(strip.count):
        fetch_ahead(&strip, i)
        read_pair(&strip, i, &x, &y)
        p, q = x * scales.p, y * scales.q
        a, b = p * scales.q_total, q * scales.p_total
        gap = (a - b) + (product_error(p, scales.q_total, a) - product_error(q, scales.p_total, b))
        if symmetric:
            middle = (a + b) * 0.5
            term = deviance(a, middle, gap * 0.5, &weight, &square)
            series = defer(&pending, 2 * i, weight, square, series)
            term = term + deviance(b, middle, gap * -0.5, &weight, &square)
            series = defer(&pending, 2 * i + 1, weight, square, series)
        else:
            term = deviance(a, b, gap, &weight, &square)
            rare = vanishing(x, b)
            if any_lane(rare):
                log_ratio = (log_of_share(x, scales.p, scales.p_total)
                             - log_of_share(y, scales.q, scales.q_total))
                lost = rare & less(b, splat(FLOOR))
                term = select(lost, mul_add(a, log_ratio, -gap), term)
                weight = select(lost, splat(0.0), weight)
                term = select(rare & equal(y, splat(0.0)), splat(INFINITY), term)
            series = defer(&pending, i, weight, square, series)
        terms, gaps = terms + term, gaps + gap
    tally.sums[TERMS] += terms + settle(&pending, strip.count << symmetric, series)
    tally.sums[GAP] += gaps


cdef void add_terms(Measure measure, Strip strip, const Scales* scales, Tally* tally) noexcept nogil:
    if measure == CROSS_ENTROPY:
        add_cross_entropy(strip, scales, tally)
    elif measure == KULLBACK_LEIBLER:
        add_divergence(strip, scales, tally, False)
    else:
        add_divergence(strip, scales, tally, True)


cdef void merge(Tally* tally, Tally* other) noexcept nogil:
    cdef int k
    raise_peak(tally, maximum(tally.peak, other.peak))
    raise_peak(other, tally.peak)
    for k in range(4):
        tally.sums[k] += other.sums[k]


cdef void join_lanes(Tally* tally) noexcept nogil:
    cdef int k
    for k in range(4):
        tally.sums[k] = splat(sum_lanes(tally.sums[k]))


cdef f64v in_nats(Measure measure, const Tally* tally, const Scales* scales) noexcept nogil:
    cdef const f64v* sums = &tally.sums[0]
    cdef f64v total, excess, value
    if measure == ENTROPY:
        return vector_log1p((sums[TIES] - 1.0) + sums[REST]) + sums[SURPRISE] / (sums[TIES] + sums[REST])
    total = scales.p_total * scales.q_total
    if measure == CROSS_ENTROPY:
        value = sums[TERMS] - sums[MAJOR_P] * vector_log1p(-minimum(splat(0.5), sums[MINOR_Q]))
        return select(is_nan(total), total, value / scales.p_total)
    # The totals were rounded, so the two sides differ in mass by the sum of the gaps. That adds the excess.
    excess = sums[GAP] * sums[GAP] / total
    if measure == KULLBACK_LEIBLER:
        return maximum(splat(0.0), (sums[TERMS] - 0.5 * excess) / total)
    return minimum(splat(M_LN2), maximum(splat(0.0), (0.5 * sums[TERMS] - 0.125 * excess) / total))
