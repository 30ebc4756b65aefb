"""Spearman's correlation of each pair of columns over the rows that have both, in exact integers.

Each column is ranked once, and its rows become bits in the order of their values. For a pair, it loses the
bits of the rows that the other column lacks, and a row's new rank, from the top, is the count of bits from
its place on. Unlike a table of ranks, the bits stay in the nearest cache.

In a column with ties a row has two bits, one on each side of its group's middle, which is its place.
"""

from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from statkern._kernels.input.loader cimport address
from statkern._kernels.moments.reading cimport correlation_of
from statkern._kernels.runtime.memory cimport allocate_aligned, checked
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for
from statkern._kernels.runtime.scalars cimport count_bits, prefetch
from statkern._kernels.simd.vector cimport LANES, splat_bits, u64v
from statkern._kernels.simd.words cimport (
    count_bits_from, load_words, look_up, multiply_low_halves, sum_word_lanes,
)


cdef extern from * nogil:
    ctypedef long long int128 "__int128"

cdef enum:
    TASK_ROWS = 1 << 20
    POLL_ROWS = 1 << 20

cdef struct Column:
    uint32_t* places   # of each row. A missing row's is `end`
    uint32_t* sizes    # of each group of ties, at half its place
    uint64_t* alone    # a bit for each size, set if it is 1
    uint32_t* missing  # rows
    int64_t missing_count, end
    bint tied
    int128 cubes       # the sum of size^3 - size

cdef struct Job:
    double* ranks
    int64_t rows, count, words, task_pairs
    Column* columns
    uint64_t* alone
    double* out


