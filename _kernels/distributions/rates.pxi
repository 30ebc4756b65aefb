# Rates: odds, intervals and tests for k successes in n trials, and Hoeffding's inequality.

cdef inline f64v wilson_end_at(f64v k, f64v n, f64v z) noexcept nogil:
    # The ends are the roots of (n + z^2) p^2 - (2 k + z^2) p + k^2 / n. The low one comes from their product,
    # since the quadratic formula would cancel.
    cdef f64v square = z * z, p = k / n, zero = splat(0.0)
    cdef f64v root = square_root(square * mul_add(square, splat(0.25), p * (n - k)))
    cdef f64v far = mul_add(square, splat(0.5), k) + root
    cdef mask low = less(z, zero)
    cdef f64v end = select(low, k * p, far) / select(low, far, n + square)
    return select(~low & equal(p, splat(1.0)), p, minimum(splat(1.0), end))


cdef inline f64v wald_end_at(f64v k, f64v n, f64v z) noexcept nogil:
    cdef f64v p = k / n
    return maximum(splat(0.0), minimum(splat(1.0), mul_add(z, square_root(p * (n - k)) / n, p)))


cdef inline f64v rate_misfit_at(f64v k, f64v n, f64v j, f64v m) noexcept nogil:
    # Rates from many trials agree in their leading digits.
    cdef f64v difference = cross_difference(k, m, j, n) / (n * m)
    return n * (difference * difference)


cdef inline f64v hoeffding_end_at(f64v k, f64v n, f64v reach) noexcept nogil:
    return clamp_at(k / n + reach / square_root(n), splat(0.0), splat(1.0))


cdef inline f64v two_rates_z_at(f64v k, f64v n, f64v j, f64v m) noexcept nogil:
    return cross_difference(k, m, j, n) / square_root((k + j) * ((n - k) + (m - j)) * (n * m / (n + m)))


cdef inline f64v hoeffding_bound_at(f64v n, f64v error) noexcept nogil:
    error = minimum(error, splat(1e100))
    return minimum(vector_exp(n * -2.0 * error * error) * 2.0, splat(1.0))


cdef inline f64v hoeffding_epsilon_at(f64v n, f64v risk) noexcept nogil:
    return square_root((M_LN2 - logarithm(risk)) / (n + n))


cdef inline f64v hoeffding_size_at(f64v error, f64v risk) noexcept nogil:
    # The allowance for rounding makes this the inverse of hoeffding_epsilon_at.
    return maximum(splat(1.0), rounded_up((M_LN2 - logarithm(risk)) * (0.5 - 4e-16) / error / error))


cdef inline f64v pair_size_at(f64v p, f64v q, f64v power_score, f64v size_score) noexcept nogil:
    cdef f64v null_spread = square_root((p + q) * ((1.0 - p) + (1.0 - q)) * 0.5)
    cdef f64v true_spread = square_root(p * (1.0 - p) + q * (1.0 - q))
    cdef f64v root = (power_score * true_spread - size_score * null_spread) / absolute(p - q)
    return select(less(splat(1.0), root), rounded_up(root * root), splat(1.0))


cdef inline f64v odds_of_at(f64v p) noexcept nogil:
    return p / (1.0 - p)


cdef inline f64v chance_of_at(f64v odds) noexcept nogil:
    odds = minimum(splat(1e300), odds)
    return odds / (odds + 1.0)
