from statkern._kernels.simd.vector cimport f64v, product_error


# log x - digamma(x) for x > 0, which is about 1 / (2 x) for a large x and keeps its digits there.
cdef f64v vector_digamma_gap(f64v x) noexcept nogil

# The rest take any point, and check no parameter.

# The gamma log density is the sum of these two.
cdef f64v gamma_normaliser(f64v a, f64v rate) noexcept nogil
cdef f64v gamma_kernel(f64v x, f64v a, f64v rate) noexcept nogil
# The Poisson log mass of k, for the mean n p.
cdef f64v poisson_at(f64v k, f64v n, f64v p) noexcept nogil

# Beta(a, b) with s = a + b, and the digamma gaps of the three.
cdef struct Prior:
    f64v a, b, s, of_a, of_b, of_s

# What k successes in n trials say of a prior.
cdef struct Scores:
    f64v along, across  # dL / d log(a + b) at a fixed mean, and dL/da - dL/db, for the log likelihood L
    f64v excess         # (k b - (n - k) a) / (s + n)
    f64v deviances      # of a and of b, from the posterior's shares of s
    f64v growths        # log1p(k / a) + log1p((n - k) / b)

cdef Prior prior_of(double a, double b) noexcept nogil
cdef void score_counts(Scores* scores, const Prior* prior, f64v k, f64v n) noexcept nogil


cdef inline f64v cross_difference(f64v a, f64v b, f64v c, f64v d) noexcept nogil:
    # a b - c d, with the rounding of both products put back.
    cdef f64v first = a * b, second = c * d
    return (first - second) + (product_error(a, b, first) - product_error(c, d, second))
