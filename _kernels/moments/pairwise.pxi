# Pairwise omission. With zeros in place of missing cells, Z'Z has each pair's sum of products. What is
# left is each column's sums over the rows where another is present. For that other column, the kernel
# walks the rarer kind of row, missing or present; in the first case it subtracts from the column's totals.

# Planes of columns x columns sums. After the first, cell (j, i) sums column i over j's listed rows.
cdef enum:
    PRODUCTS, FIRST_POWERS, SECOND_POWERS, COUNTS, WEIGHTS, SQUARED_WEIGHTS, ALL_PLANES

cdef enum:
    # A pair whose sums cancel by more than this factor is summarised again, by itself.
    MOST_CANCELLATION = 32


cdef inline bint lists_missing(const Job* job, int64_t column) noexcept nogil:
    return 2 * job.summaries[column].count >= job.matrix.rows


cdef void list_rows(const Job* job, Stage* stage, int64_t panel) noexcept nogil:
    """Lists the rarer rows of each column of a panel. Rows of no weight are in no list."""
    cdef const double* cells = stage.raw.cells + panel * stage.raw.step
    cdef int64_t first = panel * LANES, start = 0, i, rows
    cdef int lane, lanes = min(job.matrix.columns - first, LANES), length
    cdef uint64_t missing[LANES]
    cdef uint64_t counted, listed
    cdef uint16_t* entries
    cdef u64v found, bit
    for lane in range(lanes):
        stage.lengths[first + lane] = 0
    while start < stage.raw.rows:
        rows, found, bit = min(stage.raw.rows - start, 64), splat_bits(0), splat_bits(1)
        for i in range(start, start + rows):
            found |= to_bits(select(is_nan(load(cells + i * LANES)), from_bits(bit), splat(0)))
            bit += bit
        store(<double*>missing, from_bits(found))
        counted = ~<uint64_t>0 >> (64 - rows)
        if job.weights:
            for i in range(rows):
                counted ^= <uint64_t>(stage.weights[start + i] == 0) << i
        for lane in range(lanes):
            listed = counted & (missing[lane] if lists_missing(job, first + lane) else ~missing[lane])
            entries, length = stage.lists + (first + lane) * job.block_rows, stage.lengths[first + lane]
            while listed:
                entries[length] = (start + lowest_bit(listed)) * LANES
                length, listed = length + 1, listed & (listed - 1)
            stage.lengths[first + lane] = length
        start += 64


