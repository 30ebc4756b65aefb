# log Gamma and its derivative: Stirling's series for large arguments, the recurrence down to a polynomial
# for small ones, and reflection for negative ones (DLMF 5.11.1, 5.5.1, 5.5.3).

# Gamma(x) = exp(log_core) * above / below.
cdef struct Reduced:
    f64v log_core, above, below


cdef f64v exponential(f64v x) noexcept nogil:
    return vector_exp(x)


cdef f64v logarithm(f64v x) noexcept nogil:
    return vector_log(x)


cdef f64v logarithm_1p(f64v x) noexcept nogil:
    return vector_log1p(x)


cdef inline f64v log_gamma_near_two(f64v t) noexcept nogil:
    # log Gamma(2 + t), for |t| <= 1/2.
    return t * polynomial(
        t, 0.42278433509846713, 0.3224670334241133, -0.06735230105319566, 0.020580808427769198,
        -0.007385551028934225, 0.00289051033165982, -0.0011927539010406173, 0.0005096694996972383,
        -0.00022315497679676626, 9.945788292753754e-05, -4.4923733258160045e-05, 2.0504008155282092e-05,
        -9.45626156100469e-06, 4.39151808634283e-06, -1.974377116455834e-06, 9.04485952103159e-07,
        -5.810612806693221e-07, 2.9338593141328227e-07)


cdef inline Reduced reduce_gamma(f64v x, bint times_x) noexcept nogil:
    # Gamma(x) or x Gamma(x), for 0 <= x < STIRLING_START.
    cdef f64v n = nearest_integer(x), t = x - n, one = splat(1.0), above = one
    cdef Reduced reduced
    cdef int j
    for j in range(2, 8):
        above = select(less(splat(j), n), above * (t + <double>j), above)
    reduced.log_core = log_gamma_near_two(t)
    if times_x:
        reduced.above = select(less(one, n), above * x, one)
        reduced.below = select(less(n, one), x + 1.0, one)
    else:
        reduced.above = above
        reduced.below = select(less(n, one), mul_add(x, x, x), select(less(one, n), one, x))
    return reduced


cdef inline f64v stirling_series(f64v x) noexcept nogil:
    cdef f64v r = splat(1.0) / x
    return r * polynomial(
        r * r, 0.08333333333333333, -0.0027777777777740435, 0.0007936507897934651, -0.0005952365956698032,
        0.0008414714586724686, -0.0018904609209094707, 0.005067564237329197)


cdef inline mask below_stirling(f64v x) noexcept nogil:
    return less(x, splat(STIRLING_START))


cdef inline f64v by_stirling(f64v x, f64v log) noexcept nogil:
    return mul_add(x - 0.5, log - 1.0, stirling_series(x) + (HALF_LOG_2PI - 0.5))


cdef inline f64v log_gamma_positive(f64v x, bint all_small) noexcept nogil:
    cdef mask small = below_stirling(x), divides = less(x, splat(1.5))
    cdef Reduced reduced = reduce_gamma(x, False)
    # One of the two factors is 1, so every lane needs one logarithm.
    cdef f64v factor = select(divides, reduced.below, reduced.above)
    cdef f64v log = vector_log(factor if all_small else select(small, factor, x))
    cdef f64v by_recurrence = reduced.log_core + select(divides, -log, log)
    return by_recurrence if all_small else select(small, by_recurrence, by_stirling(x, log))


cdef f64v sin_pi(f64v t) noexcept nogil:
    # sin(pi t), for |t| <= 1/2.
    return t * polynomial(
        t * t, 3.141592653589793, -5.167712780049969, 2.550164039877294, -0.5992645293187369,
        0.08214588656987074, -0.007370430478578422, 0.0004662996879148879, -2.190318333528108e-05,
        7.694706725679123e-07)


cdef f64v log_reflection(f64v x) noexcept nogil:
    # log |Gamma(x) Gamma(1 - x)|
    cdef f64v t = absolute(x - nearest_integer(x))
    return -logarithm(select(less(t, splat(1e-10)), t, sin_pi(t) / splat(M_PI)))


