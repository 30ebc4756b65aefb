# A cell holds the power sums of a group's latest values in one column, about the pivot of its summary.
#
# Let the summary have weight a, and the cell weight b and a mean g away. The cell's sum of squares is
# M2 + b g^2, and the merged M2 is at least M2 + g^2 a b / (a + b). So centring the cell cancels at most a
# factor 1 + b / a of the result, whatever the data, and no value need be read twice: a cell is emptied
# into its summary before b / a passes GROWTH.

cdef enum:
    GROWTH = 16
    LONGEST_SUM = 1024

# A cell's fields lie `lanes` apart. All zeros is a cell with no room. A form keeps those before its end.
cdef enum Field:
    PIVOT, ROOM, S1, S2, LOW, HIGH, WEIGHT, S3, S4, COUNT, SQUARES, PAIRS, FIELDS


cdef inline int64_t field_count(Form form) noexcept nogil:
    return 8 if form == SECOND else <int>COUNT if form == FOURTH else <int>FIELDS


cdef inline bint is_tame(double value, double limit) noexcept nogil:
    """Whether sums of its powers need no scale."""
    return not (fabs(value) >= limit or 0 < fabs(value) < 1 / limit)


cdef inline void note_sizes(f64v x, f64v* largest, f64v* smallest) noexcept nogil:
    """Zeros and NaN are passed over: one step below the bits of zero is a NaN."""
    cdef f64v size = absolute(x)
    largest[0] = maximum(size, largest[0])
    smallest[0] = minimum(from_bits(to_bits(size) - 1), smallest[0])


cdef inline bint all_tame(const double* values, int64_t count, double limit, double least) noexcept nogil:
    cdef f64v largest = splat(0), smallest = splat(1)
    cdef int64_t i = 0
    while i + LANES <= count:
        prefetch(values + i + 512)
        note_sizes(load(values + i), &largest, &smallest)
        i += LANES
    note_sizes(load_first(values + i, count - i), &largest, &smallest)
    return not any_lane(less_equal(splat(limit), largest) | less(smallest, splat(least)))


cdef void merge_into(Summary* total, const Summary* part) noexcept nogil:
    merge(total, part)


cdef void empty_cell(const double* cell, int64_t lanes, Form form, Summary* total) noexcept nogil:
    cdef double weight = cell[<int>WEIGHT * lanes]
    if weight == 0:
        return
    cdef Frame frame = Frame(0, 1, cell[<int>PIVOT])
    cdef Sums sums = Sums(weight, weight, weight, weight * (weight - 1) / 2, cell[<int>S1 * lanes],
                          cell[<int>S2 * lanes], NAN, NAN, cell[<int>LOW * lanes], cell[<int>HIGH * lanes])
    cdef Summary part
    if form != SECOND:
        sums.s3, sums.s4 = cell[<int>S3 * lanes], cell[<int>S4 * lanes]
    if form == WEIGHTED:
        sums.count, sums.squares = cell[<int>COUNT * lanes], cell[<int>SQUARES * lanes]
        sums.pairs = cell[<int>PAIRS * lanes]
    centre_sums(&sums, &frame, 1, &part)
    merge_into(total, &part)


cdef void renew_cell(double* cell, int64_t lanes, Form form, const Summary* total) noexcept nogil:
    cdef int64_t field
    for field in range(field_count(form)):
        cell[field * lanes] = 0
    # Beside values that need a scale, tame ones have no digits to lose.
    cell[<int>PIVOT] = total.pivot if total.scale == 1 and fabs(total.pivot) < INFINITY else 0
    cdef double growth = min(LONGEST_SUM / total.count, <double>GROWTH)
    cdef double room = total.weight * total.weight_unit * growth
    cell[<int>ROOM * lanes] = room if form == WEIGHTED else floor(room)
    cell[<int>LOW * lanes], cell[<int>HIGH * lanes] = INFINITY, -INFINITY
    if total.scale == 1 and total.highest - total.lowest < INFINITY:
        cell[<int>LOW * lanes], cell[<int>HIGH * lanes] = total.lowest, total.highest


cdef inline bint has_room(const double* cell) noexcept nogil:
    """For a row without a weight. Numbers that are not negative compare as their bits do."""
    return (<const int64_t*>cell)[<int>WEIGHT] < (<const int64_t*>cell)[<int>ROOM]


