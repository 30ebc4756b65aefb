// Dot products of bytes. bytes.pxd documents them.
#pragma once

#include "simd/vector.h"

#if defined(__aarch64__) && !defined(__ARM_FEATURE_DOTPROD) && defined(__linux__)
#include <sys/auxv.h>
#endif

namespace simd {

#if defined(__aarch64__)

constexpr int BYTE_OFFSET = 0, SIGNED_BYTE_LIMIT = 127;
OP bool has_byte_dot() {
#if defined(__ARM_FEATURE_DOTPROD)
    return true;
#elif defined(__linux__)
    return getauxval(AT_HWCAP) & HWCAP_ASIMDDP;
#else
    return false;
#endif
}
// Assembly, so that the rest of the module still runs on a core without the extension.
OP i32v byte_dot(i32v sums, i32v offset_bytes, i32v signed_bytes) {
    asm(".arch armv8.2-a+dotprod\n sdot %0.4s, %1.16b, %2.16b" : "+w"(sums) : "w"(offset_bytes), "w"(signed_bytes));
    return sums;
}
OP i32v nearest_int(f32v v) { return (i32v)vcvtnq_s32_f32(v); }

#else

// AVX2 adds pairs of products in 16 bits, and 2 * 255 * 64 is the most that fits.
constexpr int BYTE_OFFSET = 128, SIGNED_BYTE_LIMIT = VECTOR_BYTES == 64 ? 127 : 64;
OP bool has_byte_dot() { return VECTOR_BYTES > 16; }
OP i32v byte_dot(i32v sums, i32v offset_bytes, i32v signed_bytes) {
#if VECTOR_BYTES == 64
    // With the intrinsic, GCC 12 copies every accumulator on every step.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(offset_bytes), "v"(signed_bytes));
#elif VECTOR_BYTES == 32
    __m256i pairs = _mm256_maddubs_epi16((__m256i)offset_bytes, (__m256i)signed_bytes);
    sums += (i32v)_mm256_madd_epi16(pairs, _mm256_set1_epi16(1));
    asm("" : "+x"(sums));
#else
    __builtin_trap();
#endif
    return sums;
}
OP i32v nearest_int(f32v v) { return (i32v)NATIVE(cvtps_epi32)(v); }

#endif

OP void store_low_bytes(void* p, i32v v) {
#if VECTOR_BYTES == 32
    __m256i low = _mm256_shuffle_epi8((__m256i)v, _mm256_set1_epi32(0x0C080400));
    store(p, _mm_cvtsi128_si64(_mm_unpacklo_epi32(_mm256_castsi256_si128(low), _mm256_extracti128_si256(low, 1))));
#else
    typedef int8_t bytes __attribute__((vector_size(LANES32)));
    store(p, convert<bytes>(v));
#endif
}

}  // namespace simd
