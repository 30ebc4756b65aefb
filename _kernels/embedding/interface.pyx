"""The functions of statkern.h. Each checks its input, and calls the kernel that Python calls."""

from cpython.pycapsule cimport PyCapsule_GetPointer, PyCapsule_New
from libc.float cimport DBL_MAX
from libc.stdint cimport INT32_MAX, int32_t, int64_t
from libc.stdlib cimport calloc, free, llabs
from libc.string cimport memset

from statkern._kernels.cluster.centroids cimport lloyd_step
from statkern._kernels.distance.exact cimport EUCLIDEAN, MANHATTAN
from statkern._kernels.embedding.capi cimport (
    STK_API_VERSION, STK_BAD_ARGUMENT, STK_BAD_VALUE, STK_EUCLIDEAN, STK_FLOAT32, STK_FLOAT64, STK_MANHATTAN,
    STK_NO_MEMORY, STK_OK, stk_api, stk_index, stk_matrix, stk_moments, stk_statistics,
)
from statkern._kernels.information.measures cimport ENTROPY, measure_columns
from statkern._kernels.input.loader cimport FLOAT32, FLOAT64, Matrix, Plane
from statkern._kernels.input.scan cimport find_outside
from statkern._kernels.moments.reading cimport HIGHEST, KURTOSIS, LOWEST, MEAN, SKEW, VARIANCE, Reading, read
from statkern._kernels.moments.summarise cimport Options, summarise_columns
from statkern._kernels.moments.summary cimport Summary, add_value, merge
from statkern._kernels.neighbors.search cimport AUTOMATIC, Index, close_index, find_nearest, open_index
from statkern._kernels.runtime.memory cimport checked, drop_thread_state
from statkern._kernels.special.ufunc cimport Elementwise, apply_strided

from statkern._kernels.runtime.pool import polling_switch
from statkern._kernels.special import gamma_family, incomplete

include "boundary.pxi"

cdef extern from "numpy/arrayobject.h":
    pass

cdef extern from "numpy/ufuncobject.h":
    ctypedef struct PyUFuncObject:
        void** data

cdef extern from "statkern.h":
    const char* STK_CAPSULE_NAME

cdef struct OwnedIndex:
    Index index
    Matrix rows

# A function that raises, seen as one that returns -1 and leaves its exception for `leave`.
ctypedef int (*Update)(Summary*, const double*, const double*, int64_t) noexcept nogil
ctypedef int (*Measure)(const double*, int64_t, double*) noexcept nogil
ctypedef int (*Open)(const stk_matrix*, int, int64_t, int64_t, OwnedIndex**) noexcept nogil
ctypedef int (*Search)(const Index*, const stk_matrix*, int64_t, double*, int64_t*) noexcept nogil
ctypedef int (*Step)(const stk_matrix*, const double*, const double*, int64_t, int32_t*, double*,
                     double*) noexcept nogil


cdef const char* error_message(int code) noexcept nogil:
    if code == STK_OK:
        return "no error"
    if code == STK_BAD_ARGUMENT:
        return "a pointer is null or misaligned, arrays overlap, or a size or option is out of range"
    if code == STK_BAD_VALUE:
        return "a value is missing or infinite, or a weight or probability is negative"
    if code == STK_NO_MEMORY:
        return "out of memory"
    return "not a code of statkern"


cdef int moments_push(stk_moments* moments, double value, double weight) noexcept nogil:
    if moments == NULL:
        return STK_BAD_ARGUMENT
    if not 0 <= weight <= DBL_MAX:
        return STK_BAD_VALUE
    add_value(<Summary*>moments, value, weight)
    return STK_OK


cdef int update(Summary* total, const double* values, const double* weights, int64_t count) except -1 nogil:
    cdef Matrix series, series_weights
    cdef Summary part
    if not series_within(weights, count, 0):
        return STK_BAD_VALUE
    describe_series(&series, values, count)
    describe_series(&series_weights, weights, count)
    summarise_columns(&series, &series_weights if weights else NULL, Options(False, True), &part)
    merge(total, &part)
    return STK_OK


