# Squared Mahalanobis distances under probabilistic PCA, from rows and their coordinates.

cdef enum:
    RESIDUAL_ROWS = 8

cdef struct Distances:
    const Matrix* rows
    const double* centre
    const double* components
    const double* coordinates
    const double* inverse_deviations  # along each component, and then in every other direction
    int64_t count, task_rows
    double* out


cdef void add_squares(const Distances* shared, const double* cells, int64_t step, int64_t first_row,
                      int64_t rows) noexcept nogil:
    """The part of each row that the components leave out is formed, since a difference of squares cancels."""
    cdef Distances job = shared[0]
    cdef int64_t columns = job.rows.columns, j = 0, k
    cdef const double* along[RESIDUAL_ROWS]
    cdef f64v rests[RESIDUAL_ROWS]
    cdef f64v sums[RESIDUAL_ROWS]
    cdef f64v shared_values, whitened
    cdef int r
    for r in range(RESIDUAL_ROWS):
        along[r], sums[r] = job.coordinates + (first_row + min(r, rows - 1)) * job.count, splat(0)
    while j < job.count:
        shared_values = load_first(job.inverse_deviations + j, job.count - j)
        for r in range(RESIDUAL_ROWS):
            whitened = load_first(along[r] + j, job.count - j) * shared_values
            sums[r] = mul_add(whitened, whitened, sums[r])
        j += LANES
    j = 0
    while j < columns and job.count < columns:
        for r in range(RESIDUAL_ROWS):
            rests[r] = load_first(cells + min(r, rows - 1) * step + j, columns - j)
        for k in range(job.count):
            shared_values = -load_first(job.components + k * columns + j, columns - j)
            for r in range(RESIDUAL_ROWS):
                rests[r] = mul_add(splat(along[r][k]), shared_values, rests[r])
        for r in range(RESIDUAL_ROWS):
            whitened = rests[r] * job.inverse_deviations[job.count]
            sums[r] = mul_add(whitened, whitened, sums[r])
        j += LANES
    for r in range(RESIDUAL_ROWS):
        if r < rows:
            job.out[first_row + r] = sum_lanes(sums[r])


cdef inline int64_t residual_height(int64_t columns) noexcept nogil:
    return round_up(ceil_div(2048, columns), RESIDUAL_ROWS)


cdef void measure_some_rows(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Distances* job = <Distances*>context
    cdef int64_t columns = job.rows.columns, row = task * job.task_rows, rows, i
    cdef int64_t stop = min(row + job.task_rows, job.rows.rows)
    while row < stop:
        rows, i = min(residual_height(columns), stop - row), 0
        if job.count < columns:
            load_block(job.rows, block_of(row, rows, 0, columns), job.centre, <double*>scratch, columns, 1)
        while i < rows:
            add_squares(job, <double*>scratch + i * columns, columns, row + i, min(rows - i, RESIDUAL_ROWS))
            i += RESIDUAL_ROWS
        row += rows


def squared_distances(View rows not None, centre, components, coordinates, inverse_deviations, out):
    """Fills `out`. All arrays are C-contiguous float64."""
    cdef int64_t columns = rows.matrix.columns, count = len(components)
    cdef Distances job = Distances(
        &rows.matrix, <double*>address(centre), <double*>address(components), <double*>address(coordinates),
        <double*>address(inverse_deviations), count,
        round_up(ceil_div(FEWEST_TASK_PRODUCTS, columns * (count + 8)), RESIDUAL_ROWS), <double*>address(out))
    with nogil:
        parallel_for(measure_some_rows, &job, ceil_div(rows.matrix.rows, job.task_rows),
                     residual_height(columns) * columns * sizeof(double))
