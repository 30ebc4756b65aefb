"""Ufuncs of the distributions: a point, then parameters that the caller has checked."""

from libc.math cimport INFINITY, M_PI, NAN, exp, fabs, floor, log, log1p, sqrt
from libc.stdint cimport int64_t

from statkern._kernels.simd.elementary cimport vector_exp, vector_log, vector_log1p
from statkern._kernels.simd.vector cimport (
    LANES, absolute, all_lanes, any_lane, equal, is_nan, lane, lane_numbers, less, less_equal, load, mask,
    max_lanes, maximum, minimum, mul_add, nearest_integer, polynomial, select, splat, square_root, store,
    sum_lanes,
)
from statkern._kernels.special.gamma_family cimport (
    HALF_LOG_2PI, STIRLING_START, beta_kernel, beta_normaliser, binomial_log_mass, deviance, exponential,
    logarithm, poisson_log_mass, stirling_remainder, vector_betaln, vector_digamma, vector_gammaln,
    vector_log_binom,
)
from statkern._kernels.special.incomplete cimport Proportions, beta_quantile
from statkern._kernels.special.ufunc cimport Batch, BatchFunction, argument, make_ufunc, map1, map2, map3


cdef inline f64v on_support(f64v x, mask inside, f64v log_density) noexcept nogil:
    return select(inside, log_density, select(is_nan(x), x, splat(-INFINITY)))


cdef inline mask is_count(f64v k, f64v most) noexcept nogil:
    return less_equal(splat(0.0), k) & less_equal(k, most) & equal(nearest_integer(k), k)


include "beta_binomial.pxi"
include "tail_sums.pxi"
include "shortest.pxi"


cdef inline f64v score_at(f64v x, f64v mu, f64v sigma) noexcept nogil:
    cdef f64v offset = x - mu
    cdef mask overflows = equal(absolute(offset), splat(INFINITY))
    if any_lane(overflows):
        return select(overflows, (x * 0.5 - mu * 0.5) / sigma * 2.0, offset / sigma)
    return offset / sigma


