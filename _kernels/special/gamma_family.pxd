# The gamma function and what is built from it, a vector at a time. A lane's result does not depend on
# the other lanes. Floating-point flags are left in any state.

from statkern._kernels.simd.vector cimport f64v, less_equal, minimum, product_error, select

cdef extern from * nogil:
    const double HALF_LOG_2PI "0.9189385332046728"
    # From here up, Stirling's series is accurate.
    const double STIRLING_START "8.0"

# The ufuncs of these names, for any arguments.
cdef f64v vector_gammaln(f64v x) noexcept nogil
cdef f64v vector_digamma(f64v x) noexcept nogil
cdef f64v vector_betaln(f64v a, f64v b) noexcept nogil
cdef f64v vector_log_binom(f64v n, f64v k) noexcept nogil

# vector_exp, vector_log and vector_log1p, where an inline copy would cost build time and gain nothing.
cdef f64v exponential(f64v x) noexcept nogil
cdef f64v logarithm(f64v x) noexcept nogil
cdef f64v logarithm_1p(f64v x) noexcept nogil

# The rest check nothing. Shapes are positive and finite; counts may be 0.

# log Gamma(1 + a), to full relative accuracy as a goes to 0.
cdef f64v log_factorial(f64v a) noexcept nogil
# log(Gamma(b + a) / Gamma(b)) for a <= 1/8, with an error in proportion to a.
cdef f64v log_rising_slightly(f64v b, f64v a) noexcept nogil
# log Gamma(x) - ((x - 1/2) log x - x + log(2 pi) / 2), which is also Loader's stirlerr(x). The error is
# relative from STIRLING_START up, and absolute below.
cdef f64v stirling_remainder(f64v x) noexcept nogil
# x log(x / m) + m - x for x, m >= 0. The caller gives excess = x - m, which it may know better than m.
cdef f64v deviance(f64v x, f64v m, f64v excess) noexcept nogil
# log(m^k exp(-m) / k!): the Poisson log mass, for real k. Times k / m, it is the gamma density at m.
cdef f64v poisson_log_mass(f64v k, f64v m) noexcept nogil

# In these x + y = 1 and p + q = 1. The smaller of the two is taken as exact, so the other may be rounded.

# log(x^a y^b / B(a, b)): the log density of the log-odds of a beta variable.
cdef f64v log_beta_term(f64v a, f64v b, f64v x, f64v y) noexcept nogil
# How far that has fallen from its peak.
cdef f64v saddle_deviances(f64v a, f64v b, f64v x, f64v y) noexcept nogil
# The log density is the sum of the next two.
cdef f64v beta_log_density(f64v a, f64v b, f64v x, f64v y) noexcept nogil
cdef f64v beta_normaliser(f64v a, f64v b) noexcept nogil
cdef f64v beta_kernel(f64v a, f64v b, f64v x, f64v y) noexcept nogil
cdef f64v binomial_log_mass(f64v k, f64v n, f64v p, f64v q) noexcept nogil


cdef inline f64v beta_excess(f64v a, f64v b, f64v x, f64v y) noexcept nogil:
    # a y - b x = a - (a + b) x = (a + b) y - b, with the rounding of the sum and the product put back.
    cdef f64v total = a + b, b_part = total - a, lost = (a - (total - b_part)) + (b - b_part)
    cdef f64v exact = minimum(x, y), product = total * exact
    cdef f64v rest = product_error(total, exact, product) + lost * exact
    return select(less_equal(x, y), (a - product) - rest, (product - b) + rest)
