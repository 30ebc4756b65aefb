"""The ufuncs gammaln, digamma, betaln and log_binom, and the log densities that share their parts.

fit_coefficients.py prints the polynomials.
"""

from libc.math cimport INFINITY, M_PI, NAN

from statkern._kernels.simd.elementary cimport vector_exp, vector_log, vector_log1p
from statkern._kernels.simd.vector cimport (
    absolute, all_lanes, any_lane, equal, is_nan, less, mask, maximum, mul_add, nearest_integer, polynomial,
    splat,
)
from statkern._kernels.special.ufunc cimport Batch, make_ufunc, map1, map1_in_two_ranges, map2

include "log_gamma.pxi"
include "log_beta.pxi"
include "saddle_point.pxi"


cdef void gammaln_batch(const Batch* batch) noexcept nogil:
    map1_in_two_ranges(batch, below_stirling, large_gammaln, small_gammaln)


cdef void digamma_batch(const Batch* batch) noexcept nogil:
    map1(batch, vector_digamma)


cdef void betaln_batch(const Batch* batch) noexcept nogil:
    map2(batch, vector_betaln)


cdef void log_binom_batch(const Batch* batch) noexcept nogil:
    map2(batch, vector_log_binom)


gammaln = make_ufunc(gammaln_batch, 1, 1.5, "statkern.special", "gammaln", """\
The logarithm of the absolute value of the gamma function.

It is infinite at 0 and at the negative integers.""")

digamma = make_ufunc(digamma_batch, 1, 1.5, "statkern.special", "digamma", """\
The derivative of `gammaln`.

It is -inf at 0, inf at -0, and NaN at the negative integers.""")

betaln = make_ufunc(betaln_batch, 2, 4, "statkern.special", "betaln", """\
``betaln(a, b)`` is the logarithm of ``|Gamma(a) Gamma(b) / Gamma(a + b)|``.""")

log_binom = make_ufunc(log_binom_batch, 2, 4, "statkern.special", "log_binom", """\
``log_binom(n, k)`` is the logarithm of the binomial coefficient, for real n and k.

It is NaN outside ``0 <= k <= n``.""")
