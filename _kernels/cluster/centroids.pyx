"""Each cluster's weighted sum of rows, held so exactly that rows can leave it again.

A tally has the shape (clusters, 3, width). The three planes are the rounded sums, what they lack, and a
bound on what both together lack. The column after the data's last sums the weights.
"""

from libc.float cimport DBL_MAX
from libc.math cimport ilogb, ldexp
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from statkern._kernels.cluster.labelling cimport label_rows
from statkern._kernels.cluster.picker cimport Picker, expect, pick_listed, picker_of, picker_values
from statkern._kernels.input.loader cimport View, address
from statkern._kernels.runtime.memory cimport allocate_aligned, checked
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for, round_up, thread_count
from statkern._kernels.runtime.scalars cimport lowest_bit
from statkern._kernels.simd.vector cimport (
    LANES, LANES32, absolute, all_lanes, bits32, equal, f64v, int_to_float, lane_numbers, less32, less_equal,
    load, load_first, load_int, maximum, minimum, product_error, select, splat, splat32, store, store_first,
    sum_error,
)

import numpy

cdef enum:
    CHUNK_ROWS = 2048
    STRIPE_VALUES = 1 << 17   # of rows, at the least
    PARTIAL_VALUES = 1 << 17  # of all stripes' tallies, at the most
    MOST_STRIPES = 64

cdef enum Trust:
    EXACT, WORN, OVERFLOWED

SUMS_WORN, SUMS_OVERFLOWED = <int>WORN, <int>OVERFLOWED

# Tasks are stripes of rows, fixed by the shape, times ranges of clusters. Each cell sees its rows in order.
cdef struct Moves:
    const Matrix* rows
    const double* weights
    double scale
    const int32_t* before
    const int32_t* after
    int64_t clusters, stripe_rows, ranges
    double* tallies  # one for each stripe


cdef inline int64_t width_of(int64_t columns) noexcept nogil:
    return round_up(columns + 1, 8)


cdef inline void add_term(double* cell, int64_t width, f64v term, f64v rest, bint has_rest) noexcept nogil:
    cdef f64v high = load(cell), low = load(cell + width), total = high + term
    cdef f64v carry = sum_error(high, term, total), lost = splat(0), both
    store(cell, total)
    if has_rest:
        both = carry + rest
        lost, carry = absolute(sum_error(carry, rest, both)), both
    elif all_lanes(equal(carry, splat(0))):
        return
    total = low + carry
    store(cell + width, total)
    lost += absolute(sum_error(low, carry, total))
    if has_rest or not all_lanes(equal(lost, splat(0))):
        store(cell + 2 * width, load(cell + 2 * width) + lost)


cdef inline void add_point(double* cells, const double* point, int64_t columns, double weight,
                           bint rounds) noexcept nogil:
    cdef int64_t j = 0, width = width_of(columns)
    cdef f64v x, term
    while j <= columns:
        if j + LANES <= columns:
            x = load(point + j)
        else:
            x = select(equal(lane_numbers(), splat(columns - j)), splat(1),
                       load_first(point + j, columns - j))
        term = x * weight
        add_term(cells + j, width, term, product_error(x, splat(weight), term), rounds)
        j += LANES


cdef inline bint within(int32_t label, int64_t first, int64_t stop) noexcept nogil:
    return <size_t>(label - first) < <size_t>(stop - first)


cdef int64_t list_moved(const Moves* moves, int64_t first, int64_t count, int64_t low, int64_t high,
                        int32_t* moved) noexcept nogil:
    cdef const int32_t* before = moves.before + first
    cdef const int32_t* after = moves.after + first
    cdef int64_t found = 0, i = 0, at
    cdef unsigned changed
    if moves.before == NULL:
        for i in range(count):
            moved[found] = i
            found += moves.after == NULL or within(after[i], low, high)
        return found
    while i + LANES32 <= count:
        changed = bits32(less32(splat32(0), int_to_float(load_int(before + i) ^ load_int(after + i))))
        while changed:
            moved[found] = at = i + lowest_bit(changed)
            found += within(before[at], low, high) | within(after[at], low, high)
            changed &= changed - 1
        i += LANES32
    for at in range(i, count):
        moved[found] = at
        found += before[at] != after[at] and (within(before[at], low, high) or within(after[at], low, high))
    return found


