"""A mixture of Gaussians over rows: its answers, and the fused E and M steps of a fit."""

cimport numpy as cnp
from libc.float cimport DBL_EPSILON
from libc.math cimport INFINITY, NAN, fabs, isfinite, sqrt
from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcmp, memcpy, memset

from statkern._kernels.input.loader cimport (
    FLOAT32, Block, Matrix, View, address, block_of, load_block, load_rows, packed_rows,
)
from statkern._kernels.input.row cimport read_plain_row
from statkern._kernels.moments.gram cimport Ahead, Panels, add_gram, panel_count, panel_step
from statkern._kernels.runtime.memory cimport allocate_aligned, checked
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for, round_up, thread_count
from statkern._kernels.runtime.scalars cimport count_bits, lowest_bit, prefetch
from statkern._kernels.simd.elementary cimport vector_exp, vector_log
from statkern._kernels.simd.shuffle cimport compress, transpose
from statkern._kernels.simd.singles cimport load_first_widened
from statkern._kernels.simd.vector cimport (
    LANES, all_lanes, any_lane, bits, equal, f64v, first_lanes, lane, lane_numbers, less, load, load_first,
    maximum, mul_add, select, splat, square_root, store, store_first, sum_lanes,
)

cnp.import_array()

include "densities.pxi"
include "far.pxi"
include "block.pxi"
include "sums.pxi"
include "step.pxi"
include "answers.pxi"
include "factor.pxi"

cdef enum:
    MOST_ROW_WORK = 1 << 22  # that is done for one row without releasing the GIL

FORMS = {"spherical": <int>SPHERICAL, "diag": <int>DIAGONAL, "full": <int>FULL, "tied": <int>SHARED,
         "whitened": <int>WHITENED}
ANSWERS = {"labels": <int>LABELS, "responsibilities": <int>RESPONSIBILITIES, "scores": <int>SCORES}
ORDERS = {"means": <int>MEANS, "squares": <int>SQUARES, "products": <int>PRODUCTS, "pooled": <int>POOLED}


cdef class Scorer:
    """The log densities of a mixture's components. All arrays are C-contiguous float64, and are kept."""

    cdef Mixture mixture
    cdef object owners
    cdef double* packed
    cdef double* scratch  # for single rows, which hold the GIL

    def __cinit__(self, int form, means, factors, constants, origin, double sharpness):
        cdef int64_t components = len(means), columns = len(origin), size = triangle_values(columns), k
        cdef int64_t triangles = components if form == FULL else form == SHARED or form == WHITENED
        self.owners = (means, factors, constants, origin)
        self.mixture = Mixture(<Form>form, components, columns, <double*>address(means),
                               <double*>address(factors), <double*>address(factors),
                               <double*>address(constants), <double*>address(origin), sharpness)
        self.scratch = <double*>checked(allocate_aligned((2 * columns + components) * LANES * 8))
        if triangles:
            self.packed = <double*>checked(allocate_aligned(triangles * size * 8))
            for k in range(triangles):
                pack_triangle(self.mixture.factors + k * columns * columns, columns, self.packed + k * size)
            self.mixture.factors = self.packed

    def __dealloc__(self):
        free(self.packed)
        free(self.scratch)

    def step(self, View rows not None, View weights, double scale, View given, int order, centres, cutoffs,
             tally):
        """Adds the rows' moments about the centres to the tally."""
        cdef Step job = Step(&self.mixture, &rows.matrix, NULL, NULL, scale, <Order>order,
                             <double*>address(centres), <double*>address(cutoffs), 0, 0, 0, NULL, 0)
        cdef double* out = <double*>address(tally)
        cdef int64_t values = len(tally)
        if weights is not None:
            job.weights = &weights.matrix
        if given is not None:
            job.given = &given.matrix
        with nogil:
            run_step(&job, out, values)

    def answer(self, View rows not None, int answer, out):
        """Fills `out`. False if some row was not finite, or so far away that it had to be drawn in."""
        cdef Query job = Query(&self.mixture, &rows.matrix, <Answer>answer, address(out), 0, 0, False)
        with nogil:
            run_query(&job)
        return not job.overflowed

    def answer_one(self, row, int answer):
        """The answer for a plain row, or None if the call needs the careful path."""
        cdef cnp.npy_intp components = self.mixture.components
        cdef double value
        if density_work(&self.mixture) > MOST_ROW_WORK or not read_plain_row(
                row, self.mixture.columns, self.scratch + self.mixture.columns * LANES):
            return None
        out = cnp.PyArray_EMPTY(1, &components, cnp.NPY_DOUBLE, 0) if answer == RESPONSIBILITIES else None
        if not answer_one(&self.mixture, <Answer>answer, self.scratch,
                          &value if out is None else <double*>address(out)):
            return None
        if answer == LABELS:
            return <int64_t>value
        return value if out is None else out


def same_values(tuple arrays not None, tuple copies not None):
    """Whether each of `arrays` is a C-contiguous float64 array with the very values of its copy."""
    cdef cnp.ndarray array, copy
    cdef Py_ssize_t i
    for i in range(len(copies)):
        if not cnp.PyArray_CheckExact(arrays[i]):
            return False
        array, copy = <cnp.ndarray>arrays[i], <cnp.ndarray>copies[i]
        if not (cnp.PyArray_TYPE(array) == cnp.NPY_DOUBLE and cnp.PyArray_ISCARRAY_RO(array)
                and cnp.PyArray_SAMESHAPE(array, copy)
                and memcmp(cnp.PyArray_DATA(array), cnp.PyArray_DATA(copy), cnp.PyArray_NBYTES(copy)) == 0):
            return False
    return True


def factor_precisions(covariances, factors):
    """Fills each upper triangular U whose U U' inverts the covariance, or NaN if that is singular."""
    cdef int64_t columns = covariances.shape[1]
    cdef Factoring job = Factoring(<double*>address(covariances), <double*>address(factors), columns,
                                   len(covariances), ceil_div(1 << 17, columns * columns * (columns + 32)))
    with nogil:
        parallel_for(factor_some, &job, ceil_div(job.count, job.task_matrices), columns * sizeof(double))
