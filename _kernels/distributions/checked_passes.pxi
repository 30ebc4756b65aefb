# Sums and updates that check their values as they read them. Each view is one column of the same length.
# A pass only says whether all was well: if not, its caller takes the general way, which names the fault.

cdef enum:
    PASS_BLOCK = 512
    PASS_BLOCKS = 64  # in a task
    PASS_INPUTS = 4

cdef struct Pass:
    # Takes `count` values of each input, from position `first`, and its task's totals.
    bint (*step)(const Pass* job, const double** x, int64_t first, int64_t count,
                 double* totals) noexcept nogil
    const Matrix* inputs[PASS_INPUTS]
    int input_count
    int64_t width, block  # a block holds whole rows of this width
    double a, b
    const double* pattern
    double* out
    double* other_out
    double* totals  # `width` for each task
    bint failed


cdef void pass_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef Pass* job = <Pass*>context
    cdef int64_t first = task * PASS_BLOCKS * job.block, count, i
    cdef int64_t stop = min(first + PASS_BLOCKS * job.block, job.inputs[0].rows)
    cdef const double* x[PASS_INPUTS]
    cdef double* totals = <double*>scratch + PASS_INPUTS * PASS_BLOCK
    for i in range(PASS_BLOCK):
        totals[i] = 0
    while first < stop:
        count = min(stop - first, job.block)
        for i in range(job.input_count):
            x[i] = load_series(job.inputs[i], 0, first, count, <double*>scratch + i * PASS_BLOCK)
        if not job.step(job, x, first, count, totals):
            job.failed = True
            return
        first += count
    if job.totals:
        for i in range(job.block // job.width):
            for count in range(job.width):
                job.totals[task * job.width + count] += totals[i * job.width + count]


cdef bint run_pass(Pass* job, tuple views, int64_t width) except -1:
    job.input_count, job.width, job.block, job.failed = len(views), width, PASS_BLOCK // width * width, False
    for i in range(job.input_count):
        job.inputs[i] = &(<View?>views[i]).matrix
    with nogil:
        parallel_for(pass_task, job, ceil_div(job.inputs[0].rows, PASS_BLOCKS * job.block),
                     (PASS_INPUTS + 1) * PASS_BLOCK * sizeof(double))
    return not job.failed


cdef inline f64v fetched(const double* x, int64_t i, int64_t count) noexcept nogil:
    prefetch(x + i + PASS_BLOCK)
    return load(x + i) if i + LANES <= count else load_first(x + i, count - i)


cdef inline void put(double* out, int64_t i, int64_t count, f64v value) noexcept nogil:
    if i + LANES <= count:
        store(out + i, value)
    else:
        store_first(out + i, value, count - i)


cdef inline unsigned not_counts(f64v k, f64v most) noexcept nogil:
    return bits(~(less_equal(splat(0.0), k) & less_equal(k, most) & equal(nearest_integer(k), k)))


cdef bint beta_step(const Pass* job, const double** x, int64_t first, int64_t count,
                    double* totals) noexcept nogil:
    cdef f64v a = splat(job.a), b = splat(job.b), k, n
    cdef unsigned wrong = 0
    cdef int64_t i = 0
    while i < count:
        k, n = fetched(x[0], i, count), fetched(x[1], i, count)
        wrong |= not_counts(k, n) | not_counts(n, splat(2.0 ** 53 - 1))
        put(job.out + first, i, count, a + k)
        put(job.other_out + first, i, count, n - k + b)
        i += LANES
    return not wrong


cdef bint dirichlet_step(const Pass* job, const double** x, int64_t first, int64_t count,
                         double* totals) noexcept nogil:
    cdef unsigned wrong = 0
    cdef int64_t i = 0
    cdef f64v k
    while i < count:
        k = fetched(x[0], i, count)
        wrong |= not_counts(k, splat(2.0 ** 53 - 1))
        put(job.out + first, i, count, load(job.pattern + i) + k)
        i += LANES
    return not wrong


cdef bint count_step(const Pass* job, const double** x, int64_t first, int64_t count,
                     double* totals) noexcept nogil:
    cdef unsigned wrong = 0
    cdef int64_t i = 0, width = job.width
    cdef f64v k, most = splat(job.a)
    while i < count:
        k = fetched(x[0], i, count)
        wrong |= not_counts(k, most)
        store(totals + i, load(totals + i) + k)
        i += LANES
    if job.out:
        first //= width
        for i in range(count // width):
            job.out[first + i] = total_of(x[0] + i * width, width)
    return not wrong


cdef bint product_step(const Pass* job, const double** x, int64_t first, int64_t count,
                       double* totals) noexcept nogil:
    cdef unsigned wrong = 0
    cdef int64_t i = 0, j
    cdef f64v product, factor
    while i < count:
        product = splat(1.0)
        for j in range(job.input_count):
            factor = fetched(x[j], i, count)
            wrong |= bits(~(equal(factor, splat(0.0))
                            | (less_equal(splat(1e-70), factor) & less_equal(factor, splat(1e70)))))
            product *= factor
        put(job.out + first, i, count, product)
        i += LANES
    return not wrong


cdef bint joint_step(const Pass* job, const double** x, int64_t first, int64_t count,
                     double* totals) noexcept nogil:
    cdef f64v total = splat(0.0), lost = total, likelihood, term, after
    cdef unsigned wrong = 0
    cdef int64_t i = 0
    while i < count:
        likelihood = fetched(x[1], i, count)
        wrong |= bits(first_lanes(count - i)
                      & ~(less_equal(splat(1e-140), likelihood) & less_equal(likelihood, splat(1e140))))
        term = fetched(x[0], i, count) * likelihood
        if job.out:
            put(job.out + first, i, count, term)
        # Neither is negative, so the larger is known and what their sum loses is exact.
        after = total + term
        lost += minimum(total, term) - (after - maximum(total, term))
        total = after
        i += LANES
    totals[first // PASS_BLOCK % PASS_BLOCKS] = sum_lanes(total + lost)
    return not wrong


def add_trials(View k not None, View n not None, double a, double b, out_a, out_b):
    """Fills in a + k and n - k + b. True if all are counts, with k <= n."""
    cdef Pass job
    job.step, job.a, job.b, job.totals = beta_step, a, b, <double*>NULL
    job.out, job.other_out = <double*>address(out_a), <double*>address(out_b)
    return run_pass(&job, (k, n), 1)


def add_counts(View counts not None, alpha, out):
    """Fills in alpha + counts for each row, of at most WIDEST_ROW values. True if all are counts."""
    cdef double[PASS_BLOCK] pattern
    cdef const double* shapes = <double*>address(alpha)
    cdef int64_t width = len(alpha), i
    for i in range(PASS_BLOCK):
        pattern[i] = shapes[i] if i < width else pattern[i - width]
    cdef Pass job
    job.step, job.pattern, job.out, job.totals = dirichlet_step, pattern, <double*>address(out), <double*>NULL
    return run_pass(&job, (counts,), width)


def sum_counts(View counts not None, double most, totals, row_totals):
    """Adds each column to its total in a row of `totals`, and fills `row_totals` unless that is None.

    True if all are counts up to `most`. `totals` has a row for each PART_VALUES / 2 values, or part of that.
    """
    cdef Pass job
    job.step, job.a = count_step, most
    job.out, job.totals = <double*>address(row_totals), <double*>address(totals)
    return run_pass(&job, (counts,), totals.shape[1])


def multiply_ratios(tuple factors, out):
    """Fills in the product of up to MOST_FACTORS. True if each value is 0, or from 1e-70 to 1e70."""
    cdef Pass job
    job.step, job.out, job.totals = product_step, <double*>address(out), <double*>NULL
    return run_pass(&job, factors, 1)


def sum_joint(View prior not None, View likelihood not None, totals, out):
    """Sums the products into `totals`, and keeps them unless `out` is None.

    True if each likelihood is from 1e-140 to 1e140. `totals` has PART_BLOCKS zeros for each
    PART_VALUES values, or part of that.
    """
    cdef Pass job
    job.step, job.out, job.totals = joint_step, <double*>address(out), <double*>address(totals)
    return run_pass(&job, (prior, likelihood), PASS_BLOCKS)
