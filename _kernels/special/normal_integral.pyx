"""The ufuncs ndtr, log_ndtr and ndtri. fit_coefficients.py prints the rational functions."""

from statkern._kernels.simd.elementary cimport exp_of_sum, vector_log, vector_log1p
from statkern._kernels.simd.vector cimport (
    absolute, any_lane, less, mask, minimum, mul_add, polynomial, product_error, select, splat, square_root,
)
from statkern._kernels.special.ufunc cimport Batch, make_ufunc, map1, map1_in_two_ranges


cdef inline f64v tail_ratio(f64v z) noexcept nogil:
    # 1 / (sqrt(2 pi) z + top / bottom). Every term is positive, and the fraction's rounding fades as z grows.
    cdef f64v top = polynomial(
        z, 2.0, 2.8750037928172296, 2.086687472205368, 0.9868789320918421, 0.33326983707843266,
        0.08351025954596676, 0.01569431643529897, 0.002186741218567723, 0.0002171487413370429,
        1.4002094211147541e-05, 4.530432665088557e-07)
    cdef f64v bottom = polynomial(
        z, 1.0, 1.8929314729212539, 1.7688209428149417, 1.0643749250836587, 0.4553396180291765,
        0.14496549282666663, 0.03502702429148896, 0.006433301587190632, 0.0008835555831756459,
        8.69912902830126e-05, 5.58602739499092e-06, 1.807381138615569e-07)
    return bottom / mul_add(z * 2.5066282746310007, bottom, top)


cdef inline f64v gaussian(f64v z) noexcept nogil:
    # exp(-z^2 / 2) for z >= 0. Rounding the square would cost up to 500 ulp, so its error is carried along.
    z = minimum(splat(40.0), z)
    cdef f64v half = z * -0.5, exponent = half * z
    return exp_of_sum(exponent, product_error(half, z, exponent))


cdef f64v scaled_normal_tail(f64v z) noexcept nogil:
    return tail_ratio(z)


cdef f64v vector_ndtr(f64v x) noexcept nogil:
    cdef f64v z = minimum(splat(40.0), absolute(x)), tail = gaussian(z) * tail_ratio(z)
    return select(less(x, splat(0.0)), tail, 1.0 - tail)


cdef f64v vector_log_ndtr(f64v x) noexcept nogil:
    # One log1p serves both sides. On the left, the digits that ratio - 1 loses are small beside x^2 / 2.
    cdef mask left = less(x, splat(0.0))
    cdef f64v z = minimum(splat(1e12), absolute(x)), ratio = tail_ratio(z)
    cdef f64v log = vector_log1p(select(left, ratio - 1.0, -ratio * gaussian(z)))
    return select(left, mul_add(x * -0.5, x, log), log)


cdef f64v far_tail_quantile(f64v r) noexcept nogil:
    cdef f64v u = minimum(splat(32.0), r - 8.0)
    cdef f64v top = polynomial(
        u, 0.37980017474477445, 0.11681403548741352, 0.013090062342114062, 0.0006613998129731247,
        1.519093517745053e-05, 1.410989197016608e-07, 3.78541837829476e-10, 4.13990557254702e-14)
    return r - top / polynomial(
        u, 1.0, 0.3934638820146291, 0.05983215674587689, 0.004435938113080893, 0.00016689996368578084,
        3.0254862539798254e-06, 2.263314203805587e-08, 4.720400117392316e-11)


# The three ranges of Wichura (1988). In the tails the fit is of r - |x|, for r = sqrt(-2 log p): that is
# the smaller part, so its rounding matters less.

cdef inline f64v central_room(f64v p) noexcept nogil:
    return mul_add(0.5 - p, p - 0.5, splat(0.1875))


cdef inline mask in_a_tail(f64v p) noexcept nogil:
    return ~less(splat(0.0), central_room(p))


cdef inline f64v central_quantile(f64v p) noexcept nogil:
    cdef f64v u = central_room(p)
    cdef f64v top = polynomial(
        u, 3.460893689505728, 171.35018232082038, 3316.9745284095793, 31900.403174129082, 160419.16268496827,
        408122.77087935735, 468086.75263895746, 185362.43171377608, 11215.829217963952)
    return (p - 0.5) * (top / polynomial(
        u, 1.0, 52.780448208674954, 1104.514266234795, 11707.872544113188, 66738.246242565, 200965.7931403718,
        293655.73942088673, 172321.0034522713, 25492.71093544478))


cdef f64v tail_quantile(f64v p) noexcept nogil:
    cdef f64v r = square_root(vector_log(minimum(p, 1.0 - p)) * -2.0), v = r - 2.25
    cdef f64v top = polynomial(
        v, 0.8419592959009244, 1.0213691593956309, 0.48115045355040953, 0.11295688177885163,
        0.013995323389693183, 0.0008588631933968275, 2.1111250309237593e-05, 1.2318563696622883e-07)
    cdef f64v size = r - top / polynomial(
        v, 1.0, 1.4614810854945286, 0.8605022138368454, 0.26362999361705547, 0.045212755521907844,
        0.004299912665645552, 0.0002054798495394113, 3.88973668671146e-06, 1.6148150699235606e-08)
    cdef mask far = less(splat(8.0), r)
    if any_lane(far):
        size = select(far, far_tail_quantile(r), size)
    return select(less(p, splat(0.5)), -size, size)


cdef f64v vector_ndtri(f64v p) noexcept nogil:
    cdef mask tail = in_a_tail(p)
    return select(tail, tail_quantile(p), central_quantile(p)) if any_lane(tail) else central_quantile(p)


cdef void ndtr_batch(const Batch* batch) noexcept nogil:
    map1(batch, vector_ndtr)


cdef void log_ndtr_batch(const Batch* batch) noexcept nogil:
    map1(batch, vector_log_ndtr)


cdef void ndtri_batch(const Batch* batch) noexcept nogil:
    map1_in_two_ranges(batch, in_a_tail, central_quantile, tail_quantile)


ndtr = make_ufunc(ndtr_batch, 1, 1, "statkern.special", "ndtr", """\
The standard normal distribution function. The upper tail is ``ndtr(-x)``.""")

log_ndtr = make_ufunc(log_ndtr_batch, 1, 2, "statkern.special", "log_ndtr", """\
The logarithm of `ndtr`, which stays finite where that underflows.""")

ndtri = make_ufunc(ndtri_batch, 1, 2, "statkern.special", "ndtri", """\
The inverse of `ndtr`. It is NaN outside 0 to 1.""")
