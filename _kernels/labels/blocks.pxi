# The codes of one block of rows.

cdef enum:
    PAIRS_AT_ONCE = 64
    SKIPPED_AT_ONCE = 32
    SAMPLED_RUNS = 64
    SAMPLED_ROWS = 16

cdef struct Coder:
    Lookup table
    int64_t reserved  # codes 1 to this stand for the keys from `lowest` on; the table's codes follow
    uint64_t lowest
    Storage storage
    const Piece* pieces
    int64_t piece_count
    Coder* left      # of a pair, whose key is left << shift | right
    Coder* right
    int shift


cdef inline int64_t code_count(const Coder* coder) noexcept nogil:
    return coder.reserved + coder.table.size


cdef void reserve_range(Coder* coder, int64_t rows, uint64_t limit) noexcept nogil:
    """Reserves a little more than the range of a sample, unless that is `limit` or more."""
    cdef uint64_t buffer[SAMPLED_ROWS]
    cdef int64_t lowest = INT64_MAX, highest = -INT64_MAX, run, row, first, count, i
    cdef const Piece* piece
    cdef const uint64_t* keys
    cdef int64_t runs = min(rows // SAMPLED_ROWS + 2, <int64_t>SAMPLED_RUNS)
    for run in range(runs):
        row = max(rows - SAMPLED_ROWS, 0) * run // (runs - 1)
        piece = piece_at(coder.pieces, coder.piece_count, row)
        if piece.data == NULL:
            continue
        first, count = piece.offset + row - piece.first_row, min(piece[1].first_row - row, SAMPLED_ROWS)
        keys = number_keys(coder.storage, piece, first, count, buffer)
        for i in range(count):
            if piece.valid == NULL or bit_at(piece.valid, first + i):
                lowest, highest = min(lowest, <int64_t>keys[i]), max(highest, <int64_t>keys[i])
    cdef uint64_t extent = <uint64_t>highest - <uint64_t>lowest, margin = extent // 64
    if lowest <= highest and extent < limit:
        coder.lowest, coder.reserved = <uint64_t>lowest - margin, extent + 1 + 2 * margin


cdef inline int32_t unreserved_code(const Coder* coder, uint64_t key) noexcept nogil:
    cdef int32_t code = find_number(&coder.table, key)
    return code + coder.reserved if code else 0


cdef bint find_in_range(const Coder* coder, const uint64_t* keys, int64_t count,
                        int32_t* codes) noexcept nogil:
    cdef uint64_t lowest = coder.lowest, last = coder.reserved - 1, outside = 0
    cdef int64_t i
    for i in range(count):
        codes[i] = <int32_t>(keys[i] - lowest) + 1
        outside |= (keys[i] - lowest) | (last - (keys[i] - lowest))
    if outside >> 63 == 0:
        return False
    outside = 0
    for i in range(count):
        if keys[i] - lowest > last:
            codes[i] = unreserved_code(coder, keys[i])
            outside |= codes[i] == 0
    return outside


cdef inline bint pair_in_range(const Coder* coder, const int32_t* left, const int32_t* right, int64_t count,
                               int32_t* codes) noexcept nogil:
    """Gives 0 to the pairs that are not reserved, and says whether one of those has no null."""
    cdef uint32_t height = coder.left.reserved, width = coder.right.reserved, row, column
    cdef int32_t inside, outside = 0
    cdef int64_t i
    for i in range(count):
        row, column = left[i] - 1, right[i] - 1
        inside = -<int32_t>((row < height) & (column < width))
        codes[i] = (row * width + column + 1) & inside
        outside |= ~(inside | <int32_t>row | <int32_t>column)
    return outside < 0


cdef inline const uint64_t* whole_keys(const Coder* coder, int64_t row, int64_t rows,
                                       uint64_t* buffer) noexcept nogil:
    """The keys of rows that lie in one piece, which has no nulls. Otherwise NULL."""
    cdef const Piece* piece = piece_at(coder.pieces, coder.piece_count, row)
    if piece.data == NULL or piece.valid or row + rows > piece[1].first_row:
        return NULL
    return number_keys(coder.storage, piece, piece.offset + row - piece.first_row, rows, buffer)


cdef bint pair_directly(const Coder* coder, int64_t row, int64_t rows, int32_t* codes,
                        Scratch* scratch) noexcept nogil:
    """Codes pairs of two columns in one pass, if all of them are reserved. Says whether they were."""
    cdef uint64_t buffer[BLOCK]
    if coder.left.left or coder.right.left or rows % PAIRS_AT_ONCE:
        return False
    cdef const uint64_t* left = whole_keys(coder.left, row, rows, scratch.keys)
    cdef const uint64_t* right = whole_keys(coder.right, row, rows, buffer) if left else NULL
    if right == NULL:
        return False
    cdef uint64_t top = coder.left.lowest, first = coder.right.lowest, down, across, outside = 0
    cdef uint64_t last_down = coder.left.reserved - 1, last_across = coder.right.reserved - 1
    cdef const uint64_t* also = right if scratch.fetched == coder.left else left
    cdef uint32_t width = coder.right.reserved
    cdef int64_t run, i
    for run in range(rows // PAIRS_AT_ONCE):
        for i in range(PAIRS_AT_ONCE // 8):
            prefetch(right + BLOCK + 8 * i)
            prefetch(also + BLOCK + 8 * i)
        for i in range(PAIRS_AT_ONCE):
            down, across = left[i] - top, right[i] - first
            codes[i] = <uint32_t>down * width + <uint32_t>across + 1
            outside |= down | across | (last_down - down) | (last_across - across)
        left += PAIRS_AT_ONCE
        right += PAIRS_AT_ONCE
        also += PAIRS_AT_ONCE
        codes += PAIRS_AT_ONCE
    return outside >> 63 == 0


cdef bint any_unknown(const Piece* piece, int64_t first, int64_t count, bint suspected,
                      int32_t* codes) noexcept nogil:
    """Gives nulls the code 0. If `suspected`, says whether another row has it."""
    cdef int64_t done = 0, i
    cdef int32_t zeros = 0
    cdef uint64_t nulls
    while done < count:
        nulls = null_bits(piece.valid, first + done, count - done)
        while nulls:
            codes[done + lowest_bit(nulls)] = 0
            zeros -= 1
            nulls &= nulls - 1
        done += WORD_ROWS
    if suspected:
        for i in range(count):
            zeros += codes[i] == 0
    return zeros > 0


cdef inline Keys texts_in(Scratch* scratch) noexcept nogil:
    return Keys(&scratch.keys[0], &scratch.tails[0], &scratch.starts[0])


cdef int add_unknown(Coder* coder, const Piece* piece, int64_t row, int64_t count, int32_t* codes,
                     Scratch* scratch) noexcept nogil:
    cdef int64_t first = piece.offset + row - piece.first_row, unknown = 0, i, k
    cdef Keys keys = texts_in(scratch)
    cdef int32_t* rows = scratch.rows
    cdef int32_t least
    cdef int64_t run
    for run in range(ceil_div(count, SKIPPED_AT_ONCE)):
        least = 1
        for i in range(SKIPPED_AT_ONCE if (run + 1) * SKIPPED_AT_ONCE <= count else 0):
            least = min(least, codes[run * SKIPPED_AT_ONCE + i])
        if least == 0 or (run + 1) * SKIPPED_AT_ONCE > count:
            for i in range(run * SKIPPED_AT_ONCE, min((run + 1) * SKIPPED_AT_ONCE, count)):
                rows[unknown] = i
                unknown += (codes[i] == 0) & (piece.valid == NULL or bit_at(piece.valid, first + i))
    if not coder.table.holds_text:
        keys.tails = NULL
    if 8 * unknown < count:
        for k in range(unknown):
            i = rows[k]
            if keys.tails:
                text_keys(coder.storage, piece, first, i, i + 1, scratch)
            else:
                scratch.keys[i] = number_keys(coder.storage, piece, first + i, 1, scratch.keys + i)[0]
    elif keys.tails:
        text_keys(coder.storage, piece, first, 0, count, scratch)
    else:
        keys.heads = number_keys(coder.storage, piece, first, count, scratch.keys)
    return add_keys(&coder.table, keys, rows, unknown, row, coder.reserved, codes)


cdef bint find_known(const Coder* coder, const Piece* piece, int64_t row, int64_t count, int32_t* codes,
                     Scratch* scratch) noexcept nogil:
    cdef int64_t first = piece.offset + row - piece.first_row, i
    cdef const uint64_t* keys
    cdef bint unknown
    if coder.table.holds_text:
        text_keys(coder.storage, piece, first, 0, count, scratch)
        unknown = find_codes(&coder.table, texts_in(scratch), count, codes)
    else:
        keys = number_keys(coder.storage, piece, first, count, scratch.keys)
        if coder.reserved:
            for i in range(0 if coder == scratch.fetched or keys == scratch.keys else count // 8):
                prefetch(keys + BLOCK + 8 * i)
            unknown = find_in_range(coder, keys, count, codes)
        else:
            unknown = find_codes(&coder.table, Keys(keys, NULL, NULL), count, codes)
    return any_unknown(piece, first, count, unknown, codes) if piece.valid else unknown


cdef int code_column(Coder* coder, int64_t row, int64_t rows, bint adding, int32_t* codes,
                     Scratch* scratch) noexcept nogil:
    cdef const Piece* piece = piece_at(coder.pieces, coder.piece_count, row)
    cdef int64_t stop = row + rows, count
    cdef bint unfinished = False
    while row < stop:
        count = min(stop, piece[1].first_row) - row
        if piece.data == NULL:
            memset(codes, 0, count * sizeof(int32_t))
        elif not adding:
            unfinished |= find_known(coder, piece, row, count, codes, scratch)
        elif add_unknown(coder, piece, row, count, codes, scratch):
            return -1
        row += count
        codes += count
        piece += 1
    return unfinished


cdef int widen_pairs(Coder* coder) noexcept nogil:
    """Makes room in the keys for every code of the right side."""
    cdef int old = coder.shift
    cdef int64_t code, key
    cdef Lookup* table = &coder.table
    while (<int64_t>1 << coder.shift) < code_count(coder.right):
        coder.shift += 1
    if coder.shift == old:
        return 0
    table.lowest, table.highest = 0, 0
    for code in range(1, table.size):
        key = table.words[code]
        key = key >> old << coder.shift | key & ((<int64_t>1 << old) - 1)
        table.words[code], table.highest = key, max(table.highest, key)
    return rebuild(table)


cdef int code_pairs(Coder* coder, int64_t row, int64_t rows, bint adding, int32_t* codes,
                    Scratch* scratch) noexcept nogil:
    cdef int32_t left[BLOCK]
    cdef int32_t right[BLOCK]
    cdef uint64_t* keys = scratch.keys
    cdef int32_t unknown = 0
    cdef int64_t i
    cdef int left_unfinished = code_block(coder.left, row, rows, False, left, scratch)
    cdef int right_unfinished = code_block(coder.right, row, rows, False, right, scratch)
    if adding and ((left_unfinished and code_block(coder.left, row, rows, True, left, scratch))
                   or (right_unfinished and code_block(coder.right, row, rows, True, right, scratch))
                   or widen_pairs(coder)):
        return -1
    if coder.reserved and not adding and not pair_in_range(coder, left, right, rows, codes):
        return left_unfinished | right_unfinished
    cdef int shift = coder.shift
    for i in range(rows):
        keys[i] = <uint64_t><uint32_t>left[i] << shift | <uint32_t>right[i]
    if adding:
        for i in range(rows):
            scratch.rows[unknown] = i
            unknown += (codes[i] == 0) & (left[i] != 0) & (right[i] != 0)
        return add_keys(&coder.table, Keys(keys, NULL, NULL), scratch.rows, unknown, row, coder.reserved,
                        codes)
    if coder.reserved:
        for i in range(rows):
            if codes[i] == 0 and left[i] and right[i]:
                codes[i] = unreserved_code(coder, keys[i])
                unknown |= codes[i] == 0
    elif find_codes(&coder.table, Keys(keys, NULL, NULL), rows, codes):
        for i in range(rows):
            unknown |= (codes[i] == 0) & (left[i] != 0) & (right[i] != 0)
    return left_unfinished | right_unfinished | unknown


cdef int code_block(Coder* coder, int64_t row, int64_t rows, bint adding, int32_t* codes,
                    Scratch* scratch) noexcept nogil:
    """Looks rows up, and returns 1 if some are new. `adding` then codes those, and returns -1 if it fails."""
    if coder.storage.form == PAIR:
        if coder.reserved and not adding and pair_directly(coder, row, rows, codes, scratch):
            return 0
        return code_pairs(coder, row, rows, adding, codes, scratch)
    return code_column(coder, row, rows, adding, codes, scratch)
