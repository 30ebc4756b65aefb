# Copies of chosen columns, in their own dtype.

cdef enum:
    TASK_BYTES = 1 << 18
    BLOCK_BYTES = 1 << 14

# Column j of `out` is column places[j] of the source, or zeros where that is -1. Steps are in bytes.
cdef struct Keeping:
    const char* source
    char* out
    const int64_t* places
    int64_t rows, columns, size, task_rows, block_rows
    int64_t source_row_step, source_column_step, row_step, column_step
    bint has_zeros


cdef inline void copy_cells(const char* source, int64_t source_step, char* out, int64_t step, int64_t count,
                            int64_t size) noexcept nogil:
    cdef int64_t i
    for i in range(count):
        memcpy(out + i * step, source + i * source_step, size)


cdef void keep_rows(void* context, int64_t task, void* _) noexcept nogil:
    cdef Keeping job = (<Keeping*>context)[0]
    cdef int64_t row = task * job.task_rows, stop = min(row + job.task_rows, job.rows), count, j
    cdef const char* source
    cdef char* out
    while row < stop:
        count = min(job.block_rows, stop - row)
        if job.column_step == job.size and job.has_zeros:
            memset(job.out + row * job.row_step, 0, count * job.row_step)
        for j in range(job.columns):
            source = job.source + row * job.source_row_step + job.places[j] * job.source_column_step
            out = job.out + row * job.row_step + j * job.column_step
            if job.places[j] < 0:
                if job.column_step != job.size:
                    memset(out, 0, count * job.size)
            elif job.source_row_step == job.row_step == job.size:
                memcpy(out, source, count * job.size)
            elif job.size == 8:
                copy_cells(source, job.source_row_step, out, job.row_step, count, 8)
            elif job.size == 4:
                copy_cells(source, job.source_row_step, out, job.row_step, count, 4)
            elif job.size == 1:
                copy_cells(source, job.source_row_step, out, job.row_step, count, 1)
            else:
                copy_cells(source, job.source_row_step, out, job.row_step, count, job.size)
        row += count


def keep_columns(source, places):
    """The columns of an array of numbers at some int64 places, with zeros for -1, in the array's order."""
    cdef bint by_columns = abs(source.strides[0]) < abs(source.strides[1])
    out = np.empty((len(source), len(places)), source.dtype, "F" if by_columns else "C")
    if out.size == 0:
        return out
    cdef Keeping job
    job.source, job.out, job.places = <char*>address(source), <char*>address(out), <int64_t*>address(places)
    (job.rows, job.columns), job.size, job.has_zeros = out.shape, out.itemsize, False
    job.source_row_step, job.source_column_step = source.strides
    job.row_step, job.column_step = out.strides
    cdef int64_t row_bytes = job.size * max(job.columns, <int64_t>source.shape[1]), j
    for j in range(job.columns):
        job.has_zeros |= job.places[j] < 0
    job.task_rows = max(TASK_BYTES // row_bytes, 1024 if by_columns else 8)
    job.block_rows = job.task_rows if by_columns else max(BLOCK_BYTES // row_bytes, 8)
    with nogil:
        parallel_for(keep_rows, &job, ceil_div(job.rows, job.task_rows), 0)
    return out


def is_finite_row(row, int64_t width):
    """Whether a row is `width` plain, finite numbers."""
    cdef double* values = <double*>checked(malloc(8 * width))
    cdef bint fits = read_plain_row(row, width, values)
    cdef int64_t i
    for i in range(width if fits else 0):
        fits &= isfinite(values[i]) != 0
    free(values)
    return fits
