// Vector types and operations of the tier being compiled. vector.pxd documents them.
#pragma once

#include <cstdint>
#include <cstring>
#include <utility>

#if defined(__x86_64__)
// GCC 12 warns of the undefined vectors inside its own AVX-512 intrinsics.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#ifndef __clang__
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#endif
#include <immintrin.h>
#pragma GCC diagnostic pop
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "statkern runs on x86-64 and AArch64"
#endif

// NATIVE(sqrt_pd) is the x86 intrinsic of that name at this tier's width.
#if defined(__AVX512F__)
#define VECTOR_BYTES 64
#define NATIVE(name) _mm512_##name
#elif defined(__AVX2__)
#define VECTOR_BYTES 32
#define NATIVE(name) _mm256_##name
#else
#define VECTOR_BYTES 16
#define NATIVE(name) _mm_##name
#endif

#if defined(__AVX512F__) || defined(__aarch64__)
#define VECTOR_REGISTERS 32
#else
#define VECTOR_REGISTERS 16
#endif

#if defined(__FMA__) || defined(__aarch64__)
#define HAS_FMA 1
#else
#define HAS_FMA 0
#endif

// Internal linkage, so that no tier's copy can stand in for another's.
#define OP static inline __attribute__((always_inline))

namespace simd {

constexpr int LANES = VECTOR_BYTES / 8, LANES32 = VECTOR_BYTES / 4;

typedef double f64v __attribute__((vector_size(VECTOR_BYTES)));
typedef float f32v __attribute__((vector_size(VECTOR_BYTES)));
typedef int64_t i64v __attribute__((vector_size(VECTOR_BYTES)));
typedef uint64_t u64v __attribute__((vector_size(VECTOR_BYTES)));
typedef int32_t i32v __attribute__((vector_size(VECTOR_BYTES)));
typedef float half_f32v __attribute__((vector_size(VECTOR_BYTES / 2)));

template <class V> OP V load(const void* p) { V v; memcpy(&v, p, sizeof v); return v; }
template <class V> OP void store(void* p, V v) { memcpy(p, &v, sizeof v); }
template <class To, class From> OP To reinterpret(From v) { return (To)v; }
template <class To, class From> OP To convert(From v) { return __builtin_convertvector(v, To); }
template <class V> OP auto lane(V v, int i) { return +v[i]; }

// Subtracting zero broadcasts, and keeps the sign of -0.
OP f64v splat(double x) { return x - f64v{}; }
OP f32v splat32(float x) { return x - f32v{}; }
OP u64v splat_bits(uint64_t x) { return x - u64v{}; }
OP i32v splat_int(int32_t x) { return x - i32v{}; }

OP f64v load_widened(const float* p) {
#if VECTOR_BYTES == 64
    return _mm512_maskz_cvtps_pd(0xFF, _mm256_loadu_ps(p));
#elif VECTOR_BYTES == 32
    return _mm256_cvtps_pd(_mm_loadu_ps(p));
#else
    return convert<f64v>(load<half_f32v>(p));
#endif
}
OP void store_narrowed(float* p, f64v v) { store(p, convert<half_f32v>(v)); }

OP f64v lane_numbers() {
    f64v v{};
    for (int i = 0; i < LANES; i++) v[i] = i;
    return v;
}

OP f64v gather(const double* table, u64v index) {
    f64v v{};
    for (int i = 0; i < LANES; i++) v[i] = table[index[i]];
    return v;
}

#if VECTOR_BYTES == 64

typedef __mmask8 mask;
typedef __mmask16 mask32;
#define COMPARISON(name, symbol, predicate)                                              \
    OP mask name(f64v a, f64v b) { return _mm512_cmp_pd_mask(a, b, predicate); }         \
    OP mask32 name(f32v a, f32v b) { return _mm512_cmp_ps_mask(a, b, predicate); }
OP f64v select(mask m, f64v a, f64v b) { return _mm512_mask_blend_pd(m, b, a); }
OP f32v select(mask32 m, f32v a, f32v b) { return _mm512_mask_blend_ps(m, b, a); }
OP unsigned bits(mask m) { return m; }
OP unsigned bits32(mask32 m) { return m; }
OP mask first_lanes(int64_t n) { return n >= LANES ? 0xFF : (1u << n) - 1; }
OP f64v load_first(const double* p, int64_t n) { return _mm512_maskz_loadu_pd(first_lanes(n), p); }
OP void store_first(double* p, f64v v, int64_t n) { _mm512_mask_storeu_pd(p, first_lanes(n), v); }
OP f64v lookup16(const double* table, u64v index) {
    return _mm512_permutex2var_pd(load<f64v>(table), (__m512i)index, load<f64v>(table + 8));
}

#else

typedef i64v mask;
typedef i32v mask32;
#define COMPARISON(name, symbol, predicate)                  \
    OP mask name(f64v a, f64v b) { return (mask)(a symbol b); } \
    OP mask32 name(f32v a, f32v b) { return (mask32)(a symbol b); }
#if VECTOR_BYTES == 32
OP f64v select(mask m, f64v a, f64v b) { return _mm256_blendv_pd(b, a, (f64v)m); }
OP f32v select(mask32 m, f32v a, f32v b) { return _mm256_blendv_ps(b, a, (f32v)m); }
#else
template <class M, class V> OP V select(M m, V a, V b) { return (V)((m & (M)a) | (~m & (M)b)); }
#endif
#if defined(__x86_64__)
OP unsigned bits(mask m) { return NATIVE(movemask_pd)((f64v)m); }
OP unsigned bits32(mask32 m) { return NATIVE(movemask_ps)((f32v)m); }
#else
OP unsigned bits(mask m) { return vaddvq_s64((int64x2_t)(m & mask{1, 2})); }
OP unsigned bits32(mask32 m) { return vaddvq_s32((int32x4_t)(m & mask32{1, 2, 4, 8})); }
#endif
OP mask first_lanes(int64_t n) {
#if VECTOR_BYTES == 32
    return (mask)(lane_numbers() < splat(n));
#else
    // GCC 12 can stop with an internal error when a select on SSE2 is given the comparison above.
    return mask{-(n > 0), -(n > 1)};
#endif
}
OP f64v load_first(const double* p, int64_t n) {
#if VECTOR_BYTES == 32
    return _mm256_maskload_pd(p, (__m256i)first_lanes(n));
#else
    return n >= LANES ? load<f64v>(p) : f64v{n > 0 ? p[0] : 0.0, 0.0};
#endif
}
OP void store_first(double* p, f64v v, int64_t n) {
    if (n >= LANES) return store(p, v);
    for (int i = 0; i < n; i++) p[i] = v[i];
}
OP f64v lookup16(const double* table, u64v index) { return gather(table, index & 15); }

#endif

COMPARISON(less, <, _CMP_LT_OQ)
COMPARISON(less_equal, <=, _CMP_LE_OQ)
COMPARISON(equal, ==, _CMP_EQ_OQ)
#undef COMPARISON

OP mask is_nan(f64v v) { return ~equal(v, v); }
OP bool any_lane(mask m) { return bits(m) != 0; }
OP bool all_lanes(mask m) { return bits(m) == (1u << LANES) - 1; }

OP f64v absolute(f64v v) { return (f64v)((u64v)v << 1 >> 1); }
OP f32v absolute(f32v v) { return (f32v)((i32v)v & INT32_MAX); }

#if defined(__x86_64__)
OP f64v minimum(f64v a, f64v b) { return NATIVE(min_pd)(a, b); }
OP f32v minimum(f32v a, f32v b) { return NATIVE(min_ps)(a, b); }
OP f64v maximum(f64v a, f64v b) { return NATIVE(max_pd)(a, b); }
OP f32v maximum(f32v a, f32v b) { return NATIVE(max_ps)(a, b); }
OP f64v square_root(f64v v) { return NATIVE(sqrt_pd)(v); }
OP f32v square_root(f32v v) { return NATIVE(sqrt_ps)(v); }
#else
template <class V> OP V minimum(V a, V b) { return select(less(a, b), a, b); }
template <class V> OP V maximum(V a, V b) { return select(less(b, a), a, b); }
OP f64v square_root(f64v v) { return vsqrtq_f64(v); }
OP f32v square_root(f32v v) { return vsqrtq_f32(v); }
#endif

OP i32v minimum_int(i32v a, i32v b) { return a < b ? a : b; }
OP i32v maximum_int(i32v a, i32v b) { return a > b ? a : b; }

#if defined(__aarch64__)
OP f64v mul_add(f64v a, f64v b, f64v c) { return vfmaq_f64(c, a, b); }
OP f32v mul_add(f32v a, f32v b, f32v c) { return vfmaq_f32(c, a, b); }
#elif HAS_FMA
OP f64v mul_add(f64v a, f64v b, f64v c) { return NATIVE(fmadd_pd)(a, b, c); }
OP f32v mul_add(f32v a, f32v b, f32v c) { return NATIVE(fmadd_ps)(a, b, c); }
#else
template <class V> OP V mul_add(V a, V b, V c) { return a * b + c; }
#endif

OP f64v product_error(f64v a, f64v b, f64v product) {
#if HAS_FMA
    return mul_add(a, b, -product);
#else
    // Dekker's product. Rounding the bits to 26 places splits without the overflow of a multiplied split.
    auto high = [](f64v v) { return (f64v)(((u64v)v + (1u << 26)) >> 27 << 27); };
    f64v a1 = high(a), a2 = a - a1, b1 = high(b), b2 = b - b1;
    return ((a1 * b1 - product) + a1 * b2 + a2 * b1) + a2 * b2;
#endif
}

// Knuth's two-sum.
OP f64v sum_error(f64v a, f64v b, f64v total) {
    f64v from_b = total - a;
    return (a - (total - from_b)) + (b - from_b);
}

OP f64v nearest_integer(f64v v) {
#if defined(__aarch64__)
    return vrndnq_f64(v);
#elif VECTOR_BYTES == 64
    return _mm512_roundscale_pd(v, _MM_FROUND_NO_EXC);
#elif VECTOR_BYTES == 32
    return _mm256_round_pd(v, _MM_FROUND_NO_EXC);
#else
    f64v size = absolute(v), rounded = (size + 0x1p52) - 0x1p52;
    return select(less(size, splat(0x1p52)), (f64v)((u64v)rounded | ((u64v)v ^ (u64v)size)), v);
#endif
}

OP f64v polynomial(f64v, double last) { return splat(last); }
template <class... Rest> OP f64v polynomial(f64v x, double first, Rest... rest) {
    return mul_add(polynomial(x, rest...), x, splat(first));
}

OP f64v times_power_of_two(f64v v, f64v power) {
#if VECTOR_BYTES == 64
    return _mm512_maskz_scalef_pd(0xFF, v, power);
#else
    // Two factors, each with a biased exponent that is half of power + 2 * 1023.
    u64v both = (u64v)(power + (0x1p52 + 2046)), half = both >> 1;
    return v * (f64v)(half << 52) * (f64v)((both - half) << 52);
#endif
}

OP f64v split_exponent(f64v v, f64v* exponent) {
#if VECTOR_BYTES == 64
    f64v fraction = _mm512_maskz_getmant_pd(0xFF, v, _MM_MANT_NORM_p75_1p5, (_MM_MANTISSA_SIGN_ENUM)3);
    *exponent = _mm512_maskz_getexp_pd(0xFF, v) - _mm512_maskz_getexp_pd(0xFF, fraction);
    return fraction;
#else
    auto split_normal = [exponent](f64v x) {
        // Adding half a unit carries into the exponent just when the fraction is 1.5 or more.
        u64v biased = ((u64v)x + (1ull << 51)) >> 52;
        *exponent = (f64v)(biased | (u64v)splat(0x1p52)) - (0x1p52 + 1023);
        return (f64v)((u64v)x - ((biased - 1023) << 52));
    };
    f64v infinity = splat(__builtin_inf());
    mask tiny = less(v, splat(0x1p-1022)), finite = less(v, infinity);
    if (__builtin_expect(all_lanes(finite & ~tiny), 1)) return split_normal(v);
    f64v fraction = split_normal(v * select(tiny, splat(0x1p54), splat(1)));
    *exponent -= select(tiny, splat(54), f64v{});
    *exponent = select(equal(v, f64v{}), -infinity, select(finite, *exponent, v));
    return select(less_equal(f64v{}, v), fraction, splat(__builtin_nan("")));
#endif
}

template <size_t FIRST, class V, size_t... I> OP auto half_of(V v, std::index_sequence<I...>) {
    typedef decltype(+v[0]) Half __attribute__((vector_size(sizeof v / 2)));
    return Half{v[FIRST + I]...};
}

// Combines the upper half of the lanes with the lower half, until one lane is left. Taking the vector's
// address to do so would make GCC keep it in memory throughout the loop that accumulates it.
template <class V, class Combine> OP auto fold(V v, Combine combine) {
    constexpr size_t HALF = sizeof v / sizeof v[0] / 2;
    if constexpr (HALF == 1) {
        return combine(v[0], v[1]);
    } else {
        std::make_index_sequence<HALF> lanes;
        return fold(combine(half_of<0>(v, lanes), half_of<HALF>(v, lanes)), combine);
    }
}
#define ACROSS_LANES(name, expression) \
    template <class V> OP auto name(V v) { return fold(v, [](auto a, auto b) { return expression; }); }
ACROSS_LANES(sum_lanes, a + b)
ACROSS_LANES(min_lanes, a < b ? a : b)
ACROSS_LANES(max_lanes, a > b ? a : b)
#undef ACROSS_LANES

}  // namespace simd
