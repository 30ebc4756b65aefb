# The E step, with rows across the lanes: column j of a block is cells[j * step:]. Every density comes from
# differences to the component's own mean, and a lane's result does not depend on the other lanes.

cdef extern from * nogil:
    enum:
        VECTORS "(VECTOR_REGISTERS / 8)"  # of rows in a tile
        TILE_ROWS "(VECTOR_REGISTERS / 8 * simd::LANES)"

cdef enum:
    BAND = 4  # whitened coordinates that are formed at once

# Four sums for a tile of rows.
cdef struct Band:
    f64v a[VECTORS]
    f64v b[VECTORS]
    f64v c[VECTORS]
    f64v d[VECTORS]

# A component's log density is its constant less half of
cdef enum Form:
    SPHERICAL  # factor |x - mean|^2
    DIAGONAL   # |factors * (x - mean)|^2
    FULL       # |(x - mean) U|^2, for its own upper triangular U
    SHARED     # the same for one U
    WHITENED   # |(x - origin) U - mean|^2, for one U and means that are whitened already

cdef struct Mixture:
    Form form
    int64_t components, columns
    const double* means
    const double* factors
    const double* unpacked  # the factors as they were given
    const double* constants
    const double* origin
    double sharpness  # multiplies the log densities before they are normalised


cdef inline int64_t first_band(int64_t columns) noexcept nogil:
    """Bands end at the last column, so that the short one is the cheapest and starts below 0."""
    return -(-columns & (BAND - 1))


cdef inline int64_t triangle_values(int64_t columns) noexcept nogil:
    return columns * (columns + 1) // 2


cdef void pack_triangle(const double* upper, int64_t columns, double* out) noexcept nogil:
    """Lays out U in the order that `whiten` reads it."""
    cdef int64_t first = first_band(columns), j, m
    while first < columns:
        for j in range(first + BAND):
            for m in range(max(first, j), first + BAND):
                out[0] = upper[j * columns + m]
                out += 1
        first += BAND


cdef inline const double* add_column(const double* cells, double mean, const double* factors, int start,
                                     int vectors, Band* band) noexcept nogil:
    """Adds a column's part to the band's coordinates from `start` on. Returns the next column's factors."""
    # Written out, as below: in loops, the compiler would keep the sums in memory.
    cdef f64v a = splat(factors[0]), b = splat(factors[max(1 - start, 0)])
    cdef f64v c = splat(factors[max(2 - start, 0)]), d = splat(factors[3 - start]), centred
    cdef int v
    for v in range(vectors):
        centred = load(cells + v * LANES) - mean
        if start <= 0:
            band.a[v] = mul_add(centred, a, band.a[v])
        if start <= 1:
            band.b[v] = mul_add(centred, b, band.b[v])
        if start <= 2:
            band.c[v] = mul_add(centred, c, band.c[v])
        band.d[v] = mul_add(centred, d, band.d[v])
    return factors + BAND - start


cdef inline void finish(const f64v* coordinate, int64_t j, int vectors, f64v* squares, bint keep,
                        double* kept) noexcept nogil:
    cdef int v
    for v in range(vectors):
        if keep:
            store(kept + (j * vectors + v) * LANES, coordinate[v])
        else:
            squares[v] = mul_add(coordinate[v], coordinate[v], squares[v])


cdef inline void whiten(const double* cells, int64_t step, int64_t columns, const double* mean,
                        const double* factors, int vectors, f64v* squares, bint keep,
                        double* kept) noexcept nogil:
    """Adds |(x - mean) U|^2 to `squares`, or keeps the coordinates."""
    cdef Band band
    cdef int64_t j = first_band(columns), i
    cdef int v
    while j < columns:
        for v in range(vectors):
            band.a[v] = band.b[v] = band.c[v] = band.d[v] = splat(0)
        for i in range(j):
            factors = add_column(cells + i * step, mean[i], factors, 0, vectors, &band)
        if j >= 0:
            factors = add_column(cells + j * step, mean[j], factors, 0, vectors, &band)
            finish(band.a, j, vectors, squares, keep, kept)
        if j >= -1:
            factors = add_column(cells + (j + 1) * step, mean[j + 1], factors, 1, vectors, &band)
            finish(band.b, j + 1, vectors, squares, keep, kept)
        if j >= -2:
            factors = add_column(cells + (j + 2) * step, mean[j + 2], factors, 2, vectors, &band)
            finish(band.c, j + 2, vectors, squares, keep, kept)
        factors = add_column(cells + (j + 3) * step, mean[j + 3], factors, 3, vectors, &band)
        finish(band.d, j + 3, vectors, squares, keep, kept)
        j += BAND


cdef inline f64v add_square(f64v x, const Mixture* mixture, int64_t at, bint scaled,
                            f64v squares) noexcept nogil:
    cdef f64v centred = x - mixture.means[at]
    if scaled:
        centred = centred * mixture.factors[at]
    return mul_add(centred, centred, squares)


cdef inline void record(const Mixture* mixture, int64_t k, const f64v* squares, int vectors, double* logs,
                        int64_t step, f64v* top) noexcept nogil:
    cdef double half = -0.5 * mixture.factors[k] * mixture.factors[k] if mixture.form == SPHERICAL else -0.5
    cdef f64v constant = splat(mixture.constants[k]), value
    cdef int v
    for v in range(vectors):
        # Overflow can give NaN, which this turns into no density.
        value = maximum(mul_add(squares[v], splat(half), constant), splat(-INFINITY))
        store(logs + k * step + v * LANES, value)
        top[v] = maximum(top[v], value)