cdef inline void normal_batch(const Batch* shared, bint in_logs) noexcept nogil:
    cdef Batch batch = shared[0]
    cdef f64v sigma = argument(&batch, 2, 0), offset = logarithm(sigma) + HALF_LOG_2PI, z, fall, value
    cdef int64_t i
    for i in range(batch.count // LANES):
        if not batch.constant & 4:
            sigma = argument(&batch, 2, i)
            offset = vector_log(sigma) + HALF_LOG_2PI
        z = score_at(argument(&batch, 0, i), argument(&batch, 1, i), sigma)
        fall = z * -0.5 * z
        if in_logs:
            value = fall - offset
        else:
            value = vector_exp(fall) * 0.3989422804014327 / sigma
            # A small sigma can bring back what the exponential alone has lost.
            if any_lane(less(fall, splat(-700.0))):
                value = select(less(fall, splat(-700.0)), vector_exp(fall - offset), value)
        store(batch.out + i * LANES, value)


cdef inline f64v beta_at(f64v x, f64v a, f64v b) noexcept nogil:
    cdef mask inside = less_equal(splat(0.0), x) & less_equal(x, splat(1.0))
    cdef f64v safe = select(inside, x, splat(0.5))
    return on_support(x, inside, beta_kernel(a, b, safe, 1.0 - safe))


cdef f64v gamma_normaliser(f64v a, f64v rate) noexcept nogil:
    cdef mask small = less(a, splat(STIRLING_START))
    cdef f64v direct = a
    if any_lane(small):
        direct = logarithm(rate) - vector_gammaln(a)
        if all_lanes(small):
            return direct
    return select(small, direct, mul_add(logarithm(a), splat(0.5), -HALF_LOG_2PI - stirling_remainder(a)))


cdef f64v gamma_kernel(f64v x, f64v a, f64v rate) noexcept nogil:
    # With y = rate x: (a - 1) log y - y for a small a, else -log x less the deviance of a from y.
    cdef f64v y = x * rate, log_y, lost, zero = splat(0.0)
    cdef mask small = less(a, splat(STIRLING_START)), underflows = less(y, splat(1e-300))
    cdef f64v log_x = vector_log(select(small, y, x)), value = mul_add(a - 1.0, log_x, -y)
    if not all_lanes(small):
        # Without a fused multiply-add, the error of a product overflows before the product does.
        lost = product_error(x, rate, y)
        lost = select(less(absolute(lost), y), lost, zero)
        value = select(small, value, -log_x - deviance(a, y, (a - y) - lost))
    if any_lane(underflows):
        log_y = select(equal(a, splat(1.0)), zero, logarithm(x) + logarithm(rate))
        value = select(underflows, select(
            small, (a - 1.0) * log_y,
            (a - 1.0) * log_y + (logarithm(rate) - a * (logarithm(a) - 1.0))), value)
    return on_support(x, less_equal(zero, x) & less(y, splat(INFINITY)), value)


cdef f64v poisson_at(f64v k, f64v n, f64v p) noexcept nogil:
    # The second term is what k log m - m gains if the mean is not rounded.
    cdef f64v m = n * p
    cdef f64v gain = select(less(splat(1e-290), m), (k - m) * (product_error(n, p, m) / m), splat(0.0))
    return on_support(k, is_count(k, splat(1e300)), poisson_log_mass(k, m) + gain)


cdef f64v binomial_at(f64v k, f64v n, f64v p) noexcept nogil:
    return on_support(k, is_count(k, n), binomial_log_mass(k, n, p, 1.0 - p))


cdef f64v vector_digamma_gap(f64v x) noexcept nogil:
    cdef mask small = less(x, splat(12.0))
    cdef f64v r = splat(1.0) / x
    cdef f64v series = r * mul_add(r, polynomial(
        r * r, 1.0 / 12, -1.0 / 120, 1.0 / 252, -1.0 / 240, 1.0 / 132, -691.0 / 32760, 1.0 / 12), splat(0.5))
    return select(small, logarithm(x) - vector_digamma(x), series) if any_lane(small) else series


cdef f64v rough_inverse_gap(f64v gap) noexcept nogil:
    # The root of (3 x + 1) / (x (6 x + 1)) = gap, which is within 1.5% (Minka, 2002).
    cdef f64v lead = absolute(gap - 3.0), far = lead + square_root(mul_add(lead, lead, gap * 24.0))
    return select(less(gap, splat(3.0)), far / (gap * 12.0), splat(2.0) / far)


cdef f64v inverse_gap(f64v gap) noexcept nogil:
    # Each correction of the rough inverse's argument gains two digits.
    cdef f64v aim = gap
    for _ in range(8):
        aim = aim * (gap / vector_digamma_gap(rough_inverse_gap(aim)))
    return rough_inverse_gap(aim)


cdef f64v gamma_entropy_at(f64v a) noexcept nogil:
    # a + log Gamma(a) + (1 - a) digamma(a), with the terms of order a log a cancelled by hand.
    cdef f64v log_density = gamma_normaliser(a, a) + gamma_kernel(splat(1.0), a, a)
    return logarithm(a) + (a - 1.0) * vector_digamma_gap(a) - log_density


cdef f64v beta_entropy_at(f64v a, f64v b) noexcept nogil:
    cdef f64v parts = gamma_entropy_at(a) + gamma_entropy_at(b) - gamma_entropy_at(a + b), one = splat(1.0)
    return select(equal(a, one) & equal(b, one), splat(0.0), parts - vector_digamma(a + b))


cdef void gamma_entropy_batch(const Batch* batch) noexcept nogil:
    map1(batch, gamma_entropy_at)


cdef void beta_entropy_batch(const Batch* batch) noexcept nogil:
    map2(batch, beta_entropy_at)


cdef void normal_logpdf_batch(const Batch* batch) noexcept nogil:
    normal_batch(batch, True)


cdef void normal_pdf_batch(const Batch* batch) noexcept nogil:
    normal_batch(batch, False)


cdef void score_batch(const Batch* batch) noexcept nogil:
    map3(batch, score_at)


cdef inline void density_batch(const Batch* batch, f64v (*normaliser)(f64v, f64v) noexcept nogil,
                               f64v (*kernel)(f64v, f64v, f64v) noexcept nogil) noexcept nogil:
    cdef f64v first, second, offset = splat(0.0)
    cdef int64_t i
    for i in range(batch.count // LANES):
        first, second = argument(batch, 1, i), argument(batch, 2, i)
        if i == 0 or batch.constant >> 1 != 3:
            offset = normaliser(first, second)
        store(batch.out + i * LANES, offset + kernel(argument(batch, 0, i), first, second))


cdef void beta_batch(const Batch* batch) noexcept nogil:
    density_batch(batch, beta_normaliser, beta_at)


cdef void gamma_batch(const Batch* batch) noexcept nogil:
    density_batch(batch, gamma_normaliser, gamma_kernel)


cdef void binomial_batch(const Batch* batch) noexcept nogil:
    map3(batch, binomial_at)


cdef void digamma_gap_batch(const Batch* batch) noexcept nogil:
    map1(batch, vector_digamma_gap)


cdef void inverse_gap_batch(const Batch* batch) noexcept nogil:
    map1(batch, inverse_gap)


cdef object ufunc(BatchFunction function, int arguments, double nanoseconds, const char* name,
                  const char* doc):
    return make_ufunc(
        function, arguments, nanoseconds, "statkern._kernels.distributions.densities", name, doc)


normal_logpdf = ufunc(normal_logpdf_batch, 3, 0.7, "normal_logpdf", "(x, mu, sigma)")
normal_pdf = ufunc(normal_pdf_batch, 3, 1, "normal_pdf", "(x, mu, sigma)")
standard_score = ufunc(score_batch, 3, 0.5, "standard_score", "(x, mu, sigma): (x - mu) / sigma")
beta_logpdf = ufunc(beta_batch, 3, 5, "beta_logpdf", "(x, a, b)")
gamma_logpdf = ufunc(gamma_batch, 3, 4, "gamma_logpdf", "(x, a, rate)")
binomial_logpmf = ufunc(binomial_batch, 3, 6, "binomial_logpmf", "(k, n, p)")
digamma_gap = ufunc(digamma_gap_batch, 1, 2, "digamma_gap", "log x - digamma(x)")
inverse_digamma_gap = ufunc(inverse_gap_batch, 1, 50, "inverse_digamma_gap", "x, from its digamma_gap")
beta_binomial_logpmf = ufunc(beta_binomial_batch, 4, 15, "beta_binomial_logpmf", "(k, n, a, b)")
beta_binomial_log_tail = ufunc(
    log_tail_batch, 4, 500, "beta_binomial_log_tail", "(k, n, a, b): log P(X >= k), for k from 1 to n")
beta_binomial_entropy = ufunc(beta_binomial_entropy_batch, 3, 4000, "beta_binomial_entropy", "(n, a, b)")
binomial_entropy = ufunc(binomial_entropy_batch, 2, 3000, "binomial_entropy", "(n, p)")
poisson_cross_entropy = ufunc(
    poisson_cross_entropy_batch, 2, 3000, "poisson_cross_entropy",
    "(n, p): from Binomial(n, p) to the Poisson distribution of the same mean")
sequence_log_evidence = ufunc(
    evidence_batch, 4, 10, "sequence_log_evidence", "(k, n, a, b): log B(a + k, b + n - k) - log B(a, b)")
unit_gamma_entropy = ufunc(gamma_entropy_batch, 1, 5, "unit_gamma_entropy", "(a)")
beta_entropy = ufunc(beta_entropy_batch, 2, 15, "beta_entropy", "(a, b)")
shortest_split = ufunc(
    shortest_split_batch, 3, 1000, "shortest_split",
    "(a, b, level): the log ratio of the tails that a beta distribution's shortest interval leaves out")
