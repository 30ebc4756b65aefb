"""How often each code comes, and with how much weight."""

import numpy as np

from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free
from libc.string cimport memcpy, memset

from statkern._kernels.input.loader cimport Matrix, View, address, load_series
from statkern._kernels.labels.finder cimport Finder, Span, finder_of
from statkern._kernels.runtime.memory cimport checked
from statkern._kernels.runtime.pool cimport ceil_div, parallel_for
from statkern._kernels.runtime.scalars cimport add_keeping_error, prefetch


cdef enum:
    AHEAD = 512
    AT_ONCE = 8
    BLOCK = 1024
    CACHED_TOTALS = 1 << 13
    FOLDED_AT_ONCE = 1 << 14
    FOUND_AT_ONCE = 256

# Side by side, GCC would store the weight and its error as one vector, and the next row would wait for both.
cdef struct Weighted:
    double weight
    int64_t rows
    double error

cdef struct Folding:
    const void* tables
    int64_t count, size
    double* totals

cdef struct Job:
    const int32_t* codes
    const Matrix* weights
    int64_t first_row, rows, part_rows, copies, size
    void* tables
    const int32_t* seconds
    int64_t width
    const Finder* finder  # with spans, in place of the codes
    Span* spans
    int64_t cleared_bytes  # of each part's tables, before they are used


cdef inline void count_rows(const int32_t* codes, const int32_t* seconds, int64_t width, int64_t rows,
                            uint32_t** copies, bint in_pairs, const int64_t* source) noexcept nogil:
    cdef int64_t places[AT_ONCE]
    cdef int64_t i = 0, k
    while i + AT_ONCE <= rows:
        if source:
            prefetch(source + i + AHEAD)
        else:
            # Another core may have written the codes.
            prefetch(codes + i + AHEAD)
        if in_pairs:
            prefetch(seconds + i + AHEAD)
        # Loads that come before the stores need not be checked against them.
        for k in range(AT_ONCE):
            places[k] = codes[i + k] * width + (seconds[i + k] if in_pairs else 0)
        for k in range(AT_ONCE):
            copies[k & 3][places[k]] += 1
        i += AT_ONCE
    for i in range(rows - rows % AT_ONCE, rows):
        copies[0][codes[i] * width + (seconds[i] if in_pairs else 0)] += 1


cdef inline void find_copies(const Job* job, int64_t part, uint32_t** copies) noexcept nogil:
    cdef int64_t copy
    for copy in range(4):
        copies[copy] = <uint32_t*>job.tables + (part * job.copies + copy % job.copies) * job.size


