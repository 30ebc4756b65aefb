// Where a table of 16 fits in registers, a logarithm needs no division. logarithm.pxd documents this.
#pragma once

#include "simd/vector.h"

namespace simd {

OP f64v split_for_log(f64v v, f64v* exponent) {
#if VECTOR_BYTES == 64
    *exponent = _mm512_maskz_getexp_pd(0xFF, v);
    return _mm512_maskz_getmant_pd(0xFF, v, _MM_MANT_NORM_1_2, _MM_MANT_SIGN_zero);
#else
    return split_exponent(v, exponent);
#endif
}

}  // namespace simd
