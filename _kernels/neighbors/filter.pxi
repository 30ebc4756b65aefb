# One filter's pass over a shard of the rows, for a block of queries.

cdef enum:
    CHUNK_ROWS = 512  # rows screened between two looks at the survivors
    CHUNK_VECTORS = 128
    CHUNK_BYTES = 1 << 18
    COPY_SLOTS = 256

cdef struct Screen:
    float sums[6][CHUNK_ROWS]
    int32_t passed[6][CHUNK_VECTORS]  # for each vector of sums, the bits of the lanes that survive
    float reach[6]
    float floor[6]

cdef struct Copies:
    int64_t count[COPY_SLOTS]
    int64_t since[COPY_SLOTS]

cdef struct Filter:
    Shard* shard
    Precision precision
    int64_t steps, row_bytes, panel_bytes, chunk_rows, longest_list, capacity
    float stretch
    Screen* screen
    Shortlist* shortlists
    Code* coded
    char* codes
    char* lists
    double* spare
    char* chunk      # panels coded on the way, unless the index has them
    Copies* copies
    double* copied   # the point of each of its slots
    double* members  # the points of one panel of a crowd


cdef inline int64_t list_capacity(int64_t k) noexcept nogil:
    return round_up(4 * k + 768 + CHUNK_ROWS + 2 * LANES32, 16)


