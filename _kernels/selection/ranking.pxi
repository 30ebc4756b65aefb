# Numbers as codes of one byte: each value its own, or bins of about equal count.

cdef struct BinJob:
    const double* values
    const double* ordered
    const int64_t* most_labels
    uint8_t* codes
    uint8_t* binned
    int64_t rows, bins


cdef inline int64_t bin_of(double below, double count, double rows, int64_t bins) noexcept nogil:
    """The bin of a value's middle rank. There is an odd number, and x and -x get mirrored ones."""
    cdef double offset = 2 * below + count - rows
    cdef int64_t distance = <int64_t>((fabs(offset) * bins + rows) / (2 * rows))
    return bins // 2 + (distance if offset > 0 else -distance)


def bins_of_levels(counts, int64_t bins, places):
    """Fills an int64 array with the bin of each of some ordered values, from their float64 counts."""
    cdef const double* count = <double*>address(counts)
    cdef int64_t* place = <int64_t*>address(places)
    cdef double below = 0, rows = counts.sum()
    cdef int64_t i
    for i in range(len(counts)):
        place[i] = bin_of(below, count[i], rows, bins)
        below += count[i]


cdef inline int64_t end_of_run(const double* ordered, int64_t first, int64_t rows) noexcept nogil:
    if first + 1 == rows or ordered[first + 1] != ordered[first]:
        return first + 1
    return upper_bound(<double*>ordered + first, <double*>ordered + rows, ordered[first]) - <double*>ordered


cdef int64_t find_edges(const double* ordered, int64_t rows, int64_t bins, int64_t most,
                        double* edges) noexcept nogil:
    """The lowest value of each code, and their number; -1 if over `most`. 0 bins give each value a code."""
    cdef int64_t first = 0, size = 0, last = -1, stop, place
    while first < rows:
        stop = end_of_run(ordered, first, rows)
        place = bin_of(first, stop - first, rows, bins) if bins else size
        if place != last:
            if size == most:
                return -1
            edges[size], last = ordered[first], place
            size += 1
        first = stop
    return size


cdef inline void search_together(const double* edges, int64_t half, const double* values, uint8_t* codes,
                                 int count) noexcept nogil:
    """Binary searches in step, so that none waits for its own last comparison."""
    cdef int64_t found[8]
    cdef int k
    for k in range(count):
        found[k] = 0
    while half:
        for k in range(count):
            found[k] += half & -<int64_t>(edges[found[k] + half] <= values[k])
        half >>= 1
    for k in range(count):
        codes[k] = found[k]


cdef void bin_column(void* context, int64_t column, void* _) noexcept nogil:
    cdef const BinJob* job = <BinJob*>context
    cdef int64_t rows = job.rows, first = column * rows, span = 1, i
    cdef double edges[BYTE_CODES]
    cdef int64_t size = find_edges(job.ordered + first, rows, 0, job.most_labels[column], edges)
    job.binned[column] = size < 0
    if size < 0:
        size = find_edges(job.ordered + first, rows, job.bins, BYTE_CODES, edges)
    while span < size:
        span *= 2
    for i in range(size, span):
        edges[i] = INFINITY
    for i in range(rows // 8):
        search_together(edges, span // 2, job.values + first + 8 * i, job.codes + first + 8 * i, 8)
        if i & 0xFFFF == 0xFFFF and cancelled():
            return
    for i in range(rows - rows % 8, rows):
        search_together(edges, span // 2, job.values + first + i, job.codes + first + i, 1)


def bin_columns(values, ordered, most_labels, int64_t bins, codes, binned):
    """Codes each row of finite float64 `values`, given its sorted copy, and says whether that took bins.

    It does if the row has more distinct values than its int64 `most_labels`, which is 256 at most.
    """
    cdef BinJob job = BinJob(<double*>address(values), <double*>address(ordered),
                             <int64_t*>address(most_labels), <uint8_t*>address(codes),
                             <uint8_t*>address(binned), values.shape[1], bins)
    cdef int64_t columns = len(values)
    with nogil:
        parallel_for(bin_column, &job, columns, 0)
