# log B(a, b) without the differences of large log-gammas. For a <= b, Stirling's series gives
#   log(Gamma(b) / Gamma(a + b)) = a - a log(a + b) - (b - 1/2) log1p(a / b) + R(b) - R(a + b),
# where R is the remainder and a small b has first been moved up by 8 (DiDonato and Morris, 1992).

cdef inline f64v rising_eight(f64v x) noexcept nogil:
    # x (x + 1) ... (x + 7), with the factors paired from the ends.
    cdef f64v u = x * (x + 7.0)
    return (u * (u + 6.0)) * ((u + 10.0) * (u + 12.0))


cdef inline f64v log_beta_ordered(f64v a, f64v b, bint times_a) noexcept nogil:
    # log B(a, b) for 1e-20 <= a <= b, or log(a B(a, b)) for 0 <= a <= b.
    cdef mask small = less(a, splat(STIRLING_START)), moved = less(b, splat(STIRLING_START))
    cdef f64v large = select(moved, b + 8.0, b), ratio = a / large, growth = vector_log1p(ratio)
    cdef Reduced reduced = reduce_gamma(a, times_a)
    cdef f64v above = select(moved, reduced.above * rising_eight(a + b), reduced.above)
    cdef f64v below = select(moved, reduced.below * rising_eight(b), reduced.below)
    cdef f64v log_factor = vector_log(select(small, above / below, a))
    # For a large a, the a log a - a of its own series joins a - a log b before anything is rounded.
    cdef f64v log_base = vector_log(select(small, large, ratio))
    cdef f64v own = select(small, reduced.log_core + log_factor, mul_add(
        log_factor, splat(0.5 if times_a else -0.5), stirling_series(a) + HALF_LOG_2PI))
    cdef f64v rest = own + (stirling_series(large) - stirling_series(large + a))
    return mul_add(a, select(small, 1.0 - log_base, log_base) - growth, mul_add(0.5 - large, growth, rest))


cdef f64v log_beta_negative(f64v a, f64v b) noexcept nogil:
    # For a <= b and a <= 0, by reflecting each gamma function whose argument is not positive.
    cdef f64v zero = splat(0.0), one = splat(1.0), infinity = splat(INFINITY), total = a + b
    cdef mask one_reflected = less(zero, total), all_reflected = less_equal(b, zero)
    cdef f64v first = select(one_reflected | all_reflected, 1.0 - a, 1.0 - total)
    cdef f64v second = select(one_reflected, total, select(all_reflected, 1.0 - b, b))
    cdef f64v beta = vector_betaln(maximum(first, one), select(less(zero, second), second, one))
    cdef f64v of_a = log_reflection(a), of_b = log_reflection(b), of_total = log_reflection(total)
    cdef f64v value = select(
        one_reflected, of_a - beta - logarithm(b),
        select(all_reflected, of_a + of_b - of_total - beta - logarithm(1.0 - total), of_a - of_total + beta))
    # A pole of Gamma(a) is cancelled by one of Gamma(a + b), if b is a positive integer.
    cdef mask pole = equal(nearest_integer(a), a)
    cdef mask cancelled = pole & equal(of_b, infinity) & ~one_reflected & ~all_reflected & less(-infinity, a)
    value = select(equal(b, infinity), infinity, value)
    return select(cancelled, beta, select(pole | (all_reflected & equal(of_b, infinity)), infinity, value))


cdef f64v log_beta_unusual(f64v a, f64v b, f64v usual) noexcept nogil:
    cdef f64v low = minimum(a, b), high = maximum(a, b), one = splat(1.0), infinity = splat(INFINITY)
    cdef mask negative = less_equal(low, splat(0.0))
    # B(1, b) = 1 / b, and a tiny a leaves only the poles.
    cdef f64v value = select(less(low, splat(1e-20)), logarithm_1p(low / high) - logarithm(low), usual)
    value = select(equal(low, one) | equal(high, one), 0.0 - logarithm(low * high), value)
    value = select(equal(high, infinity) & less(low, infinity), -infinity, value)
    if any_lane(negative):
        value = select(negative, log_beta_negative(low, high), value)
    # As in SciPy, a pole is infinite even beside NaN.
    cdef f64v known = select(is_nan(a), b, a)
    cdef mask pole = less_equal(known, splat(0.0)) & equal(nearest_integer(known), known)
    return select(is_nan(a) | is_nan(b), select(pole, infinity, splat(NAN)), value)


cdef f64v vector_betaln(f64v a, f64v b) noexcept nogil:
    # If one is NaN, so is low or high.
    cdef f64v low = minimum(a, b), high = maximum(b, a), value = log_beta_ordered(low, high, False)
    cdef mask usual = less_equal(splat(1e-20), low) & less(high, splat(INFINITY))
    if all_lanes(usual & ~(equal(a, splat(1.0)) | equal(b, splat(1.0)))):
        return value
    return log_beta_unusual(a, b, value)


cdef f64v vector_log_binom(f64v n, f64v k) noexcept nogil:
    # 1 / C(n, k) = k B(k, n - k + 1). Where n - k is the smaller, the subtraction is exact.
    cdef f64v fewer = minimum(k, n - k), zero = splat(0.0)
    cdef f64v value = -log_beta_ordered(fewer, (n - fewer) + 1.0, True)
    value = select(equal(fewer, zero), zero, select(equal(n, splat(INFINITY)), n, value))
    return select(less_equal(zero, fewer), value, splat(NAN))


cdef f64v log_rising_slightly(f64v b, f64v a) noexcept nogil:
    # The integral of digamma over a short step, by the three-point Gauss rule.
    cdef mask moved = less(b, splat(STIRLING_START))
    cdef f64v middle = select(moved, b + 8.0, b) + a * 0.5, total = splat(0.0)
    cdef int j
    for j in range(-1, 2):
        total += digamma_series(middle + a * (j * 0.3872983346207417)) * (5.0 / 18 if j else 8.0 / 18)
    # rising_eight(b + a) / rising_eight(b) - 1, a pair of factors at a time.
    cdef f64v u = b * (b + 7.0), step = a * (a + b + b + 7.0), gain = splat(0.0), part
    for j in range(4):
        part = step / (u + <double>(j * (7 - j)))
        gain = mul_add(gain, part, gain + part)
    return a * total - select(moved, logarithm_1p(gain), splat(0.0))
