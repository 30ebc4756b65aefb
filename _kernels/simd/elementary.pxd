# Logarithms and exponentials of a vector. Each is within 1.5 ulp over the whole range, subnormals included,
# and gives C's results at 0, infinities, NaN and outside its domain; log(1) and exp(0) are exact.
# A lane's result does not depend on the other lanes. Floating-point flags are left in any state.
# The polynomials interpolate at Chebyshev points.

from statkern._kernels.simd.vector cimport (
    LANES, equal, f64v, less, lookup16, maximum, minimum, mul_add, polynomial, select, splat, split_exponent,
    times_power_of_two, to_bits,
)


cdef extern from * nogil:
    """
    alignas(64) static const double SIXTEENTH_POWERS_OF_TWO[16] = {
        1.0, 1.0442737824274138, 1.0905077326652577, 1.1387886347566916,
        1.189207115002721, 1.241857812073484, 1.2968395546510096, 1.3542555469368927,
        1.4142135623730951, 1.4768261459394993, 1.5422108254079407, 1.6104903319492543,
        1.681792830507429, 1.7562521603732995, 1.8340080864093424, 1.9152065613971474};
    """
    const double* SIXTEENTH_POWERS_OF_TWO
    # log 2 in two parts. The first has 32 bits, so that its product with an exponent is exact.
    const double LOG2_HIGH "0.6931471803691238"
    const double LOG2_LOW "1.9082149292705877e-10"
    const double INVERSE_LOG2 "1.4426950408889634"
    # Adding this rounds to a whole number, and leaves that number in the low bits.
    const double ROUNDER "0x1.8p52"


cdef inline f64v atanh_series(f64v z) noexcept nogil:
    # (2 atanh(s) - 2 s) / s^3, for z = s^2 <= 0.04.
    return polynomial(
        z,
        0.6666666666666666, 0.400000000000078, 0.2857142856733919, 0.22222223037807243, 0.18181738454723026,
        0.15388834677801916, 0.1321036048513262, 0.13604015707124079)


cdef inline f64v log_of_parts(f64v exponent, f64v f, f64v s, f64v small) noexcept nogil:
    # With s = f / (2 + f): log(1 + f) = 2 atanh(s) and 2 s = f - s f, which keeps the leading term exact.
    cdef f64v z = s * s
    cdef f64v rest = mul_add(s, mul_add(z, atanh_series(z), -f), small)
    return mul_add(exponent, splat(LOG2_HIGH), f + rest)


cdef inline f64v vector_log(f64v x) noexcept nogil:
    cdef f64v exponent = x
    cdef f64v m = split_exponent(x, &exponent), f = m - 1.0
    return log_of_parts(exponent, f, f / (m + 1.0), exponent * LOG2_LOW)


cdef inline f64v vector_log1p(f64v x) noexcept nogil:
    cdef f64v u = x + 1.0, exponent = x
    cdef f64v m = split_exponent(u, &exponent), f = m - 1.0, s = f / (m + 1.0)
    # What rounding took from 1 + x adds lost / u to the logarithm, and 1 / m is about 1 - 2 s.
    cdef f64v lost = times_power_of_two(x - (u - 1.0), -exponent)
    lost = select(less(splat(-1.0), x) & less(x, splat(1e15)), lost, splat(0.0))
    cdef f64v small = mul_add(lost, mul_add(s, splat(-2.0), splat(1.0)), exponent * LOG2_LOW)
    return select(equal(x, splat(0.0)), x, log_of_parts(exponent, f, s, small))


cdef inline f64v expm1_series(f64v r) noexcept nogil:
    # (exp(r) - 1 - r) / r^2, for |r| <= log(2) / 2.
    return polynomial(
        r, 0.5, 0.1666666666666667, 0.04166666666666667, 0.00833333333332612, 0.0013888888888883737,
        0.00019841269874873975, 2.480158732558584e-05, 2.755725533255441e-06, 2.7557273594799413e-07,
        2.510524515390137e-08, 2.0914707069612355e-09)


cdef inline f64v exp_of_sum(f64v x, f64v small, bint has_small=True) noexcept nogil:
    # exp(x + small), as if the sum were exact, for |small| < 1e-4.
    x = minimum(splat(710.0), maximum(splat(-746.0), x))
    # Where a table of 16 fits in registers, steps of 1/16 halve the polynomial.
    cdef double rounder = ROUNDER / 16 if LANES == 8 else ROUNDER
    cdef f64v shifted = mul_add(x, splat(INVERSE_LOG2), splat(rounder)), k = shifted - rounder, step
    cdef f64v r = mul_add(k, splat(-LOG2_LOW), mul_add(k, splat(-LOG2_HIGH), x))
    if has_small:
        r = r + small
    if LANES != 8:
        return times_power_of_two(mul_add(r * r, expm1_series(r), r) + 1.0, k)
    step = lookup16(SIXTEENTH_POWERS_OF_TWO, to_bits(shifted))
    # At this width, times_power_of_two rounds the power down.
    return times_power_of_two(mul_add(step * r, polynomial(
        r, 1.0000000000000007, 0.5000000000000001, 0.16666666664205554, 0.04166666666359028,
        0.008333473092959983, 0.0013889063588165835), step), k)


cdef inline f64v vector_exp(f64v x) noexcept nogil:
    return exp_of_sum(x, x, False)


cdef inline f64v vector_expm1(f64v x) noexcept nogil:
    cdef f64v clamped = minimum(splat(710.0), maximum(splat(-40.0), x))
    cdef f64v k = mul_add(clamped, splat(INVERSE_LOG2), splat(ROUNDER)) - ROUNDER
    cdef f64v high = mul_add(k, splat(-LOG2_HIGH), clamped), low = k * -LOG2_LOW, r = high + low
    # exp(x) - 1 = 2^k (1 - 2^-k + r + r^2 series). The terms that cancel are added first, exactly.
    cdef f64v lead = (1.0 - times_power_of_two(splat(1.0), -k)) + high
    return select(equal(x, splat(0.0)), x, times_power_of_two(lead + mul_add(r * r, expm1_series(r), low), k))
