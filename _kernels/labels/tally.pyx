"""How often each code comes, and with how much weight."""

from libc.stdint cimport int32_t, int64_t, uint32_t

from statkern._kernels.input.loader cimport Matrix, View, address, load_series
from statkern._kernels.runtime.pool cimport ceil_div, parallel_for


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)

cdef enum:
    AHEAD = 512
    BLOCK = 1024

cdef struct Weighted:
    double rows, weight, error

cdef struct Job:
    const int32_t* codes
    const Matrix* weights
    int64_t first_row, rows, part_rows, copies, size
    void* tables
    const int32_t* seconds
    int64_t width


cdef inline void count_rows(const int32_t* codes, const int32_t* seconds, int64_t width, int64_t rows,
                            uint32_t** copies, bint in_pairs) noexcept nogil:
    cdef int64_t i, copy
    for i in range(0, rows - 3, 4):
        # Another core may have written the codes.
        prefetch(codes + i + AHEAD)
        if in_pairs:
            prefetch(seconds + i + AHEAD)
        for copy in range(4):
            copies[copy][codes[i + copy] * width + (seconds[i + copy] if in_pairs else 0)] += 1
    for i in range(rows - rows % 4, rows):
        copies[0][codes[i] * width + (seconds[i] if in_pairs else 0)] += 1


cdef void count_part(void* context, int64_t part, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef uint32_t* table = <uint32_t*>job.tables + part * job.copies * job.size
    cdef const int32_t* codes = job.codes + part * job.part_rows
    cdef int64_t rows = min(job.part_rows, job.rows - part * job.part_rows), copy
    cdef uint32_t* copies[4]
    for copy in range(4):
        copies[copy] = table + copy % job.copies * job.size
    if job.seconds:
        count_rows(codes, job.seconds + part * job.part_rows, job.width, rows, copies, True)
    else:
        count_rows(codes, NULL, 1, rows, copies, False)


cdef void weigh_part(void* context, int64_t part, void* scratch) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Weighted* table = <Weighted*>job.tables + part * job.size
    cdef Weighted* total
    cdef int64_t row = part * job.part_rows, stop = min(row + job.part_rows, job.rows), count, i
    cdef const double* weights
    cdef double weight, rounded, taken
    while row < stop:
        count = min(stop - row, <int64_t>BLOCK)
        weights = load_series(job.weights, 0, job.first_row + row, count, <double*>scratch)
        for i in range(count):
            # Knuth's two-sum keeps what the addition rounds away.
            total, weight = table + job.codes[row + i], weights[i]
            rounded = total.weight + weight
            taken = rounded - total.weight
            total.error += (total.weight - (rounded - taken)) + (weight - taken)
            total.weight = rounded
            total.rows += weight != 0
        row += count


def add_counts(codes, tables, View weights=None, int64_t first_row=0, seconds=None, int64_t width=1):
    """Adds each part of some int32 codes to its own tables: uint32 counts of shape (parts, copies, size).

    With weights they are float64, (parts, 1, size, 3): rows of some weight, and the weight as two terms.
    Without weights there may be int32 `seconds`, and then code * width + second is counted.
    """
    cdef Job job = Job(<int32_t*>address(codes), NULL, first_row, len(codes),
                       ceil_div(len(codes), len(tables)), tables.shape[1], tables.shape[2], address(tables),
                       <int32_t*>address(seconds), width)
    if weights is not None:
        job.weights = &weights.matrix
    if job.rows:
        with nogil:
            parallel_for(weigh_part if job.weights else count_part, &job, ceil_div(job.rows, job.part_rows),
                         BLOCK * sizeof(double))
