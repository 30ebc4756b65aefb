# Quantiles of log(X / Y). For r <= 1, P(X <= r Y) is the integral of the density of X / r times Y's upper
# tail, over Y's log-odds, in which it has no kink. For r > 1 the two arms change places.

cdef extern from * nogil:
    const double RATIO_DEPTH "30.0"
    # Beyond this a ratio is 0 or infinite as a float.
    const double WIDEST_LOG_RATIO "750.0"

# An arm measured from its own mode.
cdef struct Centred:
    Arm arm
    Origin origin
    double low  # an offset, as `arm.high` is
    double log_low, log_latest, log_high  # the three ends as logarithms of rates

# The distribution function of the log ratio, and its derivative.
cdef struct Level:
    double mass, density


cdef void set_centred(Centred* centred, f64v a, f64v b) noexcept nogil:
    cdef f64v x = a / (a + b), y = b / (a + b), log_odds = logarithm(x / y)
    cdef End end = upper_end(a, b, splat(RATIO_DEPTH))
    cdef f64v low = lower_end(a, b, splat(RATIO_DEPTH))
    cdef f64v log_low = log_rates(low).x, log_latest = log_rates(end.inner).x
    cdef f64v log_high = log_rates(end.outer).x
    cdef Arm arms[LANES]
    cdef int i
    set_arms(arms, LANES, a, b, x, y, end)
    for i in range(LANES):
        centred[i] = Centred(
            arms[i], Origin(lane(x, i), lane(y, i), lane(log_odds, i)), lane(low - log_odds, i),
            lane(log_low, i), lane(log_latest, i), lane(log_high, i))


cdef double offset_of_rate(const Origin* origin, double log_rate) noexcept nogil:
    return log_rate - log(-expm1(log_rate)) - origin.log_odds if log_rate < 0 else INFINITY


cdef void weigh_scaled(const Arm* arm, const Origin* origin, const Panel* panel, double log_ratio,
                       f64v* masses, f64v* log_rate_densities) noexcept nogil:
    cdef f64v a = splat(arm.far.first), b = splat(arm.far.second), log_x, x, y, log_term
    cdef LogRates rates
    cdef int v
    for v in range(VECTORS):
        rates = log_rates(panel.offsets[v] + origin.log_odds) if panel.near else LogRates(
            panel.first[v], panel.second[v])
        log_x = rates.x + log_ratio
        x, y = exponential(log_x), -exponential_less_1(log_x)
        if min(arm.far.first, arm.far.second) > 1000:
            log_term = log_beta_term(a, b, x, y)
        else:
            # log y = log(1 - x) needs its digits where x is small, since b may be huge.
            log_term = a * log_x + b * log_of_rest(x, y) + arm.far.constant
        log_rate_densities[v] = exponential(log_term) / y
        masses[v] = log_rate_densities[v] * exponential(rates.y) * node_weights(panel, v)


cdef inline f64v log_of_rest(f64v x, f64v y) noexcept nogil:
    cdef mask small = less(x, y)
    return logarithm_1p(-x) if all_lanes(small) else select(small, logarithm_1p(-x), logarithm(y))


cdef Level level_below_one(const Centred* x, const Centred* y, double log_ratio) noexcept nogil:
    cdef const Origin* origin = &y.origin
    cdef double high = offset_of_rate(origin, x.log_high - log_ratio)
    cdef double latest = offset_of_rate(origin, x.log_latest - log_ratio)
    cdef double low = offset_of_rate(origin, x.log_low - log_ratio)
    cdef double ratio = exp(log_ratio), gap = -expm1(log_ratio), size = x.arm.near.second
    cdef double bottom = y.arm.high, rate, rest, stretch, slope
    cdef Arm upper = y.arm
    cdef Level level = Level(0.0, 0.0)
    cdef Point top
    cdef Limits limits
    cdef Panel panel
    cdef f64v masses[VECTORS]
    cdef f64v tails[VECTORS]
    cdef f64v densities[VECTORS]
    while bottom > low:
        top, limits = point_at(origin, bottom), no_limits()
        if top.offset > y.low:
            limit_by_arm(&limits, &upper, &top)
        if top.offset > high:
            limits.floor = latest
        else:
            # X's own log-odds change `stretch` times as fast as Y's.
            rate, rest = ratio * top.x, gap + ratio * top.y
            stretch = top.y / rest
            slope = (x.arm.far.first * rest - x.arm.far.second * rate) * stretch
            limit_by_shape(&limits, slope, size * rate * top.y * stretch + fabs(slope) * top.x,
                           max(size, 1.0) / gap if top.log_odds > 0 else size)
        bottom = panel_bottom(&limits, &top, PAIR_SPAN)
        set_panel(&panel, origin, top.offset, bottom)
        advance(&upper, &panel, top.offset > y.low, tails)
        if top.offset <= high:
            weigh_scaled(&x.arm, origin, &panel, log_ratio, masses, densities)
            level.mass += sum_of_products(masses, tails)
            if top.offset > y.low:
                weigh(&upper, &panel, masses)
                level.density += sum_of_products(masses, densities)
    return level


