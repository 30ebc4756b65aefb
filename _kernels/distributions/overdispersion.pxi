# The beta-binomial likelihood L of many items, and its best mean at a given concentration a + b.

cdef enum:
    MOST_PARTS = 256
    PART_ITEMS = 2048

cdef struct Slopes:
    double along, across  # in log(a + b) and in log(a / b)
    double bend, mixed    # roughly: minus the curvature in the second, and the mixed derivative


cdef inline f64v trigamma_head(f64v x) noexcept nogil:
    # trigamma(x) - 1 / (x + 3/2) to three digits of trigamma, which is enough for Newton's steps.
    cdef f64v first = splat(1.0) / x, second = splat(1.0) / (x + 1.0), third = splat(1.0) / (x + 1.5)
    return first * first + second * second - third * third * third * (1.0 / 12)


cdef inline f64v trigamma_drop(f64v x, f64v k, f64v head) noexcept nogil:
    # trigamma(x) - trigamma(x + k)
    return (head - trigamma_head(x + k)) + k / ((x + 1.5) * (x + k + 1.5))


cdef void add_scores(const double* successes, const double* trials, const double* weights, int64_t rows,
                     const double* constants, double* totals) noexcept nogil:
    # The last two sums are the parts of -d2L/da2 and -d2L/db2 that they do not share.
    cdef Prior prior = prior_of(constants[0], constants[1])
    cdef Scores scores
    cdef f64v head_a = trigamma_head(prior.a), head_b = trigamma_head(prior.b), w, k, n
    cdef f64v sums[4]
    cdef int64_t i, vector
    sums[0] = sums[1] = sums[2] = sums[3] = splat(0.0)
    for vector in range(ceil_div(rows, LANES)):
        i = vector * LANES
        w, k = load_first(weights + i, rows - i), load_first(successes + i, rows - i)
        n = load_first(trials + i, rows - i)
        score_counts(&scores, &prior, k, n)
        sums[0], sums[1] = mul_add(w, scores.along, sums[0]), mul_add(w, scores.across, sums[1])
        sums[2] = mul_add(w, trigamma_drop(prior.a, k, head_a), sums[2])
        sums[3] = mul_add(w, trigamma_drop(prior.b, n - k, head_b), sums[3])
    for i in range(4):
        totals[i] += sum_lanes(sums[i])


cdef Slopes slopes_at(View k, View n, View weights, double unit, double a, double b) except *:
    cdef double totals[MOST_PARTS * SUMS]
    cdef double shapes[2]
    cdef int64_t parts = min(ceil_div(k.matrix.rows, PART_ITEMS), <int64_t>MOST_PARTS), i
    shapes[0], shapes[1] = a, b
    for i in range(parts * SUMS):
        totals[i] = 0
    sum_rows(add_scores, k, n, weights, unit, shapes, parts, totals)
    for i in range(SUMS, parts * SUMS):
        totals[i % SUMS] += totals[i]
    cdef double h = a * (b / (a + b))
    return Slopes(
        totals[0], h * totals[1], h * h * (totals[2] + totals[3]), h * (b * totals[3] - a * totals[2]))


def count_slopes(View k not None, View n not None, View weights, double unit, double a, double b):
    """The slopes of L in log(a + b) and in log(a / b). Weights are divided by `unit`."""
    cdef Slopes at = slopes_at(k, n, weights, unit, a, b)
    return at.along, at.across


def profile_slope(View k not None, View n not None, View weights, double unit, double concentration,
                  double log_odds, double tolerance, double share):
    """The slope in log(a + b) at the best log(a / b), and that, by Newton's method from `log_odds`.

    It stops when the log odds are within `tolerance`, or the slope is within this `share` of itself.
    """
    cdef double low = -INFINITY, high = INFINITY, odds, step = 0, error
    cdef Slopes at
    cdef bint done
    for _ in range(200):
        odds = exp(log_odds)
        at = slopes_at(k, n, weights, unit, concentration * (odds / (1 + odds)), concentration / (1 + odds))
        low, high = log_odds if at.across > 0 else low, high if at.across > 0 else log_odds
        step = min(max(at.across / at.bend, -2.0), 2.0) if at.bend > 0 else copysign(2, at.across)
        # What the linear correction misses: the second-order term, and the rough derivatives' error.
        error = at.bend * step * step + 0.01 * fabs(at.mixed * step) if fabs(step) < 0.5 else INFINITY
        done = fabs(step) <= tolerance or error < share * fabs(at.along + at.mixed * step)
        if not done and not low < log_odds + step < high:
            step = (low + high) / 2 - log_odds
        log_odds += step
        if done or fabs(step) <= tolerance:
            break
    return at.along + at.mixed * step, log_odds
