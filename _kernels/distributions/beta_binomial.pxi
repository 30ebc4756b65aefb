# The beta-binomial log mass. Stirling's formula turns its gamma functions into the deviances of the table
#     k   n - k
#     a   b
# from the table of independence with the same margins, with logarithms and remainders that are all small.
# Every cell differs from its expected value by plus or minus one number, the excess.

cdef struct Law:
    f64v n, a, b, prior_share, total
    f64v of_n, of_a, of_b, of_totals  # Stirling remainders

cdef struct Mass:
    f64v log, successes_deviance, failures_deviance


cdef void set_law(Law* law, f64v n, f64v a, f64v b) noexcept nogil:
    law.n, law.a, law.b, law.total = n, a, b, (a + b) + n
    law.prior_share = (a + b) / law.total
    law.of_n, law.of_a, law.of_b = stirling_remainder(n), stirling_remainder(a), stirling_remainder(b)
    law.of_totals = stirling_remainder(a + b) - stirling_remainder(law.total)


cdef inline f64v excess_at(const Law* law, f64v k) noexcept nogil:
    return cross_difference(k, law.b, law.n - k, law.a) / law.total


cdef void mass_at(Mass* mass, const Law* law, f64v k, f64v failures, f64v excess) noexcept nogil:
    cdef f64v a = law.a, b = law.b, new_a = a + k, new_b = b + failures, data_share = law.n / law.total
    cdef f64v least = splat(1e-307), ten = splat(10.0)
    mass.successes_deviance = deviance(k, data_share * new_a, excess)
    mass.failures_deviance = deviance(failures, data_share * new_b, -excess)
    cdef f64v deviances = (mass.successes_deviance + mass.failures_deviance) + (
        deviance(a, maximum(law.prior_share * new_a, least), -excess)
        + deviance(b, maximum(law.prior_share * new_b, least), excess))

    # The logarithms are grouped so that nothing cancels at either end of the support.
    cdef mask low = less_equal(k, failures), inner = less(splat(0.0), minimum(k, failures))
    cdef f64v factor = select(low, a, b) / select(low, new_a, new_b) * (law.n / (k * failures * (2 * M_PI)))
    cdef f64v choices = mul_add(logarithm(factor), splat(0.5), law.of_n - (
        stirling_remainder(select(inner, k, ten)) + stirling_remainder(select(inner, failures, ten))))
    cdef f64v shapes = mul_add(
        vector_log1p(select(low, -excess, excess) / select(low, b, a)), splat(-0.5),
        (stirling_remainder(new_a) - law.of_a) + (stirling_remainder(new_b) - law.of_b) + law.of_totals)
    mass.log = minimum(splat(0.0), (select(inner, choices, splat(0.0)) + shapes) - deviances)


cdef f64v log_mass_at(const Law* law, f64v k) noexcept nogil:
    cdef Mass mass
    mass_at(&mass, law, k, law.n - k, excess_at(law, k))
    return on_support(k, is_count(k, law.n), mass.log)


cdef void beta_binomial_batch(const Batch* batch) noexcept nogil:
    cdef Law law
    cdef int64_t i
    for i in range(batch.count // LANES):
        if i == 0 or batch.constant >> 1 != 7:
            set_law(&law, argument(batch, 1, i), argument(batch, 2, i), argument(batch, 3, i))
        store(batch.out + i * LANES, log_mass_at(&law, argument(batch, 0, i)))


cdef void evidence_batch(const Batch* batch) noexcept nogil:
    # Where the difference of log betas would cancel, it is the log mass less the log binomial coefficient.
    cdef f64v k, n, a, b, value, prior = splat(0.0)
    cdef mask cancels
    cdef Law law
    cdef int64_t i
    for i in range(batch.count // LANES):
        k, n = argument(batch, 0, i), argument(batch, 1, i)
        a, b = argument(batch, 2, i), argument(batch, 3, i)
        if i == 0 or batch.constant >> 2 != 3:
            prior = vector_betaln(a, b)
        value = vector_betaln(a + k, b + (n - k)) - prior
        cancels = ~less(absolute(prior) + 8.0, value * -16.0)
        if any_lane(cancels):
            set_law(&law, n, a, b)
            value = select(cancels, log_mass_at(&law, k) - vector_log_binom(n, k), value)
        store(batch.out + i * LANES, value)


cdef Prior prior_of(double a, double b) noexcept nogil:
    cdef Prior prior
    prior.a, prior.b, prior.s = splat(a), splat(b), splat(a + b)
    prior.of_a, prior.of_b = vector_digamma_gap(prior.a), vector_digamma_gap(prior.b)
    prior.of_s = vector_digamma_gap(prior.s)
    return prior


cdef void score_counts(Scores* scores, const Prior* prior, f64v k, f64v n) noexcept nogil:
    # digamma(a + k) - digamma(a) is log1p(k / a) and a difference of gaps. In the derivative along
    # log(a + b) the logarithms would cancel, so they are gathered into two deviances.
    cdef f64v a = prior.a, b = prior.b, s = prior.s, failures = n - k, share = s / (s + n)
    cdef f64v growth_a = vector_log1p(k / a), growth_b = vector_log1p(failures / b)
    cdef f64v gap_a = prior.of_a - vector_digamma_gap(a + k)
    cdef f64v gap_b = prior.of_b - vector_digamma_gap(b + failures)
    scores.excess, scores.growths = cross_difference(k, b, failures, a) / (s + n), growth_a + growth_b
    scores.deviances = (deviance(a, share * (a + k), -scores.excess)
                        + deviance(b, share * (b + failures), scores.excess))
    scores.along = (a * gap_a + b * gap_b - s * (prior.of_s - vector_digamma_gap(s + n))) - scores.deviances
    scores.across = (growth_a - growth_b) + (gap_a - gap_b)
