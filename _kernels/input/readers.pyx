"""Views of values that no strides describe: Arrow's columns, and a table turned or flattened."""

cimport cython
cimport numpy as cnp
from cpython.bytes cimport PyBytes_FromStringAndSize
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport NAN, fabs, powl
from libc.stdint cimport int32_t, int64_t, uint8_t, uint64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcmp, memcpy, strchr, strcmp, strlen

from statkern._kernels.input.loader cimport (
    FLOAT64, Block, Matrix, Plane, Reader, View, address, block_of, copy_valid, load_block,
)
from statkern._kernels.input.pieces cimport WORD_ROWS, Piece, bit_at, null_bits, piece_at
from statkern._kernels.runtime.memory cimport checked
from statkern._kernels.runtime.scalars cimport lowest_bit

import numpy as np

from statkern._kernels.input.scan import first_outside

cnp.import_array()

cdef enum Storage:
    NUMBERS, BITS, DECIMALS, INDICES

cdef double EXACT_INTEGERS = 2.0 ** 53

cdef struct Column:
    const Piece* pieces
    int64_t count
    Storage storage
    Matrix sample      # describes one stored number or index
    int64_t width      # of a stored value, in bytes
    long double unit   # a decimal is its integer divided by this


cdef double read_decimal(const char* cell, int64_t width, long double unit) noexcept nogil:
    cdef int32_t narrow
    cdef int64_t words[4]
    cdef int64_t top = width // 8 - 1
    if width == 4:
        memcpy(&narrow, cell, 4)
        words[0], top = narrow, 0
    else:
        for top in range(width // 8):
            memcpy(&words[top], cell + 8 * top, 8)
    while top > 0 and words[top] == words[top - 1] >> 63:
        top -= 1
    # Two exact float64 values have a correctly rounded quotient.
    if top == 0 and fabs(<double>words[0]) < EXACT_INTEGERS and <double>unit == unit:
        return <double>words[0] / <double>unit
    cdef long double whole = words[top]
    while top > 0:
        top -= 1
        whole = whole * 2.0 ** 64 + <uint64_t>words[top]
    return <double>(whole / unit)


cdef void load_piece(const Column* column, const Piece* piece, int64_t first, int64_t rows,
                     const double* pivots, double* out, int64_t step) noexcept nogil:
    cdef double pivot = pivots[0] if pivots else 0.0, index
    cdef Matrix stored
    cdef int64_t i
    if piece.data == NULL:
        for i in range(rows):
            out[i * step] = NAN
    elif column.storage == BITS:
        for i in range(rows):
            out[i * step] = <double>bit_at(piece.data, first + i) - pivot
    elif column.storage == DECIMALS:
        for i in range(rows):
            out[i * step] = read_decimal(piece.data + (first + i) * column.width, column.width,
                                         column.unit) - pivot
    else:
        stored = column.sample
        stored.values.data = piece.data
        load_block(&stored, block_of(first, rows, 0, 1), pivots if column.storage == NUMBERS else NULL,
                   out, step, 1)
        if column.storage == INDICES:
            for i in range(rows):
                index = out[i * step]
                out[i * step] = ((<const double*>piece.extra)[<int64_t>index] - pivot
                                 if 0 <= index < piece.extra_size else NAN)


cdef void blank_nulls(const Piece* piece, int64_t first, int64_t rows, double* out,
                      int64_t step) noexcept nogil:
    cdef int64_t done = 0
    cdef uint64_t nulls
    if step == 1:
        copy_valid(out, piece.valid, first, rows, out)
        return
    while done < rows:
        nulls = null_bits(piece.valid, first + done, rows - done)
        while nulls:
            out[(done + lowest_bit(nulls)) * step] = NAN
            nulls &= nulls - 1
        done += WORD_ROWS


cdef inline bint lies_as_doubles(const Column* column, const Piece* piece) noexcept nogil:
    return (column.storage == NUMBERS and column.sample.values.kind == FLOAT64 and piece.data != NULL
            and <size_t>piece.data % 8 == 0)


cdef void load_column(const void* source, Block block, const double* pivots,
                      double* out, int64_t row_step, int64_t _) noexcept nogil:
    cdef const Column* column = <const Column*>source
    cdef const Piece* piece = piece_at(column.pieces, column.count, block.first_row)
    cdef int64_t row = block.first_row, stop = row + block.rows * block.columns, rows, first
    while row < stop:
        rows, first = min(stop, piece[1].first_row) - row, piece.offset + row - piece.first_row
        if piece.valid and row_step == 1 and pivots == NULL and lies_as_doubles(column, piece):
            copy_valid(<const double*>piece.data + first, piece.valid, first, rows, out)
        else:
            load_piece(column, piece, first, rows, pivots, out, row_step)
            if piece.valid:
                blank_nulls(piece, first, rows, out, row_step)
        row += rows
        out += rows * row_step
        piece += 1


cdef const double* column_in_place(const void* source, int64_t first_row, int64_t rows) noexcept nogil:
    cdef const Column* column = <const Column*>source
    cdef const Piece* piece = piece_at(column.pieces, column.count, first_row)
    if (column.count == 0 or piece.valid or not lies_as_doubles(column, piece)
            or first_row + rows > piece[1].first_row):
        return NULL
    return <const double*>piece.data + piece.offset + first_row - piece.first_row


cdef class PiecesView(View):
    """One column in pieces. `sample` is a view of two packed values of the stored dtype."""

    cdef Column column

    def __init__(self, pieces, owners, str storage, View sample not None, int64_t width=0, int scale=0):
        self.owners = (pieces, owners)
        self.column.width, self.column.unit = width, powl(10, scale)
        self.describe(<const Piece*>address(pieces), len(pieces) - 1,
                      <Storage><int>("numbers", "bits", "decimals", "indices").index(storage), sample)

    cdef void describe(self, const Piece* pieces, int64_t count, Storage storage, View sample) noexcept:
        self.column.pieces, self.column.count = pieces, count
        self.column.storage, self.column.sample = storage, sample.matrix
        self.matrix.rows, self.matrix.columns = self.column.pieces[self.column.count].first_row, 1
        self.matrix.by_columns = True
        self.matrix.reader = Reader(&self.column, load_column, NULL)
        if self.column.storage == NUMBERS:
            self.matrix.wide_integers = sample.matrix.wide_integers
            if sample.matrix.values.kind == FLOAT64:
                self.matrix.reader.in_place = column_in_place
        if storage == NUMBERS and count == 1 and pieces.data and not pieces.valid:
            self.lie_plainly()

    cdef void lie_plainly(self) noexcept:
        """One complete piece has strides, with which kernels read it in place and fetch ahead."""
        cdef Plane* values = &self.matrix.values
        values[0] = self.column.sample.values
        values.data = self.column.pieces.data + self.column.pieces.offset * values.rows.stride[0]
        values.rows.extent[0] = self.matrix.rows
        values.direct = <size_t>values.data % values.rows.stride[0] == 0
        self.matrix.reader = Reader(NULL, NULL, NULL)


include "arrow.pxi"


cdef void load_flattened(const void* source, Block block, const double* pivots,
                         double* out, int64_t row_step, int64_t _) noexcept nogil:
    cdef const Matrix* matrix = <const Matrix*>source
    cdef int64_t width = matrix.columns, i, cell
    for i in range(min(width, block.rows * block.columns)):
        cell = block.first_row + i
        load_block(matrix, block_of(cell // width, (block.rows - i + width - 1) // width, cell % width, 1),
                   pivots, out + i * row_step, width * row_step, 1)


cdef void load_transposed(const void* source, Block block, const double* pivots,
                          double* out, int64_t row_step, int64_t column_step) noexcept nogil:
    cdef const Matrix* matrix = <const Matrix*>source
    cdef int64_t i, j
    cdef double* cell
    load_block(matrix, block_of(block.first_column, block.columns, block.first_row, block.rows), NULL,
               out, column_step, row_step)
    if pivots == NULL:
        return
    for i in range(block.rows):
        for j in range(block.columns):
            cell = out + i * row_step + j * column_step
            if matrix.wide_integers and fabs(cell[0]) >= EXACT_INTEGERS:
                load_block(matrix, block_of(block.first_column + j, 1, block.first_row + i, 1), pivots + j,
                           cell, 1, 1)
            else:
                cell[0] -= pivots[j]


cdef View derived_view(View source, int64_t rows, int64_t columns, Reader reader):
    cdef View view = View.__new__(View)
    view.owners = source
    view.matrix.rows, view.matrix.columns, view.matrix.reader = rows, columns, reader
    view.matrix.wide_integers = source.matrix.wide_integers
    view.matrix.by_columns = columns == 1 or not source.matrix.by_columns
    return view


def flattened(View view not None):
    """The cells, row after row, as one column."""
    return derived_view(view, view.matrix.rows * view.matrix.columns, 1,
                        Reader(&view.matrix, load_flattened, NULL))


def transposed(View view not None):
    return derived_view(view, view.matrix.columns, view.matrix.rows,
                        Reader(&view.matrix, load_transposed, NULL))
