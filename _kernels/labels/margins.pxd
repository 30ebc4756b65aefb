from libc.math cimport copysign, fabs, log
from libc.stdint cimport int64_t

cdef enum:
    TABULATED = 8192

cdef double N_LOG_N[TABULATED]

# The distinct totals of one side, and how many levels have each. N rows have under sqrt(2 N) of them.
cdef struct Margin:
    int64_t* totals
    int64_t* repeats
    int64_t size, levels, rows

cdef Margin margin_of(int64_t* totals, int64_t* repeats, int64_t count) noexcept nogil
cdef double beyond_chance(double observed, const Margin* x, const Margin* y) noexcept nogil


cdef inline double n_log_n(int64_t n) noexcept nogil:
    return N_LOG_N[n] if n < TABULATED else n * log(n)


cdef inline int bin_of(double doubled_middle, double rows, int bins) noexcept nogil:
    """The bin of the middle of a value's rows. There is an odd number, and x and -x get mirrored ones."""
    cdef double offset = doubled_middle - rows
    return bins // 2 + <int>copysign((fabs(offset) * bins + rows) / (2 * rows), offset)
