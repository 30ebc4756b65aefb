# Sums of cells, and counts of categories, within each class.
#
# Each part of the rows has its own table. Within a part, tasks take different columns or different classes,
# so every entry adds its rows in their order.

cdef enum:
    WEIGHT_ROWS = 1024
    SPARSE_ROWS = 256
    SHORTEST_SHARE = 1 << 16

cdef struct Count:
    const Matrix* matrix
    Sparse sparse
    const Matrix* weights
    const int32_t* codes
    const int64_t* starts  # column j has the categories starts[j] to starts[j + 1] - 1; NULL for sums
    Rule rule
    int64_t rows, parts, shares, width, classes, stride
    double* tables
    bint refused

cdef struct CountScratch:
    double cells[BLOCK_VALUES]
    double weights[WEIGHT_ROWS]
    Entries entries


cdef const double* read_weights(const Count* job, int64_t row, int64_t rows, double* buffer) noexcept nogil:
    if job.weights:
        return load_series(job.weights, 0, row, rows, buffer)
    cdef int64_t i
    for i in range(rows):
        buffer[i] = 1
    return buffer


cdef void sum_cells(Cells cells, const int32_t* codes, const double* weights, double* table,
                    int64_t stride) noexcept nogil:
    cdef int64_t i, j
    cdef const double* x
    cdef double* sums
    cdef f64v weight
    for i in range(cells.rows):
        x, sums, weight, j = cells.x + i * cells.row_step, table + codes[i] * stride, splat(weights[i]), 0
        while j + LANES <= cells.columns:
            store(sums + j, mul_add(load(x + j), weight, load(sums + j)))
            prefetch(cells.upcoming + j * cells.upcoming_bytes)
            j += LANES
        cells.upcoming += cells.columns * cells.upcoming_bytes
        if j < cells.columns:
            store(sums + j, mul_add(load_first(x + j, cells.columns - j), weight, load(sums + j)))


cdef void count_categories(Cells cells, const int64_t* starts, const int32_t* codes, const double* weights,
                           double* table, int64_t stride) noexcept nogil:
    cdef int64_t i, j, category
    cdef double* counts
    cdef double weight
    for i in range(cells.rows):
        counts, weight = table + codes[i] * stride, weights[i]
        for j in range(cells.columns):
            category = <int64_t>cells.x[i * cells.row_step + j * cells.column_step]
            if <uint64_t>category < <uint64_t>(starts[j + 1] - starts[j]):
                counts[starts[j] + category] += weight


cdef void count_dense(void* context, int64_t task, void* memory) noexcept nogil:
    cdef Count* job = <Count*>context
    cdef CountScratch* scratch = <CountScratch*>memory
    cdef int64_t part = task // job.shares, column = task % job.shares * job.width
    cdef int64_t row = job.rows * part // job.parts, stop = job.rows * (part + 1) // job.parts
    cdef int64_t width = min(job.width, job.matrix.columns - column)
    cdef int64_t height = min(max(<int64_t>CACHED_VALUES // width, 4), <int64_t>WEIGHT_ROWS)
    cdef double* table = job.tables + part * job.classes * job.stride
    cdef const double* weights
    cdef Cells cells
    cells.first_column = column
    while row < stop and not cancelled():
        if not read_cells(job.matrix, block_of(row, min(height, stop - row), column, width), &job.rule,
                          job.starts != NULL and job.matrix.by_columns, scratch.cells, &cells):
            job.refused = True
            return
        weights = read_weights(job, row, cells.rows, scratch.weights)
        if job.starts:
            count_categories(cells, job.starts + column, job.codes + row, weights, table, job.stride)
        else:
            sum_cells(cells, job.codes + row, weights, table + column, job.stride)
        row += height


cdef bint sum_sparse(const Count* job, int64_t first_row, int64_t rows, const double* weights, int64_t share,
                     double* table, Entries* entries) noexcept nogil:
    cdef const int64_t* starts = job.sparse.starts + first_row
    cdef const int32_t* codes = job.codes + first_row
    cdef int64_t lowest = job.classes * share // job.shares, beyond = job.classes * (share + 1) // job.shares
    cdef int64_t entry = starts[0], row, i
    cdef double* sums
    cdef double weight
    cdef Run run
    entries.stop = entry
    for row in range(rows):
        sums, weight = table + codes[row] * job.stride, weights[row]
        while entry < starts[row + 1]:
            if entry == entries.stop:
                if not read_entries(&job.sparse, entry, starts[rows], &job.rule, entries):
                    return False
            run = run_of(entries, entry, starts[row + 1])
            for i in range(run.count if lowest <= codes[row] < beyond else 0):
                sums[run.indices[i]] += weight * run.values[i]
            entry += run.count
    return True


cdef void count_sparse(void* context, int64_t task, void* memory) noexcept nogil:
    cdef Count* job = <Count*>context
    cdef CountScratch* scratch = <CountScratch*>memory
    cdef int64_t part = task // job.shares, share = task % job.shares, rows
    cdef int64_t row = job.rows * part // job.parts, stop = job.rows * (part + 1) // job.parts
    cdef double* table = job.tables + part * job.classes * job.stride
    cdef bint seeks_duplicates = job.rule.binarise and share == 0, fine = True
    cdef uint8_t* seen = NULL
    while row < stop and fine and not cancelled():
        rows = min(stop - row, <int64_t>SPARSE_ROWS)
        fine = sum_sparse(job, row, rows, read_weights(job, row, rows, scratch.weights), share, table,
                          &scratch.entries)
        if fine and seeks_duplicates:
            fine = not has_duplicates(&job.sparse, job.sparse.starts + row, rows, &seen)
        row += rows
    free(seen)
    if not fine:
        job.refused = True


def count_by_class(rows, codes, View weights, tables, rule, threshold=None, starts=None):
    """Adds the rows, a View or SparseRows, to tables of shape (parts, classes, stride).

    For dense sums the stride is a multiple of LANES. False if a cell breaks the rule, or a sparse row has
    a column out of range or, when binarised, twice.
    """
    cdef Count job
    cdef Task task = count_dense
    job.weights = <Matrix*>NULL if weights is None else &weights.matrix
    job.codes, job.starts, job.rows = <int32_t*>address(codes), <int64_t*>address(starts), len(codes)
    job.rule, job.refused, job.tables = rule_of(rule, threshold, True), False, <double*>address(tables)
    job.parts, job.classes, job.stride = tables.shape
    if isinstance(rows, View):
        job.matrix = &(<View>rows).matrix
        job.width = 8 if job.matrix.by_columns else 1024
        job.shares = ceil_div(job.matrix.columns, job.width)
    else:
        job.sparse, task = sparse_of(rows), count_sparse
        # Every share reads all of its part, so there are only enough to keep the threads busy.
        job.shares = min(job.classes, ceil_div(thread_count(), job.parts),
                         job.sparse.values.rows // SHORTEST_SHARE + 1)
    with nogil:
        parallel_for(task, &job, job.parts * job.shares, sizeof(CountScratch))
    return not job.refused
