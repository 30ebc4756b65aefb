# The standard normal distribution function and its inverse, as in the ufuncs of these names.

from statkern._kernels.simd.vector cimport f64v

cdef f64v vector_ndtr(f64v x) noexcept nogil
cdef f64v vector_ndtri(f64v p) noexcept nogil

# ndtr(-z) exp(z^2 / 2), for 0 <= z <= 1e12.
cdef f64v scaled_normal_tail(f64v z) noexcept nogil
