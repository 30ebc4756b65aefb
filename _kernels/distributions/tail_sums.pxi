# Sums over the beta-binomial masses from k to n, in a time that grows as log n at most.
#
# The mass is a smooth function of a real k. Over a run of L whole numbers on which it is nearly a polynomial
# of degree 31, the 16-point Gauss rule of the discrete uniform measure gives its sum. That rule's nodes are
# the zeros of a discrete Chebyshev (Gram) polynomial.

cdef extern from * nogil:
    """
    static const double LEGENDRE_ZEROS[16] = {
        -0.9894009349916499, -0.9445750230732326, -0.8656312023878318, -0.755404408355003,
        -0.6178762444026438, -0.45801677765722737, -0.2816035507792589, -0.09501250983763744,
        0.09501250983763744, 0.2816035507792589, 0.45801677765722737, 0.6178762444026438,
        0.755404408355003, 0.8656312023878318, 0.9445750230732326, 0.9894009349916499};
    """
    const double* LEGENDRE_ZEROS
    # Shapes of this sum make the rate a constant, and so the distribution binomial.
    const double CERTAIN "0x1p600"

cdef enum:
    NODES = 16
    NODE_VECTORS = 8  # enough for the narrowest vector
    SHORTEST_RUN = 64
    FEW_TRIALS = 512

# What is averaged beside the mass itself: -log of the mass, or of the Poisson mass of the same mean.
cdef enum Summand:
    NOTHING, SURPRISE, POISSON_OF_SUCCESSES, POISSON_OF_FAILURES

# Both sums are divided by exp(log_unit).
cdef struct Sums:
    double log_unit, mass, weighted


