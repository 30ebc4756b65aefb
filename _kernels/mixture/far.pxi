# Rows so far away that rounding their log densities would hide the differences between components.

cdef extern from *:
    const double FAR "0x1p20"  # a sharpened log density below minus this is not known to 1e-10
    const double NO_SHARE "750"  # exp of minus this is 0


cdef inline double factor_at(const Mixture* mixture, int64_t k, int64_t j, int64_t m) noexcept nogil:
    cdef int64_t columns = mixture.columns
    if mixture.form == FULL or mixture.form == SHARED:
        return mixture.unpacked[((k if mixture.form == FULL else 0) * columns + j) * columns + m]
    return (1 if mixture.form == WHITENED else
            mixture.factors[k * columns + j if mixture.form == DIAGONAL else k])


cdef double lead_of(const Mixture* mixture, const double* row, int64_t row_step, int64_t k,
                    int64_t rival) noexcept nogil:
    """One log density less another, from a^2 - b^2 = (a - b)(a + b) for each whitened coordinate."""
    cdef int64_t columns = mixture.columns, j, m
    cdef const double* mean = mixture.means + k * columns
    cdef const double* other = mixture.means + rival * columns
    cdef double lead = 0, gap, both, u, v, f, g
    for m in range(columns):
        gap = both = 0
        for j in range(0 if mixture.form == FULL or mixture.form == SHARED else m, m + 1):
            u, v = row[j * row_step] - mean[j], row[j * row_step] - other[j]
            f, g = factor_at(mixture, k, j, m), factor_at(mixture, rival, j, m)
            both += u * f + v * g
            # u f - v g, in which the row cancels exactly if f = g. The means' gap takes the lesser factor.
            gap += (u * (f - g) + (other[j] - mean[j]) * g if fabs(f) >= fabs(g) else
                    v * (f - g) + (other[j] - mean[j]) * f)
        lead -= gap * (both / 2)
    return lead + (mixture.constants[k] - mixture.constants[rival])


cdef void level_row(const Mixture* mixture, const double* row, int64_t row_step, double* logs, int64_t step,
                    double least) noexcept nogil:
    """Replaces log densities by their leads over the largest. Those under `least` have no share."""
    cdef int64_t best = 0, rival, k, _
    cdef double top = 0
    for k in range(mixture.components - 1, -1, -1):
        if logs[k * step] < least:
            logs[k * step] = -INFINITY
        else:
            best = k
    # Leads over a rival that is far behind have lost digits in their turn, so the best becomes the rival.
    for _ in range(mixture.components):
        rival, top = best, 0
        for k in range(mixture.components):
            if logs[k * step] > -INFINITY:
                logs[k * step] = 0 if k == rival else lead_of(mixture, row, row_step, k, rival)
                if logs[k * step] > top:
                    best, top = k, logs[k * step]
        if top * mixture.sharpness <= NO_SHARE:
            break
    for k in range(mixture.components):
        logs[k * step] -= top


cdef f64v level_far_rows(const Mixture* mixture, const double* cells, int64_t cell_step, unsigned far,
                         double* logs, int64_t step, f64v top) noexcept nogil:
    """Levels those of the `far` lanes that several components may share. Returns each lane's new largest."""
    cdef f64v least = top * (1 + 2.0 ** -30) - NO_SHARE / mixture.sharpness, rivals = splat(0)
    cdef int64_t k
    cdef int i
    for k in range(mixture.components):
        rivals += select(less(load(logs + k * step), least), splat(0), splat(1))
    far &= bits(less(splat(1), rivals))
    while far:
        i = lowest_bit(far)
        level_row(mixture, cells + i, cell_step, logs + i, step, lane(least, i))
        top = select(equal(lane_numbers(), splat(i)), splat(0), top)
        far &= far - 1
    return top


cdef inline unsigned far_lanes(f64v top, double softness) noexcept nogil:
    return bits(less(top, splat(-FAR * softness)))
