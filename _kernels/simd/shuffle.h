// Operations that move values between lanes. shuffle.pxd documents them.
#pragma once

#include "simd/vector.h"

namespace simd {

OP f64v load_strided(const double* first, int64_t step) {
    f64v v{};
    for (int i = 0; i < LANES; i++) v[i] = first[i * step];
    return v;
}

#if VECTOR_BYTES == 64

OP f64v compress(f64v v, unsigned chosen) { return _mm512_mask_compress_pd(v, chosen, v); }
OP f32v compress(f32v v, unsigned chosen) { return _mm512_mask_compress_ps(v, chosen, v); }
OP f32v narrow(f64v low, f64v high) {
    return _mm512_insertf32x8(_mm512_castps256_ps512(_mm512_cvtpd_ps(low)), _mm512_cvtpd_ps(high), 1);
}

#elif VECTOR_BYTES == 32

// `bytes` has 0xFF for each chosen 32-bit lane.
OP f32v compress_words(f32v v, uint64_t bytes) {
    return _mm256_permutevar8x32_ps(v, _mm256_cvtepu8_epi32(_mm_cvtsi64_si128(_pext_u64(0x0706050403020100, bytes))));
}
OP f64v compress(f64v v, unsigned chosen) {
    return (f64v)compress_words((f32v)v, _pdep_u64(chosen, 0x0001000100010001) * 0xFFFF);
}
OP f32v compress(f32v v, unsigned chosen) { return compress_words(v, _pdep_u64(chosen, 0x0101010101010101) * 0xFF); }
OP f32v narrow(f64v low, f64v high) { return _mm256_set_m128(_mm256_cvtpd_ps(high), _mm256_cvtpd_ps(low)); }

#else

template <class V> OP V compress(V v, unsigned chosen) {
    V kept = v;
    for (unsigned i = 0, n = 0; i < sizeof v / sizeof v[0]; n += chosen >> i++ & 1) kept[n] = v[i];
    return kept;
}
OP f32v narrow(f64v low, f64v high) { return f32v{(float)low[0], (float)low[1], (float)high[0], (float)high[1]}; }

#endif

// Swaps the two off-diagonal quarters of every square of 2 SIZE lanes, and then of the smaller ones.
template <size_t SIZE, size_t... I> OP void swap_quarters(f64v* rows, std::index_sequence<I...> lanes) {
#pragma GCC unroll 8
    for (size_t r = 0; r < LANES; r++) {
        if (r & SIZE) continue;
        f64v a = rows[r], b = rows[r + SIZE];
        rows[r] = __builtin_shufflevector(a, b, (I & SIZE ? I - SIZE + LANES : I)...);
        rows[r + SIZE] = __builtin_shufflevector(a, b, (I & SIZE ? I + LANES : I + SIZE)...);
    }
    if constexpr (SIZE > 1) swap_quarters<SIZE / 2>(rows, lanes);
}
OP void transpose(f64v* rows) { swap_quarters<LANES / 2>(rows, std::make_index_sequence<LANES>{}); }

}  // namespace simd
