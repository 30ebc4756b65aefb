# Many integers among few possible values are counted as they are, and those counts are then put in bins.

cdef enum:
    WIDEST_WINDOW = 1 << 12

# Cell k counts the value lowest + k. The first and the last also count what lies beyond them.
cdef struct Window:
    const char* data
    Kind kind
    int64_t lowest, highest

ctypedef fused integer:
    uint8_t
    int32_t
    int64_t


cdef inline void locate_integers(const integer* values, int64_t rows, Window window,
                                 uint32_t* cells) noexcept nogil:
    cdef int64_t i
    for i in range(rows):
        cells[i] = <uint32_t>(min(max(<int64_t>values[i], window.lowest), window.highest) - window.lowest)


cdef void add_to_window(const void* layout, const Matrix* matrix, int64_t row, int64_t rows,
                        const double* _, double* table, int64_t copy_step) noexcept nogil:
    cdef const Window* window = <const Window*>layout
    cdef int64_t width = matrix.values.rows.stride[0], i, k, grouped = rows - rows % COPIES
    cdef const char* values = window.data + row * width
    cdef int64_t* counts = <int64_t*>table
    cdef uint32_t cells[BLOCK]
    if window.kind == UINT8:
        locate_integers(<const uint8_t*>values, rows, window[0], cells)
    elif window.kind == INT32:
        locate_integers(<const int32_t*>values, rows, window[0], cells)
    else:
        locate_integers(<const int64_t*>values, rows, window[0], cells)
    for i from 0 <= i < grouped by COPIES:
        prefetch(values + (i + AHEAD) * width)
        for k in range(COPIES):
            (counts + k * copy_step)[cells[i + k]] += 1
    for i in range(grouped, rows):
        counts[cells[i]] += 1


cdef bint find_window(const Matrix* matrix, const Bins* bins, Window* window) noexcept nogil:
    """False unless the values are packed integers, and far outnumber the whole numbers that the bins span."""
    cdef double low = bins.edges[0], high = bins.edges[bins.count]
    cdef Kind kind = matrix.values.kind
    cdef int64_t row_bytes = 0
    if not (-1e15 < low and high < 1e15 and high - low < min(matrix.rows // 64 - 64, WIDEST_WINDOW)):
        return False
    window[0] = Window(packed_rows(matrix, kind, &row_bytes), kind, <int64_t>low - 2, <int64_t>high + 2)
    return window.data != NULL and row_bytes == (
        1 if kind == UINT8 else 4 if kind == INT32 else 8 if kind == INT64 else INT64_MAX)
