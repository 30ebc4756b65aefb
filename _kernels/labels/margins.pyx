"""What the occupied cells of a table would hold if its rows and columns were independent."""

import numpy as np

from libc.float cimport DBL_EPSILON, DBL_MIN
from libc.math cimport frexp, ldexp, log, log1p
from libc.stdint cimport int64_t
from libc.stdlib cimport calloc, free
from libcpp.algorithm cimport sort

from statkern._kernels.input.loader cimport address
from statkern._kernels.runtime.memory cimport checked
from statkern._kernels.runtime.pool cimport cancelled, parallel_for
from statkern._kernels.runtime.scalars cimport add_keeping_error

include "chance.pxi"

cdef struct Sum:
    double rounded, error

# A row or a column. A row also keeps the totals of the columns that it has a cell in.
cdef struct Line:
    double total, others
    int64_t cells
    bint has_largest

cdef struct Table:
    const int64_t* rows
    const int64_t* columns
    int64_t cells, height, width
    Line* by_row
    Line* by_column


cdef inline void add(Sum* total, double term) noexcept nogil:
    add_keeping_error(&total.rounded, &total.error, term)


cdef int64_t extent_of(const int64_t* places, int64_t count) noexcept nogil:
    cdef int64_t highest = 0, i
    for i in range(0, count - 3, 4):
        highest = max(highest, max(max(places[i], places[i + 1]), max(places[i + 2], places[i + 3])))
    for i in range(count - count % 4, count):
        highest = max(highest, places[i])
    return highest + 1


cdef int64_t count_occupied(const Line* lines, int64_t count) noexcept nogil:
    cdef int64_t occupied = 0, i
    for i in range(count):
        occupied += lines[i].total > 0
    return occupied


