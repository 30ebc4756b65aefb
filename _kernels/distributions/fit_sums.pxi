# Weighted sums over rows. The caller passes zeros of shape (parts, columns, SUMS), and adds up the parts.

cdef enum:
    BLOCK_ROWS = 512
    SUMS = 4

# Adds the terms of `rows` values to SUMS totals. `second` holds the other view's values, if there is one.
ctypedef void (*AddBlock)(const double* first, const double* second, const double* weights, int64_t rows,
                          const double* constants, double* totals) noexcept nogil

cdef struct SumJob:
    AddBlock add
    const Matrix* first
    const Matrix* second
    const Matrix* weights
    double weight_unit
    const double* constants  # a column's begin at its own number
    int64_t part_rows
    double* totals


cdef void sum_part(void* context, int64_t part, void* scratch) noexcept nogil:
    cdef const SumJob* job = <SumJob*>context
    cdef int64_t row = part * job.part_rows, stop = min(row + job.part_rows, job.first.rows), rows, column, i
    cdef int64_t columns = job.first.columns
    cdef double* weights = <double*>scratch
    cdef const double* given
    cdef const double* second = NULL
    for i in range(BLOCK_ROWS):
        weights[i] = 1 / job.weight_unit
    while row < stop and not cancelled():
        rows = min(stop - row, BLOCK_ROWS)
        if job.weights:
            given = load_series(job.weights, 0, row, rows, weights)
            for i in range(rows):
                weights[i] = given[i] / job.weight_unit
        if job.second:
            second = load_series(job.second, 0, row, rows, weights + BLOCK_ROWS)
        for column in range(columns):
            job.add(load_series(job.first, column, row, rows, weights + 2 * BLOCK_ROWS), second, weights,
                    rows, job.constants + column, job.totals + (part * columns + column) * SUMS)
        row += rows


cdef int sum_rows(AddBlock add, View first, View second, View weights, double weight_unit,
                  const double* constants, int64_t parts, double* totals) except -1:
    cdef SumJob job = SumJob(add, &first.matrix, NULL, NULL, weight_unit, constants,
                             round_up(ceil_div(first.matrix.rows, parts), BLOCK_ROWS), totals)
    if second is not None:
        job.second = &second.matrix
    if weights is not None:
        job.weights = &weights.matrix
    with nogil:
        parallel_for(sum_part, &job, parts, 3 * BLOCK_ROWS * sizeof(double))
    return 0


cdef double gaps_by_products(const double* values, const double* weights, double origin, double sign,
                             double centre) noexcept nogil:
    # The weighted sum of r - 1 - log r over a full block, for r = (origin + sign x) / centre, with one
    # logarithm for 16 values. NaN if the weights differ, a product could leave the range, or the sum cancels.
    cdef f64v inverse = splat(1 / centre), weight = splat(weights[0]), total = splat(0.0), uneven = total
    cdef f64v least = splat(1.0), r, product, excess
    cdef int64_t group, i, at
    for group in range(BLOCK_ROWS // (16 * LANES)):
        product, excess = splat(1.0), splat(0.0)
        for i in range(16):
            at = (group * 16 + i) * LANES
            prefetch(values + at + BLOCK_ROWS)
            r = mul_add(load(values + at), splat(sign), splat(origin)) * inverse
            product, excess, least = product * r, excess + (r - 1.0), minimum(least, r)
            uneven += absolute(load(weights + at) - weight)
        total += excess - vector_log(product)
    if sum_lanes(uneven) == 0 and all_lanes(less(splat(1e-18), least)):
        if BLOCK_ROWS / 128.0 < sum_lanes(total) < INFINITY:
            return weights[0] * sum_lanes(total)
    return NAN


cdef f64v with_far_gaps(f64v term, f64v w, f64v x, f64v centre, double unit) noexcept nogil:
    # A value that the unit pushes out of range is so far from the centre that the plain form cannot cancel.
    cdef f64v far = w * x * unit - w * (centre * unit) * (vector_log(x) - vector_log(centre) + 1.0)
    return select(less(x * unit, splat(1e-290)) | less(splat(1e300), x * unit), far, term)


cdef inline void add_gaps(const double* values, const double* weights, int64_t rows, const double* constants,
                          double* totals, bint complement) noexcept nogil:
    cdef f64v centre = splat(constants[0]), rest = 1.0 - centre, w, x, term
    cdef f64v shift = splat(0.0), gap = shift, rest_gap = shift
    # Keeps the deviances of very small and very large values in range.
    cdef double unit = 2.0 ** 500 if constants[0] < 1e-100 else 2.0 ** -100 if constants[0] > 1e270 else 1
    cdef double quick = NAN, rest_quick = NAN
    cdef int64_t i, vector
    if rows == BLOCK_ROWS and unit == 1:
        quick = gaps_by_products(values, weights, 0, 1, constants[0])
        if complement:
            rest_quick = gaps_by_products(values, weights, 1, -1, 1 - constants[0])
    for vector in range(ceil_div(rows, LANES)):
        i = vector * LANES
        prefetch(values + i + BLOCK_ROWS)
        w = load_first(weights + i, rows - i)
        x = select(less(splat(0.0), w), load_first(values + i, rows - i), centre)
        shift = mul_add(w, x - centre, shift)
        if isnan(quick):
            term = w * deviance(centre * unit, x * unit, (centre - x) * unit)
            gap += term if unit == 1 else with_far_gaps(term, w, x, centre, unit)
        if complement and isnan(rest_quick):
            rest_gap = mul_add(w, deviance(rest, 1.0 - x, x - centre), rest_gap)
    totals[0] += sum_lanes(shift)
    totals[1] += sum_lanes(gap) / (constants[0] * unit) if isnan(quick) else quick
    if complement:
        totals[2] += sum_lanes(rest_gap) / (1 - constants[0]) if isnan(rest_quick) else rest_quick


cdef void add_gamma_gaps(const double* values, const double* unused, const double* weights, int64_t rows,
                         const double* constants, double* totals) noexcept nogil:
    add_gaps(values, weights, rows, constants, totals, False)


cdef void add_beta_gaps(const double* values, const double* unused, const double* weights, int64_t rows,
                        const double* constants, double* totals) noexcept nogil:
    add_gaps(values, weights, rows, constants, totals, True)


def sum_log_gaps(View data not None, View weights, double weight_unit, centres, bint complement, totals):
    """For each column, with c = centres[column]: the sums of x - c, of x / c - 1 - log(x / c), and with
    `complement` of the same for 1 - x and 1 - c."""
    cdef AddBlock add = add_gamma_gaps
    if complement:
        add = add_beta_gaps
    sum_rows(add, data, None, weights, weight_unit, <double*>address(centres), len(totals),
             <double*>address(totals))
