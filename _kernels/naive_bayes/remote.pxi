# Rows so far from every class that rounding their squared distances hides the differences between them.
# They are scored again, against one class: z^2 - w^2 = (z - w)(z + w), and z - w is formed from the tables.

cdef enum:
    REMOTE = 1 << 20  # the size of a best score from which its rounding could show in ten digits
    CLEAR_LEAD = 1024  # a lead of this part of such a score leaves the other classes no probability


cdef bint is_in_doubt(const Model* model, const double* scores, double top) noexcept nogil:
    cdef int64_t rivals = 0, k
    if not -INFINITY < top <= -<double>REMOTE or <int>model.groups[0].law > <int>GAUSSIAN_WITH_GAPS:
        return False
    for k in range(model.classes):
        rivals += top - scores[k] < -top / <double>CLEAR_LEAD
    return rivals > 1


cdef void add_against(const Model* model, const Cells* cells, int64_t base, double* scores) noexcept nogil:
    """Adds one row's Gaussian terms, without the squares that the class `base` has."""
    cdef Terms t = model.groups[0].terms
    cdef int64_t j, k, first, own, other, narrower, wider
    cdef double x, z, w, gap
    for j in range(cells.columns):
        x, first = cells.x[j * cells.column_step], (cells.first_column + j) * t.stride
        other = first + base
        w = (x - t.values[other]) * t.scales[other] + t.shifts[other]
        for k in range(model.classes if x == x else 0):
            own = first + k
            z = (x - t.values[own]) * t.scales[own] + t.shifts[own]
            # Split this way round, no part is larger than |z| + |w|. Halved, the means cannot overflow.
            narrower, wider = (own, other) if t.scales[own] > t.scales[other] else (other, own)
            gap = ((x - t.values[narrower]) * (t.scales[own] - t.scales[other])
                   + (t.values[other] / 2 - t.values[own] / 2) * t.scales[wider] * 2
                   + (t.shifts[own] - t.shifts[other]))
            scores[k] -= gap * (z + w) if z * z < INFINITY else INFINITY
            if t.offsets:
                scores[k] += t.offsets[own]


cdef bint rescore_remote(const Scoring* job, int64_t row, double* buffer, double* scores) noexcept nogil:
    """Replaces a row's scores, if they are in doubt, by scores that are 0 for the best class."""
    cdef const Model* model = job.model
    cdef double top = top_score(scores, model.classes)
    cdef int64_t base = -1, best, k, _
    if not is_in_doubt(model, scores, top):
        return True
    # Classes that are all far ahead of the base may tie in their turn, so the leader becomes the next base.
    for _ in range(model.classes):
        best = first_with(scores, top)
        if best == base or cancelled():
            break
        base = best
        start_scores(model, scores, 1)
        if not score_dense(job, row, 1, base, buffer, scores):
            return False
        if model.vetoes:
            apply_vetoes(model, scores)
        top = top_score(scores, model.classes)
        if not -INFINITY < top < INFINITY:
            return False
    for k in range(model.classes):
        scores[k] -= top
    return True
