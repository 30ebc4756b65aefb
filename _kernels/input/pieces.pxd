# A column that lies in several pieces, as Arrow's do. statkern.input.pieces lists them.

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.string cimport memcpy

cdef enum:
    WORD_ROWS = 56  # the bits that one 8-byte load holds at any bit offset

# No piece is empty, and one more follows the last, whose first_row is the column's length.
cdef struct Piece:
    int64_t first_row
    const uint8_t* valid  # a bit for each value, clear where it is null; or NULL
    int64_t offset        # of the first row within `valid` and `data`, in values
    const char* data      # NULL if every value is null
    const void* extra     # a dictionary, or the characters of text
    int64_t extra_size


cdef inline const Piece* piece_at(const Piece* pieces, int64_t count, int64_t row) noexcept nogil:
    cdef int64_t half
    while count > 1:
        half = count // 2
        if pieces[half].first_row <= row:
            pieces += half
        count -= half
    return pieces


cdef inline bint bit_at(const void* bitmap, int64_t index) noexcept nogil:
    return (<const uint8_t*>bitmap)[index >> 3] >> (index & 7) & 1


cdef inline uint64_t null_bits(const uint8_t* valid, int64_t first, int64_t left) noexcept nogil:
    """Bit i is set if value first + i is null, for i below `left` and WORD_ROWS."""
    cdef uint64_t word = 0
    cdef int64_t count = min(left, <int64_t>WORD_ROWS)
    if left >= 64:
        memcpy(&word, valid + (first >> 3), 8)
    else:
        memcpy(&word, valid + (first >> 3), ((first & 7) + count + 7) >> 3)
    return ~(word >> (first & 7)) & ((<uint64_t>1 << count) - 1)
