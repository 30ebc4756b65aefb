// Two float64 values, on every tier. pair.pxd documents them.
#pragma once

#include "simd/vector.h"

namespace simd {

typedef double f64x2 __attribute__((vector_size(16)));

OP f64x2 pair_of(double first, double second) { return f64x2{first, second}; }

OP f64x2 stretched(f64x2 range, double x) {
    f64x2 both{x, x};
    return __builtin_shufflevector(both < range ? both : range, both > range ? both : range, 0, 3);
}

}  // namespace simd
