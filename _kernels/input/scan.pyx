"""Finds the first value outside a range, for input checks."""

from libc.float cimport FLT_MAX
from libc.stdlib cimport free, malloc

from statkern._kernels.input.loader cimport (
    FLOAT32, Block, View, block_of, load_rows, load_series, packed_rows,
)
from statkern._kernels.runtime.memory cimport checked
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for
from statkern._kernels.runtime.scalars cimport lowest_bit, prefetch
from statkern._kernels.simd.vector cimport (
    LANES, LANES32, absolute, bits, bits32, f32v, f64v, first_lanes, less, less_equal, less_equal32, load,
    load32, load_first, nearest_integer, splat, splat32,
)

cdef enum:
    BLOCK_VALUES = 2048
    TASK_VALUES = 1 << 18

cdef struct Scan:
    const Matrix* matrix
    double lowest, highest
    bint allow_missing, whole
    int64_t task_rows
    int64_t* found  # for each task, the least row * columns + column; the cell count if there is none


cdef inline unsigned outside(Scan scan, f64v x) noexcept nogil:
    cdef f64v lowest = splat(scan.lowest), highest = splat(scan.highest)
    cdef unsigned fractions = bits(less(splat(0.0), absolute(nearest_integer(x) - x))) if scan.whole else 0
    if scan.allow_missing:
        return fractions | bits(less(x, lowest) | less(highest, x))
    return fractions | bits(~(less_equal(lowest, x) & less_equal(x, highest)))


cdef int64_t first_outside_run(const Scan* shared, const double* values, int64_t count) noexcept nogil:
    cdef Scan scan = shared[0]
    cdef int64_t i = 0, v
    cdef unsigned found = 0
    while i + 4 * LANES <= count:
        for v in range(4):
            prefetch(values + i + v * LANES + 512)
            found |= outside(scan, load(values + i + v * LANES))
        if found:
            break
        i += 4 * LANES
    while i < count:
        found = outside(scan, load_first(values + i, count - i)) & bits(first_lanes(count - i))
        if found:
            return i + lowest_bit(found)
        i += LANES
    return -1


cdef bint singles_are_inside(const Scan* scan, const float* values, int64_t count) noexcept nogil:
    """True only if all are within the range. It reads them unwidened, at the speed of memory."""
    # Float32 values need no rounding to be compared with these limits, which are the usual ones.
    cdef f32v lowest = splat32(0 if scan.lowest == 0 else -FLT_MAX), highest = splat32(FLT_MAX), x
    cdef unsigned inside = bits32(less_equal32(lowest, highest)), every = inside
    cdef int64_t i = 0
    if count < LANES32 or scan.highest < FLT_MAX or (scan.lowest != 0 and scan.lowest > -FLT_MAX):
        return False
    while i < count:
        prefetch(values + i + 1024)
        x = load32(values + min(i, count - LANES32))
        inside &= bits32(less_equal32(lowest, x) & less_equal32(x, highest))
        i += LANES32
    return inside == every


cdef int64_t first_outside_block(const Scan* scan, Block block, double* buffer) noexcept nogil:
    cdef const Matrix* matrix = scan.matrix
    cdef int64_t i, at, step
    cdef const double* values
    cdef const float* singles = <const float*>packed_rows(matrix, FLOAT32, &step)
    if scan.whole:
        singles = NULL
    if singles and step == 4 * matrix.columns and (block.rows == 1 or block.columns == matrix.columns):
        singles += block.first_row * matrix.columns + block.first_column
        if singles_are_inside(scan, singles, block.rows * block.columns):
            return -1
    if matrix.by_columns:
        values = load_series(matrix, block.first_column, block.first_row, block.rows, buffer)
        at = first_outside_run(scan, values, block.rows)
        return -1 if at < 0 else at * matrix.columns
    values = load_rows(matrix, block, buffer, &step)
    if step == block.columns:
        return first_outside_run(scan, values, block.rows * block.columns)
    for i in range(block.rows):
        at = first_outside_run(scan, values + i * step, block.columns)
        if at >= 0:
            return i * matrix.columns + at
    return -1


cdef void scan_rows(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Scan* scan = <Scan*>context
    cdef int64_t columns = scan.matrix.columns, least = scan.matrix.rows * columns
    cdef int64_t row = task * scan.task_rows, stop = min(row + scan.task_rows, scan.matrix.rows), column, at
    cdef int64_t width = 1 if scan.matrix.by_columns else min(columns, BLOCK_VALUES)
    cdef int64_t height = <int64_t>BLOCK_VALUES // width
    while row < stop and row * columns < least:
        column = 0
        while column < columns:
            at = first_outside_block(
                scan, block_of(row, min(height, stop - row), column, min(width, columns - column)),
                <double*>scratch)
            if at >= 0:
                least = min(least, row * columns + column + at)
            column += width
            if column % TASK_VALUES == 0 and cancelled():
                return
        row += height
    scan.found[task] = least


cdef int64_t find_outside(const Matrix* matrix, double lowest, double highest,
                          bint allow_missing) except -1 nogil:
    return find_breach(matrix, lowest, highest, allow_missing, False)


cdef int64_t find_breach(const Matrix* matrix, double lowest, double highest, bint allow_missing,
                         bint whole) except -1 nogil:
    cdef int64_t least = matrix.rows * matrix.columns, task
    if least == 0:
        return 0
    cdef Scan scan = Scan(
        matrix, lowest, highest, allow_missing, whole, ceil_div(TASK_VALUES, matrix.columns), NULL)
    if matrix.by_columns:
        scan.task_rows = max(scan.task_rows, 256)
    cdef int64_t tasks = ceil_div(matrix.rows, scan.task_rows)
    scan.found = <int64_t*>checked(malloc(tasks * sizeof(int64_t)))
    try:
        parallel_for(scan_rows, &scan, tasks, BLOCK_VALUES * sizeof(double))
        for task in range(tasks):
            least = min(least, scan.found[task])
    finally:
        free(scan.found)
    return least


def first_outside(View view not None, double lowest, double highest, bint allow_missing=False,
                  bint whole=False):
    """The (row, column) of the first value, in row order, not within lowest..highest; or None.

    With `whole`, a value must also be a whole number.
    """
    cdef int64_t columns = view.matrix.columns, least
    with nogil:
        least = find_breach(&view.matrix, lowest, highest, allow_missing, whole)
    return None if least == view.matrix.rows * columns else (least // columns, least % columns)
