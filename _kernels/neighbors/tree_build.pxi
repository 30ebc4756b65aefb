# A k-d tree whose binary splits are gathered into nodes of eight boxes, which one vector tests at once.

cdef enum:
    SHARED_SPLIT = 1 << 15  # points from which the threads share one split, a column each

cdef struct Split:
    const Tree* tree
    int64_t start, count
    uint8_t* goes_left  # the bits of each vector's lanes

cdef struct Place:
    Node* node
    int part

cdef struct Build:
    const Index* index
    Tree* tree
    int64_t rows, spacing  # of the rows that are taken
    uint8_t* goes_left  # a byte for each point, so that ranges share nothing
    Place* subtrees     # left for the threads
    int64_t subtree_count, largest_subtree
    bint failed


cdef inline double* boxes_of(const Node* node) noexcept nogil:
    return <double*>(<char*>node + round_up(sizeof(Node), 64))


cdef void load_task(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Build* build = <Build*>context
    cdef Tree tree = build.tree[0]
    cdef int64_t row = task << 14, stop = min(row + (1 << 14), build.rows), count, i, j
    cdef const double* points
    while row < stop:
        count = min(stop - row, 64) if build.spacing == 1 else 1
        points = load_points(&build.index.space, build.index.rows, row * build.spacing, count,
                             <double*>scratch)
        for j in range(tree.columns):
            for i in range(count):
                tree.values[j * tree.step + row + i] = points[i * tree.columns + j]
        for i in range(count):
            tree.values[tree.columns * tree.step + row + i] = row + i
        row += count


cdef inline void find_range(const double* values, int64_t count, int64_t stride, double* low,
                            double* high) noexcept nogil:
    """The range of a vector of values at every stride, and of the last."""
    cdef f64v least = load(values + max(count - LANES, 0))
    least = select(first_lanes(count), least, splat(values[0]))
    cdef f64v most = least
    cdef int64_t i = 0
    while i + LANES < count:
        least, most = minimum(load(values + i), least), maximum(load(values + i), most)
        i += stride
    low[0], high[0] = min_lanes(least), max_lanes(most)


cdef int64_t widest_column(const Tree* tree, int64_t start, int64_t count, int64_t stride) noexcept nogil:
    cdef int64_t widest = -1, j
    cdef double low, high, width = 0
    for j in range(tree.columns):
        find_range(tree.values + j * tree.step + start, count, stride, &low, &high)
        widest, width = (j if high - low > width else widest), max(width, high - low)
    return widest


cdef inline double rough_median(const double* values, int64_t count) noexcept nogil:
    cdef double sample[243]
    cdef int64_t size = 27 if count < 2048 else 243, gap = count // size, i
    cdef uint32_t jitter = <uint32_t>count
    for i in range(size):
        jitter = jitter * 1664525U + 1013904223U
        sample[i] = values[(i * count) // size + (<uint64_t>jitter * <uint64_t>gap >> 32)]
    while size > 1:
        size //= 3
        for i in range(size):
            sample[i] = median_of_three(sample[i], sample[size + i], sample[2 * size + i])
    return sample[0]


cdef inline int64_t mark_up_to(const double* values, int64_t count, double bound,
                               uint8_t* marks) noexcept nogil:
    cdef int64_t total = 0, v
    cdef unsigned chosen
    for v in range(count // LANES):
        chosen = bits(less_equal(load(values + v * LANES), splat(bound)))
        marks[v], total = chosen, total + count_bits(chosen)
    v = count // LANES
    chosen = bits(less_equal(load_first(values + v * LANES, count % LANES), splat(bound))
                  & first_lanes(count % LANES))
    marks[v] = chosen
    return total + count_bits(chosen)


cdef void split_column(void* context, int64_t column, void* scratch) noexcept nogil:
    """Moves the marked values to the front. Both sides keep their order."""
    cdef Split split = (<Split*>context)[0]
    cdef double* values = split.tree.values + column * split.tree.step + split.start
    cdef double* right = <double*>scratch
    cdef int64_t left = 0, whole = split.count // LANES, v
    cdef unsigned chosen
    cdef f64v x
    for v in range(whole):
        x, chosen = load(values + v * LANES), split.goes_left[v]
        store(values + left, compress(x, chosen))
        store(right + v * LANES - left, compress(x, ~chosen & ((1 << LANES) - 1)))
        left += count_bits(chosen)
    x, chosen = load_first(values + whole * LANES, split.count % LANES), split.goes_left[whole]
    store_first(values + left, compress(x, chosen), count_bits(chosen))
    store(right + whole * LANES - left, compress(x, ~chosen & ((1 << LANES) - 1)))
    left += count_bits(chosen)
    memcpy(values + left, right, (split.count - left) * 8)


cdef int64_t split_range(const Build* build, int64_t start, int64_t count, void* scratch) noexcept nogil:
    """Splits near the median of the widest column. Returns the left side's count: 0 if all are equal."""
    cdef const Tree* tree = build.tree
    cdef Split split = Split(tree, start, count, build.goes_left + start)
    cdef int64_t column = widest_column(tree, start, count, max(count // 8 - 1, <int64_t>LANES)), below
    if column < 0:
        column = widest_column(tree, start, count, LANES)
        if column < 0:
            return 0
    cdef const double* values = tree.values + column * tree.step + start
    cdef double median = rough_median(values, count)
    cdef int64_t left = mark_up_to(values, count, median, split.goes_left)
    # The values that equal the median stay together, on the side that leaves the better balance.
    if left > count - count // 4:
        below = mark_up_to(values, count, nextafter(median, -INFINITY), split.goes_left)
        if below > count - left:
            left = below
        else:
            mark_up_to(values, count, median, split.goes_left)
    if scratch == NULL:
        nested_for(split_column, &split, tree.columns + 1, (count + LANES) * 8)
    else:
        for column in range(tree.columns + 1):
            split_column(&split, column, scratch)
    return left if left < count else 0


cdef void fit_box(const Tree* tree, Node* node, int part) noexcept nogil:
    cdef double* box = boxes_of(node) + part
    cdef const Node* child = node.children[part]
    cdef double unused
    cdef int64_t j
    for j in range(tree.columns):
        if child:
            find_range(boxes_of(child) + 2 * j * FAN, child.parts, LANES, box + 2 * j * FAN, &unused)
            find_range(boxes_of(child) + (2 * j + 1) * FAN, child.parts, LANES, &unused,
                       box + (2 * j + 1) * FAN)
        else:
            find_range(tree.values + j * tree.step + node.starts[part], node.counts[part], LANES,
                       box + 2 * j * FAN, box + (2 * j + 1) * FAN)


cdef inline bint needs_child(const Tree* tree, const Node* node, int part) noexcept nogil:
    return node.counts[part] > tree.leaf + tree.leaf // 2 and not node.uniform >> part & 1


cdef Node* grow(Build* build, int64_t start, int64_t count, void* scratch) noexcept nogil:
    """The node of a range. Without scratch this is the top of the tree, whose small parts are put off."""
    cdef const Tree* tree = build.tree
    cdef int64_t size = round_up(sizeof(Node), 64) + 16 * FAN * tree.columns, left
    cdef Node* node = <Node*>allocate_aligned(size)
    cdef int part, largest
    if node == NULL:
        build.failed = True
        return NULL
    memset(node, 0, size)
    node.parts, node.starts[0], node.counts[0] = 1, start, count
    # Uneven splits fill a node with about five times a part's limit. The top node takes what is left over.
    cdef int64_t limit = tree.leaf
    while 5 * limit < count:
        limit *= 5
    while node.parts < FAN and not (count > SHARED_SPLIT and cancelled()):
        largest = -1
        for part in range(node.parts):
            if node.counts[part] > (limit if largest < 0 else node.counts[largest]):
                largest = largest if node.uniform >> part & 1 else part
        if largest < 0:
            break
        left = split_range(build, node.starts[largest], node.counts[largest], scratch)
        if left == 0:
            node.uniform |= 1 << largest
        else:
            node.starts[node.parts] = node.starts[largest] + left
            node.counts[node.parts], node.counts[largest] = node.counts[largest] - left, left
            node.parts += 1
    if count > SHARED_SPLIT and cancelled():
        return node
    for part in range(node.parts):
        if scratch == NULL and node.counts[part] <= build.largest_subtree:
            put_off(build, node, part)
        else:
            grow_part(build, node, part, scratch)
    return node


cdef void grow_part(Build* build, Node* node, int part, void* scratch) noexcept nogil:
    if needs_child(build.tree, node, part):
        node.children[part] = grow(build, node.starts[part], node.counts[part], scratch)
    if scratch:
        fit_box(build.tree, node, part)


cdef void put_off(Build* build, Node* node, int part) noexcept nogil:
    cdef Place* longer = <Place*>realloc(build.subtrees, (build.subtree_count + 1) * sizeof(Place))
    if longer == NULL:
        build.failed = True
        return
    longer[build.subtree_count] = Place(node, part)
    build.subtrees, build.subtree_count = longer, build.subtree_count + 1


cdef void top_task(void* context, int64_t _, void* __) noexcept nogil:
    cdef Build* build = <Build*>context
    build.tree.root = grow(build, 0, build.rows, NULL)


cdef void subtree_task(void* context, int64_t number, void* scratch) noexcept nogil:
    cdef Build* build = <Build*>context
    grow_part(build, build.subtrees[number].node, build.subtrees[number].part, scratch)


cdef void fit_top_boxes(const Build* build, Node* node) noexcept nogil:
    cdef int part
    for part in range(node.parts):
        if node.counts[part] > build.largest_subtree:
            if node.children[part]:
                fit_top_boxes(build, node.children[part])
            fit_box(build.tree, node, part)


cdef void free_nodes(Node* node) noexcept nogil:
    cdef int part
    if node:
        for part in range(node.parts):
            free_nodes(node.children[part])
        free(node)


cdef void free_tree(Tree* tree) noexcept nogil:
    free_nodes(tree.root)
    free(tree.values)
    tree.root = NULL
    tree.values = NULL


cdef int build_tree(Index* index, int64_t spacing) except -1 nogil:
    """With a spacing over 1, the tree holds a sample of the rows, and serves only for trials."""
    cdef int64_t rows = index.rows.rows // spacing, columns = index.space.columns, j
    cdef Tree* tree = &index.tree
    # The padding keeps whole vectors readable, and the columns in different cache sets.
    tree.columns, tree.step = columns, (ceil_div(rows, 8) + 1 | 1) * 8
    tree.leaf = 32 if columns <= 4 else 64 if columns <= 10 else 96
    tree.values = <double*>checked(allocate_aligned((columns + 1) * tree.step * 8))
    for j in range(columns + 1):
        memset(tree.values + j * tree.step + rows, 0, (tree.step - rows) * 8)
    cdef Build build = Build(index, tree, rows, spacing, <uint8_t*>checked(allocate_aligned(rows + 1)),
                             NULL, 0, max(rows // (2 * thread_count()), <int64_t>SHARED_SPLIT), False)
    try:
        parallel_for(load_task, &build, ceil_div(rows, 1 << 14), 64 * columns * 8)
        parallel_for(top_task, &build, 1, 0)
        parallel_for(subtree_task, &build, build.subtree_count,
                     (min(build.largest_subtree, rows) + LANES) * 8)
    finally:
        free(build.goes_left)
        free(build.subtrees)
    if build.failed:
        checked(NULL)
    fit_top_boxes(&build, tree.root)
    return 0
