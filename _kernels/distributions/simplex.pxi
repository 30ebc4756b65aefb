# Multinomial and Dirichlet log densities. Independent Poisson counts, given their total, are multinomial, and
# independent gamma variables, given theirs, are Dirichlet. Lanes are the categories of one row, or rows
# if those are short.

cdef enum:
    SIMPLEX_BLOCK = 2048
    SHORT_ROW = 32

cdef struct SimplexJob:
    const Matrix* points
    const double* parameters  # a row of p or of alpha for each distribution
    const double* totals      # n, for each distribution; NULL for the Dirichlet
    const int64_t* which      # each point's distribution; NULL if there is one
    const double* table       # the terms of counts 0 to n, for each category of one multinomial; or NULL
    int64_t task_rows
    double* out


cdef inline double total_of(const double* x, int64_t count) noexcept nogil:
    cdef f64v total = splat(0.0)
    cdef int64_t i
    for i in range(ceil_div(count, LANES)):
        total += load_first(x + i * LANES, count - i * LANES)
    return sum_lanes(total)


cdef double sum_terms(f64v (*term)(f64v, f64v, f64v) noexcept nogil, const double* x, double divisor,
                      const double* parameters, double total, int64_t count) noexcept nogil:
    cdef f64v terms = splat(0.0)
    cdef int64_t i, left
    for i in range(ceil_div(count, LANES)):
        left = count - i * LANES
        # Spare lanes repeat the first category, and so take no branch of their own.
        terms += select(first_lanes(left), term(
            select(first_lanes(left), load_first(x + i * LANES, left), splat(x[0])) / splat(divisor),
            select(first_lanes(left), load_first(parameters + i * LANES, left), splat(parameters[0])),
            splat(total)), splat(0.0))
    return sum_lanes(terms)


cdef f64v poisson_term(f64v k, f64v p, f64v n) noexcept nogil:
    return poisson_at(k, n, p)


cdef f64v normaliser_term(f64v unused, f64v a, f64v rate) noexcept nogil:
    return gamma_normaliser(a, rate)


