# Means and variances of many short columns, as along the rows of a narrow matrix. Making a summary would
# cost more than the values do, so the corrected two-pass algorithm runs to its end with a column a lane.

cdef enum:
    MOST_SHORT_ROWS = 128
    SHORT_BLOCK_VALUES = 2048


cdef inline bint suits_short(const Matrix* matrix, const Matrix* weights, Reading reading) noexcept nogil:
    return (0 < matrix.rows <= MOST_SHORT_ROWS and matrix.columns >= 4 and matrix.parts == NULL
            and (weights == NULL or weights.columns == 1) and reading.statistic <= DEVIATION)


cdef inline void add_cells(Lanes* a, const f64v* cells, const double* weights, int64_t rows, mask nan_counts,
                           f64v shift, Form form) noexcept nogil:
    cdef f64v w
    cdef int64_t i
    clear_lanes(a)
    for i in range(rows):
        w = splat(weights[i] if form == WEIGHTED else 1)
        accumulate(a, cells[i], w, kept(cells[i], w, nan_counts, form), splat(1), shift, form)


cdef inline f64v read_strip(const f64v* cells, const double* weights, double unit, int64_t rows, bint omit,
                            Reading reading, double largest, Form form, unsigned* unsure) noexcept nogil:
    """As `read`. Sets the bits of the lanes that need a better frame, or are not finite."""
    cdef f64v zero = splat(0), count, pivot, large, mean, divisor, least, variance, size
    cdef mask nan_counts = first_lanes(0 if omit else LANES)
    cdef Lanes a, b
    add_cells(&a, cells, weights, rows, nan_counts, zero, form)
    count = splat(rows) if form == PLAIN else a.weight if form == WEIGHTED else a.count
    size = maximum(absolute(a.lowest), absolute(a.highest))
    unsure[0] = bits(~(less(size, splat(largest)) & (less(splat(2.0 ** -128), size) | equal(size, zero))))
    large = (a.highest - a.lowest) * 2.0 ** 42
    pivot = minimum(maximum((a.s1 / count + large) - large, a.lowest), a.highest)
    add_cells(&b, cells, weights, rows, nan_counts, zero - pivot, form)
    if form == WEIGHTED:
        unsure[0] |= bits(less(count * b.s2, 2 * b.s1 * b.s1) | less(count, splat(2.0 ** -128)))
    if reading.statistic == MEAN:
        mean = pivot + b.s1 / count
        return mean + mul_add(pivot - mean, count, b.s1) / count
    divisor, least = count - reading.ddof / unit, splat(least_divisor(reading.ddof) / unit)
    if form == WEIGHTED and reading.reliability:
        divisor = (1 - reading.ddof) * count + reading.ddof * (2 * a.pairs / count)
        least = least_divisor(reading.ddof - 1) * a.squares / count
    variance = maximum(zero, b.s2 - b.s1 / count * b.s1) / select(less(least, divisor), divisor, splat(NAN))
    return variance if reading.statistic == VARIANCE else square_root(variance)


cdef void read_short_columns(const Matrix* matrix, const Matrix* weights, int64_t first, int64_t stop,
                             bint omit, Reading reading, double* out) noexcept nogil:
    cdef double buffer[SHORT_BLOCK_VALUES]
    cdef f64v cells[MOST_SHORT_ROWS]
    cdef const double* series[LANES]
    cdef const double* block
    cdef int64_t rows = matrix.rows, width = SHORT_BLOCK_VALUES // rows // LANES * LANES
    cdef int64_t columns, step, strip, i, j
    cdef double largest = 2.0 ** 53 if matrix.wide_integers else 2.0 ** 128
    cdef unsigned unsure
    cdef f64v results
    cdef Summary total
    cdef double weight_buffer[MOST_SHORT_ROWS]
    cdef double unit
    cdef const double* w = load_weights(weights, 0, 0, rows, weight_buffer, &unit)
    while first < stop:
        columns = min(stop - first, width)
        if not matrix.by_columns:
            block = load_rows(matrix, block_of(0, rows, first, columns), buffer, &step)
        else:
            block, step = load_series(matrix, first, 0, rows, buffer), matrix.values.columns.stride[0] // 8
            if block == <const double*>buffer or matrix.reader.source:
                load_block(matrix, block_of(0, rows, first, columns), NULL, buffer, 1, rows)
                block, step = buffer, rows
        for strip in range(ceil_div(columns, LANES)):
            j = strip * LANES
            if matrix.by_columns:
                for i in range(LANES):
                    series[i] = block + min(j + i, columns - 1) * step
                interleave(series, rows, LANES * step + 256, cells)
            else:
                for i in range(rows):
                    prefetch(block + i * step + j + 32)
                    cells[i] = load_first(block + i * step + j, columns - j)
            if w:
                results = read_strip(cells, w, unit, rows, omit, reading, largest, WEIGHTED, &unsure)
            elif omit:
                results = read_strip(cells, w, unit, rows, True, reading, largest, MASKED, &unsure)
            else:
                results = read_strip(cells, w, unit, rows, False, reading, largest, PLAIN, &unsure)
            store_first(out + first + j, results, columns - j)
            unsure &= bits(first_lanes(columns - j))
            while unsure:
                i, unsure = first + j + lowest_bit(unsure), unsure & (unsure - 1)
                clear(&total)
                summarise_series(matrix, i, weights, 0, rows, Options(omit, False), &total)
                out[i] = read(&total, reading)
        first += columns
