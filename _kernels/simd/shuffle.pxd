# Operations that move values between lanes.

from libc.stdint cimport int64_t

from statkern._kernels.simd.vector cimport f32v, f64v


cdef extern from "simd/shuffle.h" namespace "simd" nogil:
    # The lanes whose bits are set, in order, from lane 0 on. The other lanes hold anything.
    f64v compress(f64v v, unsigned chosen)
    f32v compress32 "simd::compress"(f32v v, unsigned chosen)

    f32v narrow(f64v low, f64v high)
    f64v load_strided(const double* first, int64_t step)
    void transpose(f64v* rows)  # of LANES vectors, in place
