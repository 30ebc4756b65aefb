# A text as two words. Up to 15 bytes are their own key: they fill the head and the tail, whose top byte is
# their length. A longer text has its hash as its head, and LONG_TEXT plus its length as its tail.

cdef extern from * nogil:
    const uint64_t GOLDEN "0x9E3779B97F4A7C15ULL"
    const uint64_t SILVER "0x6A09E667F3BCC909ULL"
    const uint64_t LONG_TEXT "0x1000000000000000ULL"
    bint likely(bint condition)

# For each length, the bits of the head and of the tail that hold text.
cdef uint64_t HEAD_BITS[16]
cdef uint64_t TAIL_BITS[16]


cdef void fill_text_bits() noexcept:
    cdef int length
    for length in range(16):
        memset(HEAD_BITS + length, 0xFF, min(length, 8))
        memset(TAIL_BITS + length, 0xFF, max(length - 8, 0))


fill_text_bits()


cdef inline uint64_t word_at(const char* start) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, start, 8)
    return word


cdef inline uint64_t stir(uint64_t word) noexcept nogil:
    return (word ^ word >> 29) * GOLDEN


cdef inline uint64_t mixed_words(const char* start) noexcept nogil:
    cdef uint64_t second = word_at(start + 8)
    return stir(word_at(start)) + (second ^ second >> 29) * SILVER


cdef inline uint64_t long_hash(const char* start, int64_t length) noexcept nogil:
    """The first and last 16 bytes may overlap, so lengths up to 32 take no branch."""
    cdef uint64_t hashed = mixed_words(start) + length
    cdef int64_t i = 16
    while i < length - 16:
        hashed = stir(hashed) + mixed_words(start + i)
        i += 16
    return stir(hashed) + mixed_words(start + length - 16)


cdef inline uint64_t differences_at(const char* one, const char* other, int64_t i) noexcept nogil:
    return (word_at(one + i) ^ word_at(other + i)) | (word_at(one + i + 8) ^ word_at(other + i + 8))


cdef inline bint same_bytes(const char* one, const char* other, int64_t length) noexcept nogil:
    """There are at least 16."""
    cdef uint64_t differences = differences_at(one, other, 0) | differences_at(one, other, length - 16)
    cdef int64_t i = 16
    while i < length - 16:
        differences |= differences_at(one, other, i)
        i += 16
    return differences == 0


cdef inline void put_short(Scratch* scratch, int64_t i, const char* start, uint64_t length) noexcept nogil:
    """16 bytes can be read from `start`."""
    scratch.keys[i] = word_at(start) & HEAD_BITS[length]
    scratch.tails[i] = word_at(start + 8) & TAIL_BITS[length] | length << 56


cdef inline void put_text(Scratch* scratch, int64_t i, const char* start, int64_t length,
                          bint is_padded) noexcept nogil:
    cdef char padded[16]
    if length >= 16:
        scratch.keys[i], scratch.tails[i] = long_hash(start, length), LONG_TEXT + length
        scratch.starts[i] = start
    elif is_padded:
        put_short(scratch, i, start, length)
    else:
        memset(padded, 0, 16)
        if length:
            memcpy(padded, start, length)
        put_short(scratch, i, padded, length)


cdef void put_any_text(Scratch* scratch, int64_t i, const char* start, int64_t length) noexcept nogil:
    put_text(scratch, i, start, length, False)
