# A table resolves the next few bits at once. Several chunks are read in turns, so that their waits overlap.

cdef enum:
    STREAMS = 4
    WORDS_PER_WINDOW = 4  # so a table has at most 14 bits

cdef struct Decoding:
    const uint8_t* data
    int64_t size
    const int64_t* starts
    int64_t chunks, words
    const uint32_t* table        # word << 8 | length; or, where the code is longer, its node's rank << 8
    int table_bits, longest
    const int64_t* level_starts  # for each length, how many codes are shorter
    const uint32_t* in_order     # the words, by length
    const uint8_t* spellings     # what to write for each word
    int64_t word_bytes
    uint8_t* out
    bint failed


cdef inline uint64_t peek(const uint8_t* data, int64_t size, int64_t position) noexcept nogil:
    """At least WINDOW_BITS bits from this position, at the top. Bits past the end read as 0."""
    cdef uint64_t window = 0
    cdef int64_t byte = position >> 3, k
    if byte + 8 <= size:
        memcpy(&window, data + byte, 8)
    else:
        for k in range(size - byte):
            window |= <uint64_t>data[byte + k] << 8 * k
    return swap_bytes(window) << (position & 7)


cdef uint64_t read_long(Decoding* job, int64_t position, int64_t rank) noexcept nogil:
    """Walks down from the inner node of this rank. Returns length << 32 | word."""
    cdef int64_t length, leaves
    for length in range(job.table_bits + 1, job.longest + 1):
        # In a canonical code, the leaves of a level come before its inner nodes.
        rank = 2 * rank + <int64_t>(peek(job.data, job.size, position + length - 1) >> 63)
        leaves = job.level_starts[length + 1] - job.level_starts[length]
        if rank < leaves:
            return <uint64_t>length << 32 | job.in_order[job.level_starts[length] + rank]
        rank -= leaves
    job.failed = True
    return <uint64_t>1 << 32


cdef int64_t read_carefully(Decoding* job, int64_t position, int64_t count, uint32_t* words) noexcept nogil:
    cdef uint64_t found
    cdef uint32_t entry
    cdef int64_t k
    for k in range(count):
        entry = job.table[peek(job.data, job.size, position) >> (64 - job.table_bits)]
        if entry & 63:
            words[k] = entry >> 8
            position += entry & 63
        else:
            found = read_long(job, position, entry >> 8)
            words[k] = <uint32_t>found
            position += found >> 32
    return position


cdef inline int64_t read_window(Decoding* job, const uint32_t* table, int shift, int64_t position,
                                uint32_t* words) noexcept nogil:
    cdef uint64_t window = peek(job.data, job.size, position)
    cdef uint32_t entry = 0, total = 0
    cdef int k
    for k in range(WORDS_PER_WINDOW):
        entry = table[window >> shift]
        words[k] = entry >> 8
        window <<= entry & 63
        total += entry
    # A long code has length 0 here, so it stays at the front and is the last entry too.
    return position + (total & 63) if entry & 63 else read_carefully(job, position, WORDS_PER_WINDOW, words)


cdef inline void spell(const uint8_t* spellings, const uint32_t* words, int64_t count, int64_t word_bytes,
                       uint8_t* out) noexcept nogil:
    cdef int64_t grouped = count - count % 4, i, k
    for i from 0 <= i < grouped by 4:
        for k in range(4):
            memcpy(out + (i + k) * word_bytes, spellings + words[i + k] * word_bytes, word_bytes)
    for i in range(grouped, count):
        memcpy(out + i * word_bytes, spellings + words[i] * word_bytes, word_bytes)


cdef void write_words(const Decoding* job, const uint32_t* words, int64_t first,
                      int64_t count) noexcept nogil:
    cdef uint8_t* out = job.out + first * job.word_bytes
    if job.word_bytes == 1:
        spell(job.spellings, words, count, 1, out)
    elif job.word_bytes == 2:
        spell(job.spellings, words, count, 2, out)
    elif job.word_bytes == 3:
        spell(job.spellings, words, count, 3, out)
    elif job.word_bytes == 4:
        spell(job.spellings, words, count, 4, out)
    else:
        spell(job.spellings, words, count, job.word_bytes, out)


cdef void decode_chunks(void* context, int64_t task, void* _) noexcept nogil:
    cdef Decoding* job = <Decoding*>context
    cdef int64_t first = task * STREAMS, streams = min(job.chunks - first, STREAMS), done, i, k
    cdef const uint32_t* table = job.table
    cdef int shift = 64 - job.table_bits
    cdef int64_t positions[STREAMS]
    cdef int64_t counts[STREAMS]
    cdef uint32_t words[STREAMS][BATCH + 16]
    for k in range(streams):
        positions[k] = 8 * job.starts[first + k]
    for done from 0 <= done < min(job.words - first * CHUNK, CHUNK) by BATCH:
        for k in range(streams):
            counts[k] = max(0, min(job.words - (first + k) * CHUNK - done, BATCH))
        for i from 0 <= i < counts[0] by WORDS_PER_WINDOW:
            for k in range(streams):
                if i + WORDS_PER_WINDOW <= counts[k]:
                    positions[k] = read_window(job, table, shift, positions[k], &words[k][i])
                elif i < counts[k]:
                    positions[k] = read_carefully(job, positions[k], counts[k] - i, &words[k][i])
        for k in range(streams):
            write_words(job, words[k], (first + k) * CHUNK + done, counts[k])
        for k in range(streams):
            if positions[k] > 8 * job.starts[first + k + 1]:
                job.failed = True
                return
    for k in range(streams):
        if ceil_div(positions[k], 8) != job.starts[first + k + 1]:
            job.failed = True


def decode(data, starts, table, int table_bits, level_starts, in_order, spellings, out):
    """Fills a row of `out` for each word. False unless every chunk ends where the next one starts."""
    cdef Decoding job
    job.data, job.size = <uint8_t*>address(data), len(data)
    job.starts, job.chunks, job.words = <int64_t*>address(starts), len(starts) - 1, len(out)
    job.table, job.table_bits, job.longest = <uint32_t*>address(table), table_bits, len(level_starts) - 2
    job.level_starts, job.in_order = <int64_t*>address(level_starts), <uint32_t*>address(in_order)
    job.spellings, job.word_bytes = <uint8_t*>address(spellings), spellings[0].nbytes
    job.out, job.failed = <uint8_t*>address(out), False
    with nogil:
        parallel_for(decode_chunks, &job, ceil_div(job.chunks, STREAMS), 0)
    return not job.failed
