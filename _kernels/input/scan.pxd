from libc.stdint cimport int64_t

from statkern._kernels.input.loader cimport Matrix

# row * columns + column of the first value not within lowest..highest; the cell count if there is none.
cdef int64_t find_outside(const Matrix* matrix, double lowest, double highest,
                          bint allow_missing) except -1 nogil
