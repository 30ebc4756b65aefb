# Beta variables as ratios of gamma variables. The order in which random numbers are used does not depend on
# the width of a vector, so a seed gives the same choices on every tier.

cdef enum:
    BLOCK_ARMS = 128
    ROOM = 2 * BLOCK_ARMS + LANES


cdef inline double positive_uniform(bitgen_t* source) noexcept nogil:
    return 1 - source.next_double(source.state)


cdef inline f64v sine(f64v x) noexcept nogil:
    # Taylor's series, for |x| <= pi / 2.
    return x * polynomial(
        x * x, 1.0, -1.0 / 6, 1.0 / 120, -1.0 / 5040, 1.0 / 362880, -1.0 / 39916800, 1.0 / 6227020800.0,
        -1.0 / 1307674368000.0, 1.0 / 355687428096000.0, -1.0 / 121645100408832000.0)


cdef void draw_normals(bitgen_t* source, int count, double* normals) noexcept nogil:
    # Box and Muller (1958), from half the angle.
    cdef double radii[ROOM]
    cdef double angles[ROOM]
    cdef int pairs = (count + 1) // 2, i, v
    cdef f64v radius, half, s
    for i in range(pairs):
        radii[i] = positive_uniform(source)
        angles[i] = source.next_double(source.state)
    for v in range(ceil_div(pairs, LANES)):
        i = v * LANES
        radius = square_root(vector_log(load_first(radii + i, pairs - i)) * -2.0)
        half = (load_first(angles + i, pairs - i) - 0.5) * M_PI
        s = sine(half)
        store(normals + i, radius * mul_add(s * s, splat(-2.0), splat(1.0)))
        store(angles + i, radius * (s + s) * sine(M_PI / 2 - absolute(half)))
    memcpy(normals + pairs, angles, pairs * sizeof(double))


cdef void draw_gammas(bitgen_t* source, const double* shapes, int count, double* gammas) noexcept nogil:
    # Marsaglia and Tsang (2000), for shapes from 1 up. A proposal stands if an exponential variable exceeds
    # its cost. What then remains of that variable is again exponential, so one serves until it runs out.
    cdef double costs[ROOM]
    cdef double retried[ROOM]
    cdef int places[ROOM]
    cdef f64v d, z, w, growth, surplus
    cdef int i, v, left = 0
    draw_normals(source, count, costs)
    cdef double budget = -log(positive_uniform(source))
    for v in range(ceil_div(count, LANES)):
        i = v * LANES
        d, z = load_first(shapes + i, count - i) - 1.0 / 3, load_first(costs + i, count - i)
        w = z / square_root(d * 9.0)
        growth = w + 1.0
        store(gammas + i, d * growth * growth * growth)
        surplus = w * mul_add(w, w + 3.0, splat(3.0)) - vector_log1p(w) * 3.0
        store(costs + i, mul_add(d, surplus, z * z * -0.5))
    for i in range(count):
        budget -= costs[i]
        # The cost of a negative proposal is NaN.
        if not budget > 0:
            places[left], retried[left] = i, shapes[i]
            left += 1
            budget = -log(positive_uniform(source))
    if left:
        draw_gammas(source, retried, left, costs)
        for i in range(left):
            gammas[places[i]] = costs[i]


cdef void draw_log_odds(bitgen_t* source, double* shapes, int arms, bint any_small,
                        double* log_odds) noexcept nogil:
    # `shapes` holds every arm's a, and then every b. Below 1, Gamma(a) is Gamma(a + 1) U^(1 / a), and that
    # factor stays a logarithm, since it may underflow.
    cdef double gammas[ROOM]
    cdef double shrinkage[ROOM]
    cdef double powers[ROOM]
    cdef f64v found
    cdef int i, v
    if any_small:
        for i in range(2 * arms):
            shrinkage[i], powers[i] = 1, shapes[i]
            if shapes[i] < 1:
                shrinkage[i] = positive_uniform(source)
                shapes[i] += 1
        for v in range(ceil_div(2 * arms, LANES)):
            i = v * LANES
            store(shrinkage + i, vector_log(load_first(shrinkage + i, 2 * arms - i))
                  / load_first(powers + i, 2 * arms - i))
    draw_gammas(source, shapes, 2 * arms, gammas)
    for v in range(ceil_div(arms, LANES)):
        i = v * LANES
        found = vector_log(load_first(gammas + i, arms - i) / load_first(gammas + arms + i, arms - i))
        if any_small:
            found += load_first(shrinkage + i, arms - i) - load_first(shrinkage + arms + i, arms - i)
        store(log_odds + i, found)


cdef void challenge(Lead* lead, bitgen_t* source, const double* prior, const double* counts,
                    int64_t first, int64_t stop) noexcept nogil:
    # Draws for some arms, of which one may take the lead.
    cdef double shapes[ROOM]
    cdef double log_odds[ROOM]
    cdef double a, b
    cdef Lead best = lead[0]
    cdef int64_t i, arms, small
    while first < stop:
        arms, small = min(stop - first, <int64_t>BLOCK_ARMS), 0
        for i in range(arms):
            a = shapes[i] = prior[2 * (first + i)] + counts[2 * (first + i)]
            b = shapes[arms + i] = prior[2 * (first + i) + 1] + counts[2 * (first + i) + 1]
            small |= (a < 1) | (b < 1)
        draw_log_odds(source, shapes, arms, small, log_odds)
        for i in range(arms):
            if log_odds[i] > best.log_odds:
                best = Lead(first + i, log_odds[i])
        first += arms
    lead[0] = best
