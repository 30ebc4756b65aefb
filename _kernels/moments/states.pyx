"""Summaries as NumPy arrays whose last axis is the fields: making, merging and reading them.

Arrays passed in are float64 and C-contiguous. A merge or a read holds the GIL, and so is one step.
"""

cimport numpy as cnp
from cpython.float cimport PyFloat_AS_DOUBLE
from libc.math cimport fabs, isnan
from libc.stdint cimport int64_t
from libc.stdlib cimport free
from libc.string cimport memcpy

from statkern._kernels.input.loader cimport Matrix, View, address
from statkern._kernels.moments.comoments cimport complete_comoments, pairwise_comoments
from statkern._kernels.moments.reading cimport (
    CORRELATION, COVARIANCE, DEVIATION, HIGHEST, KURTOSIS, LOWEST, MEAN, SKEW, STANDARD_ERROR, VARIANCE,
    Reading, Statistic, correlation_of, covariance_of, divisor_of, read, read_pair,
)
from statkern._kernels.moments.summarise cimport (
    Options, read_columns, summarise_columns, summarise_pair, summarise_values, zeroed,
)
from statkern._kernels.moments.summary cimport (
    SUMMARY_FIELDS, Blend, Pair, Summary, add_value, blend, blended, clear, merge,
)

import numpy as np

cnp.import_array()

cdef extern from "numpy/arrayobject.h":
    object PyArray_Scalar(void* data, cnp.dtype dtype, object base)

cdef enum:
    QUICK_VALUES = 1 << 15  # too few to be worth releasing the GIL for
    PENDING_VALUES = 256

STATISTICS = {"mean": MEAN, "var": VARIANCE, "std": DEVIATION, "sem": STANDARD_ERROR, "skew": SKEW,
              "kurtosis": KURTOSIS, "min": LOWEST, "max": HIGHEST, "cov": COVARIANCE, "corr": CORRELATION}

cdef cnp.dtype FLOAT64 = np.dtype(np.float64)
cdef object EXACT_LIMIT = 2 ** 53
cdef frozenset NUMPY_NUMBERS = frozenset([np.dtype(code).type for code in "efbBhHiIlLqQ"])
cdef object FREQUENCY = "frequency", PROPAGATE = "propagate", OMIT = "omit"


cdef object scalar(double value):
    return PyArray_Scalar(&value, FLOAT64, None)


cdef const Matrix* matrix_of(View view) noexcept:
    return <Matrix*>NULL if view is None else &view.matrix


cdef bint is_packed_vector(object x) noexcept:
    return (cnp.PyArray_CheckExact(x) and cnp.PyArray_NDIM(x) == 1 and cnp.PyArray_TYPE(x) == cnp.NPY_DOUBLE
            and cnp.PyArray_ISCARRAY_RO(x))


cdef Blend blend_summary(Summary* total, const Summary* part) noexcept:
    return blend(total, part)


def read_quickly(x, int statistic, axis, ddof, weights, weight_kind, nan_policy, keepdims):
    """A statistic of a real vector or matrix with plain options. None for any other call."""
    if not (cnp.PyArray_CheckExact(x) and weights is None and keepdims is False and weight_kind is FREQUENCY
            and (nan_policy is PROPAGATE or nan_policy is OMIT) and type(ddof) is int and 0 <= ddof <= 1
            and (axis is None or (type(axis) is int and -1 <= axis < cnp.PyArray_NDIM(x)))
            and 1 <= cnp.PyArray_NDIM(x) <= 2 and cnp.PyArray_TYPE(x) <= cnp.NPY_LONGDOUBLE):
        return None
    cdef Summary summary
    cdef Options options = Options(nan_policy is OMIT, statistic == SKEW or statistic == KURTOSIS)
    cdef View view
    cdef Reading reading = Reading(<Statistic>statistic, ddof, False)
    cdef double value
    if is_packed_vector(x) and cnp.PyArray_DIM(x, 0) <= QUICK_VALUES and statistic != MEAN:
        clear(&summary)
        summarise_values(<double*>cnp.PyArray_DATA(x), NULL, cnp.PyArray_DIM(x, 0), options, &summary)
        return scalar(read(&summary, reading))
    if cnp.PyArray_NDIM(x) == 2 and axis is not None:
        return read_view(View(x.T if axis else x), None, options.omit, statistic, ddof, False)
    if cnp.PyArray_NDIM(x) == 2 and not cnp.PyArray_IS_C_CONTIGUOUS(x):
        return None
    view = View(x, 2)
    with nogil:
        read_columns(&view.matrix, NULL, options.omit, reading, &value)
    return scalar(value)


