"""Thompson sampling: draws a rate for every arm, a vector of them at a time, and picks the largest."""

from cpython.exc cimport PyErr_CheckSignals
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport INFINITY, M_PI, log
from libc.stdint cimport int64_t
from libc.string cimport memcpy

from statkern._kernels.input.loader cimport View, address, load_series
from statkern._kernels.runtime.pool cimport ceil_div
from statkern._kernels.simd.elementary cimport vector_log, vector_log1p
from statkern._kernels.simd.vector cimport (
    LANES, absolute, f64v, load_first, mul_add, polynomial, splat, square_root, store,
)

import numpy as np


cdef extern from "numpy/random/bitgen.h" nogil:
    ctypedef struct bitgen_t:
        void* state
        double (*next_double)(void* state) noexcept nogil

cdef enum:
    # This many draws of a rate pass between looks for Ctrl-C. Fewer are not worth releasing the GIL for.
    STRETCH_DRAWS = 1 << 14

cdef struct Lead:
    int64_t arm
    double log_odds

cdef object INT64 = np.int64, NUMPY_BOOL = np.bool_, NUMPY_TRUE = np.True_
cdef tuple PLAIN_NUMBERS = (int, float, np.int64, np.float64)

include "draws.pxi"


cdef class Bandit:
    """The compiled calls of `ThompsonSampler`, which handles all but the simplest arguments."""

    cdef readonly object _prior, _counts, _generator
    cdef object acquire, release
    cdef bitgen_t* source
    cdef double* prior
    cdef double* counts
    cdef int64_t arms

    def _attach(self, prior, counts, generator):
        """Both arrays are packed float64, with a row for each arm: successes, then failures."""
        if self.source != NULL:
            # Another thread may be reading the arrays that it has.
            raise RuntimeError("this ThompsonSampler is already set up: make a new one")
        self._prior, self._counts, self._generator = prior, counts, generator
        self.prior, self.counts, self.arms = <double*>address(prior), <double*>address(counts), len(prior)
        bit_generator = generator.bit_generator
        self.acquire, self.release = bit_generator.lock.acquire, bit_generator.lock.release
        self.source = <bitgen_t*>PyCapsule_GetPointer(bit_generator.capsule, "BitGenerator")

    def choose(self, size=None):
        """The index of an arm, drawn with the probability that it is the best one.

        Parameters
        ----------
        size : int, optional
            Gives an array of this many independent choices, as that many calls would.
        """
        cdef Lead lead = Lead(0, -INFINITY)
        if self.source == NULL:
            raise RuntimeError("this ThompsonSampler has not been set up")
        if size is not None:
            return self._choose_many(size)
        if self.arms > STRETCH_DRAWS // 16:
            return int(self._choose_many(1)[0])
        self.acquire()
        challenge(&lead, self.source, self.prior, self.counts, 0, self.arms)
        self.release()
        return lead.arm

    def _fill_choices(self, choices):
        cdef int64_t* out = <int64_t*>address(choices)
        cdef int64_t size = len(choices), done = 0, arm = 0, stop, draws
        cdef Lead lead = Lead(0, -INFINITY)
        while done < size:
            PyErr_CheckSignals()
            self.acquire()
            with nogil:
                draws = 0
                while done < size and draws < STRETCH_DRAWS:
                    stop = min(arm + STRETCH_DRAWS, self.arms)
                    challenge(&lead, self.source, self.prior, self.counts, arm, stop)
                    draws, arm = draws + stop - arm, stop
                    if arm == self.arms:
                        out[done] = lead.arm
                        done, arm, lead = done + 1, 0, Lead(0, -INFINITY)
            self.release()

    def observe(self, arm, success):
        """Records the outcome of one trial of an arm, or those of many trials.

        Parameters
        ----------
        arm : int or array_like
            The arm's index, from 0.
        success : bool or array_like
            True or 1 for a success; False or 0 for a failure.
        """
        cdef int64_t index = -1
        cdef int failed = -1
        if success is True or success is False:
            failed = success is False
        elif type(success) is NUMPY_BOOL:
            failed = success is not NUMPY_TRUE
        elif type(success) in PLAIN_NUMBERS:
            failed = 0 if success == 1 else 1 if success == 0 else -1
        if type(arm) is int or type(arm) is INT64:
            index = arm if -1 < arm < 2147483648 else -1
        if failed < 0 or not 0 <= index < self.arms:
            return self._observe_many(arm, success)
        self.counts[2 * index + failed] += 1

    def _add_outcomes(self, View arms not None, View outcomes not None):
        """Counts checked columns of one length. It holds the GIL, so no other thread's update is lost."""
        cdef double buffers[2][512]
        cdef const double* arm
        cdef const double* outcome
        cdef int64_t block, rows, i, cell
        for block in range(ceil_div(arms.matrix.rows, 512)):
            rows = min(arms.matrix.rows - block * 512, 512)
            arm = load_series(&arms.matrix, 0, block * 512, rows, buffers[0])
            outcome = load_series(&outcomes.matrix, 0, block * 512, rows, buffers[1])
            for i in range(rows):
                # Another thread may have changed the arrays since they were checked.
                cell = <int64_t>(2 * arm[i] + 1 - outcome[i])
                if 0 <= cell < 2 * self.arms:
                    self.counts[cell] += 1
