# Dense and sparse cells, checked and converted on their way to a count or a score.

cdef enum:
    BLOCK_VALUES = 8192
    CACHED_VALUES = 2048  # a block that stays in the nearest cache, beside a model's tables
    RUN_ENTRIES = 1024

# The values that cells may take, as in statkern.input.parameters.Rule, and what is made of them.
cdef struct Rule:
    double lowest, highest
    bint allow_missing
    bint binarise  # a cell becomes 1 above the threshold, else 0
    bint fill      # a missing cell becomes 0
    double threshold
    const double* origins  # subtracted from each column before a 64-bit integer is rounded; or NULL

# Compressed sparse rows. Nothing in the arrays is trusted.
cdef struct Sparse:
    const Matrix* values
    const void* indices
    const int64_t* starts
    bint wide_indices
    int64_t rows, columns

# Some of one row's entries.
cdef struct Run:
    const double* values
    const uint32_t* indices
    int64_t count

# The entries from `first` to `stop`, checked and converted.
cdef struct Entries:
    int64_t first, stop, value_bytes, index_bytes
    const double* values
    const uint32_t* indices
    const char* upcoming_values
    const char* upcoming_indices
    double value_buffer[RUN_ENTRIES]
    uint32_t index_buffer[RUN_ENTRIES]


cdef Rule rule_of(rule, threshold, bint fill, origins=None) except *:
    return Rule(rule.lowest, rule.highest, rule.allow_missing, threshold is not None,
                fill and rule.allow_missing, threshold or 0, <double*>address(origins))


cdef inline mask breaks(const Rule* rule, f64v x) noexcept nogil:
    cdef mask broken = ~(less_equal(splat(rule.lowest), x) & less_equal(x, splat(rule.highest)))
    return broken & ~is_nan(x) if rule.allow_missing else broken


cdef inline f64v converted(const Rule* rule, f64v x) noexcept nogil:
    if rule.binarise:
        return select(less(splat(rule.threshold), x), splat(1), splat(0))
    return select(is_nan(x), splat(0), x)


cdef inline bint converts(const Rule* rule) noexcept nogil:
    return rule.binarise or rule.fill


cdef bint admit(const Rule* shared, const double* x, int64_t count, double* out) noexcept nogil:
    """Whether the values keep the rule. If it converts them, they go to `out`, which may be x."""
    cdef Rule rule = shared[0]
    cdef mask broken = first_lanes(0)
    cdef int64_t i = 0
    cdef f64v values
    while i + LANES <= count:
        values = load(x + i)
        broken = broken | breaks(&rule, values)
        if converts(&rule):
            store(out + i, converted(&rule, values))
        i += LANES
    if i < count:
        values = load_first(x + i, count - i)
        broken = broken | (breaks(&rule, values) & first_lanes(count - i))
        if converts(&rule):
            store_first(out + i, converted(&rule, values), count - i)
    return not any_lane(broken)


cdef inline const char* upcoming_rows(const Matrix* matrix, int64_t row, int64_t* cell_bytes) noexcept nogil:
    """Where to fetch from, for the rows from this one on. A cell has 0 bytes unless rows lie in one run."""
    cdef int64_t row_bytes = matrix.values.rows.stride[0]
    if not matrix.values.direct or not 0 < row_bytes <= 8 * matrix.columns or (
            matrix.by_columns and matrix.columns > 1):
        cell_bytes[0] = 0
        return <const char*>matrix
    cell_bytes[0] = row_bytes // matrix.columns
    return matrix.values.data + row * row_bytes


cdef bint read_cells(const Matrix* matrix, Block block, const Rule* rule, bint by_columns, double* buffer,
                     Cells* cells) noexcept nogil:
    """Points `cells` at a block, laid out by columns or by rows. False if it breaks the rule."""
    cdef int64_t i, step
    cells.x, cells.rows, cells.columns = buffer, block.rows, block.columns
    cells.upcoming = upcoming_rows(matrix, block.first_row + block.rows, &cells.upcoming_bytes)
    if block.columns < matrix.columns:
        cells.upcoming_bytes = 0
    if by_columns or rule.origins:
        cells.row_step, cells.column_step = 1, block.rows
        load_block(matrix, block, rule.origins + cells.first_column if rule.origins else NULL, buffer,
                   1, block.rows)
        return admit(rule, buffer, block.rows * block.columns, buffer)
    cdef const double* x = load_rows(matrix, block, buffer, &step)
    cells.row_step, cells.column_step = block.columns, 1
    if not converts(rule):
        cells.x, cells.row_step = x, step
    if step == block.columns:
        return admit(rule, x, block.rows * step, buffer)
    for i in range(block.rows):
        prefetch(x + (i + 2) * step)
        if not admit(rule, x + i * step, block.columns, buffer + i * block.columns):
            return False
    return True


