# Divergences, in two passes: the totals, and then the terms.
# Every outcome's term is of one sign, and its parts are at most a few times as large, so no sum cancels.

cdef extern from * nogil:
    const double SHRINK "0x1p-64"  # no sum of shrunk values overflows

cdef enum:
    P_SUM, P_SHRUNK, Q_SUM, Q_SHRUNK

cdef enum:
    TERMS, GAP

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


cdef inline bint add_plain_totals(const Strip* strip, Tally* tally) noexcept nogil:
    """Adds nothing and is false, unless all weights are present and in range, and their sums finite."""
    cdef f64v lowest = splat(0.0), p_sum = lowest, q_sum = lowest, x, y
    cdef int64_t i
    for i in range(strip.count):
        fetch_ahead(strip, i)
        x, y = read(strip, strip.p, i), read(strip, strip.q, i)
        lowest, p_sum, q_sum = minimum(minimum(x, y), lowest), p_sum + x, q_sum + y
    if any_lane(less(lowest, splat(0.0)) | ~less(p_sum + q_sum, splat(INFINITY))):
        return False
    tally.sums[P_SUM] += p_sum
    tally.sums[P_SHRUNK] += p_sum * SHRINK
    tally.sums[Q_SUM] += q_sum
    tally.sums[Q_SHRUNK] += q_sum * SHRINK
    return True


cdef bint add_totals(Strip strip, Tally* tally) noexcept nogil:
    if add_plain_totals(&strip, tally):
        return True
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
    if measure == KULLBACK_LEIBLER:
        add_divergence(strip, scales, tally, False)
    else:
        add_divergence(strip, scales, tally, True)


cdef inline f64v divergence_in_nats(Measure measure, const Tally* tally, const Scales* scales) noexcept nogil:
    cdef const f64v* sums = &tally.sums[0]
    # The totals were rounded, so the two sides differ in mass by the sum of the gaps. That adds the excess.
    cdef f64v total = scales.p_total * scales.q_total, excess = sums[GAP] * sums[GAP] / total
    if measure == KULLBACK_LEIBLER:
        return maximum(splat(0.0), (sums[TERMS] - 0.5 * excess) / total)
    return minimum(splat(M_LN2), maximum(splat(0.0), (0.5 * sums[TERMS] - 0.125 * excess) / total))
