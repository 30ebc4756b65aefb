# Between a C caller and kernels that were written for Python: arrays, signals and exceptions.

cdef extern from "Python.h" nogil:
    void* PyGILState_GetThisThreadState()
    int PyGILState_Ensure()
    void PyErr_Clear()
    void release_gil "PyGILState_Release"(GilState state)
    ctypedef enum GilState "PyGILState_STATE":
        PyGILState_UNLOCKED

ctypedef bint (*Switch)(bint on) noexcept nogil
cdef Switch set_polling = <Switch>PyCapsule_GetPointer(polling_switch, NULL)

cdef int64_t MOST_VALUES = <int64_t>1 << 56  # sizes in bytes stay far from overflow

cdef struct Call:
    bint was_polling, known_to_python


cdef inline Call enter() noexcept nogil:
    return Call(set_polling(False), PyGILState_GetThisThreadState() != NULL)


cdef int leave(Call call, int status) noexcept nogil:
    """Turns a status of -1, which comes with a MemoryError, into its code."""
    cdef int state
    set_polling(call.was_polling)
    if status >= 0:
        return status
    state = PyGILState_Ensure()
    PyErr_Clear()
    release_gil(<GilState>state)
    if not call.known_to_python:
        drop_thread_state()
    return STK_NO_MEMORY


cdef inline bint is_array(const void* data, int64_t count, int64_t item_bytes=8) noexcept nogil:
    return 0 <= count <= MOST_VALUES and (data != NULL or count == 0) and <size_t>data % item_bytes == 0


cdef inline bint fits(int64_t rows, int64_t columns) noexcept nogil:
    return rows >= 0 and columns >= 1 and rows <= MOST_VALUES // columns


cdef inline bint is_matrix(const stk_matrix* given) noexcept nogil:
    return (given != NULL and given.type in (STK_FLOAT64, STK_FLOAT32) and fits(given.rows, given.columns)
            and is_array(given.data, given.rows, 8 if given.type == STK_FLOAT64 else 4))


cdef void describe(Matrix* matrix, const stk_matrix* given) noexcept nogil:
    cdef int64_t item_bytes = 8 if given.type == STK_FLOAT64 else 4
    cdef Plane* values = &matrix.values
    memset(matrix, 0, sizeof(Matrix))
    matrix.rows, matrix.columns, matrix.by_columns = given.rows, given.columns, given.columns == 1
    values.data, values.direct = <const char*>given.data, True
    values.kind = FLOAT64 if given.type == STK_FLOAT64 else FLOAT32
    values.rows.depth, values.rows.extent[0] = 1, max(given.rows, 1)
    values.columns.depth, values.columns.extent[0] = 1, given.columns
    values.rows.stride[0], values.columns.stride[0] = given.columns * item_bytes, item_bytes


cdef void describe_series(Matrix* matrix, const double* values, int64_t count) noexcept nogil:
    cdef stk_matrix given = stk_matrix(values, count, 1, STK_FLOAT64)
    describe(matrix, &given)


cdef bint within(const Matrix* matrix, double lowest) except -1 nogil:
    """Whether every value is finite, and at least `lowest`."""
    return find_outside(matrix, lowest, DBL_MAX, False) == matrix.rows * matrix.columns


cdef bint series_within(const double* values, int64_t count, double lowest) except -1 nogil:
    cdef Matrix matrix
    describe_series(&matrix, values, count)
    return values == NULL or within(&matrix, lowest)
