# The register tile: a few broadcast points against a panel of points that lie across the lanes.
# Callers pass `rows` and `metric` as constants and add their own epilogue, so the sums stay in registers.
# Sums are laid out as sums[row * TILE_VECTORS + vector].

from libc.stdint cimport int32_t, int64_t

from statkern._kernels.distance.exact cimport MANHATTAN, Metric
from statkern._kernels.distance.space cimport BYTES, DOUBLES, SINGLES, Code, Precision
from statkern._kernels.simd.bytes cimport byte_dot
from statkern._kernels.simd.shuffle cimport narrow
from statkern._kernels.simd.vector cimport (
    LANES, LANES32, absolute, absolute32, f32v, f64v, i32v, int_to_float, load, load32, load_int, maximum32,
    mul_add, mul_add32, splat, splat32, splat_int, square_root32,
)

cdef extern from *:
    enum:
        TILE_ROWS "(VECTOR_REGISTERS == 32 ? 6 : 4)"
        TILE_VECTORS "(VECTOR_REGISTERS / 8)"
        PANEL_ROWS "(VECTOR_REGISTERS / 8 * simd::LANES32)"

cdef enum:
    LARGEST_TILE = 24
    # Dot products of bytes stay within int32, and float32 sums within their stated error.
    MOST_CODED_COLUMNS = 1 << 16

# The fields of each row's Code, then for each step one word of each row: 4 bytes, a float32 or a float64.
# A row that is absent has the error NaN, which fails every test.
cdef struct Panel:
    float* steps
    float* norms
    float* errors
    char* codes


cdef inline Panel panel_at(const void* memory) noexcept nogil:
    cdef Panel panel
    panel.steps = <float*>memory
    panel.norms = panel.steps + PANEL_ROWS
    panel.errors = panel.norms + PANEL_ROWS
    panel.codes = <char*>(panel.errors + PANEL_ROWS)
    return panel


cdef inline int64_t steps_of(Precision precision, int64_t columns) noexcept nogil:
    return (columns + 3) // 4 if precision == BYTES else columns


cdef inline int64_t code_bytes(Precision precision, int64_t columns) noexcept nogil:
    return steps_of(precision, columns) * (8 if precision == DOUBLES else 4)


cdef inline int64_t panel_bytes(Precision precision, int64_t columns) noexcept nogil:
    return (12 + code_bytes(precision, columns)) * PANEL_ROWS


cdef inline void byte_tile(int rows, const char* codes, int64_t row_bytes, const Code* coded, Panel panel,
                           int64_t steps, f32v* sums) noexcept nogil:
    """Squared distances between the rounded points, each short of the broadcast point's norm."""
    cdef i32v dots[LARGEST_TILE]
    cdef i32v across[4]
    cdef i32v word
    cdef int64_t step = 0
    cdef int i, v
    for i in range(rows):
        for v in range(TILE_VECTORS):
            dots[i * TILE_VECTORS + v] = splat_int(coded[i].start)
    while True:
        for v in range(TILE_VECTORS):
            across[v] = load_int(panel.codes + (step * PANEL_ROWS + v * LANES32) * 4)
        for i in range(rows):
            word = splat_int((<const int32_t*>(codes + i * row_bytes))[step])
            for v in range(TILE_VECTORS):
                dots[i * TILE_VECTORS + v] = byte_dot(dots[i * TILE_VECTORS + v], across[v], word)
        step += 1
        if step == steps:
            break
    for v in range(TILE_VECTORS):
        for i in range(rows):
            sums[i * TILE_VECTORS + v] = mul_add32(
                int_to_float(dots[i * TILE_VECTORS + v]) * load32(panel.steps + v * LANES32),
                splat32(<float>-2 * coded[i].step), load32(panel.norms + v * LANES32))


