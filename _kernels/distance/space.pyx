"""Rows as points, and exact distances between them."""

from libc.math cimport fabs, fmax, fmin, ilogb, ldexp, sqrt
from libc.stdlib cimport calloc, free, malloc

from statkern._kernels.distance.exact cimport (
    EUCLIDEAN, GREATEST_SAFE_SUM, LEAST_SAFE_SUM, LONGEST_RUN, MANHATTAN, run_sum,
)
from statkern._kernels.input.loader cimport (
    FLOAT32, FLOAT64, block_of, load_block, load_series, packed_rows,
)
from statkern._kernels.runtime.memory cimport checked
from statkern._kernels.runtime.scalars cimport prefetch
from statkern._kernels.simd.vector cimport load_widened, square_root, store_first

include "codes.pxi"

cdef extern from "<algorithm>" namespace "std" nogil:
    void nth_element(double* first, double* nth, double* last)

cdef enum:
    SAMPLE_ROUNDS = 4  # the frame comes from up to 3 ** 4 rows
    SAMPLE_ROWS = 81

cdef double BAND = 2.0 ** 600


cdef double deciding_sum(Metric metric, const double* a, const double* b, int64_t columns) noexcept nogil:
    cdef int64_t half = columns // 16 * 8
    if columns > LONGEST_RUN:
        return deciding_sum(metric, a, b, half) + deciding_sum(metric, a + half, b + half, columns - half)
    return run_sum(MANHATTAN, a, b, columns) if metric == MANHATTAN else run_sum(EUCLIDEAN, a, b, columns)


cdef Measure measure(Metric metric, const double* a, const double* b, int64_t columns,
                     double* spare) noexcept nogil:
    cdef double total = deciding_sum(metric, a, b, columns)
    cdef bint tiny = total < LEAST_SAFE_SUM
    cdef int64_t j
    if LEAST_SAFE_SUM <= total <= GREATEST_SAFE_SUM:
        return Measure(0, total)
    for j in range(columns):
        spare[j] = (a[j] - b[j]) * BAND if tiny else a[j] / BAND - b[j] / BAND
        spare[columns + j] = 0
    return Measure(-1 if tiny else 1, deciding_sum(metric, spare, spare + columns, columns))


cdef void distances_of(const Space* space, int band, const double* sums, int64_t count,
                       double* distances) noexcept nogil:
    cdef double factor = 1 if band == 0 else BAND if band > 0 else 1 / BAND
    cdef double unscale = 0.5 * factor if space.unit_length else 1 / space.scale
    cdef bint root = space.metric == EUCLIDEAN and not space.unit_length
    cdef int64_t i = 0
    cdef f64v total
    while i < count:
        total = load_first(sums + i, count - i)
        store_first(distances + i, (square_root(total) if root else total) * factor * unscale, count - i)
        i += LANES


cdef inline void multiply(double* values, int64_t count, double factor) noexcept nogil:
    cdef int64_t j
    for j in range(count):
        values[j] *= factor


cdef double squared_length(const double* point, int64_t columns) noexcept nogil:
    cdef int64_t half = columns // 16 * 8
    if columns > LONGEST_RUN:
        return squared_length(point, half) + squared_length(point + half, columns - half)
    return run_sum(EUCLIDEAN, point, ORIGIN, columns)


cdef double[LONGEST_RUN] ORIGIN


cdef void normalise(double* point, int64_t columns) noexcept nogil:
    cdef double total = squared_length(point, columns)
    if not LEAST_SAFE_SUM <= total <= GREATEST_SAFE_SUM:
        multiply(point, columns, BAND if total < 1 else 1 / BAND)
        total = squared_length(point, columns)
    if total > 0:
        multiply(point, columns, 1 / sqrt(total))


cdef inline void widen(const float* values, int64_t count, double* out) noexcept nogil:
    cdef int64_t i = 0
    while i + LANES <= count:
        # A long run is part of a pass over the rows.
        if count >= 256:
            prefetch(values + i + 2048)
        store(out + i, load_widened(values + i))
        i += LANES
    while i < count:
        out[i] = values[i]
        i += 1


cdef const double* load_points(const Space* space, const Matrix* rows, int64_t first, int64_t count,
                               double* buffer) noexcept nogil:
    cdef int64_t columns = space.columns, step = 0, i
    cdef const char* doubles = packed_rows(rows, FLOAT64, &step)
    cdef const char* singles = packed_rows(rows, FLOAT32, &step)
    cdef const float* values
    if (doubles and (count == 1 or step == 8 * columns)
            and space.scale == 1 and not space.pivots and not space.unit_length):
        return <const double*>(doubles + first * step)
    if singles and (count == 1 or step == 4 * columns) and not space.pivots:
        values = <const float*>(singles + first * step)
        widen(values, count * columns, buffer)
    else:
        load_block(rows, block_of(first, count, 0, columns), space.pivots, buffer, columns, 1)
    if space.unit_length:
        for i in range(count):
            normalise(buffer + i * columns, columns)
    elif space.scale != 1:
        multiply(buffer, count * columns, space.scale)
    return buffer


