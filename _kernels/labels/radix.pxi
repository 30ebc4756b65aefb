# A radix sort from the highest bits down. It reads seven bytes of a text at a time.

cdef enum:
    FEWEST_DEALT = 24
    FEWEST_SHARED = 1 << 14
    MOST_FETCHED = 1 << 12
    MOST_BITS = 11
    FIELDS = 3
    PILES_A_TASK = 16
    AHEAD = 8

# A text's key is seven of its bytes, the first highest, and then how many were left: 8 for more than these.
cdef struct Entry:
    uint64_t key
    int64_t index

cdef struct Job:
    const int64_t* offsets  # NULL for numbers
    const uint8_t* characters
    Entry* entries  # and as many spare ones
    int64_t count

cdef struct Piles:
    const Job* job
    Entry* entries
    const int64_t* starts
    int64_t count, depth, most

# A pile's number is made of a few runs of a key's bits, which pass over those that all keys share.
cdef struct Digit:
    int shifts[FIELDS]
    uint64_t masks[FIELDS]
    int bits


cdef void read_keys(const Job* job, Entry* entries, int64_t count, int64_t depth) noexcept nogil:
    cdef int64_t i, start, left
    cdef uint64_t word
    for i in range(count):
        if i + 2 * AHEAD < count:
            prefetch(job.offsets + entries[i + 2 * AHEAD].index)
            prefetch(job.characters + job.offsets[entries[i + AHEAD].index] + depth)
        start = job.offsets[entries[i].index] + depth
        left = min(job.offsets[entries[i].index + 1] - start, 8)
        memcpy(&word, job.characters + start, 8)
        entries[i].key = swap_bytes(word & ((<uint64_t>1 << 8 * min(left, 7)) - 1)) | left


cdef inline bint goes_on(const Job* job, uint64_t key) noexcept nogil:
    return job.offsets != NULL and key & 8


cdef void sort_few(Entry* entries, int64_t count) noexcept nogil:
    cdef int64_t i, place
    cdef Entry entry
    for i in range(1, count):
        entry, place = entries[i], i
        while place and entries[place - 1].key > entry.key:
            entries[place] = entries[place - 1]
            place -= 1
        entries[place] = entry


cdef int64_t break_most_ties(const Job* job, Entry** first, int64_t count, int64_t depth) noexcept nogil:
    """Sorts the keys and then each run of equal ones, whose texts are fetched together. As `sort_most`."""
    cdef Job keys_alone = Job(NULL, NULL, job.entries, job.count)
    cdef Entry* entries = first[0]
    cdef int64_t i, start = 0, longest = 0
    cdef bint is_tied
    sort_entries(&keys_alone, entries, count, 0)
    for i in range(count):
        is_tied = (entries[i].key == entries[i - 1 if i else 1].key) | (
            entries[i].key == entries[i + 1 if i + 1 < count else i - 1].key)
        prefetch(job.offsets + entries[i].index * is_tied)
    for i in range(1, count):
        is_tied = entries[i].key == entries[i - 1].key
        prefetch(job.characters + job.offsets[entries[i].index * is_tied] + depth + 7)
        prefetch(job.characters + job.offsets[entries[i - 1].index * is_tied] + depth + 7)
    for i in range(1, count + 1):
        if i == count or entries[i].key != entries[start].key:
            if 2 * (i - start) > count:
                first[0], longest = entries + start, i - start
            elif i - start > 1:
                sort_entries(job, entries + start, i - start, depth)
            start = i
    return longest


cdef Digit digit_of(uint64_t differences, int most_bits) noexcept nogil:
    cdef Digit digit
    cdef int field, top, width, left = most_bits
    for field in range(FIELDS):
        top = 64 - leading_zeros(differences) if differences else 0
        width = min(leading_zeros(~(differences << (64 - top)) | 1), left) if top else 0
        if field == FIELDS - 1:
            width = min(top, left)
        left -= width
        differences &= (<uint64_t>1 << (top - width)) - 1 if width else 0
        digit.shifts[field], digit.masks[field] = top - width, (<uint64_t>1 << width) - 1
    digit.bits = 0
    for field in reversed(range(FIELDS)):
        if digit.masks[field]:
            width = 64 - leading_zeros(digit.masks[field])
            digit.shifts[field] -= digit.bits
            digit.masks[field] <<= digit.bits
            digit.bits += width
    return digit


