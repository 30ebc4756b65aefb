# The statistics that a summary holds. Header only. Too little data reads as NaN.

from libc.math cimport NAN, fma, isfinite, sqrt

from statkern._kernels.moments.summary cimport Summary

cdef enum Statistic:
    MEAN, VARIANCE, DEVIATION, STANDARD_ERROR, SKEW, KURTOSIS, LOWEST, HIGHEST, COVARIANCE, CORRELATION

cdef struct Reading:
    Statistic statistic
    double ddof       # for SKEW and KURTOSIS, anything but 0 corrects the bias
    bint reliability  # weights say how precise a row is, not how often it occurred


cdef inline double mean_of(const Summary* s) noexcept nogil:
    if not (isfinite(s.lowest) and isfinite(s.highest)):
        return s.lowest + s.highest
    cdef double mean = s.pivot + s.m1 / s.weight
    # The remainder undoes the double rounding.
    return (mean + fma(s.pivot - mean, s.weight, s.m1) / s.weight) * s.scale


cdef inline double least_divisor(double ddof) noexcept nogil:
    """Weights that were scaled to sum to ddof, even in float32, miss it by less than this."""
    return min(max(ddof, 0.0), 1.0) * 2.0 ** -20


cdef inline double divisor_of(const Summary* s, Reading reading) noexcept nogil:
    """W - ddof, or for reliability weights W - ddof sum(w^2) / W, in units of weight. NaN unless positive."""
    cdef double divisor, least
    if reading.reliability:
        divisor = (1 - reading.ddof) * s.weight + reading.ddof * (2 * s.pairs / s.weight)
        least = least_divisor(reading.ddof - 1) * s.squares / s.weight
    else:
        divisor, least = s.weight - reading.ddof / s.weight_unit, least_divisor(reading.ddof) / s.weight_unit
    return divisor if divisor > least else NAN


cdef inline double shape_of(const Summary* s, Reading reading) noexcept nogil:
    """Skewness or excess kurtosis: g or G of Joanes and Gill."""
    cdef double variance = s.m2 / s.weight, g, r
    r = s.squares / (s.weight * s.weight) if reading.reliability else 1 / s.weight / s.weight_unit  # 1 / n
    if reading.statistic == SKEW:
        g = s.m3 / s.m2 / sqrt(variance)
        if reading.ddof == 0:
            return g
        return g * sqrt(1 - r) / (1 - 2 * r) if (2 + least_divisor(2)) * r < 1 else NAN
    g = s.m4 / s.m2 / variance - 3
    if reading.ddof == 0:
        return g
    g = ((1 + r) * g + 6 * r) * (1 - r) / ((1 - 2 * r) * (1 - 3 * r))
    return g if (3 + least_divisor(3)) * r < 1 else NAN


cdef inline double read(const Summary* s, Reading reading) noexcept nogil:
    if s.count == 0:
        return NAN
    if reading.statistic == MEAN:
        return mean_of(s)
    if reading.statistic == LOWEST:
        return s.lowest
    if reading.statistic == HIGHEST:
        return s.highest
    if reading.statistic == SKEW or reading.statistic == KURTOSIS:
        return shape_of(s, reading)
    cdef double variance = s.m2 / divisor_of(s, reading)
    if reading.statistic == VARIANCE:
        return variance * s.scale * s.scale
    if reading.statistic == DEVIATION:
        return sqrt(variance) * s.scale
    if reading.reliability:
        return sqrt(variance * s.squares) / s.weight * s.scale
    return sqrt(variance / s.weight) / sqrt(s.weight_unit) * s.scale


cdef inline double correlation_of(double comoment, double xx, double yy) noexcept nogil:
    cdef double product = xx * yy, r
    # One root gives exactly 1 for equal columns. Only very uneven weights make the product underflow.
    r = comoment / (sqrt(product) if product > 2.0 ** -1000 else sqrt(xx) * sqrt(yy))
    if not (xx > 0 and yy > 0):
        return NAN
    return 1 if r > 1 else -1 if r < -1 else r


cdef inline double covariance_of(double comoment, double divisor, double x_scale,
                                 double y_scale) noexcept nogil:
    # In this order, no step overflows or underflows unless the result does.
    if (x_scale < 1) != (y_scale < 1):
        return comoment / divisor * (x_scale * y_scale)
    return comoment / divisor * x_scale * y_scale


cdef inline double read_pair(const Summary* x, const Summary* y, double comoment,
                             Reading reading) noexcept nogil:
    if x.count == 0:
        return NAN
    if reading.statistic == CORRELATION:
        return correlation_of(comoment, x.m2, y.m2)
    return covariance_of(comoment, divisor_of(x, reading), x.scale, y.scale)
