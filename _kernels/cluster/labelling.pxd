from libc.stdint cimport int32_t, int64_t

from statkern._kernels.input.loader cimport Matrix

# Labels each finite row with the nearest of `count` packed centres: the first with the least deciding sum.
cdef int label_rows(const Matrix* rows, const double* centres, int64_t count, int32_t* labels) except -1 nogil
