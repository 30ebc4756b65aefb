# The best rows so far for one query: appended in any order, and now and then cut back to the best k.

cdef extern from "<algorithm>" namespace "std" nogil:
    void sort(pair[double, double]* first, pair[double, double]* last)

cdef enum:
    MOST_RANKED = 32  # up to this many entries are sorted by comparing all pairs

ctypedef fused real:
    float
    double

cdef struct Best:
    double* sums
    double* rows    # row numbers, as float64 so that they share the sums' vector operations
    int64_t k       # 0 keeps all that are within the limit
    int64_t count, capacity
    int64_t cut_at  # the count at which a cut pays
    int64_t sorted_count
    double limit    # no row with a greater sum is among the best
    bint failed     # out of memory


cdef inline void restart(Best* best, double limit) noexcept nogil:
    best.count = best.sorted_count = 0
    best.limit = limit
    best.cut_at = best.k if best.k else INT64_MAX


cdef bint enlarge(Best* best, int64_t needed) noexcept nogil:
    cdef int64_t capacity = round_up(2 * needed, LANES)
    cdef double* sums = <double*>malloc(2 * capacity * sizeof(double))
    if sums == NULL:
        best.failed = True
        return False
    if best.count:
        memcpy(sums, best.sums, best.count * sizeof(double))
        memcpy(sums + capacity, best.rows, best.count * sizeof(double))
    free(best.sums)
    best.sums, best.rows, best.capacity = sums, sums + capacity, capacity
    return True


cdef inline bint reserve(Best* best, int64_t more) noexcept nogil:
    """Makes room for `more` entries, and for whole vectors past them."""
    return best.count + more + MOST_RANKED <= best.capacity or enlarge(best, best.count + more + MOST_RANKED)


cdef inline int64_t count_up_to(const real* values, int64_t count, real bound) noexcept nogil:
    cdef int64_t total = 0, i = 0
    while i < count:
        if real is float:
            total += count_bits(bits32(less_equal32(load32(values + i), splat32(bound))))
            i += LANES32
        else:
            total += count_bits(bits(less_equal(load(values + i), splat(bound))))
            i += LANES
    return total


cdef real bound_of_least(real* values, int64_t count, int64_t k, real high) noexcept nogil:
    """A value that k of the values reach, and if it can be few more; or `high`, if that is less."""
    cdef f32v least32 = splat32(INFINITY), most32 = splat32(0)
    cdef f64v least = splat(INFINITY), most = splat(0)
    cdef real low, middle
    cdef int64_t i = 0, reached
    # NaN pads the last vector: it is not counted, and minimum and maximum pass over it.
    if real is float:
        store32(values + count, splat32(NAN))
        while i < count:
            least32, most32 = minimum32(load32(values + i), least32), maximum32(load32(values + i), most32)
            i += LANES32
        low, high = min_lanes32(least32), min(high, max_lanes32(most32))
    else:
        store(values + count, splat(NAN))
        while i < count:
            least, most = minimum(load(values + i), least), maximum(load(values + i), most)
            i += LANES
        low, high = min_lanes(least), min(high, max_lanes(most))
    if high == INFINITY:
        high = FLT_MAX if real is float else DBL_MAX
        if count_up_to(values, count, high) < k:
            return INFINITY
    for i in range(48):
        # Halving the range finds most bounds in a few steps; halving its logarithm copes with outliers.
        middle = low + (high - low) / 2 if i < 8 or i & 1 else sqrt(max(low, high * <real>1e-12)) * sqrt(high)
        if not low < middle < high:
            return low if count_up_to(values, count, low) >= k else high
        reached = count_up_to(values, count, middle)
        low, high = (middle if reached < k else low), (high if reached < k else middle)
        if <uint64_t>(reached - k) <= <uint64_t>k // 8:
            break
    return high


cdef inline void sort_by_rank(Best* best, int vectors) noexcept nogil:
    cdef double sums[MOST_RANKED]
    cdef double rows[MOST_RANKED]
    cdef double ranks[MOST_RANKED]
    cdef f64v own_sums[MOST_RANKED]
    cdef f64v own_rows[MOST_RANKED]
    cdef f64v before[MOST_RANKED]
    cdef f64v other_sum, other_row
    cdef int64_t count = best.count, i
    cdef int v
    for v in range(vectors):
        own_sums[v], own_rows[v] = load(best.sums + v * LANES), load(best.rows + v * LANES)
        before[v] = splat(0)
    for i in range(count):
        other_sum, other_row = splat(best.sums[i]), splat(best.rows[i])
        for v in range(vectors):
            before[v] = select(less(other_sum, own_sums[v])
                               | (equal(other_sum, own_sums[v]) & less(other_row, own_rows[v])),
                               before[v] + 1.0, before[v])
    for v in range(vectors):
        store(sums + v * LANES, own_sums[v])
        store(rows + v * LANES, own_rows[v])
        store(ranks + v * LANES, before[v])
    for i in range(count):
        best.sums[<int64_t>ranks[i]], best.rows[<int64_t>ranks[i]] = sums[i], rows[i]


