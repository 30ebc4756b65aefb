# Ranks without a sort. Values are dealt to their bins in order of arrival, each bin is ranked by itself,
# and the ranks are collected by retracing the deal. No index travels with a value.

cdef enum:
    FEW_VALUES = 32
    LIGHT_BIN = 8
    CACHED_VALUES = 1 << 15
    WIDE_BIN = 4096
    MOST_WIDE_BINS = 1024

# A value's rank is its place in a stable sort, less `earlier` for each equal value before it, plus
# `later` for each one after it. Dense ranks are the lowest places, renumbered.
cdef struct Rule:
    double earlier, later
    bint dense
    bint out_of_memory, saw_missing

# `out` may be `values`. `below` values, elsewhere, are less than all of these.
cdef struct Series:
    const double* values
    double* out
    int64_t count, below
    Rule* rule

# A series too long for the cache, shared out in chunks.
cdef struct Deal:
    Series series
    Bins bins
    int64_t chunk_values
    double* dealt
    uint16_t* numbers
    int64_t* starts  # chunks x (bins + 1): where each chunk's values of each bin are dealt
    double* groups   # for dense ranks: the distinct values in each bin, and then in those before it


cdef void* room_for(int64_t size, Rule* rule) noexcept nogil:
    cdef void* memory = allocate_aligned(size)
    if memory == NULL:
        rule.out_of_memory = True
    return memory


cdef void pass_on(const Rule* inner, Rule* outer) noexcept nogil:
    """Threads share the outer rule, so its flags are only ever set."""
    if inner.out_of_memory:
        outer.out_of_memory = True
    if inner.saw_missing:
        outer.saw_missing = True


cdef void fill_with_nan(double* out, int64_t count) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        out[i] = NAN


cdef void rank_nearby(Series s, int64_t reach) noexcept nogil:
    """For values that are in strict order with all beyond `reach` places. NaN pads them that far."""
    cdef f64v x, other, ranks, earlier, later, one = splat(1)
    cdef int64_t i = 0, step
    while i < s.count:
        x, ranks = load(s.values + i), lane_numbers() + <double>(s.below + i + 1)
        earlier = later = splat(0)
        for step in range(1, reach + 1):
            other = load(s.values + i - step)
            ranks = select(less(x, other), ranks - one, ranks)
            earlier = select(equal(x, other), earlier + one, earlier)
            other = load(s.values + i + step)
            ranks = select(less(other, x), ranks + one, ranks)
            later = select(equal(x, other), later + one, later)
        store_first(s.out + i, ranks - earlier * s.rule.earlier + later * s.rule.later, s.count - i)
        i += LANES


cdef void rank_few(Series s) noexcept nogil:
    cdef double padded[3 * FEW_VALUES + LANES]
    cdef int64_t present = 0, i
    cdef double ranks[FEW_VALUES]
    fill_with_nan(padded, 3 * FEW_VALUES + LANES)
    for i in range(s.count):
        padded[FEW_VALUES + present] = s.values[i]
        present += s.values[i] == s.values[i]
    rank_nearby(Series(&padded[FEW_VALUES], &ranks[0], present, s.below, s.rule), present - 1)
    present = 0
    for i in range(s.count):
        if s.values[i] == s.values[i]:
            s.out[i] = ranks[present]
            present += 1
        else:
            s.out[i], s.rule.saw_missing = NAN, True


cdef void rank_in_cache(Series s) noexcept nogil:
    """With a bin for each value, the deal nearly sorts them."""
    cdef Bins bins
    choose_bins(&bins, s.values, s.count, s.count)
    cdef int64_t padded = s.count + 4 * LIGHT_BIN, i, heavy_bins = 0, first
    cdef double* ranks = <double*>room_for(24 * padded, s.rule)
    if ranks == NULL:
        return
    cdef double* dealt = ranks + padded + <int>LIGHT_BIN
    cdef uint32_t* ends = <uint32_t*>(ranks + 2 * padded)
    cdef uint16_t* places = <uint16_t*>(ends + padded)
    cdef uint16_t* heavy = places + padded
    cdef uint32_t present = 0, size, place
    memset(ends, 0, padded * sizeof(uint32_t))
    classify(&bins, s.values, s.count, places, ends)
    for i in range(bins.count):
        size, ends[i] = ends[i], present
        present += size
        if size > LIGHT_BIN:
            heavy[heavy_bins] = i
            heavy_bins += 1
    ends[bins.count] = present
    if present < s.count:
        s.rule.saw_missing = True
    for i in range(s.count):
        place = ends[places[i]]
        ends[places[i]] = place + 1
        dealt[place], places[i] = s.values[i], place
    fill_with_nan(dealt - <int>LIGHT_BIN, LIGHT_BIN)
    fill_with_nan(dealt + s.count, 2 * LIGHT_BIN)
    rank_nearby(Series(dealt, ranks, present, s.below, s.rule), LIGHT_BIN - 1)
    fill_with_nan(ranks + present, s.count - present)
    for i in range(heavy_bins):
        first = ends[heavy[i] - 1] if heavy[i] else 0
        rank_series(Series(dealt + first, ranks + first, ends[heavy[i]] - first, s.below + first, s.rule))
    for i in range(s.count):
        s.out[i] = ranks[places[i]]
    free(ranks)


cdef void size_chunk(void* context, int64_t chunk, void* _) noexcept nogil:
    cdef const Deal* deal = <Deal*>context
    cdef int64_t first = chunk * deal.chunk_values, i
    cdef uint32_t sizes[MOST_WIDE_BINS + 1]
    memset(sizes, 0, sizeof(sizes))
    # Otherwise the first chunk to be dealt would fault in every page, and keep Ctrl-C waiting.
    for i in range(first, min(first + deal.chunk_values, deal.series.count), 512):
        deal.dealt[i] = 0
    classify(&deal.bins, deal.series.values + first, min(deal.chunk_values, deal.series.count - first),
             deal.numbers + first, sizes)
    for i in range(deal.bins.count + 1):
        deal.starts[chunk * (deal.bins.count + 1) + i] = sizes[i]


