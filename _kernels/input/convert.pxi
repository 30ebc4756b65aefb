# Conversion of a strided tile of any real dtype to float64.

from libc.math cimport NAN
from libc.stdint cimport int8_t, int16_t, int32_t, uint8_t, uint16_t, uint32_t, uint64_t
from libc.string cimport memcpy

from statkern._kernels.input.pieces cimport WORD_ROWS, bit_at, null_bits
from statkern._kernels.runtime.scalars cimport prefetch
from statkern._kernels.simd.shuffle cimport load_strided, transpose
from statkern._kernels.simd.vector cimport (
    LANES, equal, f64v, from_bits, load, load_first, select, splat, splat_bits, store, store_first, to_bits,
    u64v,
)

cdef struct Half:
    uint16_t bits

cdef struct Boolean:
    uint8_t byte

ctypedef long double long_double

ctypedef fused stored:
    double
    float
    Half
    long_double
    Boolean
    int8_t
    int16_t
    int32_t
    int64_t
    uint8_t
    uint16_t
    uint32_t
    uint64_t

# The source is walked a run at a time. Source strides are in bytes, the other steps in values.
cdef struct Tile:
    const char* source
    double* out
    const double* pivots
    int64_t runs, run_stride, run_step, run_pivot_step
    int64_t length, stride, step, pivot_step
    bint swapped, aligned  # aligned implies the native byte order


cdef inline double widen_half(uint16_t half) noexcept nogil:
    # The same bits in a float64's fields are 2^1008 times too small, subnormals included.
    cdef uint64_t pattern = <uint64_t>(half & 0x8000) << 48 | <uint64_t>(half & 0x7FFF) << 42
    cdef double value
    if half & 0x7C00 == 0x7C00:
        pattern |= <uint64_t>0x7FF << 52
    memcpy(&value, &pattern, 8)
    return value * 2.0 ** 1008


cdef inline double read(const stored* cell, double pivot) noexcept nogil:
    cdef stored value
    memcpy(&value, cell, sizeof(stored))
    if stored is Half:
        return widen_half(value.bits) - pivot
    elif stored is Boolean:
        return <double>(value.byte != 0) - pivot
    elif stored is int64_t or stored is uint64_t:
        # Both halves convert exactly, and the high one cancels exactly against a pivot near it.
        return (<double>(value >> 32) * 4294967296.0 - pivot) + <double><uint32_t>value
    else:
        return <double>(value - pivot)


cdef void gather_run(const double* source, int64_t step, int64_t length, double pivot,
                     double* out) noexcept nogil:
    cdef int64_t i = 0, ahead = 256 if llabs(step) < 8 else 64
    cdef int k
    while i + LANES <= length:
        # One prefetch for each cache line, or a few more.
        for k in range(LANES):
            if k % 4 == 0 or (k % 2 == 0 and llabs(step) > 2) or llabs(step) > 4:
                prefetch(source + (i + k + ahead) * step)
        store(out + i, load_strided(source + i * step, step) - pivot)
        i += LANES
    for i in range(i, length):
        out[i] = source[i * step] - pivot