cdef int64_t lay_out(Filter* f, Shard* shard, char* memory) noexcept nogil:
    """Shares out the working memory, and returns its size."""
    cdef int64_t columns = shard.search.index.space.columns
    cdef size_t start = <size_t>memory
    cdef int64_t slots = round_up(shard.pending_count, TILE_ROWS)
    f.shard, f.precision = shard, shard.precision
    f.steps, f.panel_bytes = steps_of(f.precision, columns), panel_bytes(f.precision, columns)
    # An odd number of cache lines keeps a tile's rows in different cache sets.
    f.row_bytes = (ceil_div(code_bytes(f.precision, round_up(columns, LANES32)), 64) | 1) * 64
    f.chunk_rows = min(max(<int64_t>CHUNK_BYTES // f.panel_bytes, 1) * PANEL_ROWS, <int64_t>CHUNK_ROWS)
    f.longest_list, f.capacity = 2 * shard.search.k + 512, list_capacity(shard.search.k)
    f.stretch = stretch_of(f.precision, columns)
    f.screen = <Screen*>take(&memory, sizeof(Screen))
    f.shortlists = <Shortlist*>take(&memory, slots * sizeof(Shortlist))
    f.coded = <Code*>take(&memory, slots * sizeof(Code))
    f.codes = <char*>take(&memory, slots * f.row_bytes)
    f.spare = <double*>take(&memory, packing_bytes(columns))
    f.lists = <char*>take(&memory, shard.pending_count * 12 * f.capacity)
    if shard.members:
        f.members = <double*>take(&memory, PANEL_ROWS * columns * 8)
    if f.precision != BYTES or shard.members or not shard.search.index.panels:
        f.chunk = <char*>take(&memory, f.chunk_rows // PANEL_ROWS * f.panel_bytes)
    if f.precision == DOUBLES:
        f.copies = <Copies*>take(&memory, sizeof(Copies))
        f.copied = <double*>take(&memory, COPY_SLOTS * columns * 8)
    return round_up(<size_t>memory - start, 64)


cdef inline void screen_row(int i, Metric metric, const f32v* sums, Panel panel, Screen* screen,
                            int64_t p) noexcept nogil:
    """A row survives if its sum is within that of the query's reach plus its own error."""
    cdef f32v total, reach, query_reach = splat32(screen.reach[i]), floor = splat32(screen.floor[i])
    cdef int v
    for v in range(TILE_VECTORS):
        total, reach = sums[i * TILE_VECTORS + v], load32(panel.errors + v * LANES32) + query_reach
        store32(&screen.sums[i][p * PANEL_ROWS + v * LANES32], total)
        total = total - reach if metric == MANHATTAN else mul_add32(-reach, reach, total)
        screen.passed[i][p * TILE_VECTORS + v] = bits32(less_equal32(total, floor))


cdef inline void screen_chunk(int rows, Precision precision, Metric metric, const Filter* f, int64_t first,
                              const char* chunk, int64_t panels) noexcept nogil:
    cdef f32v sums[LARGEST_TILE]
    cdef Screen* screen = f.screen
    cdef const char* codes = f.codes + first * f.row_bytes
    cdef const Code* coded = f.coded + first
    cdef int64_t row_bytes = f.row_bytes, steps = f.steps, stride = f.panel_bytes, p
    cdef Panel panel
    for p in range(panels):
        panel = panel_at(chunk + p * stride)
        tile(rows, precision, metric, codes, row_bytes, coded, panel, steps, sums)
        # Written out, since the compiler would not unroll this much, and the sums would go through memory.
        screen_row(0, metric, sums, panel, screen, p)
        if rows > 1:
            screen_row(1, metric, sums, panel, screen, p)
            screen_row(2, metric, sums, panel, screen, p)
            screen_row(3, metric, sums, panel, screen, p)
        if rows > 4:
            screen_row(4, metric, sums, panel, screen, p)
            screen_row(5, metric, sums, panel, screen, p)


cdef int64_t screen_group(const Filter* f, int64_t first, int64_t left, const char* chunk,
                          int64_t panels) noexcept nogil:
    """Screens a chunk for the next few of `left` queries, and returns how many."""
    cdef bint manhattan = f.shard.search.index.space.metric == MANHATTAN
    cdef int64_t count = 1 if f.precision == BYTES and left < 3 else min(left, <int64_t>TILE_ROWS), i
    cdef float stretched = 1 + f.stretch
    for i in range(count):
        f.screen.reach[i] = (f.shortlists[first + i].threshold + f.coded[first + i].error) * stretched
        f.screen.floor[i] = -f.coded[first + i].norm
    if f.precision == BYTES:
        if count == 1:
            screen_chunk(1, BYTES, EUCLIDEAN, f, first, chunk, panels)
        else:
            screen_chunk(TILE_ROWS, BYTES, EUCLIDEAN, f, first, chunk, panels)
    elif f.precision == SINGLES:
        if manhattan:
            screen_chunk(TILE_ROWS, SINGLES, MANHATTAN, f, first, chunk, panels)
        else:
            screen_chunk(TILE_ROWS, SINGLES, EUCLIDEAN, f, first, chunk, panels)
    elif manhattan:
        screen_chunk(TILE_ROWS, DOUBLES, MANHATTAN, f, first, chunk, panels)
    else:
        screen_chunk(TILE_ROWS, DOUBLES, EUCLIDEAN, f, first, chunk, panels)
    return count


cdef inline uint64_t surviving_vectors(const int32_t* passed, int64_t vectors) noexcept nogil:
    cdef uint64_t found = 0
    cdef int64_t v = 0
    while v < vectors:
        found |= <uint64_t>bits32(less32(splat32(0), int_to_float(load_int(passed + v)))) << v
        v += LANES32
    return found & (UINT64_MAX >> (64 - vectors))


cdef inline void list_survivors(const Filter* f, int64_t query, int64_t place, const char* chunk,
                                int64_t panels, int64_t first_row) noexcept nogil:
    cdef Metric metric = f.shard.search.index.space.metric
    cdef Shortlist* shortlist = f.shortlists + query
    cdef Code coded = f.coded[query]
    cdef int64_t vectors = panels * TILE_VECTORS, start = 0, v, offset
    cdef uint64_t found
    cdef f32v sums, errors, norms
    cdef Panel panel
    while start < vectors:
        found = surviving_vectors(&f.screen.passed[place][start], min(vectors - start, 64))
        while found:
            v = start + lowest_bit(found)
            found &= found - 1
            panel = panel_at(chunk + <uint64_t>v // TILE_VECTORS * f.panel_bytes)
            offset = <uint64_t>v % TILE_VECTORS * LANES32
            sums = load32(&f.screen.sums[place][v * LANES32]) + coded.norm
            errors = load32(panel.errors + offset) + coded.error
            norms = load32(panel.norms + offset) + coded.norm
            shortlist.count = keep_rows(
                shortlist, shortlist.count, lower_bounds(metric, sums, errors, f.stretch),
                upper_bounds(metric, sums, norms, errors, f.stretch),
                load_int(LANE_NUMBERS) + <int32_t>(first_row + v * LANES32), f.screen.passed[place][v])
        start += 64


cdef int32_t[16] LANE_NUMBERS = [0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15]


cdef bint still_pays(const Filter* f, int64_t query, int64_t rows_seen, bint last) noexcept nogil:
    """Shortens a query's list. False if measuring its survivors would cost more than the next filter."""
    cdef Shard* shard = f.shard
    cdef Shortlist* shortlist = f.shortlists + query
    cdef int64_t k = shard.search.k, columns = shard.search.index.space.columns
    trim(shortlist, k, f.coded[query].largest < FRAME_REACH)
    cdef int64_t doubtful = shortlist.measured + (shortlist.count - k if k else 0)
    if f.precision != DOUBLES and doubtful > 3 * k + 448 + rows_seen * (2 + columns) // (800 + 8 * columns):
        return False
    if last or shortlist.count > f.longest_list:
        settle(shard, shortlist, f.spare)
    shortlist.trim_at = shortlist.count + max(shortlist.count // 2, k, 24)
    return True


cdef void drop_surplus_copies(const Filter* f, Panel panel, int64_t first, int64_t count) noexcept nogil:
    """A row with k equal rows before it is in no answer. This finds the rows that have many copies."""
    cdef const Index* index = f.shard.search.index
    cdef int64_t columns = index.space.columns, i, j, slot
    cdef const uint64_t* words
    cdef uint64_t digest
    for i in range(count):
        words = <const uint64_t*>load_points(&index.space, index.rows, row_of(f.shard, first + i), 1, f.spare)
        digest = 0
        for j in range(columns):
            digest += (words[j] ^ words[j] >> 41) * <uint64_t>((2 * j + 1) * (j * j + j + 1))
        slot = digest * 0x9E3779B97F4A7C15ULL >> 56
        if f.copies.count[slot] and memcmp(words, f.copied + slot * columns, 8 * columns) == 0:
            f.copies.count[slot] += 1
            if f.copies.count[slot] > f.shard.search.k:
                panel.errors[i] = NAN
        elif f.copies.count[slot] * COPY_SLOTS <= first + i - f.copies.since[slot]:
            memcpy(f.copied + slot * columns, words, 8 * columns)
            f.copies.count[slot], f.copies.since[slot] = 1, first + i


cdef void pack_members(const Filter* f, int64_t first, int64_t count, char* panel) noexcept nogil:
    cdef const Shard* shard = f.shard
    cdef int64_t columns = shard.space.columns, i
    for i in range(count):
        prefetch_row(shard.search.index.rows, row_of(shard, min(first + i + 6, shard.rows - 1)))
        memcpy(f.members + i * columns,
               load_points(shard.space, shard.search.index.rows, row_of(shard, first + i), 1, f.spare),
               8 * columns)
    pack_panel(shard.space, f.precision, f.members, count, panel, f.spare)


cdef const char* chunk_at(const Filter* f, int64_t first, int64_t rows) noexcept nogil:
    cdef const Index* index = f.shard.search.index
    cdef int64_t p, row, count
    if f.precision == BYTES and index.panels and not f.shard.members:
        return index.panels + (f.shard.first_row + first) // PANEL_ROWS * f.panel_bytes
    for p in range(ceil_div(rows, PANEL_ROWS)):
        row, count = first + p * PANEL_ROWS, min(rows - p * PANEL_ROWS, <int64_t>PANEL_ROWS)
        if f.shard.members:
            pack_members(f, row, count, f.chunk + p * f.panel_bytes)
        else:
            pack_rows(&index.space, f.precision, index.rows, f.shard.first_row + row, count,
                      f.chunk + p * f.panel_bytes, f.spare)
        # Scaling down may make unequal rows look equal, but only within sums that are measured again.
        if f.precision == DOUBLES and f.shard.search.k:
            drop_surplus_copies(f, panel_at(f.chunk + p * f.panel_bytes), row, count)
    return f.chunk


cdef void open_lists(const Filter* f) noexcept nogil:
    cdef Shard* shard = f.shard
    cdef const Space* space = shard.space
    cdef int64_t slots = round_up(shard.pending_count, TILE_ROWS), q, slot
    cdef float* memory
    memset(f.coded, 0, slots * sizeof(Code))
    memset(f.codes, 0, slots * f.row_bytes)
    memset(f.screen.reach, 0, sizeof(f.screen.reach) + sizeof(f.screen.floor))
    if f.precision == DOUBLES:
        memset(f.copies, 0, sizeof(Copies))
    for q in range(shard.pending_count):
        slot, memory = shard.pending[q], <float*>f.lists + 3 * q * f.capacity
        f.coded[q] = encode(space, f.precision,
                            load_points(space, shard.search.queries, shard.first_query + slot, 1, f.spare),
                            f.codes + q * f.row_bytes, <char*>f.spare + padded_bytes(space.columns))
        f.shortlists[q] = Shortlist(memory, memory + f.capacity, <int32_t*>memory + 2 * f.capacity, 0,
                                    max(shard.search.k, 1), 0, frame_distance(space, shard.bests[slot].limit),
                                    slot)


cdef void run_filter(void* context, int64_t _, void* scratch) noexcept nogil:
    """Finishes the pending queries that it can, and leaves the others pending."""
    cdef Shard* shard = <Shard*>context
    cdef Filter f
    lay_out(&f, shard, <char*>scratch)
    open_lists(&f)
    cdef int64_t active = shard.pending_count, chunks = ceil_div(shard.rows, f.chunk_rows), seen = 0, c
    cdef int64_t first, rows, panels, q, group, i, number = 0, slot
    # Only the search for copies needs row order.
    cdef int64_t stride = 1 if f.precision == DOUBLES else golden_stride(chunks)
    cdef const char* chunk
    cdef bint any_left
    shard.pending_count = 0
    for c in range(chunks):
        first, number = number * f.chunk_rows, (number + stride) % chunks
        rows = min(f.chunk_rows, shard.rows - first)
        chunk, panels, seen = chunk_at(&f, first, rows), ceil_div(rows, PANEL_ROWS), seen + rows
        q, any_left = 0, False
        while q < active:
            group = screen_group(&f, q, active - q, chunk, panels)
            for i in range(q, q + group):
                list_survivors(&f, i, i - q, chunk, panels, first)
                if f.shortlists[i].count >= f.shortlists[i].trim_at or c == chunks - 1:
                    if not still_pays(&f, i, seen, c == chunks - 1):
                        f.shortlists[i].count, any_left = -1, True
            q += group
        for q in range(active - 1 if any_left else -1, -1, -1):
            if f.shortlists[q].count < 0:
                slot = f.shortlists[q].slot
                restart(shard.bests + slot, shard.bests[slot].limit)
                shard.pending[shard.pending_count] = slot
                shard.pending_count += 1
                active -= 1
                f.shortlists[q], f.coded[q] = f.shortlists[active], f.coded[active]
                memmove(f.codes + q * f.row_bytes, f.codes + active * f.row_bytes, f.row_bytes)
        if active == 0 or (c % 4 == 3 and cancelled()):
            return