cdef inline void trace_chunk(const Deal* deal, int64_t chunk, bint collecting, bint dense) noexcept nogil:
    cdef int64_t first = chunk * deal.chunk_values, i
    cdef const uint16_t* numbers = deal.numbers
    cdef Series s = deal.series
    cdef double* heads[MOST_WIDE_BINS + 1]
    cdef double* head
    for i in range(deal.bins.count + 1):
        heads[i] = deal.dealt + deal.starts[chunk * (deal.bins.count + 1) + i]
    for i in range(first, min(first + deal.chunk_values, s.count)):
        head = heads[numbers[i]]
        heads[numbers[i]] = head + 1
        prefetch(head + 8)
        if collecting:
            s.out[i] = head[0] + deal.groups[numbers[i]] if dense else head[0]
        else:
            head[0] = s.values[i]


cdef void deal_chunk(void* context, int64_t chunk, void* _) noexcept nogil:
    trace_chunk(<Deal*>context, chunk, False, False)


cdef void collect_chunk(void* context, int64_t chunk, void* _) noexcept nogil:
    cdef const Deal* deal = <Deal*>context
    if deal.series.rule.dense:
        trace_chunk(deal, chunk, True, True)
    else:
        trace_chunk(deal, chunk, True, False)


cdef void rank_bin(void* context, int64_t number, void* _) noexcept nogil:
    cdef const Deal* deal = <Deal*>context
    cdef int64_t first = deal.starts[number]
    cdef double* values = deal.dealt + first
    cdef Series s = deal.series
    if number == deal.bins.count:
        fill_with_nan(values, s.count - first)
        deal.groups[number] = 0
        if first < s.count:
            s.rule.saw_missing = True
    else:
        deal.groups[number] = rank_series(Series(values, values, deal.starts[number + 1] - first,
                                                 0 if s.rule.dense else s.below + first, s.rule))


cdef int64_t rank_in_chunks(Series s) noexcept nogil:
    cdef Deal deal
    choose_bins(&deal.bins, s.values, s.count, min(s.count // WIDE_BIN, MOST_WIDE_BINS))
    deal.series, deal.chunk_values = s, max(256 * deal.bins.count, 1 << 14)
    cdef int64_t chunks = ceil_div(s.count, deal.chunk_values), width = deal.bins.count + 1
    cdef int64_t number, chunk, total = 0, groups = 0
    cdef int64_t* cell
    deal.dealt = <double*>room_for(10 * s.count + 8 * (chunks + 1) * width, s.rule)
    if deal.dealt == NULL:
        return 0
    deal.groups = deal.dealt + s.count
    deal.starts = <int64_t*>(deal.groups + width)
    deal.numbers = <uint16_t*>(deal.starts + chunks * width)
    nested_for(size_chunk, &deal, chunks, 0)
    if not cancelled():
        for number in range(width):
            for chunk in range(chunks):
                cell = deal.starts + chunk * width + number
                cell[0], total = total, total + cell[0]
        nested_for(deal_chunk, &deal, chunks, 0)
    if not cancelled():
        nested_for(rank_bin, &deal, width, 0)
    if not cancelled():
        for number in range(width):
            deal.groups[number], groups = groups, groups + <int64_t>deal.groups[number]
        nested_for(collect_chunk, &deal, chunks, 0)
    free(deal.dealt)
    return groups


cdef int64_t rank_densely(Series s) noexcept nogil:
    cdef Rule lowest = Rule(1, 0, False, False, False)
    cdef uint16_t* numbers = <uint16_t*>room_for(4 * s.count + 2, s.rule)
    if numbers == NULL:
        return 0
    cdef uint16_t* places = numbers + s.count + 1
    cdef int64_t groups = 0, i
    rank_series(Series(s.values, s.out, s.count, 0, &lowest))
    pass_on(&lowest, s.rule)
    if not lowest.out_of_memory:
        memset(numbers, 0, 2 * s.count + 2)
        for i in range(s.count):
            places[i] = <int>(s.out[i] if s.out[i] > 0 else 0)
        for i in range(s.count):
            numbers[places[i]] = 1
        for i in range(1, s.count + 1):
            groups += numbers[i]
            numbers[i] = groups
        for i in range(s.count):
            if places[i]:
                s.out[i] = numbers[places[i]]
    free(numbers)
    return groups


cdef bint all_equal(const double* values, int64_t count) noexcept nogil:
    cdef int64_t i = 0
    while i + LANES < count:
        if not all_lanes(equal(load(values + i), splat(values[0]))):
            return False
        i += LANES
    return all_lanes(equal(load_first(values + i, count - i), splat(values[0])) | ~first_lanes(count - i))


cdef int64_t rank_series(Series s) noexcept nogil:
    """For dense ranks, returns the number of distinct values."""
    cdef double first = s.below + 1 + s.rule.later * (s.count - 1), step = 1 - s.rule.earlier - s.rule.later
    cdef int64_t i = 0
    if s.count == 0:
        return 0
    if all_equal(s.values, s.count):
        while i < s.count:
            store_first(s.out + i, (lane_numbers() + <double>i) * step + first, s.count - i)
            i += LANES
    elif s.count > CACHED_VALUES:
        return rank_in_chunks(s)
    elif s.rule.dense:
        return rank_densely(s)
    elif s.count <= FEW_VALUES:
        rank_few(s)
    else:
        rank_in_cache(s)
    return 1