cdef inline void record_group(const Mixture* mixture, int64_t k, bint four, bint scaled, const double* cells,
                              int64_t cell_step, int vectors, double* logs, int64_t step,
                              f64v* top) noexcept nogil:
    """Two or four components without correlations share each load. The last one stands in for any beyond."""
    cdef int64_t columns = mixture.columns, last = mixture.components - 1, j
    cdef int64_t second = min(k + 1, last), third = min(k + 2, last), fourth = min(k + 3, last)
    cdef Band sums
    cdef f64v x
    cdef int v
    for v in range(vectors):
        sums.a[v] = sums.b[v] = sums.c[v] = sums.d[v] = splat(0)
    for j in range(columns):
        for v in range(vectors):
            x = load(cells + j * cell_step + v * LANES)
            sums.a[v] = add_square(x, mixture, k * columns + j, scaled, sums.a[v])
            sums.b[v] = add_square(x, mixture, second * columns + j, scaled, sums.b[v])
            if four:
                sums.c[v] = add_square(x, mixture, third * columns + j, scaled, sums.c[v])
                sums.d[v] = add_square(x, mixture, fourth * columns + j, scaled, sums.d[v])
    record(mixture, k, sums.a, vectors, logs, step, top)
    record(mixture, second, sums.b, vectors, logs, step, top)
    if four:
        record(mixture, third, sums.c, vectors, logs, step, top)
        record(mixture, fourth, sums.d, vectors, logs, step, top)


cdef inline void record_groups(const Mixture* mixture, bint scaled, const double* cells, int64_t cell_step,
                               int vectors, double* logs, int64_t step, f64v* top) noexcept nogil:
    cdef int64_t k = 0
    while k + 2 < mixture.components:
        record_group(mixture, k, True, scaled, cells, cell_step, vectors, logs, step, top)
        k += 4
    if k < mixture.components:
        record_group(mixture, k, False, scaled, cells, cell_step, vectors, logs, step, top)


cdef inline bint log_densities(const Mixture* shared, const double* cells, int64_t step, int vectors,
                               double* spare, double* logs, double* tops) noexcept nogil:
    """Fills logs[component * step:] and the largest of them. False if some row has no finite one."""
    cdef Mixture mixture = shared[0]
    cdef int64_t columns = mixture.columns, cell_step = step, k
    cdef int64_t factor_step = triangle_values(columns) if mixture.form == FULL else 0
    cdef f64v squares[VECTORS]
    cdef f64v top[VECTORS]
    cdef bint finite = True
    cdef int v
    if mixture.form == WHITENED:
        whiten(cells, step, columns, mixture.origin, mixture.factors, vectors, squares, True, spare)
        cells, cell_step = spare, vectors * LANES
    for v in range(vectors):
        top[v] = splat(-INFINITY)
    if mixture.form == FULL or mixture.form == SHARED:
        for k in range(mixture.components):
            for v in range(vectors):
                squares[v] = splat(0)
            whiten(cells, step, columns, mixture.means + k * columns, mixture.factors + k * factor_step,
                   vectors, squares, False, NULL)
            record(&mixture, k, squares, vectors, logs, step, top)
    elif mixture.form == DIAGONAL:
        record_groups(&mixture, True, cells, step, vectors, logs, step, top)
    else:
        record_groups(&mixture, False, cells, cell_step, vectors, logs, step, top)
    for v in range(vectors):
        store(tops + v * LANES, top[v])
        finite &= all_lanes(less(splat(-INFINITY), top[v]))
    return finite


cdef bint tile_densities(const Mixture* mixture, const double* cells, int64_t step, double* spare,
                         double* logs, double* tops) noexcept nogil:
    return log_densities(mixture, cells, step, VECTORS, spare, logs, tops)


cdef unsigned draw_in(const Mixture* mixture, double* cells, int64_t step, double* spare, double* logs,
                      double* tops) noexcept nogil:
    """Moves rows whose squares overflow towards the mixture, until they do not. Returns a bit for each.

    From so far, only a row's direction decides which component takes it.
    """
    cdef unsigned moved = 0
    cdef int64_t i, j, _
    cdef double* cell
    for _ in range(40):
        for i in range(TILE_ROWS):
            if tops[i] == -INFINITY:
                moved |= 1u << i
                for j in range(mixture.columns):
                    cell = cells + j * step + i
                    cell[0] = cell[0] * 2.0 ** -64 - mixture.origin[j] * 2.0 ** -64
                    cell[0] = mixture.origin[j] + (cell[0] if isfinite(cell[0]) else 0)
        if tile_densities(mixture, cells, step, spare, logs, tops):
            break
    return moved


cdef inline f64v exponentiate(const Mixture* mixture, double* logs, int64_t step, f64v top) noexcept nogil:
    """Turns one vector of rows' log densities into responsibilities times their sum, which it returns."""
    cdef f64v total = splat(0), share
    cdef double sharpness = mixture.sharpness
    cdef int64_t k
    for k in range(mixture.components):
        share = vector_exp((load(logs + k * step) - top) * sharpness)
        store(logs + k * step, share)
        total += share
    return total


cdef inline f64v first_largest(const double* logs, int64_t step, int64_t components, f64v top) noexcept nogil:
    cdef f64v label = splat(0), number = splat(components)
    cdef int64_t k
    for k in range(components - 1, -1, -1):
        number -= 1.0
        label = select(equal(load(logs + k * step), top), number, label)
    return label