cdef inline int64_t pile_of(Digit digit, uint64_t key) noexcept nogil:
    return (key >> digit.shifts[0] & digit.masks[0] | key >> digit.shifts[1] & digit.masks[1]
            | key >> digit.shifts[2] & digit.masks[2])


cdef void deal(Digit digit, Entry* entries, Entry* spare, int64_t count, int64_t* starts) noexcept nogil:
    cdef int64_t* ends = starts + 1
    cdef int64_t i, pile, first = 0
    memset(starts, 0, sizeof(int64_t) * ((1 << digit.bits) + 1))
    for i in range(count):
        ends[pile_of(digit, entries[i].key)] += 1
    for pile in range(1 << digit.bits):
        ends[pile], first = first, first + ends[pile]
    for i in range(count):
        if i & 0xFFFFF == 0xFFFFF and cancelled():
            # With every pile empty, the sort ends.
            memset(starts, 0, sizeof(int64_t) * ((1 << digit.bits) + 1))
            return
        pile = pile_of(digit, entries[i].key)
        spare[ends[pile]] = entries[i]
        ends[pile] += 1
    memcpy(entries, spare, count * sizeof(Entry))


cdef void sort_piles(void* context, int64_t task, void* _) noexcept nogil:
    cdef const Piles* piles = <Piles*>context
    cdef int64_t pile, size
    for pile in range(task * PILES_A_TASK, min((task + 1) * PILES_A_TASK, piles.count)):
        size = piles.starts[pile + 1] - piles.starts[pile]
        if size > piles.most:
            continue
        if size < FEWEST_DEALT and not piles.job.offsets:
            sort_few(piles.entries + piles.starts[pile], size)
        else:
            sort_entries(piles.job, piles.entries + piles.starts[pile], size, piles.depth)


cdef int64_t sort_most(const Job* job, Entry** entries, int64_t count, int64_t depth,
                       uint64_t differences) noexcept nogil:
    """Deals, and sorts each pile; but leaves one that has most of the entries, so that calls nest little."""
    cdef int64_t starts[(1 << MOST_BITS) + 1]
    cdef Digit digit = digit_of(differences, min(65 - leading_zeros(count), <int>MOST_BITS))
    cdef Piles piles = Piles(job, entries[0], &starts[0], 1 << digit.bits, depth, count // 2)
    cdef int64_t largest = 0, i
    deal(digit, entries[0], entries[0] + job.count, count, starts)
    if count >= FEWEST_SHARED:
        nested_for(sort_piles, &piles, ceil_div(piles.count, PILES_A_TASK), 0)
    else:
        for i in range(piles.count):
            largest = max(largest, starts[i + 1] - starts[i])
        # One insertion sort serves all the piles, if none is large.
        if largest < FEWEST_DEALT and not job.offsets:
            sort_few(entries[0], count)
            return 0
        for i in range(ceil_div(piles.count, PILES_A_TASK)):
            sort_piles(&piles, i, NULL)
    for i in range(piles.count):
        if starts[i + 1] - starts[i] > piles.most:
            entries[0] += starts[i]
            return starts[i + 1] - starts[i]
    return 0


cdef void sort_entries(const Job* job, Entry* entries, int64_t count, int64_t depth) noexcept nogil:
    """Texts agree before `depth`, and have their keys from there."""
    cdef uint64_t differences
    cdef int64_t i
    while count > 1 and not (count > 1 << 10 and cancelled()):
        differences = 0
        for i in range(count):
            differences |= entries[i].key ^ entries[0].key
        if differences == 0:
            if not goes_on(job, entries[0].key):
                return
            depth += 7
            read_keys(job, entries, count, depth)
        elif job.offsets and count <= MOST_FETCHED:
            count = break_most_ties(job, &entries, count, depth)
        elif count < FEWEST_DEALT:
            sort_few(entries, count)
            return
        else:
            count = sort_most(job, &entries, count, depth, differences)


cdef void sort_all(void* context, int64_t _, void* __) noexcept nogil:
    cdef const Job* job = <Job*>context
    if job.offsets:
        read_keys(job, job.entries, job.count, 0)
    sort_entries(job, job.entries, job.count, 0)
