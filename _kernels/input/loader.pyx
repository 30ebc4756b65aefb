"""Any real array, seen as a matrix and read as float64 a block at a time."""

cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from libc.stdlib cimport llabs

cnp.import_array()

include "convert.pxi"

ctypedef void (*TileAction)(Kind kind, const Tile* tile) noexcept nogil

cdef double NO_PIVOT = 0.0

include "turning.pxi"


cdef int kind_of(cnp.ndarray array) except -1:
    cdef int number = cnp.PyArray_TYPE(array)
    cdef int64_t size = cnp.PyArray_ITEMSIZE(array)
    cdef int width = (size > 1) + (size > 2) + (size > 4)
    if cnp.PyTypeNum_ISFLOAT(number):
        return FLOAT64 if size == 8 else FLOAT32 if size == 4 else FLOAT16 if size == 2 else LONG_DOUBLE
    if cnp.PyTypeNum_ISSIGNED(number):
        return <int>INT8 + width
    if cnp.PyTypeNum_ISUNSIGNED(number):
        return <int>UINT8 + width
    if number == cnp.NPY_BOOL:
        return BOOL
    raise TypeError(f"{array.dtype} is not a real dtype")


cdef int64_t flatten_axes(cnp.ndarray array, int first, int stop, Axes* axes) except -1:
    """Describes axes first..stop as one index, joining those that follow on in memory. Returns its length."""
    cdef int64_t length = 1, extent, stride
    cdef int axis, last = -1
    axes.extent[0], axes.stride[0] = 1, 0
    for axis in range(first, stop):
        extent, stride = cnp.PyArray_DIM(array, axis), cnp.PyArray_STRIDE(array, axis)
        length *= extent
        if extent <= 1:
            continue
        if last >= 0 and axes.stride[last] == extent * stride:
            extent *= axes.extent[last]
        else:
            last += 1
            if last == MAX_DEPTH:
                raise ValueError(f"an array may have at most {MAX_DEPTH} scattered axes; pass a copy")
        axes.extent[last], axes.stride[last] = extent, stride
    axes.depth = max(last, 0) + 1
    return length


cdef int describe(cnp.ndarray array, int row_axes, Plane* plane, Matrix* matrix) except -1:
    plane.data = <const char*>cnp.PyArray_DATA(array)
    plane.kind = <Kind>kind_of(array)
    plane.swapped = cnp.PyArray_ISBYTESWAPPED(array)
    matrix.rows = flatten_axes(array, 0, row_axes, &plane.rows)
    matrix.columns = flatten_axes(array, row_axes, cnp.PyArray_NDIM(array), &plane.columns)
    plane.direct = cnp.PyArray_ISBEHAVED_RO(array) and plane.rows.depth == 1 and plane.columns.depth == 1
    return 0


cdef inline int64_t inner_stride(const Axes* axes) noexcept nogil:
    return axes.stride[axes.depth - 1]


cdef class View:
    """The first `row_axes` axes of an array as rows and the others as columns. Nothing is copied."""

    def __init__(self, cnp.ndarray array not None, int row_axes=1, cnp.ndarray mask=None):
        cdef Plane* values = &self.matrix.values
        row_axes = min(row_axes, cnp.PyArray_NDIM(array))
        self.owners = (array, mask)
        if mask is not None:
            describe(mask, row_axes, &self.matrix.missing, &self.matrix)
        describe(array, row_axes, values, &self.matrix)
        self.matrix.wide_integers = values.kind == INT64 or values.kind == UINT64
        self.matrix.by_columns = self.matrix.columns == 1 or (
            self.matrix.rows > 1 and llabs(inner_stride(&values.rows)) < llabs(inner_stride(&values.columns)))

    @staticmethod
    def of_columns(columns):
        """Single-column views of one length, side by side."""
        cdef View view = View.__new__(View), part
        view.owners = tuple(columns)
        view.matrix.parts = <const Matrix**>PyMem_Malloc(len(view.owners) * sizeof(Matrix*))
        if view.matrix.parts == NULL:
            raise MemoryError
        for part in view.owners:
            view.matrix.parts[view.matrix.columns] = &part.matrix
            view.matrix.columns += 1
            view.matrix.rows = part.matrix.rows
            view.matrix.wide_integers |= part.matrix.wide_integers
        view.matrix.by_columns = True
        return view

    def __dealloc__(self):
        PyMem_Free(self.matrix.parts)

    @property
    def rows(self):
        return self.matrix.rows

    @property
    def columns(self):
        return self.matrix.columns

    @property
    def wide_integers(self):
        return self.matrix.wide_integers


cdef void* address(object array) noexcept:
    return NULL if array is None else cnp.PyArray_DATA(<cnp.ndarray>array)


cdef inline int64_t locate(const Axes* axes, int64_t index, int64_t* run) noexcept nogil:
    """The byte offset of an index. Shortens `run` to the indices from there that are evenly spaced."""
    cdef int64_t offset = 0, position
    cdef int axis
    for axis in range(axes.depth - 1, 0, -1):
        position = index % axes.extent[axis]
        if axis == axes.depth - 1:
            run[0] = min(run[0], axes.extent[axis] - position)
        offset += position * axes.stride[axis]
        index //= axes.extent[axis]
    return offset + index * axes.stride[0]


cdef inline void exchange_axes(Tile* tile) noexcept nogil:
    tile.runs, tile.length = tile.length, tile.runs
    tile.run_stride, tile.stride = tile.stride, tile.run_stride
    tile.run_step, tile.step = tile.step, tile.run_step
    tile.run_pivot_step, tile.pivot_step = tile.pivot_step, tile.run_pivot_step


