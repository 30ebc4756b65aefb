# out += Z'Z in float64 (BLAS's SYRK), by one register tile over packed panels. Header only: call
# `add_gram` from one place in a module. For weights, pack each row times the root of its weight.

from libc.stdint cimport int64_t

from statkern._kernels.runtime.scalars cimport prefetch
from statkern._kernels.simd.vector cimport LANES, f64v, load, load_first, mul_add, splat, store_first


cdef extern from * nogil:
    enum:
        TILE_HEIGHT "(simd::LANES < 4 ? 4 : simd::LANES)"

# Z's cell (i, j) is cells[j // LANES * step + i * LANES + j % LANES]. Columns are padded, with anything,
# to a multiple of TILE_HEIGHT.
cdef struct Panels:
    double* cells
    int64_t rows, columns, step

# Memory to prefetch while multiplying: `step` bytes further for each row of each tile. May be (NULL, 0).
cdef struct Ahead:
    const char* address
    int64_t step


cdef inline int64_t panel_step(int64_t rows) noexcept nogil:
    """The `step` for at most this many rows. The spare row spreads the panels over the cache's sets."""
    return (rows + 1) * LANES


cdef inline int64_t panel_count(int64_t columns) noexcept nogil:
    return (columns + TILE_HEIGHT - 1) // TILE_HEIGHT * TILE_HEIGHT // LANES


cdef inline int64_t tile_count(int64_t columns) noexcept nogil:
    """About how many tiles the whole triangle takes."""
    cdef int64_t panels = (columns + LANES - 1) // LANES
    return max((panels * (panels + 3) + 2) // 6 * LANES // TILE_HEIGHT, 1)


cdef inline void add_tile(Panels z, int64_t i, int64_t j, int vectors, double* out, int64_t out_step,
                          Ahead* ahead) noexcept nogil:
    cdef const double* left = z.cells + i // LANES * z.step
    cdef const double* right = z.cells + j // LANES * z.step
    cdef const char* upcoming = ahead.address
    cdef f64v sums[TILE_HEIGHT][3]
    cdef f64v row[3]
    cdef f64v factor
    cdef double* cell
    cdef int64_t _, room
    cdef int r, v
    for r in range(TILE_HEIGHT):
        for v in range(vectors):
            sums[r][v] = splat(0)
    for _ in range(z.rows):
        for v in range(vectors):
            row[v] = load(right + v * z.step)
        for r in range(TILE_HEIGHT):
            factor = splat(left[r // LANES * z.step + r % LANES])
            for v in range(vectors):
                sums[r][v] = mul_add(factor, row[v], sums[r][v])
        prefetch(upcoming)
        left, right, upcoming = left + LANES, right + LANES, upcoming + ahead.step
    ahead.address = upcoming
    for r in range(TILE_HEIGHT):
        for v in range(vectors):
            cell = out + (i + r) * out_step + j + v * LANES
            room = LANES if v < vectors - 1 else z.columns - j - v * LANES
            if i + r < z.columns:
                store_first(cell, load_first(cell, room) + sums[r][v], room)


cdef inline void add_gram(Panels z, int64_t first_row, int64_t stop_row, int64_t first_column,
                          int64_t stop_column, double* out, int64_t out_step, Ahead ahead) noexcept nogil:
    """Adds one rectangle of Z'Z to the same cells of `out`. Cells below the diagonal get anything.

    Each bound is a multiple of TILE_HEIGHT, or z.columns.
    """
    cdef int64_t i = first_row, j, left
    while i < stop_row:
        j = max(i, first_column)
        while j < stop_column:
            left = (stop_column - j + LANES - 1) // LANES
            if left == 1:
                add_tile(z, i, j, 1, out, out_step, &ahead)
                j += LANES
            elif left == 2 or left == 4:
                add_tile(z, i, j, 2, out, out_step, &ahead)
                j += 2 * LANES
            else:
                add_tile(z, i, j, 3, out, out_step, &ahead)
                j += 3 * LANES
        i += TILE_HEIGHT
