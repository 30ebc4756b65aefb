"""Turns a function of packed float64 batches into a threaded NumPy ufunc."""

from cpython.exc cimport PyErr_Occurred
from cpython.object cimport PyObject
from cpython.pycapsule cimport PyCapsule_New
from cpython.ref cimport Py_XINCREF
from libc.stdlib cimport llabs, malloc

from statkern._kernels.runtime.pool cimport Task, ceil_div, parallel_for, round_up, thread_count
from statkern._kernels.simd.vector cimport load_widened, splat, store_narrowed


cdef extern from "Python.h":
    int PyErr_CheckSignals()

cdef extern from "<fenv.h>" nogil:
    const int WARNING_FLAGS "(FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW | FE_UNDERFLOW)"
    int fetestexcept(int flags)
    int feclearexcept(int flags)

cdef extern from "numpy/arrayobject.h":
    enum:
        NPY_FLOAT
        NPY_DOUBLE
    int _import_array() except -1
    PyObject* FLOAT16_TYPE "(PyObject*)&PyArray_HalfDType"
    PyObject* FLOAT32_TYPE "(PyObject*)&PyArray_FloatDType"
    PyObject* FLOAT64_TYPE "(PyObject*)&PyArray_DoubleDType"
    PyObject* PYTHON_INT_TYPE "(PyObject*)&PyArray_PyLongDType"
    PyObject* PYTHON_FLOAT_TYPE "(PyObject*)&PyArray_PyFloatDType"

cdef extern from "numpy/ufuncobject.h":
    enum:
        PyUFunc_None
    ctypedef void (*PyUFuncGenericFunction)(char**, const Py_ssize_t*, const Py_ssize_t*,
                                            void*) noexcept nogil
    ctypedef struct PyUFuncObject:
        int nin
    int _import_umath() except -1
    object PyUFunc_FromFuncAndData(PyUFuncGenericFunction* loops, void** data, char* types, int loop_count,
                                   int inputs, int outputs, int identity, const char* name, const char* doc,
                                   int unused)
    int PyUFunc_AddPromoter(object ufunc, object dtypes, object promoter) except -1

_import_array()
_import_umath()

cdef enum:
    SHORTEST_TASK_NANOSECONDS = 8000
    LONGEST_TASK_NANOSECONDS = 2000000
    POLL_NANOSECONDS = 40000000

cdef struct Call:
    const Elementwise* function
    char** data
    const Py_ssize_t* steps
    int64_t count, task_values
    bint is_float32, buffer_out

# What NumPy keeps pointers to.
cdef struct Definition:
    Elementwise function
    PyUFuncGenericFunction loops[2]
    void* data[2]
    char types[2 * (MAX_ARGUMENTS + 1)]

# Leaves an exception set and unreported, for NumPy to find when its loop ends.
ctypedef int (*QuietFor)(Task, void*, int64_t, size_t) noexcept nogil

# NumPy may cut a call into many short loops, and cannot stop between them. These let the loops notice
# Ctrl-C together, and skip the rest. They are hints: a race between threads changes no result.
cdef bint interrupted = False
cdef double nanoseconds_since_poll = 0


cdef inline double read_value(const char* at, bint is_float32) noexcept nogil:
    return (<const float*>at)[0] if is_float32 else (<const double*>at)[0]


