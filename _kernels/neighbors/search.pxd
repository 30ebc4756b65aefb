from libc.stdint cimport int64_t

from statkern._kernels.distance.exact cimport Metric
from statkern._kernels.distance.space cimport Space
from statkern._kernels.input.loader cimport Matrix

cdef enum:
    FAN = 8

# Up to FAN ranges of the tree's points. Their boxes follow in memory: for each column, FAN lows, FAN highs.
cdef struct Node:
    Node* children[FAN]  # NULL for a leaf
    int64_t starts[FAN]
    int64_t counts[FAN]
    int parts
    unsigned uniform     # a bit for each leaf whose points are all equal

# Points by column, `step` apart, then their row numbers. Within a leaf the row numbers rise.
cdef struct Tree:
    Node* root
    double* values
    int64_t columns, step, leaf

cdef enum Method:
    AUTOMATIC, TREE, BYTE_FILTER, SINGLE_FILTER, DOUBLE_FILTER, DIRECT

# Unchanged by searches, so threads may share it. The rows must be finite, and outlive it.
cdef struct Index:
    const Matrix* rows
    Space space
    Method method
    Tree tree
    double tree_cost  # cycles for a typical query
    int64_t tried_k     # the k at which that was measured
    char* panels      # the rows coded as bytes, or NULL


# Builds what pays for so many queries of k neighbours. `close_index` frees it, also after a failure.
cdef int open_index(Index* index, const Matrix* rows, Metric metric, bint unit_length, double queries,
                    int64_t k, Method method) except -1 nogil
cdef void close_index(Index* index) noexcept nogil

# Writes k distances and row numbers for each query, nearest first. k is from 1 to the row count.
cdef int find_nearest(const Index* index, const Matrix* queries, int64_t k, double* distances,
                      int64_t* rows) except -1 nogil
