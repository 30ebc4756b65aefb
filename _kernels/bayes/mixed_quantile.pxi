# The tails, density and quantiles of a mixture in each lane, as functions of the log-odds t.

cdef extern from * nogil:
    # Beyond these log-odds a rate, or its complement, is no longer a float.
    const double FARTHEST "746.0"

# Tables with a row for each mixture. A lane's row starts at `first`.
cdef struct Mixture:
    u64v first
    const double* log_weights
    const double* a
    const double* b
    int64_t count

cdef struct Part:
    f64v log_weight, a, b

# The sum of exp(log) and of exp(log) value over some terms, both divided by exp(top).
cdef struct Total:
    f64v top, sum, weighted


cdef Part part_of(const Mixture* mixture, int64_t j, mask mirrored) noexcept nogil:
    cdef f64v a = gather(mixture.a + j, mixture.first), b = gather(mixture.b + j, mixture.first)
    cdef Part part
    part.log_weight = gather(mixture.log_weights + j, mixture.first)
    part.a, part.b = select(mirrored, b, a), select(mirrored, a, b)
    return part


cdef inline Total no_terms() noexcept nogil:
    return Total(splat(-INFINITY), splat(0.0), splat(0.0))


cdef void add_term(Total* total, f64v log, f64v value) noexcept nogil:
    cdef mask higher = less(total.top, log)
    cdef f64v one = splat(1.0)
    cdef f64v lesser = select(equal(log, total.top), one, exponential(-absolute(log - total.top)))
    cdef f64v old = select(higher, lesser, one), new = select(higher, one, lesser)
    total.top, total.sum = maximum(total.top, log), mul_add(total.sum, old, new)
    total.weighted = mul_add(total.weighted, old, new * value)


cdef Proportions rates_at(f64v t) noexcept nogil:
    cdef f64v small = exponential(-absolute(t))
    cdef mask low = less(t, splat(0.0))
    cdef Proportions rates
    small = small / (small + 1.0)
    rates.x, rates.y = select(low, small, 1.0 - small), select(low, 1.0 - small, small)
    return rates


cdef f64v log_odds_of(f64v x, f64v y) noexcept nogil:
    return minimum(splat(FARTHEST), maximum(splat(-FARTHEST), logarithm(x) - logarithm(y)))


cdef f64v log_tail_at(const Mixture* mixture, f64v t, mask mirrored, f64v* slope, f64v* bend) noexcept nogil:
    # The log of the mass below t, its derivative, and a bound on how fast the logarithm of that changes.
    cdef Proportions at = rates_at(t)
    cdef Total total = no_terms()
    cdef Part part
    cdef f64v log_tail, rise
    cdef int64_t j
    bend[0] = splat(0.0)
    for j in range(mixture.count):
        part = part_of(mixture, j, mirrored)
        log_tail = beta_tail(part.a, part.b, at.x, at.y, True)
        rise = exponential(log_beta_term(part.a, part.b, at.x, at.y) - log_tail)
        add_term(&total, part.log_weight + log_tail, rise)
        bend[0] += absolute(part.a * at.y - part.b * at.x) + square_root(minimum(part.a, part.b))
    slope[0] = total.weighted / total.sum
    bend[0] += slope[0]
    return total.top + logarithm(total.sum)


cdef f64v log_density_at(const Mixture* mixture, f64v t, f64v* descent) noexcept nogil:
    # The log density of the rate, and minus its derivative in t. Beyond the floats it is a power of the rate.
    cdef f64v within = minimum(splat(700.0), absolute(t))
    cdef mask mirrored = less(splat(0.0), t)
    cdef Proportions at = rates_at(-within)
    cdef Total total = no_terms()
    cdef Part part
    cdef int64_t j
    for j in range(mixture.count):
        part = part_of(mixture, j, mirrored)
        add_term(&total, part.log_weight + (
            beta_log_density(part.a, part.b, at.x, at.y) - (part.a - 1.0) * (absolute(t) - within)),
            (part.b - 1.0) * at.x - (part.a - 1.0) * at.y)
    descent[0] = select(mirrored, -total.weighted, total.weighted) / total.sum
    return total.top + logarithm(total.sum)