cdef inline void add_powers(double* cell, int64_t lanes, Form form, double d, double w) noexcept nogil:
    cdef double term = w * d
    if form == WEIGHTED:
        cell[<int>COUNT * lanes] += 1
        cell[<int>SQUARES * lanes] += w * w
        cell[<int>PAIRS * lanes] += w * cell[<int>WEIGHT * lanes]
    cell[<int>WEIGHT * lanes] += w
    if lanes == 1:
        store_pair(cell + <int>S1, load_pair(cell + <int>S1) + pair_of(term, term * d))
    else:
        cell[<int>S1 * lanes] += term
        cell[<int>S2 * lanes] += term * d
    if form != SECOND:
        cell[<int>S3 * lanes] += term * d * d
        cell[<int>S4 * lanes] += term * d * (d * d)


cdef inline void add_to_cell(double* cell, int64_t lanes, Form form, double x, double remainder,
                             double w) noexcept nogil:
    """Adds the value x + remainder, for which there is room. A remainder of -0.0 costs nothing."""
    add_powers(cell, lanes, form, (x - cell[<int>PIVOT]) + remainder, w)
    if lanes == 1:
        store_pair(cell + <int>LOW, stretched(load_pair(cell + <int>LOW), x))
    else:
        cell[<int>LOW * lanes] = min(cell[<int>LOW * lanes], x)
        cell[<int>HIGH * lanes] = max(cell[<int>HIGH * lanes], x)


cdef inline void add_to_field(double* cell, Field field, f64v addend) noexcept nogil:
    store(cell + <int>field * LANES, load(cell + <int>field * LANES) + addend)


cdef inline bint add_to_cells(double* cell, Form form, f64v x, mask keep, double weight) noexcept nogil:
    """The same for a vector of columns. False, with nothing added, if one has no room."""
    cdef f64v zero = splat(0), w = select(keep, splat(weight), zero)
    cdef f64v before = load(cell + <int>WEIGHT * LANES)
    if any_lane(less(load(cell + <int>ROOM * LANES), before + w)):
        return False
    cdef f64v d = select(keep, x - load(cell), zero), term = w * d if form == WEIGHTED else d
    if form == WEIGHTED:
        add_to_field(cell, COUNT, select(keep, splat(1), zero))
        add_to_field(cell, SQUARES, w * w)
        add_to_field(cell, PAIRS, w * before)
    store(cell + <int>WEIGHT * LANES, before + w)
    add_to_field(cell, S1, term)
    add_to_field(cell, S2, term * d)
    store(cell + <int>LOW * LANES, minimum(x, load(cell + <int>LOW * LANES)))
    store(cell + <int>HIGH * LANES, maximum(x, load(cell + <int>HIGH * LANES)))
    if form != SECOND:
        add_to_field(cell, S3, term * d * d)
        add_to_field(cell, S4, term * d * (d * d))
    return True


cdef inline void open_cell(double* cell, int64_t lanes, double x, double w) noexcept nogil:
    """A cell's first value stands in for the summary, which among many groups is far from the cache."""
    cell[<int>PIVOT] = cell[<int>LOW * lanes] = cell[<int>HIGH * lanes] = x
    cell[<int>ROOM * lanes] = w * (1 + <int>GROWTH)


cdef inline Summary* begun(const Job* job, Summary* total) noexcept nogil:
    if not job.is_begun[total - job.totals]:
        job.is_begun[total - job.totals] = True
        clear(total)
    return total


cdef void add_any(const Job* job, double* cell, Summary* total, double x, double remainder,
                  double w) noexcept nogil:
    """Adds any value with any positive weight, whether or not the cell has room."""
    cdef int64_t lanes = job.lanes
    cdef Form form = job.form
    cdef Summary one
    cdef bint tame = is_tame(x, 2.0 ** 128) and is_tame(w, 2.0 ** 64)
    if tame and cell[<int>ROOM * lanes] == 0 and remainder == 0:
        open_cell(cell, lanes, x, w)
    if tame and cell[<int>WEIGHT * lanes] + w <= cell[<int>ROOM * lanes]:
        add_to_cell(cell, lanes, form, x, remainder, w)
        return
    clear(&one)
    add_value(&one, x, w)
    one.m1 += remainder * one.weight
    empty_cell(cell, lanes, form, begun(job, total))
    merge_into(total, &one)
    renew_cell(cell, lanes, form, total)
