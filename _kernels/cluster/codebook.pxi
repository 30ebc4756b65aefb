# The centres of one pass as the screen needs them: panels in each precision, in groups, with their drifts.

cdef enum:
    MOST_GROUPS = 32

cdef extern from *:
    const float OUTWARD "(1 + 0x1p-21f)"
    const float INWARD "(1 - 0x1p-21f)"
    const float NEGLIGIBLE "0x1p-58f"

# In one precision, no centre's error is over `most`, or over `ratio` times its length plus NEGLIGIBLE.
cdef struct Rounding:
    float most, ratio

cdef struct Codebook:
    int64_t panel_count
    char* panels[3]
    Rounding rounding[3]
    Across across       # the centres as they are, in the same slots
    double* points      # and in their own order, each aligned to a vector
    int32_t* centre_in  # for each slot of the panels
    int32_t* group_of   # for each centre
    float* drift        # for each centre, at least how far it is from the earlier one
    float group_drift[MOST_GROUPS]


cdef inline float at_most(double length) noexcept nogil:
    """A float32 upper bound, with room to spare, on a length in frame units."""
    return <float>length * OUTWARD + NEGLIGIBLE if length < FRAME_REACH else INFINITY


cdef inline float at_least(double length) noexcept nogil:
    return <float>min(length, FRAME_REACH) * INWARD


cdef inline int64_t point_step(int64_t columns) noexcept nogil:
    return round_up(columns, LANES)


cdef void code_panel(void* context, int64_t number, void* scratch) noexcept nogil:
    cdef const Labelling* job = <Labelling*>context
    cdef Codebook* book = <Codebook*>job.prepared
    cdef int64_t columns = job.space.columns, first = number * PANEL_ROWS, centre, i
    cdef int64_t count = min(<int64_t>PANEL_ROWS, job.clusters - first)
    cdef double* spare = <double*>scratch
    cdef double* points = spare + padded_bytes(columns) // 4
    cdef char* panel
    cdef int precision
    lay_across_lanes(&book.across, job.order, first, count)
    for i in range(count):
        book.centre_in[first + i] = centre = job.order[first + i] if job.order else first + i
        book.group_of[centre] = number // job.group_panels
        memcpy(points + i * columns, job.centres + centre * columns, columns * sizeof(double))
        memcpy(book.points + centre * point_step(columns), points + i * columns, columns * sizeof(double))
        if job.earlier:
            book.drift[centre] = at_most(job.space.inverse_unit * length_of(&job.space, measure(
                EUCLIDEAN, points + i * columns, job.earlier + centre * columns, columns, spare)))
    for precision in range(job.precision, 3):
        panel = book.panels[precision] + number * panel_bytes(<Precision>precision, columns)
        pack_panel(&job.space, <Precision>precision, points, count, panel, spare)
        for i in range(count, PANEL_ROWS):
            panel_at(panel).norms[i] = INFINITY


cdef Rounding rounding_of(const Labelling* job, const Codebook* book, Precision precision) noexcept nogil:
    cdef Rounding rounding = Rounding(0, 2.0 ** -23 if precision == SINGLES else 2.0 ** -52)
    cdef int64_t size = panel_bytes(precision, job.space.columns), slot
    cdef Panel panel
    cdef float error
    for slot in range(job.clusters):
        panel = panel_at(book.panels[<int>precision] + slot // PANEL_ROWS * size)
        error = panel.errors[slot % PANEL_ROWS]
        rounding.most = max(rounding.most, error)
        if precision == BYTES and error > NEGLIGIBLE:
            rounding.ratio = max(rounding.ratio, error / sqrtf(panel.norms[slot % PANEL_ROWS]))
    rounding.ratio *= 1 + 2.0 ** -10
    return rounding


cdef int64_t lay_out_codebook(const Labelling* job, Codebook* book, char* memory) noexcept nogil:
    """Points the codebook into the memory, and returns how much that must hold."""
    cdef char* start = memory
    cdef int precision
    book.panel_count = ceil_div(job.clusters, PANEL_ROWS)
    for precision in range(job.precision, 3):
        book.panels[precision] = <char*>take(
            &memory, book.panel_count * panel_bytes(<Precision>precision, job.space.columns))
    book.across = Across(job.centres, job.clusters, job.space.columns,
                         <double*>take(&memory, 8 * lane_values(job.clusters, job.space.columns)))
    book.points = <double*>take(&memory, 8 * job.clusters * point_step(job.space.columns))
    book.centre_in = <int32_t*>take(&memory, 4 * job.clusters)
    book.group_of = <int32_t*>take(&memory, 4 * job.clusters)
    book.drift = <float*>take(&memory, 4 * job.clusters)
    return memory - start + 64


cdef int write_codebook(Labelling* job, Codebook* book) except -1 nogil:
    cdef int64_t columns = job.space.columns, i
    job.prepared = book
    parallel_for(code_panel, job, book.panel_count,
                 2 * padded_bytes(columns) + min(<int64_t>PANEL_ROWS, job.clusters) * columns * 8)
    for i in range(job.precision, 3):
        book.rounding[i] = rounding_of(job, book, <Precision>i)
    memset(book.group_drift, 0, sizeof(book.group_drift))
    for i in range(job.clusters if job.earlier else 0):
        book.group_drift[book.group_of[i]] = max(book.group_drift[book.group_of[i]], book.drift[i])
    return 0