cdef void sort_by_buckets(Best* best) noexcept nogil:
    """Deals the entries into even buckets of their sums, which leaves little to sort."""
    cdef int64_t count = best.count, buckets = 2 * count, start = 0, i, j, size
    cdef pair[double, double]* entries = <pair[double, double]*>malloc(32 * count + 8)
    cdef pair[double, double] entry
    cdef double low = INFINITY, high = 0
    if entries == NULL:
        best.failed = True
        return
    cdef int64_t* ends = <int64_t*>(entries + count)
    memset(ends, 0, 8 * buckets)
    for i in range(count):
        low, high = min(low, best.sums[i]), max(high, min(best.sums[i], DBL_MAX))
    low = min(low, high)
    cdef double per_sum = (buckets - 1) / max(high - low, LEAST_SAFE_SUM)
    for i in range(count):
        ends[<int64_t>((min(best.sums[i], high) - low) * per_sum)] += 1
    cdef int64_t largest = 0
    for i in range(buckets):
        size, ends[i] = ends[i], start
        start += size
        largest = max(largest, size)
    for i in range(count):
        j = <int64_t>((min(best.sums[i], high) - low) * per_sum)
        entries[ends[j]].first, entries[ends[j]].second = best.sums[i], best.rows[i]
        ends[j] += 1
    start = 0
    for i in range(buckets if largest > 24 else 0):
        if ends[i] - start > 24:
            sort(entries + start, entries + ends[i])
        start = ends[i]
    for i in range(count):
        entry, j = entries[i], i
        while j > 0 and (entry.first < best.sums[j - 1]
                         or (entry.first == best.sums[j - 1] and entry.second < best.rows[j - 1])):
            best.sums[j], best.rows[j] = best.sums[j - 1], best.rows[j - 1]
            j -= 1
        best.sums[j], best.rows[j] = entry.first, entry.second
    free(entries)


cdef void sort_and_cut(Best* best) noexcept nogil:
    if best.count > MOST_RANKED:
        sort_by_buckets(best)
    elif best.count > 16:
        sort_by_rank(best, 32 // LANES)
    elif best.count > 1:
        sort_by_rank(best, 16 // LANES)
    if 0 < best.k <= best.count:
        best.count, best.limit = best.k, best.sums[best.k - 1]
    best.sorted_count = best.count


cdef inline int64_t keep_lanes(Best* best, int64_t at, f64v sums, f64v rows, unsigned chosen) noexcept nogil:
    store(best.sums + at, compress(sums, chosen))
    store(best.rows + at, compress(rows, chosen))
    return at + count_bits(chosen)


cdef void drop_most(Best* best) noexcept nogil:
    cdef int64_t kept = 0, i = 0
    cdef f64v sums
    best.limit = bound_of_least(best.sums, best.count, best.k, best.limit)
    while i < best.count:
        sums = load(best.sums + i)
        kept = keep_lanes(best, kept, sums, load(best.rows + i), bits(less_equal(sums, splat(best.limit))))
        i += LANES
    best.count, best.sorted_count = kept, 0


cdef void cut(Best* best) noexcept nogil:
    """Lowers the limit. There are at least k entries."""
    if best.k == 1 or best.count > 16:
        drop_most(best)
        # Only ties keep many more than k, and only sorting tells those apart.
        if best.count > best.k + best.k // 2 + 8:
            sort_and_cut(best)
    else:
        sort_and_cut(best)
    best.cut_at = best.count + 1 + best.k // 4


cdef inline void offer(Best* best, double total, double row) noexcept nogil:
    if total <= best.limit and reserve(best, 1):
        best.sums[best.count], best.rows[best.count] = total, row
        best.count += 1
        if best.count - 8 >= best.cut_at:
            cut(best)


cdef inline void put_in_order(Best* best) noexcept nogil:
    if best.count != best.sorted_count:
        if best.k and best.count > max(16, best.k + best.k // 8):
            drop_most(best)
        sort_and_cut(best)
