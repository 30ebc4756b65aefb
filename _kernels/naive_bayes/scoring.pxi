# The scores of a model's classes for dense rows, sparse rows or one row, and what is asked of them.

cdef enum:
    MOST_GROUPS = 3
    TALLEST = 248  # not a power of two, so that the columns of a block fall in different cache sets
    TASK_TERMS = 1 << 19

cdef enum Answer:
    BEST, PROBABILITIES, LOG_PROBABILITIES, JOINT

# Neighbouring columns that follow one law.
cdef struct Group:
    Law law
    Terms terms
    Rule rule
    int64_t first_column, columns

# With vetoes, a row of scores has a second entry for each class, after all the first. It is positive if a
# cell has probability 0 in that class. Summed apart, such cells never meet 0 * inf or inf - inf.
cdef struct Model:
    Group groups[MOST_GROUPS]
    int64_t group_count, columns, classes, step
    const double* start
    bint vetoes

cdef struct Scoring:
    const Model* model
    const Matrix* matrix  # NULL for sparse rows
    Sparse sparse
    Answer answer
    int64_t rows, task_rows, height, width
    void* out
    bint refused

cdef struct ScoreScratch:
    double cells[BLOCK_VALUES]
    Entries entries


cdef void add_group(const Group* group, const Cells* cells, double* scores, int64_t step) noexcept nogil:
    if group.law == GAUSSIAN:
        add_scores(GAUSSIAN, group.terms, cells[0], scores, step)
    elif group.law == GAUSSIAN_WITH_GAPS:
        add_scores(GAUSSIAN_WITH_GAPS, group.terms, cells[0], scores, step)
    elif group.law == LINEAR:
        add_scores(LINEAR, group.terms, cells[0], scores, step)
    else:
        add_scores(LOOKUP, group.terms, cells[0], scores, step)


cdef inline void start_scores(const Model* model, double* scores, int64_t rows) noexcept nogil:
    cdef int64_t i, k = 0, step = model.step
    cdef f64v start
    while k < step:
        start = load(model.start + k)
        for i in range(rows):
            store(scores + i * step + k, start)
        k += LANES


cdef void apply_vetoes(const Model* model, double* scores) noexcept nogil:
    cdef int64_t k
    for k in range(model.classes):
        if scores[model.classes + k] > 0:
            scores[k] = -INFINITY


cdef inline int64_t first_with(const double* scores, double top) noexcept nogil:
    cdef int64_t k = 0
    while not any_lane(equal(load(scores + k), splat(top))):
        k += LANES
    return k + lowest_bit(bits(equal(load(scores + k), splat(top))))


cdef void to_logarithms(const double* scores, int64_t step, int64_t rows, int64_t classes, double* out,
                        const double* tops, double* totals) noexcept nogil:
    """Replaces probabilities. The winner's is 1 less the others', whose logarithm log1p keeps exact."""
    cdef int64_t i, k
    cdef double rest
    for i in range(rows):
        out[i * classes + first_with(scores + i * step, tops[i])], rest = 0, 0
        for k in range(classes):
            rest += out[i * classes + k]
        totals[i] *= rest
    i = 0
    while i < rows:
        store_first(totals + i, vector_log1p(load_first(totals + i, rows - i)), rows - i)
        i += LANES
    for i in range(rows):
        for k in range(classes):
            out[i * classes + k] = (scores[i * step + k] - tops[i]) - totals[i]


cdef bint answer_rows(const Model* model, Answer answer, double* scores, int64_t rows,
                      void* results) noexcept nogil:
    """False if the answer is not defined, because a row has likelihood 0 in every class, or is in doubt."""
    cdef int64_t classes = model.classes, step = model.step, i
    cdef double* out = <double*>results
    cdef double tops[TALLEST]
    cdef double totals[TALLEST]
    for i in range(rows if model.vetoes else 0):
        apply_vetoes(model, scores + i * step)
    if answer == JOINT:
        for i in range(rows):
            memcpy(out + i * classes, scores + i * step, classes * sizeof(double))
        return True
    if answer == BEST:
        for i in range(rows):
            tops[i] = top_score(scores + i * step, classes)
    else:
        to_probabilities(scores, step, rows, classes, out, tops, totals)
    for i in range(rows):
        if not tops[i] > -<double>REMOTE and (not tops[i] > -INFINITY
                                              or is_in_doubt(model, scores + i * step, tops[i])):
            return False
    if answer == BEST:
        for i in range(rows):
            (<int64_t*>results)[i] = first_with(scores + i * step, tops[i])
    elif answer == LOG_PROBABILITIES:
        to_logarithms(scores, step, rows, classes, out, tops, totals)
    return True


