# Getting values from memory to lanes. Header only.

from libc.stdint cimport int64_t

from statkern._kernels.input.loader cimport Matrix
from statkern._kernels.runtime.scalars cimport prefetch
from statkern._kernels.simd.shuffle cimport transpose
from statkern._kernels.simd.vector cimport LANES, f64v, load, load_first


cdef inline const char* stored_cell(const Matrix* matrix, int64_t row, int64_t column,
                                    int64_t* row_bytes) noexcept nogil:
    """Where a cell lies in its own dtype, for prefetching. NULL if no strides tell."""
    if matrix.parts:
        matrix, column = matrix.parts[column], 0
    if not matrix.values.direct:
        return NULL
    row_bytes[0] = matrix.values.rows.stride[0]
    return matrix.values.data + row * row_bytes[0] + column * matrix.values.columns.stride[0]


cdef inline void interleave(const double** series, int64_t rows, int64_t ahead, f64v* out) noexcept nogil:
    """Lane j of out[i] becomes series[j][i]. Prefetches `ahead` values further on."""
    cdef f64v square[LANES]
    cdef int64_t i = 0
    cdef int j
    while i + LANES <= rows:
        for j in range(LANES):
            prefetch(series[j] + i + ahead)
            square[j] = load(series[j] + i)
        transpose(square)
        for j in range(LANES):
            out[i + j] = square[j]
        i += LANES
    if i < rows:
        for j in range(LANES):
            prefetch(series[j] + i + ahead)
            square[j] = load_first(series[j] + i, rows - i)
        transpose(square)
        for j in range(LANES):
            if i + j < rows:
                out[i + j] = square[j]
