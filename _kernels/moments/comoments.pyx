"""Co-moment matrices: products of rows centred on a guess, or else on the means that a first pass finds."""

from libc.math cimport INFINITY, NAN, isfinite, sqrt
from libc.stdint cimport int64_t, uint16_t, uint64_t
from libc.stdlib cimport free
from libc.string cimport memset

from statkern._kernels.input.loader cimport Block, block_of, load_block, load_rows, load_series, packed_rows
from statkern._kernels.moments.fetching cimport interleave
from statkern._kernels.moments.frame cimport Frame, Sums, centre_products, centre_sums
from statkern._kernels.moments.gram cimport Ahead, Panels, add_gram, panel_count, panel_step, tile_count
from statkern._kernels.moments.reading cimport read_pair
from statkern._kernels.moments.summarise cimport (
    Options, holds_wide_integers, summarise_columns, summarise_pair, summarise_two_series, zeroed,
)
from statkern._kernels.moments.summary cimport Pair, scale_for, set_weight_unit, snapped
from statkern._kernels.runtime.pool cimport Task, cancelled, ceil_div, nested_for, parallel_for, round_up
from statkern._kernels.runtime.scalars cimport lowest_bit
from statkern._kernels.simd.vector cimport (
    LANES, VECTOR_REGISTERS, equal, f64v, first_lanes, from_bits, is_nan, less, load, load_first, mask,
    maximum, minimum, mul_add, select, splat, splat_bits, store, store_first, to_bits, u64v,
)

cdef enum:
    MOST_BLOCK_ROWS = 256
    TASK_PRODUCTS = 1 << 21
    PARTIAL_BYTES = 8 << 20
    FEWEST_SPANS = 8
    MOST_SPANS = 256
    CHUNK_COLUMNS = 96

# Of the columns of one panel, over one span.
cdef struct Tally:
    f64v total, lowest, highest

# Each task sums a span of rows into its own planes. Where those would be too large, there is one span,
# and the threads share each block by chunks of columns.
cdef struct Job:
    const Matrix* matrix
    const Matrix* weights
    bint pairwise, from_origins
    int64_t block_rows, span_rows, spans, chunk_columns, chunks, planes
    double weight_unit
    Summary* summaries
    Frame* frames
    Sums* totals  # of each column, in its frame
    Tally* tallies  # spans x panels
    double* origins
    double* inverses
    double* shifts
    double* sums      # the first span's planes
    double* partials  # the other spans'
    double* out
    Summary* pair_summaries
    Reading reading

# One block on its way.
cdef struct Stage:
    const Job* job
    int64_t first_row
    Panels raw, clean  # centred; and weighted, with zeros for omitted cells
    double* sums
    Tally* tallies
    int* lengths
    uint16_t* lists    # for each column, offsets of rows within a panel
    double weights[MOST_BLOCK_ROWS]
    double roots[MOST_BLOCK_ROWS]

include "guessing.pxi"
include "packing.pxi"
include "pairwise.pxi"


