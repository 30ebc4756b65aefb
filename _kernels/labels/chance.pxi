# Information beyond chance: I less its mean over all shuffles of one column (Vinh, Epps and Bailey 2010).
#
# With f(n) = n log n, N I = sum f(cell) - sum f(row total) - sum f(column total) + f(N). A shuffle keeps
# the totals, so only the first sum is left in the difference, and each cell is then hypergeometric.

for _count in range(1, <int>TABULATED):
    N_LOG_N[_count] = <double>_count * log(_count)


cdef double expected_term(int64_t a, int64_t b, int64_t rows) noexcept nogil:
    """The mean of f for a cell with totals a and b. Chances are relative to the mode's, and fall from it."""
    cdef int64_t rest = rows - a - b, lowest = max(-rest, 0), highest = min(a, b)
    cdef int64_t mode = min(max(<int64_t>((a + 1.0) * (b + 1.0) / (rows + 2.0)), lowest), highest), n = mode
    cdef double centre = n_log_n(mode), chance = 1, chances = 1, excess = 0
    while n < highest and chance > 1e-15:
        chance *= <double>(a - n) * (b - n) / (<double>(n + 1) * (rest + n + 1))
        n += 1
        chances += chance
        excess += chance * (n_log_n(n) - centre)
    n, chance = mode, 1
    while n > lowest and chance > 1e-15:
        chance *= <double>n * (rest + n) / (<double>(a - n + 1) * (b - n + 1))
        n -= 1
        chances += chance
        excess += chance * (n_log_n(n) - centre)
    return centre + excess / chances


cdef Margin margin_of(int64_t* totals, int64_t* repeats, int64_t count) noexcept nogil:
    """Overwrites both arrays, each of `count` values."""
    cdef Margin margin = Margin(totals, repeats, 0, 0, 0)
    cdef int64_t i
    sort(totals, totals + count)
    for i in range(count):
        if totals[i] == 0:
            continue
        if margin.size == 0 or totals[i] != totals[margin.size - 1]:
            totals[margin.size], repeats[margin.size] = totals[i], 0
            margin.size += 1
        repeats[margin.size - 1] += 1
        margin.levels += 1
        margin.rows += totals[i]
    return margin


cdef double beyond_chance(double observed, const Margin* x, const Margin* y) noexcept nogil:
    """In nats and not below 0, from the sum of f over the cells."""
    cdef double expected = 0, of_row
    cdef int64_t i, j
    if x.levels <= 1 or y.levels <= 1:
        return 0
    for i in range(x.size):
        of_row = 0
        for j in range(y.size):
            of_row += y.repeats[j] * expected_term(x.totals[i], y.totals[j], x.rows)
        expected += x.repeats[i] * of_row
        if cancelled():
            break
    return max((observed - expected) / x.rows, 0.0)


cdef struct TableJob:
    const int64_t* counts
    int64_t cells
    Margin x, y
    double score


cdef void score_table(void* context, int64_t _, void* _scratch) noexcept nogil:
    cdef TableJob* job = <TableJob*>context
    cdef double observed = 0
    cdef int64_t i
    for i in range(job.cells):
        observed += n_log_n(job.counts[i])
    job.score = beyond_chance(observed, &job.x, &job.y)


cdef Margin margin_in(array):
    cdef int64_t* totals = <int64_t*>address(array)
    cdef int64_t count = array.shape[1]
    return margin_of(totals, totals + count, count)


def table_beyond_chance(counts, row_totals, column_totals):
    """All are int64. Each side's totals are the first of two rows, and both rows are overwritten."""
    cdef TableJob job = TableJob(<int64_t*>address(counts), len(counts), margin_in(row_totals),
                                 margin_in(column_totals), 0)
    with nogil:
        parallel_for(score_table, &job, 1, 0)
    return job.score