cdef inline void read_values(const char* source, int64_t step, bint is_float32, int64_t count,
                             double* out) noexcept nogil:
    cdef int64_t i, done = 0
    if is_float32 and step == sizeof(float):
        for i in range(count // LANES):
            store(out + i * LANES, load_widened(<const float*>source + i * LANES))
        done = count - count % LANES
    if done == count:
        return
    store(out + (count - 1) // LANES * LANES, splat(read_value(source + (count - 1) * step, is_float32)))
    for i in range(done, count - 1):
        out[i] = read_value(source + i * step, is_float32)


cdef inline void write_values(const double* values, int64_t count, char* target, int64_t step,
                              bint is_float32) noexcept nogil:
    cdef int64_t i, done = 0
    if not is_float32:
        for i in range(count):
            (<double*>(target + i * step))[0] = values[i]
        return
    if step == sizeof(float):
        for i in range(count // LANES):
            store_narrowed(<float*>target + i * LANES, load(values + i * LANES))
        done = count - count % LANES
    for i in range(done, count):
        (<float*>(target + i * step))[0] = <float>values[i]


cdef void run_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Call* call = <Call*>context
    cdef int k, last = call.function.arguments
    cdef int64_t first = task * call.task_values, stop = min(first + call.task_values, call.count)
    cdef int64_t count, step
    cdef double buffers[MAX_ARGUMENTS + 1][BATCH_VALUES]
    cdef char* at
    cdef bint in_place
    cdef Batch batch
    batch.constant = 0
    while first < stop:
        count = min(stop - first, BATCH_VALUES)
        batch.count = round_up(count, LANES)
        in_place = count == batch.count and not call.is_float32
        for k in range(last):
            step = call.steps[k]
            at = call.data[k] + first * step
            if in_place and step == sizeof(double):
                batch.arguments[k] = <double*>at
            elif not batch.constant >> k & 1:
                read_values(at, step, call.is_float32, count, buffers[k])
                batch.arguments[k] = buffers[k]
                batch.constant |= (step == 0 or call.count == 1) << k
        step = call.steps[last]
        at = call.data[last] + first * step
        in_place = in_place and step == sizeof(double) and not call.buffer_out
        batch.out = <double*>at if in_place else buffers[last]
        call.function.function(&batch)
        if not in_place:
            write_values(batch.out, count, at, step, call.is_float32)
        first += count


cdef bint overlap(const char* a, int64_t a_step, const char* b, int64_t b_step, int64_t count,
                  int64_t size) noexcept nogil:
    cdef int64_t a_span = a_step * (count - 1), b_span = b_step * (count - 1), gap = b - a
    if gap + min(b_span, 0) >= max(a_span, 0) + size or gap + max(b_span, 0) + size <= min(a_span, 0):
        return False
    # Two columns of one array interleave without touching.
    return a_step != b_step or a_step == 0 or not size <= llabs(gap % a_step) <= llabs(a_step) - size


cdef int signal_raised(bint poll) noexcept with gil:
    return PyErr_Occurred() != NULL or poll and PyErr_CheckSignals() != 0


cdef int apply_strided(const Elementwise* function, char** data, const Py_ssize_t* steps, int64_t count,
                       bint is_float32) noexcept nogil:
    cdef Call call = Call(function, data, steps, count, count, is_float32, False)
    cdef int k, last = function.arguments
    cdef int64_t size = sizeof(float) if is_float32 else sizeof(double), task
    cdef double nanoseconds = count * function.nanoseconds
    if count > 1:
        for k in range(last):
            if data[k] == data[last] and steps[k] == steps[last] != 0:
                call.buffer_out = True
            elif overlap(data[k], steps[k], data[last], steps[last], count, size):
                # As in `reduce` and `accumulate`, a result may be the next argument.
                call.task_values = 1
    if call.task_values == 1 or nanoseconds < 2 * SHORTEST_TASK_NANOSECONDS:
        for task in range(count if call.task_values == 1 else 1):
            run_task(&call, task, NULL)
            if task % 65536 == 65535 and signal_raised(True):
                return -1
        return 0
    # Long tasks keep threads out of each other's fresh pages.
    nanoseconds /= 4 * thread_count()
    nanoseconds = min(max(nanoseconds, SHORTEST_TASK_NANOSECONDS), LONGEST_TASK_NANOSECONDS)
    call.task_values = round_up(<int64_t>(nanoseconds / function.nanoseconds) + 1, LANES)
    return (<QuietFor><void*>parallel_for)(run_task, &call, ceil_div(count, call.task_values), 0)


cdef void numpy_loop(char** data, int64_t count, const Py_ssize_t* steps, const Elementwise* function,
                     bint is_float32) noexcept nogil:
    global interrupted, nanoseconds_since_poll
    if interrupted or nanoseconds_since_poll > POLL_NANOSECONDS:
        nanoseconds_since_poll = 0
        interrupted = signal_raised(True)
        if interrupted:
            return
    nanoseconds_since_poll += count * function.nanoseconds
    # Lanes whose results are discarded may raise any flag.
    cdef int earlier = fetestexcept(WARNING_FLAGS), raised
    if apply_strided(function, data, steps, count, is_float32) != 0:
        interrupted = True
    raised = fetestexcept(WARNING_FLAGS) & ~earlier
    if raised:
        feclearexcept(raised)


cdef void float32_loop(char** data, const Py_ssize_t* shape, const Py_ssize_t* steps,
                       void* function) noexcept nogil:
    numpy_loop(data, shape[0], steps, <Elementwise*>function, True)


cdef void float64_loop(char** data, const Py_ssize_t* shape, const Py_ssize_t* steps,
                       void* function) noexcept nogil:
    numpy_loop(data, shape[0], steps, <Elementwise*>function, False)


cdef int promote(PyUFuncObject* ufunc, PyObject** given, PyObject** signature, PyObject** chosen) noexcept:
    # NumPy's own rule would round a function of 8- or 16-bit counts to float32.
    cdef bint narrow = False, wide = False
    cdef int k
    for k in range(ufunc.nin):
        if given[k] == FLOAT32_TYPE or given[k] == FLOAT16_TYPE:
            narrow = True
        elif given[k] != NULL and given[k] != PYTHON_INT_TYPE and given[k] != PYTHON_FLOAT_TYPE:
            wide = True
    cdef PyObject* common = FLOAT32_TYPE if narrow and not wide else FLOAT64_TYPE
    if signature[ufunc.nin] != NULL:
        common = signature[ufunc.nin]
    for k in range(ufunc.nin + 1):
        chosen[k] = common if signature[k] == NULL else signature[k]
        Py_XINCREF(chosen[k])
    return 0


cdef object make_ufunc(BatchFunction function, int arguments, double nanoseconds,
                       const char* module, const char* name, const char* doc):
    if not 1 <= arguments <= MAX_ARGUMENTS:
        raise ValueError("a ufunc takes from 1 to MAX_ARGUMENTS arguments")
    # Never freed: a ufunc lives as long as its module.
    cdef Definition* definition = <Definition*>malloc(sizeof(Definition))
    cdef int k
    if definition == NULL:
        raise MemoryError
    definition.function = Elementwise(function, arguments, nanoseconds)
    definition.loops[0], definition.loops[1] = float32_loop, float64_loop
    definition.data[0] = definition.data[1] = &definition.function
    for k in range(arguments + 1):
        definition.types[k], definition.types[arguments + 1 + k] = NPY_FLOAT, NPY_DOUBLE
    ufunc = PyUFunc_FromFuncAndData(
        definition.loops, definition.data, definition.types, 2, arguments, 1, PyUFunc_None, name, doc, 0)
    PyUFunc_AddPromoter(
        ufunc, (None,) * (arguments + 1), PyCapsule_New(<void*>promote, "numpy._ufunc_promoter", NULL))
    if hasattr(ufunc, "__dict__"):  # from NumPy 2.2
        ufunc.__module__ = module.decode()
    return ufunc
