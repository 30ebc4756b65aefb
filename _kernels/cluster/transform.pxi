# Every distance from rows to centres.

cdef enum:
    BLOCK_ROWS = 32
    TASK_TERMS = 1 << 21

cdef struct Table:
    const Matrix* rows
    const double* centres
    const double* across
    int64_t count, block_rows, task_rows
    char* out
    bint singles


cdef void tabulate_block(const Table* shared, int64_t first_row, int64_t rows, const double* points,
                         double* spare) noexcept nogil:
    cdef Table table = shared[0]
    cdef int64_t columns = table.rows.columns, first = 0, i, slot, cell
    cdef double lengths[8]
    cdef f64v sums
    while first < table.count:
        for i in range(rows):
            sums = lane_sums(points + i * columns, table.across + first * (columns + 1), columns)
            cell = (first_row + i) * table.count + first
            if not all_lanes(less_equal(splat(LEAST_SAFE_SUM), sums) & less(sums, splat(GREATEST_SAFE_SUM))):
                for slot in range(min(<int64_t>LANES, table.count - first)):
                    lengths[slot] = length_of(&UNFRAMED, measure(
                        EUCLIDEAN, points + i * columns, table.centres + (first + slot) * columns, columns,
                        spare))
            elif first + LANES > table.count:
                store(lengths, square_root(sums))
            else:
                if table.singles:
                    store_narrowed(<float*>table.out + cell, square_root(sums))
                else:
                    store(<double*>table.out + cell, square_root(sums))
                continue
            for slot in range(min(<int64_t>LANES, table.count - first)):
                if table.singles:
                    (<float*>table.out)[cell + slot] = lengths[slot]
                else:
                    (<double*>table.out)[cell + slot] = lengths[slot]
        first += LANES


cdef void tabulate_rows(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Table* table = <Table*>context
    cdef int64_t row = task * table.task_rows, stop = min(row + table.task_rows, table.rows.rows), rows
    cdef Space space = UNFRAMED
    space.columns = table.rows.columns
    while row < stop:
        rows = min(table.block_rows, stop - row)
        tabulate_block(table, row, rows,
                       load_points(&space, table.rows, row, rows, <double*>scratch + 2 * space.columns),
                       <double*>scratch)
        row += rows


def all_distances(View rows not None, cnp.ndarray centres not None, cnp.ndarray out not None):
    """Fills the float32 or float64 matrix `out` with each row's distance to each centre."""
    cdef int64_t count = cnp.PyArray_DIM(centres, 0), columns = rows.matrix.columns
    cdef int64_t block_rows = max(1, min(<int64_t>BLOCK_ROWS, 16 * <int64_t>TASK_TERMS // (count * columns)))
    cdef int64_t task_rows = block_rows * ceil_div(TASK_TERMS, block_rows * (count + 8) * (columns + 8))
    cdef Across across = Across(<double*>address(centres), count, columns,
                                <double*>checked(allocate_aligned(lane_values(count, columns) * 8)))
    cdef Table table = Table(&rows.matrix, across.centres, across.cells, count, block_rows, task_rows,
                             <char*>address(out), cnp.PyArray_ITEMSIZE(out) == 4)
    try:
        with nogil:
            lay_across_lanes(&across, NULL, 0, count)
            parallel_for(tabulate_rows, &table, ceil_div(table.rows.rows, task_rows),
                         (block_rows + 2) * columns * sizeof(double))
    finally:
        free(across.cells)