cdef void gauss_rule(double length, f64v* offsets, f64v* weights) noexcept nogil:
    # On [-1, 1] the monic polynomials obey P(j + 1) = x P(j) - steps[j] P(j - 1).
    cdef double steps[NODES]
    cdef double norm = length
    cdef f64v x, value, before, slope, slope_before, change
    cdef int i, j, converged
    for j in range(1, NODES):
        steps[j] = j * j * ((length - j) * (length + j)) / ((4 * j * j - 1) * (length * length))
        norm *= steps[j]
    for i in range(NODES // LANES):
        x, converged = load(LEGENDRE_ZEROS + i * LANES), 0
        while True:
            value, before, slope, slope_before = x, splat(1.0), splat(1.0), splat(0.0)
            for j in range(1, NODES):
                slope, slope_before = mul_add(x, slope, value - slope_before * steps[j]), slope
                value, before = mul_add(x, value, before * -steps[j]), value
            if converged:
                break
            change = value / slope
            x -= change
            converged = not any_lane(less(splat(1e-9), absolute(change)))
        offsets[i] = mul_add(x, splat(length / 2), splat((length - 1) / 2))
        weights[i] = splat(norm) / (before * slope)


cdef double smooth_run(double k, double failures, double a, double b, double ratio) noexcept nogil:
    # Limited by the log mass's slope and curvature, and by its poles beyond both ends of the support.
    if min(k, failures / 2) < SHORTEST_RUN:
        return 0
    cdef double curvature = fabs(a - 1) / (k + a) / (k + 1) + fabs(b - 1) / (failures - 1 + b) / failures
    return floor(min(k, failures / 2, 10 / fabs(ratio - 1), 2.5 / sqrt(curvature)))


cdef f64v poisson_surprise(f64v k, f64v its_deviance) noexcept nogil:
    cdef f64v factorial = mul_add(logarithm(k), splat(0.5), stirling_remainder(k) + HALF_LOG_2PI)
    return its_deviance + select(less(splat(0.0), k), factorial, splat(0.0))


cdef Sums sum_from(double k, double n, double a, double b, Summand summand) noexcept nogil:
    cdef Sums sums = Sums(-INFINITY, 0, 0)
    cdef Law law
    cdef Mass mass
    cdef f64v offsets[NODE_VECTORS]
    cdef f64v weights[NODE_VECTORS]
    cdef f64v excess, successes, failures, terms
    cdef double ratio, length, largest, rescale, last = 0
    cdef int i, vectors
    set_law(&law, splat(n), splat(a), splat(b))
    while k <= n:
        ratio = (n - k) / (k + 1) * ((a + k) / (b + (n - k - 1)))
        length, vectors = smooth_run(k, n - k, a, b, ratio), NODES // LANES
        if length >= SHORTEST_RUN:
            gauss_rule(length, offsets, weights)
        else:
            length = min(n - k + 1, <double>NODES)
            vectors = (<int>length + LANES - 1) // LANES
            for i in range(vectors):
                terms = lane_numbers() + <double>(i * LANES)
                offsets[i] = minimum(terms, splat(length - 1))
                weights[i] = select(less(terms, splat(length)), splat(1.0), splat(0.0))
        excess = excess_at(&law, splat(k))
        for i in range(vectors):
            # k + offset may round, which matters to the excess alone.
            successes, failures = offsets[i] + k, (n - k) - offsets[i]
            mass_at(&mass, &law, successes, failures, mul_add(offsets[i], law.prior_share, excess))
            largest = max_lanes(mass.log)
            if largest > sums.log_unit:
                rescale = exp(sums.log_unit - largest)
                sums = Sums(largest, sums.mass * rescale, sums.weighted * rescale)
            terms = vector_exp(mass.log - sums.log_unit)
            last = lane(terms, LANES - 1)
            terms = terms * weights[i]
            sums.mass += sum_lanes(terms)
            if summand == SURPRISE:
                sums.weighted -= sum_lanes(terms * mass.log)
            elif summand == POISSON_OF_SUCCESSES:
                sums.weighted += sum_lanes(terms * poisson_surprise(successes, mass.successes_deviance))
            elif summand == POISSON_OF_FAILURES:
                sums.weighted += sum_lanes(terms * poisson_surprise(failures, mass.failures_deviance))
        k += length
        # With a + b >= 2, masses that have begun to fall keep falling.
        if a + b >= 2 and ratio < 1 and not last * (n - k + 1) > 1e-19 * sums.mass:
            break
    return sums


cdef double log_sum_from(double k, double n, double a, double b) noexcept nogil:
    cdef Sums sums = sum_from(k, n, a, b, NOTHING)
    return sums.log_unit + log(sums.mass)


cdef double log_tail(const double* given) noexcept nogil:
    cdef double k = given[0], n = given[1], a = given[2], b = given[3], ours = 0, other
    if not 1 <= k <= n:
        return NAN
    # The side away from the mean is the likelier to be small. A large side is 1 less the other.
    cdef bint beyond_mean = (k - 0.5) * b > (n - k + 0.5) * a
    if beyond_mean:
        ours = log_sum_from(k, n, a, b)
        if ours < -0.25:
            return ours
    other = log_sum_from(n - k + 1, n, b, a)
    return log1p(-exp(other)) if beyond_mean or other < -0.25 else log_sum_from(k, n, a, b)


cdef double expectation(double n, double a, double b, Summand upward, Summand downward) noexcept nogil:
    if n == 0 or a == 0:
        return 0
    cdef double middle = min(floor(n * (a / (a + b))), n - 1)
    cdef Sums above = sum_from(middle + 1, n, a, b, upward), below = sum_from(n - middle, n, b, a, downward)
    return above.weighted * exp(above.log_unit) + below.weighted * exp(below.log_unit)


cdef double beta_binomial_surprise(const double* given) noexcept nogil:
    return expectation(given[0], given[1], given[2], SURPRISE, SURPRISE)


cdef double binomial_surprise(const double* given) noexcept nogil:
    cdef double p = min(given[1], 1 - given[1])
    return expectation(given[0], p * CERTAIN, (1 - p) * CERTAIN, SURPRISE, SURPRISE)


cdef double binomial_poisson_surprise(const double* given) noexcept nogil:
    cdef double n = given[0], p = given[1]
    if p == 1:
        return -lane(poisson_log_mass(splat(n), splat(n)), 0)
    return expectation(n, p * CERTAIN, (1 - p) * CERTAIN, POISSON_OF_SUCCESSES, POISSON_OF_FAILURES)


cdef void map_values(const Batch* batch, int arguments,
                     double (*function)(const double*) noexcept nogil) noexcept nogil:
    # Here a vector holds terms of one sum. The values that pad a batch repeat, and are not summed again.
    cdef double given[4]
    cdef int64_t i
    cdef int j
    cdef bint repeated
    for i in range(batch.count):
        repeated = i > 0
        for j in range(arguments):
            repeated = repeated and given[j] == batch.arguments[j][i]
            given[j] = batch.arguments[j][i]
        batch.out[i] = batch.out[i - 1] if repeated else function(given)


cdef void list_tails(double n, double a, double b, double* below, double* from_here) noexcept nogil:
    # For each count, the masses below it and those from it on, each summed from its own end.
    cdef Law law
    cdef int64_t k, count = <int64_t>n + 1
    cdef double total = 0
    set_law(&law, splat(n), splat(a), splat(b))
    for k in range((count + LANES - 1) // LANES):
        store(from_here + k * LANES,
              exponential(log_mass_at(&law, minimum(lane_numbers() + <double>(k * LANES), splat(n)))))
    for k in range(count):
        below[k], total = total, total + from_here[k]
    total = 0
    for k in range(count - 1, -1, -1):
        total += from_here[k]
        from_here[k] = total


cdef void log_tail_batch(const Batch* batch) noexcept nogil:
    # With few trials, one list serves all the points of a distribution. It lacks the tails that underflow.
    cdef double below[FEW_TRIALS + 8]
    cdef double from_here[FEW_TRIALS + 8]
    cdef double given[4]
    cdef double tail, other
    cdef int64_t i
    cdef int j
    cdef bint same_law, is_listed = False
    for i in range(batch.count):
        same_law = i > 0
        for j in range(1, 4):
            same_law = same_law and given[j] == batch.arguments[j][i]
            given[j] = batch.arguments[j][i]
        if same_law and given[0] == batch.arguments[0][i]:
            batch.out[i] = batch.out[i - 1]
            continue
        given[0], is_listed, tail, other = batch.arguments[0][i], is_listed and same_law, 0, 0
        if 1 <= given[0] <= given[1] < FEW_TRIALS:
            if not is_listed:
                list_tails(given[1], given[2], given[3], below, from_here)
            is_listed, tail, other = True, from_here[<int64_t>given[0]], below[<int64_t>given[0]]
        if min(tail, other) > 1e-280:
            batch.out[i] = log(tail) if tail < other else log1p(-other)
        else:
            batch.out[i] = log_tail(given)


cdef void beta_binomial_entropy_batch(const Batch* batch) noexcept nogil:
    map_values(batch, 3, beta_binomial_surprise)


cdef void binomial_entropy_batch(const Batch* batch) noexcept nogil:
    map_values(batch, 2, binomial_surprise)


cdef void poisson_cross_entropy_batch(const Batch* batch) noexcept nogil:
    map_values(batch, 2, binomial_poisson_surprise)
