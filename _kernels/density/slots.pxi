# A histogram's slots: 0 is below the edges, 1..count are the bins, then above the edges, then missing.

cdef struct Bins:
    const double* edges
    int64_t count
    double step  # if edge k is exactly k * step + edges[0], bar the last; else 0


cdef Bins describe_bins(const double* edges, int64_t count) noexcept nogil:
    cdef double step = (edges[count] - edges[0]) / count
    # Locating a value by arithmetic needs the rounding errors to stay under half a bin.
    cdef bint even = max(16 * DBL_EPSILON * max(fabs(edges[0]), fabs(edges[count])), 1e-300) < step < 1e290
    cdef int k
    for k in range(<int>count):
        even &= edges[k] == k * step + edges[0]
    return Bins(edges, count, step if even else 0.0)


cdef inline void locate_evenly(const Bins* bins, const double* values, int64_t rows,
                               double* slots) noexcept nogil:
    """Finds the nearest edge by arithmetic. One comparison with that edge then decides exactly."""
    cdef f64v first = splat(bins.edges[0]), step = splat(bins.step), inverse = splat(1 / bins.step)
    cdef f64v count = splat(<double>bins.count), missing = splat(WHOLE + (bins.count + 2))
    cdef f64v x, shifted, k, edge
    # The last bin holds its upper edge.
    cdef f64v beyond = splat(nextafter(bins.edges[bins.count], INFINITY))
    cdef int64_t i = 0
    while i < rows:
        prefetch(values + i + AHEAD)
        x = load_up_to(values + i, rows - i)
        shifted = minimum(maximum((x - first) * inverse, splat(0.0)), count) + WHOLE
        k = shifted - WHOLE
        edge = select(equal(k, count), beyond, k * step + first)
        store(slots + i, select(is_nan(x), missing, select(less(x, edge), shifted, shifted + 1.0)))
        i += LANES


cdef inline void locate_by_search(const Bins* bins, const double* values, int64_t rows,
                                  int64_t* slots) noexcept nogil:
    """Binary searches without branches, all a step at a time so that their loads overlap."""
    cdef const double* edges = bins.edges
    cdef int64_t count = bins.count, left = count, half, i
    memset(slots, 0, rows * sizeof(int64_t))
    while left > 1:
        half = left // 2
        for i in range(rows):
            slots[i] += half & -<int64_t>(edges[slots[i] + half] <= values[i])
        left -= half
    for i in range(rows):
        slots[i] += ((edges[0] <= values[i]) + (edges[count] < values[i])
                     + (count + 2) * (values[i] != values[i]))


cdef void add_to_slots(const void* layout, const Matrix* matrix, int64_t row, int64_t rows,
                       const double* weights, double* table, int64_t copy_step) noexcept nogil:
    cdef const Bins* bins = <const Bins*>layout
    cdef double buffer[BLOCK]
    cdef double slots[BLOCK]
    cdef const double* values = load_series(matrix, 0, row, rows, buffer)
    cdef int64_t* counts = <int64_t*>table
    cdef int64_t i, k, grouped = rows - rows % COPIES
    # Values that are converted would otherwise be fetched only as they are needed.
    cdef int64_t stride = matrix.values.rows.stride[0] if values == buffer and matrix.values.direct else 0
    cdef const char* ahead = matrix.values.data + (row + AHEAD) * stride if stride else <const char*>buffer
    if bins.step:
        locate_evenly(bins, values, rows, slots)
    else:
        locate_by_search(bins, values, rows, <int64_t*>slots)
    if weights:
        for i from 0 <= i < grouped by COPIES:
            prefetch(ahead + i * stride)
            for k in range(COPIES):
                (table + k * copy_step)[whole_at(slots, i + k)] += weights[i + k]
        for i in range(grouped, rows):
            table[whole_at(slots, i)] += weights[i]
    else:
        for i from 0 <= i < grouped by COPIES:
            prefetch(ahead + i * stride)
            for k in range(COPIES):
                (counts + k * copy_step)[whole_at(slots, i + k)] += 1
        for i in range(grouped, rows):
            counts[whole_at(slots, i)] += 1
