"""The incomplete beta and gamma functions and their inverses, as ufuncs."""

from libc.math cimport INFINITY, NAN

from statkern._kernels.simd.elementary cimport vector_expm1
from statkern._kernels.simd.vector cimport (
    absolute, all_lanes, any_lane, equal, less, less_equal, mask, maximum, minimum, mul_add, select, splat,
    square_root,
)
from statkern._kernels.special.gamma_family cimport (
    HALF_LOG_2PI, beta_excess, deviance, exponential, log_beta_term, log_factorial, log_rising_slightly,
    logarithm, logarithm_1p, poisson_log_mass, stirling_remainder, vector_betaln,
)
from statkern._kernels.special.normal_integral cimport scaled_normal_tail, vector_ndtri
from statkern._kernels.special.ufunc cimport Batch, make_ufunc, map2, map3, map4

include "near_tail.pxi"
include "quantile.pxi"


cdef f64v vector_betainc(f64v a, f64v b, f64v x) noexcept nogil:
    return beta_tail(a, b, x, 1.0 - x, False)


cdef void betainc_batch(const Batch* batch) noexcept nogil:
    map3(batch, vector_betainc)


cdef f64v vector_betaincc(f64v a, f64v b, f64v x) noexcept nogil:
    return beta_tail(b, a, 1.0 - x, x, False)


cdef void betaincc_batch(const Batch* batch) noexcept nogil:
    map3(batch, vector_betaincc)


cdef f64v vector_log_betainc(f64v a, f64v b, f64v x) noexcept nogil:
    return beta_tail(a, b, x, 1.0 - x, True)


cdef void log_betainc_batch(const Batch* batch) noexcept nogil:
    map3(batch, vector_log_betainc)


cdef f64v vector_log_betaincc(f64v a, f64v b, f64v x) noexcept nogil:
    return beta_tail(b, a, 1.0 - x, x, True)


cdef void log_betaincc_batch(const Batch* batch) noexcept nogil:
    map3(batch, vector_log_betaincc)


cdef f64v vector_betainc_xy(f64v a, f64v b, f64v x, f64v y) noexcept nogil:
    return beta_tail(a, b, x, y, False)


cdef void betainc_xy_batch(const Batch* batch) noexcept nogil:
    map4(batch, vector_betainc_xy)


cdef f64v vector_log_betainc_xy(f64v a, f64v b, f64v x, f64v y) noexcept nogil:
    return beta_tail(a, b, x, y, True)


cdef void log_betainc_xy_batch(const Batch* batch) noexcept nogil:
    map4(batch, vector_log_betainc_xy)


cdef f64v vector_betaincinv(f64v a, f64v b, f64v p) noexcept nogil:
    return beta_quantile(a, b, p, 1.0 - p).x


cdef void betaincinv_batch(const Batch* batch) noexcept nogil:
    map3(batch, vector_betaincinv)


cdef f64v vector_betainccinv(f64v a, f64v b, f64v q) noexcept nogil:
    return beta_quantile(a, b, 1.0 - q, q).x


cdef void betainccinv_batch(const Batch* batch) noexcept nogil:
    map3(batch, vector_betainccinv)


cdef f64v vector_gammainc(f64v a, f64v x) noexcept nogil:
    return gamma_tail(a, x, False, False)


cdef void gammainc_batch(const Batch* batch) noexcept nogil:
    map2(batch, vector_gammainc)


cdef f64v vector_gammaincc(f64v a, f64v x) noexcept nogil:
    return gamma_tail(a, x, True, False)


cdef void gammaincc_batch(const Batch* batch) noexcept nogil:
    map2(batch, vector_gammaincc)


cdef f64v vector_log_gammainc(f64v a, f64v x) noexcept nogil:
    return gamma_tail(a, x, False, True)


cdef void log_gammainc_batch(const Batch* batch) noexcept nogil:
    map2(batch, vector_log_gammainc)


