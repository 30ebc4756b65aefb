# A run of one piece of a column as keys. Equal keys are equal labels. The reverse need
# not hold: 0.0 and -0.0, or one word in two dictionaries, are joined later, among the distinct values alone.

cdef enum Form:
    SIGNED, UNSIGNED, BITS, FIXED_TEXT, OFFSET_TEXT, VIEW_TEXT, PAIR, BINS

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
    const Matrix* numbers  # for BINS, whose keys are their float64 bits but for the last `width`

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
    cdef const double* values
    cdef double value
    if storage.form == BINS:
        values = load_series(storage.numbers, 0, first, count, <double*>keys)
        for i in range(count):
            # Adding 0 turns -0.0 into 0.0.
            value = values[i] + 0.0
            memcpy(keys + i, &value, 8)
            keys[i] = <int64_t>keys[i] >> storage.width
    elif storage.form == BITS:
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


cdef inline void offset_keys(const offset* offsets, const Piece* piece, int64_t first, int64_t stop,
                             Scratch* scratch) noexcept nogil:
    cdef const char* characters = <const char*>piece.extra
    cdef int64_t i
    while stop > first and offsets[stop - 1] + <int64_t>16 > piece.extra_size:
        stop -= 1
        put_any_text(scratch, stop, characters + offsets[stop], offsets[stop + 1] - offsets[stop])
    for i in range(first, stop):
        prefetch(offsets + i + BLOCK)
        prefetch(characters + offsets[i] + 4 * BLOCK)
        put_text(scratch, i, characters + offsets[i], offsets[i + 1] - <int64_t>offsets[i], True)


cdef inline void view_keys(const Piece* piece, int64_t origin, int64_t first, int64_t stop,
                           Scratch* scratch) noexcept nogil:
    cdef const TextView* views = <const TextView*>piece.data + origin
    cdef int32_t outside[BLOCK]
    cdef int64_t count = 0, i, k
    cdef uint64_t length
    cdef const char* start
    for i in range(first, stop):
        prefetch(views + i + BLOCK // 4)
        length = <uint32_t>views[i].length
        scratch.keys[i] = word_at(<const char*>&views[i].prefix) & HEAD_BITS[length & 15]
        scratch.tails[i] = <uint32_t>views[i].offset & TAIL_BITS[length & 15] | (length & 15) << 56
        # The view of a null may point anywhere.
        if length > 12 and (piece.valid == NULL or bit_at(piece.valid, origin + i)):
            scratch.starts[i] = start = (<const char**>piece.extra)[views[i].buffer] + views[i].offset
            prefetch(start)
            prefetch(start + length - 1)
            outside[count] = i
            count += 1
    for k in range(count):
        i = outside[k]
        start, length = scratch.starts[i], views[i].length
        if length < 16:
            scratch.keys[i] = word_at(start)
            scratch.tails[i] = word_at(start + length - 8) >> 8 * (16 - length) | length << 56
        else:
            put_text(scratch, i, start, length, True)


cdef void text_keys(Storage storage, const Piece* shared, int64_t origin, int64_t first, int64_t stop,
                    Scratch* scratch) noexcept nogil:
    """Fills places `first` to `stop` of the scratch, whose place 0 is value `origin` of the piece."""
    cdef Piece piece = shared[0]
    cdef int64_t i, rows_after = shared[1].first_row - piece.first_row + piece.offset - origin - 1
    cdef bint is_packed = storage.stride == storage.width
    if storage.form == OFFSET_TEXT and storage.width == 4:
        offset_keys(<const int32_t*>piece.data + origin, &piece, first, stop, scratch)
    elif storage.form == OFFSET_TEXT:
        offset_keys(<const int64_t*>piece.data + origin, &piece, first, stop, scratch)
    elif storage.form == VIEW_TEXT:
        view_keys(&piece, origin, first, stop, scratch)
    else:
        for i in range(first, stop):
            put_text(scratch, i, piece.data + (origin + i) * storage.stride, storage.width,
                     is_packed and (rows_after - i) * storage.width >= 16)
