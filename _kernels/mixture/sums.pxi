# The M step's sums over a block: for each component, the moments of x - centre under its responsibilities.

cdef enum Order:
    MEANS     # first moments alone
    SQUARES   # and each column's second moment
    PRODUCTS  # and the upper triangle of all second moments
    POOLED    # first moments, and the products of one more component that takes every row whole

# One component's sums, and what they are taken of.
cdef struct Target:
    Order order
    int64_t columns
    const double* centre
    const double* shares
    double cutoff  # shares up to this are left out
    double* mass
    double* first
    double* second

# The rows that a component takes, padded with weight 0 to a multiple of 4.
cdef struct Roll:
    double* factors     # for every row of the block: its weight over its total
    int64_t* places     # for every row of the block: where it starts
    int64_t count
    int64_t* offsets
    double* weights     # or their roots, for PRODUCTS
    Panels panels


cdef double* lay_out_roll(Roll* roll, Order order, int64_t rows, int64_t columns,
                          double* scratch) noexcept nogil:
    roll.factors, roll.places = take(&scratch, rows), <int64_t*>take(&scratch, rows)
    roll.offsets, roll.weights = <int64_t*>take(&scratch, rows + 8), take(&scratch, rows + 8)
    roll.panels = Panels(scratch, 0, columns, panel_step(rows))
    if order == PRODUCTS or order == POOLED:
        take(&scratch, panel_count(columns) * roll.panels.step)
    return scratch


cdef inline f64v weights_at(const Target* target, const double* factors, int64_t row) noexcept nogil:
    cdef f64v share = load(target.shares + row)
    return select(less(splat(target.cutoff), share), share, splat(0)) * load(factors + row)


cdef inline void add_narrow(const Stage* stage, const double* factors, Target target,
                            int columns) noexcept nogil:
    cdef f64v first[NARROW]
    cdef f64v centred[NARROW]
    cdef f64v second[NARROW][NARROW]
    cdef f64v mass = splat(0), weight, weighted
    cdef int64_t vector
    cdef int j, m
    for j in range(columns):
        first[j] = splat(0)
        for m in range(j + 1):
            second[m][j] = splat(0)
    for vector in range(ceil_div(stage.rows, LANES)):
        weight = weights_at(&target, factors, vector * LANES)
        mass += weight
        for j in range(columns):
            centred[j] = load(stage.across + j * stage.step + vector * LANES) - target.centre[j]
            weighted = weight * centred[j]
            first[j] += weighted
            for m in range(j + 1):
                second[m][j] = mul_add(weighted, centred[m], second[m][j])
    target.mass[0] += sum_lanes(mass)
    for j in range(columns):
        target.first[j] += sum_lanes(first[j])
        if target.order == SQUARES:
            target.second[j] += sum_lanes(second[j][j])
        elif target.order == PRODUCTS:
            for m in range(j + 1):
                target.second[m * columns + j] += sum_lanes(second[m][j])


cdef inline void add_lane_sums(f64v* sums, double* out, int64_t room) noexcept nogil:
    cdef int j
    transpose(sums)
    for j in range(1, LANES):
        sums[0] += sums[j]
    store_first(out, load_first(out, room) + sums[0], room)


cdef inline void add_across(const Stage* stage, const double* weights, Target target,
                            bint squares) noexcept nogil:
    """Sums every row of the block, with rows across the lanes, for LANES columns at a time."""
    cdef f64v first[LANES]
    cdef f64v second[LANES]
    cdef f64v weight, centred
    cdef int64_t column = 0, step = stage.step, vector, at
    cdef int j
    while column < target.columns:
        for j in range(LANES):
            first[j] = second[j] = splat(0)
        for vector in range(ceil_div(stage.rows, LANES)):
            weight = load(weights + vector * LANES)
            for j in range(LANES):
                at = min(column + j, target.columns - 1)
                centred = load(stage.across + at * step + vector * LANES) - target.centre[at]
                if squares:
                    first[j] += weight * centred
                    second[j] = mul_add(weight * centred, centred, second[j])
                else:
                    first[j] = mul_add(weight, centred, first[j])
        add_lane_sums(first, target.first + column, target.columns - column)
        if squares:
            add_lane_sums(second, target.second + column, target.columns - column)
        column += LANES


cdef inline int64_t weigh_rows(const Stage* stage, Roll* roll, const Target* target) noexcept nogil:
    """Fills in every row's weight, and counts those over 0."""
    cdef int64_t vector, count = 0
    cdef f64v mass = splat(0), weight
    for vector in range(ceil_div(stage.rows, LANES)):
        weight = weights_at(target, roll.factors, vector * LANES)
        store(roll.weights + vector * LANES, weight)
        mass += weight
        count += count_bits(bits(less(splat(0), weight)))
    target.mass[0] += sum_lanes(mass)
    return count


