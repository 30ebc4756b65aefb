# Search down the tree, nearest box first.

cdef struct Walk:
    Tree tree
    Metric metric
    const double* point
    Best best
    int64_t visits, points  # of nodes and leaves, and in those leaves
    int64_t most_points     # a trial walk stops here

cdef struct Walks:
    Search* search
    int64_t task_queries
    uint16_t* regions  # each query's place in the tree, coarsely
    int64_t* order     # the queries by region, or NULL


cdef inline void gaps_to_boxes(Metric metric, const Node* node, const double* point, int64_t columns,
                               f64v* gaps) noexcept nogil:
    """Just under the sum to each box, with the part's number in the lowest bits. Infinite for no part."""
    cdef const double* box = boxes_of(node)
    cdef f64v gap, number
    cdef int64_t j
    cdef int v
    for v in range(<int>FAN // LANES):
        gaps[v] = splat(0)
    for j in range(columns):
        for v in range(<int>FAN // LANES):
            gap = maximum(load(box + 2 * j * FAN + v * LANES) - point[j],
                          point[j] - load(box + (2 * j + 1) * FAN + v * LANES))
            gaps[v] += terms(metric, maximum(gap, splat(0)))
    for v in range(<int>FAN // LANES):
        number = lane_numbers() + <double>(v * LANES)
        gap = minimum(gaps[v] * (1 - 2.0 ** -40), splat(DBL_MAX))
        gap = from_bits(to_bits(gap) >> 3 << 3 | to_bits(number + 2.0 ** 52) & 7)
        gaps[v] = select(less(number, splat(node.parts)), gap, splat(INFINITY))


cdef inline int take_nearest(f64v* gaps, double limit) noexcept nogil:
    """Strikes out the nearest part and returns it; -1 if none is left within the limit."""
    cdef f64v least = gaps[0]
    cdef uint64_t pattern
    cdef int v
    for v in range(1, <int>FAN // LANES):
        least = minimum(least, gaps[v])
    cdef double gap = min_lanes(least)
    for v in range(<int>FAN // LANES):
        gaps[v] = select(equal(gaps[v], splat(gap)), splat(INFINITY), gaps[v])
    memcpy(&pattern, &gap, 8)
    cdef int part = pattern & 7
    pattern -= part
    memcpy(&gap, &pattern, 8)
    return part if gap <= min(limit, DBL_MAX) else -1


cdef inline void search_leaf(Metric metric, int64_t columns, Walk* walk, int64_t start,
                             int64_t count) noexcept nogil:
    # Aligned vectors, each within one cache line.
    cdef int64_t before = start & (LANES - 1)
    cdef const double* values = walk.tree.values + start - before
    cdef const double* point = walk.point
    cdef int64_t step = walk.tree.step, i = 0
    cdef f64v sums, limit = splat(walk.best.limit)
    cdef unsigned chosen, inside = ~0U << before
    if not reserve(&walk.best, count):
        return
    cdef Best best = walk.best
    while i < before + count:
        sums = run_sums(metric, point, values + i, step, columns)
        chosen = bits(less_equal(sums, limit) & first_lanes(before + count - i)) & inside
        inside = ~0U
        if columns <= 4 or chosen:
            best.count = keep_lanes(&best, best.count, sums, load(values + columns * step + i), chosen)
        i += LANES
    walk.best.count, walk.points = best.count, walk.points + count
    if best.count >= best.cut_at:
        cut(&walk.best)


cdef inline void search_node(Metric metric, int64_t columns, Walk* walk, const Node* node) noexcept nogil:
    cdef f64v gaps[FAN]
    cdef int part
    cdef int64_t count
    gaps_to_boxes(metric, node, walk.point, columns, gaps)
    while True:
        part = take_nearest(gaps, walk.best.limit)
        if part < 0 or walk.points > walk.most_points:
            return
        walk.visits += 1
        if node.children[part]:
            descend(walk, node.children[part])
        else:
            count = node.counts[part]
            if node.uniform >> part & 1 and walk.best.k:
                count = min(count, walk.best.k)
            search_leaf(metric, columns, walk, node.starts[part], count)


cdef void descend(Walk* walk, const Node* node) noexcept nogil:
    if walk.metric == MANHATTAN:
        search_node(MANHATTAN, walk.tree.columns, walk, node)
    elif walk.tree.columns == 2:
        search_node(EUCLIDEAN, 2, walk, node)
    elif walk.tree.columns == 3:
        search_node(EUCLIDEAN, 3, walk, node)
    else:
        search_node(EUCLIDEAN, walk.tree.columns, walk, node)


cdef inline Walk new_walk(const Search* search) noexcept nogil:
    return Walk(search.index.tree, search.index.space.metric, NULL, new_best(search), 0, 0, INT64_MAX)


cdef inline void walk_for(const Search* search, Walk* walk, int64_t query, double* spare) noexcept nogil:
    walk.point = load_points(&search.index.space, search.queries, query, 1, spare)
    restart(&walk.best, search.first_limit)
    descend(walk, walk.tree.root)


cdef void walk_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Walks* walks = <Walks*>context
    cdef Search* search = walks.search
    cdef Walk walk = new_walk(search)
    cdef int64_t stop = min((task + 1) * walks.task_queries, search.queries.rows), i, query, ahead
    for i in range(task * walks.task_queries, stop):
        query = walks.order[i] if walks.order else i
        if walks.order and i + 2 < stop:
            ahead = walks.order[i + 2]
            prefetch_row(search.queries, ahead)
            if search.k:
                prefetch(search.distances + ahead * search.k)
                prefetch(search.distances + (ahead + 1) * search.k - 1)
                prefetch(search.rows + ahead * search.k)
                prefetch(search.rows + (ahead + 1) * search.k - 1)
        walk_for(search, &walk, query, <double*>scratch)
        answer(search, query, &walk.best, <double*>scratch)
        if walk.points > 1 << 16:
            walk.points = 0
            if cancelled():
                break
    release(search, &walk.best)


cdef inline int64_t region_size(int64_t rows) noexcept nogil:
    return max(ceil_div(rows, 1 << 16), 256)


cdef void locate_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Walks* walks = <Walks*>context
    cdef const Index* index = walks.search.index
    cdef int64_t size = region_size(index.rows.rows), query
    cdef const Node* node
    cdef const double* point
    cdef f64v gaps[FAN]
    cdef int part
    for query in range(task << 10, min((task + 1) << 10, walks.search.queries.rows)):
        point = load_points(&index.space, walks.search.queries, query, 1, <double*>scratch)
        node = index.tree.root
        while True:
            gaps_to_boxes(EUCLIDEAN, node, point, index.space.columns, gaps)
            part = take_nearest(gaps, INFINITY)
            if node.children[part] == NULL or node.counts[part] <= 4 * size:
                break
            node = node.children[part]
        walks.regions[query] = node.starts[part] // size


cdef int order_queries(Walks* walks) except -1 nogil:
    """Queries that follow each other in the tree find its leaves in the cache."""
    cdef int64_t queries = walks.search.queries.rows, rows = walks.search.index.rows.rows, total = 0, i
    cdef int64_t regions = ceil_div(rows, region_size(rows))
    walks.order = <int64_t*>checked(allocate_aligned(10 * queries + 8 * regions))
    cdef int64_t* starts = walks.order + queries
    walks.regions = <uint16_t*>(starts + regions)
    parallel_for(locate_task, walks, ceil_div(queries, 1 << 10), 8 * walks.search.index.space.columns)
    memset(starts, 0, 8 * regions)
    for i in range(queries):
        starts[walks.regions[i]] += 1
    for i in range(regions):
        starts[i], total = total, total + starts[i]
    for i in range(queries):
        walks.order[starts[walks.regions[i]]] = i
        starts[walks.regions[i]] += 1
    return 0


cdef int search_tree(Search* search, double query_cost) except -1 nogil:
    cdef int64_t queries = search.queries.rows, columns = search.index.space.columns
    cdef Walks walks = Walks(search, max(<int64_t>(THREAD_CYCLES / query_cost) + 1,
                                         min(queries // (16 * thread_count()), 1024)), NULL, NULL)
    try:
        if queries >= 256 and search.index.rows.rows * (columns + 1) > 1 << 16:
            order_queries(&walks)
        parallel_for(walk_task, &walks, ceil_div(queries, walks.task_queries), 32 * columns)
    finally:
        free(walks.order)
    return 0
