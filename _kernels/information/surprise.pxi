# Entropy and cross-entropy, in one pass. With y = q / max(q), where entropy has q = p, both are
# log(sum of y) plus the mean of -log y under p, and neither part is negative. A y of 1 is counted apart.
# Any other outcome has at most half of q, so absolute accuracy in its log y is relative accuracy in its term.

# The count of y = 1, the sum of the other y, the sum of -p log y, and for cross-entropy the sum of p.
# Entropy has p in units of its peak, and cross-entropy in those of `mass_scale`.
cdef enum:
    TIES, REST, SURPRISE, MASS

# The running sums of a strip, and what it is measured against.
cdef struct Surprise:
    f64v ties, rest, bits, mass
    f64v peak, inverse, mass_scale, peak_exponent, peak_log


cdef inline f64v mass_scale(f64v p_peak) noexcept nogil:
    return unit_scale(p_peak) * 2.0 ** 20


cdef inline f64v log_of_ratio(f64v top, f64v bottom) noexcept nogil:
    """Right where the quotient is out of range."""
    cdef f64v high = top, low = top, ratio = split_exponent(top, &high) / split_exponent(bottom, &low)
    return mul_add(high - low, splat(M_LN2), vector_log(ratio))


cdef void restate(Measure measure, Tally* tally, f64v peak, f64v p_peak) noexcept nogil:
    cdef f64v* sums = &tally.sums[0]
    cdef f64v one = splat(1.0), total = sums[TIES] + sums[REST], shrink
    cdef mask rose = less(tally.peak, peak) & less(splat(0.0), tally.peak)
    cdef f64v ratio = select(rose, tally.peak / peak, one)
    cdef f64v rise = log_of_ratio(select(rose, peak, one), select(rose, tally.peak, one))
    if measure == ENTROPY:
        sums[SURPRISE] = ratio * mul_add(total, rise, sums[SURPRISE])
    else:
        shrink = mass_scale(p_peak) / mass_scale(tally.p_peak)
        sums[SURPRISE] = mul_add(sums[MASS], rise, sums[SURPRISE])
        sums[SURPRISE] *= select(less(sums[SURPRISE], splat(INFINITY)), shrink, one)
        sums[MASS] *= shrink
    sums[REST] = select(rose, ratio * total, sums[REST])
    sums[TIES] = select(rose, splat(0.0), sums[TIES])


cdef inline void raise_peaks(Measure measure, Tally* tally, f64v peak, f64v p_peak) noexcept nogil:
    """Restates a tally relative to peaks that are no lower than its own."""
    if any_lane((less(tally.peak, peak) | less(tally.p_peak, p_peak))
                & less(splat(0.0), tally.peak + tally.p_peak)):
        restate(measure, tally, peak, p_peak)
    tally.peak, tally.p_peak = peak, p_peak


cdef inline void read_weights(const Strip* strip, int64_t i, bint cross, bint plain, f64v* p,
                              f64v* q) noexcept nogil:
    """A plain vector is a full one, with nothing to omit."""
    if plain:
        p[0] = load(strip.p + i * strip.step)
        q[0] = load(strip.q + i * strip.step) if cross else p[0]
    elif cross:
        read_pair(strip, i, p, q)
    else:
        p[0] = read(strip, strip.p, i)
        p[0] = q[0] = select(is_nan(p[0]), splat(0.0), p[0]) if strip.omit_missing else p[0]


cdef inline bint find_peaks(const Strip* strip, Tally* tally, bint cross) noexcept nogil:
    """False if a weight is out of range."""
    cdef f64v[2] lowest = [splat(0.0), splat(0.0)], high = [tally.peak, tally.peak]
    cdef f64v[2] p_high = [tally.p_peak, tally.p_peak]
    cdef f64v p = tally.peak, q = p
    cdef int64_t i = 0, plain = 0 if strip.omit_missing else strip.full
    cdef int k
    while i + 2 <= plain:
        for k in range(2):
            read_weights(strip, i + k, cross, True, &p, &q)
            lowest[k], high[k] = minimum(q, lowest[k]), maximum(q, high[k])
            if cross:
                lowest[k], p_high[k] = minimum(p, lowest[k]), maximum(p, p_high[k])
        i += 2
    for i in range(i, strip.count):
        read_weights(strip, i, cross, False, &p, &q)
        lowest[0], high[0] = minimum(q, lowest[0]), maximum(q, high[0])
        if cross:
            lowest[1], p_high[0] = minimum(p, lowest[1]), maximum(p, p_high[0])
    p, q = maximum(p_high[0], p_high[1]), maximum(high[0], high[1])
    if strip.shared:
        p, q = splat(max_lanes(p)) if cross else p, splat(max_lanes(q))
    raise_peaks(CROSS_ENTROPY if cross else ENTROPY, tally, q, p)
    return within_range(minimum(lowest[0], lowest[1]), maximum(p, q))


