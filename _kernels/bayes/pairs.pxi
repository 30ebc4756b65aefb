# P(X > Y) is the integral of Y's density times X's upper tail. No term is negative, so a small result keeps
# its digits as long as the panels cover the place where the two arms meet.

cdef extern from * nogil:
    const double PAIR_SPAN "11.0"
    # Arms whose joint log density is this far below its peak where they meet give a result that underflows.
    const double HOPELESS "780.0"


cdef double integrate_pair(Arm* x, const Arm* y, const Origin* origin,
                           double x_low, double y_low) noexcept nogil:
    cdef Point top
    cdef Limits limits
    cdef Panel panel
    cdef f64v masses[VECTORS]
    cdef f64v tails[VECTORS]
    cdef double bottom = x.high, result = 0
    while bottom > y_low:
        top, limits = point_at(origin, bottom), no_limits()
        limit_by_arm(&limits, y, &top)
        if top.offset > x_low:
            limit_by_arm(&limits, x, &top)
        bottom = panel_bottom(&limits, &top, PAIR_SPAN)
        set_panel(&panel, origin, top.offset, bottom)
        advance(x, &panel, top.offset > x_low, tails)
        if top.offset <= y.high:
            weigh(y, &panel, masses)
            result += sum_of_products(masses, tails)
    return result


cdef inline void advance(Arm* arm, const Panel* panel, bint has_mass, f64v* tails) noexcept nogil:
    # Gives the arm's upper tail at the nodes, and moves the arm past the panel.
    cdef f64v masses[VECTORS]
    cdef int v
    if has_mass:
        weigh(arm, panel, masses)
        tails_at_nodes(arm.tail, masses, tails)
        arm.tail += total_of(masses)
    else:
        for v in range(VECTORS):
            tails[v] = splat(arm.tail)


cdef f64v integrate_pairs(f64v a, f64v b, f64v c, f64v d) noexcept nogil:
    # The product of the densities is the pooled arm's. If X's mode is the lower, the arms meet at its mode,
    # and each must reach as much further out as the product has fallen there.
    cdef f64v total = (a + c) + (b + d), x = (a + c) / total, y = (b + d) / total, depth = splat(DEPTH)
    cdef mask apart = less(a * d, b * c)
    cdef f64v fall = select(apart, saddle_deviances(a, b, x, y) + saddle_deviances(c, d, x, y), splat(0.0))
    cdef f64v deeper = minimum(fall, splat(HOPELESS)) + DEPTH, log_odds = logarithm(x / y)
    cdef End x_end = upper_end(a, b, deeper)
    cdef f64v x_low = lower_end(a, b, depth), y_low = lower_end(c, d, deeper)
    # Between the two modes the integrand is no more than the product, which may end sooner.
    cdef f64v high = upper_end(a + c, b + d, depth).outer, low = lower_end(a + c, b + d, depth)
    x_end.outer = select(apart & less(high, logarithm(c / d)), high, x_end.outer)
    y_low = select(apart & less(logarithm(a / b), low), low, y_low)

    cdef Arm xs[LANES]
    cdef Arm ys[LANES]
    set_arms(xs, LANES, a, b, x, y, x_end)
    set_arms(ys, LANES, c, d, x, y, upper_end(c, d, depth))
    cdef double results[LANES]
    cdef Origin origin
    cdef int i
    for i in range(LANES):
        origin = Origin(lane(x, i), lane(y, i), lane(log_odds, i))
        if repeats(a, i) and repeats(b, i) and repeats(c, i) and repeats(d, i):
            results[i] = results[i - 1]
        elif lane(fall, i) < HOPELESS:
            results[i] = integrate_pair(
                xs + i, ys + i, &origin, lane(x_low - log_odds, i), lane(y_low - log_odds, i))
        else:
            results[i] = 0
    return load(results)


cdef inline bint repeats(f64v values, int i) noexcept nogil:
    # The last values of a batch are repeated to fill a vector.
    return i > 0 and lane(values, i) == lane(values, i - 1)


cdef void prob_greater_batch(const Batch* batch) noexcept nogil:
    cdef f64v a, b, c, d, p
    cdef mask turned
    cdef int64_t i
    for i in range(batch.count // LANES):
        a, b = argument(batch, 0, i), argument(batch, 1, i)
        c, d = argument(batch, 2, i), argument(batch, 3, i)
        # A log-concave variable exceeds its mean with probability 1 - 1/e at most (Grünbaum, 1960). So the
        # arm of lower mean log-odds wins no more often than that, and the complement loses nothing.
        turned = less(vector_digamma(c) - vector_digamma(d), vector_digamma(a) - vector_digamma(b))
        p = integrate_pairs(
            select(turned, c, a), select(turned, d, b), select(turned, a, c), select(turned, b, d))
        p = select(equal(a, c) & equal(b, d), splat(0.5), p)
        store(batch.out + i * LANES, select(turned, 1.0 - p, p))
