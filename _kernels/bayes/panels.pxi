# Gauss-Legendre collocation. An arm's density at the nodes of a panel gives its mass there, and also its
# upper tail at each node, so no incomplete beta function is needed. Integrals of products of both have the
# full order of the Gauss rule (Butcher, 1964).

cdef enum:
    NODES = 16
    VECTORS = NODES // LANES

cdef double POSITIONS[NODES]  # within (0, 1), from the top of the panel
cdef double WEIGHTS[NODES]
cdef double SHARES[NODES][NODES]  # [j][i]: the part of node j's mass that lies above node i

cdef struct Panel:
    double width
    bint near
    # Near the origin: the offset, and minus the cumulant function. Elsewhere: log x and log y.
    f64v first[VECTORS]
    f64v second[VECTORS]
    f64v offsets[VECTORS]

# What limits the next panel.
cdef struct Limits:
    double roughness  # the largest squared slope plus weighted curvature of a log density
    double size       # the largest a + b, and at least 1
    double floor      # the highest `latest` of an arm that is left out

cdef struct Point:
    double offset, log_odds, x, y


cdef void set_gauss_rule() noexcept nogil:
    cdef long double legendre[NODES][NODES + 1]
    cdef long double root, slope = 0, share
    cdef int i, j, k
    for i in range(NODES):
        root = -cos(M_PI * (i + 0.75) / (NODES + 0.5))
        for _ in range(6):
            legendre[i][0], legendre[i][1] = 1, root
            for k in range(1, NODES):
                legendre[i][k + 1] = ((2 * k + 1) * root * legendre[i][k] - k * legendre[i][k - 1]) / (k + 1)
            slope = <int>NODES * (legendre[i][NODES - 1] - root * legendre[i][NODES]) / (1 - root * root)
            root -= legendre[i][NODES] / slope
        POSITIONS[i], WEIGHTS[i] = (1 + root) / 2, 1 / ((1 - root * root) * slope * slope)
    # The interpolant as a Legendre series, integrated term by term.
    for j in range(NODES):
        for i in range(NODES):
            share = 1 + legendre[i][1]
            for k in range(1, NODES):
                share += legendre[j][k] * (legendre[i][k + 1] - legendre[i][k - 1])
            SHARES[j][i] = share / 2


cdef inline f64v exp_remainder(f64v u) noexcept nogil:
    # exp(u) - 1 - u for |u| <= 1.38, by doubling the argument twice. No term is negative.
    cdef f64v quarter = u * 0.25, rest = quarter * quarter * expm1_series(quarter), grown = rest + quarter
    rest = mul_add(grown, grown, rest + rest)
    grown = mul_add(u, splat(0.5), rest)
    return mul_add(grown, grown, rest + rest)


cdef void set_panel(Panel* panel, const Origin* origin, double top, double bottom) noexcept nogil:
    cdef f64v u
    cdef LogRates rates
    cdef int v
    panel.width, panel.near = top - bottom, top <= 1.38 and bottom >= -1.38
    for v in range(VECTORS):
        u = panel.offsets[v] = top - load(POSITIONS + v * LANES) * panel.width
        if panel.near:
            # The log density is its tangent at the origin, less (a + b) log(y e^(-x u) + x e^(y u)).
            panel.first[v] = u
            panel.second[v] = -logarithm_1p(
                exp_remainder(u * -origin.x) * origin.y + exp_remainder(u * origin.y) * origin.x)
        else:
            rates = log_rates(u + origin.log_odds)
            panel.first[v], panel.second[v] = rates.x, rates.y


cdef inline f64v node_weights(const Panel* panel, int v) noexcept nogil:
    return load(WEIGHTS + v * LANES) * panel.width


cdef void weigh(const Arm* arm, const Panel* panel, f64v* masses) noexcept nogil:
    cdef Form form = arm.near if panel.near else arm.far
    cdef int v
    for v in range(VECTORS):
        masses[v] = node_weights(panel, v) * vector_exp(
            mul_add(panel.first[v], splat(form.first), panel.second[v] * form.second) + form.constant)


cdef inline double total_of(const f64v* masses) noexcept nogil:
    cdef f64v total = masses[0]
    cdef int v
    for v in range(1, VECTORS):
        total += masses[v]
    return sum_lanes(total)


cdef inline double sum_of_products(const f64v* first, const f64v* second) noexcept nogil:
    cdef f64v total = splat(0.0)
    cdef int v
    for v in range(VECTORS):
        total = mul_add(first[v], second[v], total)
    return sum_lanes(total)


cdef void tails_at_nodes(double above, const f64v* masses, f64v* tails) noexcept nogil:
    cdef const double* mass = <const double*>masses
    cdef f64v even, odd
    cdef int v, j
    for v in range(VECTORS):
        even = odd = splat(0.0)
        for j in range(0, NODES, 2):
            even = mul_add(splat(mass[j]), load(&SHARES[j][v * LANES]), even)
            odd = mul_add(splat(mass[j + 1]), load(&SHARES[j + 1][v * LANES]), odd)
        tails[v] = (even + odd) + above


cdef inline Point point_at(const Origin* origin, double offset) noexcept nogil:
    cdef double t = origin.log_odds + offset, small = exp(-min(fabs(t), 700.0)), large = 1 / (1 + small)
    return Point(offset, t, large, small * large) if t > 0 else Point(offset, t, small * large, large)


cdef inline Limits no_limits() noexcept nogil:
    return Limits(0.0, 1.0, -INFINITY)


cdef inline void limit_by_shape(Limits* limits, double slope, double curvature, double size) noexcept nogil:
    limits.roughness = max(limits.roughness, slope * slope + 8 * curvature)
    limits.size = max(limits.size, size)


cdef inline void limit_by_arm(Limits* limits, const Arm* arm, const Point* top) noexcept nogil:
    cdef double size = arm.near.second
    if top.offset > arm.high:
        limits.floor = max(limits.floor, arm.latest)
    else:
        limit_by_shape(limits, arm.far.first * top.y - arm.far.second * top.x, size * top.x * top.y, size)


cdef double panel_bottom(const Limits* limits, const Point* top, double span) noexcept nogil:
    # `span` is about how much a log density may change within the panel.
    cdef double width = span / sqrt(limits.roughness)
    if width > 1:
        # The term (a + b) log(1 + e^-|t|) turns on like a wall, which slope and curvature do not foretell.
        # Away from the wall a density is a plain exponential, and panels may grow with the distance.
        width = min(width, 2 + 0.6 * max(fabs(top.log_odds) - log(limits.size) - 2, 0.0))
    return max(top.offset - width, limits.floor)
