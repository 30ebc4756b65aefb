from statkern._kernels.simd.vector cimport f32v


cdef extern from "simd/squares.h" namespace "simd" nogil:
    void transpose32(f32v* rows)  # of LANES32 vectors, in place
