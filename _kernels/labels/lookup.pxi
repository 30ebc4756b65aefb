# The table from keys to codes. Codes count up from 1 in order of arrival; 0 is "not there".
# Numbers that lie close together index an array. Other keys are hashed, with linear probing.
#
# A number's key is one word. A text's is two, a head and a tail, which words.pxi makes.

cdef enum:
    POLL_STEP = 1 << 16
    WIDEST_SPARSE_RANGE = 1 << 20
    CACHED_KEYS = 1 << 13
    AHEAD = 32

cdef struct Lookup:
    uint64_t* words        # the key of each code. A long text's tail says where in `long_texts` it lies
    int64_t size, room     # codes in use, 0 included, and allocated
    int64_t newest_row
    int64_t lowest, highest
    uint64_t range_limit   # up to this range an array is used, however few keys there are
    bint holds_text
    char* long_texts       # each as a word for its length, and its bytes
    int64_t long_bytes, long_room
    int32_t* direct        # if not NULL, the code of key base + i for i below span, and then a 0
    uint64_t base, span
    uint32_t* slots        # otherwise; span of them, a power of two. A code, under some bits of its hash
    int shift

# The keys of some rows.
cdef struct Keys:
    const uint64_t* heads
    const uint64_t* tails  # NULL for numbers
    const char** starts    # of long texts


cdef inline uint64_t hash_of(uint64_t head, uint64_t tail) noexcept nogil:
    return stir(head * GOLDEN + stir(tail))


cdef inline uint64_t level_hash(const Lookup* table, int64_t code) noexcept nogil:
    if not table.holds_text:
        return hash_of(table.words[code], 0)
    return hash_of(table.words[2 * code], min(table.words[2 * code + 1], LONG_TEXT))


cdef inline void hash_keys(Keys keys, int64_t count, uint64_t* hashes) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        hashes[i] = hash_of(keys.heads[i], min(keys.tails[i], LONG_TEXT) if keys.tails else 0)


cdef inline bint is_level(const Lookup* table, int64_t code, Keys keys, int64_t i,
                          bint is_text) noexcept nogil:
    if not is_text:
        return table.words[code] == keys.heads[i]
    cdef uint64_t tail = table.words[2 * code + 1]
    if tail < LONG_TEXT:
        return (table.words[2 * code] ^ keys.heads[i]) | (tail ^ keys.tails[i]) == 0
    cdef const char* kept = table.long_texts + (tail - LONG_TEXT)
    return word_at(kept) + LONG_TEXT == keys.tails[i] and same_bytes(kept + 8, keys.starts[i], word_at(kept))


cdef inline uint64_t candidate(const Lookup* table, uint64_t hashed, uint64_t place) noexcept nogil:
    """The first slot from `place` on that is empty or has these bits of a hash."""
    cdef uint64_t last = table.span - 1
    while table.slots[place] and (table.slots[place] ^ <uint32_t>hashed) > last:
        place = (place + 1) & last
    return place


cdef inline uint64_t find_slot(const Lookup* table, uint64_t hashed, Keys keys, int64_t i,
                               bint is_text) noexcept nogil:
    """The slot of a key, or the empty one where it belongs."""
    cdef uint64_t last = table.span - 1, place = candidate(table, hashed, hashed >> table.shift)
    while table.slots[place] and not is_level(table, table.slots[place] & last, keys, i, is_text):
        place = candidate(table, hashed, (place + 1) & last)
    return place


cdef int32_t probe(const Lookup* table, uint64_t hashed, const Keys* keys, int64_t i) noexcept nogil:
    return table.slots[find_slot(table, hashed, keys[0], i, table.holds_text)] & (table.span - 1)


