# Quantiles, by solving log(tail) = log(probability) in the smaller tail. The unknown is s: the log-odds of a
# beta variable, or the log of a gamma one. In s both densities are log-concave, so log(tail) is concave.

cdef extern from * nogil:
    # Beyond this |s|, the tail is a pure power, and exp(-|s|) is about to be subnormal.
    const double WIDEST_LOG "708.0"
    # From this shape up, s is normal to within rounding, and too narrow for derivatives to be of use.
    const double NORMAL_SHAPE "1e20"

cdef enum:
    # Enough for bisection alone to narrow the widest bracket to rounding.
    MOST_STEPS = 70


cdef f64v solve(bint is_gamma, f64v a, f64v b, f64v log_probability, mask upper,
                f64v start, f64v low, f64v high, mask pending) noexcept nogil:
    # exp(s) at the root, which lies between low and high. The state is exp(s), and the bracket is kept as
    # distances from s, since s itself has too few digits when it is large.
    cdef f64v zero = splat(0.0), one = splat(1.0), sign = select(upper, -one, one)
    low = maximum(low - mul_add(absolute(low), splat(1e-9), splat(1e-9)), splat(-WIDEST_LOG))
    high = minimum(high + mul_add(absolute(high), splat(1e-9), splat(1e-9)), splat(WIDEST_LOG))
    start = minimum(maximum(start, low), high)
    low, high = low - start, high - start
    cdef f64v v = exponential(start), y, curvature, log_tail, error, slope, bend, t, step, size, change
    cdef Point point
    cdef mask bracketed, settled
    cdef int attempt
    for attempt in range(MOST_STEPS):
        if not any_lane(pending):
            break
        if is_gamma:
            point, curvature = gamma_point(a, v), v
        else:
            y = one / (v + 1.0)
            point = beta_point(a, b, v / (v + 1.0), y)
            curvature = (a + b) * y * (v * y)
        log_tail = chosen_tail(near_tail(&point, pending, is_gamma), point.swapped ^ upper, True)
        error = log_tail - log_probability
        low = select(less(sign * error, zero), zero, low)
        high = select(less(zero, sign * error), zero, high)
        # Step to the root of error + slope expm1(bend h) / bend. That model has the right first two
        # derivatives, and is exact both in a power tail and in an exponential one.
        slope = sign * exponential(point.log_term - log_tail)
        bend = select(point.swapped, -point.excess, point.excess) - slope
        step = -error / slope
        t = maximum(splat(-0.99), bend * step)
        step = select(equal(t, zero), step, step * (logarithm_1p(t) / t))
        # The model's third derivative is wrong by `change`, which leaves about change step^3 / 6 to go.
        change = absolute(curvature + slope * bend) * step * step
        size = absolute(step)
        bracketed = less_equal(low, step) & less_equal(step, high)
        settled = bracketed & less(size, splat(1e-4)) & less(change * size, splat(2e-16))
        if attempt < 2:
            # An end of the first bracket is often very close to the root.
            step = minimum(maximum(step, low), high)
        else:
            step = select(bracketed, step, (low + high) * 0.5)
        step = minimum(maximum(step, splat(-WIDEST_LOG)), splat(WIDEST_LOG))
        low, high = low - step, high - step
        v = select(pending, select(less(absolute(step), splat(1e-6)),
                                   mul_add(v, mul_add(step * 0.5, step, step), v), v * exponential(step)), v)
        pending = pending & ~settled & less(splat(2e-16), high - low)
    return v


cdef f64v power_tail_root(f64v a, f64v b, f64v log_beta, f64v log_probability) noexcept nogil:
    # The lower tail is at most exp(a s) / (a B(a, b)), and tends to it as s falls.
    cdef f64v log_scale = log_beta + logarithm(a)
    cdef mask tiny = less(a, splat(1e-2))
    if any_lane(tiny):
        log_scale = select(tiny, log_factorial(a) - log_rising_slightly(b, a), log_scale)
    return (log_probability + log_scale) / a


cdef f64v cube_root_normal_guess(f64v a, f64v b, f64v w) noexcept nogil:
    # Paulson (1942): the cube roots of the two gamma variables behind a beta are close to normal.
    # For w <= 0; NaN where the approximation has no root.
    cdef f64v ninth = splat(1.0 / 9), va = ninth / a, vb = ninth / b, ma = 1.0 - va, mb = 1.0 - vb
    cdef f64v top = ma * ma - va * w * w
    cdef f64v ratio = top / (ma * mb - w * square_root(vb * top + va * mb * mb))
    return logarithm(a / b) + logarithm(ratio) * 3.0


