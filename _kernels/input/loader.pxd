from libc.stdint cimport int64_t

cdef enum:
    MAX_DEPTH = 8

cdef enum Kind:
    FLOAT64, FLOAT32, FLOAT16, LONG_DOUBLE, BOOL, INT8, INT16, INT32, INT64, UINT8, UINT16, UINT32, UINT64

# Array axes flattened into one index, outermost first. Strides are in bytes.
cdef struct Axes:
    int depth
    int64_t extent[MAX_DEPTH]
    int64_t stride[MAX_DEPTH]

cdef struct Plane:
    const char* data
    Kind kind
    bint swapped  # the other byte order
    bint direct   # aligned, in native order and one axis each way: plain pointer arithmetic reads it
    Axes rows, columns

cdef struct Block:
    int64_t first_row, rows, first_column, columns

# Reads values that no strides describe, such as Arrow's chunks. `load` acts as load_block does.
# `in_place` may be NULL; it gives rows of the only column if they lie as packed float64, else NULL.
cdef struct Reader:
    const void* source
    void (*load)(const void* source, Block block, const double* pivots,
                 double* out, int64_t row_step, int64_t column_step) noexcept nogil
    const double* (*in_place)(const void* source, int64_t first_row, int64_t rows) noexcept nogil

cdef struct Matrix:
    int64_t rows, columns
    Plane values
    Plane missing          # true where masked; data is NULL if nothing is
    const Matrix** parts   # one single-column matrix for each column, in place of the planes; or NULL
    Reader reader          # in place of the planes, if its source is not NULL
    bint wide_integers     # holds 64-bit integers, which float64 may round unless a pivot is subtracted
    bint by_columns        # values of one column lie closer together than values of one row


cdef class View:
    cdef Matrix matrix
    cdef object owners


# Writes cell (i, j) of the block, less pivots[j], to out[i * row_step + j * column_step].
# Masked cells become NaN. Pivots may be NULL; they are subtracted before a 64-bit integer is rounded.
cdef void load_block(const Matrix* matrix, Block block, const double* pivots,
                     double* out, int64_t row_step, int64_t column_step) noexcept nogil

# Consecutive values of one column: where they lie if they are packed float64, else copied to the buffer.
cdef const double* load_series(const Matrix* matrix, int64_t column, int64_t first_row, int64_t rows,
                               double* buffer) noexcept nogil

# The block as packed rows, row_step[0] values apart: in place, or copied to the buffer without gaps.
cdef const double* load_rows(const Matrix* matrix, Block block, double* buffer,
                             int64_t* row_step) noexcept nogil

# The first cell, if every row is a packed, unmasked run of this kind; else NULL. The step is in bytes.
cdef const char* packed_rows(const Matrix* matrix, Kind kind, int64_t* row_bytes) noexcept nogil

# The data of a C-contiguous NumPy array that a kernel's caller made for it; NULL for None.
cdef void* address(object array) noexcept


cdef inline Block block_of(int64_t first_row, int64_t rows, int64_t first_column,
                           int64_t columns) noexcept nogil:
    cdef Block block
    block.first_row, block.rows, block.first_column, block.columns = first_row, rows, first_column, columns
    return block


# Copies values, with NaN where the bit of `valid`, counted from `first`, is clear. `out` may be `values`.
cdef void copy_valid(const double* values, const unsigned char* valid, int64_t first, int64_t count,
                     double* out) noexcept nogil
