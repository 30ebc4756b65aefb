"""Operations on single numbers, for plain and tiered kernels alike."""

from libc.stdint cimport uint64_t


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)
    int lowest_bit "__builtin_ctzll"(uint64_t bits)
    int leading_zeros "__builtin_clzll"(uint64_t bits)
    int count_bits "__builtin_popcountll"(uint64_t bits)
    uint64_t swap_bytes "__builtin_bswap64"(uint64_t bits)


cdef inline void add_keeping_error(double* total, double* error, double term) noexcept nogil:
    """Knuth's two-sum: `error` gains what the addition rounds away."""
    cdef double rounded = total[0] + term, taken = rounded - total[0]
    error[0] += (total[0] - (rounded - taken)) + (term - taken)
    total[0] = rounded
