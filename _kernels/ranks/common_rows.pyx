"""Spearman's correlation of each pair of columns over the rows that have both, in exact integers.

Each column is ranked once. For a pair, its groups of ties lose the rows that the other column lacks, and
a running sum of their sizes gives the new ranks. Ranks are doubled and centred, to stay whole.
"""

from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy, memset

from statkern._kernels.input.loader cimport address
from statkern._kernels.moments.reading cimport correlation_of
from statkern._kernels.runtime.memory cimport allocate_aligned, checked
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for


cdef extern from *:
    ctypedef long long int128 "__int128"

cdef enum:
    TASK_ROWS = 1 << 16
    POLL_ROWS = 1 << 20

# Group 0 holds the missing rows, and the others follow in the order of their values.
cdef struct Column:
    int32_t* groups   # of each row
    int32_t* sizes    # of each group
    int32_t* missing  # rows
    int64_t group_count
    int128 cubes      # of the sizes, but for group 0

cdef struct Job:
    const double* ranks
    int64_t rows, count, task_pairs
    Column* columns
    int32_t* memory
    double* out


cdef void group_column(void* context, int64_t j, void* scratch) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef const double* ranks = job.ranks + j * job.rows
    cdef int32_t* groups = job.memory + j * (2 * job.rows + 1)
    cdef int32_t* sizes = groups + job.rows
    cdef int32_t* tally = <int32_t*>scratch
    cdef int64_t i, count = 1, size
    cdef int128 cubes = 0
    memset(tally, 0, (job.rows + 1) * sizeof(int32_t))
    # The whole part of an average rank lies among the places of its group.
    for i in range(job.rows):
        groups[i] = <int32_t>(ranks[i] if ranks[i] > 0 else 0)
        tally[groups[i]] += 1
        if i % POLL_ROWS == 0 and cancelled():
            return
    sizes[0], tally[0] = tally[0], 0
    for i in range(1, job.rows + 1 - sizes[0]):
        size, tally[i] = tally[i], count
        sizes[count] = size
        count += size != 0
        cubes += <int128>(size * size) * size
    job.columns[j] = Column(groups, sizes, sizes + count, count, cubes)
    for i in range(job.rows):
        groups[i] = tally[groups[i]]
        if groups[i] == 0:
            sizes[count] = i
            count += 1
        if i % POLL_ROWS == 0 and cancelled():
            return


cdef double rank_beside(Column column, Column other, int64_t rows, int32_t* ranks) noexcept nogil:
    """Writes each group's rank among the rows that `other` has too. Returns their sum of squares."""
    cdef int64_t i, size, group
    cdef int128 cubes = column.cubes
    memcpy(ranks, column.sizes, column.group_count * sizeof(int32_t))
    cdef int64_t common = rows - column.sizes[0], lost = 0
    for i in range(other.sizes[0]):
        group = column.groups[other.missing[i]]
        size = ranks[group]
        ranks[group] = size - 1
        size = size if group else 0
        cubes -= <int128>(size * (size - 1)) * 3
        lost += group != 0
    common -= lost
    cdef int64_t rank = -common
    ranks[0] = 0
    for i in range(1, column.group_count):
        size = ranks[i]
        ranks[i] = rank + size
        rank += 2 * size
    return <double>((<int128>(common * common) * common - (cubes - lost)) // 3)


cdef double sum_products(const int32_t* x_groups, const int32_t* x_ranks, const int32_t* y_groups,
                         const int32_t* y_ranks, int64_t rows) noexcept nogil:
    # This many products fit in 64 bits.
    cdef int64_t run = min((<int64_t>1 << 62) // (rows * rows), POLL_ROWS), first = 0, part, i
    cdef int128 total = 0
    while first < rows and not (first % POLL_ROWS < run and first and cancelled()):
        part = 0
        for i in range(first, min(first + run, rows)):
            part += <int64_t>x_ranks[x_groups[i]] * y_ranks[y_groups[i]]
        total += part
        first += run
    return <double>total


cdef void correlate_some_pairs(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int32_t* x_ranks = <int32_t*>scratch
    cdef int32_t* y_ranks = x_ranks + job.rows + 1
    cdef int64_t cell, i, j
    cdef Column x, y
    cdef double xx, yy
    for cell in range(task * job.task_pairs, min((task + 1) * job.task_pairs, job.count * job.count)):
        i, j = cell // job.count, cell % job.count
        x, y = job.columns[i], job.columns[j]
        if i <= j and (x.sizes[0] or y.sizes[0]):
            xx, yy = rank_beside(x, y, job.rows, x_ranks), rank_beside(y, x, job.rows, y_ranks)
            job.out[cell] = job.out[j * job.count + i] = correlation_of(
                xx if i == j else sum_products(x.groups, x_ranks, y.groups, y_ranks, job.rows), xx, yy)


def correlate_incomplete(ranks, out):
    """Fills the cells of `out` at which either column has a gap.

    `ranks` has shape (columns, rows) and holds average ranks. There are from 1 to 2^31 - 2 rows.
    """
    cdef int64_t count = ranks.shape[0], rows = ranks.shape[1]
    cdef Job job = Job(<double*>address(ranks), rows, count, ceil_div(TASK_ROWS, rows + 32), NULL, NULL,
                       <double*>address(out))
    job.columns = <Column*>checked(allocate_aligned(count * (sizeof(Column) + 8 * rows + 4)))
    job.memory = <int32_t*>(job.columns + count)
    try:
        with nogil:
            parallel_for(group_column, &job, count, 4 * (rows + 1))
            parallel_for(correlate_some_pairs, &job, ceil_div(count * count, job.task_pairs), 8 * (rows + 1))
    finally:
        free(job.columns)
