# The means, spreads and modes of distributions, and all of the Bernoulli distribution.

cdef inline f64v beta_mean_at(f64v a, f64v b) noexcept nogil:
    return a / (a + b)


cdef inline f64v beta_var_at(f64v a, f64v b) noexcept nogil:
    return a / (a + b) * (b / (a + b)) / (a + b + 1.0)


cdef inline f64v beta_std_at(f64v a, f64v b) noexcept nogil:
    cdef f64v total = a + b, variance = beta_var_at(a, b)
    cdef mask underflows = less(variance, splat(1e-300))
    if any_lane(underflows):
        return select(underflows, square_root(a / total) * square_root(b / total) / square_root(total + 1.0),
                      square_root(variance))
    return square_root(variance)


cdef inline f64v beta_mode_at(f64v a, f64v b) noexcept nogil:
    cdef f64v zero = splat(0.0), one = splat(1.0)
    cdef f64v rise = maximum(zero, a - 1.0), fall = maximum(zero, b - 1.0)
    return select(equal(a, one) & less(b, one), one,
                  select(equal(b, one) & less(a, one), zero, rise / (rise + fall)))


cdef inline f64v mean_gap_at(f64v a, f64v b, f64v c, f64v d) noexcept nogil:
    # a / (a + b) - c / (c + d), measured from 0 or 1, whichever is nearer.
    cdef mask mirrored = less(b, a) & less(d, c)
    cdef f64v gap = select(mirrored, b, a) / (a + b) - select(mirrored, d, c) / (c + d)
    return select(mirrored, -gap, gap)


cdef inline f64v binomial_var_at(f64v n, f64v p) noexcept nogil:
    return n * p * (1.0 - p)


cdef inline f64v binomial_mode_at(f64v n, f64v p) noexcept nogil:
    return clamp_at(rounded_up((n + 1.0) * p) - 1.0, splat(0.0), n)


cdef inline f64v beta_binomial_var_at(f64v n, f64v a, f64v b) noexcept nogil:
    return n * (a / (a + b)) * (b / (a + b)) * ((a + b + n) / (a + b + 1.0))


cdef inline f64v beta_binomial_mode_at(f64v n, f64v a, f64v b) noexcept nogil:
    # pmf(k + 1) > pmf(k) exactly when n (a - 1) - (b - 1) > k (a + b - 2).
    cdef f64v peak = clamp_at(rounded_up((n * (a - 1.0) - (b - 1.0)) / (a + b - 2.0)), splat(0.0), n)
    return select(less(splat(2.0), a + b), peak + 0.0, select(less(b, a), n, splat(0.0)))


cdef inline f64v from_score_at(f64v z, f64v mu, f64v sigma) noexcept nogil:
    # The product can overflow where the sum does not.
    return select(less(splat(1e306), absolute(sigma)), (z * (sigma * 0.5) + mu * 0.5) * 2.0, z * sigma + mu)


cdef inline f64v bernoulli_mass_at(f64v x, f64v at_0, f64v at_1, f64v elsewhere) noexcept nogil:
    return select(equal(x, splat(0.0)), at_0,
                  select(equal(x, splat(1.0)), at_1, select(is_nan(x), x, elsewhere)))


cdef inline f64v bernoulli_tail_at(f64v x, f64v below, f64v between, f64v above) noexcept nogil:
    return select(less(x, splat(0.0)), below,
                  select(less(x, splat(1.0)), between, select(is_nan(x), x, above)))


cdef inline f64v eased_at(f64v tail, f64v slack) noexcept nogil:
    return tail + slack * minimum(tail, 1.0 - tail)


cdef inline f64v bernoulli_quantile_at(f64v q, f64v p, f64v slack) noexcept nogil:
    # A negative slack is for the upper tail.
    cdef f64v zero = splat(0.0), one = splat(1.0)
    cdef mask upper = less(slack, zero), by_sf = less(q, eased_at(p, slack))
    cdef mask by_cdf = less(eased_at(1.0 - p, slack), q) | (equal(q, one) & less(zero, p))
    return select(equal(p, one) | (upper & by_sf) | (~upper & by_cdf), one, zero) + (q - q)


cdef inline f64v bernoulli_entropy_at(f64v p) noexcept nogil:
    cdef f64v value = -p * logarithm(p) - (1.0 - p) * logarithm_1p(-p)
    return select(equal(p, splat(0.0)) | equal(p, splat(1.0)), splat(0.0), value)
