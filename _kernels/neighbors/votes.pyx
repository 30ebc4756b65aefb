"""Counts the votes of each query's neighbours."""

from libc.math cimport nextafter
from libc.stdint cimport int32_t, int64_t
from libc.stdlib cimport calloc, free

from statkern._kernels.input.loader cimport address
from statkern._kernels.runtime.memory cimport checked

import numpy as np


cdef int32_t vote(const int32_t* codes, const int64_t* rows, const double* weights, int64_t k, double* tally,
                  double* shares) noexcept nogil:
    """The class with most weight; of tied classes, the nearest row's. `tally` starts and ends as zeros."""
    cdef int32_t winner = codes[rows[0]], code
    cdef double total = 0
    cdef bint tied = False
    cdef int64_t i
    for i in range(k):
        tally[codes[rows[i]]] += weights[i] if weights else 1
        total += weights[i] if weights else 1
    for i in range(k):
        if tally[codes[rows[i]]] > tally[winner]:
            winner = codes[rows[i]]
    if shares:
        for i in range(k):
            code = codes[rows[i]]
            shares[code] = tally[code] / total
            tied |= code != winner and shares[code] == tally[winner] / total
        if tied:
            shares[winner] = nextafter(shares[winner], 1)
    for i in range(k):
        tally[codes[rows[i]]] = 0
    return winner


def count_votes(codes, int64_t classes, rows, weights, bint want_shares):
    """Each query's winning code, or each class's share. All arrays are C-contiguous."""
    cdef int64_t queries, k, query
    queries, k = rows.shape
    result = np.zeros((queries, classes)) if want_shares else np.empty(queries, np.int64)
    cdef const int32_t* all_codes = <int32_t*>address(codes)
    cdef const int64_t* all_rows = <int64_t*>address(rows)
    cdef const double* all_weights = <double*>address(weights)
    cdef void* out = address(result)
    cdef double* tally = <double*>checked(calloc(classes, sizeof(double)))
    cdef int32_t winner
    with nogil:
        for query in range(queries):
            winner = vote(all_codes, all_rows + query * k, all_weights + query * k * (all_weights != NULL), k,
                          tally, <double*>out + query * classes if want_shares else <double*>NULL)
            if not want_shares:
                (<int64_t*>out)[query] = winner
    free(tally)
    return result