cdef Proportions beta_quantile(f64v a, f64v b, f64v p, f64v q) noexcept nogil:
    cdef f64v zero = splat(0.0), one = splat(1.0), smaller = minimum(p, q), half = splat(0.5)
    cdef mask swapped = less(q, p), shaped = positive_and_finite(a) & positive_and_finite(b)
    cdef mask inside = shaped & less(zero, p) & less(zero, q)
    cdef mask at_end = less(zero, a) & less(zero, b) & equal(smaller, zero)
    a, b = select(swapped, b, a), select(swapped, a, b)
    cdef f64v log_probability = logarithm(smaller), log_beta = vector_betaln(a, b)
    cdef f64v low = power_tail_root(a, b, log_beta, log_probability)
    cdef f64v high = -power_tail_root(b, a, log_beta, logarithm_1p(-smaller))
    cdef f64v w = vector_ndtri(smaller), start = cube_root_normal_guess(a, maximum(b, splat(0.25)), w)
    start = select(less(b, half) & less(logarithm(a + 1.0), high), high, select(less(a, half), low, start))
    cdef mask underflows = less(low, splat(-WIDEST_LOG)), overflows = less(splat(WIDEST_LOG), high)
    cdef mask normal = less(splat(NORMAL_SHAPE), minimum(a, b))
    cdef mask exact = equal(a, b) & (equal(a, one) | equal(p, q))
    cdef f64v odds = solve(False, a, b, log_probability, less(one, zero), start, low, high,
                           inside & ~(underflows | overflows | normal | exact))
    if any_lane(normal):
        odds = select(normal, a / b * exponential(w * square_root(one / a + one / b)), odds)
    cdef f64v x = odds / (odds + 1.0), y = one / (odds + 1.0)
    if not all_lanes(inside & ~(underflows | overflows | exact)):
        x = select(exact, smaller, select(underflows, exponential(low), select(overflows, one, x)))
        y = select(exact, maximum(p, q), select(underflows, one, select(overflows, exponential(-high), y)))
        x = select(inside, x, select(at_end, zero, splat(NAN)))
        y = select(inside, y, select(at_end, one, splat(NAN)))
    cdef Proportions point
    point.x, point.y = select(swapped, y, x), select(swapped, x, y)
    return point


cdef f64v gamma_quantile(f64v a, f64v p, f64v q) noexcept nogil:
    cdef f64v zero = splat(0.0), log_p = log_of_proportion(p, q), log_q = log_of_proportion(q, p)
    cdef mask upper = less(q, p), inside = positive_and_finite(a) & less(zero, p) & less(zero, q)
    # The power tail bounds the root from below, and Chernoff's inequality from above.
    cdef f64v log_gamma = log_factorial(a), low = (log_p + log_gamma) / a
    cdef f64v high = logarithm(a + square_root(a) * square_root(log_q * -2.0) - log_q)
    # The cube root is close to normal (Wilson and Hilferty, 1931). For a small shape, q is about
    # a exp(-x) / x far out.
    cdef f64v w = vector_ndtri(minimum(p, q)) * select(upper, splat(-1.0), splat(1.0))
    cdef f64v variance = splat(1.0 / 9) / a, root = 1.0 - variance + w * square_root(variance)
    cdef f64v depth = logarithm(a) - log_gamma - log_q
    cdef f64v start = logarithm(select(less(a, splat(0.25)), depth * 0.65, a * root * root * root))
    cdef mask underflows = less(low, splat(-WIDEST_LOG)), normal = less(splat(NORMAL_SHAPE), a)
    cdef f64v x = solve(True, a, a, select(upper, log_q, log_p), upper, start, low, high,
                        inside & ~(underflows | normal))
    x = select(normal, mul_add(w, square_root(a), a), x)
    if all_lanes(inside & ~underflows):
        return x
    cdef mask at_end = less_equal(zero, a) & equal(minimum(p, q), zero)
    cdef f64v edge = select(at_end, select(upper, splat(INFINITY), zero), splat(NAN))
    return select(inside, select(underflows, exponential(low), x), edge)
