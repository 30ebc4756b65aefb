# The table from 64-bit keys to codes. Codes count up from 1 in order of arrival; 0 is "not there".
# Keys that lie close together index an array. Others are hashed, with linear probing.

cdef extern from *:
    const uint64_t GOLDEN "0x9E3779B97F4A7C15ULL"
    const uint64_t LONG_TEXT "0xFF00000000000000ULL"

cdef enum:
    POLL_STEP = 1 << 16
    WIDEST_SPARSE_RANGE = 1 << 20
    CACHED_KEYS = 1 << 13
    AHEAD = 32

cdef struct Text:
    const char* start
    int64_t length

cdef struct Slot:
    uint64_t key
    int64_t code

cdef struct Level:
    uint64_t key
    int64_t first_row

cdef struct Lookup:
    Level* levels          # by code
    Text* texts            # by code, for text alone: a long text's key is only a hash
    int64_t size, room     # codes in use, 0 included, and allocated
    int64_t lowest, highest
    uint64_t range_limit   # up to this range an array is used, however few keys there are
    bint holds_text
    int32_t* direct        # if not NULL, the code of key base + i for i below span, and then a 0
    uint64_t base, span
    Slot* slots            # otherwise; span of them, a power of two
    int shift


cdef inline uint64_t word_at(const char* start) noexcept nogil:
    cdef uint64_t word
    memcpy(&word, start, 8)
    return word


cdef inline uint64_t inner_word(Text text, int64_t offset) noexcept nogil:
    """The word there, or else the last one: so lengths from 8 to 32 take no branch."""
    cdef int64_t spare = text.length - 8 - offset
    return word_at(text.start + offset + (spare & spare >> 63))


cdef inline uint64_t stir(uint64_t word) noexcept nogil:
    return (word ^ word >> 29) * GOLDEN


cdef inline uint64_t text_key(Text text, bint padded) noexcept nogil:
    """Up to 7 bytes and their length are their own key. `padded` says that 8 bytes can be read."""
    cdef uint64_t key = 0
    cdef int64_t i
    if text.length < 8:
        if padded:
            key = word_at(text.start) & ((<uint64_t>1 << 8 * text.length) - 1)
        elif text.length:
            memcpy(&key, text.start, text.length)
        return key | <uint64_t>text.length << 56
    key = stir(stir(text.length) ^ word_at(text.start)) ^ inner_word(text, 8)
    key = stir(key) ^ inner_word(text, 16)
    for i in range(24, text.length - 8, 8):
        key = stir(stir(key)) ^ word_at(text.start + i)
    return stir(stir(stir(key) ^ word_at(text.start + text.length - 8))) >> 8 | LONG_TEXT


cdef inline bint same_long_text(Text one, Text other) noexcept nogil:
    cdef uint64_t difference = 0
    cdef int64_t i
    if one.length != other.length:
        return False
    for i in range(3):
        difference |= inner_word(one, 8 * i) ^ inner_word(other, 8 * i)
    for i in range(24, one.length - 8, 8):
        difference |= word_at(one.start + i) ^ word_at(other.start + i)
    return not (difference | word_at(one.start + one.length - 8) ^ word_at(other.start + one.length - 8))


cdef inline Slot* home_slot(const Lookup* table, uint64_t key) noexcept nogil:
    return table.slots + (stir(key * GOLDEN) >> table.shift)


cdef inline Slot* find_slot(const Lookup* table, uint64_t key, const Text* text) noexcept nogil:
    """The slot of a key, or the empty one where it belongs."""
    cdef Slot* slot = home_slot(table, key)
    while slot.code and not (slot.key == key and (
            text == NULL or key < LONG_TEXT or same_long_text(text[0], table.texts[slot.code]))):
        slot = slot + 1 if slot + 1 < table.slots + table.span else table.slots
    return slot


cdef int64_t find_codes(const Lookup* shared, const uint64_t* keys, const Text* texts, int64_t count,
                        int32_t* codes) noexcept nogil:
    """Returns a number that is 0 only if every key was found."""
    cdef Lookup table = shared[0]
    cdef int64_t i
    cdef int32_t unknown = 0
    cdef bint is_large = table.size > CACHED_KEYS
    if table.direct:
        for i in range(0, count - 7, 8):
            prefetch(keys + i + 256)
            find_direct(&table, keys + i, 8, codes + i)
        find_direct(&table, keys + (count & ~7), count & 7, codes + (count & ~7))
    elif texts and not is_large:
        for i in range(count):
            codes[i] = find_slot(&table, keys[i], texts + i).code
    else:
        for i in range(min(count, <int64_t>AHEAD) if is_large else 0):
            prefetch(home_slot(&table, keys[i]))
        for i in range(count):
            if is_large and i + AHEAD < count:
                prefetch(home_slot(&table, keys[i + AHEAD]))
            codes[i] = find_slot(&table, keys[i], NULL).code
        if texts:
            confirm_texts(&table, keys, texts, count, codes)
    for i in range(count):
        unknown |= codes[i] - 1
    return unknown < 0


