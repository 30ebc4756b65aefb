# Dense and sparse cells, checked and converted on their way to a count or a score.

cdef enum:
    BLOCK_VALUES = 8192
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

cdef struct Entries:
    const double* values
    const uint32_t* indices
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


cdef bint admit(const Rule* shared, const double* x, int64_t count, double* out,
                int64_t ahead) noexcept nogil:
    """Whether the values keep the rule. If it converts them, they go to `out`, which may be x."""
    cdef Rule rule = shared[0]
    cdef mask broken = first_lanes(0)
    cdef int64_t i = 0
    cdef f64v values
    while i + LANES <= count:
        prefetch(x + i + ahead)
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


cdef bint read_cells(const Matrix* matrix, Block block, const Rule* rule, bint by_columns, double* buffer,
                     Cells* cells) noexcept nogil:
    """Points `cells` at a block, laid out by columns or by rows. False if it breaks the rule."""
    cdef int64_t i, step
    cells.x, cells.rows, cells.columns = buffer, block.rows, block.columns
    if by_columns or rule.origins:
        cells.row_step, cells.column_step = 1, block.rows
        load_block(matrix, block, rule.origins + cells.first_column if rule.origins else NULL, buffer,
                   1, block.rows)
        return admit(rule, buffer, block.rows * block.columns, buffer, 0)
    cdef const double* x = load_rows(matrix, block, buffer, &step)
    cells.row_step, cells.column_step = block.columns, 1
    if not converts(rule):
        cells.x, cells.row_step = x, step
    if step == block.columns:
        return admit(rule, x, block.rows * step, buffer, 0 if x == buffer else 1024)
    for i in range(block.rows):
        if not admit(rule, x + i * step, block.columns, buffer + i * block.columns, step):
            return False
    return True


cdef inline int64_t index_at(const Sparse* sparse, int64_t entry) noexcept nogil:
    return (<int64_t*>sparse.indices)[entry] if sparse.wide_indices else (<int32_t*>sparse.indices)[entry]


cdef bint read_entries(const Sparse* sparse, int64_t first, int64_t count, const Rule* rule,
                       Entries* entries) noexcept nogil:
    """Points `entries` at a run of a row. False if a value breaks the rule or an index is out of range."""
    cdef const int64_t* wide = <int64_t*>sparse.indices + first
    cdef uint64_t highest_wide = 0
    cdef uint32_t highest = 0
    cdef int64_t i
    if sparse.wide_indices:
        entries.indices = entries.index_buffer
        for i in range(count):
            entries.index_buffer[i] = wide[i]
            highest_wide = max(highest_wide, <uint64_t>wide[i])
    else:
        entries.indices = <uint32_t*>sparse.indices + first
        for i in range(count):
            highest = max(highest, entries.indices[i])
    cdef const double* values = load_series(sparse.values, 0, first, count, entries.value_buffer)
    entries.values = <const double*>entries.value_buffer if converts(rule) else values
    return (max(highest_wide, <uint64_t>highest) < <uint64_t>sparse.columns
            and admit(rule, values, count, entries.value_buffer, 0))


cdef bint has_duplicates(const Sparse* sparse, int64_t first, int64_t stop, uint8_t** seen) noexcept nogil:
    """Whether a row, whose indices are in range, has one twice. `seen` is NULL at first; free it."""
    cdef int64_t i, column
    cdef int unsorted = 0, twice = 0
    for i in range(first + 1, stop):
        unsorted |= index_at(sparse, i) <= index_at(sparse, i - 1)
    if not unsorted:
        return False
    if seen[0] == NULL:
        seen[0] = <uint8_t*>calloc(sparse.columns, 1)
        if seen[0] == NULL:
            return True
    cdef uint8_t* marks = seen[0]
    for i in range(first, stop):
        column = index_at(sparse, i)
        twice |= marks[column]
        marks[column] = 1
    for i in range(first, stop):
        marks[index_at(sparse, i)] = 0
    return twice


cdef Sparse sparse_of(rows) except *:
    """Describes a statkern.naive_bayes.rows.SparseRows, which must outlive the result."""
    return Sparse(&(<View?>rows.view).matrix, address(rows.indices), <int64_t*>address(rows.starts),
                  rows.indices.itemsize == 8, rows.shape[0], rows.shape[1])
