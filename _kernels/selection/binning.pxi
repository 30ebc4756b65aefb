# Numbers as codes of one byte: each value its own, or bins of about equal count.

cdef enum:
    SLOT_BITS = 12
    POLL_ROWS = 1 << 16

cdef struct BinJob:
    const double* values
    const int64_t* places
    const int64_t* most_labels
    uint8_t* codes
    uint8_t* binned
    int64_t rows, bins


cdef void bin_column(void* context, int64_t task, void* _) noexcept nogil:
    """Numbers the bins that are not empty, in their order."""
    cdef const BinJob* job = <BinJob*>context
    cdef int64_t rows = job.rows, bins = job.bins, first = 0, i
    cdef const double* ranks = job.values + task * rows
    cdef uint8_t* codes = job.codes + job.places[task] * rows
    cdef uint8_t numbers[BYTE_CODES]
    cdef uint8_t filled = 0
    memset(numbers, 0, sizeof(numbers))
    while first < rows:
        for i in range(first, min(first + POLL_ROWS, rows)):
            codes[i] = bin_of(2 * ranks[i] - 1, rows, bins)
        for i in range(first, min(first + POLL_ROWS, rows)):
            numbers[codes[i]] = 1
        first += POLL_ROWS
        if first < rows and cancelled():
            return
    for i in range(bins):
        numbers[i], filled = filled, filled + numbers[i]
    for i in range(rows if filled < bins else 0):
        codes[i] = numbers[codes[i]]


def bin_columns(ranks, places, int64_t bins, codes):
    """Fills the rows of `codes` at some int64 places, each from a row of average ranks."""
    cdef BinJob job = BinJob(<double*>address(ranks), <int64_t*>address(places), NULL,
                             <uint8_t*>address(codes), NULL, ranks.shape[1], bins)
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
    cdef BinJob job = BinJob(<double*>address(values), NULL, <int64_t*>address(most_labels),
                             <uint8_t*>address(codes), <uint8_t*>address(too_many), values.shape[1], 0)
    cdef int64_t columns = len(values)
    with nogil:
        parallel_for(label_column, &job, columns, 0)
