# Search by looking at every row: through filters of rising precision, or directly.

cdef enum:
    FEWEST_FILTERED = 4   # queries that pay for coding the rows
    BLOCK_QUERIES = 240
    BLOCK_BYTES = 3 << 20
    FEWEST_TURNED = 8     # queries that pay for laying the rows out by column
    DIRECT_VALUES = 2048

cdef struct Scan:
    Search* search
    Method method
    int64_t block_queries, shards, shard_rows


cdef inline int64_t task_panels(int64_t columns) noexcept nogil:
    return ceil_div(1 << 18, PANEL_ROWS * (columns + 32))


cdef void pack_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Index* index = <Index*>context
    cdef int64_t columns = index.space.columns, rows = index.rows.rows, p
    for p in range(task * task_panels(columns),
                   min((task + 1) * task_panels(columns), ceil_div(rows, PANEL_ROWS))):
        pack_rows(&index.space, BYTES, index.rows, p * PANEL_ROWS,
                  min(rows - p * PANEL_ROWS, <int64_t>PANEL_ROWS),
                  index.panels + p * panel_bytes(BYTES, columns), scratch)


cdef int pack_index(Index* index) except -1 nogil:
    cdef int64_t columns = index.space.columns, count = ceil_div(index.rows.rows, PANEL_ROWS)
    index.panels = <char*>checked(allocate_aligned(count * panel_bytes(BYTES, columns)))
    return parallel_for(pack_task, index, ceil_div(count, task_panels(columns)), packing_bytes(columns))


cdef inline double offer_rows(Metric metric, const double* point, const double* points, int64_t first,
                              int64_t count, int64_t columns, Best* best) noexcept nogil:
    cdef double total, all_sums = 0
    cdef int64_t i
    for i in range(count):
        total = (run_sum(metric, point, points + i * columns, columns) if columns <= LONGEST_RUN
                 else deciding_sum(metric, point, points + i * columns, columns))
        all_sums += total
        offer(best, total, first + i)
    return all_sums


cdef inline double offer_columns(Metric metric, const double* point, const double* values, int64_t first,
                                 int64_t count, int64_t columns, Best* best) noexcept nogil:
    """`offer_rows` for rows that `turn_rows` has laid out."""
    cdef f64v sums, all_sums = splat(0)
    cdef int64_t i = 0
    while i < count and reserve(best, LANES):
        sums = run_sums(metric, point, values + i * columns, LANES, columns)
        all_sums += sums
        best.count = keep_lanes(best, best.count, sums, lane_numbers() + <double>(first + i),
                                bits(less_equal(sums, splat(best.limit)) & first_lanes(count - i)))
        if best.count - MOST_RANKED >= best.cut_at:
            cut(best)
        i += LANES
    return sum_lanes(all_sums)