cdef void prefetch_row(const Matrix* rows, int64_t row) noexcept nogil:
    cdef int64_t offset, length = rows.columns * rows.values.columns.stride[0]
    if rows.values.direct and (not rows.by_columns or rows.columns == 1):
        # The hardware follows a longer row by itself.
        for offset in range(0, min(length, 512) + 63, 64):
            prefetch(rows.values.data + row * rows.values.rows.stride[0] + offset)


cdef const double* sample_point(const Space* space, const Matrix* rows, int64_t number, int64_t samples,
                                double* buffer) noexcept nogil:
    # A stride of 29 deals neighbouring rows to different groups of three.
    return load_points(space, rows, (2 * (number * 29 % samples) + 1) * rows.rows // (2 * samples), 1, buffer)


cdef void remedian(const Space* space, const Matrix* rows, int64_t first, int64_t count, int64_t samples,
                   double* out) noexcept nogil:
    """Medians of medians of three (Rousseeuw and Bassett, 1990). Uses two more points of `out` a round."""
    cdef int64_t columns = space.columns, j
    cdef const double* point
    if count == 1:
        point = sample_point(space, rows, first, samples, out)
        for j in range(columns):
            out[j] = point[j]
        return
    for j in range(3):
        remedian(space, rows, first + j * (count // 3), count // 3, samples, out + j * columns)
    for j in range(columns):
        out[j] = median_of_three(out[j], out[columns + j], out[2 * columns + j])


cdef void choose_frame(Space* space, const Matrix* rows, double* spare) noexcept nogil:
    cdef int64_t samples = 1, apart = 0, i, j
    cdef double spans[SAMPLE_ROWS]
    cdef double span, offset = 0
    cdef f64v gaps, widest
    cdef const double* point
    while samples < SAMPLE_ROWS and 3 * samples <= rows.rows:
        samples *= 3
    remedian(space, rows, 0, samples, samples, spare)
    for j in range(space.columns):
        space.centre[j] = spare[j]
        offset = max(offset, fabs(spare[j]))
    for i in range(samples):
        point = sample_point(space, rows, i, samples, spare)
        widest, j = splat(0), 0
        while j < space.columns:
            gaps = load_first(point + j, space.columns - j) - load(space.centre + j)
            widest = maximum(absolute(gaps), widest)
            j += LANES
        spans[apart] = span = max_lanes(widest)
        apart += span > 0
    nth_element(spans, spans + apart // 2, spans + apart)
    span = spans[apart // 2] if apart else offset if offset > 0 else 1
    cdef int exponent = ilogb(fmin(fmax(span, 2.0 ** -1000), 2.0 ** 1000))
    if not -300 < exponent < 300 and not space.unit_length:
        space.scale = ldexp(1, -max(exponent, min(0, ilogb(fmax(offset, 2.0 ** -1000)) - 900)))
        multiply(space.centre, space.columns, space.scale)
    space.inverse_unit = ldexp(1, -exponent) / space.scale


cdef int open_space(Space* space, const Matrix* rows, Metric metric, bint unit_length) except -1 nogil:
    cdef int64_t columns = rows.columns, step, j
    cdef double* centre = <double*>calloc(2, padded_bytes(columns))
    cdef double* spare = <double*>malloc((2 * SAMPLE_ROUNDS + 1) * columns * sizeof(double))
    space[0] = Space(columns, metric, unit_length, NULL, 1, centre, 1, NULL)
    if not (centre and spare):
        free(spare)
        checked(NULL)
    if rows.rows and rows.wide_integers and not unit_length:
        load_block(rows, block_of(rows.rows // 2, 1, 0, columns), NULL, spare, columns, 1)
        for j in range(columns):
            if fabs(spare[j]) >= 2.0 ** 52 and (not rows.parts or rows.parts[j].wide_integers):
                space.pivots = centre + padded_bytes(columns) // 8
                space.pivots[j] = spare[j]
    if rows.rows:
        choose_frame(space, rows, spare)
    # The centre is made of the rows' own values. Within these units, only a value beyond reach overflows.
    if (packed_rows(rows, FLOAT32, &step) and columns >= LANES32 and metric == EUCLIDEAN and not unit_length
            and space.scale == 1 and 2.0 ** -60 < space.inverse_unit < 2.0 ** 60):
        space.single_centre = <float*>(centre + padded_bytes(columns) // 8)
        for j in range(columns):
            space.single_centre[j] = <float>centre[j]
    free(spare)
    return 0


cdef void close_space(Space* space) noexcept nogil:
    free(space.centre)
    space.centre = NULL