cdef double solve_log_ratio(const Centred* x, const Centred* y, double z, double guess,
                            double spread) noexcept nogil:
    # Newton's method within a bracket, on the normal score of the mass, which is nearly linear.
    cdef double low = -WIDEST_LOG_RATIO, high = WIDEST_LOG_RATIO, score, step
    cdef double at = min(max(guess, low), high)
    cdef Level level
    for _ in range(150):
        level = level_below_one(x, y, min(at, -1e-30)) if at <= 0 else level_below_one(y, x, min(-at, -1e-30))
        score = lane(vector_ndtri(splat(min(max(level.mass, 0.0), 1.0))), 0) * (1 if at <= 0 else -1)
        if score < z:
            low = at
        else:
            high = at
        step = (z - score) * exp(-score * score / 2) / (sqrt(2 * M_PI) * level.density)
        if fabs(z - score) < 2e-5:
            return at + step if low < at + step < high else at
        if high - low <= 1e-18 + 4e-16 * fabs(at):
            break
        if not low < at + step < high:
            step = min((high - low) / 2, spread) * (1 if score < z else -1)
            spread *= 4
        at += step
    return at


cdef struct Cumulants:
    f64v mean, variance, third


cdef Cumulants rough_log_cumulants(f64v a, f64v b) noexcept nogil:
    # Of log X, from digamma(a) = log(a + 1/2) - 1 / a, roughly, and its derivatives.
    cdef f64v one = splat(1.0)
    cdef f64v p = one / a, q = one / (a + b), s = one / (a + 0.5), t = one / (a + b + 0.5)
    cdef f64v poles = b * p * q, smooth = b * s * t
    return Cumulants(
        -logarithm_1p(b * s) - poles, poles * (p + q) + smooth,
        poles * (p * p + p * q + q * q) * -2.0 - smooth * (s + t))


cdef void log_ratio_quantile_batch(const Batch* batch) noexcept nogil:
    cdef Centred xs[LANES]
    cdef Centred ys[LANES]
    cdef Cumulants x, y
    cdef f64v a, b, c, d, z, variance, guess
    cdef double* out
    cdef int64_t v
    cdef int i
    for v in range(batch.count // LANES):
        a, b = argument(batch, 0, v), argument(batch, 1, v)
        c, d = argument(batch, 2, v), argument(batch, 3, v)
        z, out = argument(batch, 4, v), batch.out + v * LANES
        set_centred(xs, a, b)
        set_centred(ys, c, d)
        # The Cornish-Fisher expansion gives the start.
        x, y = rough_log_cumulants(a, b), rough_log_cumulants(c, d)
        variance = x.variance + y.variance
        guess = (x.mean - y.mean) + z * square_root(variance) + (
            (z * z - 1.0) * (x.third - y.third) / (variance * 6.0))
        for i in range(LANES):
            if repeats(a, i) and repeats(b, i) and repeats(c, i) and repeats(d, i) and repeats(z, i):
                out[i] = out[i - 1]
            else:
                out[i] = solve_log_ratio(xs + i, ys + i, lane(z, i), lane(guess, i), sqrt(lane(variance, i)))
