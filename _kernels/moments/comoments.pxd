from statkern._kernels.input.loader cimport Matrix
from statkern._kernels.moments.reading cimport Reading
from statkern._kernels.moments.summary cimport Summary

# Weights are NULL or one column. `out` is columns x columns, and all zeros on entry.

# Each column's summary, and the co-moments in the units of those summaries.
cdef int complete_comoments(const Matrix* matrix, const Matrix* weights, Summary* summaries,
                            double* out) except -1 nogil

# The same for each pair's complete rows: summaries[i * columns + j] is of column i where j is present too.
# If `summaries` is NULL, `out` gets the reading of each pair instead.
cdef int pairwise_comoments(const Matrix* matrix, const Matrix* weights, Summary* summaries, Reading reading,
                            double* out) except -1 nogil
