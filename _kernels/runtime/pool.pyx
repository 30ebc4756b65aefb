"""The thread pool, joined to Python's signals and exceptions."""

from cpython.pycapsule cimport PyCapsule_New

from statkern._kernels.runtime.memory cimport checked

cdef extern from "Python.h":
    int PyErr_CheckSignals()

cdef extern from "runtime/thread_pool.h" namespace "thread_pool" nogil:
    enum Outcome:
        FINISHED
        INTERRUPTED
        OUT_OF_MEMORY

    Outcome run(Task task, void* context, int64_t count, size_t scratch_bytes, int (*pending)() noexcept)
    bint job_cancelled "thread_pool::cancelled"()
    void set_size(int threads)
    int size()
    bint work_alone(bint alone)
    bint set_polling(bint on)


cdef int interrupt_pending() noexcept with gil:
    # Leaves the handler's exception set, for parallel_for to return.
    return PyErr_CheckSignals()


cdef int parallel_for(Task task, void* context, int64_t count, size_t scratch_bytes) except -1 nogil:
    cdef Outcome outcome = run(task, context, count, scratch_bytes, interrupt_pending)
    if outcome == OUT_OF_MEMORY:
        checked(NULL)
    return 0 if outcome == FINISHED else -1


cdef void nested_for(Task task, void* context, int64_t count, size_t scratch_bytes) noexcept nogil:
    run(task, context, count, scratch_bytes, interrupt_pending)


cdef bint cancelled() noexcept nogil:
    return job_cancelled()


cdef int thread_count() noexcept nogil:
    return size()


def set_threads(int threads):
    set_size(threads)


def get_threads():
    return size()


def set_working_alone(bint alone):
    return work_alone(alone)


cdef bint switch_polling(bint on) noexcept nogil:
    return set_polling(on)


# For the C interface, whose callers must not wait for the GIL.
polling_switch = PyCapsule_New(<void*>switch_polling, NULL, NULL)
