# The mean under given probabilities, from sums that keep their rounding errors (Ogita, Rump and Oishi, 2005).

cdef enum:
    # The sum of p x, what it lost, the sum of p, and what that lost: 8 lanes of each.
    MEAN_SUMS = 32


cdef inline f64v add_keeping(f64v total, f64v term, f64v* lost) noexcept nogil:
    cdef f64v after = total + term, taken = after - total
    lost[0] += (total - (after - taken)) + (term - taken)
    return after


cdef bint mean_step(const Pass* job, const double** x, int64_t first, int64_t count,
                    double* totals) noexcept nogil:
    cdef f64v total = load(totals), lost = load(totals + 8), p, value, term
    cdef f64v mass = load(totals + 16), lost_mass = load(totals + 24)
    cdef int64_t i = 0
    while i < count:
        p, value = fetched(x[0], i, count), fetched(x[1], i, count)
        term = p * value
        total = add_keeping(total, term, &lost)
        lost += product_error(p, value, term)
        mass = add_keeping(mass, p, &lost_mass)
        i += LANES
    store(totals, total)
    store(totals + 8, lost)
    store(totals + 16, mass)
    store(totals + 24, lost_mass)
    return True


cdef f64v joined(const double* parts, int64_t count, f64v* lost) noexcept nogil:
    cdef f64v total = splat(0.0)
    cdef int64_t part, i
    lost[0] = total
    for part in range(count):
        for i in range(LANES):
            total = add_keeping(total, splat(parts[part * MEAN_SUMS + i]), lost)
            lost[0] += splat(parts[part * MEAN_SUMS + 8 + i])
    return total


def mean_under(View p not None, View values not None, totals):
    """sum(p values) / sum(p). `totals` has a row of PART_SUMS zeros for each PART_VALUES, or part of that.

    It is not finite if a product leaves the floats, and loses digits if they underflow.
    """
    cdef Pass job
    job.step, job.totals = mean_step, <double*>address(totals)
    run_pass(&job, (p, values), MEAN_SUMS)
    cdef f64v lost = splat(0.0), lost_mass = lost
    cdef f64v total = joined(job.totals, len(totals), &lost)
    cdef f64v mass = joined(job.totals + 16, len(totals), &lost_mass)
    cdef f64v mean = (total + lost) / mass, back = mean * mass
    cdef f64v rest = ((total - back) + lost) - product_error(mean, mass, back) - mean * lost_mass
    return lane(mean + rest / mass, 0)
