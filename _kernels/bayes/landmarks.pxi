# The mode, the shortest interval and the entropy of one mixture. Lanes are points of a grid.

cdef extern from "<stdlib.h>" nogil:
    void qsort(void* values, size_t count, size_t size,
               int (*compare)(const void*, const void*) noexcept nogil)

cdef extern from * nogil:
    """
    static const double MARK_SCORES[6] = {0.0, -1.0, -2.0, -3.0, -4.5, -7.0};
    static const double GAUSS_NODES[12] = {
        -0.9815606342467192, -0.9041172563704748, -0.7699026741943047, -0.5873179542866175,
        -0.3678314989981802, -0.1252334085114689, 0.1252334085114689, 0.3678314989981802,
        0.5873179542866175, 0.7699026741943047, 0.9041172563704748, 0.9815606342467192};
    static const double GAUSS_WEIGHTS[12] = {
        0.04717533638651141, 0.10693932599531907, 0.16007832854334642, 0.20316742672306573,
        0.2334925365383546, 0.2491470458134027, 0.2491470458134027, 0.2334925365383546,
        0.20316742672306573, 0.16007832854334642, 0.10693932599531907, 0.04717533638651141};
    """
    # Normal scores at which each component's quantiles separate the valleys of an interval's width.
    const double* MARK_SCORES
    const double* GAUSS_NODES
    const double* GAUSS_WEIGHTS

cdef enum:
    CUTS = 40  # on each side of a component

cdef struct Search:
    Mixture mixture
    double outside  # the mass that an interval leaves out
    # The values at some points of the function to be minimised, and numbers with the signs of its slopes.
    f64v (*evaluate)(const void* search, f64v points, f64v* slopes) noexcept nogil


cdef int in_order(const void* first, const void* second) noexcept nogil:
    return ((<double*>first)[0] > (<double*>second)[0]) - ((<double*>first)[0] < (<double*>second)[0])


cdef double slope_at(double point, void* search) noexcept nogil:
    cdef f64v slopes
    (<Search*>search).evaluate(search, splat(point), &slopes)
    return lane(slopes, 0)


cdef double lowest_point(Search* search, double* grid, int64_t size, double resolution) noexcept nogil:
    # The grid separates the function's valleys.
    cdef double best = NAN, least = INFINITY, before = 0, slope, point, value
    cdef f64v slopes = splat(0.0), unused
    cdef int64_t i
    qsort(grid, size, sizeof(double), in_order)
    for i in range(size):
        if i % LANES == 0:
            if cancelled():
                break
            search.evaluate(search, padded(grid + i, size - i), &slopes)
        slope, point = lane(slopes, i % LANES), NAN
        if (i == 0 and not slope < 0) or (i == size - 1 and slope < 0):
            point = grid[i]
        elif before < 0 and not slope < 0:
            point = root_between(slope_at, search, grid[i], slope, grid[i - 1], before, resolution)
        before = slope
        if not isnan(point):
            value = lane(search.evaluate(search, splat(point), &unused), 0)
            if value < least or isnan(best):
                best, least = point, value
    return best


