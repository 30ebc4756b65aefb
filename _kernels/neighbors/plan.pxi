# The choice of method, by estimated cycles on one core. It changes the time, and never the answer.

cdef enum:
    THREAD_CYCLES = 100000  # the least work that pays for waking a thread
    MOST_TREE_COLUMNS = 32
    TRIAL_QUERIES = 8
    TRIAL_CYCLES = 20000
    FEWEST_PILOTED = 1 << 14  # rows


cdef inline bint bytes_apply(const Index* index) noexcept nogil:
    return index.space.metric == EUCLIDEAN and index.space.columns <= MOST_CODED_COLUMNS and has_byte_dot()


cdef double scan_cost(const Index* index, Method method, double queries, int64_t k) noexcept nogil:
    """For each of so many queries, once the rows are coded."""
    cdef double rows = index.rows.rows, columns = index.space.columns, vectors = rows / LANES32
    cdef double fetching = 100 + columns * (12 if index.rows.by_columns else 1)
    cdef double listing = 1500 + k * (fetching + 40 * log2(1 + rows / (k + 1)))
    if method == DIRECT and turning_pays(queries, index.space.columns):
        return (400 + 27 * k + (80 + 25 * k) * log2(1 + rows / (k + 1))
                + rows * ((15 + 2.4 * columns) / LANES + 2 * columns / queries))
    if method == DIRECT:
        return 300 + rows * (14 + 4 * columns / LANES) + (150 + 65 * k) * log2(1 + rows / (k + 1))
    if method == BYTE_FILTER:
        return listing + vectors * (2.5 + columns * (0.135 if LANES32 == 16 else 0.27)) * (1 + 1.5 / queries)
    return listing + vectors * (2 + 0.55 * columns) * max(1.0, TILE_ROWS / queries)


cdef double coding_cost(const Index* index, Method method) noexcept nogil:
    cdef double columns = index.space.columns
    if method == SINGLE_FILTER and columns <= 1024 // LANES32:
        return index.rows.rows * (3 + 2 * columns)
    return 0 if method == BYTE_FILTER and index.panels else index.rows.rows * (50 + 12 * columns / LANES)


cdef double filter_cost(const Index* index, Method method, double queries, int64_t k,
                        bint opening) noexcept nogil:
    if method == BYTE_FILTER and not bytes_apply(index):
        return INFINITY
    # An index that is being opened can keep bytes. Other codes are made anew for each block of queries.
    cdef bint kept = method == BYTE_FILTER and opening
    cdef double sharing = queries if kept else min(queries, <double>BLOCK_QUERIES)
    return scan_cost(index, method, queries, k) + coding_cost(index, method) / sharing


cdef Method best_scan(const Index* index, double queries, int64_t k, bint opening,
                      double* cost) noexcept nogil:
    cdef double by_bytes = filter_cost(index, BYTE_FILTER, queries, k, opening)
    cdef double direct = scan_cost(index, DIRECT, queries, k)
    cost[0] = min(by_bytes, filter_cost(index, SINGLE_FILTER, queries, k, opening))
    cdef Method method = BYTE_FILTER if by_bytes == cost[0] else SINGLE_FILTER
    if direct <= cost[0] or index.space.columns > MOST_CODED_COLUMNS or (
            queries < FEWEST_FILTERED and not index.panels):
        method, cost[0] = DIRECT, direct
    return method


