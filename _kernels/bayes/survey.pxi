# The mean log likelihood of a mixture, and its gradient. A mixture is a point: the components' log weights,
# then their log(a + b), then their log(a / b). Terms that no parameter changes are left out.

cdef enum:
    MOST_COMPONENTS = 16
    MOST_COORDINATES = 3 * MOST_COMPONENTS
    MOST_PARTS = 64
    PART_TERMS = 1024

cdef struct Component:
    Prior prior
    double weight, spread  # the second is a b / (a + b)
    double offset          # the log weight, and the terms of the log density that no observation changes
    double log_mean, log_rest

cdef struct Survey:
    double height
    double slopes[MOST_COORDINATES]
    double largest[MOST_COMPONENTS]  # the most weight that a component takes from one observation

cdef struct SurveyJob:
    const double* columns  # k and n; or a rate x, log x and log(1 - x)
    const double* weights
    int64_t size, part_size
    int count
    bint of_rates
    Component components[MOST_COMPONENTS]
    Survey parts[MOST_PARTS]
    double* scores  # if not NULL, takes each observation's own gradient, a coordinate to a row

# A log density, and its slopes in log(a + b) and log(a / b).
cdef struct Term:
    f64v log, along, across


cdef SurveyJob* set_sample(SurveyJob* job, columns, weights, point) except NULL:
    job.columns, job.weights = <double*>address(columns), <double*>address(weights)
    job.scores = NULL
    job.size, job.count, job.of_rates = len(weights), point.shape[1], len(columns) == 3
    job.part_size = LANES * ceil_div(max(ceil_div(job.size, MOST_PARTS), PART_TERMS // job.count), LANES)
    return job


cdef void set_components(SurveyJob* job, const double* point) noexcept nogil:
    cdef int j, count = job.count
    cdef double top = -INFINITY, total = 0, size, a, b
    cdef Component* part
    for j in range(count):
        top = max(top, point[j])
    for j in range(count):
        total += exp(point[j] - top)
    for j in range(count):
        part, size = job.components + j, exp(point[count + j])
        a, b = size / (1 + exp(-point[2 * count + j])), size / (1 + exp(point[2 * count + j]))
        part.prior, part.weight, part.spread = prior_of(a, b), exp(point[j] - top) / total, a * (b / (a + b))
        part.log_mean, part.log_rest = -log1p(b / a), -log1p(a / b)
        part.offset = log(part.weight) + (log(part.spread) / 2 - HALF_LOG_2PI if job.of_rates else 0) + lane(
            stirling_remainder(part.prior.s) - stirling_remainder(part.prior.a)
            - stirling_remainder(part.prior.b), 0)


cdef inline void count_term(Term* term, const Component* part, f64v k, f64v n) noexcept nogil:
    # The four deviances of beta_binomial.pxi, two of which the scores have.
    cdef Scores scores
    score_counts(&scores, &part.prior, k, n)
    cdef f64v a = part.prior.a + k, b = part.prior.b + (n - k), s = part.prior.s + n, share = n / s
    cdef f64v fall = deviance(k, share * a, scores.excess) + deviance(n - k, share * b, -scores.excess)
    term.log = mul_add(logarithm_1p(n / part.prior.s) - scores.growths, splat(0.5), (
        stirling_remainder(a) + stirling_remainder(b) - stirling_remainder(s)) - (fall + scores.deviances))
    term.along, term.across = scores.along, scores.across * part.spread


cdef inline void rate_term(Term* term, const Component* part, f64v x, f64v log_x, f64v log_y) noexcept nogil:
    # The density of the log-odds, by how far it has fallen from its peak. Large shapes need deviances.
    cdef const Prior* p = &part.prior
    cdef f64v from_mean = log_x - part.log_mean, from_rest = log_y - part.log_rest
    cdef f64v fall = -(p.a * from_mean + p.b * from_rest)
    if part.spread > 100:
        fall = saddle_deviances(p.a, p.b, x, 1.0 - x)
    term.log, term.along = -fall, (p.a * p.of_a + p.b * p.of_b - p.s * p.of_s) - fall
    term.across = ((from_mean - from_rest) + (p.of_a - p.of_b)) * part.spread


cdef void survey_part(void* context, int64_t number, void* scratch) noexcept nogil:
    cdef SurveyJob* job = <SurveyJob*>context
    cdef int64_t i = number * job.part_size, stop = min(i + job.part_size, job.size), size = job.size
    cdef int j, c, count = job.count
    cdef Term terms[MOST_COMPONENTS]
    cdef f64v sums[MOST_COORDINATES]
    cdef f64v largest[MOST_COMPONENTS]
    cdef f64v own[3]
    cdef f64v height = splat(0.0), first, second, w, top, total
    for j in range(count):
        sums[j] = sums[count + j] = sums[2 * count + j] = largest[j] = height
    while i < stop and not (i % 4096 == 0 and cancelled()):
        first, second = padded(job.columns + i, stop - i), padded(job.columns + size + i, stop - i)
        w, top, total = load_first(job.weights + i, stop - i), splat(-INFINITY), splat(0.0)
        for j in range(count):
            if job.of_rates:
                rate_term(terms + j, job.components + j, first, second,
                          padded(job.columns + 2 * size + i, stop - i))
            else:
                count_term(terms + j, job.components + j, first, second)
            terms[j].log += job.components[j].offset
            top = maximum(top, terms[j].log)
        for j in range(count):
            terms[j].log = exponential(terms[j].log - top)
            total += terms[j].log
        height, total = mul_add(w, top + logarithm(total), height), splat(1.0) / total
        for j in range(count):
            own[0] = terms[j].log * total
            own[1], own[2] = own[0] * terms[j].along, own[0] * terms[j].across
            largest[j] = maximum(largest[j], w * own[0])
            own[0] -= job.components[j].weight
            for c in range(3):
                sums[c * count + j] = mul_add(w, own[c], sums[c * count + j])
                if job.scores:
                    store_first(job.scores + (c * count + j) * size + i, own[c], stop - i)
        i += LANES
    job.parts[number].height = sum_lanes(height)
    for j in range(3 * count):
        job.parts[number].slopes[j] = sum_lanes(sums[j])
    for j in range(count):
        job.parts[number].largest[j] = max_lanes(largest[j])


cdef Survey* survey(SurveyJob* job, const double* point) except NULL nogil:
    cdef int64_t parts = ceil_div(job.size, job.part_size), i
    cdef Survey* total = job.parts
    cdef int j
    set_components(job, point)
    parallel_for(survey_part, job, parts, 0)
    for i in range(1, parts):
        total.height += total[i].height
        for j in range(3 * job.count):
            total.slopes[j] += total[i].slopes[j]
        for j in range(job.count):
            total.largest[j] = max(total.largest[j], total[i].largest[j])
    return total


def height_at(columns, weights, point, scores=None):
    """The mean log likelihood. `scores` is filled with each observation's gradient, in a column."""
    cdef SurveyJob job
    set_sample(&job, columns, weights, point).scores = <double*>address(scores)
    cdef const double* at = <double*>address(point)
    with nogil:
        survey(&job, at)
    return job.parts[0].height
