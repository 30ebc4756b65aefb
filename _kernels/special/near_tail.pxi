# The tail on the point's side of the middle, which is computed directly. Shapes are swapped to make it the
# lower tail of a beta distribution; a gamma distribution is the limit as the other shape grows.

cdef extern from * nogil:
    """
    static const double UNIFORM_EXPANSION[14][8] = {
        {-0.3333333333333333},
        {0.08333333333333333, -0.08333333333333333},
        {-0.014814814814814815, -0.007407407407407408},
        {0.0011574074074074073, -0.0023148148148148147, 0.0011574074074074073},
        {0.0003527336860670194, -0.0001763668430335097, -0.0001763668430335097},
        {-0.0001787551440329218, 0.0005362654320987655, 1.9290123456790123e-05, 0.0001787551440329218},
        {3.919263178522438e-05, -5.878894767783657e-05, 0.0, 1.959631589261219e-05},
        {-2.185448510679992e-06, 8.741794042719968e-06, -6.4989344503233396e-06, 2.1280374289633547e-06,
         -2.185448510679992e-06},
        {-1.85406221071516e-06, 4.6351555267879e-06, -2.8701674792209774e-07, 3.2000717871774115e-07,
         9.2703110535758e-07},
        {8.296711340953087e-07, -4.148355670476543e-06, 4.128120036118395e-06, 4.047126871629615e-08,
         -2.0235634358148075e-08, -8.296711340953087e-07},
        {-1.7665952736826078e-07, 6.183083457889128e-07, -3.466871322381153e-07, -3.3159612492031333e-09,
         -3.3159612492031333e-09, -8.832976368413039e-08},
        {6.707853543401498e-09, -4.024712126040899e-08, 6.66560692701234e-08, -3.227186922533274e-08,
         2.072882626384141e-09, -6.285387379509914e-09, 6.707853543401498e-09},
        {1.0261809784240309e-08, -4.6178144029081385e-08, 4.3668615532660644e-08, -1.3666121474890463e-09,
         0.0, -1.2547642482103691e-09, -5.130904892120154e-09},
        {-4.382036018453353e-09, 3.067425212917347e-08, -6.13055051971713e-08, 3.0502255884470866e-08,
         1.2029438797897155e-10, -3.429626562767029e-11, 4.2999061175650634e-11, 4.382036018453353e-09},
    };
    """
    const double UNIFORM_EXPANSION[14][8]
    # Below this shape the near tail can be close to 1, and the far tail needs more than a subtraction.
    const double SLIGHT_SHAPE "0.125"
    # From this shape up, the continued fraction would be slow within 4 standard deviations of the mean.
    const double LARGE_SHAPE "200.0"

cdef enum:
    # Several times what any argument needs.
    MOST_TERMS = 400

cdef struct Point:
    f64v a, b, x
    f64v excess    # a - (a + b) x
    f64v log_term  # log(x^a (1 - x)^b / B(a, b))
    mask swapped   # the near tail is the caller's upper tail

# The near tail is exp(log_factor) * multiplier.
cdef struct Tail:
    f64v log_factor, multiplier
    mask slight  # the multiplier is 1, and log_factor is accurate relative to itself