cdef double trial_tree_cost(Search* search, double enough) noexcept nogil:
    """Walks for a few of the queries, each until it has cost twice `enough`."""
    cdef int64_t trials = min(search.queries.rows, <int64_t>TRIAL_QUERIES), i
    cdef double columns = search.index.space.columns, per_point = (2 + 1.3 * columns) / LANES, cost = 0
    cdef double spare[MOST_TREE_COLUMNS]
    cdef Walk walk = new_walk(search)
    walk.most_points = <int64_t>min(2 * enough / per_point, 2.0 ** 24)
    for i in range(trials):
        walk.visits = walk.points = 0
        walk_for(search, &walk, (2 * i + 1) * search.queries.rows // (2 * trials), spare)
        cost += 300 + walk.visits * (70 + 3 * columns) + walk.points * per_point
        cost += 60 * search.k * (1 + log2(1 + walk.points / (search.k + 1.0)))
    release(search, &walk.best)
    return cost / trials


cdef Search new_search(const Index* index, const Matrix* queries, int64_t k) noexcept nogil:
    return Search(index, queries, k, INFINITY, INFINITY, NULL, NULL, NULL, NULL, False, False)


cdef double piloted_tree_cost(Index* index, Search* trial, double enough) except -1 nogil:
    """Extrapolated from trees of a 64th and a 16th of the rows."""
    cdef double costs[2]
    cdef int i
    for i in range(2):
        build_tree(index, 64 >> 2 * i)
        costs[i] = trial_tree_cost(trial, enough)
        free_tree(&index.tree)
    return costs[1] * max(costs[1] / costs[0], 1.0) ** 1.7


cdef bint tree_may_pay(Index* index, Search* trial, double queries, int64_t k,
                       double scanning) except -1 nogil:
    cdef double rows = index.rows.rows, columns = index.space.columns, prunable, walking
    cdef double building = TRIAL_CYCLES + rows * (20 + (columns + 2) * 5 / LANES * log2(2 + rows / 32))
    # While one thread builds a small tree, the others wait.
    building *= 1.4 * (min(thread_count(), 4) if rows <= SHARED_SPLIT else 1)
    # In many columns a tree lists as many rows as a scan, and so saves nothing of what grows with k.
    k = k if columns < 8 else 1
    best_scan(index, queries, k, True, &prunable)
    cdef double shortest_walk = 500 + 150 * k + 20 * k * columns
    cdef double stakes = queries * (prunable - shortest_walk) / building
    if columns >= 7 and rows >= FEWEST_PILOTED and 1.2 < stakes < 25:
        walking = piloted_tree_cost(index, trial, scanning)
        # The estimate may be twice too high, which is worth finding out if the build costs little beside it.
        return queries * max(scanning - walking, (scanning - walking / 2) / 2) > building
    # The more columns, the likelier it is that the tree prunes little, and the less is staked on it.
    return queries >= FEWEST_FILTERED and stakes > max(1.2, columns * columns / 48)


cdef int open_index(Index* index, const Matrix* rows, Metric metric, bint unit_length, double queries,
                    int64_t k, Method method) except -1 nogil:
    memset(index, 0, sizeof(Index))
    index.rows, index.method = rows, method
    open_space(&index.space, rows, metric, unit_length)
    cdef double columns = rows.columns, batch_cost
    cdef Search trial = new_search(index, rows, min(k + 1, rows.rows))
    cdef Method scan = best_scan(index, queries, k, True, &batch_cost)
    if columns <= MOST_TREE_COLUMNS and (method == TREE or (
            method == AUTOMATIC and tree_may_pay(index, &trial, queries, k, batch_cost))):
        build_tree(index, 1)
        index.tree_cost, index.tried_k = trial_tree_cost(&trial, 2 * batch_cost), k
        if method == AUTOMATIC and index.tree_cost > 2 * batch_cost:
            free_tree(&index.tree)
    # One block of queries does better to code the rows on its way, in the cache.
    if bytes_apply(index) and queries > BLOCK_QUERIES and (method == BYTE_FILTER or (
            method == AUTOMATIC and scan == BYTE_FILTER
            and not (index.tree.root and index.tree_cost < batch_cost))):
        pack_index(index)
    return 0


cdef void close_index(Index* index) noexcept nogil:
    free_tree(&index.tree)
    free(index.panels)
    index.panels = NULL
    close_space(&index.space)


cdef int run_search(Search* search) except -1 nogil:
    cdef const Index* index = search.index
    cdef int64_t queries = search.queries.rows
    cdef double cost, tree_cost = index.tree_cost
    tree_cost += max(search.k - index.tried_k, 0) * (60 + 25.0 * index.space.columns)
    if queries == 0:
        return 0
    cdef Method method = best_scan(index, queries, search.k, False, &cost)
    if index.tree.root and queries >= 8 * TRIAL_QUERIES:
        tree_cost = trial_tree_cost(search, cost)
    if index.tree.root and (index.method == TREE or tree_cost < cost):
        search_tree(search, tree_cost)
    else:
        if index.method > TREE and index.space.columns <= MOST_CODED_COLUMNS:
            method = SINGLE_FILTER if index.method == BYTE_FILTER and not bytes_apply(index) else index.method
        scan_rows(search, method, cost)
    if search.failed:
        checked(NULL)
    return 0


cdef int find_nearest(const Index* index, const Matrix* queries, int64_t k, double* distances,
                      int64_t* rows) except -1 nogil:
    cdef Search search = new_search(index, queries, k)
    search.distances, search.rows = distances, rows
    return run_search(&search)