cdef int moments_update(stk_moments* moments, const double* values, const double* weights,
                        int64_t count) noexcept nogil:
    if moments == NULL or not (is_array(values, count) and is_array(weights, 0)):
        return STK_BAD_ARGUMENT
    cdef Call call = enter()
    return leave(call, (<Update><void*>update)(<Summary*>moments, values, weights, count))


cdef int moments_merge(stk_moments* moments, const stk_moments* other) noexcept nogil:
    if moments == NULL or other == NULL:
        return STK_BAD_ARGUMENT
    merge(<Summary*>moments, <const Summary*>other)
    return STK_OK


cdef int moments_read(const stk_moments* moments, double ddof, stk_statistics* out) noexcept nogil:
    cdef const Summary* summary = <const Summary*>moments
    if moments == NULL or out == NULL or not 0 <= ddof <= DBL_MAX:
        return STK_BAD_ARGUMENT
    out.count, out.weight_sum = summary.count, summary.weight * summary.weight_unit
    out.mean = read(summary, Reading(MEAN, 0, False))
    out.variance = read(summary, Reading(VARIANCE, ddof, False))
    out.skew = read(summary, Reading(SKEW, 0, False))
    out.kurtosis = read(summary, Reading(KURTOSIS, 0, False))
    out.min = read(summary, Reading(LOWEST, 0, False))
    out.max = read(summary, Reading(HIGHEST, 0, False))
    return STK_OK


cdef int measure_entropy(const double* p, int64_t count, double* out) except -1 nogil:
    cdef Matrix series
    cdef double nats
    describe_series(&series, p, count)
    if measure_columns(ENTROPY, &series, NULL, False, 1, &nats):
        return STK_BAD_VALUE
    out[0] = nats
    return STK_OK


cdef int entropy(const double* p, int64_t count, double* out) noexcept nogil:
    if not (is_array(p, count) and is_array(out, 1)):
        return STK_BAD_ARGUMENT
    cdef Call call = enter()
    return leave(call, (<Measure><void*>measure_entropy)(p, count, out))


cdef int build_index(const stk_matrix* rows, int metric, int64_t queries, int64_t k,
                     OwnedIndex** out) except -1 nogil:
    out[0] = <OwnedIndex*>checked(calloc(1, sizeof(OwnedIndex)))
    describe(&out[0].rows, rows)
    if not within(&out[0].rows, -DBL_MAX):
        return STK_BAD_VALUE
    open_index(&out[0].index, &out[0].rows, MANHATTAN if metric == STK_MANHATTAN else EUCLIDEAN, False,
               queries, k, AUTOMATIC)
    return STK_OK


cdef void knn_close(stk_index* index) noexcept nogil:
    if index:
        close_index(&(<OwnedIndex*>index).index)
        free(index)


cdef int knn_open(const stk_matrix* rows, int metric, int64_t expected_queries, int64_t k,
                  stk_index** out) noexcept nogil:
    if not (is_matrix(rows) and metric in (STK_EUCLIDEAN, STK_MANHATTAN) and expected_queries >= 1
            and 1 <= k <= rows.rows and out != NULL):
        return STK_BAD_ARGUMENT
    cdef OwnedIndex* owned = NULL
    cdef Call call = enter()
    cdef int code = leave(call, (<Open><void*>build_index)(rows, metric, expected_queries, k, &owned))
    if code == STK_OK:
        out[0] = <stk_index*>owned
    else:
        knn_close(<stk_index*>owned)
    return code


cdef int search(const Index* index, const stk_matrix* given, int64_t k, double* distances,
                int64_t* rows) except -1 nogil:
    cdef Matrix queries
    describe(&queries, given)
    if not within(&queries, -DBL_MAX):
        return STK_BAD_VALUE
    find_nearest(index, &queries, k, distances, rows)
    return STK_OK


