# Vectors are declared as numbers, so that + - * / and the bit operators work on them, with each other
# and with scalars. Comparisons and assignments from a scalar do not: use less, equal and splat.

from libc.stdint cimport int32_t, int64_t, uint64_t


cdef extern from "simd/vector.h" nogil:
    enum:
        VECTOR_BYTES
        VECTOR_REGISTERS
        HAS_FMA


cdef extern from "simd/vector.h" namespace "simd" nogil:
    enum:
        LANES    # float64 values in a vector: 2, 4 or 8
        LANES32  # float32 or int32 values in a vector

    ctypedef double f64v
    ctypedef float f32v
    ctypedef uint64_t u64v
    ctypedef int32_t i32v
    ctypedef int mask    # a truth value for each float64 lane; combine with & | ^ ~
    ctypedef int mask32

    # Addresses need no alignment. The `first` forms touch n >= 0 values at most; other lanes load as 0.
    f64v splat(double x)
    f64v load "simd::load<simd::f64v>"(const double* p)
    f64v load_first(const double* p, int64_t n)
    f64v load_widened(const float* p)
    void store(double* p, f64v v)
    void store_first(double* p, f64v v, int64_t n)
    void store_narrowed(float* p, f64v v)
    f64v gather(const double* table, u64v index)
    f64v lookup16(const double* table, u64v index)  # table[index & 15]
    f64v lane_numbers()
    double lane(f64v v, int i)

    f64v mul_add(f64v a, f64v b, f64v c)  # a * b + c, rounded once if HAS_FMA
    f64v product_error(f64v a, f64v b, f64v product)  # exactly a * b - product, for product = a * b
    f64v sum_error(f64v a, f64v b, f64v total)  # exactly a + b - total, for total = a + b
    f64v minimum(f64v a, f64v b)  # b if either is NaN
    f64v maximum(f64v a, f64v b)  # b if either is NaN
    f64v absolute(f64v v)
    f64v square_root(f64v v)
    f64v nearest_integer(f64v v)
    f64v polynomial(f64v x, ...)  # c0 + c1 x + ..., by Horner's rule; the coefficients are doubles
    f64v times_power_of_two(f64v v, f64v power)  # for whole powers within -2044..2046
    # The fraction m in [0.75, 1.5) with v = m 2^exponent. Zero has exponent -inf, infinity has inf,
    # and the fraction of a negative number is NaN.
    f64v split_exponent(f64v v, f64v* exponent)
    double sum_lanes(f64v v)
    double min_lanes(f64v v)
    double max_lanes(f64v v)

    # Comparisons with NaN are false.
    mask less(f64v a, f64v b)
    mask less_equal(f64v a, f64v b)
    mask equal(f64v a, f64v b)
    mask is_nan(f64v v)
    mask first_lanes(int64_t n)
    f64v select(mask m, f64v if_true, f64v if_false)
    unsigned bits(mask m)  # bit i is lane i
    bint any_lane(mask m)
    bint all_lanes(mask m)

    u64v splat_bits(uint64_t x)
    u64v to_bits "simd::reinterpret<simd::u64v>"(f64v v)
    f64v from_bits "simd::reinterpret<simd::f64v>"(u64v v)

    # The float32 forms.
    f32v splat32(float x)
    f32v load32 "simd::load<simd::f32v>"(const float* p)
    void store32 "simd::store"(float* p, f32v v)
    f32v mul_add32 "simd::mul_add"(f32v a, f32v b, f32v c)
    f32v minimum32 "simd::minimum"(f32v a, f32v b)
    f32v maximum32 "simd::maximum"(f32v a, f32v b)
    f32v absolute32 "simd::absolute"(f32v v)
    f32v square_root32 "simd::square_root"(f32v v)
    float sum_lanes32 "simd::sum_lanes"(f32v v)
    float min_lanes32 "simd::min_lanes"(f32v v)
    float max_lanes32 "simd::max_lanes"(f32v v)
    mask32 less32 "simd::less"(f32v a, f32v b)
    mask32 less_equal32 "simd::less_equal"(f32v a, f32v b)
    f32v select32 "simd::select"(mask32 m, f32v if_true, f32v if_false)
    unsigned bits32(mask32 m)

    i32v splat_int(int32_t x)
    i32v load_int "simd::load<simd::i32v>"(const void* p)
    void store_int "simd::store"(void* p, i32v v)
    i32v minimum_int(i32v a, i32v b)
    i32v maximum_int(i32v a, i32v b)
    i32v to_bits32 "simd::reinterpret<simd::i32v>"(f32v v)
    f32v from_bits32 "simd::reinterpret<simd::f32v>"(i32v v)
    f32v int_to_float "simd::convert<simd::f32v>"(i32v v)
