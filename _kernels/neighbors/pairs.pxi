# The mean distance between rows, each pair measured once by the deciding sum.

cdef enum:
    STRIP_ROWS = 32

cdef struct Pairs:
    const Space* space
    const double* points
    int64_t rows
    double share   # of one pair in the mean. Taken before adding, so that nothing overflows
    double* means  # each strip's part


cdef void measure_strip(void* context, int64_t strip, void* scratch) noexcept nogil:
    """Pairs some consecutive rows with every later one."""
    cdef const Pairs* pairs = <Pairs*>context
    cdef const Space* space = pairs.space
    cdef int64_t columns = space.columns, first = strip * STRIP_ROWS, row, count, i, j
    cdef const double* points = pairs.points + first * columns
    cdef const double* point
    cdef double* by_column = <double*>scratch
    cdef double sums[STRIP_ROWS]
    cdef double distances[STRIP_ROWS]
    cdef f64v total = splat(0), some
    cdef unsigned unsafe
    for j in range(columns if columns <= LONGEST_RUN else 0):
        for i in range(STRIP_ROWS):
            by_column[j * STRIP_ROWS + i] = points[min(i, pairs.rows - first - 1) * columns + j]
    for row in range(1, pairs.rows - first):
        point, count = points + row * columns, min(row, <int64_t>STRIP_ROWS)
        if columns > LONGEST_RUN:
            for i in range(count):
                sums[i] = deciding_sum(space.metric, point, points + i * columns, columns)
            if row % 16 == 0 and cancelled():
                return
        else:
            for i in range(<int>STRIP_ROWS // LANES):
                store(sums + i * LANES,
                      run_sums(space.metric, point, by_column + i * LANES, STRIP_ROWS, columns))
        distances_of(space, 0, sums, count, distances)
        i = 0
        while i < count:
            some = load_first(sums + i, count - i)
            unsafe = bits((less(some, splat(LEAST_SAFE_SUM)) | less(splat(GREATEST_SAFE_SUM), some))
                          & first_lanes(count - i))
            while unsafe:
                j, unsafe = i + lowest_bit(unsafe), unsafe & (unsafe - 1)
                distances[j] = distance_of(space, measure(space.metric, point, points + j * columns, columns,
                                                          by_column + STRIP_ROWS * LONGEST_RUN))
            total += load_first(distances + i, count - i) * pairs.share
            i += LANES
    pairs.means[strip] = sum_lanes(total)


def mean_distance(View rows not None, str metric):
    """Over all pairs of two or more finite rows. Under the cosine metric none may be all zeros."""
    cdef int64_t count = rows.matrix.rows, columns = rows.matrix.columns, strips = ceil_div(count, STRIP_ROWS)
    buffer, means = np.empty((count, columns)), np.empty(strips)
    cdef double* room = <double*>address(buffer)
    cdef Space space
    cdef Pairs pairs = Pairs(&space, NULL, count, 2.0 / (count * (count - 1)), <double*>address(means))
    space.centre = NULL
    try:
        open_space(&space, &rows.matrix, MANHATTAN if metric == "manhattan" else EUCLIDEAN,
                   metric == "cosine")
        with nogil:
            pairs.points = load_points(&space, &rows.matrix, 0, count, room)
            parallel_for(measure_strip, &pairs, strips, 8 * (STRIP_ROWS * LONGEST_RUN + 2 * columns))
    finally:
        close_space(&space)
    return means.sum()
