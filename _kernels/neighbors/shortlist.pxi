# The rows that a filter could not rule out for one query, each with bounds on its distance.
# The k-th least upper bound rules out more, so most rows on the list are never measured.

# A block of queries and a range of rows. `pending` lists the slots of the queries that are still open.
cdef struct Shard:
    Search* search
    int64_t first_query, first_row, rows
    Best* bests
    int64_t* pending
    int64_t pending_count
    Precision precision
    const Space* space      # the index's, but for a crowd's frame
    const int32_t* members  # NULL, or a crowd's rows in rising order, counted from the first row

cdef struct Shortlist:
    float* lower
    float* upper
    int32_t* rows     # counted from the shard's first row
    int64_t count
    int64_t trim_at
    int64_t measured  # in vain, or at least without having been certain
    float threshold   # no row farther than this, in frame units, is among the best
    int64_t slot      # the query's place in its block


cdef inline int64_t row_of(const Shard* shard, int64_t place) noexcept nogil:
    return shard.first_row + (shard.members[place] if shard.members else place)


cdef int64_t golden_stride(int64_t count) noexcept nogil:
    """Steps of this size visit each of `count` places once, and make sorted rows look shuffled."""
    cdef int64_t stride = <int64_t>(0.618 * count) + 1
    while gcd(stride, count) > 1:
        stride += 1
    return stride


cdef inline double length_of(const Space* space, double total) noexcept nogil:
    """The distance of this sum, and no less for what underflowed in it."""
    total = max(total, LEAST_SAFE_SUM)
    return total if space.metric == MANHATTAN else sqrt(total)


cdef inline double sum_to_row(const Space* space, const double* point, const Matrix* rows, int64_t row,
                              double* spare) noexcept nogil:
    return deciding_sum(space.metric, point, load_points(space, rows, row, 1, spare), space.columns)


cdef inline float frame_distance(const Space* space, double total) noexcept nogil:
    """At least the distance of this sum, in frame units."""
    return length_of(space, total) * space.inverse_unit * (1 + 2.0 ** -20)


cdef inline int64_t keep_rows(Shortlist* shortlist, int64_t at, f32v lower, f32v upper, i32v rows,
                              unsigned chosen) noexcept nogil:
    store32(shortlist.lower + at, compress32(lower, chosen))
    store32(shortlist.upper + at, compress32(upper, chosen))
    store_int(shortlist.rows + at, to_bits32(compress32(from_bits32(rows), chosen)))
    return at + count_bits(chosen)


cdef void trim(Shortlist* shared, int64_t k, bint upper_bounds_hold) noexcept nogil:
    cdef Shortlist shortlist = shared[0]
    cdef int64_t kept = 0, i = 0
    cdef float bound
    cdef f32v lower
    if upper_bounds_hold and 0 < k <= shortlist.count:
        bound = bound_of_least(shortlist.upper, shortlist.count, k, shortlist.threshold)
        if bound < FRAME_REACH:
            shortlist.threshold = bound
    store32(shortlist.lower + shortlist.count, splat32(NAN))
    while i < shortlist.count:
        lower = load32(shortlist.lower + i)
        kept = keep_rows(&shortlist, kept, lower, load32(shortlist.upper + i), load_int(shortlist.rows + i),
                         bits32(less_equal32(lower, splat32(shortlist.threshold))))
        i += LANES32
    shortlist.count = kept
    shared[0] = shortlist


cdef void measure_listed(const Shard* shard, const double* point, Shortlist* shortlist, int64_t count,
                         double* spare) noexcept nogil:
    cdef const Space* space = shard.space
    cdef const Matrix* rows = shard.search.index.rows
    cdef Best* best = shard.bests + shortlist.slot
    cdef int64_t row, i
    for i in range(-6, count):
        if i + 6 < count:
            prefetch_row(rows, row_of(shard, shortlist.rows[i + 6]))
        if i >= 0:
            row = row_of(shard, shortlist.rows[i])
            offer(best, sum_to_row(space, point, rows, row, spare), row)
    if best.count >= best.cut_at:
        cut(best)
    shortlist.threshold = min(shortlist.threshold, frame_distance(space, best.limit))


cdef void settle(const Shard* shard, Shortlist* shortlist, double* spare) noexcept nogil:
    """Empties the list. The surest rows are measured first, since their distances rule out many others."""
    cdef const Search* search = shard.search
    cdef const double* point = load_points(shard.space, search.queries, shard.first_query + shortlist.slot, 1,
                                           spare)
    cdef int64_t sure = 0, kept = 0, i
    cdef int32_t* rows = shortlist.rows
    cdef int32_t row
    cdef int32_t* surest = <int32_t*>shortlist.upper
    cdef bint is_sure
    spare += search.index.space.columns
    for i in range(shortlist.count):
        row, is_sure = rows[i], shortlist.upper[i] <= shortlist.threshold
        surest[sure], rows[kept], shortlist.lower[kept] = row, row, shortlist.lower[i]
        sure, kept = sure + is_sure, kept + (not is_sure)
    shortlist.rows = surest
    measure_listed(shard, point, shortlist, sure, spare)
    shortlist.rows, shortlist.count = rows, kept
    trim(shortlist, 0, False)
    measure_listed(shard, point, shortlist, shortlist.count, spare)
    shortlist.measured += shortlist.count + (max(sure - search.k, 0) if search.k else 0)
    shortlist.count = 0
