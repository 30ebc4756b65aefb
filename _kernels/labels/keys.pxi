# A run of one piece of a column as 64-bit keys. Equal keys (and texts) are equal labels. The reverse need
# not hold: 0.0 and -0.0, or one word in two dictionaries, are joined later, among the distinct values alone.

cdef enum Form:
    SIGNED, UNSIGNED, BITS, FIXED_TEXT, OFFSET_TEXT, VIEW_TEXT, PAIR

ctypedef fused integer:
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t

ctypedef fused offset:
    int32_t
    int64_t

cdef struct Storage:
    Form form
    int64_t width, stride  # in bytes; for OFFSET_TEXT, of an offset

# Arrow's string view. Up to 12 bytes lie in it, from `prefix` on.
cdef struct TextView:
    int32_t length, prefix, buffer, offset


cdef inline void widen(const integer* first, int64_t stride, uint64_t added, int64_t count,
                       uint64_t* keys) noexcept nogil:
    cdef integer value
    cdef int64_t i
    if stride == <int64_t>sizeof(integer):
        for i in range(count):
            memcpy(&value, first + i, sizeof(integer))
            keys[i] = <uint64_t>value + added
    else:
        for i in range(count):
            memcpy(&value, <const char*>first + i * stride, sizeof(integer))
            keys[i] = <uint64_t>value + added


cdef const uint64_t* number_keys(Storage storage, const Piece* piece, int64_t first, int64_t count,
                                 uint64_t* keys) noexcept nogil:
    """A piece's extra_size is added to its keys, which keeps the indices of two dictionaries apart."""
    cdef const char* cell = piece.data + first * storage.stride
    cdef int64_t i, added = piece.extra_size
    cdef int64_t kind = -storage.width if storage.form == SIGNED else storage.width
    if storage.form == BITS:
        for i in range(count):
            keys[i] = bit_at(piece.data, first + i)
    elif storage.width == 8:
        if storage.stride == 8 and added == 0 and <size_t>cell % 8 == 0:
            return <const uint64_t*>cell
        widen(<const int64_t*>cell, storage.stride, added, count, keys)
    elif kind == -4:
        widen(<const int32_t*>cell, storage.stride, added, count, keys)
    elif kind == -2:
        widen(<const int16_t*>cell, storage.stride, added, count, keys)
    elif kind == -1:
        widen(<const int8_t*>cell, storage.stride, added, count, keys)
    elif kind == 4:
        widen(<const uint32_t*>cell, storage.stride, added, count, keys)
    elif kind == 2:
        widen(<const uint16_t*>cell, storage.stride, added, count, keys)
    else:
        widen(<const uint8_t*>cell, storage.stride, added, count, keys)
    return keys


cdef inline void offset_keys(const offset* offsets, const Piece* piece, int64_t count, uint64_t* keys,
                             Text* texts) noexcept nogil:
    cdef const char* characters = <const char*>piece.extra
    cdef int64_t last_padded = piece.extra_size - 8, i
    cdef Text text
    for i in range(count):
        text = Text(characters + offsets[i], offsets[i + 1] - offsets[i])
        texts[i], keys[i] = text, text_key(text, offsets[i] <= last_padded)


cdef bint text_keys(Storage storage, const Piece* shared, int64_t first, int64_t count, uint64_t* keys,
                    Text* texts) noexcept nogil:
    """Says whether any text is too long to be its own key."""
    cdef Piece piece = shared[0]
    cdef const TextView* view
    cdef uint64_t all_bits = 0
    cdef int64_t i
    cdef Text text
    if storage.form == OFFSET_TEXT and storage.width == 4:
        offset_keys(<const int32_t*>piece.data + first, &piece, count, keys, texts)
    elif storage.form == OFFSET_TEXT:
        offset_keys(<const int64_t*>piece.data + first, &piece, count, keys, texts)
    elif storage.form == VIEW_TEXT:
        for i in range(count):
            view = <const TextView*>piece.data + first + i
            text = Text(<const char*>&view.prefix, view.length)
            if <uint32_t>view.length > 12:
                # The view of a null may point anywhere.
                if piece.valid and not bit_at(piece.valid, first + i):
                    text.length = 0
                else:
                    text.start = (<const char**>piece.extra)[view.buffer] + view.offset
                    prefetch(text.start)
                    prefetch(text.start + text.length - 1)
            texts[i] = text
        for i in range(count):
            keys[i] = text_key(texts[i], True)
    else:
        for i in range(count):
            text = Text(piece.data + (first + i) * storage.stride, storage.width)
            texts[i], keys[i] = text, text_key(text, False)
    for i in range(count):
        all_bits |= keys[i]
    return all_bits >= LONG_TEXT
