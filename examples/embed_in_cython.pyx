"""A loop that calls statkern without the GIL. docs/embedding.md shows how to build it."""

from libc.math cimport sqrt
from libc.string cimport memset

from statkern.capi cimport STK_OK, stk_api, stk_import, stk_moments, stk_statistics

cdef const stk_api* stk = stk_import()


cdef int check(int code) except -1 nogil:
    if code != STK_OK:
        with gil:
            raise ValueError(stk.error_message(code).decode())
    return 0


def first_surprise(const double[::1] readings, double deviations=5, Py_ssize_t warm_up=30):
    """The position of the first reading that lies so many deviations from those before it, or None."""
    cdef stk_moments seen
    cdef stk_statistics so_far
    cdef Py_ssize_t i, found = -1
    if not 2 <= warm_up <= len(readings):
        raise ValueError("warm_up must be from 2 to the number of readings")
    memset(&seen, 0, sizeof(seen))
    with nogil:
        check(stk.moments_update(&seen, &readings[0], NULL, warm_up))
        for i in range(warm_up, len(readings)):
            check(stk.moments_read(&seen, 1, &so_far))
            if abs(readings[i] - so_far.mean) > deviations * sqrt(so_far.variance):
                found = i
                break
            check(stk.moments_push(&seen, readings[i], 1))
    return None if found < 0 else found