cdef inline void confirm_texts(const Lookup* table, const uint64_t* keys, const Text* texts, int64_t count,
                               int32_t* codes) noexcept nogil:
    """Corrects codes that were found by their hash alone. Each pass fetches what the next one reads."""
    cdef int64_t i
    for i in range(count):
        prefetch(table.texts + codes[i])
    for i in range(count):
        prefetch(table.texts[codes[i]].start)
        # Code 0 has no text, and a null pointer takes no offset.
        prefetch(<void*>(<size_t>table.texts[codes[i]].start + table.texts[codes[i]].length - 1))
    for i in range(count):
        if codes[i] and keys[i] >= LONG_TEXT and not same_long_text(texts[i], table.texts[codes[i]]):
            codes[i] = find_slot(table, keys[i], texts + i).code


cdef inline void find_direct(const Lookup* table, const uint64_t* keys, int64_t count,
                             int32_t* codes) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        codes[i] = table.direct[min(keys[i] - table.base, table.span)]


cdef int rebuild(Lookup* table) noexcept nogil:
    """Chooses the array or the hash table, with room to grow, and fills it.

    Returns -1 without memory or on Ctrl-C, and the table can then only be freed.
    """
    cdef uint64_t extent = <uint64_t>table.highest - <uint64_t>table.lowest, cleared = 0
    cdef int64_t code
    cdef Slot* slot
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
            table.direct[table.levels[code].key - table.base] = code
        return 0
    table.span, table.shift = 256, 56
    while is_crowded(table):
        table.span, table.shift = 4 * table.span, table.shift - 2
    table.slots = <Slot*>allocate_aligned(table.span * sizeof(Slot))
    if table.slots == NULL:
        return -1
    while cleared < table.span:
        if cleared and cancelled():
            return -1
        memset(table.slots + cleared, 0, min(table.span, <uint64_t>POLL_STEP) * sizeof(Slot))
        cleared += POLL_STEP
    for code in range(1, table.size):
        if code % POLL_STEP == 0 and cancelled():
            return -1
        if code + AHEAD < table.size:
            prefetch(home_slot(table, table.levels[code + AHEAD].key))
        slot = find_slot(table, table.levels[code].key, table.texts + code if table.holds_text else NULL)
        slot[0] = Slot(table.levels[code].key, code)
    return 0


cdef inline bint is_crowded(const Lookup* table) noexcept nogil:
    # While the table is in cache, what costs is the mispredicted branch of a second probe.
    cdef uint64_t slots_a_key = 16 if table.span < 1 << 16 else 4 if table.span < 1 << 20 else 2
    return table.size * slots_a_key > table.span


cdef bint grow(void** cells, int64_t used, int64_t room, size_t width) noexcept nogil:
    """As realloc, but in huge pages. The first cell, which no code has, is zeros."""
    cdef void* grown = allocate_aligned(room * width)
    if grown == NULL:
        return False
    if cells[0]:
        memcpy(grown, cells[0], used * width)
    memset(grown, 0, width)
    free(cells[0])
    cells[0] = grown
    return True


cdef int32_t add_level(Lookup* table, uint64_t key, const Text* text, int64_t row) noexcept nogil:
    cdef int64_t code = table.size, room = 4 * table.room + 64
    if code >= table.room:
        if not grow(<void**>&table.levels, code, room, sizeof(Level)):
            return -1
        if text and not grow(<void**>&table.texts, code, room, sizeof(Text)):
            return -1
        table.room = room
    table.levels[code] = Level(key, row)
    if text:
        table.texts[code] = text[0]
    table.lowest = <int64_t>key if code == 1 else min(table.lowest, <int64_t>key)
    table.highest = <int64_t>key if code == 1 else max(table.highest, <int64_t>key)
    table.size += 1
    if key - table.base >= table.span if table.direct else is_crowded(table):
        return -1 if rebuild(table) else code
    if table.direct:
        table.direct[key - table.base] = code
    else:
        find_slot(table, key, text)[0] = Slot(key, code)
    return code


cdef inline int32_t find_code(const Lookup* table, uint64_t key, const Text* text) noexcept nogil:
    if table.direct:
        return table.direct[min(key - table.base, table.span)]
    return find_slot(table, key, text).code


cdef inline void prefetch_code(const Lookup* table, uint64_t key) noexcept nogil:
    if table.direct:
        prefetch(table.direct + min(key - table.base, table.span))
    else:
        prefetch(home_slot(table, key))
