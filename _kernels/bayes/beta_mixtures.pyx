"""Mixtures of beta distributions: their fit, and the points that have no closed form."""

from libc.math cimport INFINITY, NAN, asinh, exp, isnan, log, log1p, sqrt
from libc.stdint cimport int64_t

from statkern._kernels.distributions.densities cimport Prior, Scores, prior_of, score_counts
from statkern._kernels.input.loader cimport address
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, parallel_for
from statkern._kernels.simd.vector cimport (
    LANES, absolute, any_lane, equal, f64v, first_lanes, gather, lane, lane_numbers, less, load_first, mask,
    max_lanes, maximum, minimum, mul_add, select, splat, square_root, store_first, sum_lanes, to_bits, u64v,
)
from statkern._kernels.special.gamma_family cimport (
    HALF_LOG_2PI, beta_log_density, deviance, exponential, log_beta_term, logarithm, logarithm_1p,
    saddle_deviances, stirling_remainder,
)
from statkern._kernels.special.incomplete cimport Proportions, beta_quantile, beta_tail
from statkern._kernels.special.normal_integral cimport vector_ndtr
from statkern._kernels.special.roots cimport root_between


cdef inline f64v padded(const double* values, int64_t count) noexcept nogil:
    # Spare lanes repeat the first value, and so take no branch of their own.
    return select(first_lanes(count), load_first(values, count), splat(values[0]))


include "survey.pxi"
include "climb.pxi"
include "mixed_quantile.pxi"
include "landmarks.pxi"