cdef inline void call_roll(const Stage* stage, Roll* roll, const Target* target) noexcept nogil:
    cdef int64_t vector, count = 0, i
    cdef double* weights = roll.weights
    cdef int64_t* offsets = roll.offsets
    cdef f64v weight
    cdef unsigned chosen
    for vector in range(ceil_div(stage.rows, LANES)):
        weight = load(weights + vector * LANES)
        chosen = bits(less(splat(0), weight))
        store(weights + count, compress(weight, chosen))
        store(<double*>offsets + count, compress(load(<double*>roll.places + vector * LANES), chosen))
        count += count_bits(chosen)
    for i in range(8):
        weights[count + i], offsets[count + i] = 0, offsets[0]
    if target.order == PRODUCTS:
        for vector in range(ceil_div(count, LANES)):
            store(weights + vector * LANES, square_root(load(weights + vector * LANES)))
    roll.count = roll.panels.rows = count


cdef inline void add_strip(const double* cells, Roll roll, Target target, int64_t column, Order order,
                           int vectors) noexcept nogil:
    """Sums some vectors of columns, in four chains of additions. For PRODUCTS, it also packs them."""
    cdef f64v centre[4]
    cdef f64v first[4]
    cdef f64v second[4]
    cdef f64v centred, weight
    cdef double* packed = roll.panels.cells + column // LANES * roll.panels.step
    cdef int64_t last = target.columns - column - (vectors - 1) * LANES, i = 0, row, room, j
    cdef int chain, v
    for chain in range(4):
        first[chain] = second[chain] = splat(0)
    for v in range(vectors):
        centre[v] = load_first(target.centre + column + v * LANES, last if v == vectors - 1 else LANES)
    while i < roll.count:
        for chain in range(4):
            row, v = i + chain // vectors, chain % vectors
            weight = splat(roll.weights[row])
            centred = load_first(cells + column + roll.offsets[row] + v * LANES,
                                 last if v == vectors - 1 else LANES) - centre[v]
            if order == PRODUCTS:
                centred = centred * weight
                store(packed + v * roll.panels.step + row * LANES, centred)
            if order == SQUARES:
                weight = weight * centred
                first[chain] += weight
                second[chain] = mul_add(weight, centred, second[chain])
            else:
                first[chain] = mul_add(weight, centred, first[chain])
        i += 4 // vectors
    for chain in range(vectors, 4):
        first[chain % vectors] += first[chain]
        second[chain % vectors] += second[chain]
    for v in range(vectors):
        j, room = column + v * LANES, last if v == vectors - 1 else LANES
        store_first(target.first + j, load_first(target.first + j, room) + first[v], room)
        if order == SQUARES:
            store_first(target.second + j, load_first(target.second + j, room) + second[v], room)


cdef inline void add_strips(const double* cells, const Roll* roll, const Target* target,
                            Order order) noexcept nogil:
    cdef int64_t column = 0
    while column < target.columns:
        if target.columns - column > 3 * LANES:
            add_strip(cells, roll[0], target[0], column, order, 4)
            column += 4 * LANES
        elif target.columns - column > LANES:
            add_strip(cells, roll[0], target[0], column, order, 2)
            column += 2 * LANES
        else:
            add_strip(cells, roll[0], target[0], column, order, 1)
            column += LANES


cdef void add_products(Panels panels, double* out) noexcept nogil:
    add_gram(panels, 0, panels.columns, 0, panels.columns, out, panels.columns, Ahead(<char*>out, 0))


cdef void add_component(const Stage* stage, Roll* roll, const Target* target) noexcept nogil:
    cdef int64_t count
    if target.columns == 1:
        add_narrow(stage, roll.factors, target[0], 1)
    elif target.columns == 2:
        add_narrow(stage, roll.factors, target[0], 2)
    elif target.columns == 3:
        add_narrow(stage, roll.factors, target[0], 3)
    elif target.columns == NARROW:
        add_narrow(stage, roll.factors, target[0], NARROW)
    else:
        count = weigh_rows(stage, roll, target)
        if count == 0:
            return
        # Short rows that the component mostly takes are not worth listing. Any that overflowed have moved.
        if (target.order != PRODUCTS and target.columns <= 32 and 2 * count > stage.rows
                and not stage.overflowed):
            if target.order == SQUARES:
                add_across(stage, roll.weights, target[0], True)
            else:
                add_across(stage, roll.weights, target[0], False)
            return
        call_roll(stage, roll, target)
        if target.order == MEANS:
            add_strips(stage.cells, roll, target, MEANS)
        elif target.order == SQUARES:
            add_strips(stage.cells, roll, target, SQUARES)
        else:
            add_strips(stage.cells, roll, target, PRODUCTS)
            add_products(roll.panels, target.second)