cdef int64_t set_cuts(const Mixture* mixture, double* cuts) noexcept nogil:
    # Log-odds that are close where a component changes fast, and span all its mass.
    cdef double a, b, width, unit, reach
    cdef f64v growth
    cdef Part part
    cdef int64_t j, side, i
    for j in range(mixture.count):
        part = part_of(mixture, j, first_lanes(0))
        a, b = lane(part.a, 0), lane(part.b, 0)
        width = sqrt(1 / a + 1 / b)
        unit = min(width, 1.0)
        for side in range(2):
            reach = asinh((9 * width + 40 / (b if side else a)) / unit) / (CUTS - 1)
            for i in range(CUTS // LANES):
                growth = exponential((lane_numbers() + <double>(i * LANES)) * reach)
                store_first(cuts + (2 * j + side) * CUTS + i * LANES,
                            (growth - splat(1.0) / growth) * ((side - 0.5) * unit) + (log(a) - log(b)), LANES)
    return 2 * CUTS * mixture.count


cdef f64v rarity(const void* search, f64v t, f64v* slopes) noexcept nogil:
    return -log_density_at(&(<Search*>search).mixture, t, slopes)


cdef void mode_task(void* context, int64_t row, void* scratch) noexcept nogil:
    cdef const PointJob* job = <PointJob*>context
    cdef Search search
    search.mixture, search.evaluate = mixture_at(job, row, 1), rarity
    cdef double* grid = <double*>scratch
    cdef int64_t size = set_cuts(&search.mixture, grid), i
    for i in range(size):
        grid[i] = min(max(grid[i], -FARTHEST), FARTHEST)
    grid[size], grid[size + 1] = -FARTHEST, FARTHEST
    job.out[row] = lane(rates_at(splat(lowest_point(&search, grid, size + 2, 4e-16))).x, 0)


cdef void ends_at(const Search* search, f64v split, f64v* low, f64v* high) noexcept nogil:
    # The split is the log ratio of the two tails that the interval leaves out.
    cdef Proportions shares = rates_at(split)
    cdef f64v both
    if any_lane(~equal(split, splat(lane(split, 0)))):
        low[0] = point_with(&search.mixture, shares.x * search.outside, first_lanes(0))
        high[0] = point_with(&search.mixture, shares.y * search.outside, first_lanes(LANES))
    else:
        both = point_with(
            &search.mixture, select(first_lanes(1), shares.y, shares.x) * search.outside, first_lanes(1))
        low[0], high[0] = splat(lane(both, 1)), splat(lane(both, 0))


cdef f64v width_at(const void* context, f64v split, f64v* slopes) noexcept nogil:
    cdef const Search* search = <Search*>context
    cdef f64v low, high, unused
    ends_at(search, split, &low, &high)
    slopes[0] = log_density_at(&search.mixture, low, &unused) - log_density_at(&search.mixture, high, &unused)
    cdef Proportions left = rates_at(low), right = rates_at(high)
    return select(less(splat(0.0), low), left.y - right.y, right.x - left.x)


cdef void interval_task(void* context, int64_t row, void* scratch) noexcept nogil:
    cdef const PointJob* job = <PointJob*>context
    cdef Search search
    search.mixture, search.outside, search.evaluate = mixture_at(job, row, 1), 1 - job.values[row], width_at
    cdef double* grid = <double*>scratch
    cdef f64v chance, t, tail, split, low, high
    cdef Proportions at
    cdef Part part
    cdef int64_t size = 3, j, i, side, k
    cdef bint is_flat = True
    grid[0], grid[1], grid[2] = -FARTHEST, 0, FARTHEST
    # The splits at which either end passes a landmark of a component.
    for j in range(2 * job.count):
        part = part_of(&search.mixture, j // 2, first_lanes(LANES * (j % 2)))
        if cancelled():
            return
        is_flat = is_flat and lane(part.a, 0) == 1
        for i in range(ceil_div(6, LANES)):
            chance = vector_ndtr(padded(MARK_SCORES + i * LANES, 6 - i * LANES))
            at = beta_quantile(part.a, part.b, chance, 1.0 - chance)
            t = log_odds_of(at.x, at.y) * (-1.0 if j % 2 else 1.0)
            for side in range(2):
                tail = exponential(
                    log_tail_at(&search.mixture, -t if side else t, first_lanes(LANES * side), &low, &high))
                split = log_odds_of(tail, search.outside - tail)
                for k in range(min(<int64_t>LANES, 6 - i * LANES)):
                    grid[size] = -lane(split, k) if side else lane(split, k)
                    size += not isnan(grid[size])
    ends_at(&search, splat(0 if is_flat else lowest_point(&search, grid, size, 1e-12)), &low, &high)
    job.out[2 * row], job.out[2 * row + 1] = lane(rates_at(low).x, 0), lane(rates_at(high).x, 0)


cdef void doubt_task(void* context, int64_t row, void* scratch) noexcept nogil:
    # The entropy of the component given the rate, by the 12-point Gauss rule between cuts.
    cdef const PointJob* job = <PointJob*>context
    cdef Mixture mixture = mixture_at(job, row, 1)
    cdef double* cuts = <double*>scratch
    cdef int64_t size = set_cuts(&mixture, cuts), i, node, j, spans
    cdef f64v doubt = splat(0.0), left, half, t, within, log, share
    cdef Proportions at
    cdef Total total
    cdef Part part
    qsort(cuts, size, sizeof(double), in_order)
    for i in range(ceil_div(size - 1, LANES)):
        if cancelled():
            break
        spans = size - 1 - i * LANES
        left = padded(cuts + i * LANES, spans)
        half = select(first_lanes(spans), padded(cuts + i * LANES + 1, spans) - left, splat(0.0)) * 0.5
        for node in range(12):
            t = mul_add(half, splat(1 + GAUSS_NODES[node]), left)
            within = minimum(splat(700.0), absolute(t))
            at, total = rates_at(-within), no_terms()
            for j in range(mixture.count):
                part = part_of(&mixture, j, less(splat(0.0), t))
                log = maximum(splat(-1e3), part.log_weight + (
                    log_beta_term(part.a, part.b, at.x, at.y) - part.a * (absolute(t) - within)))
                add_term(&total, log, log)
            share = mul_add(total.sum, total.top + logarithm(total.sum), -total.weighted)
            doubt = mul_add(share * exponential(total.top), half * GAUSS_WEIGHTS[node], doubt)
    job.out[row] = sum_lanes(doubt)


cdef int for_each(void (*task)(void*, int64_t, void*) noexcept nogil, PointJob job) except -1:
    with nogil:
        return parallel_for(task, &job, job.size, (2 * CUTS * job.count + 8) * sizeof(double))


def peaks(log_weights, a, b, rows, unused, out):
    """As `quantiles`, for the point of highest density."""
    for_each(mode_task, job_of(log_weights, a, b, rows, None, out))


def shortest_intervals(log_weights, a, b, rows, levels, out):
    """As `quantiles`, for the two ends in each row of `out`."""
    for_each(interval_task, job_of(log_weights, a, b, rows, levels, out))


def doubts(log_weights, a, b, rows, unused, out):
    """As `quantiles`, for the entropy of the component once the rate is known."""
    for_each(doubt_task, job_of(log_weights, a, b, rows, None, out))
