# The end of the screen: the centres that are left for each row, and the deciding sum among them.

cdef void find_candidates(Batch* batch) noexcept nogil:
    """Marks the centres whose sums are under the final limits, and labels each row with one of them."""
    cdef const int32_t* centre_in = batch.book.centre_in
    cdef Visit* visit
    cdef f32v sums, limit, others
    cdef mask32 under
    cdef uint64_t candidates
    cdef float* least
    cdef int32_t number, row
    cdef int v
    for number in range(batch.kept):
        visit = batch.visits + number
        row, candidates, others = visit.row, 0, splat32(INFINITY)
        limit = splat32(batch.limits[row])
        for v in range(TILE_VECTORS):
            sums = load32(visit.sums + v * LANES32)
            under = less32(sums, limit)
            candidates |= <uint64_t>bits32(under) << v * LANES32
            others = select32(under, others, minimum32(others, sums))
        least = batch.least + visit.group * batch.stride + row
        least[0] = min(least[0], min_lanes32(others))
        if candidates:
            visit.candidates, visit.earlier = candidates, batch.last_visit[row]
            batch.last_visit[row] = number
            batch.candidates[row] += count_bits(candidates)
            batch.labels[row] = centre_in[visit.panel * PANEL_ROWS + lowest_bit(candidates)]


cdef inline int64_t cycles_for_one(int64_t columns) noexcept nogil:
    return 25 + columns // 4


cdef inline int64_t worth_measuring_all(const Labelling* job) noexcept nogil:
    """So many candidates take as long, one by one, as all centres do across the lanes."""
    return 3 + job.clusters * (job.space.columns + 4) // (LANES * cycles_for_one(job.space.columns))


cdef void decide_among_all(Batch* batch, int32_t row, const double* point) noexcept nogil:
    """The winner's distance is then all that is known of the other candidates'."""
    cdef const Labelling* job = batch.job
    cdef int64_t columns = job.space.columns
    cdef int32_t number = batch.last_visit[row], label = nearest_across_lanes(
        point, job.centres, batch.book.across, job.clusters, columns, batch.spare)
    cdef double length = job.space.inverse_unit * length_of(
        &job.space, measure(EUCLIDEAN, point, job.centres + label * columns, columns, batch.spare))
    cdef float* lower
    batch.labels[row], batch.upper[row] = label, at_most(length)
    while number >= 0:
        lower = batch.lower + batch.visits[number].group * batch.stride + row
        lower[0], number = min(lower[0], at_least(length)), batch.visits[number].earlier


cdef void decide(Batch* batch, int64_t contested) noexcept nogil:
    """Settles the listed rows by the deciding sum, which also gives them tight bounds."""
    cdef const Space* space = &batch.job.space
    cdef const double* centres = batch.job.centres
    cdef const int32_t* centre_in = batch.book.centre_in
    cdef const int32_t* group_of = batch.book.group_of
    cdef int64_t columns = space.columns, many = worth_measuring_all(batch.job), i
    cdef const double* point
    cdef const Visit* visit
    cdef Measure best, measured
    cdef uint64_t candidates
    cdef int32_t row, number, label, centre
    cdef float* lower
    cdef bint tied
    expect(&batch.picker, contested, batch.count)
    for i in range(contested):
        point, row = pick_listed(&batch.picker, batch.first, batch.listed, i, contested), batch.listed[i]
        if batch.candidates[row] * columns > 1 << 16 and cancelled():
            return
        if batch.candidates[row] >= many:
            decide_among_all(batch, row, point)
            continue
        number, label, best, tied = batch.last_visit[row], -1, Measure(2, 0), False
        while number >= 0:
            visit = batch.visits + number
            number, candidates = visit.earlier, visit.candidates
            while candidates:
                centre = centre_in[visit.panel * PANEL_ROWS + lowest_bit(candidates)]
                candidates &= candidates - 1
                measured = measure_pair(point, centres + centre * columns, columns, batch.spare)
                tied |= all_but_tie(measured, best)
                if nearer(measured, best) or (centre < label and not nearer(best, measured)):
                    best, measured, label, centre = measured, best, centre, label
                if centre >= 0:
                    lower = batch.lower + group_of[centre] * batch.stride + row
                    lower[0] = min(lower[0], at_least(length_of(space, measured) * space.inverse_unit))
        if tied:
            lower = batch.lower + group_of[label] * batch.stride + row
            lower[0] = min(lower[0], at_least(length_of(space, best) * space.inverse_unit))
            label = break_tie(point, centres, batch.job.clusters, columns, label, best)
        batch.labels[row], batch.upper[row] = label, at_most(length_of(space, best) * space.inverse_unit)
