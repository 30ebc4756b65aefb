# Distances from rows to centres by the deciding sum alone. Centres are packed rows of float64.

from libc.math cimport fabs, sqrt
from libc.stdint cimport int32_t, int64_t

from statkern._kernels.distance.exact cimport (
    EUCLIDEAN, GREATEST_SAFE_SUM, LEAST_SAFE_SUM, LONGEST_RUN, run_sum,
)
from statkern._kernels.distance.space cimport Measure, Space, distance_of, measure
from statkern._kernels.input.loader cimport Matrix

cdef extern from *:
    const double TIE "0x1p-44"  # rounding cannot have reversed sums that differ by more than this share

# A space whose points are the rows' float64 values as they are, since centres are kept in those units.
cdef int open_frame(Space* space, const Matrix* rows) except -1 nogil

# `spare` holds 2 * columns values.
cdef int32_t nearest_centre(const double* point, const double* centres, int64_t count, int64_t columns,
                            double* spare) noexcept nogil

# The label of a point whose least deciding sum, that of `label`, has all but tied with another.
cdef int32_t break_tie(const double* point, const double* centres, int64_t count, int64_t columns,
                       int32_t label, Measure least) noexcept nogil

# Lays the centres out by column, LANES at a time, in `lane_values` values. The last fills spare lanes.
cdef void lay_across_lanes(const double* centres, int64_t count, int64_t columns, double* out) noexcept nogil
# `nearest_centre`, sooner, with that copy at hand.
cdef int32_t nearest_across_lanes(const double* point, const double* centres, const double* across,
                                  int64_t count, int64_t columns, double* spare) noexcept nogil

# Each row's distance to the centre of its label (the first, if labels is NULL), unless distances is NULL.
# The inertia, with weights times `scale`, is the sum of totals[i] * 2 ** (1200 * (i - 1) + 64).
cdef int measure_rows(const Matrix* rows, const double* weights, double scale, const double* centres,
                      const int32_t* labels, double* distances, double* totals) except -1 nogil


cdef inline int64_t lane_values(int64_t count, int64_t columns) noexcept nogil:
    return (count + 7) // 8 * 8 * columns


cdef inline Measure measure_pair(const double* a, const double* b, int64_t columns,
                                 double* spare) noexcept nogil:
    """`measure`, without a call for short rows of ordinary size."""
    cdef Measure measured
    if columns <= LONGEST_RUN:
        measured.band, measured.sum = 0, run_sum(EUCLIDEAN, a, b, columns)
        if LEAST_SAFE_SUM <= measured.sum <= GREATEST_SAFE_SUM:
            return measured
    return measure(EUCLIDEAN, a, b, columns, spare)


cdef inline bint all_but_tie(Measure a, Measure b) noexcept nogil:
    return a.band == b.band and fabs(a.sum - b.sum) <= a.sum * TIE


cdef inline double length_of(const Space* space, Measure measured) noexcept nogil:
    return sqrt(measured.sum) if measured.band == 0 else distance_of(space, measured)
