# Two float64 values, for scattered updates: neighbouring fields then take one store.

cdef extern from "simd/pair.h" namespace "simd" nogil:
    ctypedef double f64x2

    f64x2 pair_of(double first, double second)
    f64x2 load_pair "simd::load<simd::f64x2>"(const double* p)
    void store_pair "simd::store"(double* p, f64x2 v)
    f64x2 stretched(f64x2 range, double x)  # the lowest and the highest, once x is among them; NaN is not
