from libc.stdint cimport int32_t, int64_t

from statkern._kernels.input.loader cimport Matrix

# One iteration of Lloyd's algorithm on finite rows. Labels each row with the nearest of `count` packed
# centres, and writes each cluster's weighted mean and total weight. A cluster without weight keeps its
# centre. `weights` and `cluster_weights` may be NULL, and `new_centres` may be `centres`.
cdef int lloyd_step(const Matrix* rows, const double* weights, const double* centres, int64_t count,
                    int32_t* labels, double* new_centres, double* cluster_weights) except -1 nogil
