# Queries in a crowd: among many rows that are too close together, for their distance from the frame's
# centre, for a filter to tell apart. Those that are near one another are searched in a frame of their own,
# among the rows of one ball. docs/distance.md shows that it holds their neighbours.

cdef enum:
    SMALLEST_CROWD = 6  # queries that pay for measuring every row from one of them
    SAMPLE_FACTOR = 64  # rows sampled for each neighbour. A filter gives up on about 1 row in 20


cdef double sampled_limit(const Shard* shard, const double* point, double* spare) noexcept nogil:
    """A sum that no neighbour of the point exceeds."""
    cdef Search* search = shard.search
    cdef int64_t samples = min(SAMPLE_FACTOR * search.k, shard.rows), i
    cdef int64_t stride = golden_stride(shard.rows), row = 0
    cdef Best best = new_best(search)
    for i in range(samples):
        row = (row + stride) % shard.rows
        offer(&best, sum_to_row(shard.space, point, search.index.rows, shard.first_row + row, spare), row)
        if i % 1024 == 1023 and cancelled():
            break
    put_in_order(&best)
    release(search, &best)
    return best.limit


cdef int64_t list_members(const Shard* shard, const double* centre, double radius, int32_t* members,
                          double* spare) noexcept nogil:
    """The rows within the radius, but no more than k copies of the centre. Returns their count."""
    cdef const Space* space = shard.space
    cdef int64_t columns = space.columns, height = ceil_div(DIRECT_VALUES, columns), k = shard.search.k
    cdef int64_t count = 0, copies = 0, first = 0, i
    cdef double limit = radius if space.metric == MANHATTAN else radius * radius, total
    cdef const double* point
    while first < shard.rows and not (first // height % 256 == 255 and cancelled()):
        point = load_points(space, shard.search.index.rows, shard.first_row + first,
                            min(height, shard.rows - first), spare)
        for i in range(first, min(first + height, shard.rows)):
            total = deciding_sum(space.metric, centre, point, columns)
            if total == 0 and k and memcmp(centre, point, 8 * columns) == 0:
                copies += 1
                total = 0 if copies <= k else INFINITY
            members[count] = i
            count += total <= limit
            point += columns
        first += height
    return count


cdef int64_t gather_crowd(Shard* shard, int64_t first, double* centre, double* radius,
                          double* spare) noexcept nogil:
    """Moves the pending queries near that at `first` to the end of the list, and returns how many."""
    cdef const Space* space = shard.space
    cdef const Matrix* queries = shard.search.queries
    cdef int64_t* pending = shard.pending
    cdef int64_t stop = shard.pending_count, i
    memcpy(centre, load_points(space, queries, shard.first_query + pending[first], 1, spare),
           8 * space.columns)
    cdef double reach = length_of(space, sampled_limit(shard, centre, spare)), widest = 0, gap
    cdef double offset = length_of(space, deciding_sum(space.metric, centre, space.centre, space.columns))
    if not reach < 2.0 ** 490 or (offset < 8 * reach and reach > length_of(space, 0)):
        return 0
    for i in range(stop - 1, first - 1, -1):
        gap = length_of(space, sum_to_row(space, centre, queries, shard.first_query + pending[i], spare))
        if gap <= 3 * reach:
            stop, widest = stop - 1, max(widest, gap)
            pending[i], pending[stop] = pending[stop], pending[i]
    radius[0] = (reach + 2 * widest) * (1 + 2.0 ** -30)
    return shard.pending_count - stop


cdef void search_crowds(void* context, int64_t _, void* scratch) noexcept nogil:
    """Finishes the pending queries that form crowds."""
    cdef Shard* shard = <Shard*>context
    cdef Shard crowd
    cdef Space frame = shard.space[0]
    cdef int64_t padded = padded_bytes(frame.columns), tries = 1 + shard.pending_count // 16, first = 0, size
    cdef double* spare = <double*>(<char*>scratch + padded)
    cdef int32_t* members = <int32_t*>(spare + DIRECT_VALUES + frame.columns)
    cdef double radius = 0
    frame.centre = <double*>memset(scratch, 0, padded)
    frame.single_centre = NULL
    while first < tries and shard.pending_count - first >= SMALLEST_CROWD and not cancelled():
        size = gather_crowd(shard, first, frame.centre, &radius, spare)
        if size < SMALLEST_CROWD:
            first += 1
            continue
        frame.inverse_unit = ldexp(1, -ilogb(radius))
        shard.pending_count -= size
        crowd = shard[0]
        crowd.pending, crowd.pending_count = shard.pending + shard.pending_count, size
        crowd.space, crowd.members = &frame, members
        crowd.rows = list_members(shard, frame.centre, radius, members, spare)
        if crowd.rows:
            scan_shard(&crowd, 0, NULL)


cdef inline int64_t crowd_bytes(const Shard* shard) noexcept nogil:
    return padded_bytes(shard.space.columns) + 8 * (DIRECT_VALUES + shard.space.columns) + 4 * shard.rows
