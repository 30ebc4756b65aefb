# P(arm i is the largest) is the integral of its density times the other arms' distribution functions.
# Below the highest of the arms' lower ends their product is nothing, so an arm that ends there is no
# contender. Every contender spans that point, so the narrowest one's mode is an origin close to all of them.

cdef extern from * nogil:
    # The maximum of many arms is steeper than any one of them.
    const double FIELD_SPAN "4.0"

cdef enum:
    BLOCK_ARMS = 1024

# What a block of contenders gives for one panel.
cdef struct Summary:
    f64v below[VECTORS]   # the product of the distribution functions
    f64v leading[VECTORS]  # the mass of the maximum
    Limits limits

cdef struct Field:
    const double* a
    const double* b
    int64_t arms, contenders
    double depth
    Origin origin
    double* lows
    double* highs
    double* latest
    int64_t* index  # of each contender among the arms
    Arm* arm
    double* wins
    Summary* summaries
    Point top, bottom
    Panel panel
    f64v below[VECTORS]

cdef struct Fields:
    double* a
    double* b
    double* best
    double* loss
    int64_t rows, arms, task_rows


cdef size_t field_bytes(int64_t arms) noexcept nogil:
    return ceil_div(arms, BLOCK_ARMS) * sizeof(Summary) + round_up(arms, LANES) * (5 * 8 + sizeof(Arm))


cdef inline f64v load_shapes(const double* shapes, int64_t count) noexcept nogil:
    return select(first_lanes(count), load_first(shapes, count), splat(shapes[0]))


cdef void find_ends(void* context, int64_t block, void* scratch) noexcept nogil:
    cdef Field* field = <Field*>context
    cdef f64v a, b, depth = splat(field.depth)
    cdef End end
    cdef int64_t i = block * BLOCK_ARMS, stop = min(i + BLOCK_ARMS, field.arms)
    while i < stop:
        a, b = load_shapes(field.a + i, stop - i), load_shapes(field.b + i, stop - i)
        end = upper_end(a, b, depth)
        store(field.lows + i, lower_end(a, b, splat(DEPTH)))
        store(field.highs + i, end.outer)
        store(field.latest + i, end.inner)
        i += LANES


cdef double choose_contenders(Field* field) noexcept nogil:
    # Sets them and the origin, and returns the offset below which nothing wins.
    cdef double low = -INFINITY, sharpest = 0, a, b
    cdef int64_t i
    for i in range(field.arms):
        low = max(low, field.lows[i])
    field.contenders = 0
    for i in range(field.arms):
        if field.highs[i] > low:
            field.index[field.contenders] = i
            field.contenders += 1
            a, b = field.a[i], field.b[i]
            if a * b > sharpest * (a + b):
                sharpest, field.origin.x, field.origin.y = a * b / (a + b), a / (a + b), b / (a + b)
    field.origin.log_odds = log(field.origin.x / field.origin.y)
    return low - field.origin.log_odds


cdef inline f64v of_contenders(const Field* field, const double* values, int64_t first) noexcept nogil:
    cdef double chosen[LANES]
    cdef int i
    for i in range(LANES):
        chosen[i] = values[field.index[min(first + i, field.contenders - 1)]]
    return load(chosen)


cdef void enter_arms(void* context, int64_t block, void* scratch) noexcept nogil:
    cdef Field* field = <Field*>context
    cdef Limits limits = no_limits()
    cdef int64_t i, stop = min((block + 1) * BLOCK_ARMS, field.contenders)
    for i in range(block * BLOCK_ARMS, stop):
        if i % LANES == 0:
            set_arms(
                field.arm + i, stop - i, of_contenders(field, field.a, i), of_contenders(field, field.b, i),
                splat(field.origin.x), splat(field.origin.y),
                End(of_contenders(field, field.highs, i), of_contenders(field, field.latest, i)))
        field.wins[i] = 0
        limit_by_arm(&limits, field.arm + i, &field.bottom)
    field.summaries[block].limits = limits


cdef inline void distribution_at_nodes(const Arm* arm, const Panel* panel, f64v* masses,
                                       f64v* below) noexcept nogil:
    cdef int v
    weigh(arm, panel, masses)
    tails_at_nodes(arm.tail, masses, below)
    for v in range(VECTORS):
        # Kept positive, so that it can be divided out of the product again.
        below[v] = maximum(1.0 - below[v], splat(1e-30))


cdef void multiply_arms(void* context, int64_t block, void* scratch) noexcept nogil:
    cdef Field* field = <Field*>context
    cdef f64v masses[VECTORS]
    cdef f64v below[VECTORS]
    cdef f64v product[VECTORS]
    cdef int64_t i
    cdef int v
    for v in range(VECTORS):
        product[v] = splat(1.0)
    for i in range(block * BLOCK_ARMS, min((block + 1) * BLOCK_ARMS, field.contenders)):
        if field.top.offset <= field.arm[i].high:
            distribution_at_nodes(field.arm + i, &field.panel, masses, below)
            for v in range(VECTORS):
                product[v] *= below[v]
    for v in range(VECTORS):
        field.summaries[block].below[v] = product[v]


