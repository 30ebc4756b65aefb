# Rounding framed points to bytes, float32 or float64, each with a bound on what it lost.

from libc.math cimport NAN, sqrtf
from libc.string cimport memcpy, memset

from statkern._kernels.distance.exact cimport terms
from statkern._kernels.distance.tile cimport (
    PANEL_ROWS, TILE_VECTORS, Panel, code_bytes, panel_at, panel_bytes, steps_of,
)
from statkern._kernels.simd.bytes cimport (
    BYTE_OFFSET, SIGNED_BYTE_LIMIT, nearest_int, store_low_bytes, sum_int_lanes,
)
from statkern._kernels.simd.shuffle cimport load_strided, narrow, transpose
from statkern._kernels.simd.squares cimport transpose32
from statkern._kernels.simd.vector cimport (
    LANES, LANES32, absolute, absolute32, f32v, f64v, i32v, int_to_float, load, load32, load_first, max_lanes,
    max_lanes32, maximum, maximum32, minimum, minimum32, mul_add32, splat, splat32, splat_int, square_root,
    square_root32, store, store32, sum_lanes, sum_lanes32,
)

cdef extern from *:
    # Covers whatever underflows in float32.
    const float LEAST_ERROR "0x1p-60f"


cdef inline f64v clamped(f64v x) noexcept nogil:
    return maximum(minimum(x, splat(2 * FRAME_REACH)), splat(-2 * FRAME_REACH))


cdef inline f64v framed(Space space, const double* point, int64_t j) noexcept nogil:
    cdef f64v x = (load(point + j) if j + LANES <= space.columns
                   else load_first(point + j, max(space.columns - j, 0)))
    return clamped((x - load(space.centre + j)) * space.inverse_unit)


cdef inline f32v framed_singles(const Space* space, const float* row, int64_t j) noexcept nogil:
    cdef f32v x = (load32(row + j) - load32(space.single_centre + j)) * <float>space.inverse_unit
    return maximum32(minimum32(x, splat32(2 * FRAME_REACH)), splat32(-2 * FRAME_REACH))


cdef inline Code round_to_bytes(Space space, const float* singles, f32v largest, int limit, int offset,
                                char* codes) noexcept nogil:
    cdef f32v y, rest, lost = splat32(0)
    cdef i32v code, total = splat_int(0), squares = splat_int(0)
    cdef int64_t j = 0
    cdef Code coded
    coded.largest = max_lanes32(largest)
    coded.step = max(coded.largest, LEAST_ERROR) * (<float>1 / limit)
    cdef float inverse_step = limit / max(coded.largest, LEAST_ERROR)
    while j < space.columns:
        y = load32(singles + j)
        code = nearest_int(y * inverse_step)
        rest = mul_add32(int_to_float(code), splat32(-coded.step), y)
        lost = mul_add32(rest, rest, lost)
        total += code
        squares += code * code
        store_low_bytes(codes + j, code + offset)
        j += LANES32
    coded.norm = <double>coded.step * coded.step * sum_int_lanes(squares) * (1 - 2.0 ** -20)
    coded.error = sqrtf(sum_lanes32(lost)) * (1 + 2.0 ** -8) + sqrtf(coded.norm) * 2.0 ** -21 + LEAST_ERROR
    coded.start = -<int>BYTE_OFFSET * sum_int_lanes(total)
    return coded


cdef inline Code encode_bytes(Space space, const double* point, int limit, int offset, char* codes,
                              float* singles) noexcept nogil:
    cdef f32v y, largest = splat32(0)
    cdef int64_t j = 0
    while j < space.columns:
        y = narrow(framed(space, point, j), framed(space, point, j + LANES))
        largest = maximum32(largest, absolute32(y))
        store32(singles + j, y)
        j += LANES32
    return round_to_bytes(space, singles, largest, limit, offset, codes)


