# The standard normal distribution function and its inverse, as in the ufuncs of these names.

from statkern._kernels.simd.vector cimport f64v
from statkern._kernels.special.ufunc cimport Batch

cdef f64v vector_ndtr(f64v x) noexcept nogil
cdef f64v vector_log_ndtr(f64v x) noexcept nogil
cdef f64v vector_ndtri(f64v p) noexcept nogil
cdef void ndtr_batch(const Batch* batch) noexcept nogil
cdef void log_ndtr_batch(const Batch* batch) noexcept nogil
cdef void ndtri_batch(const Batch* batch) noexcept nogil

# ndtr(-z) exp(z^2 / 2), for 0 <= z <= 1e12.
cdef f64v scaled_normal_tail(f64v z) noexcept nogil
