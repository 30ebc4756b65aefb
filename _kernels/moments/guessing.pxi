# One pass in place of two. Pivots are guessed from scattered rows, the columns' sums and ranges are tallied
# while the rows are packed, and those tell afterwards whether the guess was good enough.

cdef enum:
    SAMPLED_ROWS = 64
    SAMPLED_COLUMNS = 32
    FEWEST_ROWS_TO_GUESS = 4096


cdef inline bint worth_guessing(const Job* job) noexcept nogil:
    return not (job.pairwise or job.weights) and job.matrix.rows >= FEWEST_ROWS_TO_GUESS


cdef bint is_plain_range(const Job* job, int64_t j, double lowest, double highest) noexcept nogil:
    """Whether column j's values need neither a scale nor an origin."""
    return scale_for(lowest, highest) == 1 and not (
        holds_wide_integers(job.matrix, j) and max(-lowest, highest) >= 2.0 ** 53)


cdef bint guess_frame(Job* job, int64_t j, const double* sample) noexcept nogil:
    """Centres on the sample's mean without its extremes, so that one outlier cannot spoil the guess."""
    cdef double total = 0, lowest = INFINITY, highest = -INFINITY, x
    cdef int i, low = 0, high = 1
    for i in range(SAMPLED_ROWS):
        low, high = i if sample[i] < sample[low] else low, i if sample[i] > sample[high] else high
    for i in range(SAMPLED_ROWS):
        if i != low and i != high:
            x = sample[i]
            total, lowest, highest = total + x, min(x, lowest), max(x, highest)
    x = total / (SAMPLED_ROWS - 2 + (low == high))
    x = min(max(snapped(x, min(x - lowest, highest - x)), lowest), highest) if isfinite(x) else 0
    job.frames[j] = Frame(0, 1, x)
    job.inverses[j], job.shifts[j] = 1, -x
    return is_plain_range(job, j, sample[low], sample[high])


cdef bint guess_frames(Job* job) noexcept nogil:
    cdef double sample[SAMPLED_COLUMNS][SAMPLED_ROWS]
    cdef int64_t stretch = job.matrix.rows // SAMPLED_ROWS, first = 0, columns, i, row
    while first < job.matrix.columns:
        columns = min(job.matrix.columns - first, SAMPLED_COLUMNS)
        for i in range(SAMPLED_ROWS):
            # Uneven steps do not fall in with a period of the data.
            row = i * stretch + i * i * i * 7919 // 13 % stretch
            load_block(job.matrix, block_of(row, 1, first, columns), NULL, &sample[0][i], 1, SAMPLED_ROWS)
        for i in range(columns):
            if not guess_frame(job, first + i, sample[i]):
                return False
        first += columns
    return True


cdef bint summarise_from_tallies(Job* job) noexcept nogil:
    """Sets the columns' totals and summaries. False if centring the sums would lose over two bits."""
    cdef int64_t columns = job.matrix.columns, panels = ceil_div(columns, LANES), j, span
    cdef double n = job.matrix.rows
    cdef const double* tally
    cdef Sums sums
    for j in range(columns):
        sums = Sums(n, n, n, 0.5 * n * (n - 1), 0, job.sums[j * columns + j], NAN, NAN, INFINITY, -INFINITY)
        for span in range(job.spans):
            tally = <double*>&job.tallies[span * panels + j // LANES] + j % LANES
            sums.s1 += tally[0]
            sums.lowest, sums.highest = min(tally[LANES], sums.lowest), max(tally[2 * LANES], sums.highest)
        if 4 * sums.s1 * sums.s1 > 3 * n * sums.s2 or not is_plain_range(job, j, sums.lowest, sums.highest):
            return False
        job.totals[j] = sums
        centre_sums(&sums, &job.frames[j], 1, &job.summaries[j])
    return True