cdef inline void find_hashed(const Lookup* shared, Keys keys, int64_t count, int32_t* codes,
                             bint is_text) noexcept nogil:
    """Guesses each code and then confirms it. In a large table, each pass fetches what the next one reads."""
    cdef Lookup table = shared[0]
    cdef uint64_t hashes[BLOCK]
    cdef uint64_t last = table.span - 1, tail
    cdef int64_t i
    cdef Keys doubted = keys
    hash_keys(keys, count, hashes)
    if table.size <= CACHED_KEYS:
        for i in range(count):
            codes[i] = table.slots[hashes[i] >> table.shift] & last
    else:
        for i in range(count):
            prefetch(table.slots + (hashes[i] >> table.shift))
        for i in range(count):
            codes[i] = table.slots[candidate(&table, hashes[i], hashes[i] >> table.shift)] & last
            prefetch(table.words + (<int64_t>codes[i] << is_text))
        for i in range(count if table.long_bytes else 0):
            tail = max(table.words[2 * <int64_t>codes[i] + 1], LONG_TEXT)
            prefetch(table.long_texts + (tail - LONG_TEXT))
            prefetch(table.long_texts + (tail - LONG_TEXT) + 32)
    for i in range(count):
        if not likely(is_level(&table, codes[i], keys, i, is_text) | (codes[i] == 0)):
            codes[i] = probe(shared, hashes[i], &doubted, i)


cdef inline void find_direct(const Lookup* table, const uint64_t* keys, int64_t count,
                             int32_t* codes) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        codes[i] = table.direct[min(keys[i] - table.base, table.span)]


cdef bint find_codes(const Lookup* shared, Keys keys, int64_t count, int32_t* codes) noexcept nogil:
    """Says whether any key was not found."""
    cdef Lookup table = shared[0]
    cdef int64_t i
    cdef int32_t unknown = 0
    if table.size == 1:
        memset(codes, 0, count * sizeof(int32_t))
    elif table.direct:
        for i in range(0, count - 7, 8):
            prefetch(keys.heads + i + 256)
            find_direct(&table, keys.heads + i, 8, codes + i)
        find_direct(&table, keys.heads + (count & ~7), count & 7, codes + (count & ~7))
    elif keys.tails:
        find_hashed(shared, keys, count, codes, True)
    else:
        find_hashed(shared, keys, count, codes, False)
    for i in range(count):
        unknown |= codes[i] - 1
    return unknown < 0


cdef inline int32_t find_number(const Lookup* table, uint64_t key) noexcept nogil:
    cdef Keys keys = Keys(&key, NULL, NULL)
    if table.direct:
        return table.direct[min(key - table.base, table.span)]
    return probe(table, hash_of(key, 0), &keys, 0)


cdef inline bint is_crowded(const Lookup* table) noexcept nogil:
    # While the table is in cache, what costs is the mispredicted branch of a second probe.
    cdef uint64_t slots_a_key = 32 if table.span < 1 << 18 else 8 if table.span < 1 << 20 else 2
    return table.size * slots_a_key > table.span


cdef inline uint32_t slot_of(const Lookup* table, uint64_t hashed, int64_t code) noexcept nogil:
    return hashed & ~(table.span - 1) | code


cdef int rebuild(Lookup* table) noexcept nogil:
    """Chooses the array or the hash table, with room to grow, and fills it.

    Returns -1 without memory or on Ctrl-C, and the table can then only be freed.
    """
    cdef uint64_t extent = <uint64_t>table.highest - <uint64_t>table.lowest, cleared = 0, hashed, place
    cdef int64_t code
    free(table.direct)
    free(table.slots)
    table.direct = NULL
    table.slots = NULL
    if not table.holds_text and extent < max(table.range_limit, <uint64_t>(8 * table.size)):
        table.base, table.span = <uint64_t>table.lowest - extent // 2 - 16, 2 * extent + 32
        table.direct = <int32_t*>calloc(table.span + 1, sizeof(int32_t))
        if table.direct == NULL:
            return -1
        for code in range(1, table.size):
            if code % POLL_STEP == 0 and cancelled():
                return -1
            table.direct[table.words[code] - table.base] = code
        return 0
    table.span, table.shift = 1024, 54
    while is_crowded(table):
        table.span, table.shift = 4 * table.span, table.shift - 2
    table.slots = <uint32_t*>allocate_aligned(table.span * sizeof(uint32_t))
    if table.slots == NULL:
        return -1
    while cleared < table.span:
        if cleared and cancelled():
            return -1
        memset(table.slots + cleared, 0, min(table.span, <uint64_t>POLL_STEP) * sizeof(uint32_t))
        cleared += POLL_STEP
    for code in range(1, table.size):
        if code % POLL_STEP == 0 and cancelled():
            return -1
        prefetch(table.slots + (level_hash(table, min(code + AHEAD, table.size - 1)) >> table.shift))
        hashed = level_hash(table, code)
        place = hashed >> table.shift
        while table.slots[place]:
            place = (place + 1) & (table.span - 1)
        table.slots[place] = slot_of(table, hashed, code)
    return 0


