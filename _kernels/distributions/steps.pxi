# A step function, by a binary search without branches in every lane.

cdef enum:
    STEP_TASK = 8192
    SEARCHES = 4  # vectors in flight, to hide the latency of a gather

cdef struct StepJob:
    const double* x
    const double* edges
    const double* heights
    int64_t count, edge_count
    double* out


cdef void step_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef StepJob job = (<StepJob*>context)[0]
    cdef int64_t i = task * STEP_TASK, stop = min(i + STEP_TASK, job.count), left, half
    cdef f64v x[SEARCHES]
    cdef u64v passed[SEARCHES]
    cdef int v
    while i < stop:
        for v in range(SEARCHES):
            x[v], passed[v] = load_first(job.x + i + v * LANES, max(stop - i - v * LANES, 0)), splat_bits(0)
        # The answer lies among the `left` heights from `passed` on.
        left = job.edge_count + 1
        while left > 1:
            half = left // 2
            for v in range(SEARCHES):
                passed[v] += to_bits(select(less_equal(gather(job.edges + half - 1, passed[v]), x[v]),
                                            from_bits(splat_bits(half)), splat(0.0)))
            left -= half
        for v in range(SEARCHES):
            store_first(job.out + i + v * LANES, select(is_nan(x[v]), x[v], gather(job.heights, passed[v])),
                        max(stop - i - v * LANES, 0))
        i += SEARCHES * LANES


def step_function(edges, heights, x, out):
    """out = heights[the number of sorted edges at or below x], or NaN where x is. All are packed float64."""
    cdef StepJob job = StepJob(<double*>address(x), <double*>address(edges), <double*>address(heights),
                               x.size, len(edges), <double*>address(out))
    with nogil:
        parallel_for(step_task, &job, ceil_div(job.count, STEP_TASK), 0)


cdef struct LatticeJob:
    const double* x
    const double* heights
    int64_t count
    double first, last
    bint only_whole
    double* out


cdef void lattice_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef LatticeJob job = (<LatticeJob*>context)[0]
    cdef int64_t i = task * 4 * STEP_TASK, stop = min(i + 4 * STEP_TASK, job.count)
    # Adding 2^52 leaves a whole number in the low bits.
    cdef f64v zero = splat(0.0), shift = splat(4503599627370496.0), x, whole, place
    while i < stop:
        x = load_first(job.x + i, stop - i)
        whole = nearest_integer(x)
        place = minimum(maximum((whole - job.first) + select(less(x, whole), zero, splat(1.0)), zero),
                        splat(job.last))
        if job.only_whole:
            place = select(equal(x, whole), place, zero)
        store_first(job.out + i, select(
            is_nan(x), x, gather(job.heights, to_bits(place + shift) - to_bits(shift))), stop - i)
        i += LANES


def lattice_function(double first, heights, bint only_whole, x, out):
    """`step_function` for the edges first, first + 1 and so on. Between them, `only_whole` gives
    heights[0]."""
    cdef LatticeJob job = LatticeJob(<double*>address(x), <double*>address(heights), x.size, first,
                                     len(heights) - 1, only_whole, <double*>address(out))
    with nogil:
        parallel_for(lattice_task, &job, ceil_div(job.count, 4 * STEP_TASK), 0)
