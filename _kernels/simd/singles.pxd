from libc.stdint cimport int64_t

from statkern._kernels.simd.vector cimport f64v


cdef extern from "simd/singles.h" namespace "simd" nogil:
    f64v load_first_widened(const float* p, int64_t n)  # as load_first, from float32