cdef inline bint join_runs(Tile* tile) noexcept nogil:
    """Makes one run of all, if each follows on from the one before."""
    if (tile.pivot_step or tile.run_pivot_step or tile.run_stride != tile.length * tile.stride
            or tile.run_step != tile.length * tile.step):
        return False
    tile.runs, tile.length = 1, tile.runs * tile.length
    return True


cdef inline void orient(Tile* tile) noexcept nogil:
    """Turns a tile given as runs of rows so that its runs are long and, if they can be, packed."""
    if not join_runs(tile) and tile.runs > 1 and (tile.length < min(tile.runs, 8) or (
            tile.runs >= 8 and llabs(tile.run_stride) < llabs(tile.stride))
            or (tile.stride == tile.runs * tile.run_stride and tile.step == tile.runs * tile.run_step)):
        exchange_axes(tile)
        join_runs(tile)


cdef inline void act_on(TileAction action, Kind kind, Tile* tile) noexcept nogil:
    cdef Tile turned = tile[0]
    if tile.run_step != 1:
        exchange_axes(&turned)
    if action == convert_tile and suits_turning(&turned):
        convert_turned(kind, &turned)
    else:
        orient(tile)
        action(kind, tile)


cdef void for_each_tile(TileAction action, const Plane* plane, Block block, const double* pivots,
                        double* out, int64_t row_step, int64_t column_step) noexcept nogil:
    cdef int64_t row = 0, rows, column, columns, row_offset
    cdef Tile tile
    tile.swapped, tile.aligned = plane.swapped, plane.direct
    while row < block.rows:
        rows = block.rows - row
        row_offset = locate(&plane.rows, block.first_row + row, &rows)
        column = 0
        while column < block.columns:
            columns = block.columns - column
            tile.source = plane.data + row_offset + locate(&plane.columns, block.first_column + column,
                                                           &columns)
            tile.out = out + row * row_step + column * column_step
            tile.pivots = pivots + column if pivots else &NO_PIVOT
            tile.runs, tile.run_stride, tile.run_step = rows, inner_stride(&plane.rows), row_step
            tile.length, tile.stride, tile.step = columns, inner_stride(&plane.columns), column_step
            tile.run_pivot_step, tile.pivot_step = 0, pivots != NULL
            act_on(action, plane.kind, &tile)
            column += columns
        row += rows


cdef void load_block(const Matrix* matrix, Block block, const double* pivots,
                     double* out, int64_t row_step, int64_t column_step) noexcept nogil:
    cdef int64_t j
    if matrix.reader.source:
        matrix.reader.load(matrix.reader.source, block, pivots, out, row_step, column_step)
        return
    if matrix.parts and column_step == 1 and pivots == NULL and min(block.rows, block.columns) >= 4:
        load_parts_turned(matrix, block, out, row_step)
        return
    if matrix.parts:
        for j in range(block.columns):
            load_block(matrix.parts[block.first_column + j], block_of(block.first_row, block.rows, 0, 1),
                       pivots + j if pivots else NULL, out + j * column_step, row_step, column_step)
        return
    for_each_tile(convert_tile, &matrix.values, block, pivots, out, row_step, column_step)
    if matrix.missing.data:
        for_each_tile(blank_masked, &matrix.missing, block, NULL, out, row_step, column_step)


cdef inline bint readable_in_place(const Matrix* matrix, Kind kind) noexcept nogil:
    return matrix.values.direct and matrix.values.kind == kind and not matrix.missing.data


cdef const double* load_series(const Matrix* matrix, int64_t column, int64_t first_row, int64_t rows,
                               double* buffer) noexcept nogil:
    if matrix.parts:
        matrix, column = matrix.parts[column], 0
    if readable_in_place(matrix, FLOAT64) and matrix.values.rows.stride[0] == 8:
        return <const double*>(matrix.values.data + column * matrix.values.columns.stride[0]) + first_row
    cdef const double* values
    if matrix.reader.in_place:
        values = matrix.reader.in_place(matrix.reader.source, first_row, rows)
        if values:
            return values
    load_block(matrix, block_of(first_row, rows, column, 1), NULL, buffer, 1, 1)
    return buffer


cdef const char* packed_rows(const Matrix* matrix, Kind kind, int64_t* row_bytes) noexcept nogil:
    cdef int64_t[13] item_bytes = [8, 4, 2, sizeof(long_double), 1, 1, 2, 4, 8, 1, 2, 4, 8]
    if readable_in_place(matrix, kind) and (
            matrix.columns == 1 or matrix.values.columns.stride[0] == item_bytes[<int>kind]):
        row_bytes[0] = matrix.values.rows.stride[0]
        return matrix.values.data
    return NULL


cdef const double* load_rows(const Matrix* matrix, Block block, double* buffer,
                             int64_t* row_step) noexcept nogil:
    cdef const double* first = <const double*>packed_rows(matrix, FLOAT64, row_step)
    if first:
        row_step[0] //= 8
        return first + block.first_row * row_step[0] + block.first_column
    row_step[0] = block.columns
    load_block(matrix, block, NULL, buffer, block.columns, 1)
    return buffer


def read_block(View view not None, out, int64_t first_row=0, int64_t first_column=0, pivots=None):
    """Fills the C-contiguous float64 matrix `out` from the view."""
    cdef Block block = block_of(first_row, out.shape[0], first_column, out.shape[1])
    cdef const double* subtract = <double*>address(pivots)
    cdef double* cells = <double*>address(out)
    with nogil:
        load_block(&view.matrix, block, subtract, cells, block.columns, 1)