cdef double fill_margins(const Table* table, const double* counts, double* scaled) noexcept nogil:
    """Returns the total, which is scaled to near 2^500, so that the product of two margins is in range."""
    cdef Sum total = Sum(0, 0)
    cdef double rough = 0, in_row, count
    cdef int exponent
    cdef int64_t first, row, i
    for i in range(0, table.cells - 3, 4):
        rough += (counts[i] / 2 + counts[i + 1] / 2) + (counts[i + 2] / 2 + counts[i + 3] / 2)
    for i in range(table.cells - table.cells % 4, table.cells):
        rough += counts[i] / 2
    frexp(max(rough, DBL_MIN), &exponent)
    cdef double half = ldexp(1, (499 - exponent) // 2)
    i = 0
    # Cells mostly come row by row, and a run's sum stays in a register.
    while i < table.cells:
        first, row, in_row = i, table.rows[i], table.by_row[table.rows[i]].total
        while i < table.cells and table.rows[i] == row:
            scaled[i] = count = counts[i] * half * half
            in_row += count
            table.by_column[table.columns[i]].total += count
            i += 1
        table.by_row[row].total = in_row
        table.by_row[row].cells += i - first
    for i in range(table.height):
        add(&total, table.by_row[i].total)
    return total.rounded + total.error


cdef double expected_in_gaps(const Table* table, int64_t occupied_columns) noexcept nogil:
    """The sum over the empty cells. The largest column is kept apart, where it cannot round others away."""
    cdef Sum gaps = Sum(0, 0)
    cdef double others = 0, in_row
    cdef int64_t largest = 0, place, i
    cdef bint has_largest
    cdef Line* row
    for i in range(table.width):
        if table.by_column[i].total > table.by_column[largest].total:
            largest = i
    for i in range(table.width):
        others += table.by_column[i].total if i != largest else 0
    i = 0
    while i < table.cells:
        place, row = table.rows[i], table.by_row + table.rows[i]
        in_row, has_largest = row.others, row.has_largest
        while i < table.cells and table.rows[i] == place:
            has_largest |= table.columns[i] == largest
            in_row += table.by_column[table.columns[i]].total if table.columns[i] != largest else 0
            i += 1
        row.others, row.has_largest = in_row, has_largest
    for i in range(table.height):
        row = table.by_row + i
        if row.cells < occupied_columns:
            add(&gaps, row.total * (max(others - row.others, 0.0)
                                    + (0 if row.has_largest else table.by_column[largest].total)))
    return gaps.rounded + gaps.error


def independence(rows, columns, counts, scaled, expected):
    """Fills `scaled` with the counts, and `expected` with the products of their margins, each in some unit.

    Takes the int64 row and column, and the float64 count, of each cell. Returns how many rows and columns are
    occupied, and -log of the share of the product that falls on these cells.
    """
    cdef Table table = Table(<int64_t*>address(rows), <int64_t*>address(columns), len(counts), 0, 0,
                             NULL, NULL)
    cdef const double* given = <double*>address(counts)
    cdef double* in_unit = <double*>address(scaled)
    cdef double* products = <double*>address(expected)
    cdef Sum covered = Sum(0, 0)
    cdef double square, share, surprise = 0
    cdef int64_t height, width, i
    with nogil:
        table.height, table.width = extent_of(table.rows, table.cells), extent_of(table.columns, table.cells)
        table.by_row = <Line*>checked(calloc(table.height + table.width, sizeof(Line)))
        table.by_column = table.by_row + table.height
        square = fill_margins(&table, given, in_unit)
        square *= square
        height = count_occupied(table.by_row, table.height)
        width = count_occupied(table.by_column, table.width)
        for i in range(table.cells):
            products[i] = table.by_row[table.rows[i]].total * table.by_column[table.columns[i]].total
            if products[i] == 0:
                products[i] = DBL_MIN * DBL_EPSILON
            add(&covered, products[i])
        if table.cells < height * width:
            share = (covered.rounded + covered.error) / square
            surprise = -(log(share) if share < 0.5 else log1p(-expected_in_gaps(&table, width) / square))
        free(table.by_row)
    return height, width, surprise


def odds_against(columns, counts, odds):
    """Fills `odds` with the rest of each cell's column over its own count. Takes what `independence` does."""
    cdef const int64_t* column_of = <int64_t*>address(columns)
    cdef const double* given = <double*>address(counts)
    cdef double* out = <double*>address(odds)
    cdef int64_t cells = len(counts), i
    cdef Line* lines = <Line*>checked(calloc(extent_of(column_of, cells), sizeof(Line)))
    cdef Line* line
    cdef bint cancels = False
    with nogil:
        for i in range(cells):
            lines[column_of[i]].total += given[i]
        for i in range(cells):
            line = lines + column_of[i]
            out[i] = (line.total - given[i]) / given[i]
            cancels |= given[i] > 0.75 * line.total
        # Where one cell is nearly all of its column, the rest is summed, since a difference would cancel.
        for i in range(cells if cancels else 0):
            line = lines + column_of[i]
            line.others += 0 if given[i] > 0.75 * line.total else given[i]
        for i in range(cells if cancels else 0):
            if given[i] > 0.75 * lines[column_of[i]].total:
                out[i] = lines[column_of[i]].others / given[i]
    free(lines)
    return odds


def cells_of_table(table, bint are_rows):
    """The int64 row and column, and the rows and weight, of the occupied cells of a packed float64 table.

    Empty cells of the first row and column stay, so that no empty row or column is forgotten. A cell is as
    many rows as its weight if that is whole and `are_rows`, and otherwise one.
    """
    cdef const double* given = <double*>address(table)
    cdef int64_t height = table.shape[0], width = table.shape[1], kept = 0, row, column
    cdef double weight
    with nogil:
        for row in range(height):
            for column in range(width):
                kept += (given[row * width + column] > 0) | (row == 0) | (column == 0)
    # Empty cells are written too, and then written over, so there is room for one more.
    rows, columns = np.empty(kept + 1, np.int64), np.empty(kept + 1, np.int64)
    states = np.empty((kept + 1, 2))
    cdef int64_t* row_of = <int64_t*>address(rows)
    cdef int64_t* column_of = <int64_t*>address(columns)
    cdef double* out = <double*>address(states)
    cdef int64_t room = kept
    kept = 0
    with nogil:
        for row in range(height):
            for column in range(width):
                weight = given[row * width + column]
                row_of[kept], column_of[kept], out[2 * kept + 1] = row, column, weight
                out[2 * kept] = weight if are_rows and <double><int64_t>weight == weight else weight > 0
                kept = min(kept + ((weight > 0) | (row == 0) | (column == 0)), room)
    return rows[:kept], columns[:kept], states[:kept]


def occupied_cells(rows, columns, counts):
    """Packed int64 rows and columns, and float64 counts with any stride, without the counts that are 0."""
    cdef const char* given = <char*>address(counts)
    cdef int64_t cells = len(counts), stride = counts.strides[0], occupied = 0, kept = 0, i
    for i in range(cells):
        occupied += (<const double*>(given + i * stride))[0] > 0
    if occupied == cells:
        return rows, columns, np.ascontiguousarray(counts)
    result = np.empty(occupied, np.int64), np.empty(occupied, np.int64), np.empty(occupied)
    cdef const int64_t* row_of = <int64_t*>address(rows)
    cdef const int64_t* column_of = <int64_t*>address(columns)
    cdef int64_t* new_rows = <int64_t*>address(result[0])
    cdef int64_t* new_columns = <int64_t*>address(result[1])
    cdef double* out = <double*>address(result[2])
    cdef double count
    with nogil:
        for i in range(cells):
            if kept == occupied:
                break
            count = (<const double*>(given + i * stride))[0]
            new_rows[kept], new_columns[kept], out[kept] = row_of[i], column_of[i], count
            kept += count > 0
    return result


def spread_cells(rows, columns, states, table):
    """Writes the weight of each of the `states` at its int64 row and column of an int64 or float64 table."""
    cdef const int64_t* row_of = <int64_t*>address(rows)
    cdef const int64_t* column_of = <int64_t*>address(columns)
    cdef const double* given = <double*>address(states)
    cdef void* out = address(table)
    cdef int64_t cells = len(states), width = table.shape[1], i
    cdef bint is_whole = table.dtype.kind == "i"
    with nogil:
        for i in range(cells):
            if is_whole:
                (<int64_t*>out)[row_of[i] * width + column_of[i]] = <int64_t>given[2 * i + 1]
            else:
                (<double*>out)[row_of[i] * width + column_of[i]] = given[2 * i + 1]
    return table


def bins_of_levels(counts, int64_t bins, places):
    """Fills an int64 array with the bin of each of some ordered values, from their float64 counts."""
    cdef const double* count = <double*>address(counts)
    cdef int64_t* place = <int64_t*>address(places)
    cdef double below = 0, rows = counts.sum()
    cdef int64_t i
    for i in range(len(counts)):
        place[i] = bin_of(2 * below + count[i], rows, bins)
        below += count[i]
