# One EM pass. Each task adds its rows to one of a few tallies, chosen by the shape of the job alone.
# A tally is the weighted sum of log densities, then the masses, the first moments and the second moments.

cdef enum:
    FEWEST_TALLIES = 8
    MOST_TALLIES = 64
    TALLY_BUDGET = 1 << 21  # values in all tallies, unless that leaves too few to share out
    LEAST_TASK_WORK = 1 << 20
    MOST_TASK_WORK = 1 << 27

cdef struct Step:
    const Mixture* mixture
    const Matrix* rows
    const Matrix* weights  # or NULL
    const Matrix* given    # responsibilities in place of the mixture's, or NULL
    double scale           # of the weights
    Order order
    const double* centres
    const double* cutoffs
    int64_t block_rows, task_rows, first_task
    double* tallies
    int64_t tally_step


cdef void take_given(Stage* stage, const Matrix* given) noexcept nogil:
    cdef int64_t i, k
    memset(stage.shares, 0, given.columns * stage.step * sizeof(double))
    load_block(given, block_of(stage.first_row, stage.rows, 0, given.columns), NULL, stage.shares, 1,
               stage.step)
    for i in range(round_up(stage.rows, LANES)):
        stage.totals[i], stage.scores[i] = i >= stage.rows, 0
        for k in range(given.columns):
            stage.totals[i] += stage.shares[k * stage.step + i]


cdef double weigh(const Step* job, const Stage* stage, Roll* roll) noexcept nogil:
    """Fills the roll's factors and places. Returns the weighted sum of the rows' log densities."""
    cdef f64v weight, score = splat(0)
    cdef int64_t i = 0
    if job.weights:
        load_block(job.weights, block_of(stage.first_row, stage.rows, 0, 1), NULL, roll.factors, 1, 1)
    while i < stage.rows:
        weight = load(roll.factors + i) * job.scale if job.weights else splat(1)
        weight = select(first_lanes(stage.rows - i), weight, splat(0))
        score += select(less(splat(0), weight), weight * load(stage.scores + i), splat(0))
        store(roll.factors + i, weight / load(stage.totals + i))
        i += LANES
    if job.rows.columns > NARROW:
        for i in range(job.block_rows):
            roll.places[i] = i * stage.row_step
    return sum_lanes(score)


cdef void add_block(const Step* job, const Stage* stage, Roll* roll, double* tally) noexcept nogil:
    cdef int64_t columns = job.rows.columns, components = job.mixture.components, k
    cdef int64_t count = components + (job.order == POOLED)
    cdef Target target = Target(MEANS if job.order == POOLED else job.order, columns, job.centres,
                                stage.shares, 0, tally + 1, tally + 1 + count,
                                tally + 1 + count * (1 + columns))
    tally[0] += weigh(job, stage, roll)
    for k in range(count):
        if k < components:
            target.cutoff = job.cutoffs[k]
        else:
            target.order, target.shares, target.cutoff = PRODUCTS, stage.totals, 0
        add_component(stage, roll, &target)
        target.centre += columns
        target.shares += stage.step
        target.mass += 1
        target.first += columns
        target.second += columns if job.order == SQUARES else columns * columns * (job.order == PRODUCTS)
        if job.order == PRODUCTS and columns > 256 and cancelled():
            return


cdef void step_some_rows(void* context, int64_t slot, void* scratch) noexcept nogil:
    cdef const Step* job = <Step*>context
    cdef int64_t row = (job.first_task + slot) * job.task_rows, stop = min(row + job.task_rows, job.rows.rows)
    cdef double* tally = job.tallies + slot * job.tally_step
    cdef bint narrow = job.rows.columns <= NARROW
    cdef Stage stage
    cdef Roll roll
    lay_out_roll(&roll, job.order, job.block_rows, job.rows.columns,
                 lay_out_stage(&stage, job.mixture, job.block_rows, <double*>scratch))
    if job.first_task == 0:
        memset(tally, 0, job.tally_step * sizeof(double))
    while row < stop:
        load_stage(&stage, job.mixture, job.rows, row, min(job.block_rows, stop - row), not narrow)
        if job.given:
            take_given(&stage, job.given)
        elif not expect(&stage, job.mixture, job.rows, True):
            return
        if narrow and stage.overflowed:  # the moments are of the rows as they were
            load_stage(&stage, job.mixture, job.rows, row, stage.rows, False)
            stage.overflowed = False
        add_block(job, &stage, &roll, tally)
        row += job.block_rows


cdef int64_t task_rows_for(int64_t rows, int64_t tasks, int64_t row_work, int64_t block_rows) noexcept nogil:
    """Rows for about this many tasks, if that makes them neither very short nor long."""
    cdef int64_t chosen = min(max(ceil_div(rows, tasks), LEAST_TASK_WORK // row_work),
                              MOST_TASK_WORK // row_work)
    return round_up(max(chosen, 1), block_rows)


cdef int run_step(Step* job, double* out, int64_t values) except -1 nogil:
    cdef int64_t slots = min(max(TALLY_BUDGET // values, FEWEST_TALLIES), MOST_TALLIES)
    cdef int64_t columns = job.rows.columns, tasks, slot, i
    cdef Stage stage
    cdef Roll roll
    job.block_rows, job.tally_step = block_rows_for(job.mixture), round_up(values, 16)
    # A tally must take enough rows to be worth clearing and adding.
    slots = min(slots, max(job.rows.rows // 512, 2)) & ~1
    job.task_rows = task_rows_for(job.rows.rows, slots, density_work(job.mixture) + values, job.block_rows)
    tasks = ceil_div(job.rows.rows, job.task_rows)
    slots = min(slots, tasks)
    cdef size_t scratch = <size_t>lay_out_roll(&roll, job.order, job.block_rows, columns,
                                               lay_out_stage(&stage, job.mixture, job.block_rows, NULL))
    job.tallies, job.first_task = <double*>checked(allocate_aligned(slots * job.tally_step * 8)), 0
    try:
        while job.first_task < tasks:
            parallel_for(step_some_rows, job, min(slots, tasks - job.first_task), scratch)
            job.first_task += slots
        for slot in range(slots):
            for i in range(values):
                out[i] += job.tallies[slot * job.tally_step + i]
    finally:
        free(job.tallies)
    return 0
