# The BFGS method with the weak Wolfe conditions (Lewis and Overton, 2013). Beyond a limit the height is flat.

cdef struct Place:
    double height
    double free[MOST_COORDINATES]
    double slopes[MOST_COORDINATES]
    bint has_spike


cdef double dot(const double* x, const double* y, int size) noexcept nogil:
    cdef f64v total = splat(0.0)
    cdef int i
    for i in range(ceil_div(size, LANES)):
        total += load_first(x + i * LANES, size - i * LANES) * load_first(y + i * LANES, size - i * LANES)
    return sum_lanes(total)


cdef double apply(const double* matrix, const double* x, int size, double* out) noexcept nogil:
    # Writes the product, and gives the quadratic form.
    cdef int i
    for i in range(size):
        out[i] = dot(matrix + i * size, x, size)
    return dot(x, out, size)


cdef inline double limited(double x, const double* limits, int row) noexcept nogil:
    return min(max(x, limits[row]), limits[3 + row])


cdef int visit(SurveyJob* job, Place* place, const double* limits) except -1 nogil:
    cdef double point[MOST_COORDINATES]
    cdef int i
    for i in range(3 * job.count):
        point[i] = limited(place.free[i], limits, i // job.count)
    cdef const Survey* found = survey(job, point)
    place.height, place.has_spike = found.height, False
    for i in range(3 * job.count):
        place.slopes[i] = found.slopes[i] if point[i] == place.free[i] else 0
    # A component that has closed in on one or two rates can give any likelihood at all.
    for i in range(job.count if job.of_rates else 0):
        place.has_spike |= found.largest[i] > 0.4 * (found.slopes[i] + job.components[i].weight)
    return 0


cdef int step_along(SurveyJob* job, Place* here, const double* way, double length,
                    const double* limits) except -1 nogil:
    # Moves to a higher place, if it finds one, and says whether it did.
    cdef int size = 3 * job.count, i
    cdef double slope = dot(here.slopes, way, size), short = 0, long = INFINITY, gain
    cdef Place start = here[0], there
    for _ in range(20):
        for i in range(size):
            there.free[i] = start.free[i] + length * way[i]
        visit(job, &there, limits)
        gain = there.height - start.height
        if gain > 1e-4 * length * slope:
            short, here[0] = length, there
            if dot(there.slopes, way, size) < 0.9 * slope:
                break
            length = 3 * length if long == INFINITY else (short + long) / 2
        elif short > 0 or length * slope < 1e-15:
            break
        else:
            # The top of the parabola that has this slope and this gain.
            long, length = length, length * max(0.1, slope * length / (2 * (slope * length - gain)))
    return short > 0


def climb(columns, weights, point, metric, limits, int steps, double tolerance):
    """Moves `point` uphill, and gives its height: -inf if a component has become a spike.

    `metric` stands for minus the inverse Hessian, at the start and in measuring the gradient against
    `tolerance`. `limits` has the least of each row of a point, then the most.
    """
    cdef SurveyJob job
    set_sample(&job, columns, weights, point)
    cdef int size = 3 * job.count, step, i, j
    cdef double* at = <double*>address(point)
    cdef const double* first = <double*>address(metric)
    cdef const double* bounds = <double*>address(limits)
    cdef double inverse[MOST_COORDINATES * MOST_COORDINATES]
    cdef double way[MOST_COORDINATES]
    cdef double rise, bend, stretch
    cdef Place here, change
    with nogil:
        for i in range(size * size):
            inverse[i] = first[i]
        for i in range(size):
            here.free[i] = at[i]
        visit(&job, &here, bounds)
        for step in range(steps):
            if not apply(first, here.slopes, size, way) > tolerance * tolerance:
                break
            change, rise = here, apply(inverse, here.slopes, size, way)
            if not (rise > 0 and step_along(&job, &here, way, min(1.0, 1 / sqrt(rise)), bounds)):
                break
            for i in range(size):
                change.free[i] = here.free[i] - change.free[i]
                change.slopes[i] = change.slopes[i] - here.slopes[i]
            bend = dot(change.free, change.slopes, size)
            if bend > 0:
                stretch = 1 + apply(inverse, change.slopes, size, way) / bend
                for i in range(size):
                    for j in range(size):
                        inverse[i * size + j] += (stretch * (change.free[i] * change.free[j]) - (
                            way[i] * change.free[j] + change.free[i] * way[j])) / bend
        for i in range(size):
            at[i] = limited(here.free[i], bounds, i // job.count)
    return -INFINITY if here.has_spike or isnan(here.height) else here.height
