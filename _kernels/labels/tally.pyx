"""How often each code comes, and with how much weight."""

from libc.stdint cimport int32_t, int64_t, uint32_t
from libc.stdlib cimport calloc, free

from statkern._kernels.input.loader cimport Matrix, View, address, load_series
from statkern._kernels.runtime.pool cimport ceil_div, parallel_for, round_up

cdef enum:
    BLOCK = 1024
    MOST_PARTS = 8
    SHORTEST_PART = 1 << 15
    COPIES = 4        # of a small table, so that a run of one code is not one chain of additions
    SMALL_TABLE = 1024

cdef struct Weighted:
    double rows, weight, error

cdef struct Job:
    const int32_t* codes
    const Matrix* weights
    int64_t first_row, rows, part_rows, size, table_bytes
    char* tables


cdef inline void add_weight(Weighted* total, double weight) noexcept nogil:
    # Knuth's two-sum keeps what the addition rounds away.
    cdef double rounded = total.weight + weight, taken = rounded - total.weight
    total.error += (total.weight - (rounded - taken)) + (weight - taken)
    total.weight = rounded


cdef void count_part(void* context, int64_t part, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef uint32_t* table = <uint32_t*>(job.tables + part * job.table_bytes)
    cdef const int32_t* codes = job.codes + part * job.part_rows
    cdef int64_t rows = min(job.part_rows, job.rows - part * job.part_rows), i, copy
    cdef int64_t apart = job.size if job.size <= SMALL_TABLE else 0
    for i in range(rows // COPIES):
        for copy in range(COPIES):
            (table + copy * apart)[codes[i * COPIES + copy]] += 1
    for i in range(rows - rows % COPIES, rows):
        table[codes[i]] += 1
    for copy in range(1, COPIES):
        for i in range(apart):
            table[i] += table[copy * apart + i]


cdef void weigh_part(void* context, int64_t part, void* scratch) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Weighted* table = <Weighted*>(job.tables + part * job.table_bytes)
    cdef int64_t row = part * job.part_rows, stop = min(row + job.part_rows, job.rows), count, i
    cdef const double* weights
    while row < stop:
        count = min(stop - row, <int64_t>BLOCK)
        weights = load_series(job.weights, 0, job.first_row + row, count, <double*>scratch)
        for i in range(count):
            table[job.codes[row + i]].rows += weights[i] != 0
            add_weight(table + job.codes[row + i], weights[i])
        row += count


def add_counts(codes, int64_t size, totals, View weights=None, int64_t first_row=0):
    """Adds int32 codes below `size` to float64 totals: the rows of each code, or with weights three
    columns: its rows of some weight, and that weight as a sum of two numbers."""
    cdef Job job = Job(<int32_t*>address(codes), NULL, first_row, len(codes), 0, size, 0, NULL)
    cdef int64_t parts = min(job.rows // max(<int64_t>SHORTEST_PART, 8 * size), <int64_t>MOST_PARTS)
    cdef int64_t part, code, copies = COPIES if size <= SMALL_TABLE else 1
    cdef double* counts = <double*>address(totals)
    cdef Weighted* sums = <Weighted*>counts
    cdef const Weighted* found
    if weights is not None:
        job.weights = &weights.matrix
    if parts == 0 and job.weights:
        job.part_rows, job.tables = job.rows, <char*>sums
        with nogil:
            parallel_for(weigh_part, &job, 1, BLOCK * sizeof(double))
        return
    if parts == 0:
        for part in range(job.rows):
            counts[job.codes[part]] += 1
        return
    job.part_rows = ceil_div(job.rows, parts)
    job.table_bytes = 64 + round_up(size * (sizeof(Weighted) if job.weights else 4 * copies), 64)
    job.tables = <char*>calloc(parts, job.table_bytes)
    if job.tables == NULL:
        raise MemoryError
    try:
        with nogil:
            parallel_for(weigh_part if job.weights else count_part, &job, parts, BLOCK * sizeof(double))
            for part in range(parts):
                if job.weights:
                    for code in range(size):
                        found = <Weighted*>(job.tables + part * job.table_bytes) + code
                        sums[code].rows += found.rows
                        sums[code].error += found.error
                        add_weight(sums + code, found.weight)
                else:
                    for code in range(size):
                        counts[code] += (<uint32_t*>(job.tables + part * job.table_bytes))[code]
    finally:
        free(job.tables)
