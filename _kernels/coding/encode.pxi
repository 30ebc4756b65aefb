# Two passes over each chunk: one measures and checks it, and one writes it in its final place.

cdef enum:
    BATCH = 1024  # symbols

cdef struct Encoding:
    const Matrix* symbols
    const uint8_t* packed_bytes  # the symbols, if that is how they lie
    const int32_t* index_of      # by a symbol's value; at least 256 long; -1 where it has no code
    int64_t values, alphabet, block, filler, words
    const uint64_t* codes        # the low 64 bits; any others are ones
    const int32_t* lengths
    int64_t* sizes               # of each chunk, in bytes; or -1 - the position of a symbol without a code
    const int64_t* starts
    uint8_t* out

cdef struct Writer:
    uint8_t* at
    uint8_t* end
    uint64_t bits
    int64_t used


cdef int64_t read_words(const Encoding* job, int64_t first_word, int64_t count,
                        int32_t* words) noexcept nogil:
    """Returns -1, or the position of the first symbol without a code."""
    cdef int64_t first = first_word * job.block, size = min(count * job.block, job.symbols.rows - first), i, k
    cdef const int32_t* index_of = job.index_of
    cdef const uint8_t* packed = job.packed_bytes
    cdef double buffer[BATCH]
    cdef const double* values
    cdef double limit = job.values
    cdef int32_t signs = 0, index, value
    if packed:
        for i in range(size):
            index = index_of[packed[first + i]]
            words[i], signs = index, signs | index
    else:
        values = load_series(job.symbols, 0, first, size, buffer)
        for i in range(size):
            value = <int32_t>values[i] if 0 <= values[i] < limit else 0
            index = index_of[value] if value == values[i] else -1
            words[i], signs = index, signs | index
    if signs < 0:
        for i in range(size):
            if words[i] < 0:
                return first + i
    if job.block > 1:
        for i in range(size, count * job.block):
            words[i] = <int32_t>job.filler
        for i in range(count):
            index = 0
            for k in range(job.block):
                index = index * <int32_t>job.alphabet + words[i * job.block + k]
            words[i] = index
    return -1


cdef inline void put(Writer* writer, uint64_t code, int64_t length) noexcept nogil:
    """Appends from 1 to WINDOW_BITS bits. A part-filled byte is written now, and again when it has more."""
    cdef uint64_t window
    cdef int64_t k
    writer.bits = writer.bits << length | code
    writer.used += length
    window = swap_bytes(writer.bits << (64 - writer.used))
    if writer.end - writer.at >= 8:
        memcpy(writer.at, &window, 8)
    else:
        for k in range(writer.end - writer.at):
            writer.at[k] = <uint8_t>(window >> 8 * k)
    writer.at += writer.used >> 3
    writer.used &= 7


cdef inline void put_any(Writer* writer, uint64_t code, int64_t length) noexcept nogil:
    cdef int64_t ones
    while length > WINDOW_BITS:
        ones = min(length - WINDOW_BITS, WINDOW_BITS)
        put(writer, (<uint64_t>1 << ones) - 1, ones)
        length -= ones
    put(writer, code & ((<uint64_t>1 << length) - 1), length)


cdef void put_words(const Encoding* job, const int32_t* words, int64_t count, Writer* shared) noexcept nogil:
    cdef Writer writer = shared[0]
    cdef const uint64_t* codes = job.codes
    cdef const int32_t* lengths = job.lengths
    cdef int64_t i = 0, k, length
    cdef uint64_t code
    while i < count:
        if i + 4 <= count:
            code, length = 0, 0
            for k in range(4):
                code = code << (lengths[words[i + k]] & 63) | codes[words[i + k]]
                length += lengths[words[i + k]]
            if length <= WINDOW_BITS:
                put(&writer, code, length)
                i += 4
                continue
        put_any(&writer, codes[words[i]], lengths[words[i]])
        i += 1
    shared[0] = writer


cdef void encode_chunk(void* context, int64_t chunk, void* _) noexcept nogil:
    cdef const Encoding* job = <Encoding*>context
    cdef int64_t word = chunk * CHUNK, stop = min(word + CHUNK, job.words), bits = 0, count, fault, i
    cdef int32_t words[BATCH]
    cdef Writer writer = Writer(NULL, NULL, 0, 0)
    if job.out:
        writer = Writer(job.out + job.starts[chunk], job.out + job.starts[chunk + 1], 0, 0)
    while word < stop:
        count = min(stop - word, <int64_t>BATCH // job.block)
        fault = read_words(job, word, count, words)
        if fault >= 0:
            job.sizes[chunk] = -1 - fault
            return
        if job.out:
            put_words(job, words, count, &writer)
        else:
            for i in range(count):
                bits += job.lengths[words[i]]
        word += count
    if not job.out:
        job.sizes[chunk] = ceil_div(bits, 8)


def encode(View symbols not None, index_of, int64_t alphabet, int64_t block, int64_t filler, codes, lengths,
           int64_t header_bytes, make_header):
    """The coded bytes, or the position of a symbol that has no code.

    They are a header, the uint32 size of each chunk but the last, and the chunks. `make_header` is given
    all that follows the header.
    """
    cdef Encoding job
    cdef int64_t stride = 1
    job.symbols = &symbols.matrix
    job.packed_bytes = <const uint8_t*>packed_rows(&symbols.matrix, UINT8, &stride)
    if stride != 1:
        job.packed_bytes = NULL
    job.index_of, job.values = <int32_t*>address(index_of), len(index_of)
    job.alphabet, job.block, job.filler = alphabet, block, filler
    job.codes, job.lengths = <uint64_t*>address(codes), <int32_t*>address(lengths)
    job.words = ceil_div(symbols.matrix.rows, block)
    cdef int64_t chunks = ceil_div(job.words, CHUNK), chunk
    table = np.empty(2 * chunks + 1, np.int64)
    job.sizes = <int64_t*>address(table)
    job.out = NULL
    with nogil:
        parallel_for(encode_chunk, &job, chunks, 0)
    cdef int64_t* starts = job.sizes + chunks
    starts[0] = header_bytes + 4 * max(chunks - 1, 0)
    for chunk in range(chunks):
        if job.sizes[chunk] < 0:
            return -1 - job.sizes[chunk]
        starts[chunk + 1] = starts[chunk] + job.sizes[chunk]
    coded = PyBytes_FromStringAndSize(NULL, starts[chunks])
    job.starts, job.out = starts, <uint8_t*>PyBytes_AS_STRING(coded)
    with nogil:
        parallel_for(encode_chunk, &job, chunks, 0)
    for chunk in range(chunks):
        if job.sizes[chunk] < 0:
            return -1 - job.sizes[chunk]
        if chunk + 1 < chunks:
            memcpy(job.out + header_bytes + 4 * chunk, job.sizes + chunk, 4)
    cdef bytes header = make_header(memoryview(coded)[header_bytes:])
    memcpy(job.out, PyBytes_AS_STRING(header), min(len(header), header_bytes))
    return coded