cdef bint score_dense(const Scoring* job, int64_t row, int64_t rows, int64_t base, double* buffer,
                      double* scores) noexcept nogil:
    """`base` is -1, or for one row the class that its Gaussian terms are set against."""
    cdef const Group* group
    cdef Block block
    cdef Cells cells
    cdef int64_t g
    for g in range(job.model.group_count):
        group = <Group*>job.model.groups + g
        cells.first_column = 0
        while cells.first_column < group.columns and not cancelled():
            block = block_of(row, rows, group.first_column + cells.first_column,
                             min(job.width, group.columns - cells.first_column))
            if not read_cells(job.matrix, block, &group.rule, job.matrix.by_columns, buffer, &cells):
                return False
            if g == 0 and base >= 0:
                add_against(job.model, &cells, base, scores)
            else:
                add_group(group, &cells, scores, job.model.step)
            cells.first_column += job.width
    return True


cdef inline void add_entries(Terms terms, Run run, int64_t first_class, int vectors,
                             double* scores) noexcept nogil:
    cdef f64v sums[4]
    cdef int64_t i
    cdef int v
    for v in range(vectors):
        sums[v] = load(scores + first_class + v * LANES)
    for i in range(run.count):
        for v in range(vectors):
            sums[v] = add_term(LINEAR, &terms, run.indices[i], first_class + v * LANES, run.values[i],
                               sums[v])
    for v in range(vectors):
        store(scores + first_class + v * LANES, sums[v])


cdef bint score_sparse(const Scoring* job, int64_t first_row, int64_t rows, Entries* entries, uint8_t** seen,
                       double* scores) noexcept nogil:
    cdef const Group* group = <Group*>job.model.groups
    cdef const int64_t* starts = job.sparse.starts + first_row
    cdef int64_t step = job.model.step, entry = starts[0], row, k
    cdef Terms terms = group.terms
    cdef Run run
    entries.stop = entry
    for row in range(rows):
        while entry < starts[row + 1]:
            if entry == entries.stop:
                if not read_entries(&job.sparse, entry, starts[rows], &group.rule, entries):
                    return False
            run, k = run_of(entries, entry, starts[row + 1]), 0
            while k + 4 * LANES <= step:
                add_entries(terms, run, k, 4, scores)
                k += 4 * LANES
            if step - k == LANES:
                add_entries(terms, run, k, 1, scores)
            elif step - k == 2 * LANES:
                add_entries(terms, run, k, 2, scores)
            elif step - k == 3 * LANES:
                add_entries(terms, run, k, 3, scores)
            entry += run.count
        scores += step
    return not (group.rule.binarise and has_duplicates(&job.sparse, starts, rows, seen))


cdef void score_rows(void* context, int64_t task, void* memory) noexcept nogil:
    cdef Scoring* job = <Scoring*>context
    cdef const Model* model = job.model
    cdef ScoreScratch* scratch = <ScoreScratch*>memory
    cdef double* scores = <double*>(<char*>memory + round_up(sizeof(ScoreScratch), 64))
    cdef int64_t row = task * job.task_rows, stop = min(row + job.task_rows, job.rows), rows, i
    cdef char* out
    cdef int64_t row_bytes = 8 if job.answer == BEST else 8 * model.classes
    cdef uint8_t* seen = NULL
    cdef bint fine = True
    while row < stop and fine:
        rows = min(job.height, stop - row)
        start_scores(model, scores, rows)
        if job.matrix:
            fine = score_dense(job, row, rows, -1, scratch.cells, scores)
        else:
            fine = score_sparse(job, row, rows, &scratch.entries, &seen, scores)
        out = <char*>job.out + row * row_bytes
        if fine and not answer_rows(model, job.answer, scores, rows, out):
            for i in range(rows):
                fine = fine and rescore_remote(job, row + i, scratch.cells, scores + i * model.step)
            fine = fine and answer_rows(model, job.answer, scores, rows, out)
        row += rows
    free(seen)
    if not fine:
        job.refused = True


cdef int run_scoring(Scoring* job) except -1 nogil:
    cdef int64_t step = job.model.step, row_cells = job.model.columns
    cdef bint is_tall = job.matrix == NULL or job.matrix.by_columns
    job.width = min(row_cells, 32 if is_tall else 1024)
    job.height = min(<int64_t>BLOCK_VALUES // job.width, 32768 // step) if is_tall else (
        <int64_t>CACHED_VALUES // (job.width + step))
    job.height = min(max(job.height // 8 * 8, 8), <int64_t>TALLEST)
    if job.matrix == NULL:
        row_cells = 4 * ceil_div(job.sparse.values.rows, job.rows)
    job.task_rows = round_up(ceil_div(TASK_TERMS, (row_cells + 16) * step // LANES), job.height)
    return parallel_for(score_rows, job, ceil_div(job.rows, job.task_rows),
                        sizeof(ScoreScratch) + 64 + job.height * step * sizeof(double))


cdef bint add_row(const Model* model, double* x, double* scores) noexcept nogil:
    """Adds the terms of one row, which is overwritten. False if it breaks a rule, or needs origins."""
    cdef const Group* group
    cdef int64_t g
    cdef Cells cells
    for g in range(model.group_count):
        group = model.groups + g
        if group.rule.origins or not admit(&group.rule, x, group.columns, x):
            return False
        cells = Cells(x, 1, group.columns, 0, 1, 0, <char*>x, 0)
        add_group(group, &cells, scores, model.step)
        x += group.columns
    return True