cdef bint grow(void** cells, size_t used, size_t room) noexcept nogil:
    """As realloc, but in huge pages. New memory starts with the zeros of code 0's key."""
    cdef void* grown = allocate_aligned(room)
    if grown == NULL:
        return False
    memset(grown, 0, 16)
    if cells[0]:
        memcpy(grown, cells[0], used)
    free(cells[0])
    cells[0] = grown
    return True


cdef bint keep_long_text(Lookup* table, const char* start, int64_t length) noexcept nogil:
    cdef int64_t needed = table.long_bytes + 8 + length
    if needed + 32 > table.long_room:
        table.long_room = 3 * needed + 1024
        if not grow(<void**>&table.long_texts, table.long_bytes, table.long_room):
            return False
    memcpy(table.long_texts + table.long_bytes, &length, 8)
    memcpy(table.long_texts + table.long_bytes + 8, start, length)
    table.words[2 * table.size + 1], table.long_bytes = LONG_TEXT + table.long_bytes, needed
    return True


cdef inline int32_t added_code(Lookup* table, Keys keys, int64_t i, int64_t row) noexcept nogil:
    """The key's code, new or not; or -1 if there is no room for it."""
    cdef uint64_t head = keys.heads[i], tail = keys.tails[i] if keys.tails else 0, hashed = 0, place
    cdef int64_t code = table.size, width = 16 if keys.tails else 8
    if table.direct:
        place = min(head - table.base, table.span)
        if table.direct[place]:
            return table.direct[place]
    else:
        hashed = hash_of(head, min(tail, LONG_TEXT))
        place = find_slot(table, hashed, keys, i, keys.tails != NULL)
        if table.slots[place]:
            return table.slots[place] & (table.span - 1)
    if code >= table.room:
        table.room = 4 * table.room + 64
        if not grow(<void**>&table.words, code * width, table.room * width):
            return -1
    if keys.tails:
        table.words[2 * code], table.words[2 * code + 1] = head, tail
        if tail >= LONG_TEXT and not keep_long_text(table, keys.starts[i], tail - LONG_TEXT):
            return -1
    else:
        table.words[code] = head
        table.lowest = <int64_t>head if code == 1 else min(table.lowest, <int64_t>head)
        table.highest = <int64_t>head if code == 1 else max(table.highest, <int64_t>head)
    table.size, table.newest_row = code + 1, row
    if place == table.span if table.direct else is_crowded(table):
        return -1 if rebuild(table) else code
    if table.direct:
        table.direct[place] = code
    else:
        table.slots[place] = slot_of(table, hashed, code)
    return code


cdef int add_keys(Lookup* table, Keys keys, const int32_t* rows, int64_t count, int64_t first_row,
                  int64_t reserved, int32_t* codes) noexcept nogil:
    """Codes the keys of some rows of a block, after `reserved` other codes. Returns -1 if it fails."""
    cdef int64_t i, k, code
    for k in range(count if table.size > CACHED_KEYS else 0):
        i = rows[k]
        if table.direct:
            prefetch(table.direct + min(keys.heads[i] - table.base, table.span))
        else:
            prefetch(table.slots + (hash_of(keys.heads[i], min(keys.tails[i], LONG_TEXT) if keys.tails else 0)
                                    >> table.shift))
    for k in range(count):
        code = added_code(table, keys, rows[k], first_row + rows[k])
        if code < 0 or code + reserved >= INT32_MAX:
            return -1
        codes[rows[k]] = code + reserved
    return 0
