"""Naive Bayes: counting within classes, and scoring rows."""

cimport numpy as cnp
from libc.math cimport INFINITY
from libc.stdint cimport int32_t, int64_t, uint8_t, uint32_t, uint64_t
from libc.stdlib cimport calloc, free, malloc
from libc.string cimport memcpy

from statkern._kernels.input.loader cimport (
    Block, Matrix, View, address, block_of, load_block, load_rows, load_series,
)
from statkern._kernels.input.row cimport read_plain_row
from statkern._kernels.naive_bayes.scores cimport (
    GAUSSIAN, GAUSSIAN_WITH_GAPS, LINEAR, LOOKUP, Cells, Law, Terms, add_scores, add_term, to_probabilities,
    top_score,
)
from statkern._kernels.runtime.memory cimport checked
from statkern._kernels.runtime.pool cimport Task, cancelled, ceil_div, parallel_for, round_up, thread_count
from statkern._kernels.runtime.scalars cimport lowest_bit, prefetch
from statkern._kernels.simd.elementary cimport vector_log1p
from statkern._kernels.simd.vector cimport (
    LANES, any_lane, bits, equal, f64v, first_lanes, is_nan, less, less_equal, load, load_first, mask,
    mul_add, select, splat, store, store_first,
)

cnp.import_array()

include "reading.pxi"
include "counting.pxi"
include "scoring.pxi"
include "remote.pxi"

cdef enum:
    STACK_VALUES = 1024

lanes = LANES
LAWS = {"gaussian": GAUSSIAN, "gaussian with gaps": GAUSSIAN_WITH_GAPS, "linear": LINEAR, "lookup": LOOKUP}
ANSWERS = {"best": BEST, "probabilities": PROBABILITIES, "logarithms": LOG_PROBABILITIES, "joint": JOINT}


cdef class Evidence:
    """A fitted model's tables, as statkern.naive_bayes.scorer packs them. It never changes."""

    cdef Model model
    cdef object owners

    def __init__(self, start, int64_t classes, bint vetoes, groups):
        cdef Model* model = &self.model
        cdef Group* group
        self.owners = (start, groups)
        model.start, model.step = <double*>address(start), start.size
        model.classes, model.vetoes = classes, vetoes
        for terms, stride, values, scales, shifts, offsets in groups[:MOST_GROUPS]:
            group = model.groups + model.group_count
            group.law, group.first_column, group.columns = <Law><int>terms.law, model.columns, terms.columns
            group.rule = rule_of(terms.rule, terms.threshold, group.law == LINEAR, terms.origins)
            group.terms = Terms(<double*>address(values), <double*>address(scales), <double*>address(shifts),
                                <double*>address(offsets), <int64_t*>address(terms.starts), stride)
            model.group_count += 1
            model.columns += group.columns

    def answer(self, rows, int answer, out):
        """Fills `out` from a View or SparseRows. False as for count_by_class and answer_rows."""
        cdef Scoring job
        job.model, job.matrix, job.answer = &self.model, <Matrix*>NULL, <Answer>answer
        job.rows, job.out, job.refused = len(out), address(out), False
        if isinstance(rows, View):
            job.matrix = &(<View>rows).matrix
        else:
            job.sparse = sparse_of(rows)
        if job.rows:
            with nogil:
                run_scoring(&job)
        return not job.refused

    def answer_one(self, row, int answer):
        """The best class's position, or an array. None if the row is not plain numbers, or is refused."""
        cdef const Model* model = &self.model
        cdef double stack[STACK_VALUES]
        cdef int64_t size = model.step + model.columns, best = 0
        cdef cnp.npy_intp classes = model.classes
        result = None if answer == BEST else cnp.PyArray_EMPTY(1, &classes, cnp.NPY_FLOAT64, 0)
        cdef void* out = <void*>&best if answer == BEST else address(result)
        cdef double* scores = <double*>stack if size <= STACK_VALUES else <double*>checked(malloc(size * 8))
        start_scores(model, scores, 1)
        cdef bint fine = (read_plain_row(row, model.columns, scores + model.step)
                          and add_row(model, scores + model.step, scores)
                          and answer_rows(model, <Answer>answer, scores, 1, out))
        if scores != stack:
            free(scores)
        if not fine:
            return None
        return best if answer == BEST else result

    def terms_of(self, View row not None, out):
        """Adds each column's own terms, for a row that `answer` accepts, to its row of `out`."""
        cdef const Group* group
        cdef Cells cells
        cdef double cell
        cdef int64_t g, j, column, step = self.model.step
        for g in range(self.model.group_count):
            group = self.model.groups + g
            for j in range(group.columns):
                cells.first_column, column = j, group.first_column + j
                read_cells(&row.matrix, block_of(0, 1, column, 1), &group.rule, True, &cell, &cells)
                add_group(group, &cells, <double*>address(out) + column * step, step)