cdef f64v vector_log_gammaincc(f64v a, f64v x) noexcept nogil:
    return gamma_tail(a, x, True, True)


cdef void log_gammaincc_batch(const Batch* batch) noexcept nogil:
    map2(batch, vector_log_gammaincc)


cdef f64v vector_gammaincinv(f64v a, f64v p) noexcept nogil:
    return gamma_quantile(a, p, 1.0 - p)


cdef void gammaincinv_batch(const Batch* batch) noexcept nogil:
    map2(batch, vector_gammaincinv)


cdef f64v vector_gammainccinv(f64v a, f64v q) noexcept nogil:
    return gamma_quantile(a, 1.0 - q, q)


cdef void gammainccinv_batch(const Batch* batch) noexcept nogil:
    map2(batch, vector_gammainccinv)


betainc = make_ufunc(betainc_batch, 3, 30, "statkern.special", "betainc", """\
``betainc(a, b, x)`` is the regularised incomplete beta function: the mass of Beta(a, b) below x.""")

betaincc = make_ufunc(betaincc_batch, 3, 30, "statkern.special", "betaincc", """\
``betaincc(a, b, x)`` is ``1 - betainc(a, b, x)``, with all its digits when that is small.""")

log_betainc = make_ufunc(log_betainc_batch, 3, 30, "statkern.special", "log_betainc", """\
``log_betainc(a, b, x)`` is the logarithm of `betainc`, which stays finite where that underflows.""")

log_betaincc = make_ufunc(log_betaincc_batch, 3, 30, "statkern.special", "log_betaincc", """\
``log_betaincc(a, b, x)`` is the logarithm of `betaincc`, which stays finite where that underflows.""")

betainc_xy = make_ufunc(betainc_xy_batch, 4, 30, "statkern.special", "betainc_xy", """\
``betainc_xy(a, b, x, y)`` is `betainc` given y = 1 - x too. The smaller is taken as exact.""")

log_betainc_xy = make_ufunc(log_betainc_xy_batch, 4, 30, "statkern.special", "log_betainc_xy", """\
``log_betainc_xy(a, b, x, y)`` is the logarithm of `betainc_xy`.""")

betaincinv = make_ufunc(betaincinv_batch, 3, 120, "statkern.special", "betaincinv", """\
``betaincinv(a, b, p)`` is the x at which ``betainc(a, b, x)`` is p.""")

betainccinv = make_ufunc(betainccinv_batch, 3, 120, "statkern.special", "betainccinv", """\
``betainccinv(a, b, q)`` is the x at which ``betaincc(a, b, x)`` is q.""")

gammainc = make_ufunc(gammainc_batch, 2, 30, "statkern.special", "gammainc", """\
``gammainc(a, x)`` is the regularised incomplete gamma function: the mass of Gamma(a) below x.""")

gammaincc = make_ufunc(gammaincc_batch, 2, 30, "statkern.special", "gammaincc", """\
``gammaincc(a, x)`` is ``1 - gammainc(a, x)``, with all its digits when that is small.""")

log_gammainc = make_ufunc(log_gammainc_batch, 2, 30, "statkern.special", "log_gammainc", """\
``log_gammainc(a, x)`` is the logarithm of `gammainc`, which stays finite where that underflows.""")

log_gammaincc = make_ufunc(log_gammaincc_batch, 2, 30, "statkern.special", "log_gammaincc", """\
``log_gammaincc(a, x)`` is the logarithm of `gammaincc`, which stays finite where that underflows.""")

gammaincinv = make_ufunc(gammaincinv_batch, 2, 120, "statkern.special", "gammaincinv", """\
``gammaincinv(a, p)`` is the x at which ``gammainc(a, x)`` is p.""")

gammainccinv = make_ufunc(gammainccinv_batch, 2, 120, "statkern.special", "gammainccinv", """\
``gammainccinv(a, q)`` is the x at which ``gammaincc(a, x)`` is q.""")