def read_view(View view not None, View weights, bint omit, int statistic, double ddof, bint reliability):
    """One statistic of each column."""
    out = np.empty(view.matrix.columns)
    cdef const Matrix* row_weights = matrix_of(weights)
    cdef double* values = <double*>address(out)
    cdef Reading reading = Reading(<Statistic>statistic, ddof, reliability)
    with nogil:
        read_columns(&view.matrix, row_weights, omit, reading, values)
    return out


def summarise_view(View view not None, View weights, bint omit, bint higher):
    """The summary of each column."""
    out = np.empty((view.matrix.columns, SUMMARY_FIELDS))
    cdef const Matrix* row_weights = matrix_of(weights)
    cdef Summary* summaries = <Summary*>address(out)
    with nogil:
        summarise_columns(&view.matrix, row_weights, Options(omit, higher), summaries)
    return out


def read_summaries(cnp.ndarray summaries not None, int statistic, double ddof, bint reliability):
    """One statistic of each summary. A single summary gives a scalar."""
    cdef const Summary* each = <Summary*>address(summaries)
    cdef Reading reading = Reading(<Statistic>statistic, ddof, reliability)
    if summaries.ndim == 1:
        return scalar(read(each, reading))
    cdef cnp.ndarray out = cnp.PyArray_EMPTY(summaries.ndim - 1, summaries.shape, cnp.NPY_DOUBLE, 0)
    cdef int64_t i
    for i in range(cnp.PyArray_SIZE(out)):
        (<double*>cnp.PyArray_DATA(out))[i] = read(each + i, reading)
    return out