cdef void pack_chunk(void* context, int64_t chunk, void* _) noexcept nogil:
    cdef Stage* stage = <Stage*>context
    cdef const Job* job = stage.job
    cdef int64_t first = chunk * job.chunk_columns, stop = min(first + job.chunk_columns, job.matrix.columns)
    cdef int64_t panel, step = stage.raw.step
    cdef const double* roots = <double*>stage.roots if job.weights else <double*>NULL
    pack_columns(job, block_of(stage.first_row, stage.raw.rows, first, stop - first), stage.raw,
                 stage.tallies)
    for panel in range(first // LANES, ceil_div(stop, LANES)):
        if job.pairwise:
            list_rows(job, stage, panel)
        if job.pairwise or job.weights:
            weigh_panel(stage.raw.cells + panel * step, roots, stage.raw.rows, job.pairwise,
                        stage.clean.cells + panel * step)


cdef void multiply_chunks(void* context, int64_t task, void* _) noexcept nogil:
    cdef const Stage* stage = <Stage*>context
    cdef const Job* job = stage.job
    cdef int64_t width = job.chunk_columns, columns = job.matrix.columns
    cdef int64_t i = task // job.chunks * width, j = task % job.chunks * width
    add_gram(stage.clean, i, min(i + width, columns), j, min(j + width, columns), stage.sums, columns,
             rows_ahead(job, stage.first_row + stage.clean.rows))
    if job.pairwise:
        sum_lists(stage, i, min(i + width, columns), j, min(j + width, columns))


cdef inline void for_chunks(Task task, Stage* stage, int64_t count) noexcept nogil:
    if count == 1:
        task(stage, 0, NULL)
    else:
        nested_for(task, stage, count, 0)


cdef inline int64_t packed_values(const Job* job) noexcept nogil:
    return panel_count(job.matrix.columns) * panel_step(job.block_rows)


cdef void sum_span(void* context, int64_t span, void* scratch) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t columns = job.matrix.columns, size = job.planes * columns * columns
    cdef int64_t stop = min((span + 1) * job.span_rows, job.matrix.rows), used = ceil_div(columns, LANES), i
    cdef Stage stage
    stage.tallies = job.tallies + span * used
    for i in range(used):
        stage.tallies[i] = Tally(splat(0), splat(INFINITY), splat(-INFINITY))
    stage.job, stage.first_row = job, span * job.span_rows
    stage.sums = job.partials + (span - 1) * round_up(size, 16) if span else job.sums
    stage.raw = stage.clean = Panels(<double*>scratch, 0, columns, panel_step(job.block_rows))
    if job.pairwise:
        stage.clean.cells += packed_values(job)
        stage.lengths = <int*>(stage.clean.cells + packed_values(job))
        stage.lists = <uint16_t*>(stage.lengths + columns)
    # Stray subnormal numbers in the padding would be slow to multiply.
    memset(stage.clean.cells + used * stage.clean.step, 0,
           (panel_count(columns) - used) * stage.clean.step * sizeof(double))
    while stage.first_row < stop and not cancelled():
        stage.raw.rows = stage.clean.rows = min(job.block_rows, stop - stage.first_row)
        if job.weights:
            prepare_weights(job, &stage)
        for_chunks(pack_chunk, &stage, job.chunks)
        for_chunks(multiply_chunks, &stage, job.chunks * job.chunks)
        stage.first_row += job.block_rows


cdef void plan(Job* job) noexcept nogil:
    cdef int64_t rows = max(job.matrix.rows, 1), columns = job.matrix.columns
    cdef int64_t fewest_rows = max(TASK_PRODUCTS // round_up(columns, 8) ** 2, 1024)
    job.planes = 1 if not job.pairwise else ALL_PLANES if job.weights else WEIGHTS
    job.spans = min(rows // fewest_rows, PARTIAL_BYTES // (8 * job.planes * columns * columns), MOST_SPANS)
    job.chunk_columns = columns
    if columns > CHUNK_COLUMNS and job.spans < FEWEST_SPANS:
        job.spans, job.chunk_columns = 1, CHUNK_COLUMNS
    job.chunks = ceil_div(columns, job.chunk_columns)
    job.block_rows = min(MOST_BLOCK_ROWS if job.pairwise or job.chunks > 1 else 128, rows)
    job.span_rows = round_up(ceil_div(rows, max(job.spans, 1)), job.block_rows)
    job.spans = ceil_div(rows, job.span_rows)


cdef void choose_frame(Job* job, int64_t j) noexcept nogil:
    """Sets column j's frame at its pivot, and its totals in that frame."""
    cdef Summary s = job.summaries[j]
    cdef Frame frame = Frame(0, 1, 0)
    if s.count != 0:
        set_weight_unit(&s, job.weight_unit)
        frame.scale, frame.pivot = s.scale, s.pivot
        if holds_wide_integers(job.matrix, j) and max(-s.lowest, s.highest) >= 2.0 ** 53:
            frame.origin, frame.pivot = s.pivot, snapped(s.m1 / s.weight, s.m1 / s.weight)
            s.m1 -= frame.pivot * s.weight
            job.from_origins = True
    job.frames[j] = frame
    job.origins[j], job.inverses[j], job.shifts[j] = frame.origin, 1 / frame.scale, -frame.pivot
    job.totals[j] = Sums(s.count, s.weight, s.squares, s.pairs, s.m1, s.m2 + s.m1 / s.weight * s.m1, s.m3,
                         s.m4, s.lowest - frame.origin, s.highest - frame.origin)


cdef void add_partials(void* context, int64_t row, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t columns = job.matrix.columns, size = round_up(job.planes * columns * columns, 16), span, j
    for span in range(job.spans - 1):
        for j in range(row * columns, (row + 1) * columns):
            job.sums[j] += job.partials[span * size + j]


cdef void finish_complete(void* context, int64_t i, void* _) noexcept nogil:
    cdef const Job* job = <Job*>context
    cdef int64_t columns = job.matrix.columns, j
    for j in range(i, columns):
        job.out[i * columns + j] = job.out[j * columns + i] = centre_products(
            job.sums[i * columns + j], &job.totals[i], &job.totals[j])


cdef int for_rows(Task task, Job* job, int64_t count, bint worth_threads) except -1 nogil:
    cdef int64_t i
    if worth_threads:
        return parallel_for(task, job, count, 0)
    for i in range(count):
        task(job, i, NULL)
    return 0


cdef int sum_products(Job* job, size_t scratch_bytes) except -1 nogil:
    cdef int64_t rows = job.planes * job.matrix.columns
    parallel_for(sum_span, job, job.spans, scratch_bytes)
    return for_rows(add_partials, job, rows, (job.spans - 1) * rows * job.matrix.columns > 1 << 17)


cdef int find_frames(Job* job) except -1 nogil:
    cdef int64_t j
    summarise_columns(job.matrix, job.weights, Options(job.pairwise, False), job.summaries)
    job.weight_unit = 2.0 ** -1000
    for j in range(job.matrix.columns):
        job.weight_unit = max(job.weight_unit, job.summaries[j].weight_unit)
    for j in range(job.matrix.columns):
        choose_frame(job, j)
    return 0


cdef int run_job(Job* job) except -1 nogil:
    cdef int64_t columns = job.matrix.columns, padded = round_up(columns, 8)
    cdef bint guessed = False
    plan(job)
    cdef int64_t size = round_up(job.planes * columns * columns, 16)
    cdef size_t scratch_bytes = packed_values(job) * sizeof(double)
    cdef int64_t each_column = 3 + (sizeof(Frame) + sizeof(Sums)) // 8 + 3 * job.spans
    cdef double* memory = <double*>zeroed((job.spans - 1 + job.pairwise) * size + padded * each_column + 8, 8)
    if job.pairwise:
        scratch_bytes = 2 * scratch_bytes + columns * (sizeof(int) + job.block_rows * sizeof(uint16_t))
    job.partials = <double*>round_up(<int64_t>memory, 64)
    job.origins = job.partials + (job.spans - 1 + job.pairwise) * size
    job.inverses, job.shifts = job.origins + padded, job.origins + 2 * padded
    job.frames = <Frame*>(job.origins + 3 * padded)
    job.totals = <Sums*>(job.frames + padded)
    job.tallies, job.from_origins = <Tally*>(job.totals + padded), False
    job.sums = job.origins - size if job.pairwise else job.out
    try:
        if worth_guessing(job) and guess_frames(job):
            sum_products(job, scratch_bytes)
            guessed = summarise_from_tallies(job)
            if not guessed:
                memset(job.sums, 0, columns * columns * sizeof(double))
                memset(job.partials, 0, (job.spans - 1) * size * sizeof(double))
        if not guessed:
            find_frames(job)
            sum_products(job, scratch_bytes)
        if job.pairwise:
            for_rows(finish_pairs, job, columns, (job.matrix.rows + 64 * columns) * columns > 1 << 16)
        else:
            for_rows(finish_complete, job, columns, columns > 256)
    finally:
        free(memory)
    return 0


cdef int complete_comoments(const Matrix* matrix, const Matrix* weights, Summary* summaries,
                            double* out) except -1 nogil:
    cdef Job job
    cdef Pair pair
    if matrix.columns == 2:
        summarise_pair(matrix, weights, False, &pair)
        summaries[0], summaries[1] = pair.x, pair.y
        out[0], out[1], out[2], out[3] = pair.x.m2, pair.comoment, pair.comoment, pair.y.m2
        return 0
    job.matrix, job.weights, job.pairwise, job.summaries, job.out = matrix, weights, False, summaries, out
    return run_job(&job)


cdef int pairwise_comoments(const Matrix* matrix, const Matrix* weights, Summary* summaries, Reading reading,
                            double* out) except -1 nogil:
    cdef Job job
    job.matrix, job.weights, job.pairwise, job.out = matrix, weights, True, out
    job.pair_summaries, job.reading = summaries, reading
    job.summaries = <Summary*>zeroed(matrix.columns, sizeof(Summary))
    try:
        run_job(&job)
    finally:
        free(job.summaries)
    return 0