cdef inline void sum_listed(const Stage* stage, int64_t j, int64_t i, int vectors,
                            bint weighted) noexcept nogil:
    cdef int64_t columns = stage.raw.columns, step = stage.raw.step, room
    cdef const double* cells = stage.raw.cells + i // LANES * step
    cdef const uint16_t* entries = stage.lists + j * stage.job.block_rows
    cdef f64v sums[ALL_PLANES][4]
    cdef f64v z, w, zero = splat(0)
    cdef mask present
    cdef double* cell
    cdef int entry, v, plane, planes = ALL_PLANES if weighted else WEIGHTS
    for plane in range(FIRST_POWERS, planes):
        for v in range(vectors):
            sums[plane][v] = zero
    for entry in range(stage.lengths[j]):
        for v in range(vectors):
            z = load(cells + v * step + entries[entry])
            present = equal(z, z)
            z = select(present, z, zero)
            sums[COUNTS][v] += select(present, splat(1), zero)
            if weighted:
                w = select(present, splat(stage.weights[entries[entry] // LANES]), zero)
                sums[WEIGHTS][v] += w
                sums[SQUARED_WEIGHTS][v] = mul_add(w, w, sums[SQUARED_WEIGHTS][v])
            w = w * z if weighted else z
            sums[FIRST_POWERS][v] += w
            sums[SECOND_POWERS][v] = mul_add(w, z, sums[SECOND_POWERS][v])
    for plane in range(FIRST_POWERS, planes):
        for v in range(vectors):
            cell = stage.sums + (plane * columns + j) * columns + i + v * LANES
            room = LANES if v < vectors - 1 else columns - i - v * LANES
            store_first(cell, load_first(cell, room) + sums[plane][v], room)


cdef void sum_lists(const Stage* stage, int64_t first_list, int64_t stop_list, int64_t first_column,
                    int64_t stop_column) noexcept nogil:
    cdef int64_t i = first_column, j, left
    cdef int vectors
    while i < stop_column:
        left = ceil_div(stop_column - i, LANES)
        vectors = 1 if left == 1 or stage.job.weights else 4 if left >= 4 and VECTOR_REGISTERS == 32 else 2
        for j in range(first_list, stop_list):
            if stage.lengths[j] == 0:
                continue
            if stage.job.weights:
                sum_listed(stage, j, i, 1, True)
            elif vectors == 1:
                sum_listed(stage, j, i, 1, False)
            elif vectors == 2:
                sum_listed(stage, j, i, 2, False)
            else:
                sum_listed(stage, j, i, 4, False)
        i += vectors * LANES


cdef bint sums_beside(const Job* job, int64_t i, int64_t j, Sums* sums) noexcept nogil:
    """Column i's sums over the rows where column j is present. False if they cancel too much to trust."""
    cdef int64_t size = job.matrix.columns * job.matrix.columns
    cdef const double* listed = job.sums + j * job.matrix.columns + i
    cdef const Sums* whole = &job.totals[i]
    sums[0] = whole[0]
    sums.count, sums.s1 = listed[COUNTS * size], listed[FIRST_POWERS * size]
    sums.s2 = listed[SECOND_POWERS * size]
    sums.weight = listed[WEIGHTS * size] if job.weights else sums.count
    sums.squares = listed[SQUARED_WEIGHTS * size] if job.weights else sums.count
    cdef double largest = sums.s2
    if lists_missing(job, j):
        sums.count, sums.weight = whole.count - sums.count, whole.weight - sums.weight
        sums.squares = whole.squares - sums.squares
        sums.s1, sums.s2, largest = whole.s1 - sums.s1, whole.s2 - sums.s2, whole.s2
    sums.pairs = 0.5 * (sums.weight * sums.weight - sums.squares)
    if sums.count == 0:
        return True
    if job.weights and not (MOST_CANCELLATION * sums.weight > whole.weight or not lists_missing(job, j)):
        return False
    if job.weights and not (MOST_CANCELLATION * sums.pairs > sums.squares > 2.0 ** -200 and (
            MOST_CANCELLATION * sums.squares > whole.squares or not lists_missing(job, j))):
        return False
    # A tiny sum of squares may have underflowed in a scale that an omitted value set.
    return (MOST_CANCELLATION * (sums.s2 - sums.s1 / sums.weight * sums.s1) >= largest
            and (2.0 ** -500 < largest < INFINITY or whole.s2 == 0))


cdef void summarise_from_sums(const Job* job, int64_t i, int64_t j, Pair* pair) noexcept nogil:
    cdef Sums x, y
    cdef bint trusted = sums_beside(job, i, j, &x) & sums_beside(job, j, i, &y)
    # One unweighted row has no spread to read, though a later merge needs its values exactly.
    if trusted or (x.count == 1 and not job.weights and not job.pair_summaries and job.reading.ddof >= 1):
        centre_sums(&x, &job.frames[i], job.weight_unit, &pair.x)
        centre_sums(&y, &job.frames[j], job.weight_unit, &pair.y)
        pair.comoment = centre_products(job.sums[i * job.matrix.columns + j], &x, &y)
        if not trusted:
            pair.x.m2 = pair.y.m2 = 0
    else:
        memset(pair, 0, sizeof(Pair))
        summarise_two_series(job.matrix, i, j, job.weights, 0, job.matrix.rows, True, pair)


cdef void deliver_pair(const Job* job, int64_t i, int64_t j, const Pair* pair) noexcept nogil:
    cdef int64_t above = i * job.matrix.columns + j, below = j * job.matrix.columns + i
    if job.pair_summaries:
        job.pair_summaries[above], job.pair_summaries[below] = pair.x, pair.y
        job.out[above] = job.out[below] = pair.comoment
    else:
        job.out[above] = job.out[below] = read_pair(&pair.x, &pair.y, pair.comoment, job.reading)


cdef void finish_pairs(void* context, int64_t i, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef Pair pair = Pair(job.summaries[i], job.summaries[i], job.summaries[i].m2)
    cdef int64_t j
    deliver_pair(job, i, i, &pair)
    for j in range(i + 1, job.matrix.columns):
        summarise_from_sums(job, i, j, &pair)
        deliver_pair(job, i, j, &pair)
        if j % 16 == 0 and cancelled():
            return