cdef inline void add_vectors(const Strip* strip, int64_t i, int count, bint cross, bint plain, f64v scale,
                             Surprise* a) noexcept nogil:
    cdef f64v[LOGS_AT_ONCE] weights, fractions, logs
    cdef mask counts[LOGS_AT_ONCE]
    cdef f64v zero = splat(0.0), p = zero, q = zero, y
    cdef mask top
    cdef int k
    for k in range(count):
        prefetch(strip.p_ahead.data + (i + k) * strip.p_ahead.step)
        read_weights(strip, i + k, cross, plain, &p, &q)
        top = equal(q, a.peak)
        y = select(top, zero, (q if plain else q * scale) * a.inverse)
        a.ties, a.rest = select(top, a.ties + 1.0, a.ties), a.rest + y
        if cross:
            prefetch(strip.q_ahead.data + (i + k) * strip.q_ahead.step)
            # A p that underflows must still make the sum infinite where q is 0.
            weights[k], counts[k] = mul_add(p, a.mass_scale, splat(FLOOR)), less(zero, p) & ~top
            fractions[k] = split_for_log(q, &logs[k])
            logs[k], a.mass = (logs[k] - a.peak_exponent) - a.peak_log, a.mass + weights[k]
        else:
            weights[k], fractions[k] = y, split_for_log(y if LANES == 8 else one_if_zero(y), &logs[k])
            logs[k] = maximum(logs[k], splat(-1100.0)) if LANES == 8 else logs[k]
    add_binary_logs(fractions, logs, count)
    for k in range(count):
        y = mul_add(weights[k], logs[k], a.bits)
        a.bits = select(counts[k], y, a.bits) if cross else y


cdef inline bint add_surprise(Strip strip, Tally* tally, bint cross) noexcept nogil:
    cdef bint valid = find_peaks(&strip, tally, cross)
    cdef f64v zero = splat(0.0), peak = one_if_zero(tally.peak), scale = splat(1.0), fraction
    cdef Surprise a = Surprise(zero, zero, zero, zero, peak, zero, mass_scale(tally.p_peak), zero, zero)
    cdef int64_t i = 0, plain = 0 if strip.omit_missing else strip.full
    if any_lane(less(peak, splat(1e-300)) | less(splat(1e300), peak)):
        scale, plain = unit_scale(peak), 0
    a.inverse = splat(1.0) / (peak * scale)
    if cross:
        fraction = split_for_log(peak, &a.peak_exponent)
        add_binary_logs(&fraction, &a.peak_log, 1)
    while i + LOGS_AT_ONCE <= plain:
        add_vectors(&strip, i, LOGS_AT_ONCE, cross, True, scale, &a)
        i += LOGS_AT_ONCE
    while i + 2 <= strip.count:
        add_vectors(&strip, i, 2, cross, False, scale, &a)
        i += 2
    if i < strip.count:
        add_vectors(&strip, i, 1, cross, False, scale, &a)
    tally.sums[TIES] += a.ties
    tally.sums[REST] += a.rest
    tally.sums[SURPRISE] -= a.bits * M_LN2
    if cross:
        tally.sums[MASS] += a.mass
    return valid


cdef bint add_entropy(Strip strip, Tally* tally) noexcept nogil:
    return add_surprise(strip, tally, False)


cdef bint add_cross_entropy(Strip strip, Tally* tally) noexcept nogil:
    return add_surprise(strip, tally, True)


cdef inline f64v surprise_in_nats(Measure measure, const Tally* tally) noexcept nogil:
    cdef const f64v* sums = &tally.sums[0]
    cdef f64v mass = sums[TIES] + sums[REST]
    if measure == CROSS_ENTROPY:
        mass = select(less(splat(0.0), minimum(tally.peak, tally.p_peak)), sums[MASS], splat(NAN))
    return vector_log1p((sums[TIES] - 1.0) + sums[REST]) + sums[SURPRISE] / mass
