# An arm is a beta variable x, seen through its log-odds t, whose density x^a y^b / B(a, b) is log-concave.
# Here y = 1 - x. A float t is too coarse for an arm of width 1e-6, so a position is an offset from an origin
# whose rate is exact.

cdef extern from * nogil:
    # An arm is left out where its log density is this far below its peak.
    const double DEPTH "38.0"

cdef struct Origin:
    double x, y, log_odds

# The log density at a node is constant + first * Panel.first + second * Panel.second.
cdef struct Form:
    double constant, first, second

cdef struct Arm:
    Form far   # -log B(a, b), a, b
    Form near  # the log density and its slope at the origin, a + b
    # Panels run downwards. One that starts at or below `high` takes the arm in, and none that leaves it out
    # may go below `latest`.
    double high, latest
    double tail  # the mass above the panel

cdef struct LogRates:
    f64v x, y

# Log-odds at which the log density has fallen by a given drop, and by about 2 less.
cdef struct End:
    f64v outer, inner


cdef f64v exponential_less_1(f64v x) noexcept nogil:
    return vector_expm1(x)


cdef inline LogRates log_rates(f64v log_odds) noexcept nogil:
    cdef f64v shared = logarithm_1p(exponential(-absolute(log_odds))), zero = splat(0.0)
    return LogRates(minimum(log_odds, zero) - shared, minimum(-log_odds, zero) - shared)


cdef End upper_end(f64v a, f64v b, f64v drop) noexcept nogil:
    cdef f64v total = a + b, mode = logarithm(a / b), r = drop * total / (a * b)
    # The curvature is a b / (a + b) at the mode, and changes by at most a factor e in each unit.
    cdef f64v reach = r + square_root(r + r)
    cdef mask settled = less(r, splat(0.002))
    cdef f64v t = mode + select(less(a, b) & ~settled, logarithm_1p(reach), reach)
    cdef f64v slope = (drop + drop) / reach, peak, surplus
    cdef LogRates rates
    if not all_lanes(settled):
        peak = -(a * logarithm_1p(b / a) + b * logarithm_1p(a / b))
        # The fall is convex, so Newton's method closes in from outside.
        for _ in range(60):
            rates = log_rates(t)
            surplus = peak - (a * rates.x + b * rates.y) - drop
            slope = select(settled, slope, b * exponential(rates.x) - a * exponential(rates.y))
            t = select(settled, t, t - surplus / slope)
            settled = settled | less(absolute(surplus), splat(2.0))
            if all_lanes(settled):
                break
    return End(t, t - splat(2.0) / slope)


cdef inline f64v lower_end(f64v a, f64v b, f64v drop) noexcept nogil:
    return -upper_end(b, a, drop).outer


cdef void set_arms(Arm* arms, int64_t count, f64v a, f64v b, f64v x, f64v y, End end) noexcept nogil:
    # One arm for each of the first lanes, measured from the origin (x, y).
    cdef f64v log_beta = vector_betaln(a, b), log_density = log_beta_term(a, b, x, y)
    cdef f64v slope = beta_excess(a, b, x, y), log_odds = logarithm(x / y)
    cdef int i
    for i in range(min(count, <int64_t>LANES)):
        arms[i].far = Form(-lane(log_beta, i), lane(a, i), lane(b, i))
        arms[i].near = Form(lane(log_density, i), lane(slope, i), lane(a + b, i))
        arms[i].high, arms[i].latest = lane(end.outer - log_odds, i), lane(end.inner - log_odds, i)
        arms[i].tail = 0
