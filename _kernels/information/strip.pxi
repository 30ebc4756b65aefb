# Strips of vectors, on which the arithmetic is done. A lane holds one distribution, or a share of one.

cdef extern from * nogil:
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

# What a pass adds up. Only the entropies have peaks.
cdef struct Tally:
    f64v peak, p_peak
    f64v sums[4]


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
