# Reads chosen rows, in rising order, as float64 points.

from libc.stdint cimport int32_t, int64_t

from statkern._kernels.input.loader cimport (
    FLOAT32, FLOAT64, Matrix, block_of, load_block, load_series, packed_rows,
)
from statkern._kernels.runtime.scalars cimport prefetch
from statkern._kernels.simd.vector cimport LANES, load_widened, store

cdef struct Picker:
    const Matrix* rows
    const char* doubles   # the first cell, if rows are packed float64
    const char* singles   # or packed float32
    const char* ahead     # the first cell, if fetching a row early is of use
    int64_t columns, row_bytes, ahead_bytes
    double* buffer
    int64_t first, stop   # the rows that the buffer holds
    int64_t span          # how many to load at once
    bint gathers          # they stay in their columns, and the buffer holds a point, and where those start


cdef inline int64_t longest_span(int64_t columns) noexcept nogil:
    return 256 if columns <= 256 else 64 if columns <= 1024 else 16 if columns <= 16384 else 1


cdef inline int64_t picker_values(int64_t columns) noexcept nogil:
    """The size of a picker's buffer: a whole number of cache lines."""
    return ((longest_span(columns) + 2) * columns + 7) // 8 * 8


cdef inline Picker picker_of(const Matrix* rows, double* buffer) noexcept nogil:
    cdef Picker picker = Picker(rows, NULL, NULL, NULL, rows.columns, 0, 0, buffer, 0, 0, 1, False)
    picker.doubles = packed_rows(rows, FLOAT64, &picker.row_bytes)
    picker.singles = packed_rows(rows, FLOAT32, &picker.row_bytes)
    if rows.values.direct and not rows.by_columns:
        picker.ahead, picker.row_bytes = rows.values.data, rows.values.rows.stride[0]
        # The hardware follows a longer row by itself.
        picker.ahead_bytes = min(rows.columns * rows.values.columns.stride[0], 1024)
    return picker


cdef inline void expect(Picker* picker, int64_t chosen, int64_t among) noexcept nogil:
    """Loads whole runs of rows where that costs less than a call of the loader for each chosen one."""
    cdef int64_t call_cost = 48 * picker.columns if picker.rows.parts else 96
    if picker.rows.by_columns:
        call_cost += 8 * picker.columns
    picker.first = picker.stop = 0
    picker.gathers = (picker.rows.by_columns and 8 * chosen < among and picker.columns <= 16384
                      and 4 * chosen * call_cost >= among * picker.columns)
    picker.span = longest_span(picker.columns)
    if not picker.gathers:
        picker.span = min(picker.span, 64) if chosen * call_cost >= among * picker.columns else 1


cdef inline void fetch_early(const Picker* picker, int64_t row) noexcept nogil:
    cdef const char* first = picker.ahead + row * picker.row_bytes
    cdef int64_t offset = 0
    if picker.ahead:
        while offset < picker.ahead_bytes:
            prefetch(first + offset)
            offset += 64
        prefetch(first + picker.ahead_bytes - 1)


cdef inline void gather_row(Picker* picker, int64_t row) noexcept nogil:
    cdef int64_t columns = picker.columns, j
    cdef double* point = picker.buffer
    cdef const double** series = <const double**>(point + columns)
    if not picker.first <= row < picker.stop:
        picker.first, picker.stop = row, min(row + picker.span, picker.rows.rows)
        for j in range(columns):
            series[j] = load_series(picker.rows, j, row, picker.stop - row,
                                    point + 2 * columns + j * picker.span)
    row -= picker.first
    for j in range(columns):
        prefetch(series[j] + row + 24)
        point[j] = series[j][row]


cdef inline const double* pick(Picker* picker, int64_t row) noexcept nogil:
    cdef int64_t columns = picker.columns, j = 0
    cdef double* buffer = picker.buffer
    cdef const float* values
    if picker.doubles:
        return <const double*>(picker.doubles + row * picker.row_bytes)
    if picker.singles:
        values = <const float*>(picker.singles + row * picker.row_bytes)
        while j + LANES <= columns:
            store(buffer + j, load_widened(values + j))
            j += LANES
        for j in range(columns & (LANES - 1)):
            buffer[columns - 1 - j] = values[columns - 1 - j]
        return buffer
    if picker.gathers:
        gather_row(picker, row)
        return buffer
    if not picker.first <= row < picker.stop:
        picker.first, picker.stop = row, min(row + picker.span, picker.rows.rows)
        load_block(picker.rows, block_of(row, picker.stop - row, 0, columns), NULL, buffer, columns, 1)
    return buffer + (row - picker.first) * columns


cdef inline const double* pick_listed(Picker* picker, int64_t first, const int32_t* listed, int64_t at,
                                      int64_t count) noexcept nogil:
    """Row first + listed[at], while a later one of the list is on its way from memory."""
    cdef int64_t lead = 12 if picker.ahead_bytes <= 256 else 3, i
    if at == 0:
        for i in range(min(lead, count)):
            fetch_early(picker, first + listed[i])
    if at + lead < count:
        fetch_early(picker, first + listed[at + lead])
    return pick(picker, first + listed[at])
