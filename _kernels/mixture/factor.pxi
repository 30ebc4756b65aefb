# Precision factors of many covariances at once. NumPy cannot invert a triangle, and its threads would go
# on spinning through the pass that follows.

cdef struct Factoring:
    const double* covariances
    double* factors
    int64_t columns, count, task_matrices


cdef void subtract_rows(double* row, const double* rows, int64_t step, int64_t count,
                        const double* multipliers, int64_t length) noexcept nogil:
    """row -= multipliers @ rows, for `count` rows of this length."""
    cdef f64v sums[4]
    cdef int64_t room[4]
    cdef int64_t j = 0, p
    cdef int v
    while j < length:
        for v in range(4):
            room[v] = max(length - j - v * LANES, 0)
            sums[v] = load_first(row + j + v * LANES, room[v])
        for p in range(count):
            for v in range(4):
                sums[v] = mul_add(load_first(rows + p * step + j + v * LANES, room[v]),
                                  splat(-multipliers[p]), sums[v])
        for v in range(4):
            store_first(row + j + v * LANES, sums[v], room[v])
        j += 4 * LANES


cdef bint factor_one(const double* covariance, int64_t n, double* upper, double* spare) noexcept nogil:
    """Cholesky's R, with R'R the covariance, and then its inverse in the same place."""
    cdef int64_t i, j
    cdef double* row
    cdef double root
    for i in range(n):
        row = upper + i * n
        for j in range(i):
            spare[j], row[j] = upper[j * n + i], 0
        memcpy(row + i, covariance + i * n + i, (n - i) * sizeof(double))
        subtract_rows(row + i, upper + i, n, i, spare, n - i)
        # A pivot within rounding of 0 says nothing about the variance that is left.
        if not row[i] > n * DBL_EPSILON * covariance[i * n + i] or (n > 256 and cancelled()):
            return False
        root = sqrt(row[i])
        for j in range(i, n):
            row[j] /= root
    for i in range(n - 1, -1, -1):
        row = upper + i * n
        row[i] = 1 / row[i]
        for j in range(i + 1, n):
            spare[j], row[j] = row[j] * row[i], 0
        j = i + 1
        while j < n:
            subtract_rows(row + j, row + n + j, n, min(j + 4 * LANES, n) - i - 1, spare + i + 1,
                          min(4 * LANES, n - j))
            j += 4 * LANES
        if n > 256 and cancelled():
            return False
    return True


cdef void factor_some(void* context, int64_t task, void* scratch) noexcept nogil:
    cdef const Factoring* job = <Factoring*>context
    cdef int64_t size = job.columns * job.columns, k, i
    for k in range(task * job.task_matrices, min((task + 1) * job.task_matrices, job.count)):
        if not factor_one(job.covariances + k * size, job.columns, job.factors + k * size, <double*>scratch):
            for i in range(size):
                job.factors[k * size + i] = NAN