cdef void count_part(void* context, int64_t part, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef const int32_t* codes = job.codes + part * job.part_rows
    cdef int64_t rows = min(job.part_rows, job.rows - part * job.part_rows)
    cdef uint32_t* copies[4]
    find_copies(job, part, copies)
    if job.seconds:
        count_rows(codes, job.seconds + part * job.part_rows, job.width, rows, copies, True, NULL)
    else:
        count_rows(codes, NULL, 1, rows, copies, False, NULL)


cdef inline void weigh(Weighted* total, const double* weight) noexcept nogil:
    cdef uint64_t bits
    memcpy(&bits, weight, 8)
    add_keeping_error(&total.weight, &total.error, weight[0])
    # The integer units are idle. The shift drops the sign of -0.0.
    total.rows += bits << 1 != 0


cdef void weigh_rows(const Job* job, Weighted* table, const int32_t* codes, int64_t row, int64_t count,
                     const int64_t* source, double* buffer) noexcept nogil:
    cdef const double* weights = load_series(job.weights, 0, row, count, buffer)
    cdef Weighted* places[AT_ONCE]
    cdef int64_t i = 0, apart = job.size * (job.copies > 1), k
    cdef bint is_large = job.size > CACHED_TOTALS
    for k in range(min(count, 3 * AT_ONCE) if is_large else 0):
        prefetch(&table[codes[k]].weight)
        prefetch(&table[codes[k]].error)
    while i + AT_ONCE <= count:
        prefetch(weights + i + AHEAD)
        prefetch(<const void*>(source + i + AHEAD) if source else <const void*>(codes + i + AHEAD))
        for k in range(AT_ONCE):
            places[k] = table + (k & 3) * apart + codes[i + k]
        for k in range(AT_ONCE if is_large and i + 4 * AT_ONCE <= count else 0):
            prefetch(&table[codes[i + 3 * AT_ONCE + k]].weight)
            prefetch(&table[codes[i + 3 * AT_ONCE + k]].error)
        for k in range(AT_ONCE):
            weigh(places[k], weights + i + k)
        i += AT_ONCE
    for k in range(i, count):
        weigh(table + codes[k], weights + k)


cdef void weigh_part(void* context, int64_t part, void* scratch) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t row = part * job.part_rows, stop = min(row + job.part_rows, job.rows)
    while row < stop:
        weigh_rows(job, <Weighted*>job.tables + part * job.copies * job.size, job.codes + row,
                   job.first_row + row, min(stop - row, <int64_t>BLOCK), NULL, <double*>scratch)
        row += BLOCK


cdef void count_span(void* context, int64_t part, void* scratch) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t row = job.spans[part].first, stop = job.spans[part].stop, rows
    cdef const int64_t* source
    cdef uint32_t* copies[4]
    find_copies(job, part, copies)
    memset(<char*>job.tables + part * job.cleared_bytes, 0, job.cleared_bytes)
    while row < stop:
        rows = min(stop - row, <int64_t>FOUND_AT_ONCE)
        if not job.finder.find(job.finder.coder, row, rows, <int32_t*>scratch, &source):
            break
        if job.weights:
            weigh_rows(job, <Weighted*>job.tables + part * job.copies * job.size, <int32_t*>scratch, row,
                       rows, source, <double*>scratch + FOUND_AT_ONCE)
        else:
            count_rows(<int32_t*>scratch, NULL, 1, rows, copies, False, source)
        row += rows
    job.spans[part].reached = row


def add_counts(codes, tables, View weights=None, int64_t first_row=0, seconds=None, int64_t width=1):
    """Adds each part of some int32 codes to its own tables: uint32 counts of shape (parts, copies, size).

    With weights they are (parts, copies, size, 3): the weight, its int64 rows, and its rounding error.
    Without weights there may be int32 `seconds`, and then code * width + second is counted.
    """
    cdef Job job = Job(<int32_t*>address(codes), NULL, first_row, len(codes),
                       ceil_div(len(codes), len(tables)), tables.shape[1], tables.shape[2], address(tables),
                       <int32_t*>address(seconds), width, NULL, NULL, 0)
    if weights is not None:
        job.weights = &weights.matrix
    if job.rows:
        with nogil:
            parallel_for(weigh_part if job.weights else count_part, &job, ceil_div(job.rows, job.part_rows),
                         BLOCK * sizeof(double))


def add_known(encoder, spans, tables, View weights, bint clear):
    """As `add_counts`, straight from the encoder: a Span of int64 for each part.

    With `clear`, each thread first zeroes its own tables, which are then in its cache and not in another's.
    """
    cdef Job job = Job(NULL, NULL, 0, 0, 0, tables.shape[1], tables.shape[2], address(tables), NULL, 1,
                       finder_of(encoder), <Span*>address(spans), tables.strides[0] * clear)
    cdef int64_t parts = len(spans)
    if weights is not None:
        job.weights = &weights.matrix
    with nogil:
        parallel_for(count_span, &job, parts, 2 * FOUND_AT_ONCE * sizeof(double))


cdef void fold_counts(const Folding* job, int64_t task) noexcept nogil:
    cdef int64_t first = task * FOLDED_AT_ONCE, length = min(job.size - first, FOLDED_AT_ONCE), table, i
    cdef const uint32_t* counted = <uint32_t*>job.tables + first
    cdef double* rows = job.totals + first
    for i in range(length):
        rows[i] = counted[i]
    for table in range(1, job.count):
        for i in range(length):
            rows[i] += counted[table * job.size + i]


cdef void fold_weights(void* context, int64_t task, void* _) noexcept nogil:
    cdef const Folding* job = <Folding*>context
    cdef const Weighted* weighed = <Weighted*>job.tables
    cdef int64_t size = job.size, table, i
    cdef Weighted total
    for i in range(task * FOLDED_AT_ONCE, min((task + 1) * FOLDED_AT_ONCE, size)):
        total = weighed[i]
        for table in range(1, job.count):
            add_keeping_error(&total.weight, &total.error, weighed[table * size + i].weight)
            total.rows += weighed[table * size + i].rows
            total.error += weighed[table * size + i].error
        job.totals[i], job.totals[size + i] = total.rows, total.weight + total.error


def fold(tables, totals):
    """Fills float64 `totals` from the tables of `add_counts`: a row of counts, and maybe one of weights."""
    cdef Folding job = Folding(address(tables), tables.shape[0] * tables.shape[1], tables.shape[2],
                               <double*>address(totals))
    cdef bint is_weighted = len(totals) > 1
    cdef int64_t tasks = ceil_div(job.size, FOLDED_AT_ONCE), task
    with nogil:
        if is_weighted:
            parallel_for(fold_weights, &job, tasks, 0)
        else:
            # Sending the totals from core to core would cost more than adding them up.
            for task in range(tasks):
                fold_counts(&job, task)
    return totals


def has_finite_sum(weights):
    cdef const double* each = <double*>address(weights)
    cdef double total = 0
    cdef int64_t size = len(weights), i
    for i in range(0, size - 3, 4):
        total += (each[i] + each[i + 1]) + (each[i + 2] + each[i + 3])
    for i in range(size - size % 4, size):
        total += each[i]
    return total < INFINITY


def count_few(codes, counts):
    """Fills a float64 array with how often each of some int32 codes comes, on this thread."""
    cdef int64_t size = len(counts), rows = len(codes), i
    cdef Job job = Job(<int32_t*>address(codes), NULL, 0, rows, rows, 4 if 8 * size < rows else 1, size, NULL,
                       NULL, 1, NULL, NULL, 0)
    cdef uint32_t* tables = <uint32_t*>checked(calloc(job.copies * size, sizeof(uint32_t)))
    cdef double* out = <double*>address(counts)
    job.tables = tables
    count_part(&job, 0, NULL)
    for i in range(size):
        out[i] = tables[i]
    for i in range(size if job.copies > 1 else 0):
        out[i] += tables[size + i] + tables[2 * size + i] + tables[3 * size + i]
    free(tables)
    return counts


def add_states(states, positions, rows, weights):
    """Adds each code's rows and weight to the pair of float64 at its position. Returns the rows at -1."""
    cdef double* out = <double*>address(states)
    cdef const int64_t* places = <int64_t*>address(positions)
    cdef const double* counted = <double*>address(rows)
    cdef const double* weighed = <double*>address(weights)
    cdef int64_t missing = 0, size = len(positions), i
    for i in range(size):
        prefetch(out + 2 * max(places[min(i + 16, size - 1)], 0))
        if places[i] < 0:
            missing += <int64_t>counted[i]
        else:
            out[2 * places[i]] += counted[i]
            out[2 * places[i] + 1] += weighed[i]
    return missing


def states_of_range(uint64_t lowest, rows, weights):
    """Where code 1 + i stands for lowest + i: the int64 keys that have rows, and their rows and weight."""
    cdef const double* counted = <double*>address(rows) + 1
    cdef const double* weighed = <double*>address(weights) + 1
    cdef int64_t size = len(rows) - 1, kept = 0, i
    while size and counted[size - 1] == 0:
        size -= 1
    for i in range(size):
        # Only a count of 0 has no bit set, and so only then is the top bit clear after this addition.
        kept += ((<const uint64_t*>counted)[i] + <uint64_t>0x7FFFFFFFFFFFFFFF) >> 63
    keys, states = np.empty(kept, np.int64), np.empty((kept, 2))
    cdef uint64_t* key = <uint64_t*>address(keys)
    cdef double* out = <double*>address(states)
    kept = 0
    # The last code has rows, so every store is inside the arrays.
    for i in range(size):
        key[kept], out[2 * kept], out[2 * kept + 1] = lowest + i, counted[i], weighed[i]
        kept += (<const uint64_t*>counted)[i] != 0
    return keys, states


cdef void replace_part(void* context, int64_t part, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int32_t* codes = <int32_t*>job.codes + part * job.part_rows
    cdef const int32_t* table = <int32_t*>job.tables
    cdef int64_t i
    for i in range(min(job.part_rows, job.rows - part * job.part_rows)):
        codes[i] = table[codes[i]]


def replace_codes(codes, table):
    """Puts an entry of the table in place of each code. Both are int32."""
    cdef Job job = Job(<int32_t*>address(codes), NULL, 0, len(codes), 64 * BLOCK, 0, 0, address(table),
                       NULL, 1, NULL, NULL, 0)
    with nogil:
        parallel_for(replace_part, &job, ceil_div(job.rows, job.part_rows), 0)
