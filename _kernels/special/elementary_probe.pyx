"""Applies the inline functions of simd/elementary.pxd to an array, so that their error can be measured."""

from libc.stdint cimport int64_t

from statkern._kernels.input.loader cimport address
from statkern._kernels.simd.elementary cimport vector_exp, vector_expm1, vector_log, vector_log1p
from statkern._kernels.simd.vector cimport LANES, f64v, load_first, store_first


def apply(int function, x, out):
    """Writes log, log1p, exp or expm1 (function 0 to 3) of packed float64 values to `out`."""
    cdef const double* source = <double*>address(x)
    cdef double* target = <double*>address(out)
    cdef int64_t count = len(x), i = 0
    cdef f64v v
    while i < count:
        v = load_first(source + i, count - i)
        if function < 2:
            v = vector_log1p(v) if function else vector_log(v)
        else:
            v = vector_exp(v) if function == 2 else vector_expm1(v)
        store_first(target + i, v, count - i)
        i += LANES