cdef void place_column(void* context, int64_t j, void* scratch) noexcept nogil:
    """Overwrites a column's ranks with its places, sizes and missing rows."""
    cdef const Job* job = <Job*>context
    cdef double* ranks = job.ranks + j * job.rows
    cdef uint64_t* alone = job.alone + j * (job.rows // 64 + 1)
    cdef uint32_t* places = <uint32_t*>scratch
    cdef uint32_t* sizes = <uint32_t*>ranks + job.rows
    cdef int64_t i, present = 0, size, missing = 0
    cdef int128 cubes = 0
    for i in range(job.rows):
        places[i] = <uint32_t>(2 * ranks[i] - 1 if ranks[i] > 0 else 0)
    memset(alone, 0, (job.rows // 64 + 1) * 8)
    memset(sizes, 0, job.rows * sizeof(uint32_t))
    for i in range(job.rows):
        sizes[places[i] >> 1] += places[i] != 0
        present += places[i] != 0
        if i % POLL_ROWS == 0 and cancelled():
            return
    for i in range(present):
        size = sizes[i]
        alone[i >> 6] |= <uint64_t>(size == 1) << (i & 63)
        cubes += <int128>(size * size - 1) * size
    cdef int shift = cubes == 0
    job.columns[j] = Column(<uint32_t*>ranks, sizes, alone, sizes + present, job.rows - present,
                            2 * present >> shift, cubes != 0, cubes)
    for i in range(job.rows):
        if places[i] == 0:
            sizes[present + missing] = i
            missing += 1
        job.columns[j].places[i] = (places[i] if places[i] else 2 * present) >> shift


cdef inline bint is_set(const uint64_t* words, int64_t place) noexcept nogil:
    return words[place >> 6] >> (place & 63) & 1


cdef inline void clear_bit(uint64_t* words, int64_t place) noexcept nogil:
    words[place >> 5] &= ~(<uint64_t>1 << (place & 31))


cdef int128 lose_tied(uint64_t* words, Column column, const uint32_t* places, int64_t count,
                      uint32_t* lost) noexcept nogil:
    """Clears two bits for each place, and returns the new sum of cubes. `lost` counts for each group."""
    cdef int64_t i, place, gone, size
    for i in range(count):
        if places[i] != column.end and not is_set(column.alone, places[i] >> 1):
            lost[places[i] >> 1] = 0
    for i in range(count):
        place, gone = places[i], 0
        if place == column.end:
            continue
        if not is_set(column.alone, place >> 1):
            gone = lost[place >> 1]
            lost[place >> 1], size = gone + 1, column.sizes[place >> 1] - gone
            column.cubes -= <int128>(size * (size - 1)) * 3
        clear_bit(words, place + gone)
        clear_bit(words, place - 1 - gone)
    return column.cubes


cdef void lose_rows(Bits* bits, Column column, Column other, uint32_t* scratch) noexcept nogil:
    """Leaves the bits of the rows that `other` has too."""
    cdef int64_t last = column.end >> 5, count = other.missing_count, i, total = 0
    cdef uint64_t* words = bits.words
    memset(words, 0xFF, last * 8)
    words[last] = (<uint64_t>1 << (column.end & 31)) - 1
    # In a loop of their own, the cache misses overlap.
    for i in range(count):
        scratch[i] = column.places[other.missing[i]]
    if column.tied:
        column.cubes = lose_tied(words, column, scratch, count, scratch + count)
    else:
        for i in range(count):
            clear_bit(words, scratch[i])
    for i in range(last, -1, -1):
        words[i], total = <uint32_t>words[i] | <uint64_t>total << 32, total + count_bits(<uint32_t>words[i])
    bits.rows = total >> column.tied
    bits.squares = <double>((<int128>(bits.rows * bits.rows - 1) * bits.rows - column.cubes) // 3)


cdef inline uint64_t bits_from(Bits bits, uint64_t place) noexcept nogil:
    return (bits.words[place >> 5] >> 32) + count_bits(<uint32_t>bits.words[place >> 5] >> (place & 31))


cdef uint64_t sum_run(const uint32_t* x_places, Bits x, const uint32_t* y_places, Bits y, int64_t rows,
                      const uint32_t* upcoming) noexcept nogil:
    cdef u64v totals = splat_bits(0), a, b, counts
    cdef int64_t i = 0
    while i + LANES <= rows:
        prefetch(upcoming + i)
        a, b = look_up(x.words, x_places + i, 5), look_up(y.words, y_places + i, 5)
        # One count serves both columns: x in the low half of each lane, and y in the high.
        counts = count_bits_from(a & 0xFFFFFFFFULL | b << 32,
                                 load_words(x_places + i) | load_words(y_places + i) << 32)
        totals += multiply_low_halves(counts + (a >> 32), (counts >> 32) + (b >> 32))
        i += LANES
    cdef uint64_t total = sum_word_lanes(totals)
    while i < rows:
        total += bits_from(x, x_places[i]) * bits_from(y, y_places[i])
        i += 1
    return total


cdef int128 sum_products(const uint32_t* x_places, Bits x, const uint32_t* y_places, Bits y,
                         int64_t rows, const uint32_t* upcoming) noexcept nogil:
    # This many products fit in 64 bits.
    cdef int64_t run = min((<int64_t>1 << 62) // (rows * rows), POLL_ROWS), first = 0
    cdef int128 total = 0
    while first < rows and not (first % POLL_ROWS < run and first and cancelled()):
        total += sum_run(x_places + first, x, y_places + first, y, min(run, rows - first), upcoming + first)
        first += run
    return total


cdef void correlate_some_pairs(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef uint32_t* spare = <uint32_t*>(<uint64_t*>scratch + 2 * job.words)
    cdef Bits a = Bits(<uint64_t*>scratch, 0, 0), b = Bits(a.words + job.words, 0, 0)
    cdef int64_t cell, i, j
    cdef Column x, y
    cdef int128 products
    for cell in range(task * job.task_pairs, min((task + 1) * job.task_pairs, job.count * job.count)):
        i, j = cell // job.count, cell % job.count
        x, y = job.columns[i], job.columns[j]
        if i <= j and (x.missing_count or y.missing_count):
            lose_rows(&a, x, y, spare)
            lose_rows(&b, y, x, spare)
            # Of n rows, a doubled, centred rank is bits - n with ties, and 2 bits - (n + 1) without.
            products = (2 - x.tied) * (2 - y.tied) * sum_products(
                x.places, a, y.places, b, job.rows, job.columns[min(j + 1, job.count - 1)].places)
            products -= <int128>((a.rows + 1 - x.tied) * (a.rows + 1 - y.tied)) * a.rows
            job.out[cell] = correlation_of(<double>products, a.squares, b.squares)
            job.out[j * job.count + i] = job.out[cell]


def correlate_incomplete(ranks, out):
    """Fills the cells of `out` at which either column has a gap.

    `ranks` has shape (columns, rows) and holds average ranks, which are overwritten. There are from 1 to
    2^31 - 2 rows.
    """
    cdef int64_t count = ranks.shape[0], rows = ranks.shape[1]
    cdef int64_t task_pairs = min(ceil_div(TASK_ROWS, rows + 32), count)
    cdef Job job = Job(<double*>address(ranks), rows, count, rows // 16 + 1, task_pairs,
                       NULL, NULL, <double*>address(out))
    job.columns = <Column*>checked(allocate_aligned(count * (sizeof(Column) + 8 * (rows // 64 + 1))))
    job.alone = <uint64_t*>(job.columns + count)
    try:
        with nogil:
            parallel_for(place_column, &job, count, 4 * rows)
            parallel_for(correlate_some_pairs, &job, ceil_div(count * count, job.task_pairs),
                         16 * job.words + 8 * rows)
    finally:
        free(job.columns)