cdef inline int64_t index_at(const Sparse* sparse, int64_t entry) noexcept nogil:
    return (<int64_t*>sparse.indices)[entry] if sparse.wide_indices else (<int32_t*>sparse.indices)[entry]


cdef bint read_entries(const Sparse* sparse, int64_t first, int64_t stop, const Rule* rule,
                       Entries* entries) noexcept nogil:
    """Reads on from `first`, across rows. False if a value breaks the rule or an index is out of range."""
    cdef const int64_t* wide = <int64_t*>sparse.indices + first
    cdef const uint32_t* narrow = <uint32_t*>sparse.indices + first
    cdef int64_t count = min(stop - first, <int64_t>RUN_ENTRIES), i
    cdef uint64_t highest_wide = 0
    cdef uint32_t highest = 0
    entries.first, entries.stop = first, first + count
    if sparse.wide_indices:
        entries.indices = entries.index_buffer
        for i in range(count):
            entries.index_buffer[i] = wide[i]
            highest_wide = max(highest_wide, <uint64_t>wide[i])
    else:
        entries.indices = narrow
        for i in range(count):
            highest = max(highest, narrow[i])
    cdef const double* values = load_series(sparse.values, 0, first, count, entries.value_buffer)
    entries.values = <const double*>entries.value_buffer if converts(rule) else values
    entries.upcoming_values = upcoming_rows(sparse.values, entries.stop, &entries.value_bytes)
    entries.index_bytes = 8 if sparse.wide_indices else 4
    entries.upcoming_indices = <char*>sparse.indices + entries.stop * entries.index_bytes
    return (max(highest_wide, <uint64_t>highest) < <uint64_t>sparse.columns
            and admit(rule, values, count, entries.value_buffer))


cdef inline Run run_of(const Entries* entries, int64_t first, int64_t stop) noexcept nogil:
    """Those of the entries from `first` to `stop` that have been read. As many are fetched for later."""
    cdef int64_t at = first - entries.first, count = min(stop, entries.stop) - first, i
    for i in range(at, at + count, 16):
        prefetch(entries.upcoming_values + i * entries.value_bytes)
        prefetch(entries.upcoming_values + (i + 8) * entries.value_bytes)
        prefetch(entries.upcoming_indices + i * entries.index_bytes)
    return Run(entries.values + at, entries.indices + at, count)


cdef bint rows_are_sorted(const Sparse* sparse, const int64_t* starts, int64_t rows) noexcept nogil:
    """Whether the indices fall, or repeat, only where a row begins."""
    cdef Sparse plain = sparse[0]
    cdef int64_t falls = 0, i
    for i in range(starts[0] + 1, starts[rows]):
        falls += index_at(&plain, i) <= index_at(&plain, i - 1)
    for i in range(1, rows):
        if starts[0] < starts[i] < starts[i + 1]:
            falls -= index_at(&plain, starts[i]) <= index_at(&plain, starts[i] - 1)
    return falls == 0


cdef bint has_duplicates(const Sparse* sparse, const int64_t* starts, int64_t rows,
                         uint8_t** seen) noexcept nogil:
    """Whether a row, whose indices are in range, has one twice. `seen` is NULL at first; free it."""
    if rows_are_sorted(sparse, starts, rows):
        return False
    if seen[0] == NULL:
        seen[0] = <uint8_t*>calloc(sparse.columns, 1)
        if seen[0] == NULL:
            return True
    cdef Sparse plain = sparse[0]
    cdef uint8_t* marks = seen[0]
    cdef int64_t row, i, column
    cdef int twice = 0
    for row in range(rows):
        for i in range(starts[row], starts[row + 1]):
            column = index_at(&plain, i)
            twice |= marks[column]
            marks[column] = 1
        for i in range(starts[row], starts[row + 1]):
            marks[index_at(&plain, i)] = 0
    return twice


cdef Sparse sparse_of(rows) except *:
    """Describes a statkern.naive_bayes.rows.SparseRows, which must outlive the result."""
    return Sparse(&(<View?>rows.view).matrix, address(rows.indices), <int64_t*>address(rows.starts),
                  rows.indices.itemsize == 8, rows.shape[0], rows.shape[1])
