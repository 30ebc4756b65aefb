# The Dirichlet likelihood equations, digamma(alpha) - digamma(t) = log(mean) - gap with t the sum of alpha.
# With alpha = t mean exp(u) they become u = digamma_gap(alpha) - digamma_gap(t) - gap, in which nothing
# cancels however large t is, and t is where the sum of mean expm1(u) is 0.

cdef f64v exp_of(f64v x) noexcept nogil:
    return vector_exp(x)


cdef f64v log_stretch(f64v mean, f64v gap, double total) noexcept nogil:
    cdef f64v t = splat(total), proportional = mean * t, known = vector_digamma_gap(t) + gap
    # The start is Minka's for the inverse of digamma (Estimating a Dirichlet distribution, 2000).
    cdef f64v y = vector_log(proportional) - known
    cdef f64v alpha = select(less(y, splat(-2.22)), splat(-1.0) / (y + 0.5772156649015329), exp_of(y) + 0.5)
    cdef f64v u = vector_log(alpha / proportional), slope
    for _ in range(7):
        slope = select(less(alpha, splat(1e-100)), splat(1.0) / alpha,
                       alpha * trigamma_head(alpha) + alpha / (alpha + 1.5))
        u -= (u - (vector_digamma_gap(alpha) - known)) / slope
        alpha = proportional * exp_of(u)
    return u


cdef void solve_one(const double* means, const double* gaps, int64_t count, double* alpha) noexcept nogil:
    cdef double low = 1e-6, high = 1e300, total
    cdef f64v surplus, mean, u
    cdef int64_t i, vector
    for _ in range(64):
        total, surplus = sqrt(low) * sqrt(high), splat(0.0)
        for vector in range(ceil_div(count, LANES)):
            i = vector * LANES
            mean = select(first_lanes(count - i), load_first(means + i, count - i), splat(1.0))
            u = log_stretch(mean, load_first(gaps + i, count - i), total)
            surplus += select(first_lanes(count - i), mean * vector_expm1(u), splat(0.0))
            store_first(alpha + i, mean * total * exp_of(u), count - i)
        if sum_lanes(surplus) < 0:
            high = total
        else:
            low = total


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
