# The Dirichlet likelihood equations, digamma(alpha) - digamma(t) = log(mean) - gap with t the sum of alpha.
# With alpha = t mean exp(u) they become u = digamma_gap(alpha) - digamma_gap(t) - gap, in which nothing
# cancels however large t is, and t is where the sum of mean expm1(u) is 0.

cdef f64v log_stretch(f64v mean, f64v gap, double total) noexcept nogil:
    cdef f64v t = splat(total), proportional = mean * t, known = vector_digamma_gap(t) + gap
    # The start is Minka's for the inverse of digamma (Estimating a Dirichlet distribution, 2000).
    cdef f64v y = vector_log(proportional) - known
    cdef f64v alpha = select(less(y, splat(-2.22)), splat(-1.0) / (y + 0.5772156649015329),
                             exponential(y) + 0.5)
    cdef f64v u = vector_log(alpha / proportional), slope, step
    for _ in range(8):
        slope = select(less(alpha, splat(1e-100)), splat(1.0) / alpha,
                       alpha * trigamma_head(alpha) + alpha / (alpha + 1.5))
        step = (u - (vector_digamma_gap(alpha) - known)) / slope
        u -= step
        # The slope has three digits, so what is left is a thousandth of the step.
        if not any_lane(less(absolute(u) * 1e-13, absolute(step))):
            break
        alpha = proportional * exponential(u)
    return u


cdef struct Equations:
    const double* means
    const double* gaps
    int64_t count
    double unit  # of the total
    double* alpha


cdef double shortfall(double log_total, void* context) noexcept nogil:
    # It rises through 0 at the solution. The shapes for this total are left in `alpha`.
    cdef const Equations* given = <Equations*>context
    cdef double total = given.unit * exp(log_total)
    cdef f64v surplus = splat(0.0), mean, u
    cdef int64_t i, left, vector
    for vector in range(ceil_div(given.count, LANES)):
        i, left = vector * LANES, given.count - vector * LANES
        mean = select(first_lanes(left), load_first(given.means + i, left), splat(given.means[i]))
        u = log_stretch(
            mean, select(first_lanes(left), load_first(given.gaps + i, left), splat(given.gaps[i])), total)
        surplus += select(first_lanes(left), mean * vector_expm1(u), splat(0.0))
        store_first(given.alpha + i, mean * total * exponential(u), left)
    return -sum_lanes(surplus)


cdef void solve_one(const double* means, const double* gaps, int64_t count, double* alpha) noexcept nogil:
    # A large total is (count - 1) / 2 over the mean gap. The search steps away from that until it has passed.
    cdef double spread = 0, near = 0, far = 0, near_value, far_value, step = 0.25
    cdef int64_t i
    for i in range(count):
        spread += means[i] * gaps[i]
    cdef Equations equations = Equations(
        means, gaps, count, min(max((count - 1) / (2 * spread), 1e-6), 1e300), alpha)
    cdef double lowest = log(1e-6 / equations.unit), highest = log(1e300 / equations.unit)
    near_value = far_value = shortfall(0, &equations)
    while (far_value < 0) == (near_value < 0):
        if far == (highest if far_value < 0 else lowest):
            return
        near, near_value = far, far_value
        far = min(near + step, highest) if near_value < 0 else max(near - step, lowest)
        far_value, step = shortfall(far, &equations), 3 * step
    shortfall(root_between(shortfall, &equations, near, near_value, far, far_value, 1e-15), &equations)


cdef struct DirichletJob:
    const double* means
    const double* gaps
    double* alpha
    int64_t count


cdef void solve_row(void* context, int64_t row, void* scratch) noexcept nogil:
    cdef const DirichletJob* job = <DirichletJob*>context
    cdef int64_t first = row * job.count
    solve_one(job.means + first, job.gaps + first, job.count, job.alpha + first)


def solve_dirichlet(means, gaps, alpha):
    """Fills each row of `alpha`, from rows of means that sum to 1 and of log(mean) - E log x."""
    cdef int64_t rows = len(alpha)
    cdef DirichletJob job = DirichletJob(
        <double*>address(means), <double*>address(gaps), <double*>address(alpha), alpha.shape[1])
    with nogil:
        parallel_for(solve_row, &job, rows, 0)
