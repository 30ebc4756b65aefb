# The deciding sum: the float64 sum of squared (or absolute) differences that settles every comparison of
# distances. Its order is that of NumPy's pairwise summation, and nothing is fused:
#   - over 128 terms: the sum of two halves, the first rounded down to a multiple of 8 terms;
#   - otherwise: whole groups of 8 go to 8 running sums, joined by `join_eight`; the rest follow one by one.

from libc.math cimport fabs
from libc.stdint cimport int64_t

from statkern._kernels.simd.vector cimport LANES, absolute, f64v, lane, load, splat

cdef enum Metric:
    EUCLIDEAN, MANHATTAN

cdef enum:
    LONGEST_RUN = 128

cdef extern from *:
    # Between these, no overflow or underflow has changed a sum.
    const double LEAST_SAFE_SUM "0x1p-900"
    const double GREATEST_SAFE_SUM "0x1p1000"


cdef inline f64v terms(Metric metric, f64v differences) noexcept nogil:
    return absolute(differences) if metric == MANHATTAN else differences * differences


cdef inline double join_eight(const f64v* sums) noexcept nogil:
    cdef double s[8]
    cdef int i
    for i in range(8):
        s[i] = lane(sums[i // LANES], i % LANES)
    return ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))


cdef inline double run_sum(Metric metric, const double* a, const double* b, int64_t count) noexcept nogil:
    """The deciding sum of up to LONGEST_RUN columns."""
    cdef f64v sums[4]
    cdef double total = 0, difference
    cdef int64_t j = 0
    cdef int i
    if count >= 8:
        for i in range(8 // LANES):
            sums[i] = splat(0)
        while j + 8 <= count:
            for i in range(8 // LANES):
                sums[i] += terms(metric, load(a + j + i * LANES) - load(b + j + i * LANES))
            j += 8
        total = join_eight(sums)
    for i in range(count & 7):
        difference = a[j + i] - b[j + i]
        total += fabs(difference) if metric == MANHATTAN else difference * difference
    return total


cdef inline f64v column_terms(Metric metric, const double* point, const double* columns, int64_t step,
                              int64_t j) noexcept nogil:
    return terms(metric, load(columns + j * step) - point[j])


cdef inline f64v run_sums(Metric metric, const double* point, const double* columns, int64_t step,
                          int64_t count) noexcept nogil:
    """`run_sum` from a point to LANES rows that are stored by column, `step` values apart."""
    cdef f64v s[8]
    cdef f64v total = splat(0)
    cdef int64_t j = 0
    cdef int i
    if count >= 8:
        for i in range(8):
            s[i] = column_terms(metric, point, columns, step, i)
        j = 8
        while j + 8 <= count:
            for i in range(8):
                s[i] += column_terms(metric, point, columns, step, j + i)
            j += 8
        total = ((s[0] + s[1]) + (s[2] + s[3])) + ((s[4] + s[5]) + (s[6] + s[7]))
    while j < count:
        total += column_terms(metric, point, columns, step, j)
        j += 1
    return total
