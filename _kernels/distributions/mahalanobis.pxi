# offset - |W (x - mean)|^2 / 2 for a lower triangular W. A block is turned so that lanes are observations,
# and a register tile makes PANEL_ROWS values of the product for several vectors of them.

cdef enum:
    PANEL_ROWS = 6
    TILE_VECTORS = 4
    STRIP = 32  # observations: a whole number of tiles in every tier

cdef struct DensityJob:
    const Matrix* points
    const double* mean
    const double* panels  # [panel, column, row within the panel]
    double offset
    int64_t block_rows, step, task_rows
    double* out


cdef inline void square_tile(const DensityJob* job, const double* x, double* out,
                             int64_t rows) noexcept nogil:
    cdef int vectors = TILE_VECTORS if VECTOR_REGISTERS >= 32 else 2, i, v
    cdef int64_t columns = job.points.columns, step = job.step, number, first, column
    cdef const double* panel
    cdef f64v sums[PANEL_ROWS][TILE_VECTORS]
    cdef f64v squares[TILE_VECTORS]
    cdef f64v factor
    for v in range(vectors):
        squares[v] = splat(0.0)
    for number in range(ceil_div(columns, PANEL_ROWS)):
        first = number * PANEL_ROWS
        panel = job.panels + first * columns
        for i in range(PANEL_ROWS):
            for v in range(vectors):
                sums[i][v] = splat(0.0)
        for column in range(min(first + PANEL_ROWS, columns)):
            prefetch(panel + column * PANEL_ROWS + 256)
            for i in range(PANEL_ROWS):
                factor = splat(panel[column * PANEL_ROWS + i])
                for v in range(vectors):
                    sums[i][v] = mul_add(factor, load(x + column * step + v * LANES), sums[i][v])
        for i in range(PANEL_ROWS):
            for v in range(vectors):
                squares[v] = mul_add(sums[i][v], sums[i][v], squares[v])
    for v in range(vectors):
        if v * LANES < rows:
            store_first(out + v * LANES, mul_add(squares[v], splat(-0.5), splat(job.offset)),
                        rows - v * LANES)


cdef void density_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const DensityJob* job = <DensityJob*>context
    cdef int64_t row = task * job.task_rows, stop = min(row + job.task_rows, job.points.rows), rows, i, column
    cdef double* turned = <double*>scratch
    while row < stop:
        rows = min(stop - row, job.block_rows)
        load_block(job.points, block_of(row, rows, 0, job.points.columns), job.mean, turned, 1, job.step)
        if rows % STRIP:
            for column in range(job.points.columns):
                for i in range(rows, round_up(rows, STRIP)):
                    turned[column * job.step + i] = 0
        i = 0
        while i < rows:
            square_tile(job, turned + i, job.out + row + i, rows - i)
            i += LANES * (TILE_VECTORS if VECTOR_REGISTERS >= 32 else 2)
        row += rows


def normal_log_densities(View points not None, mean, panels, double offset, out):
    """Fills `out` with a value for each row. `panels` is W in panels, the last padded with zeros."""
    cdef int64_t columns = points.matrix.columns, block_rows = STRIP * max(64 // columns, 1)
    cdef DensityJob job = DensityJob(
        &points.matrix, <double*>address(mean), <double*>address(panels), offset, block_rows,
        # Columns a power of two apart would fight for the same cache sets.
        block_rows + 8, round_up(ceil_div(1 << 22, columns * (columns + 32)), block_rows),
        <double*>address(out))
    with nogil:
        parallel_for(density_task, &job, ceil_div(points.matrix.rows, job.task_rows),
                     columns * job.step * sizeof(double))
