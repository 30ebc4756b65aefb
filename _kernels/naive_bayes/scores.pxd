# Log scores of rows under several classes, and the probabilities that follow. Header only.
#
# Classes lie along the lanes, and a score adds its columns' terms in their order. So a row's result does not
# depend on the rows beside it, on the layout, or on how the columns are cut into blocks.

from libc.math cimport INFINITY
from libc.stdint cimport int64_t, uint64_t

from statkern._kernels.runtime.scalars cimport prefetch
from statkern._kernels.simd.elementary cimport vector_exp
from statkern._kernels.simd.vector cimport (
    LANES, f64v, first_lanes, is_nan, load, load_first, max_lanes, maximum, mul_add, select, splat, store,
    store_first, sum_lanes,
)

# What a cell x adds to a class's score.
cdef enum Law:
    GAUSSIAN            # -((x - value) scale + shift)^2. The shift holds what rounding took from the mean
    GAUSSIAN_WITH_GAPS  # the same plus the offset; nothing if x is NaN
    LINEAR              # x value
    LOOKUP              # the value in row x of the column's own table, or in its last row if there is no such

# Tables with a row for each column and an entry for each class. Whole vectors are read from every row.
cdef struct Terms:
    const double* values
    const double* scales   # 1 / sqrt(2 variance)
    const double* shifts
    const double* offsets
    const int64_t* starts  # for LOOKUP: column j has rows starts[j] to starts[j + 1] - 1 of `values`
    int64_t stride

# Cell (i, j) is x[i * row_step + j * column_step], and belongs to column first_column + j of the tables.
cdef struct Cells:
    const double* x
    int64_t rows, columns, row_step, column_step, first_column
    # The next block is fetched while this one is worked on, so many bytes for each cell; or none.
    const char* upcoming
    int64_t upcoming_bytes


cdef inline f64v add_term(Law law, const Terms* terms, int64_t column, int64_t first_class, double x,
                          f64v score) noexcept nogil:
    cdef int64_t at = column * terms.stride + first_class, start
    cdef f64v z
    if law == LOOKUP:
        start = terms.starts[column]
        at = start + min(<uint64_t><int64_t>x, <uint64_t>(terms.starts[column + 1] - 1 - start))
        return score + load(terms.values + at * terms.stride + first_class)
    if law == LINEAR:
        return mul_add(splat(x), load(terms.values + at), score)
    z = mul_add(splat(x) - load(terms.values + at), load(terms.scales + at), load(terms.shifts + at))
    if law == GAUSSIAN:
        return mul_add(-z, z, score)
    return select(is_nan(splat(x)), score, score + mul_add(-z, z, load(terms.offsets + at)))


cdef inline void add_tile(Law law, const Terms* terms, const Cells* cells, int64_t row, int height,
                          int64_t first_class, int vectors, double* scores, int64_t step) noexcept nogil:
    cdef f64v sums[8]
    cdef const double* x = cells.x + row * cells.row_step
    cdef int64_t j, advance = height * cells.upcoming_bytes if first_class == 0 else 0
    cdef const char* upcoming = cells.upcoming + row * cells.columns * cells.upcoming_bytes
    cdef int i, v
    scores += row * step + first_class
    for i in range(height):
        for v in range(vectors):
            sums[i * vectors + v] = load(scores + i * step + v * LANES)
    for j in range(cells.first_column, cells.first_column + cells.columns):
        for i in range(height):
            for v in range(vectors):
                sums[i * vectors + v] = add_term(law, terms, j, first_class + v * LANES,
                                                 x[i * cells.row_step], sums[i * vectors + v])
        x += cells.column_step
        prefetch(upcoming)
        upcoming += advance
    for i in range(height):
        for v in range(vectors):
            store(scores + i * step + v * LANES, sums[i * vectors + v])


cdef inline void add_strip(Law law, const Terms* terms, const Cells* cells, int64_t first_class, int vectors,
                           double* scores, int64_t step) noexcept nogil:
    cdef int64_t row = 0
    while row + 8 // vectors <= cells.rows:
        add_tile(law, terms, cells, row, 8 // vectors, first_class, vectors, scores, step)
        row += 8 // vectors
    while row < cells.rows:
        add_tile(law, terms, cells, row, 1, first_class, vectors, scores, step)
        row += 1


cdef inline void add_scores(Law law, Terms terms, Cells cells, double* scores, int64_t step) noexcept nogil:
    """Adds the cells' terms to rows of `step` scores, a multiple of LANES. Give `law` as a constant."""
    cdef int64_t first_class = 0
    while first_class + 2 * LANES <= step:
        add_strip(law, &terms, &cells, first_class, 2, scores, step)
        first_class += 2 * LANES
    if first_class < step:
        add_strip(law, &terms, &cells, first_class, 1, scores, step)


cdef inline double top_score(const double* scores, int64_t classes) noexcept nogil:
    """The highest of a row of scores, which has room for whole vectors."""
    cdef f64v top = splat(-INFINITY)
    cdef int64_t k = 0
    while k + LANES < classes:
        top = maximum(top, load(scores + k))
        k += LANES
    return max_lanes(select(first_lanes(classes - k), maximum(top, load(scores + k)), top))


cdef inline void to_probabilities(const double* scores, int64_t step, int64_t rows, int64_t classes,
                                  double* out, double* tops, double* totals) noexcept nogil:
    """Writes each row's exp(score) / sum(exp(score)) to `out`, without gaps. `out` is not `scores`.

    The logarithm of the sum is tops[i] + log(totals[i]). A row whose top is -inf gets NaN.
    """
    cdef int64_t i, k, size = rows * classes
    cdef f64v total
    for i in range(rows):
        tops[i], k = top_score(scores + i * step, classes), 0
        while k < classes:
            # Spilling into the next row is cheaper than a partial store, and that row is written later.
            store_first(out + i * classes + k, load(scores + i * step + k) - tops[i], size - i * classes - k)
            k += LANES
    # Without gaps, every lane of the costly step is in use.
    k = 0
    while k < size:
        store_first(out + k, vector_exp(load_first(out + k, size - k)), size - k)
        k += LANES
    for i in range(rows):
        total, k = splat(0), 0
        while k < classes:
            total = total + load_first(out + i * classes + k, classes - k)
            k += LANES
        totals[i] = sum_lanes(total)
    for i in range(rows):
        for k in range(classes):
            out[i * classes + k] /= totals[i]
