"""The order of distinct texts, by a radix sort that reads seven bytes of each at a time."""

from libc.stdint cimport int64_t, uint8_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from statkern._kernels.input.loader cimport address
from statkern._kernels.runtime.memory cimport allocate_aligned, checked
from statkern._kernels.runtime.pool cimport cancelled, parallel_for


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)
    uint64_t reverse_bytes "__builtin_bswap64"(uint64_t word)
    int leading_zeros "__builtin_clzll"(uint64_t word)

cdef enum:
    FEWEST_DEALT = 24
    AHEAD = 8

# Seven bytes of a text, the first highest, and then how many bytes were left: 8 for more than these.
cdef struct Entry:
    uint64_t key
    int64_t index

cdef struct Job:
    const int64_t* offsets
    const uint8_t* characters
    Entry* entries
    Entry* spare
    int64_t count


cdef void read_keys(const Job* job, Entry* entries, int64_t count, int64_t depth) noexcept nogil:
    cdef int64_t i, start, left
    cdef uint64_t word
    for i in range(count):
        if i + 2 * AHEAD < count:
            prefetch(job.offsets + entries[i + 2 * AHEAD].index)
            prefetch(job.characters + job.offsets[entries[i + AHEAD].index] + depth)
        start = job.offsets[entries[i].index] + depth
        left, word = min(job.offsets[entries[i].index + 1] - start, 8), 0
        if start + 8 <= job.offsets[job.count]:
            memcpy(&word, job.characters + start, 8)
        elif left:
            memcpy(&word, job.characters + start, left)
        entries[i].key = reverse_bytes(word & ((<uint64_t>1 << 8 * min(left, 7)) - 1)) | left


cdef void insert_in_order(Entry* entries, int64_t count) noexcept nogil:
    cdef int64_t i, place
    cdef Entry entry
    for i in range(1, count):
        entry, place = entries[i], i
        while place and entries[place - 1].key > entry.key:
            entries[place] = entries[place - 1]
            place -= 1
        entries[place] = entry


cdef void sort_keys(Entry* entries, Entry* spare, int64_t count) noexcept nogil:
    """Deals by the highest bits in which the keys differ."""
    cdef int64_t ends[2048]
    cdef uint64_t differences = 0
    cdef int64_t i, pile, first = 0
    if count < FEWEST_DEALT:
        insert_in_order(entries, count)
        return
    for i in range(count):
        differences |= entries[i].key ^ entries[0].key
    if differences == 0 or (count > 1 << 14 and cancelled()):
        return
    cdef int bits = min(65 - leading_zeros(count), 11), shift = max(64 - leading_zeros(differences) - bits, 0)
    cdef int64_t last = (1 << bits) - 1
    memset(ends, 0, sizeof(int64_t) << bits)
    for i in range(count):
        ends[entries[i].key >> shift & last] += 1
    for pile in range(last + 1):
        ends[pile], first = first, first + ends[pile]
    for i in range(count):
        pile = entries[i].key >> shift & last
        spare[ends[pile]] = entries[i]
        ends[pile] += 1
    memcpy(entries, spare, count * sizeof(Entry))
    first = 0
    for pile in range(last + 1):
        if ends[pile] - first > 1:
            sort_keys(entries + first, spare + first, ends[pile] - first)
        first = ends[pile]


cdef void sort_from(const Job* job, Entry* entries, int64_t count, int64_t depth) noexcept nogil:
    """Sorts texts that agree before `depth`. The longest run of ties takes no call, so calls nest little."""
    cdef int64_t first, stop, longest
    cdef Entry* waiting
    while count > 1 and not (count > 1 << 10 and cancelled()):
        read_keys(job, entries, count, depth)
        sort_keys(entries, job.spare, count)
        depth += 7
        first, waiting, longest = 0, entries, 0
        while first < count:
            stop = first + 1
            while stop < count and entries[stop].key == entries[first].key:
                stop += 1
            if stop - first > 1 and entries[first].key & 8:
                if 2 * (stop - first) > count:
                    waiting, longest = entries + first, stop - first
                else:
                    sort_from(job, entries + first, stop - first, depth)
            first = stop
        entries, count = waiting, longest


cdef void sort_all(void* context, int64_t _, void* __) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t i
    for i in range(job.count):
        job.entries[i].index = i
    sort_from(job, job.entries, job.count, 0)


def order_texts(size_t offsets, size_t characters, order):
    """Fills an int64 array with the order of as many texts, given the addresses of their Arrow buffers."""
    cdef int64_t* out = <int64_t*>address(order)
    cdef int64_t count = len(order), i
    cdef Entry* entries = <Entry*>checked(allocate_aligned(2 * count * sizeof(Entry)))
    cdef Job job = Job(<const int64_t*>offsets, <const uint8_t*>characters, entries, entries + count, count)
    try:
        with nogil:
            parallel_for(sort_all, &job, 1, 0)
            for i in range(count):
                out[i] = entries[i].index
    finally:
        free(entries)