cdef f64v point_with(const Mixture* mixture, f64v tail, mask upper) noexcept nogil:
    # The log-odds with this mass below them, or above where `upper`, by Newton's method in a bracket.
    cdef f64v zero = splat(0.0), low = splat(INFINITY), high = -low, t = zero, each, slope, bend, error
    cdef mask mirrored = upper ^ less(splat(0.5), tail), newton, settled
    tail = minimum(1.0 - tail, tail)
    cdef Proportions at
    cdef Part part
    cdef int64_t j
    # The mixture's quantile lies among its components'.
    for j in range(mixture.count):
        part = part_of(mixture, j, mirrored)
        at = beta_quantile(part.a, part.b, tail, 1.0 - tail)
        each = log_odds_of(at.x, at.y)
        low, high, t = minimum(low, each), maximum(high, each), mul_add(exponential(part.log_weight), each, t)
    t = minimum(high, maximum(low, t))
    cdef f64v target = logarithm(tail), last = high - low, before = last, step, resolution
    cdef mask pending = less(low, high)
    while any_lane(pending) and not cancelled():
        error = log_tail_at(mixture, t, mirrored, &slope, &bend) - target
        low, high = select(less(zero, error), low, t), select(less(zero, error), t, high)
        step, resolution = -error / slope, mul_add(absolute(t), splat(2e-16), splat(1e-16))
        settled = less(absolute(error), splat(0.1)) & (less(absolute(step), resolution) | (
            less(bend * absolute(step), splat(1e-3)) & less(bend * step * step, resolution)))
        newton = less(low, t + step) & less(t + step, high) & less(absolute(step), absolute(before) * 0.5)
        step = select(equal(error, zero), zero, select(newton | settled, step, (low + high) * 0.5 - t))
        t, before, last = select(pending, t + step, t), last, step
        pending = pending & ~(settled | equal(error, zero)) & less(resolution * 2.0, high - low)
    return select(mirrored, -t, t)


cdef struct PointJob:
    const double* log_weights
    const double* a
    const double* b
    int64_t count, size
    const double* rows  # each value's mixture; NULL if there is one
    const double* values
    double* out
    bint upper


cdef Mixture mixture_at(const PointJob* job, int64_t i, int64_t count) noexcept nogil:
    # Adding 2^52 leaves a whole number in the low bits.
    cdef f64v rows = padded(job.rows + i, count) if job.rows else splat(0.0)
    cdef f64v shift = splat(4503599627370496.0)
    cdef Mixture mixture
    mixture.first = to_bits(mul_add(rows, splat(job.count), shift)) - to_bits(shift)
    mixture.log_weights, mixture.a, mixture.b, mixture.count = job.log_weights, job.a, job.b, job.count
    return mixture


cdef void quantile_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const PointJob* job = <PointJob*>context
    cdef int64_t i = task * LANES
    cdef Mixture mixture = mixture_at(job, i, job.size - i)
    cdef f64v t = point_with(&mixture, padded(job.values + i, job.size - i), first_lanes(LANES * job.upper))
    store_first(job.out + i, rates_at(t).x, job.size - i)


cdef PointJob job_of(log_weights, a, b, rows, values, out) except *:
    return PointJob(<double*>address(log_weights), <double*>address(a), <double*>address(b), a.shape[1],
                    len(out), <double*>address(rows), <double*>address(values), <double*>address(out), False)


def quantiles(log_weights, a, b, rows, tails, out, bint upper):
    """Fills `out`. The tables have a row for each mixture, and `rows` says which goes with each tail."""
    cdef PointJob job = job_of(log_weights, a, b, rows, tails, out)
    job.upper = upper
    with nogil:
        parallel_for(quantile_task, &job, ceil_div(job.size, LANES), 0)