cdef inline void move_listed(Moves moves, Picker* picker, int64_t first, const int32_t* moved, int64_t count,
                             int64_t low, int64_t high, double* tally, bint rounds) noexcept nogil:
    cdef int64_t columns = picker.columns, size = 3 * width_of(columns), i, row
    cdef const double* point
    cdef double weight = moves.scale
    cdef int32_t label
    for i in range(count):
        point, row = pick_listed(picker, first, moved, i, count), first + moved[i]
        if rounds:
            weight = moves.weights[row] * moves.scale
        label = moves.after[row] if moves.after else 0
        if within(label, low, high):
            add_point(tally + label * size, point, columns, weight, rounds)
        if moves.before and within(moves.before[row], low, high):
            add_point(tally + moves.before[row] * size, point, columns, -weight, rounds)


cdef void move_stripe(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Moves* moves = <Moves*>context
    cdef int64_t stripe = task // moves.ranges, columns = moves.rows.columns, count, found
    cdef int64_t low = moves.clusters * (task % moves.ranges) // moves.ranges
    cdef int64_t high = moves.clusters * (task % moves.ranges + 1) // moves.ranges
    cdef int64_t first = stripe * moves.stripe_rows, stop = min(first + moves.stripe_rows, moves.rows.rows)
    cdef int64_t chunk = min(<int64_t>CHUNK_ROWS, ceil_div(1 << 22, columns))
    cdef double* tally = moves.tallies + stripe * moves.clusters * 3 * width_of(columns)
    cdef Picker picker = picker_of(moves.rows, <double*>scratch)
    cdef int32_t moved[CHUNK_ROWS + 1]
    while first < stop and not cancelled():
        count = min(chunk, stop - first)
        found = list_moved(moves, first, count, low, high, moved)
        expect(&picker, found, count)
        if moves.weights:
            move_listed(moves[0], &picker, first, moved, found, low, high, tally, True)
        else:
            move_listed(moves[0], &picker, first, moved, found, low, high, tally, False)
        first += count


cdef void add_tally(double* tally, const double* other, int64_t clusters, int64_t width) noexcept nogil:
    cdef int64_t cluster, j, at
    for cluster in range(clusters):
        for j in range(width // LANES):
            at = 3 * cluster * width + j * LANES
            add_term(tally + at, width, load(other + at), load(other + at + width), True)
            store(tally + at + 2 * width, load(tally + at + 2 * width) + load(other + at + 2 * width))


cdef double* aligned_zeros(int64_t values) except NULL nogil:
    return <double*>memset(checked(allocate_aligned(values * sizeof(double))), 0, values * sizeof(double))


cdef int move_rows(const Matrix* rows, const double* weights, double scale, const int32_t* before,
                   const int32_t* after, int64_t clusters, double* tally) except -1 nogil:
    cdef int64_t width = width_of(rows.columns), size = 3 * clusters * width, i
    cdef int64_t tasks = max(rows.rows * width // STRIPE_VALUES, 1)
    cdef int64_t stripes = max(min(tasks, <int64_t>PARTIAL_VALUES // size, <int64_t>MOST_STRIPES), 1)
    stripes -= stripes & (stripes > 1)
    cdef int64_t ranges = min(ceil_div(min(tasks, thread_count()), stripes), clusters)
    cdef Moves moves = Moves(rows, weights, scale, before, after, clusters, ceil_div(rows.rows, stripes),
                             ranges, tally)
    if stripes > 1:
        moves.tallies = aligned_zeros(stripes * size)
    try:
        parallel_for(move_stripe, &moves, stripes * ranges, picker_values(rows.columns) * sizeof(double))
        for i in range(stripes if stripes > 1 else 0):
            add_tally(tally, moves.tallies + i * size, clusters, width)
    finally:
        if stripes > 1:
            free(moves.tallies)
    return 0


cdef Trust divide(const double* tally, int64_t clusters, int64_t columns, double* means,
                  double* weights) noexcept nogil:
    cdef int64_t width = width_of(columns), cluster, j
    cdef const double* cells
    cdef f64v high, low, total, weight, weight_rest, mean, product
    cdef bint exact = True, finite = True
    for cluster in range(clusters):
        cells = tally + 3 * cluster * width
        weights[cluster] = cells[columns] + cells[width + columns]
        weight = splat(weights[cluster])
        weight_rest = sum_error(splat(cells[columns]), splat(cells[width + columns]), weight)
        j = 0
        while j <= columns:
            high, low = load(cells + j), load(cells + width + j)
            total = high + low
            finite &= all_lanes(less_equal(absolute(total), splat(DBL_MAX / 2)))
            exact &= all_lanes(less_equal(load(cells + 2 * width + j), absolute(total) * 2.0 ** -64))
            if weights[cluster] > 0:
                # The quotient, corrected by its exact remainder.
                mean = maximum(minimum(total / weight, splat(DBL_MAX)), splat(-DBL_MAX))
                product = mean * weight
                low = sum_error(high, low, total) - mean * weight_rest
                mean += ((total - product) - product_error(mean, weight, product) + low) / weight
                store_first(means + cluster * columns + j, mean, columns - j)
            j += LANES
    return OVERFLOWED if not finite else EXACT if exact else WORN


cdef int lloyd_step(const Matrix* rows, const double* weights, const double* centres, int64_t count,
                    int32_t* labels, double* new_centres, double* cluster_weights) except -1 nogil:
    cdef int64_t size = 3 * count * width_of(rows.columns), i
    cdef double heaviest = 2.0 ** -1000 if weights else 1
    label_rows(rows, centres, count, labels)
    for i in range(rows.rows if weights else 0):
        heaviest = max(heaviest, weights[i])
    cdef double scale = ldexp(1, -min(ilogb(heaviest), 1000))
    cdef double* tally = aligned_zeros(size + count)
    if new_centres != centres:
        memcpy(new_centres, centres, count * rows.columns * sizeof(double))
    try:
        move_rows(rows, weights, scale, NULL, labels, count, tally)
        if divide(tally, count, rows.columns, new_centres, tally + size) == OVERFLOWED:
            scale *= 2.0 ** -70
            memset(tally, 0, size * sizeof(double))
            move_rows(rows, weights, scale, NULL, labels, count, tally)
            divide(tally, count, rows.columns, new_centres, tally + size)
        for i in range(count if cluster_weights else 0):
            cluster_weights[i] = tally[size + i] / scale
    finally:
        free(tally)
    return 0


def empty_tally(int64_t clusters, int64_t columns):
    """The sums of no rows, starting on a cache line."""
    cdef int64_t size = clusters * 3 * width_of(columns)
    cells = numpy.zeros(size + 8)
    cdef int64_t first = (-<size_t>address(cells) & 63) // 8
    return cells[first:first + size].reshape(clusters, 3, -1)


def move(tally, View rows not None, weights, double scale, before, after):
    """Moves rows, with their weights times the power of two `scale`, from one labelling to another.

    With None before, the rows are new to the tally. With None after too, they join its only cluster.
    """
    cdef const double* weight = <double*>address(weights)
    cdef const int32_t* old = <int32_t*>address(before)
    cdef const int32_t* new = <int32_t*>address(after)
    cdef double* cells = <double*>address(tally)
    cdef int64_t clusters = len(tally)
    with nogil:
        move_rows(&rows.matrix, weight, scale, old, new, clusters, cells)


def merge(tally, other):
    """Adds the second tally to the first."""
    add_tally(<double*>address(tally), <double*>address(other), len(tally), tally.shape[2])


def write_means(tally, centres, means, weights):
    """Writes each cluster's weight and its mean, or its centre if it has none.

    Returns how far they can be trusted, how many clusters have weight, and whether any centre has moved.
    """
    cdef int64_t clusters = len(tally), columns = means.shape[1], occupied = 0, i
    cdef const double* old = <double*>address(centres)
    cdef double* new = <double*>memcpy(address(means), old, clusters * columns * sizeof(double))
    cdef double* weight = <double*>address(weights)
    cdef int trust = divide(<double*>address(tally), clusters, columns, new, weight)
    cdef bint moved = False
    for i in range(clusters):
        occupied += weight[i] != 0
    for i in range(clusters * columns):
        moved |= new[i] != old[i]
    return trust, occupied, moved


def step(View rows not None, weights, centres, labels, new_centres, cluster_weights):
    """`lloyd_step` on arrays, for the tests."""
    lloyd_step(&rows.matrix, <double*>address(weights), <double*>address(centres), len(centres),
               <int32_t*>address(labels), <double*>address(new_centres), <double*>address(cluster_weights))
