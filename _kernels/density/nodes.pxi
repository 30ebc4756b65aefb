# Linear binning: a row's weight goes to the corners of its grid cell, in proportion to their nearness.

cdef enum:
    MOST_AXES = 6

cdef struct Grid:
    int axes
    double lowest[MOST_AXES]
    double inverse_spacing[MOST_AXES]
    double last_cell[MOST_AXES]
    int64_t step[MOST_AXES]


cdef inline void share_out(const Grid* grid, int axes, const double* cells, const double* fractions,
                           const double* weights, int64_t rows, double* table) noexcept nogil:
    cdef double shares[1 << MOST_AXES]
    cdef int64_t corners[1 << MOST_AXES]
    cdef int64_t i
    cdef int axis, k
    cdef double* node
    corners[0] = 0
    for axis in range(axes):
        for k in range(1 << axis):
            corners[k + (1 << axis)] = corners[k] + (1 if axis == axes - 1 else grid.step[axis])
    for i in range(rows):
        shares[0] = weights[i] if weights else 1.0
        for axis in range(axes):
            for k in range(1 << axis):
                shares[k + (1 << axis)] = shares[k] * fractions[axis * BLOCK + i]
                shares[k] -= shares[k + (1 << axis)]
        node = table + whole_at(cells, i)
        for k in range(1 << axes):
            node[corners[k]] += shares[k]


cdef void add_to_nodes(const void* layout, const Matrix* matrix, int64_t row, int64_t rows,
                       const double* weights, double* table, int64_t _) noexcept nogil:
    cdef const Grid* grid = <const Grid*>layout
    cdef double buffer[BLOCK]
    cdef double cells[BLOCK]
    cdef double fractions[MOST_AXES * BLOCK]
    cdef const double* values
    cdef f64v position, cell, lowest, inverse, last, step
    cdef int64_t i
    cdef int axis
    for axis in range(grid.axes):
        values = load_series(matrix, axis, row, rows, buffer)
        lowest, inverse = splat(grid.lowest[axis]), splat(grid.inverse_spacing[axis])
        last, step = splat(grid.last_cell[axis]), splat(<double>grid.step[axis])
        i = 0
        while i < rows:
            prefetch(values + i + AHEAD)
            position = (load_up_to(values + i, rows - i) - lowest) * inverse
            # A row on a node may round into either cell, and gives that node all its weight in both.
            cell = (minimum(maximum(position - 0.5, splat(0.0)), last) + WHOLE) - WHOLE
            store(fractions + axis * BLOCK + i, position - cell)
            store(cells + i, mul_add(cell, step, load(cells + i) if axis else splat(WHOLE)))
            i += LANES
    if grid.axes == 1:
        share_out(grid, 1, cells, fractions, weights, rows, table)
    elif grid.axes == 2:
        share_out(grid, 2, cells, fractions, weights, rows, table)
    else:
        share_out(grid, grid.axes, cells, fractions, weights, rows, table)
