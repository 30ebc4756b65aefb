// Operations on the 32-bit halves of 64-bit lanes. words.pxd documents them.
#pragma once

#include "simd/vector.h"

namespace simd {

typedef uint32_t u32v __attribute__((vector_size(VECTOR_BYTES)));
typedef uint32_t half_u32v __attribute__((vector_size(VECTOR_BYTES / 2)));

OP u64v load_words(const uint32_t* p) {
#if VECTOR_BYTES == 64
    return (u64v)_mm512_maskz_cvtepu32_epi64(0xFF, load<__m256i>(p));
#elif VECTOR_BYTES == 32
    return (u64v)_mm256_cvtepu32_epi64(load<__m128i>(p));
#else
    return convert<u64v>(load<half_u32v>(p));
#endif
}

// Plain loads: the gather instructions are slower.
OP u64v look_up(const uint64_t* table, const uint32_t* places, int shift) {
    u64v v{};
#pragma GCC unroll 8
    for (int i = 0; i < LANES; i++) v[i] = table[places[i] >> shift];
    return v;
}

OP u64v count_bits_from(u64v halves, u64v firsts) {
    u32v v = (u32v)halves >> ((u32v)firsts & 31);
    v -= v >> 1 & 0x55555555;
    v = (v & 0x33333333) + (v >> 2 & 0x33333333);
    return (u64v)(((v + (v >> 4)) & 0x0F0F0F0F) * 0x01010101 >> 24);
}

OP u64v multiply_low_halves(u64v a, u64v b) {
#if VECTOR_BYTES == 64
    return (u64v)_mm512_maskz_mul_epu32(0xFF, (__m512i)a, (__m512i)b);
#elif VECTOR_BYTES == 32
    return (u64v)_mm256_mul_epu32((__m256i)a, (__m256i)b);
#else
    return (a & UINT32_MAX) * (b & UINT32_MAX);
#endif
}

}  // namespace simd
