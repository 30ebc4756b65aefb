// Partial loads of float32 values. singles.pxd documents them.
#pragma once

#include "simd/vector.h"

namespace simd {

OP f64v load_first_widened(const float* p, int64_t n) {
    if (n >= LANES) return load_widened(p);
#if VECTOR_BYTES == 64
    return _mm512_maskz_cvtps_pd(0xFF, _mm256_maskz_loadu_ps(first_lanes(n), p));
#elif VECTOR_BYTES == 32
    return _mm256_cvtps_pd(_mm_maskload_ps(p, _mm_cmpgt_epi32(_mm_set1_epi32(n), _mm_setr_epi32(0, 1, 2, 3))));
#else
    return f64v{n > 0 ? p[0] : 0.0, 0.0};
#endif
}

}  // namespace simd
