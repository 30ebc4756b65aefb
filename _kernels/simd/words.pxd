# Operations on the 32-bit halves of 64-bit lanes.

from libc.stdint cimport uint32_t, uint64_t

from statkern._kernels.simd.vector cimport u64v


cdef extern from "simd/words.h" namespace "simd" nogil:
    u64v load_words(const uint32_t* p)  # LANES values, each in the low half of a lane
    u64v look_up(const uint64_t* table, const uint32_t* places, int shift)  # table[places[i] >> shift]
    u64v count_bits_from(u64v halves, u64v firsts)  # in each half, the set bits from bit `first & 31` up
    u64v multiply_low_halves(u64v a, u64v b)
    uint64_t sum_word_lanes "simd::sum_lanes"(u64v v)