cdef void credit_arms(void* context, int64_t block, void* scratch) noexcept nogil:
    # The nodes' values are computed a second time, since keeping them would take 256 bytes an arm.
    cdef Field* field = <Field*>context
    cdef Summary* summary = field.summaries + block
    cdef Limits limits = no_limits()
    cdef f64v masses[VECTORS]
    cdef f64v below[VECTORS]
    cdef Arm* arm
    cdef int64_t i
    cdef int v
    for v in range(VECTORS):
        summary.leading[v] = splat(0.0)
    for i in range(block * BLOCK_ARMS, min((block + 1) * BLOCK_ARMS, field.contenders)):
        arm = field.arm + i
        if field.top.offset <= arm.high:
            distribution_at_nodes(arm, &field.panel, masses, below)
            arm.tail += total_of(masses)
            for v in range(VECTORS):
                masses[v] *= field.below[v] / below[v]
                summary.leading[v] += masses[v]
            field.wins[i] += total_of(masses)
        limit_by_arm(&limits, arm, &field.bottom)
    summary.limits = limits


cdef f64v rate_gain(const Origin* origin, f64v offset) noexcept nogil:
    # The rate at the offset less the origin's: x y0 (1 - e^-u) above it, and -y x0 (1 - e^u) below.
    cdef LogRates rates = log_rates(offset + origin.log_odds)
    cdef mask above = less(splat(0.0), offset)
    return (exponential(select(above, rates.x, rates.y)) * exponential_less_1(-absolute(offset))
            * select(above, splat(-origin.y), splat(origin.x)))


cdef double integrate_field(Field* field, double low) noexcept nogil:
    # Fills `wins`, and returns the expected maximum less the origin's rate.
    cdef int64_t blocks = ceil_div(field.contenders, BLOCK_ARMS), i
    cdef double high = -INFINITY, total = 0, gain = 0
    cdef f64v leading
    cdef Limits limits
    cdef int v
    for i in range(field.contenders):
        high = max(high, field.highs[field.index[i]])
    # Just inside, so that rounding cannot leave the first arm out.
    field.bottom = point_at(&field.origin, high - field.origin.log_odds - 1e-14 * (1 + fabs(high)))
    nested_for(enter_arms, field, blocks, 0)
    while field.bottom.offset > low and not cancelled():
        limits = no_limits()
        for i in range(blocks):
            limits.roughness = max(limits.roughness, field.summaries[i].limits.roughness)
            limits.size = max(limits.size, field.summaries[i].limits.size)
            limits.floor = max(limits.floor, field.summaries[i].limits.floor)
        field.top = field.bottom
        field.bottom = point_at(&field.origin, panel_bottom(&limits, &field.top, FIELD_SPAN))
        set_panel(&field.panel, &field.origin, field.top.offset, field.bottom.offset)
        nested_for(multiply_arms, field, blocks, 0)
        for v in range(VECTORS):
            field.below[v] = splat(1.0)
            for i in range(blocks):
                field.below[v] *= field.summaries[i].below[v]
        nested_for(credit_arms, field, blocks, 0)
        for v in range(VECTORS):
            leading = splat(0.0)
            for i in range(blocks):
                leading += field.summaries[i].leading[v]
            total += sum_lanes(leading)
            gain += sum_lanes(leading * rate_gain(&field.origin, field.panel.offsets[v]))
        if lane(field.below[VECTORS - 1], LANES - 1) < 1e-17:
            break
    for i in range(field.contenders):
        field.wins[i] /= total
    return gain / total


cdef void compare_field(Field* field, double* best, double* loss) noexcept nogil:
    nested_for(find_ends, field, ceil_div(field.arms, BLOCK_ARMS), 0)
    if cancelled():
        return
    cdef double low = choose_contenders(field), lead = -INFINITY
    cdef f64v a, b
    cdef int64_t i
    field.wins[0] = 1
    if field.contenders > 1:
        lead = integrate_field(field, low)
    # Means are measured from the origin too, so a loss keeps its digits however narrow the arms are.
    cdef double* means = field.lows
    for i in range(ceil_div(field.arms, LANES)):
        a = load_shapes(field.a + i * LANES, field.arms - i * LANES)
        b = load_shapes(field.b + i * LANES, field.arms - i * LANES)
        store(means + i * LANES, beta_excess(a, b, splat(field.origin.x), splat(field.origin.y)) / (a + b))
    for i in range(field.arms):
        lead = max(lead, means[i])
    for i in range(field.arms):
        best[i], loss[i] = 0, lead - means[i]
    for i in range(field.contenders):
        best[field.index[i]] = min(field.wins[i], 1.0)


cdef void compare_rows(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Fields* fields = <Fields*>context
    cdef int64_t room = round_up(fields.arms, LANES), row, at
    cdef Field field
    field.arms, field.depth = fields.arms, DEPTH + log(<double>fields.arms)
    field.summaries = <Summary*>scratch
    field.lows = <double*>(field.summaries + ceil_div(fields.arms, BLOCK_ARMS))
    field.highs, field.latest, field.wins = field.lows + room, field.lows + 2 * room, field.lows + 3 * room
    field.index, field.arm = <int64_t*>(field.lows + 4 * room), <Arm*>(field.lows + 5 * room)
    for row in range(task * fields.task_rows, min((task + 1) * fields.task_rows, fields.rows)):
        at = row * fields.arms
        field.a, field.b = fields.a + at, fields.b + at
        compare_field(&field, fields.best + at, fields.loss + at)
