# A search's request, and the step from a query's best sums to its answer.

cdef struct Found:
    int64_t count
    double* distances  # followed by the row numbers, as int64

cdef struct Search:
    const Index* index
    const Matrix* queries
    int64_t k           # 0 in a search by radius
    double radius
    double first_limit  # on the sums
    double* distances   # k for each query
    int64_t* rows
    double* sums        # NULL, or the sum behind each distance, times some power of four
    Found* found        # by radius: one for each query
    bint failed         # out of memory
    bint saw_infinite   # a direct scan met a sum that is not finite


cdef inline Best new_best(const Search* search) noexcept nogil:
    cdef Best best
    memset(&best, 0, sizeof(Best))
    best.k = search.k
    restart(&best, search.first_limit)
    return best


cdef inline void release(Search* search, Best* best) noexcept nogil:
    free(best.sums)
    if best.failed:
        search.failed = True


cdef void write_answer(Search* search, const Space* space, int64_t query, const Best* bands,
                       int lowest_band, int highest_band) noexcept nogil:
    """Writes out sorted lists, one for each band of sums."""
    cdef int64_t room = search.k, written = 0, count, i
    cdef double* distances
    cdef int64_t* rows
    cdef const Best* best
    cdef int band
    if room:
        distances, rows = search.distances + query * room, search.rows + query * room
    else:
        for band in range(highest_band - lowest_band + 1):
            room += bands[band].count
        distances = <double*>malloc(16 * room + 1)
        rows = <int64_t*>distances + room
        if distances == NULL:
            search.failed = True
            return
    for band in range(lowest_band, highest_band + 1):
        best = bands + band - lowest_band
        count = min(best.count, room - written)
        distances_of(space, band, best.sums, count, distances + written)
        if search.sums:
            memcpy(search.sums + query * room + written, best.sums, 8 * count)
        for i in range(count):
            rows[written + i] = <int64_t>best.rows[i]
        written += count
    if search.k:
        # Only a NaN leaves room, and the caller refuses those.
        for i in range(written, room):
            distances[i], rows[i] = NAN, 0
    else:
        while written and distances[written - 1] > search.radius:
            written -= 1
        memmove(distances + written, rows, 8 * written)
        search.found[query] = Found(written, distances)


cdef void answer_in_any_range(Search* search, int64_t query, double* spare) noexcept nogil:
    """Measures every row, with no limit on the sums' range. `spare` holds four points."""
    cdef Space space = search.index.space
    cdef int64_t columns = space.columns, row
    cdef Best bands[3]
    cdef Measure measured
    space.scale = 1
    cdef const double* point = load_points(&space, search.queries, query, 1, spare)
    for row in range(3):
        bands[row] = new_best(search)
        bands[row].limit = INFINITY
    for row in range(search.index.rows.rows):
        measured = measure(space.metric, point,
                           load_points(&space, search.index.rows, row, 1, spare + columns), columns,
                           spare + 2 * columns)
        if search.k or distance_of(&space, measured) <= search.radius:
            offer(&bands[measured.band + 1], measured.sum, row)
        if row % 256 == 0 and cancelled():
            break
    for row in range(3):
        put_in_order(&bands[row])
    write_answer(search, &space, query, bands, -1, 1)
    for row in range(3):
        release(search, &bands[row])


cdef bint small_sums_are_true_zeros(const Search* search, int64_t query, const Best* best,
                                    double* spare) noexcept nogil:
    cdef Space space = search.index.space
    cdef int64_t columns = space.columns, zeros = 0, i, j
    cdef double least = INFINITY
    cdef const double* other
    while zeros < best.count and best.sums[zeros] < LEAST_SAFE_SUM:
        if best.sums[zeros] > 0:
            return False
        zeros += 1
    space.scale = 1
    cdef const double* point = load_points(&space, search.queries, query, 1, spare)
    for j in range(columns):
        least = min(least, fabs(point[j]))
    # Whatever differs from a value of this size differs by enough to show in a square.
    if least * search.index.space.scale > 2.0 ** -480:
        return True
    for i in range(zeros):
        other = load_points(&space, search.index.rows, <int64_t>best.rows[i], 1, spare + columns)
        for j in range(columns):
            if point[j] != other[j]:
                return False
    return True


cdef void answer(Search* search, int64_t query, Best* best, double* spare) noexcept nogil:
    """`best` has been offered every row that could belong to it. `spare` holds four points."""
    put_in_order(best)
    if best.failed:
        return
    if best.count >= search.k and best.limit <= GREATEST_SAFE_SUM and (
            best.count == 0 or best.sums[0] >= LEAST_SAFE_SUM
            or small_sums_are_true_zeros(search, query, best, spare)):
        write_answer(search, &search.index.space, query, best, 0, 0)
    else:
        answer_in_any_range(search, query, spare)
