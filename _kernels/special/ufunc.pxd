from libc.stdint cimport int64_t

from statkern._kernels.runtime.scalars cimport count_bits
from statkern._kernels.simd.shuffle cimport compress
from statkern._kernels.simd.vector cimport LANES, bits, f64v, lane_numbers, load, mask, splat, store

cdef enum:
    MAX_ARGUMENTS = 6
    BATCH_VALUES = 256

# Packed float64 values. `out` overlaps no argument.
cdef struct Batch:
    const double* arguments[MAX_ARGUMENTS]
    double* out
    int64_t count      # a multiple of LANES, up to BATCH_VALUES; the last values are repeated to fill it
    unsigned constant  # bit i is set if argument i is one broadcast value

ctypedef void (*BatchFunction)(const Batch* batch) noexcept nogil

# An elementwise function. A value's result must not depend on its neighbours.
cdef struct Elementwise:
    BatchFunction function
    int arguments
    double nanoseconds  # a rough time for one value, which sets when and how the work is shared

# A NumPy ufunc with a float32 and a float64 loop; both compute in float64, and raise no floating-point
# warnings. The strings must be literals. `module` is where pickle will find the name.
cdef object make_ufunc(BatchFunction function, int arguments, double nanoseconds,
                       const char* module, const char* name, const char* doc)

# Applies a function to strided float64 (or float32) values: the arguments, then the result. Steps are in
# bytes. Returns -1, with the exception set, if a signal handler raised.
cdef int apply_strided(const Elementwise* function, char** data, const Py_ssize_t* steps, int64_t count,
                       bint is_float32) noexcept nogil


cdef inline f64v argument(const Batch* batch, int position, int64_t vector) noexcept nogil:
    return load(batch.arguments[position] + vector * LANES)


# The body of a BatchFunction, given the function of vectors.

cdef inline void map1(const Batch* batch, f64v (*function)(f64v) noexcept nogil) noexcept nogil:
    cdef Batch own = batch[0]
    cdef int64_t i
    for i in range(own.count // LANES):
        store(own.out + i * LANES, function(argument(&own, 0, i)))


cdef inline void map1_in_two_ranges(const Batch* batch, mask (*is_apart)(f64v) noexcept nogil,
                                    f64v (*usual)(f64v) noexcept nogil,
                                    f64v (*apart)(f64v) noexcept nogil) noexcept nogil:
    # The values of one range are packed together, so that no vector pays for both formulas.
    cdef Batch own = batch[0]
    cdef double values[BATCH_VALUES + 8]
    cdef double places[BATCH_VALUES + 8]
    cdef int64_t i, count = 0
    cdef f64v x
    cdef unsigned chosen, some = 0, every = (1 << LANES) - 1
    for i in range(own.count // LANES):
        chosen = bits(is_apart(argument(&own, 0, i)))
        some, every = some | chosen, every & chosen
    if every == (1 << LANES) - 1:
        map1(batch, apart)
        return
    map1(batch, usual)
    if not some:
        return
    for i in range(own.count // LANES):
        x = argument(&own, 0, i)
        chosen = bits(is_apart(x))
        store(values + count, compress(x, chosen))
        store(places + count, compress(lane_numbers() + <double>(i * LANES), chosen))
        count += count_bits(chosen)
    store(values + count, splat(values[0]))
    for i in range((count + LANES - 1) // LANES):
        store(values + i * LANES, apart(load(values + i * LANES)))
    for i in range(count):
        own.out[<int64_t>places[i]] = values[i]


cdef inline void map2(const Batch* batch, f64v (*function)(f64v, f64v) noexcept nogil) noexcept nogil:
    cdef Batch own = batch[0]
    cdef int64_t i
    for i in range(own.count // LANES):
        store(own.out + i * LANES, function(argument(&own, 0, i), argument(&own, 1, i)))


cdef inline void map3(const Batch* batch, f64v (*function)(f64v, f64v, f64v) noexcept nogil) noexcept nogil:
    cdef Batch own = batch[0]
    cdef int64_t i
    for i in range(own.count // LANES):
        store(own.out + i * LANES, function(argument(&own, 0, i), argument(&own, 1, i), argument(&own, 2, i)))


cdef inline void map4(const Batch* batch,
                      f64v (*function)(f64v, f64v, f64v, f64v) noexcept nogil) noexcept nogil:
    cdef Batch own = batch[0]
    cdef int64_t i
    for i in range(own.count // LANES):
        store(own.out + i * LANES, function(
            argument(&own, 0, i), argument(&own, 1, i), argument(&own, 2, i), argument(&own, 3, i)))
