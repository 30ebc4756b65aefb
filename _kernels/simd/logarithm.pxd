# Binary logarithms for sums in which absolute error is what counts: it is about 1e-16, plus the rounding
# of the result. Unlike vector_log's, it does not shrink near 1.

from statkern._kernels.simd.elementary cimport INVERSE_LOG2, atanh_series
from statkern._kernels.simd.vector cimport LANES, f64v, lookup16, mul_add, splat, to_bits


cdef extern from "simd/logarithm.h" namespace "simd" nogil:
    # A fraction for add_binary_logs, with v = fraction 2^exponent. Zero has exponent -inf.
    f64v split_for_log(f64v v, f64v* exponent)

cdef extern from * nogil:
    """
    alignas(64) static const double INVERSE_CENTRES[16] = {
        0.9696969696969697, 0.9142857142857143, 0.8648648648648649, 0.8205128205128205,
        0.7804878048780488, 0.7441860465116279, 0.7111111111111111, 0.6808510638297872,
        0.6530612244897959, 0.6274509803921569, 0.6037735849056604, 0.5818181818181818,
        0.5614035087719298, 0.5423728813559322, 0.5245901639344263, 0.5079365079365079};
    alignas(64) static const double CENTRE_LOGS[16] = {
        0.044394119358453395, 0.1292830169449665, 0.2094533656289497, 0.28540221886224837,
        0.3575520046180836, 0.42626475470209796, 0.49185309632967467, 0.5545888516776374,
        0.6147098441152083, 0.6724253419714956, 0.7279204545631992, 0.7813597135246597,
        0.8328900141647417, 0.8826430493618412, 0.9307373375628862, 0.9772799234999165};
    static const double BINARY_LOG_SERIES[8] = {
        -0.18060217002901527, 0.20639405248783954, -0.24044902114602718, 0.28853883892040433,
        -0.3606737602502272, 0.4808983469940829, -0.7213475204444809, 1.4426950408889625};
    """
    const double* INVERSE_CENTRES    # of the sixteenths of 1..2
    const double* CENTRE_LOGS        # minus their binary logarithms
    const double* BINARY_LOG_SERIES  # log2(1 + r) / r for |r| <= 1/33, highest power first


cdef enum:
    LOGS_AT_ONCE = 4


cdef inline void add_binary_logs(const f64v* fractions, f64v* sums, int count) noexcept nogil:
    """Adds each fraction's logarithm to its sum. Steps are taken side by side, to hide their latency."""
    cdef f64v[LOGS_AT_ONCE] r, series
    cdef f64v square
    cdef int k, power
    for k in range(count):
        if LANES == 8:
            r[k] = mul_add(fractions[k], lookup16(INVERSE_CENTRES, to_bits(fractions[k]) >> 48), splat(-1))
            sums[k] += lookup16(CENTRE_LOGS, to_bits(fractions[k]) >> 48)
            series[k] = splat(BINARY_LOG_SERIES[0])
        else:
            r[k] = (fractions[k] - 1.0) / (fractions[k] + 1.0)
    for power in range(1, 8 if LANES == 8 else 1):
        for k in range(count):
            series[k] = mul_add(series[k], r[k], splat(BINARY_LOG_SERIES[power]))
    for k in range(count):
        if LANES != 8:
            square = r[k] * r[k]
            series[k] = mul_add(square * INVERSE_LOG2, atanh_series(square), splat(2 * INVERSE_LOG2))
        sums[k] = mul_add(series[k], r[k], sums[k])
