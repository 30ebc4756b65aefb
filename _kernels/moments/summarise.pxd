from libc.stdint cimport int64_t

from statkern._kernels.input.loader cimport Matrix
from statkern._kernels.moments.reading cimport Reading
from statkern._kernels.moments.summary cimport Pair, Summary

cdef struct Options:
    bint omit    # skip NaN, instead of letting it spread
    bint higher  # keep m3 and m4

# Weights are NULL, or finite and not negative. As a matrix they have one column, or one for each column.

# Merges packed values into `total`, on the caller's thread. Needs neither Python nor the heap.
cdef void summarise_values(const double* values, const double* weights, int64_t count, Options options,
                           Summary* total) noexcept nogil

# The same for some rows of two columns.
cdef void summarise_two_series(const Matrix* matrix, int64_t x, int64_t y, const Matrix* weights,
                               int64_t first_row, int64_t rows, bint omit, Pair* total) noexcept nogil

# These run on the pool and overwrite `out`: with each column's summary; with one statistic of each, for
# which no summaries are stored; and with the summary of a matrix of two columns.
cdef int summarise_columns(const Matrix* matrix, const Matrix* weights, Options options,
                           Summary* out) except -1 nogil
cdef int read_columns(const Matrix* matrix, const Matrix* weights, bint omit, Reading reading,
                      double* out) except -1 nogil
cdef int summarise_pair(const Matrix* matrix, const Matrix* weights, bint omit, Pair* out) except -1 nogil

# calloc, raising MemoryError.
cdef void* zeroed(int64_t count, size_t item_bytes) except NULL nogil


cdef inline bint holds_wide_integers(const Matrix* matrix, int64_t column) noexcept nogil:
    return matrix.parts[column].wide_integers if matrix.parts else matrix.wide_integers