cdef void simplex_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const SimplexJob* job = <SimplexJob*>context
    cdef int64_t row = task * job.task_rows, stop = min(row + job.task_rows, job.points.rows)
    cdef int64_t count = job.points.columns, rows, step, i, which, known = -1
    cdef const double* block
    cdef const double* own = NULL
    cdef double total = 0, constant = 0, found, value
    cdef f64v whole, one = splat(1.0)
    while row < stop:
        rows = min(stop - row, max(SIMPLEX_BLOCK // count, 1))
        block = load_rows(job.points, block_of(row, rows, 0, count), <double*>scratch, &step)
        for i in range(rows):
            which = job.which[row + i] if job.which else 0
            if which != known:
                known, own = which, job.parameters + which * count
                total = job.totals[which] if job.totals else total_of(own, count)
                whole = splat(total)
                if job.totals:
                    constant = -lane(poisson_at(whole, whole, one), 0)
                else:
                    constant = sum_terms(normaliser_term, own, 1, own, total, count) - lane(
                        gamma_normaliser(whole, whole) + gamma_kernel(one, whole, whole), 0)
            found, value = total_of(block + i * step, count), -INFINITY
            if job.totals and found == total:
                value = min(constant + sum_terms(poisson_term, block + i * step, 1, own, total, count), 0.0)
            elif not job.totals and fabs(found - 1) <= 1e-6:
                value = constant + sum_terms(gamma_kernel, block + i * step, found, own, total, count)
                # A factor of zero decides over an infinite one.
                value = -INFINITY if isnan(value) else value
            job.out[row + i] = NAN if isnan(found) else value
        row += rows


cdef struct Laws:
    f64v own[SHORT_ROW]
    f64v total, constant


cdef void set_laws(Laws* laws, const SimplexJob* job, int64_t row, int64_t rows) noexcept nogil:
    cdef int64_t count = job.points.columns, j
    cdef u64v which = to_bits(load_first(<double*>(job.which + row), rows)) if job.which else splat_bits(0)
    cdef f64v one = splat(1.0)
    laws.total = laws.constant = splat(0.0)
    for j in range(count):
        laws.own[j] = gather(job.parameters + j, which * splat_bits(count))
        laws.total += laws.own[j]
    if job.totals:
        laws.total = gather(job.totals, which)
        laws.constant = -poisson_at(laws.total, laws.total, one)
        return
    for j in range(count):
        laws.constant += gamma_normaliser(laws.own[j], laws.total)
    laws.constant -= gamma_normaliser(laws.total, laws.total) + gamma_kernel(one, laws.total, laws.total)


cdef inline f64v tabled_term(const double* terms, f64v k, f64v n) noexcept nogil:
    cdef f64v whole = minimum(maximum(k, splat(0.0)), n) + 2.0 ** 52
    return select(equal(whole - 2.0 ** 52, k), gather(terms, to_bits(whole) & splat_bits(0xFFFFFFF)),
                  splat(-INFINITY))


cdef inline f64v share_term(f64v x, f64v found, f64v scale, f64v a, f64v total) noexcept nogil:
    # The gamma kernel of x / found. Its plain case needs no call, and no division beyond the row's `scale`.
    cdef f64v y = x * scale, value = y
    cdef mask is_plain = less(a, splat(STIRLING_START)) & less_equal(splat(1e-300), y)
    if any_lane(is_plain):
        value = mul_add(a - 1.0, vector_log(y), -y)
        if all_lanes(is_plain):
            return value
    return select(is_plain, value, gamma_kernel(x / found, a, total))


cdef void short_rows_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const SimplexJob* job = <SimplexJob*>context
    cdef int64_t row = task * job.task_rows, stop = min(row + job.task_rows, job.points.rows)
    cdef int64_t count = job.points.columns, height = SIMPLEX_BLOCK // count // 8 * 8, rows, i, j, left
    cdef double* turned = <double*>scratch
    cdef f64v found, value, x, scale
    cdef Laws laws
    set_laws(&laws, job, row, stop - row)
    while row < stop:
        rows = min(stop - row, height)
        load_block(job.points, block_of(row, rows, 0, count), NULL, turned, 1, height)
        for i in range(ceil_div(rows, LANES)):
            left, found, value = rows - i * LANES, splat(0.0), splat(0.0)
            if job.which:
                set_laws(&laws, job, row + i * LANES, left)
            for j in range(count):
                found += load_first(turned + j * height + i * LANES, left)
            scale = laws.total / found
            for j in range(count):
                x = load_first(turned + j * height + i * LANES, left)
                if job.table:
                    value += tabled_term(job.table + j * (<int64_t>job.totals[0] + 1), x, laws.total)
                elif job.totals:
                    value += poisson_at(x, laws.total, laws.own[j])
                else:
                    value += share_term(x, found, scale, laws.own[j], laws.total)
            value += laws.constant
            if job.totals:
                value = select(equal(found, laws.total), minimum(value, splat(0.0)), splat(-INFINITY))
            else:
                value = select(less_equal(absolute(found - 1.0), splat(1e-6)) & ~is_nan(value), value,
                               splat(-INFINITY))
            store_first(job.out + row + i * LANES, select(is_nan(found), found, value), left)
        row += rows


cdef void list_terms(const SimplexJob* job, double* table) noexcept nogil:
    cdef int64_t size = <int64_t>job.totals[0] + 1, j, i
    for j in range(job.points.columns):
        for i in range(ceil_div(size, LANES)):
            store_first(table + j * size + i * LANES, poisson_at(
                lane_numbers() + <double>(i * LANES), splat(job.totals[0]), splat(job.parameters[j])),
                size - i * LANES)


def simplex_log_densities(View points not None, parameters, totals, which, table, out):
    """Fills `out` with a value for each row: multinomial if there are `totals`, else Dirichlet.

    `table` is None, or for one multinomial room for n + 1 terms in a row for each category.
    """
    cdef int64_t count = points.matrix.columns
    cdef SimplexJob job = SimplexJob(
        &points.matrix, <double*>address(parameters), <double*>address(totals), <int64_t*>address(which),
        <double*>address(table), ceil_div(8192, count + 8), <double*>address(out))
    cdef Task task = simplex_task
    if count <= SHORT_ROW:
        task = short_rows_task
        if job.table:
            list_terms(&job, <double*>job.table)
    with nogil:
        parallel_for(task, &job, ceil_div(points.matrix.rows, job.task_rows),
                     max(count, SIMPLEX_BLOCK) * sizeof(double))


cdef struct SpreadJob:
    const double* x
    double* out
    int64_t rows, count, task_rows
    bint of_dirichlet


cdef void spread_task(void* context, int64_t task, void* scratch) noexcept nogil:
    # Only a value near the total would cancel it. Its others are summed apart.
    cdef SpreadJob job = (<SpreadJob*>context)[0]
    cdef int64_t row, i, left
    cdef f64v x, total, lesser, inverse = splat(1.0), divisor = inverse
    cdef const double* values
    for row in range(task * job.task_rows, min((task + 1) * job.task_rows, job.rows)):
        values = job.x + row * job.count
        total, lesser = splat(total_of(values, job.count)), splat(0.0)
        for i in range(ceil_div(job.count, LANES)):
            x = load_first(values + i * LANES, job.count - i * LANES)
            lesser += select(less(total * 0.75, x), splat(0.0), x)
        lesser = splat(sum_lanes(lesser))
        if job.of_dirichlet:
            inverse, divisor = splat(1 / lane(total, 0)), splat(1 / (lane(total, 0) + 1))
        for i in range(ceil_div(job.count, LANES)):
            left = job.count - i * LANES
            x = load_first(values + i * LANES, left)
            store_first(job.out + row * job.count + i * LANES, x * inverse * (
                select(less(total * 0.75, x), lesser, total - x) * inverse) * divisor, left)


def share_variances(x, bint of_dirichlet, out):
    """Each value of a row times the sum of the others; or the variances of a Dirichlet of these shapes."""
    cdef int64_t count = x.shape[x.ndim - 1]
    cdef SpreadJob job = SpreadJob(
        <double*>address(x), <double*>address(out), x.size // count, count, ceil_div(32768, count),
        of_dirichlet)
    with nogil:
        parallel_for(spread_task, &job, ceil_div(job.rows, job.task_rows), 0)
