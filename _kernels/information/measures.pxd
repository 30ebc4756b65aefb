from libc.stdint cimport int64_t

from statkern._kernels.input.loader cimport Matrix

cdef enum Measure:
    ENTROPY, CROSS_ENTROPY, KULLBACK_LEIBLER, JENSEN_SHANNON


# Each column of p, and of q, holds the weights of one distribution; q is NULL for ENTROPY and has p's shape
# otherwise. Writes one value for each column to `out`, in units of `unit` nats. Returns 0, or 1 if a weight
# is negative or infinite. Raises what parallel_for raises.
cdef int measure_columns(Measure measure, const Matrix* p, const Matrix* q, bint omit_missing, double unit,
                         double* out) except -1 nogil