cdef void turn_rows(const double* points, int64_t count, int64_t columns, double* values) noexcept nogil:
    """Lays each LANES rows out by column. The last row fills what is left."""
    cdef int64_t i, j
    for i in range(round_up(count, LANES)):
        for j in range(columns):
            values[(i // LANES * columns + j) * LANES + i % LANES] = points[min(i, count - 1) * columns + j]


cdef inline bint turning_pays(double queries, int64_t columns) noexcept nogil:
    return queries >= FEWEST_TURNED and columns <= LONGEST_RUN


cdef void scan_directly(void* context, int64_t _, void* scratch) noexcept nogil:
    cdef Shard* shard = <Shard*>context
    cdef Search* search = shard.search
    cdef const Space* space = &search.index.space
    cdef int64_t columns = space.columns, height = ceil_div(DIRECT_VALUES, columns), work = 0
    cdef int64_t place = 0, row, count, q
    cdef const double* points
    cdef const double* point
    cdef Best* best
    cdef double all_sums = 0
    cdef bint turned = turning_pays(shard.pending_count, columns) and not shard.members
    cdef double* values = <double*>scratch + round_up(DIRECT_VALUES + 2 * columns, LANES)
    while place < shard.rows:
        row, count = row_of(shard, place), 1 if shard.members else min(height, shard.rows - place)
        points = load_points(space, search.index.rows, row, count, <double*>scratch + columns)
        if turned:
            turn_rows(points, count, columns, values)
        for q in range(shard.pending_count):
            point = load_points(space, search.queries, shard.first_query + shard.pending[q], 1,
                                <double*>scratch)
            best = shard.bests + shard.pending[q]
            if turned:
                all_sums += (offer_columns(MANHATTAN, point, values, row, count, columns, best)
                             if space.metric == MANHATTAN
                             else offer_columns(EUCLIDEAN, point, values, row, count, columns, best))
            elif space.metric == MANHATTAN:
                all_sums += offer_rows(MANHATTAN, point, points, row, count, columns, best)
            else:
                all_sums += offer_rows(EUCLIDEAN, point, points, row, count, columns, best)
        place, work = place + count, work + shard.pending_count * count * columns
        if work > 1 << 20:
            work = 0
            if cancelled():
                return
    if not all_sums <= DBL_MAX:
        search.saw_infinite = True


cdef void scan_shard(void* context, int64_t number, void* _) noexcept nogil:
    cdef Shard* shard = <Shard*>context + number
    cdef int64_t columns = shard.search.index.space.columns
    cdef bint forced = shard.search.index.method != AUTOMATIC
    cdef bint is_first = not shard.members
    cdef Filter layout
    while shard.pending_count and <int>shard.precision <= <int>DOUBLES and (
            shard.precision == BYTES or shard.pending_count >= FEWEST_FILTERED or forced):
        nested_for(run_filter, shard, 1, lay_out(&layout, shard, NULL))
        if is_first and shard.pending_count >= SMALLEST_CROWD:
            nested_for(search_crowds, shard, 1, crowd_bytes(shard))
        shard.precision, is_first = <Precision>(<int>shard.precision + 1), False
    if shard.pending_count:
        nested_for(scan_directly, shard, 1,
                   (2 * (DIRECT_VALUES + columns) + (LANES + 1) * (LONGEST_RUN + 1)) * 8)


cdef void scan_block(void* context, int64_t number, void* _) noexcept nogil:
    cdef const Scan* scan = <Scan*>context
    cdef Search* search = scan.search
    cdef int64_t first = number * scan.block_queries, rows = search.index.rows.rows, s, q, i
    cdef int64_t count = min(scan.block_queries, search.queries.rows - first), slots = scan.shards * count
    cdef Shard* shards = <Shard*>malloc(scan.shards * sizeof(Shard) + slots * (sizeof(Best) + 8)
                                        + 32 * search.index.space.columns)
    if shards == NULL:
        search.failed = True
        return
    cdef Best* bests = <Best*>(shards + scan.shards)
    cdef int64_t* pending = <int64_t*>(bests + slots)
    cdef Best* other
    for i in range(slots):
        bests[i], pending[i] = new_best(search), i % count
    for s in range(scan.shards):
        shards[s] = Shard(search, first, s * scan.shard_rows,
                          min(scan.shard_rows, rows - s * scan.shard_rows), bests + s * count,
                          pending + s * count, count, <Precision>(<int>scan.method - <int>BYTE_FILTER),
                          &search.index.space, NULL)
    nested_for(scan_shard, shards, scan.shards, 0)
    for q in range(0 if cancelled() else count):
        for s in range(1, scan.shards):
            other = bests + s * count + q
            for i in range(other.count):
                offer(bests + q, other.sums[i], other.rows[i])
        answer(search, first + q, bests + q, <double*>(pending + slots))
    for i in range(slots):
        release(search, bests + i)
    free(shards)


cdef int scan_rows(Search* search, Method method, double query_cost) except -1 nogil:
    """Threads take blocks of queries or, if there are too few of those, shards of the rows."""
    cdef int64_t queries = search.queries.rows, rows = search.index.rows.rows
    cdef int64_t threads = <int64_t>min(<double>thread_count(), 1 + queries * query_cost / THREAD_CYCLES)
    cdef int64_t query_bytes = 12 * list_capacity(search.k) + 2 * search.index.space.columns
    cdef int64_t most = min(max(<int64_t>BLOCK_BYTES // query_bytes, 24), <int64_t>BLOCK_QUERIES), blocks = 1
    cdef Scan scan = Scan(search, method, queries, ceil_div(rows, 1 << 30), 0)
    most = min(most, ceil_div(4 * BLOCK_BYTES, query_bytes))
    if queries <= min(most, 48 * threads) and rows >= 64 * threads * (search.k + 32):
        scan.shards = max(scan.shards, threads)
    else:
        scan.block_queries = ceil_div(queries, round_up(ceil_div(queries, most), threads))
        if scan.block_queries > TILE_ROWS:
            scan.block_queries = round_up(scan.block_queries, TILE_ROWS)
        blocks = ceil_div(queries, scan.block_queries)
    scan.shard_rows = round_up(ceil_div(rows, scan.shards), PANEL_ROWS)
    scan.shards = ceil_div(rows, scan.shard_rows)
    return parallel_for(scan_block, &scan, blocks, 0)
