# Labels, responsibilities and log densities of new rows.

cdef enum Answer:
    LABELS, RESPONSIBILITIES, SCORES

cdef struct Query:
    const Mixture* mixture
    const Matrix* rows
    Answer answer
    void* out
    int64_t block_rows, task_rows
    bint overflowed


cdef void write_answers(const Query* job, const Stage* stage) noexcept nogil:
    cdef int64_t components = job.mixture.components, vector, i, k
    cdef f64v inverse
    if job.answer == SCORES:
        memcpy(<double*>job.out + stage.first_row, stage.scores, stage.rows * sizeof(double))
        return
    for vector in range(ceil_div(stage.rows, LANES)):
        i = vector * LANES
        if job.answer == LABELS:
            store(stage.scores + i,
                  first_largest(stage.shares + i, stage.step, components, load(stage.tops + i)))
        else:
            inverse = splat(1) / load(stage.totals + i)
            for k in range(components):
                store(stage.shares + k * stage.step + i, load(stage.shares + k * stage.step + i) * inverse)
    if job.answer == LABELS:
        for i in range(stage.rows):
            (<int64_t*>job.out)[stage.first_row + i] = <int64_t>stage.scores[i]
    else:
        copy_transposed(stage.shares, stage.step, components, stage.rows,
                        <double*>job.out + stage.first_row * components, components)


cdef void answer_some_rows(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef Query* job = <Query*>context
    cdef int64_t row = task * job.task_rows, stop = min(row + job.task_rows, job.rows.rows)
    cdef Stage stage
    lay_out_stage(&stage, job.mixture, job.block_rows, <double*>scratch)
    while row < stop:
        load_stage(&stage, job.mixture, job.rows, row, min(job.block_rows, stop - row), False)
        if not expect(&stage, job.mixture, job.rows, job.answer != LABELS):
            return
        write_answers(job, &stage)
        row += job.block_rows
    if stage.overflowed:
        job.overflowed = True


cdef int run_query(Query* job) except -1 nogil:
    cdef Stage stage
    job.block_rows = block_rows_for(job.mixture)
    job.task_rows = task_rows_for(job.rows.rows, 8 * thread_count(), density_work(job.mixture),
                                  job.block_rows)
    return parallel_for(answer_some_rows, job, ceil_div(job.rows.rows, job.task_rows),
                        <size_t>lay_out_stage(&stage, job.mixture, job.block_rows, NULL))


cdef bint answer_one(const Mixture* mixture, Answer answer, double* scratch, double* out) noexcept nogil:
    """The same operations on one vector that holds the row in every lane. False if the row overflows.

    The row's values come after a vector for each column.
    """
    cdef int64_t columns = mixture.columns, k
    cdef double* spare = scratch + columns * LANES
    cdef double* logs = spare + columns * LANES
    cdef double tops[LANES]
    cdef f64v total, level
    cdef double inverse
    for k in range(columns):
        store(scratch + k * LANES, splat(spare[k]))
    if not log_densities(mixture, scratch, LANES, 1, spare, logs, tops):
        return False
    level = load(tops)
    if far_lanes(level, 1 / mixture.sharpness):
        level = level_far_rows(mixture, spare if mixture.form == WHITENED else scratch, LANES, 1,
                               logs, LANES, level)
    if answer == LABELS:
        out[0] = lane(first_largest(logs, LANES, mixture.components, level), 0)
        return True
    total = exponentiate(mixture, logs, LANES, level)
    if answer == SCORES:
        out[0] = lane(mul_add(vector_log(total), splat(1 / mixture.sharpness), load(tops)), 0)
        return True
    inverse = 1 / lane(total, 0)
    for k in range(mixture.components):
        out[k] = logs[k * LANES] * inverse
    return True