cdef inline void single_tile(int rows, Metric metric, const char* codes, int64_t row_bytes, Panel panel,
                             int64_t steps, f32v* sums) noexcept nogil:
    """Sums of squared or absolute differences, in float32."""
    cdef f32v across[4]
    cdef f32v value, difference
    cdef int64_t step = 0
    cdef int i, v, at
    for i in range(rows):
        for v in range(TILE_VECTORS):
            sums[i * TILE_VECTORS + v] = splat32(0)
    while True:
        for v in range(TILE_VECTORS):
            across[v] = load32(<float*>panel.codes + step * PANEL_ROWS + v * LANES32)
        for i in range(rows):
            value = splat32((<const float*>(codes + i * row_bytes))[step])
            for v in range(TILE_VECTORS):
                at, difference = i * TILE_VECTORS + v, across[v] - value
                sums[at] = (sums[at] + absolute32(difference) if metric == MANHATTAN
                            else mul_add32(difference, difference, sums[at]))
        step += 1
        if step == steps:
            break


cdef inline void half_double_tile(int rows, Metric metric, const char* codes, int64_t row_bytes,
                                  const double* half_panel, int64_t steps, f32v* sums) noexcept nogil:
    cdef f64v wide[LARGEST_TILE]
    cdef f64v across[4]
    cdef f64v value, difference
    cdef int64_t step = 0
    cdef int i, v, at
    for i in range(rows):
        for v in range(TILE_VECTORS):
            wide[i * TILE_VECTORS + v] = splat(0)
    while True:
        for v in range(TILE_VECTORS):
            across[v] = load(half_panel + step * PANEL_ROWS + v * LANES)
        for i in range(rows):
            value = splat((<const double*>(codes + i * row_bytes))[step])
            for v in range(TILE_VECTORS):
                at, difference = i * TILE_VECTORS + v, across[v] - value
                wide[at] = (wide[at] + absolute(difference) if metric == MANHATTAN
                            else mul_add(difference, difference, wide[at]))
        step += 1
        if step == steps:
            break
    for i in range(rows):
        for v in range(<int>TILE_VECTORS // 2):
            at = i * TILE_VECTORS + 2 * v
            sums[at - v] = narrow(wide[at], wide[at + 1])


cdef inline void tile(int rows, Precision precision, Metric metric, const char* codes, int64_t row_bytes,
                      const Code* coded, Panel panel, int64_t steps, f32v* sums) noexcept nogil:
    """With `coded[row].norm` added, each sum is that of the rounded points. BYTES are Euclidean only."""
    cdef int half
    if precision == BYTES:
        byte_tile(rows, codes, row_bytes, coded, panel, steps, sums)
    elif precision == SINGLES:
        single_tile(rows, metric, codes, row_bytes, panel, steps, sums)
    else:
        for half in range(2):
            half_double_tile(rows, metric, codes, row_bytes, <double*>panel.codes + half * PANEL_ROWS // 2,
                             steps, sums + half * TILE_VECTORS // 2)


cdef inline float stretch_of(Precision precision, int64_t columns) noexcept nogil:
    """At least the relative error of a distance from a tile, and of the few operations that bound it."""
    return (32 + (columns if precision == SINGLES else 0)) * 2.0 ** -23


# Bounds, in frame units, on the distance that the deciding sum gives. `sums` and `norms` are a tile's sums
# and the two points' norms, all with the broadcast point's added; `errors` are those of both points, added.

cdef inline f32v lower_bounds(Metric metric, f32v sums, f32v errors, float stretch) noexcept nogil:
    if metric != MANHATTAN:
        sums = square_root32(maximum32(sums, splat32(0)))
    return sums * <float>(1 - stretch) - errors


cdef inline f32v upper_bounds(Metric metric, f32v sums, f32v norms, f32v errors,
                              float stretch) noexcept nogil:
    if metric != MANHATTAN:
        sums = square_root32(maximum32(mul_add32(norms, splat32(2.0 ** -18), sums), splat32(0)))
    return sums * <float>(1 + stretch) + errors
