"""Compares beta variables by quadrature over their log-odds. docs/bayes.md describes the method."""

from libc.math cimport INFINITY, M_PI, cos, exp, expm1, fabs, log, sqrt
from libc.stdint cimport int64_t

from statkern._kernels.input.loader cimport address
from statkern._kernels.runtime.pool cimport cancelled, ceil_div, nested_for, parallel_for, round_up
from statkern._kernels.simd.elementary cimport expm1_series, vector_exp, vector_expm1
from statkern._kernels.simd.vector cimport (
    LANES, absolute, all_lanes, equal, f64v, first_lanes, lane, less, load, load_first, mask, maximum,
    minimum, mul_add, select, splat, square_root, store, sum_lanes,
)
from statkern._kernels.special.gamma_family cimport (
    beta_excess, exponential, log_beta_term, logarithm, logarithm_1p, saddle_deviances, vector_betaln,
    vector_digamma,
)
from statkern._kernels.special.normal_integral cimport vector_ndtri
from statkern._kernels.special.ufunc cimport Batch, argument, make_ufunc

include "arms.pxi"
include "panels.pxi"
include "pairs.pxi"
include "ratios.pxi"
include "field.pxi"

set_gauss_rule()

prob_greater = make_ufunc(prob_greater_batch, 4, 1000, "statkern._kernels.bayes.contest", "prob_greater", """\
``prob_greater(a, b, c, d)`` is the probability that Beta(a, b) exceeds Beta(c, d).""")

log_ratio_quantile = make_ufunc(
    log_ratio_quantile_batch, 5, 20000, "statkern._kernels.bayes.contest", "log_ratio_quantile", """\
``log_ratio_quantile(a, b, c, d, z)`` is the quantile of log(Beta(a, b) / Beta(c, d)) at ``ndtr(z)``.""")


def compare_arms(a, b, best, loss):
    """Fills each arm's chance of being the largest in its row, and its expected shortfall from that."""
    cdef Fields fields
    fields.a, fields.b = <double*>address(a), <double*>address(b)
    fields.best, fields.loss = <double*>address(best), <double*>address(loss)
    fields.rows, fields.arms = a.shape
    fields.task_rows = ceil_div(64, fields.arms)
    with nogil:
        parallel_for(compare_rows, &fields, ceil_div(fields.rows, fields.task_rows), field_bytes(fields.arms))
