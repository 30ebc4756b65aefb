# The regularised incomplete beta function and its inverse, a vector at a time. They take any
# arguments, with the ufuncs' results at the edges, in bounded time. A lane does not depend on the others.
# Here x + y = 1 and p + q = 1. The smaller of the two is taken as exact, so the other may be rounded.

from statkern._kernels.simd.vector cimport f64v

cdef struct Proportions:
    f64v x, y

# betainc(a, b, x) or its logarithm. The complement is beta_tail(b, a, y, x).
cdef f64v beta_tail(f64v a, f64v b, f64v x, f64v y, bint in_logs) noexcept nogil

# The point with mass p below it and q above.
cdef Proportions beta_quantile(f64v a, f64v b, f64v p, f64v q) noexcept nogil
