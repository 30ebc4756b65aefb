# The end of the screen: the centres that are left for each row, and the deciding sum among them.

cdef inline uint64_t occupied_vectors(uint64_t slots) noexcept nogil:
    """The top bit of each run of LANES bits that has any."""
    cdef uint64_t tops = ~<uint64_t>0 // ((1 << LANES) - 1) << (LANES - 1)
    return (((slots & ~tops) + ~tops) | slots) & tops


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
            batch.vectors[row] += count_bits(occupied_vectors(candidates))
            batch.labels[row] = centre_in[visit.panel * PANEL_ROWS + lowest_bit(candidates)]


cdef inline int64_t cycles_in_pairs(const Batch* batch, int64_t row) noexcept nogil:
    return batch.candidates[row] * (16 + batch.picker.columns // 4)


cdef inline int64_t cycles_across_lanes(const Batch* batch, int64_t row) noexcept nogil:
    return 50 + batch.vectors[row] * (batch.picker.columns + 4)


cdef void decide_across_lanes(Batch* batch, int32_t row, const double* point) noexcept nogil:
    """By the deciding sums of each vector of centres that holds a candidate."""
    cdef const Labelling* job = batch.job
    cdef int32_t* slots = batch.slots
    cdef int32_t number = batch.last_visit[row], count = 0
    cdef uint64_t occupied
    cdef double lengths[2]
    cdef float* lower
    while number >= 0:
        occupied = occupied_vectors(batch.visits[number].candidates)
        while occupied:
            slots[count] = batch.visits[number].panel * PANEL_ROWS + lowest_bit(occupied) - (LANES - 1)
            count, occupied = count + 1, occupied & (occupied - 1)
        number = batch.visits[number].earlier
    batch.labels[row] = nearest_across_lanes(point, &batch.book.across, slots, count, batch.spare, lengths)
    batch.upper[row], number = at_most(lengths[0] * job.space.inverse_unit), batch.last_visit[row]
    while number >= 0:
        lower = batch.lower + batch.visits[number].group * batch.stride + row
        lower[0] = min(lower[0], at_least(lengths[1] * job.space.inverse_unit))
        number = batch.visits[number].earlier


cdef inline f64v framed_squares(const double* point, const float* singles, const double* centre,
                                int64_t columns, double unit) noexcept nogil:
    """Lanes that add up to the squared distance from `singles`, or if that is NULL from `point`."""
    cdef f64v sums = splat(0), others = splat(0), gap
    cdef int64_t j = 0
    while j + LANES <= columns:
        gap = ((load_widened(singles + j) if singles else load(point + j)) - load(centre + j)) * unit
        sums, others, j = others, mul_add(gap, gap, sums), j + LANES
    if j < columns:
        gap = load_first_widened(singles + j, columns - j) if singles else load_first(point + j, columns - j)
        gap = (gap - load_first(centre + j, columns - j)) * unit
        sums = mul_add(gap, gap, sums)
    return sums + others


cdef void measure_pairs(Batch* batch, int64_t count) noexcept nogil:
    """Fills `lengths`, a vector of pairs at a time, with no branch that waits for a distance."""
    cdef Picker picker = batch.picker
    cdef const int32_t* rows = batch.pair_rows
    cdef const int32_t* centres = batch.pair_centres
    cdef const double* points = batch.book.points
    cdef int64_t start = batch.first
    cdef const double* point = NULL
    cdef const double* centre
    cdef int64_t columns = picker.columns, lead = 32 if picker.ahead_bytes <= 256 else 8, first = 0, at, row
    cdef double unit = batch.job.space.inverse_unit
    cdef f64v squares[LANES]
    cdef int i
    for at in range(min(lead, count)):
        fetch_early(&picker, start + rows[at])
    while first < count and not (columns > 4096 and cancelled()):
        for i in range(LANES):
            at = min(first + i, count - 1)
            row, centre = start + rows[at], points + centres[at] * point_step(columns)
            fetch_early(&picker, start + rows[min(at + lead, count - 1)])
            if picker.singles:
                squares[i] = framed_squares(NULL, <const float*>(picker.singles + row * picker.row_bytes),
                                            centre, columns, unit)
            else:
                if at == 0 or rows[at] != rows[at - 1]:
                    point = pick(&batch.picker, row)
                squares[i] = framed_squares(point, NULL, centre, columns, unit)
        transpose(squares)
        for i in range(1, LANES):
            squares[0] += squares[i]
        store_narrowed(batch.lengths + first, square_root(squares[0]))
        first += LANES


cdef void decide_in_pairs(Batch* batch, int64_t count) noexcept nogil:
    """Labels the pairs' rows. A row keeps a count of candidates over 0 only if it has all but tied."""
    cdef const int32_t* rows = batch.pair_rows
    cdef const int32_t* centres = batch.pair_centres
    cdef const float* lengths = batch.lengths
    cdef const int32_t* group_of = batch.book.group_of
    cdef int64_t stride = batch.stride, at
    cdef int32_t row
    cdef float* lower
    cdef float upper, bound
    cdef bint near
    measure_pairs(batch, count)
    for at in range(count):
        batch.nearest[rows[at]] = min(batch.nearest[rows[at]], lengths[at])
    for at in range(count):
        row, bound = rows[at], min(lengths[at], <float>FRAME_REACH) * INWARD
        upper = batch.nearest[row] * OUTWARD + NEGLIGIBLE
        near = bound <= upper
        lower = batch.lower + group_of[centres[at]] * stride + row
        lower[0] = min(lower[0], bound + KEPT_OUT[near])
        batch.labels[row] += (centres[at] - batch.labels[row]) * near
        batch.candidates[row] += near
        batch.upper[row] = upper


cdef void decide(Batch* batch, int64_t contested) noexcept nogil:
    """Settles the listed rows in float64, which also gives them tight bounds."""
    cdef const int32_t* centre_in = batch.book.centre_in
    cdef const Visit* visit
    cdef uint64_t candidates
    cdef int64_t pairs = 0, left = 0, i
    cdef int32_t row, number
    expect(&batch.picker, contested, batch.count)
    for i in range(contested):
        row = batch.listed[i]
        if cycles_in_pairs(batch, row) < cycles_across_lanes(batch, row):
            number, batch.nearest[row], batch.candidates[row] = batch.last_visit[row], INFINITY, -1
            while number >= 0:
                visit = batch.visits + number
                number, candidates = visit.earlier, visit.candidates
                while candidates:
                    batch.pair_rows[pairs] = row
                    batch.pair_centres[pairs] = centre_in[visit.panel * PANEL_ROWS + lowest_bit(candidates)]
                    pairs, candidates = pairs + 1, candidates & (candidates - 1)
        if pairs >= PAIRS_AT_ONCE or i == contested - 1:
            decide_in_pairs(batch, pairs)
            pairs = 0
    for i in range(contested):
        batch.listed[left] = batch.listed[i]
        left += batch.candidates[batch.listed[i]] != 0
    expect(&batch.picker, left, batch.count)
    for i in range(left):
        if batch.vectors[batch.listed[i]] * batch.picker.columns > 1 << 13 and cancelled():
            return
        decide_across_lanes(batch, batch.listed[i],
                            pick_listed(&batch.picker, batch.first, batch.listed, i, left))