cdef f64v continued_fraction(const Point* point, mask pending) noexcept nogil:
    # The tail over the term, as 1 / (d0 + n1 / (d1 + n2 / ...)) in the form of DiDonato and Morris (1992).
    # It takes the excess as given, so x close to the mean cancels nothing. Each d is scaled by `unit`
    # and each n by its square, which keeps four steps of the recurrence from overflowing.
    cdef f64v a = point.a, b = point.b, one = splat(1.0), unit = one / (point.excess + 3.0)
    cdef f64v lead = (point.excess + 1.0) * unit, x = point.x * unit, slope = (2.0 - point.x) * unit
    cdef f64v total = a + b, reciprocal = one / (a + 1.0), share = a * reciprocal
    cdef f64v top = share * lead, bottom = one, top_before = one, bottom_before = splat(0.0)
    cdef f64v determinant = one, value = one, m = splat(0.0), common, n, d, scale
    for _ in range(MOST_TERMS // 4):
        for _step in range(4):
            n = share * ((total + m) * x)
            m = m + 1.0
            common = (b - m) * x * (m * reciprocal)
            n = n * common
            reciprocal = one / (a + mul_add(m, splat(2.0), one))
            share = (a + m) * reciprocal
            d = mul_add(share, mul_add(m, slope, lead), mul_add(m, unit, common))
            top, top_before = mul_add(d, top, n * top_before), top
            bottom, bottom_before = mul_add(d, bottom, n * bottom_before), bottom
            determinant = determinant * n
        scale = one / top
        top, top_before, determinant = one, top_before * scale, determinant * scale * scale
        bottom, bottom_before = bottom * scale, bottom_before * scale
        value = select(pending, bottom, value)
        # The last two convergents differ by the determinant over their denominators.
        pending = pending & less(absolute(bottom * top_before) * 1e-16, absolute(determinant))
        if not any_lane(pending):
            break
    return value * unit


cdef f64v log_power_series(const Point* point, mask pending) noexcept nogil:
    # The log of the tail over x^a / (a B(a, b)): 1 + a sum (1 - b)_n x^n / (n! (a + n)) (DLMF 8.17.7).
    cdef f64v term = splat(1.0), total = splat(0.0)
    cdef int n
    for n in range(1, MOST_TERMS):
        term = term * ((<double>n - point.b) * point.x * (1.0 / n))
        total = select(pending, total + term / (point.a + <double>n), total)
        pending = pending & less(splat(1e-17 * n), absolute(term))
        if not any_lane(pending):
            break
    return logarithm_1p(point.a * total)


cdef Tail uniform_expansion(const Point* point, f64v spread) noexcept nogil:
    # Temme's substitution (1987) turns the density into a normal one in w = -sqrt(2 deviance), times a
    # power series in w sqrt(spread). Integrating each power by parts leaves ndtr(w) and a polynomial.
    cdef f64v a = point.a, b = point.b, excess = point.excess, total = a + b, root = square_root(spread)
    cdef f64v exponent = deviance(a, a - excess, excess) + deviance(b, b + excess, -excess)
    cdef f64v z = square_root(exponent + exponent), skew = (b - a) / total, variance = a / total * (b / total)
    cdef f64v series = splat(0.0), previous = series, second_previous = series, coefficient
    cdef int k, j
    for k in range(13, -1, -1):
        coefficient = splat(0.0)
        for j in range((k + 1) // 2, -1, -1):
            coefficient = mul_add(coefficient, variance, splat(UNIFORM_EXPANSION[k][j]))
        coefficient = mul_add(spread * <double>(k + 2), second_previous,
                              coefficient if k % 2 else coefficient * skew)
        previous, second_previous = coefficient, previous
        series = mul_add(series, -z * root, coefficient)
    cdef f64v remainders = stirling_remainder(total) - stirling_remainder(a) - stirling_remainder(b)
    cdef Tail tail
    tail.log_factor = -exponent
    tail.multiplier = scaled_normal_tail(z) - exponential(remainders - HALF_LOG_2PI) * root * series
    return tail


cdef Tail near_tail(const Point* point, mask wanted, bint is_gamma) noexcept nogil:
    cdef f64v a = point.a, one = splat(1.0), spread = one / a + one / point.b, lead
    cdef mask central = (wanted & less_equal(splat(LARGE_SHAPE), minimum(a, point.b))
                         & less(point.excess * spread * point.excess, splat(16.0)))
    cdef Tail tail, expansion
    tail.log_factor, tail.multiplier, tail.slight = point.log_term, one, wanted & less(a, splat(SLIGHT_SHAPE))
    cdef mask elsewhere = wanted & ~(central | tail.slight)
    if any_lane(elsewhere):
        tail.multiplier = continued_fraction(point, elsewhere)
    if any_lane(central):
        expansion = uniform_expansion(point, spread)
        tail.log_factor = select(central, expansion.log_factor, tail.log_factor)
        tail.multiplier = select(central, expansion.multiplier, tail.multiplier)
    if any_lane(tail.slight):
        if is_gamma:
            lead = a * logarithm(point.b * point.x)
        else:
            lead = a * logarithm(point.x) + log_rising_slightly(point.b, a)
        lead = lead - log_factorial(select(tail.slight, a, splat(0.0))) + log_power_series(point, tail.slight)
        tail.log_factor = select(tail.slight, minimum(splat(0.0), lead), tail.log_factor)
        tail.multiplier = select(tail.slight, one, tail.multiplier)
    return tail


cdef f64v chosen_tail(Tail tail, mask far, bint in_logs) noexcept nogil:
    # The near tail, or in the lanes of `far` its complement.
    cdef f64v near = exponential(tail.log_factor) * tail.multiplier, complement = 1.0 - near
    cdef mask cancels = far & tail.slight & less(splat(0.5), near)
    if any_lane(cancels):
        complement = select(cancels, 0.0 - vector_expm1(tail.log_factor), complement)
    if not in_logs:
        return select(far, complement, near)
    cdef f64v log = logarithm(select(far, complement, tail.multiplier))
    return select(far, select(cancels, log, logarithm_1p(-near)), tail.log_factor + log)


cdef Point beta_point(f64v a, f64v b, f64v x, f64v y) noexcept nogil:
    # The fraction converges quickly for x below (a + 1) / (a + b + 2); the expansion needs x below the mean.
    cdef f64v excess = beta_excess(a, b, x, y)
    cdef f64v middle = select(less(minimum(a, b), splat(LARGE_SHAPE)), (a - b) / (a + b + 2.0), splat(0.0))
    cdef Point point
    point.swapped = less(excess, middle)
    point.a, point.b = select(point.swapped, b, a), select(point.swapped, a, b)
    point.x, point.excess = select(point.swapped, y, x), select(point.swapped, -excess, excess)
    point.log_term = log_beta_term(a, b, x, y)
    return point


cdef Point gamma_point(f64v a, f64v x) noexcept nogil:
    # The other shape is so large that its own effect is below rounding. The factor is 2^200.
    cdef f64v excess = a - x, factor = splat(1.6069380442589903e60)
    cdef Point point
    point.swapped = less(excess, select(less(a, splat(LARGE_SHAPE)), splat(-1.0), splat(0.0)))
    point.a = select(point.swapped, splat(1e100), a)
    point.b = select(point.swapped, a, minimum(x * factor, splat(1e300)))
    point.x = select(point.swapped, splat(1.0), splat(1.0) / factor)
    point.excess = select(point.swapped, -excess, excess)
    point.log_term = poisson_log_mass(a, x) + logarithm(a)
    return point


cdef inline mask positive_and_finite(f64v x) noexcept nogil:
    return less(splat(0.0), x) & less(x, splat(INFINITY))


cdef f64v log_of_proportion(f64v p, f64v q) noexcept nogil:
    return select(less(q, p), logarithm_1p(-q), logarithm(p))


cdef f64v edge_value(mask valid, mask is_one, bint in_logs) noexcept nogil:
    cdef f64v value = select(is_one, splat(0.0 if in_logs else 1.0), splat(-INFINITY if in_logs else 0.0))
    return select(valid, value, splat(NAN))


cdef f64v beta_tail(f64v a, f64v b, f64v x, f64v y, bint in_logs) noexcept nogil:
    cdef f64v zero = splat(0.0), infinity = splat(INFINITY)
    cdef mask inside = positive_and_finite(a) & positive_and_finite(b) & less(zero, x) & less(zero, y)
    cdef Point point = beta_point(a, b, x, y)
    cdef f64v value = chosen_tail(near_tail(&point, inside, False), point.swapped, in_logs)
    # The uniform distribution and the middle of a symmetric one are exact.
    cdef mask exact = equal(a, b) & (equal(a, splat(1.0)) | equal(x, y))
    if any_lane(exact):
        value = select(exact, log_of_proportion(x, y) if in_logs else x, value)
    if all_lanes(inside):
        return value
    # A shape of 0 or infinity puts all the mass at one end.
    cdef mask at_zero = equal(a, zero) | equal(b, infinity), at_one = equal(b, zero) | equal(a, infinity)
    cdef mask valid = (less_equal(zero, a) & less_equal(zero, b) & less_equal(zero, x) & less_equal(zero, y)
                       & ~(at_zero & at_one))
    return select(inside, value, edge_value(valid, equal(y, zero) | (at_zero & less(zero, x)), in_logs))


cdef f64v gamma_tail(f64v a, f64v x, bint upper, bint in_logs) noexcept nogil:
    cdef mask inside = positive_and_finite(a) & positive_and_finite(x)
    cdef Point point = gamma_point(a, x)
    cdef mask far = ~point.swapped if upper else point.swapped
    cdef f64v value = chosen_tail(near_tail(&point, inside, True), far, in_logs)
    if all_lanes(inside):
        return value
    cdef mask valid = less_equal(splat(0.0), a) & less_equal(splat(0.0), x) & ~equal(a, x)
    return select(inside, value, edge_value(valid, less(x, a) if upper else less(a, x), in_logs))
