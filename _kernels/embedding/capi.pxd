# The C interface, installed as statkern.capi. statkern.h, in statkern.get_include(), documents it.

from libc.stdint cimport int32_t, int64_t

cdef extern from "statkern.h" nogil:
    enum:
        STK_API_VERSION
        STK_OK, STK_BAD_ARGUMENT, STK_BAD_VALUE, STK_NO_MEMORY
        STK_FLOAT64, STK_FLOAT32
        STK_EUCLIDEAN, STK_MANHATTAN

    ctypedef struct stk_matrix:
        const void* data
        int64_t rows, columns
        int type

    ctypedef struct stk_moments:
        pass

    ctypedef struct stk_statistics:
        double count, weight_sum, mean, variance, skew, kurtosis, min, max

    ctypedef struct stk_index:
        pass

    ctypedef struct stk_api:
        int version
        const char* (*error_message)(int code) noexcept nogil
        int (*moments_push)(stk_moments* moments, double value, double weight) noexcept nogil
        int (*moments_update)(stk_moments* moments, const double* values, const double* weights,
                              int64_t count) noexcept nogil
        int (*moments_merge)(stk_moments* moments, const stk_moments* other) noexcept nogil
        int (*moments_read)(const stk_moments* moments, double ddof, stk_statistics* out) noexcept nogil
        int (*entropy)(const double* p, int64_t count, double* out) noexcept nogil
        int (*knn_open)(const stk_matrix* rows, int metric, int64_t expected_queries, int64_t k,
                        stk_index** out) noexcept nogil
        int (*knn_search)(const stk_index* index, const stk_matrix* queries, int64_t k, double* distances,
                          int64_t* rows) noexcept nogil
        void (*knn_close)(stk_index* index) noexcept nogil
        int (*kmeans_step)(const stk_matrix* rows, const double* weights, const double* centres,
                           int64_t clusters, int32_t* labels, double* new_centres,
                           double* cluster_weights) noexcept nogil
        int (*gammaln)(const double* x, int64_t count, double* out) noexcept nogil
        int (*betaln)(const double* a, const double* b, int64_t count, double* out) noexcept nogil
        int (*betainc)(const double* a, const double* b, const double* x, int64_t count,
                       double* out) noexcept nogil

cdef extern from "statkern.h":
    const stk_api* stk_import() except NULL
