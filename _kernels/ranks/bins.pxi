# Bins of about equal population, in the order of their values. Equal values share a bin.
#
# Sampled quantiles cut the line into 16 segments, and each segment is cut evenly. A value that is sampled
# as two quantiles gets a segment to itself. So values that are not all equal never all share one bin.

cdef enum:
    SEGMENTS = 16
    MOST_SAMPLES = 256
    CLASSIFY_VALUES = 256

# NaN has the bin after the last, whose number is `count`.
cdef struct Bins:
    double edges[SEGMENTS + 1]
    double slopes[SEGMENTS]
    int64_t count


cdef int sorted_sample(const double* values, int64_t count, int wanted, double* sample) noexcept nogil:
    """One value from each of `wanted` stretches, NaN aside. Returns how many there are."""
    cdef int64_t stretch = count // wanted
    cdef uint64_t state = count
    cdef int taken = 0, i, j
    cdef double x
    for i in range(wanted):
        state = state * 6364136223846793005ULL + 1442695040888963407ULL
        x = values[i * stretch + <int64_t>((state >> 40) * <uint64_t>stretch >> 24)]
        if x == x:
            j, taken = taken, taken + 1
            while j and sample[j - 1] > x:
                sample[j] = sample[j - 1]
                j -= 1
            sample[j] = x
    return taken


cdef void choose_bins(Bins* bins, const double* values, int64_t count, int64_t wanted) noexcept nogil:
    cdef double sample[MOST_SAMPLES]
    sample[0] = 0
    cdef int taken = sorted_sample(
        values, count, SEGMENTS if count < 1024 else 64 if count <= CACHED_VALUES else MOST_SAMPLES, sample)
    cdef int i
    bins.count = round_up(wanted, SEGMENTS)
    for i in range(SEGMENTS + 1):
        bins.edges[i] = sample[i * max(taken - 1, 0) // SEGMENTS]
    for i in range(SEGMENTS - 1, 1, -1):
        if bins.edges[i] == bins.edges[i - 1]:
            bins.edges[i] = nextafter(bins.edges[i], INFINITY)
    for i in range(SEGMENTS):
        bins.slopes[i] = (bins.count // SEGMENTS) / fabs(bins.edges[i + 1] - bins.edges[i])


cdef inline f64v bins_of(const Bins* bins, f64v x) noexcept nogil:
    """The bins' numbers plus 2^52, which leaves them in the low bits."""
    cdef f64v segment = splat(2.0 ** 52), further, offset
    cdef double each = bins.count // SEGMENTS
    cdef int level
    for level in range(4):
        further = segment + <double>(8 >> level)
        segment = select(less(x, lookup16(bins.edges, to_bits(further))), segment, further)
    offset = (x - lookup16(bins.edges, to_bits(segment))) * lookup16(bins.slopes, to_bits(segment))
    # Infinite and empty segments make NaN here, which becomes 0.
    offset = minimum(maximum(offset - 0.5, splat(0)), splat(each - 1))
    offset = (offset + 2.0 ** 52) + (segment - 2.0 ** 52) * each
    return select(is_nan(x), splat(2.0 ** 52 + bins.count), offset)


cdef void classify(const Bins* shared, const double* values, int64_t count, uint16_t* numbers,
                   uint32_t* sizes) noexcept nogil:
    """Writes each value's bin, and adds to the bins' sizes."""
    cdef Bins bins = shared[0]
    cdef uint64_t found[CLASSIFY_VALUES]
    cdef int64_t done = 0, length, i
    while done < count:
        length = min(count - done, CLASSIFY_VALUES)
        for i in range(ceil_div(length, LANES)):
            prefetch(values + done + i * LANES + CLASSIFY_VALUES)
            store(<double*>found + i * LANES,
                  bins_of(&bins, load_first(values + done + i * LANES, length - i * LANES)))
        for i in range(length):
            numbers[done + i] = <uint16_t>found[i]
            sizes[<uint16_t>found[i]] += 1
        done += length
