# Distances from rows to centres by the deciding sum alone. Centres are packed rows of float64.

from libc.math cimport sqrt
from libc.stdint cimport int32_t, int64_t

from statkern._kernels.distance.exact cimport (
    EUCLIDEAN, GREATEST_SAFE_SUM, LEAST_SAFE_SUM, LONGEST_RUN, run_sum,
)
from statkern._kernels.distance.space cimport Measure, Space, distance_of, measure
from statkern._kernels.input.loader cimport Matrix

# The centres, and a copy of `lane_values` values with LANES centres to a vector: their columns, and then
# their numbers. A spare lane has the last centre, and an infinite number.
cdef struct Across:
    const double* centres
    int64_t count, columns
    double* cells

# A space whose points are the rows' float64 values as they are, since centres are kept in those units.
cdef int open_frame(Space* space, const Matrix* rows) except -1 nogil

# `spare` holds 2 * columns values.
cdef int32_t nearest_centre(const double* point, const double* centres, int64_t count, int64_t columns,
                            double* spare) noexcept nogil

# Lays `count` centres in the slots from `first` on, a multiple of LANES. `order` lists them, or is NULL.
cdef void lay_across_lanes(const Across* across, const int32_t* order, int64_t first,
                           int64_t count) noexcept nogil
# `nearest_centre`, sooner, if it is in one of the vectors that start at these slots (or NULL, from 0).
# `lengths` gets its distance, and at most that of those vectors' other centres, both up to rounding.
cdef int32_t nearest_across_lanes(const double* point, const Across* across, const int32_t* slots,
                                  int64_t vectors, double* spare, double* lengths) noexcept nogil


cdef inline int64_t lane_values(int64_t count, int64_t columns) noexcept nogil:
    return (count + 7) // 8 * 8 * (columns + 1)


cdef inline Measure measure_pair(const double* a, const double* b, int64_t columns,
                                 double* spare) noexcept nogil:
    """`measure`, without a call for short rows of ordinary size."""
    cdef Measure measured
    if columns <= LONGEST_RUN:
        measured.band, measured.sum = 0, run_sum(EUCLIDEAN, a, b, columns)
        if LEAST_SAFE_SUM <= measured.sum <= GREATEST_SAFE_SUM:
            return measured
    return measure(EUCLIDEAN, a, b, columns, spare)


cdef inline double length_of(const Space* space, Measure measured) noexcept nogil:
    return sqrt(measured.sum) if measured.band == 0 else distance_of(space, measured)