cdef f64v log_gamma_negative(f64v x) noexcept nogil:
    cdef f64v reflection = log_reflection(x)
    cdef f64v value = select(equal(reflection, splat(INFINITY)), reflection, reflection - log_factorial(-x))
    return select(equal(x, splat(-INFINITY)), x, value)


cdef f64v vector_gammaln(f64v x) noexcept nogil:
    cdef mask negative = less(x, splat(0.0))
    if any_lane(negative):
        return select(negative, log_gamma_negative(minimum(x, splat(0.0))), vector_gammaln(absolute(x)))
    return log_gamma_positive(x, False)


cdef inline f64v large_gammaln(f64v x) noexcept nogil:
    return by_stirling(x, vector_log(x))


cdef inline f64v small_gammaln(f64v x) noexcept nogil:
    return vector_gammaln(x) if any_lane(less(x, splat(0.0))) else log_gamma_positive(x, True)


cdef f64v log_factorial(f64v a) noexcept nogil:
    cdef mask small = less(a, splat(0.5))
    cdef f64v near_one = a
    if any_lane(small):
        near_one = log_gamma_near_two(a) - logarithm_1p(a)
    return near_one if all_lanes(small) else select(small, near_one, vector_gammaln(a + 1.0))


cdef f64v stirling_remainder(f64v x) noexcept nogil:
    cdef mask small = less(x, splat(STIRLING_START))
    cdef f64v series = stirling_series(x)
    if not any_lane(small):
        return series
    return select(small, vector_gammaln(x) - mul_add(x - 0.5, logarithm(x), HALF_LOG_2PI - x), series)


cdef inline f64v digamma_series(f64v x) noexcept nogil:
    cdef f64v r = splat(1.0) / x
    return vector_log(x) - r * mul_add(r, polynomial(
        r * r, 0.08333333333333287, -0.008333333331194445, 0.003968252356018351, -0.004166220002175685,
        0.007519259692205138, -0.01771553929423779), splat(0.5))


cdef inline f64v digamma_positive(f64v x) noexcept nogil:
    # Step to y in [1, 2], adding the reciprocals of the steps as one fraction.
    cdef mask below_one = less(x, splat(1.0)), steps
    cdef f64v y = x, top = splat(0.0), bottom = splat(1.0)
    for _ in range(6):
        steps = less(splat(2.0), y)
        y = select(steps, y - 1.0, y)
        top = select(steps, mul_add(top, y, bottom), top)
        bottom = select(steps, bottom * y, bottom)
    # The root, in two parts, is a factor, so the error stays relative beside it.
    cdef f64v t = y - select(below_one, splat(0.5), splat(1.5))
    cdef f64v from_root = (t + (1.5 - 1.4616321449683622)) - 9.549995429965697e-17
    cdef f64v core = from_root * polynomial(
        t, 1.4265838140477494, 0.315614744109642, -0.06281369492027963, 0.017935099659936428,
        -0.0059218363745919995, 0.0021055245439224875, -0.0007808823624840393, 0.0002971387137817201,
        -0.00011492421636689292, 4.4924966151657646e-05, -1.7687065998421184e-05, 7.00086224077239e-06,
        -2.779558393697201e-06, 1.0900187227505174e-06, -4.325040830268367e-07, 2.08644536078019e-07,
        -8.513115973482169e-08) / (t + 1.5)
    cdef f64v shift = select(below_one, splat(-1.0), top) / select(below_one, x, bottom)
    return select(less(x, splat(STIRLING_START)), core + shift, digamma_series(x))


cdef f64v vector_digamma(f64v x) noexcept nogil:
    cdef mask negative = less(x, splat(0.0))
    if not any_lane(negative):
        return digamma_positive(x)
    cdef f64v t = x - nearest_integer(x), positive = vector_digamma(select(negative, 1.0 - x, x))
    cdef f64v cotangent = select(less(absolute(t), splat(1e-10)), splat(1.0) / t,
                                 M_PI * sin_pi(0.5 - absolute(t)) / sin_pi(t))
    return select(negative, select(equal(t, splat(0.0)), splat(NAN), positive - cotangent), positive)