def merge_summaries(cnp.ndarray totals not None, cnp.ndarray parts not None):
    """Merges each part into its total. Parts beyond the last total start again from the first."""
    cdef int64_t count = cnp.PyArray_SIZE(totals) // SUMMARY_FIELDS, i
    cdef Summary* total = <Summary*>address(totals)
    cdef const Summary* part = <Summary*>address(parts)
    for i in range(cnp.PyArray_SIZE(parts) // SUMMARY_FIELDS if count else 0):
        merge(total + (i if i < count else i % count), part + i)


def read_two_columns(View view not None, View weights, bint omit, int statistic, double ddof,
                     bint reliability):
    """The covariance or correlation of a view's two columns, and the weight of the rows that count."""
    cdef const Matrix* row_weights = matrix_of(weights)
    cdef Reading reading = Reading(<Statistic>statistic, ddof, reliability)
    cdef Pair pair
    with nogil:
        summarise_pair(&view.matrix, row_weights, omit, &pair)
    return scalar(read_pair(&pair.x, &pair.y, pair.comoment, reading)), pair.x.weight * pair.x.weight_unit


def read_pairwise(View view not None, View weights, int statistic, double ddof, bint reliability):
    """The covariance or correlation of each pair of columns, over the rows that have both."""
    out = np.zeros((view.matrix.columns, view.matrix.columns))
    cdef const Matrix* row_weights = matrix_of(weights)
    cdef double* cells = <double*>address(out)
    with nogil:
        pairwise_comoments(&view.matrix, row_weights, NULL, Reading(<Statistic>statistic, ddof, reliability),
                           cells)
    return out


def comoments_of_view(View view not None, View weights, bint omit):
    """The summaries, of each column or with `omit` of each pair, and the co-moment matrix."""
    cdef int64_t columns = view.matrix.columns
    summaries = np.zeros((columns,) * (1 + omit) + (SUMMARY_FIELDS,))
    comoments = np.zeros((columns, columns))
    cdef const Matrix* row_weights = matrix_of(weights)
    cdef Summary* each = <Summary*>address(summaries)
    cdef double* cells = <double*>address(comoments)
    with nogil:
        if omit:
            pairwise_comoments(&view.matrix, row_weights, each, Reading(CORRELATION, 0, False), cells)
        else:
            complete_comoments(&view.matrix, row_weights, each, cells)
    return summaries, comoments


def merge_comoments(cnp.ndarray totals not None, cnp.ndarray total_comoments not None,
                    cnp.ndarray parts not None, cnp.ndarray part_comoments not None):
    """Merges one result of comoments_of_view into another of the same shape."""
    cdef int64_t columns = totals.shape[0], i, j, cell
    cdef Summary* total = <Summary*>address(totals)
    cdef const Summary* part = <Summary*>address(parts)
    cdef double* kept = <double*>address(total_comoments)
    cdef const double* taken = <double*>address(part_comoments)
    cdef Blend* blends = <Blend*>zeroed(columns, sizeof(Blend))
    cdef Blend x, y
    if totals.ndim == 2:
        for i in range(columns):
            blends[i] = blend_summary(total + i, part + i)
    for i in range(columns):
        for j in range(i, columns):
            x, y, cell = blends[i], blends[j], i * columns + j
            if totals.ndim == 3:
                x = blend_summary(total + cell, part + cell)
                y = x if i == j else blend_summary(total + j * columns + i, part + j * columns + i)
            kept[cell] = kept[j * columns + i] = blended(kept[cell], taken[cell], x, y)
    free(blends)


def read_comoments(cnp.ndarray summaries not None, cnp.ndarray comoments not None, int statistic, double ddof,
                   bint reliability, cnp.ndarray out not None):
    """Writes the covariance or correlation matrix to `out`, which may be `comoments`."""
    cdef int64_t columns = summaries.shape[0], i, j
    cdef const Summary* each = <Summary*>address(summaries)
    cdef const double* cells = <double*>address(comoments)
    cdef double* result = <double*>address(out)
    cdef Reading reading = Reading(<Statistic>statistic, ddof, reliability)
    cdef double* diagonal = <double*>zeroed(columns, sizeof(double))
    cdef double divisor = divisor_of(each, reading)
    cdef Summary x, y
    for i in range(columns):
        diagonal[i] = cells[i * columns + i]
    for i in range(columns):
        for j in range(columns):
            if summaries.ndim == 3:
                x, y = each[i * columns + j], each[j * columns + i]
                if i == j:
                    x.m2 = y.m2 = diagonal[i]
                result[j] = read_pair(&x, &y, cells[j], reading)
            elif statistic == CORRELATION:
                result[j] = correlation_of(cells[j], diagonal[i], diagonal[j])
            else:
                result[j] = covariance_of(cells[j], divisor, each[i].scale, each[j].scale)
        cells, result = cells + columns, result + columns
    free(diagonal)
    return out


cdef class Stream:
    """The compiled part of Moments: its summaries, and pushed values that wait to fill a block."""

    cdef cnp.ndarray summaries  # None until the first data gives the shape
    cdef Options options
    cdef bint refuses_nan
    cdef int waiting
    cdef double pending[PENDING_VALUES]

    cdef void flush(self) noexcept:
        if self.waiting:
            summarise_values(self.pending, NULL, self.waiting, self.options,
                             <Summary*>address(self.summaries))
            self.waiting = 0

    cdef bint push_row(self, object row) noexcept:
        if not (is_packed_vector(row) and cnp.PyArray_DIM(row, 0) == self.summaries.shape[0]):
            return False
        cdef const double* values = <double*>cnp.PyArray_DATA(row)
        cdef int64_t j
        for j in range(self.summaries.shape[0] if self.refuses_nan else 0):
            if isnan(values[j]):
                return False
        for j in range(self.summaries.shape[0]):
            if not (self.options.omit and isnan(values[j])):
                add_value(<Summary*>cnp.PyArray_DATA(self.summaries) + j, values[j], 1)
        return True

    def push(self, value, /):
        """Take in one observation: a number, or a row with a value for each column."""
        cdef double x = 0
        cdef bint plain = False
        if self.summaries is not None:
            if self.summaries.ndim == 2:
                if self.push_row(value):
                    return
            elif isinstance(value, float):
                x, plain = PyFloat_AS_DOUBLE(value), True
            elif (type(value) is int and abs(value) < EXACT_LIMIT) or type(value) in NUMPY_NUMBERS:
                x = value
                plain = fabs(x) < 2.0 ** 53
        if not plain or (self.refuses_nan and isnan(x)):
            self._push_checked(value)
            return
        self.pending[self.waiting] = x
        self.waiting += 1
        if self.waiting == PENDING_VALUES:
            self.flush()

    def _update_quickly(self, batch):
        """Takes in a plain real vector, if single values came before it and none is refused. Else false."""
        if not (cnp.PyArray_CheckExact(batch) and cnp.PyArray_NDIM(batch) == 1 and not self.refuses_nan
                and self.summaries is not None and self.summaries.ndim == 1):
            return False
        cdef View view = View(batch)
        cdef Summary part
        with nogil:
            summarise_columns(&view.matrix, NULL, self.options, &part)
        self.flush()
        merge(<Summary*>address(self.summaries), &part)
        return True

    def _restart(self, bint omit, bint higher, bint refuses_nan):
        self.options, self.refuses_nan = Options(omit, higher), refuses_nan
        self.summaries, self.waiting = None, 0

    def _shape(self):
        return None if self.summaries is None else (<object>self.summaries).shape

    def _absorb(self, cnp.ndarray parts not None):
        """Merges summaries of the same shape. The first are kept, not copied."""
        if self.summaries is None:
            self.summaries = parts
        else:
            self.flush()
            merge_summaries(self.summaries, parts)

    def _snapshot(self):
        """A copy of the summaries, or None."""
        if self.summaries is None:
            return None
        cdef cnp.ndarray copy = np.empty_like(self.summaries)
        self.flush()
        memcpy(address(copy), address(self.summaries), cnp.PyArray_NBYTES(copy))
        return copy
