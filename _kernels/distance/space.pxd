# Rows as points, exact distances between them, and their rounded codes for the filters.
# docs/distance.md proves the bounds.

from libc.stdint cimport int32_t, int64_t

from statkern._kernels.distance.exact cimport Metric
from statkern._kernels.input.loader cimport Matrix

cdef extern from *:
    # Framed values are clamped to twice this. Lower bounds always hold; an upper bound holds if it is
    # under this and one of its two points is within it.
    const float FRAME_REACH "0x1p39f"

# point = (row - pivots) * scale, or that at length 1; framed point = (point - centre) * inverse_unit.
cdef struct Space:
    int64_t columns
    Metric metric
    bint unit_length
    double* pivots       # NULL, unless 64-bit integers would be rounded
    double scale         # a power of two: 1, unless typical sums would overflow or underflow
    double* centre       # a typical point, padded with zeros to a whole vector
    double inverse_unit  # a power of two that makes typical framed values about 1
    float* single_centre  # the centre, if the rows are float32 and can be framed in it with one rounding

# A deciding sum in an unlimited range: the differences were multiplied by 2 ** (-600 * band).
cdef struct Measure:
    int band  # -1, 0 or 1
    double sum

cdef enum Precision:
    BYTES, SINGLES, DOUBLES

# What a filter needs to know of a coded point, in frame units.
cdef struct Code:
    float step      # BYTES: the point is about step * codes
    float norm      # BYTES: just under its squared length; otherwise 0
    float error     # at least its distance from the framed point
    float largest   # the size of the largest framed value
    int32_t start   # BYTES: cancels the other side's BYTE_OFFSET in a dot product


# Chooses the pivots, scale and frame from a few rows. `close_space` frees them.
cdef int open_space(Space* space, const Matrix* rows, Metric metric, bint unit_length) except -1 nogil
cdef void close_space(Space* space) noexcept nogil

# Consecutive rows as packed points: where they lie, or in the buffer.
cdef const double* load_points(const Space* space, const Matrix* rows, int64_t first, int64_t count,
                               double* buffer) noexcept nogil
cdef void prefetch_row(const Matrix* rows, int64_t row) noexcept nogil

# The deciding sum, to be trusted from LEAST_SAFE_SUM to GREATEST_SAFE_SUM and between equal points.
cdef double deciding_sum(Metric metric, const double* a, const double* b, int64_t columns) noexcept nogil
# The same at any size. `spare` holds 2 * columns values.
cdef Measure measure(Metric metric, const double* a, const double* b, int64_t columns,
                     double* spare) noexcept nogil
# In the data's units. Between points of unit length it is the cosine distance, half the sum.
cdef void distances_of(const Space* space, int band, const double* sums, int64_t count,
                       double* distances) noexcept nogil

# Writes a point's codes, for the broadcast side of a tile. `codes` and `spare` hold `padded_bytes` each;
# past the point's own codes, the padding is overwritten.
cdef Code encode(const Space* space, Precision precision, const double* point, void* codes,
                 void* spare) noexcept nogil
# `encode` to BYTES for some packed float32 rows, in rising order, if the space has a `single_centre`.
# Row i's codes start at codes + i * code_bytes.
cdef void encode_single_rows(const Space* space, const char* rows, int64_t row_bytes, const int32_t* listed,
                             int64_t count, char* codes, Code* coded, void* spare) noexcept nogil
# Codes up to PANEL_ROWS packed points as a panel. `spare` holds 2 * padded_bytes.
cdef void pack_panel(const Space* space, Precision precision, const double* points, int64_t count,
                     void* panel, void* spare) noexcept nogil
# The same for consecutive rows. `spare` holds `packing_bytes`.
cdef void pack_rows(const Space* space, Precision precision, const Matrix* rows, int64_t first, int64_t count,
                    void* panel, void* spare) noexcept nogil


cdef inline int64_t padded_bytes(int64_t columns) noexcept nogil:
    return (columns + 15) // 16 * 128


cdef inline int64_t packing_bytes(int64_t columns) noexcept nogil:
    return 2 * padded_bytes(columns) + 128 * columns + 8192


cdef inline double distance_of(const Space* space, Measure measured) noexcept nogil:
    cdef double distance
    distances_of(space, measured.band, &measured.sum, 1, &distance)
    return distance


cdef inline double median_of_three(double a, double b, double c) noexcept nogil:
    return max(min(a, b), min(max(a, b), c))


cdef inline bint nearer(Measure a, Measure b) noexcept nogil:
    return a.band < b.band or (a.band == b.band and a.sum < b.sum)
