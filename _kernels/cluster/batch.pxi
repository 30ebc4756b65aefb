# A batch of rows under the screen: its working arrays, and the arithmetic of its bounds, a vector at a time.
# `upper` is over the distance to the row's centre. `lower[group]` is at most that to the group's others.

cdef enum:
    MOST_BATCH_ROWS = 1024
    PAIRS_AT_ONCE = 2048
    LIST_ROOM = MOST_BATCH_ROWS + 16

cdef float[2] KEPT_OUT = [0, INFINITY]  # added to a sum in place of a branch

# A row's sums against one panel, kept because the nearest centre may be among them.
cdef struct Visit:
    const float* sums
    uint64_t candidates
    int32_t row, panel, group
    int32_t earlier  # the row's previous visit that has candidates, or -1

cdef struct Batch:
    float norms[MOST_BATCH_ROWS]
    float errors[MOST_BATCH_ROWS]   # infinite beyond the frame's reach
    float nearby[MOST_BATCH_ROWS]   # see note_errors
    float nearest[MOST_BATCH_ROWS]  # the least sum so far
    float limits[MOST_BATCH_ROWS]   # a centre whose sum is no less is not the nearest
    int32_t candidates[MOST_BATCH_ROWS]
    int32_t vectors[MOST_BATCH_ROWS]  # of LANES slots, that hold the candidates
    int32_t last_visit[MOST_BATCH_ROWS]
    int32_t numbers[MOST_BATCH_ROWS]  # 0, 1, 2, ...
    int32_t listed[LIST_ROOM]
    const Labelling* job
    const Codebook* book
    Precision precision
    int64_t first, count, stride  # stride is the step between groups
    int32_t* labels
    float* upper
    float* lower
    float* least      # for each group, the least sum of its centres that are not candidates
    int32_t* members  # for each group, the rows whose label is in it
    const char* codes
    const Code* coded
    Visit* visits
    float* sums
    int64_t kept, sums_used, tiled
    # Working space.
    char* own_codes
    Code* own_coded
    float* own_bounds
    char* tile_codes
    int32_t* slots
    int32_t* pair_rows  # with a candidate each, and their distance
    int32_t* pair_centres
    float* lengths
    double* spare
    Picker picker


cdef inline int64_t append(int32_t* listed, int64_t count, const Batch* batch, int64_t first,
                           mask32 chosen) noexcept nogil:
    cdef unsigned lanes = bits32(chosen)
    store32(<float*>listed + count, compress32(load32(<float*>batch.numbers + first), lanes))
    return count + count_bits(lanes)