cdef void encode_single_rows(const Space* shared, const char* rows, int64_t row_bytes, const int32_t* listed,
                             int64_t count, char* codes, Code* coded, void* spare) noexcept nogil:
    cdef Space space = shared[0]
    cdef int64_t columns = space.columns, size = code_bytes(BYTES, columns), i, j, at
    cdef float* singles = <float*>spare
    cdef const float* row
    cdef f32v y, largest
    store32(singles + (columns - 1) // LANES32 * LANES32, splat32(0))
    for i in range(count):
        row, largest, j = <const float*>(rows + listed[i] * row_bytes), splat32(0), 0
        while j < columns:
            at = min(j, columns - LANES32)
            prefetch(row + j + 1024)
            y = framed_singles(&space, row, at)
            largest = maximum32(largest, absolute32(y))
            store32(singles + at, y)
            j += LANES32
        coded[listed[i]] = round_to_bytes(space, singles, largest, SIGNED_BYTE_LIMIT, 0,
                                          codes + listed[i] * size)


cdef Code encode_floats(Space space, Precision precision, const double* point, void* codes) noexcept nogil:
    cdef f64v low, high, largest = splat(0), sums = splat(0)
    cdef int64_t j = 0
    while j < space.columns:
        low, high = framed(space, point, j), framed(space, point, j + LANES)
        largest = maximum(largest, maximum(absolute(low), absolute(high)))
        sums += terms(space.metric, low) + terms(space.metric, high)
        if precision == SINGLES:
            store32(<float*>codes + j, narrow(low, high))
        else:
            store(<double*>codes + j, low)
            store(<double*>codes + j + LANES, high)
        j += LANES32
    cdef double length = sum_lanes(sums) if space.metric == MANHATTAN else sqrt(sum_lanes(sums))
    # Twice the unit roundoff: the spare half covers the roundings of the bounds themselves.
    cdef double error = length * (2.0 ** -23 if precision == SINGLES else 2.0 ** -52) + LEAST_ERROR
    return Code(0, 0, error, max_lanes(largest), 0)


cdef Code encode(const Space* space, Precision precision, const double* point, void* codes,
                 void* spare) noexcept nogil:
    if precision == BYTES:
        return encode_bytes(space[0], point, SIGNED_BYTE_LIMIT, 0, <char*>codes, <float*>spare)
    return encode_floats(space[0], precision, point, codes)


cdef inline void interleave(char* lane, const char* codes, int64_t steps, int word) noexcept nogil:
    cdef int64_t step
    for step in range(steps):
        memcpy(lane + step * PANEL_ROWS * word, codes + step * word, word)


cdef inline void pack_column(const Space* space, f64v low, f64v high, int64_t j, f64v* sums,
                             float* codes) noexcept nogil:
    """`encode_floats` for one column of a vector of points."""
    low = clamped((low - space.centre[j]) * space.inverse_unit)
    high = clamped((high - space.centre[j]) * space.inverse_unit)
    sums[0] += terms(space.metric, low)
    sums[1] += terms(space.metric, high)
    store32(codes + j * PANEL_ROWS, narrow(low, high))


cdef inline void pack_errors(Metric metric, const f64v* sums, int64_t first_lane, Panel panel) noexcept nogil:
    cdef f64v errors[2]
    cdef int half
    for half in range(2):
        errors[half] = sums[half] if metric == MANHATTAN else square_root(sums[half])
        errors[half] = errors[half] * 2.0 ** -23 + <double>LEAST_ERROR
    store32(panel.errors + first_lane, narrow(errors[0], errors[1]))
    store32(panel.steps + first_lane, splat32(0))
    store32(panel.norms + first_lane, splat32(0))


cdef void pack_singles(Space space, const double* points, int64_t first_lane, Panel panel) noexcept nogil:
    """A vector of packed points, turned a square at a time."""
    cdef f64v low[LANES]
    cdef f64v high[LANES]
    cdef f64v sums[2]
    cdef float* codes = <float*>panel.codes + first_lane
    cdef int64_t columns = space.columns, j = 0
    cdef int i
    sums[0] = sums[1] = splat(0)
    while columns - j > LANES // 4:
        for i in range(LANES):
            prefetch(points + LANES32 * (2 * columns + j) + 2 * i * LANES)
            prefetch(points + LANES32 * (2 * columns + j) + (2 * i + 1) * LANES)
            low[i] = load_first(points + i * columns + j, columns - j)
            high[i] = load_first(points + (i + LANES) * columns + j, columns - j)
        transpose(low)
        transpose(high)
        for i in range(LANES):
            if j + i < columns:
                pack_column(&space, low[i], high[i], j + i, sums, codes)
        j += LANES
    while j < columns:
        pack_column(&space, load_strided(points + j, columns),
                    load_strided(points + LANES * columns + j, columns), j, sums, codes)
        j += 1
    pack_errors(space.metric, sums, first_lane, panel)


cdef void pack_singles_by_column(Space space, const Matrix* rows, int64_t first, Panel panel,
                                 double* buffer) noexcept nogil:
    """A whole panel of rows that lie by columns, and are their own points."""
    cdef f64v sums[8]
    cdef const double* values
    cdef int64_t j
    cdef int v
    for v in range(2 * TILE_VECTORS):
        sums[v] = splat(0)
    for j in range(space.columns):
        values = load_series(rows, j, first, PANEL_ROWS, buffer)
        for v in range(TILE_VECTORS):
            prefetch(values + 2 * PANEL_ROWS + v * LANES32)
            prefetch(values + 2 * PANEL_ROWS + v * LANES32 + LANES)
            pack_column(&space, load(values + v * LANES32), load(values + v * LANES32 + LANES), j,
                        sums + 2 * v, <float*>panel.codes + v * LANES32)
    for v in range(TILE_VECTORS):
        pack_errors(space.metric, sums + 2 * v, v * LANES32, panel)


cdef void pack_from_singles(Space space, const char* rows, int64_t row_bytes, int64_t first_lane,
                            Panel panel) noexcept nogil:
    """`pack_singles` for float32 rows. The last square overlaps the one before."""
    cdef f32v square[LANES32]
    cdef f32v sums = splat32(0)
    cdef float* codes = <float*>panel.codes + first_lane
    cdef int64_t done = 0, j
    cdef int i
    while done < space.columns:
        j = min(done, space.columns - LANES32)
        for i in range(LANES32):
            prefetch(rows + (i + 2 * LANES32) * row_bytes + 4 * j)
            square[i] = framed_singles(&space, <const float*>(rows + i * row_bytes), j)
        transpose32(square)
        for i in range(LANES32):
            if j + i >= done:
                sums = mul_add32(square[i], square[i], sums)
                store32(codes + (j + i) * PANEL_ROWS, square[i])
        done += LANES32
    # The length is itself rounded, by under 2 ** -9 of it.
    store32(panel.errors + first_lane, square_root32(sums) * <float>(2.0 ** -23 + 2.0 ** -32) + LEAST_ERROR)
    store32(panel.steps + first_lane, splat32(0))
    store32(panel.norms + first_lane, splat32(0))


cdef void pack_lanes(const Space* space, Precision precision, const double* points, int64_t first_lane,
                     int64_t count, Panel panel, void* spare) noexcept nogil:
    cdef int64_t steps = steps_of(precision, space.columns), i
    cdef char* codes = <char*>spare + padded_bytes(space.columns)
    cdef Code coded
    while precision == SINGLES and count >= LANES32:
        pack_singles(space[0], points, first_lane, panel)
        points, first_lane, count = points + LANES32 * space.columns, first_lane + LANES32, count - LANES32
    for i in range(first_lane, first_lane + count):
        if precision == BYTES:
            coded = encode_bytes(space[0], points, 127, BYTE_OFFSET, codes, <float*>spare)
        else:
            coded = encode_floats(space[0], precision, points, codes)
        if precision == DOUBLES:
            interleave(panel.codes + 8 * i, codes, steps, 8)
        else:
            interleave(panel.codes + 4 * i, codes, steps, 4)
        panel.steps[i], panel.norms[i], panel.errors[i] = coded.step, coded.norm, coded.error
        points += space.columns


cdef Panel open_panel(const Space* space, Precision precision, int64_t count, void* memory) noexcept nogil:
    cdef Panel panel = panel_at(memory)
    cdef int64_t i
    if count < PANEL_ROWS:
        memset(memory, 0, panel_bytes(precision, space.columns))
        for i in range(count, PANEL_ROWS):
            panel.errors[i] = NAN
    return panel


cdef void pack_panel(const Space* space, Precision precision, const double* points, int64_t count,
                     void* memory, void* spare) noexcept nogil:
    pack_lanes(space, precision, points, 0, count, open_panel(space, precision, count, memory), spare)


cdef void pack_rows(const Space* space, Precision precision, const Matrix* rows, int64_t first, int64_t count,
                    void* memory, void* spare) noexcept nogil:
    cdef Panel panel = open_panel(space, precision, count, memory)
    cdef double* buffer = <double*>(<char*>spare + 2 * padded_bytes(space.columns))
    # Few enough rows to stay in the first cache, but whole cache lines of data that lies by columns.
    cdef int64_t height = max(1024 // space.columns, 8 if rows.by_columns else 1), lane = 0, taken
    cdef int64_t row_bytes
    cdef const char* singles = packed_rows(rows, FLOAT32, &row_bytes)
    if (precision == SINGLES and count == PANEL_ROWS
            and space.scale == 1 and not space.pivots and not space.unit_length):
        if rows.by_columns:
            pack_singles_by_column(space[0], rows, first, panel, buffer)
            return
        if singles and space.single_centre:
            for lane in range(TILE_VECTORS):
                pack_from_singles(space[0], singles + (first + lane * LANES32) * row_bytes, row_bytes,
                                  lane * LANES32, panel)
            return
    if precision == SINGLES:
        height = max(height, <int64_t>LANES32)
    if height > LANES32:
        height -= height % LANES32
    while lane < count:
        taken = min(height, count - lane)
        pack_lanes(space, precision, load_points(space, rows, first + lane, taken, buffer), lane, taken,
                   panel, spare)
        lane += taken
