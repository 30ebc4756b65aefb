from libc.stdint cimport int64_t

ctypedef void (*Task)(void* context, int64_t index, void* scratch) noexcept nogil

# Runs task(context, index, scratch) for each index below count, in any order and on any thread.
# Each thread has its own uninitialised scratch, aligned to 64 bytes. One task, and a call made while
# the pool is in use, run on the caller's thread. Raises MemoryError, or what a signal handler raised.
cdef int parallel_for(Task task, void* context, int64_t count, size_t scratch_bytes) except -1 nogil

# The same from inside a task. A failure cancels the enclosing call, which raises it.
cdef void nested_for(Task task, void* context, int64_t count, size_t scratch_bytes) noexcept nogil

# Ctrl-C is noticed between tasks. A task that can run for over 50 ms asks this, and returns if true.
cdef bint cancelled() noexcept nogil

# For sharing out work whose result does not depend on the split. Sums split by shape alone.
cdef int thread_count() noexcept nogil


cdef inline int64_t ceil_div(int64_t total, int64_t part) noexcept nogil:
    return (total + part - 1) // part


cdef inline int64_t round_up(int64_t total, int64_t multiple) noexcept nogil:
    return ceil_div(total, multiple) * multiple