cdef void start_bounds(Batch* batch) noexcept nogil:
    cdef const Labelling* job = batch.job
    cdef const float* drift = batch.book.drift
    cdef float* upper = batch.upper
    cdef float* lower
    cdef int32_t* labels = batch.labels
    cdef int64_t count = batch.count, padded = round_up(count, LANES32), group, i
    cdef float moved
    if job.before:
        memcpy(labels, job.before + batch.first, count * sizeof(int32_t))
    else:
        memset(labels, 0, count * sizeof(int32_t))
    for i in range(count):
        upper[i] = (upper[i] + drift[labels[i]]) * OUTWARD if job.earlier else INFINITY
    for i in range(count, padded):
        upper[i] = -INFINITY
    for group in range(job.groups):
        lower, moved = batch.lower + group * batch.stride, batch.book.group_drift[group]
        for i in range(padded // LANES32):
            store32(lower + i * LANES32,
                    (load32(lower + i * LANES32) - moved) * INWARD if job.earlier else splat32(-INFINITY))


cdef int64_t list_doubtful(Batch* batch) noexcept nogil:
    """Lists the rows whose bounds leave room for another label."""
    cdef int64_t found = 0, i = 0, group, groups = batch.job.groups, stride = batch.stride
    cdef f32v lowest
    while i < batch.count:
        lowest = splat32(INFINITY)
        for group in range(groups):
            lowest = minimum32(load32(batch.lower + group * stride + i), lowest)
        found = append(batch.listed, found, batch, i, less32(lowest, load32(batch.upper + i)))
        store32(batch.nearest + i, splat32(INFINITY))
        store32(batch.limits + i, splat32(INFINITY))
        store_int(batch.candidates + i, splat_int(0))
        store_int(batch.vectors + i, splat_int(0))
        store_int(batch.last_visit + i, splat_int(-1))
        i += LANES32
    return found


cdef int64_t list_for_group(Batch* batch, int64_t group) noexcept nogil:
    """Lists the rows that may belong to a group. Their bounds on it are dropped, to be found anew."""
    cdef float* lower = batch.lower + group * batch.stride
    cdef const float* upper = batch.upper
    cdef int64_t found = 0, i = 0, count = batch.count
    cdef mask32 failed
    while i < count:
        failed = less32(load32(lower + i), load32(upper + i))
        store32(lower + i, select32(failed, splat32(INFINITY), load32(lower + i)))
        found = append(batch.listed, found, batch, i, failed)
        i += LANES32
    return found


cdef void note_errors(Batch* batch) noexcept nogil:
    """Finds the error that a centre of each row's own length can have.

    A centre's length is at most the row's plus their distance. So one far centre, with its large error,
    does not loosen the bounds on the others.
    """
    cdef float ratio = batch.book.rounding[<int>batch.precision].ratio
    cdef int64_t i = 0
    while i < batch.count:
        store32(batch.nearby + i, NEGLIGIBLE + (
            square_root32(load32(batch.norms + i)) * ratio if batch.precision == BYTES
            else load32(batch.errors + i) * <float>(1 + 2.0 ** -8)))
        i += LANES32


cdef void tighten_upper(Batch* batch) noexcept nogil:
    """Lowers the upper bounds, and the limits with them, to what the least sums show."""
    cdef Rounding rounding = batch.book.rounding[<int>batch.precision]
    cdef float stretch = stretch_of(batch.precision, batch.job.space.columns)
    cdef float widen = OUTWARD / (1 - stretch), widen_far = INFINITY
    cdef f32v norms, sums, errors, nearby, rounded, upper, reach
    cdef int64_t i = 0
    if stretch + rounding.ratio < 0.5:
        widen_far = OUTWARD / (1 - stretch - rounding.ratio)
    while i < batch.count:
        norms, errors, nearby = load32(batch.norms + i), load32(batch.errors + i), load32(batch.nearby + i)
        sums = maximum32(load32(batch.nearest + i) + norms, splat32(0))
        # Both norms together are under four times the row's norm and the sum.
        rounded = upper_bounds(EUCLIDEAN, sums,
                               (norms + sums) * <float>4 if batch.precision == BYTES else norms,
                               splat32(0), stretch)
        upper = rounded + errors + minimum32(nearby + rounded * rounding.ratio, splat32(rounding.most))
        upper = select32(less32(upper, splat32(FRAME_REACH)), upper * OUTWARD, splat32(INFINITY))
        upper = minimum32(upper, load32(batch.upper + i))
        store32(batch.upper + i, upper)
        reach = minimum32((upper + errors + nearby) * widen_far, (upper + errors + rounding.most) * widen)
        store32(batch.limits + i, reach * reach * OUTWARD - norms * INWARD)
        i += LANES32


cdef void renew_lower(Batch* batch, int64_t group) noexcept nogil:
    """Turns a group's least sums into lower bounds."""
    cdef Rounding rounding = batch.book.rounding[<int>batch.precision]
    cdef float stretch = stretch_of(batch.precision, batch.job.space.columns)
    cdef float* lower = batch.lower + group * batch.stride
    cdef float* least = batch.least + group * batch.stride
    cdef f32v sums, rounded, bound
    cdef int64_t i = 0
    while i < batch.count:
        sums = load32(least + i)
        if bits32(less32(sums, splat32(INFINITY))):
            rounded = lower_bounds(EUCLIDEAN, sums + load32(batch.norms + i), splat32(0), stretch)
            bound = rounded - load32(batch.errors + i) - minimum32(
                load32(batch.nearby + i) + rounded * (rounding.ratio * <float>1.02), splat32(rounding.most))
            store32(lower + i, minimum32(bound, load32(lower + i)))
            store32(least + i, splat32(INFINITY))
        i += LANES32
