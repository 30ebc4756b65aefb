"""The distributions' passes over arrays that no ufunc can make. Each included file holds one."""

from libc.math cimport INFINITY, NAN, copysign, exp, fabs, isnan, log
from libc.stdint cimport int64_t

from statkern._kernels.distributions.densities cimport (
    Prior, Scores, gamma_kernel, gamma_normaliser, poisson_at, prior_of, score_counts, vector_digamma_gap,
)
from statkern._kernels.input.loader cimport (
    Matrix, View, address, block_of, load_block, load_rows, load_series,
)
from statkern._kernels.runtime.pool cimport Task, cancelled, ceil_div, parallel_for, round_up
from statkern._kernels.runtime.scalars cimport prefetch
from statkern._kernels.simd.elementary cimport vector_expm1, vector_log
from statkern._kernels.simd.vector cimport (
    LANES, VECTOR_REGISTERS, absolute, all_lanes, any_lane, bits, equal, f64v, first_lanes, from_bits, gather,
    is_nan, lane, lane_numbers, less, less_equal, load, load_first, mask, maximum, minimum, mul_add,
    nearest_integer, product_error, select, splat, splat_bits, store, store_first, sum_lanes, to_bits, u64v,
)
from statkern._kernels.special.gamma_family cimport STIRLING_START, deviance, exponential
from statkern._kernels.special.roots cimport root_between

include "fit_sums.pxi"
include "overdispersion.pxi"
include "dirichlet.pxi"
include "mahalanobis.pxi"
include "simplex.pxi"
include "steps.pxi"
include "checked_passes.pxi"
include "expectation.pxi"

# The shapes of the arrays that callers make.
GAP_SUMS, WHITENING_ROWS = SUMS, PANEL_ROWS
WIDEST_ROW, MOST_FACTORS = PASS_BLOCK, PASS_INPUTS
PART_BLOCKS, PART_VALUES, PART_SUMS = PASS_BLOCKS, PASS_BLOCKS * PASS_BLOCK, MEAN_SUMS