cdef inline void convert_runs(const stored* _, Tile tile) noexcept nogil:
    cdef int64_t run, i, whole = 0
    cdef size_t byte
    cdef const char* source
    cdef const double* pivots
    cdef double* out
    cdef double pivot
    cdef char flipped[16]
    for run in range(tile.runs):
        source = tile.source + run * tile.run_stride
        out = tile.out + run * tile.run_step
        pivots = tile.pivots + run * tile.run_pivot_step
        if tile.swapped:
            for i in range(tile.length):
                for byte in range(sizeof(stored)):
                    flipped[byte] = (source + i * tile.stride)[sizeof(stored) - 1 - byte]
                out[i * tile.step] = read(<const stored*>flipped, pivots[i * tile.pivot_step])
        elif tile.stride == <int64_t>sizeof(stored) and tile.step == 1 and tile.pivot_step == 0:
            pivot = pivots[0]
            if stored is int64_t and pivot == 0:
                for i in range(tile.length):
                    memcpy(&whole, source + 8 * i, 8)
                    out[i] = whole
                continue
            for i in range(tile.length):
                out[i] = read(<const stored*>source + i, pivot)
        elif tile.stride == <int64_t>sizeof(stored) and tile.step == 1:
            for i in range(tile.length):
                out[i] = read(<const stored*>source + i, pivots[i])
        elif stored is double and tile.aligned and tile.step == 1 and tile.pivot_step == 0:
            gather_run(<const double*>source, tile.stride // 8, tile.length, pivots[0], out)
        else:
            for i in range(tile.length):
                prefetch(source + (i + 128) * tile.stride)
                out[i * tile.step] = read(<const stored*>(source + i * tile.stride),
                                          pivots[i * tile.pivot_step])


cdef void convert_tile(Kind kind, const Tile* tile) noexcept nogil:
    if kind == FLOAT64:
        convert_runs(<const double*>NULL, tile[0])
    elif kind == FLOAT32:
        convert_runs(<const float*>NULL, tile[0])
    elif kind == FLOAT16:
        convert_runs(<const Half*>NULL, tile[0])
    elif kind == LONG_DOUBLE:
        convert_runs(<const long_double*>NULL, tile[0])
    elif kind == BOOL:
        convert_runs(<const Boolean*>NULL, tile[0])
    elif kind == INT8:
        convert_runs(<const int8_t*>NULL, tile[0])
    elif kind == INT16:
        convert_runs(<const int16_t*>NULL, tile[0])
    elif kind == INT32:
        convert_runs(<const int32_t*>NULL, tile[0])
    elif kind == INT64:
        convert_runs(<const int64_t*>NULL, tile[0])
    elif kind == UINT8:
        convert_runs(<const uint8_t*>NULL, tile[0])
    elif kind == UINT16:
        convert_runs(<const uint16_t*>NULL, tile[0])
    elif kind == UINT32:
        convert_runs(<const uint32_t*>NULL, tile[0])
    else:
        convert_runs(<const uint64_t*>NULL, tile[0])


cdef void blank_masked(Kind _, const Tile* shared) noexcept nogil:
    cdef Tile tile = shared[0]
    cdef int64_t run, i
    cdef const char* masked
    cdef uint64_t chosen
    cdef double* out
    for run in range(tile.runs):
        masked = tile.source + run * tile.run_stride
        out = tile.out + run * tile.run_step
        if tile.stride == 1 and tile.step == 1:
            for i in range(tile.length):
                # Arithmetic on the bits, unlike a choice between values, needs no branch.
                chosen = -<uint64_t>(masked[i] != 0)
                (<uint64_t*>out)[i] = (<uint64_t*>out)[i] & ~chosen | <uint64_t>0x7FF8 << 48 & chosen
            continue
        for i in range(tile.length):
            if masked[i * tile.stride]:
                out[i * tile.step] = NAN


cdef void copy_valid(const double* values, const unsigned char* valid, int64_t first, int64_t count,
                     double* out) noexcept nogil:
    cdef uint64_t[8] powers = [1, 2, 4, 8, 16, 32, 64, 128]
    cdef u64v lane_bits = to_bits(load(<double*>powers)), nulls
    cdef f64v one = splat(1), flagged
    cdef int64_t i = 0
    cdef int k
    while i + WORD_ROWS <= count:
        nulls = splat_bits(null_bits(valid, first + i, count - i))
        for k in range(<int>WORD_ROWS // <int>LANES):
            prefetch(values + i + 512)
            flagged = from_bits(nulls & lane_bits | to_bits(one))
            store(out + i, select(equal(flagged, one), load(values + i), splat(NAN)))
            nulls, i = nulls >> <int>LANES, i + LANES
    for i in range(i, count):
        out[i] = values[i] if bit_at(valid, first + i) else NAN
