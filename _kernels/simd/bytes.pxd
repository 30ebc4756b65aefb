# Dot products of bytes: each int32 lane holds four of them.

from libc.stdint cimport int32_t

from statkern._kernels.simd.vector cimport f32v, i32v


cdef extern from "simd/bytes.h" namespace "simd" nogil:
    enum:
        BYTE_OFFSET        # one side holds its values, -127..127, plus this
        SIGNED_BYTE_LIMIT  # the other side holds values up to this size, as they are

    bint has_byte_dot()  # if false, byte_dot must not be called
    i32v byte_dot(i32v sums, i32v offset_bytes, i32v signed_bytes)  # adds each lane's four products
    i32v nearest_int(f32v v)
    void store_low_bytes(void* p, i32v v)
    int32_t sum_int_lanes "simd::sum_lanes"(i32v v)
