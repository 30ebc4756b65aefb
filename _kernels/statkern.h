/* The C interface of statkern. It is C99, and C++. Nothing is linked: stk_import() gives a table of functions.
 *
 * Any thread may call them, with or without the GIL, and whether or not Python knows of it. They set no
 * Python exception and run no signal handler. Each returns STK_OK or one of the other codes. Arrays are
 * packed and aligned to their type. Outputs overlap no other array, unless a comment allows it. */
#ifndef STATKERN_H
#define STATKERN_H

#include <Python.h>
#include <stdint.h>

/* A later version only adds to the end of stk_api, so code built with this header keeps working. */
#define STK_API_VERSION 1
#define STK_CAPSULE_NAME "statkern.api"

enum {
    STK_OK = 0,
    STK_BAD_ARGUMENT = 1, /* a pointer, size or option; nothing was written */
    STK_BAD_VALUE = 2,    /* a value in the data; nothing was written */
    STK_NO_MEMORY = 3     /* outputs may be partly written */
};
enum { STK_FLOAT64 = 0, STK_FLOAT32 = 1 };
enum { STK_EUCLIDEAN = 0, STK_MANHATTAN = 1 };

/* Finite values, row after row. `type` is STK_FLOAT64 or STK_FLOAT32. */
typedef struct {
    const void *data;
    int64_t rows, columns;
    int type;
} stk_matrix;

/* The state of a stream of numbers. All zeros is empty. It may be copied, but not stored across releases. */
typedef struct {
    double state[16];
} stk_moments;

/* Skewness and excess kurtosis are not corrected for bias. Too little data gives NaN. */
typedef struct {
    double count, weight_sum, mean, variance, skew, kurtosis, min, max;
} stk_statistics;

typedef struct stk_index stk_index;

typedef struct {
    int version;
    const char *(*error_message)(int code);

    /* Weights are finite and not negative, and `weights` may be NULL. A NaN value makes the statistics NaN.
     * One thread at a time may change a state: give each its own, and merge them. */
    int (*moments_push)(stk_moments *moments, double value, double weight);
    int (*moments_update)(stk_moments *moments, const double *values, const double *weights, int64_t count);
    int (*moments_merge)(stk_moments *moments, const stk_moments *other);
    int (*moments_read)(const stk_moments *moments, double ddof, stk_statistics *out);

    /* In nats, of probabilities or counts that are not negative or infinite. A NaN, or a sum of 0, gives NaN. */
    int (*entropy)(const double *p, int64_t count, double *out);

    /* The index reads the rows in place, so they must stay unchanged until it is closed. It is built for
     * about so many queries of k neighbours, and answers any others too. Threads may search it at once. */
    int (*knn_open)(const stk_matrix *rows, int metric, int64_t expected_queries, int64_t k, stk_index **out);
    /* Writes k distances and k row numbers for each query, nearest first. */
    int (*knn_search)(const stk_index *index, const stk_matrix *queries, int64_t k, double *distances,
                      int64_t *rows);
    void (*knn_close)(stk_index *index);

    /* One iteration of Lloyd's algorithm. Writes each row's nearest centre, and each cluster's mean and
     * weight. A cluster without weight keeps its centre. `weights` and `cluster_weights` may be NULL, and
     * `new_centres` may be `centres`. */
    int (*kmeans_step)(const stk_matrix *rows, const double *weights, const double *centres, int64_t clusters,
                       int32_t *labels, double *new_centres, double *cluster_weights);

    /* As in statkern.special, with NaN outside a function's domain. `out` may be one of the arguments. */
    int (*gammaln)(const double *x, int64_t count, double *out);
    int (*betaln)(const double *a, const double *b, int64_t count, double *out);
    int (*betainc)(const double *a, const double *b, const double *x, int64_t count, double *out);
} stk_api;

/* Call it with the GIL. The table lasts until Python is finalised. On failure: NULL, and an exception. */
static inline const stk_api *stk_import(void) {
    PyObject *module = PyImport_ImportModule("statkern._kernels.embedding.interface");
    PyObject *capsule = module ? PyObject_GetAttrString(module, "table") : NULL;
    const stk_api *api = capsule ? (const stk_api *)PyCapsule_GetPointer(capsule, STK_CAPSULE_NAME) : NULL;
    Py_XDECREF(capsule);
    Py_XDECREF(module);
    if (api && api->version < STK_API_VERSION) {
        PyErr_Format(PyExc_ImportError, "this code needs version %d of statkern's C interface, and the "
                     "installed statkern has version %d", STK_API_VERSION, api->version);
        return NULL;
    }
    return api;
}

#endif
