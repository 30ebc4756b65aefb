# Numbers as codes of one byte: each value its own, or bins of about equal count.

cdef enum:
    SLOT_BITS = 12

cdef struct BinJob:
    const double* values
    const double* ordered
    const int64_t* places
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


cdef int64_t find_edges(const double* ordered, int64_t rows, int64_t bins, double* edges) noexcept nogil:
    """The lowest value of each bin that is not empty, and their number."""
    cdef int64_t first = 0, size = 0, last = -1, stop, place
    while first < rows:
        stop = end_of_run(ordered, first, rows)
        place = bin_of(first, stop - first, rows, bins)
        if place != last:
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


cdef void bin_column(void* context, int64_t task, void* _) noexcept nogil:
    cdef const BinJob* job = <BinJob*>context
    cdef int64_t rows = job.rows, first = job.places[task] * rows, span = 1, i
    cdef double edges[BYTE_CODES]
    cdef int64_t size = find_edges(job.ordered + task * rows, rows, job.bins, edges)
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


def bin_columns(values, places, ordered, int64_t bins, codes):
    """Codes the rows of finite float64 `values` at some int64 places, given a sorted copy of those rows."""
    cdef BinJob job = BinJob(<double*>address(values), <double*>address(ordered), <int64_t*>address(places),
                             NULL, <uint8_t*>address(codes), NULL, values.shape[1], bins)
    cdef int64_t columns = len(places)
    with nogil:
        parallel_for(bin_column, &job, columns, 0)


cdef void label_column(void* context, int64_t column, void* _) noexcept nogil:
    cdef const BinJob* job = <BinJob*>context
    cdef const double* values = job.values + column * job.rows
    cdef uint8_t* codes = job.codes + column * job.rows
    cdef double labels[BYTE_CODES]
    cdef int16_t slots[1 << SLOT_BITS]
    cdef int64_t size = 0, i
    cdef uint64_t slot
    cdef double value
    memset(slots, -1, sizeof(slots))
    job.binned[column] = True
    for i in range(job.rows):
        value = values[i] + 0.0  # which turns -0.0 into 0.0
        memcpy(&slot, &value, 8)
        slot = (slot ^ slot >> 32) * 0x9E3779B97F4A7C15ULL >> (64 - <int>SLOT_BITS)
        while slots[slot] >= 0 and labels[slots[slot]] != value:
            slot = (slot + 1) % (1 << SLOT_BITS)
        if slots[slot] < 0:
            if size == job.most_labels[column]:
                return
            slots[slot], labels[size] = size, value
            size += 1
        codes[i] = slots[slot]
    job.binned[column] = False


def label_columns(values, most_labels, codes, too_many):
    """Gives each value its own code, in the rows that have no more than their int64 `most_labels` <= 256."""
    cdef BinJob job = BinJob(<double*>address(values), NULL, NULL, <int64_t*>address(most_labels),
                             <uint8_t*>address(codes), <uint8_t*>address(too_many), values.shape[1], 0)
    cdef int64_t columns = len(values)
    with nogil:
        parallel_for(label_column, &job, columns, 0)
