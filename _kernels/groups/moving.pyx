"""Moves rows of summaries from the order of their codes to that of their keys."""

from libc.stdint cimport int64_t

from statkern._kernels.input.loader cimport address
from statkern._kernels.moments.summary cimport Summary, merge
from statkern._kernels.runtime.pool cimport ceil_div, parallel_for


cdef extern from * nogil:
    void prefetch "__builtin_prefetch"(const void* address)

cdef enum:
    AHEAD = 16
    TASK_SUMMARIES = 1 << 15

cdef struct Job:
    Summary* into
    const Summary* source
    const int64_t* places
    int64_t rows, columns, task_rows


cdef void take_some(void* context, int64_t task, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t stop = min((task + 1) * job.task_rows, job.rows), row, j
    cdef const Summary* coming
    for row in range(task * job.task_rows, stop):
        coming = job.source + job.places[min(row + AHEAD, stop - 1)] * job.columns
        prefetch(coming)
        prefetch(&coming.m2)
        prefetch(&coming.highest)
        for j in range(job.columns):
            job.into[row * job.columns + j] = job.source[job.places[row] * job.columns + j]


def take_rows(taken, rows, summaries):
    """Fills `taken` with these int64 rows of `summaries`, on all threads."""
    cdef Job job = Job(<Summary*>address(taken), <Summary*>address(summaries), <int64_t*>address(rows),
                       len(rows), taken.shape[1], ceil_div(TASK_SUMMARIES, taken.shape[1]))
    with nogil:
        parallel_for(take_some, &job, ceil_div(job.rows, job.task_rows), 0)


def merge_at(totals, positions, parts):
    """Merges each row of summaries in `parts` into the row of `totals` at its int64 position, unless -1."""
    cdef Summary* into = <Summary*>address(totals)
    cdef const Summary* source = <Summary*>address(parts)
    cdef const int64_t* places = <int64_t*>address(positions)
    cdef int64_t rows = len(positions), columns = totals.shape[1], row, j
    with nogil:
        for row in range(rows):
            for j in range(columns if places[row] >= 0 else 0):
                merge(into + places[row] * columns + j, source + row * columns + j)
