# Log densities as Stirling remainders less deviances, which cancel nothing at large counts (Loader, 2000).
# With a small shape, the textbook sum has no large terms to cancel, and is the more accurate.

cdef f64v deviance(f64v x, f64v m, f64v excess) noexcept nogil:
    # With v = (x - m) / (x + m), x log(x / m) = 2 x atanh(v), whose first term less the excess is v excess.
    cdef f64v v = excess * 0.5 / mul_add(x, splat(0.5), m * 0.5), z = v * v
    cdef mask close = less_equal(z, splat(0.36))
    cdef f64v series = v, square = z * z
    if any_lane(close):
        # Even and odd powers apart, so that the two chains overlap.
        series = v * mul_add(x * z, mul_add(z, mul_add(z, polynomial(
            square, 0.28571428571651364, 0.18181819475706532, 0.13334281043723842, 0.10682740643582572,
            0.15982895071909614, 1.0772302435995762, 3.601196086440272, 1.6689782739601593), polynomial(
            square, 0.39999999999999164, 0.22222222198785566, 0.15384572183517548, 0.11750314826000154,
            0.08281352846706787, -0.23594456147193876, -2.209922506727409, -3.352143094364643)),
            splat(0.6666666666666666)), excess)
    if all_lanes(close):
        return series
    cdef f64v ratio = x / m, log_ratio = vector_log(ratio)
    cdef mask in_range = less(absolute(log_ratio), splat(700.0))
    if not all_lanes(in_range):
        log_ratio = select(in_range, log_ratio, logarithm(x) - logarithm(m))
    cdef mask only_m = equal(x, splat(0.0)) | equal(m, splat(INFINITY))
    return select(close, series, select(only_m, m, mul_add(x, log_ratio, -excess)))


cdef inline f64v times_log(f64v power, f64v log) noexcept nogil:
    return select(equal(power, splat(0.0)), splat(0.0), power * log)


cdef f64v poisson_log_mass(f64v k, f64v m) noexcept nogil:
    cdef mask small = less(k, splat(STIRLING_START))
    cdef f64v direct = k
    if any_lane(small):
        direct = select(equal(m, splat(INFINITY)), -m, times_log(k, logarithm(m)) - log_factorial(k) - m)
        if all_lanes(small):
            return direct
    cdef f64v normaliser = mul_add(logarithm(k), splat(0.5), stirling_series(k) + HALF_LOG_2PI)
    return select(small, direct, -normaliser - deviance(k, m, k - m))


cdef f64v log_powers(f64v a, f64v b, f64v x, f64v y) noexcept nogil:
    # log(x^a y^b)
    cdef mask x_is_exact = less_equal(x, y)
    cdef f64v exact = minimum(x, y)
    return (times_log(select(x_is_exact, a, b), logarithm(exact))
            + times_log(select(x_is_exact, b, a), logarithm_1p(-exact)))


cdef f64v saddle_remainders(f64v a, f64v b) noexcept nogil:
    return stirling_series(a + b) - stirling_series(a) - stirling_series(b) - HALF_LOG_2PI


cdef f64v saddle_deviances(f64v a, f64v b, f64v x, f64v y) noexcept nogil:
    cdef f64v total = a + b, excess = beta_excess(a, b, x, y)
    return deviance(a, total * x, excess) + deviance(b, total * y, -excess)


cdef inline f64v saddle_exponent(f64v a, f64v b, f64v x, f64v y) noexcept nogil:
    # log(x^a y^b / B(a, b)) - log(a b / (a + b)) / 2, for large shapes.
    return saddle_remainders(a, b) - saddle_deviances(a, b, x, y)


cdef inline f64v half_log_harmonic(f64v a, f64v b) noexcept nogil:
    return logarithm(a * (b / (a + b))) * 0.5


cdef f64v log_beta_term(f64v a, f64v b, f64v x, f64v y) noexcept nogil:
    cdef mask small = less(minimum(a, b), splat(STIRLING_START))
    cdef f64v direct = a
    if any_lane(small):
        direct = log_powers(a, b, x, y) - vector_betaln(a, b)
        if all_lanes(small):
            return direct
    return select(small, direct, saddle_exponent(a, b, x, y) + half_log_harmonic(a, b))


cdef f64v beta_normaliser(f64v a, f64v b) noexcept nogil:
    cdef mask small = less(minimum(a, b), splat(STIRLING_START))
    cdef f64v direct = -vector_betaln(a, b) if any_lane(small) else a
    if all_lanes(small):
        return direct
    return select(small, direct, saddle_remainders(a, b) + half_log_harmonic(a, b))


cdef f64v beta_kernel(f64v a, f64v b, f64v x, f64v y) noexcept nogil:
    cdef mask small = less(minimum(a, b), splat(STIRLING_START)) | equal(minimum(x, y), splat(0.0))
    cdef f64v direct = a
    if any_lane(small):
        direct = log_powers(a - 1.0, b - 1.0, x, y)
        if all_lanes(small):
            return direct
    return select(small, direct, -saddle_deviances(a, b, x, y) - vector_log(x * y))


cdef f64v beta_log_density(f64v a, f64v b, f64v x, f64v y) noexcept nogil:
    return beta_normaliser(a, b) + beta_kernel(a, b, x, y)


cdef f64v binomial_log_mass(f64v k, f64v n, f64v p, f64v q) noexcept nogil:
    cdef f64v failures = n - k, direct = k
    cdef mask small = less(minimum(k, failures), splat(STIRLING_START))
    if any_lane(small):
        direct = log_powers(k, failures, p, q) + vector_log_binom(n, k)
        if all_lanes(small):
            return direct
    return select(small, direct, saddle_exponent(k, failures, p, q) - half_log_harmonic(k, failures))