cdef int knn_search(const stk_index* index, const stk_matrix* queries, int64_t k, double* distances,
                    int64_t* rows) noexcept nogil:
    cdef const OwnedIndex* owned = <const OwnedIndex*>index
    if not (index != NULL and is_matrix(queries) and queries.columns == owned.rows.columns
            and k <= owned.rows.rows and fits(queries.rows, k)
            and is_array(distances, queries.rows) and is_array(rows, queries.rows)):
        return STK_BAD_ARGUMENT
    cdef Call call = enter()
    return leave(call, (<Search><void*>search)(&owned.index, queries, k, distances, rows))


cdef int step(const stk_matrix* given, const double* weights, const double* centres, int64_t clusters,
              int32_t* labels, double* new_centres, double* cluster_weights) except -1 nogil:
    cdef Matrix rows
    describe(&rows, given)
    if not (series_within(centres, clusters * rows.columns, -DBL_MAX) and series_within(weights, rows.rows, 0)
            and within(&rows, -DBL_MAX)):
        return STK_BAD_VALUE
    lloyd_step(&rows, weights, centres, clusters, labels, new_centres, cluster_weights)
    return STK_OK


cdef int kmeans_step(const stk_matrix* rows, const double* weights, const double* centres, int64_t clusters,
                     int32_t* labels, double* new_centres, double* cluster_weights) noexcept nogil:
    if not (is_matrix(rows) and rows.rows >= 1 and 1 <= clusters <= INT32_MAX and fits(clusters, rows.columns)
            and is_array(centres, 1) and is_array(new_centres, 1) and is_array(labels, 1, 4)
            and is_array(weights, 0) and is_array(cluster_weights, 0)
            and same_or_apart(centres, new_centres, clusters * rows.columns)):
        return STK_BAD_ARGUMENT
    cdef Call call = enter()
    return leave(call, (<Step><void*>step)(rows, weights, centres, clusters, labels, new_centres,
                                           cluster_weights))


cdef inline bint same_or_apart(const double* a, const double* b, int64_t count) noexcept nogil:
    return a == b or llabs(<int64_t>(<size_t>a - <size_t>b)) >= 8 * count


cdef int apply(const Elementwise* function, const double* a, const double* b, const double* c, int64_t count,
               double* out) noexcept nogil:
    cdef char* arrays[4]
    cdef Py_ssize_t[4] steps = [8, 8, 8, 8]
    cdef int k
    arrays[0], arrays[1], arrays[2] = <char*>a, <char*>b, <char*>c
    arrays[function.arguments] = <char*>out
    for k in range(function.arguments + 1):
        if not (is_array(arrays[k], count) and same_or_apart(<double*>arrays[k], out, count)):
            return STK_BAD_ARGUMENT
    cdef Call call = enter()
    return leave(call, apply_strided(function, arrays, steps, count, False))


cdef const Elementwise* kernel_of(object ufunc) noexcept:
    return <const Elementwise*>(<PyUFuncObject*>ufunc).data[0]


cdef const Elementwise* GAMMALN = kernel_of(gamma_family.gammaln)
cdef const Elementwise* BETALN = kernel_of(gamma_family.betaln)
cdef const Elementwise* BETAINC = kernel_of(incomplete.betainc)


cdef int gammaln(const double* x, int64_t count, double* out) noexcept nogil:
    return apply(GAMMALN, x, NULL, NULL, count, out)


cdef int betaln(const double* a, const double* b, int64_t count, double* out) noexcept nogil:
    return apply(BETALN, a, b, NULL, count, out)


cdef int betainc(const double* a, const double* b, const double* x, int64_t count,
                 double* out) noexcept nogil:
    return apply(BETAINC, a, b, x, count, out)


cdef stk_api functions = stk_api(
    STK_API_VERSION, error_message, moments_push, moments_update, moments_merge, moments_read, entropy,
    knn_open, knn_search, knn_close, kmeans_step, gammaln, betaln, betainc)
table = PyCapsule_New(&functions, STK_CAPSULE_NAME, NULL)
