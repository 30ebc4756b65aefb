from libc.stdint cimport int64_t, uint32_t, uint64_t

# A column beside another.
cdef struct Bits:
    uint64_t* words  # each has 32 bits in its low half, and in its high half the count of those after them
    int64_t rows
    double squares   # of the doubled, centred ranks

# Exporting this loop keeps GCC from inlining it, and then running short of registers.
cdef uint64_t sum_run(const uint32_t* x_places, Bits x, const uint32_t* y_places, Bits y, int64_t rows,
                      const uint32_t* upcoming) noexcept nogil
