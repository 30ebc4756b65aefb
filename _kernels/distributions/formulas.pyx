"""Closed forms as ufuncs, which make one pass where NumPy would make one for each operation."""

from libc.math cimport INFINITY, M_LN2

from statkern._kernels.distributions.densities cimport cross_difference
from statkern._kernels.simd.elementary cimport vector_exp
from statkern._kernels.simd.vector cimport (
    absolute, all_lanes, any_lane, equal, f64v, is_nan, less, mask, maximum, minimum, mul_add,
    nearest_integer, select, splat, square_root,
)
from statkern._kernels.special.gamma_family cimport logarithm, logarithm_1p
from statkern._kernels.special.ufunc cimport Batch, BatchFunction, make_ufunc, map1, map2, map3, map4


cdef inline f64v clamp_at(f64v x, f64v low, f64v high) noexcept nogil:
    return minimum(high, maximum(low, x))


cdef inline f64v rounded_up(f64v x) noexcept nogil:
    cdef f64v near = nearest_integer(x)
    return select(less(near, x), near + 1.0, near)


cdef inline f64v add_logs_at(f64v total, f64v log_weight, f64v term) noexcept nogil:
    # A term of no weight adds nothing, even if it is infinite.
    term = select(equal(log_weight, splat(-INFINITY)) & ~is_nan(term), log_weight, log_weight + term)
    if all_lanes(equal(total, splat(-INFINITY))):
        return term
    cdef f64v gap = select(equal(total, term), splat(0.0), -absolute(total - term))
    return maximum(total, term) + logarithm_1p(vector_exp(gap))


cdef inline f64v root_sum_squares_at(f64v x, f64v y) noexcept nogil:
    cdef f64v size = maximum(x, y), large = splat(2.0 ** 600), small = splat(2.0 ** -600), one = splat(1.0)
    cdef mask is_large = less(splat(1e150), size), is_small = less(size, splat(1e-150))
    cdef f64v unit = select(is_large, small, select(is_small, large, one))
    x, y = x * unit, y * unit
    return square_root(mul_add(x, x, y * y)) * select(is_large, large, select(is_small, small, one))


include "summaries.pxi"
include "rates.pxi"


cdef void clamp_batch(const Batch* batch) noexcept nogil:
    map3(batch, clamp_at)


cdef void add_logs_batch(const Batch* batch) noexcept nogil:
    map3(batch, add_logs_at)


cdef void root_sum_squares_batch(const Batch* batch) noexcept nogil:
    map2(batch, root_sum_squares_at)


cdef void beta_mean_batch(const Batch* batch) noexcept nogil:
    map2(batch, beta_mean_at)


cdef void beta_var_batch(const Batch* batch) noexcept nogil:
    map2(batch, beta_var_at)


cdef void beta_std_batch(const Batch* batch) noexcept nogil:
    map2(batch, beta_std_at)


cdef void beta_mode_batch(const Batch* batch) noexcept nogil:
    map2(batch, beta_mode_at)


cdef void mean_gap_batch(const Batch* batch) noexcept nogil:
    map4(batch, mean_gap_at)


cdef void binomial_var_batch(const Batch* batch) noexcept nogil:
    map2(batch, binomial_var_at)


cdef void binomial_mode_batch(const Batch* batch) noexcept nogil:
    map2(batch, binomial_mode_at)


cdef void beta_binomial_var_batch(const Batch* batch) noexcept nogil:
    map3(batch, beta_binomial_var_at)


cdef void beta_binomial_mode_batch(const Batch* batch) noexcept nogil:
    map3(batch, beta_binomial_mode_at)


cdef void from_score_batch(const Batch* batch) noexcept nogil:
    map3(batch, from_score_at)


cdef void bernoulli_mass_batch(const Batch* batch) noexcept nogil:
    map4(batch, bernoulli_mass_at)


cdef void bernoulli_tail_batch(const Batch* batch) noexcept nogil:
    map4(batch, bernoulli_tail_at)


cdef void bernoulli_quantile_batch(const Batch* batch) noexcept nogil:
    map3(batch, bernoulli_quantile_at)


cdef void bernoulli_entropy_batch(const Batch* batch) noexcept nogil:
    map1(batch, bernoulli_entropy_at)


cdef void wilson_end_batch(const Batch* batch) noexcept nogil:
    map3(batch, wilson_end_at)


cdef void wald_end_batch(const Batch* batch) noexcept nogil:
    map3(batch, wald_end_at)


cdef void hoeffding_end_batch(const Batch* batch) noexcept nogil:
    map3(batch, hoeffding_end_at)


cdef void rate_misfit_batch(const Batch* batch) noexcept nogil:
    map4(batch, rate_misfit_at)


cdef void two_rates_z_batch(const Batch* batch) noexcept nogil:
    map4(batch, two_rates_z_at)


cdef void hoeffding_bound_batch(const Batch* batch) noexcept nogil:
    map2(batch, hoeffding_bound_at)


cdef void hoeffding_epsilon_batch(const Batch* batch) noexcept nogil:
    map2(batch, hoeffding_epsilon_at)


cdef void hoeffding_size_batch(const Batch* batch) noexcept nogil:
    map2(batch, hoeffding_size_at)


cdef void pair_size_batch(const Batch* batch) noexcept nogil:
    map4(batch, pair_size_at)


cdef void odds_of_batch(const Batch* batch) noexcept nogil:
    map1(batch, odds_of_at)


cdef void chance_of_batch(const Batch* batch) noexcept nogil:
    map1(batch, chance_of_at)


cdef object ufunc(BatchFunction function, int arguments, double nanoseconds, const char* name,
                  const char* doc):
    return make_ufunc(function, arguments, nanoseconds, "statkern._kernels.distributions.formulas", name, doc)


clamp = ufunc(clamp_batch, 3, 0.3, "clamp", "(x, low, high). NaN stays NaN")
add_logs = ufunc(
    add_logs_batch, 3, 2, "add_logs", "(total, log_weight, term): log(exp(total) + exp(log_weight + term))")
root_sum_squares = ufunc(root_sum_squares_batch, 2, 0.7, "root_sum_squares", "(x, y), neither negative")
beta_mean = ufunc(beta_mean_batch, 2, 0.5, "beta_mean", "(a, b)")
beta_var = ufunc(beta_var_batch, 2, 1, "beta_var", "(a, b)")
beta_std = ufunc(beta_std_batch, 2, 1.5, "beta_std", "(a, b)")
beta_mode = ufunc(beta_mode_batch, 2, 0.5, "beta_mode", "(a, b)")
mean_gap = ufunc(mean_gap_batch, 4, 0.7, "mean_gap", "(a, b, c, d): the mean of Beta(a, b) less Beta(c, d)'s")
binomial_var = ufunc(binomial_var_batch, 2, 0.3, "binomial_var", "(n, p)")
binomial_mode = ufunc(binomial_mode_batch, 2, 0.3, "binomial_mode", "(n, p)")
beta_binomial_var = ufunc(beta_binomial_var_batch, 3, 1, "beta_binomial_var", "(n, a, b)")
beta_binomial_mode = ufunc(beta_binomial_mode_batch, 3, 0.7, "beta_binomial_mode", "(n, a, b)")
from_score = ufunc(from_score_batch, 3, 0.3, "from_score", "(z, mu, sigma): mu + z sigma")
bernoulli_mass = ufunc(bernoulli_mass_batch, 4, 0.3, "bernoulli_mass", "(x, at_0, at_1, elsewhere)")
bernoulli_tail = ufunc(bernoulli_tail_batch, 4, 0.3, "bernoulli_tail", "(x, below, between, above)")
bernoulli_quantile = ufunc(bernoulli_quantile_batch, 3, 0.4, "bernoulli_quantile", "(q, p, slack)")
bernoulli_entropy = ufunc(bernoulli_entropy_batch, 1, 2, "bernoulli_entropy", "(p)")
wilson_end = ufunc(wilson_end_batch, 3, 1, "wilson_end", "(k, n, z): the low end if z < 0, else the high end")
wald_end = ufunc(wald_end_batch, 3, 1, "wald_end", "(k, n, z), likewise")
hoeffding_end = ufunc(hoeffding_end_batch, 3, 1, "hoeffding_end", "(k, n, reach): k / n + reach / sqrt(n)")
rate_misfit = ufunc(rate_misfit_batch, 4, 0.7, "rate_misfit", "(k, n, j, m): n (k / n - j / m)^2")
two_rates_z = ufunc(two_rates_z_batch, 4, 1.5, "two_rates_z", "(k, n, j, m), with a pooled rate")
hoeffding_bound = ufunc(hoeffding_bound_batch, 2, 1, "hoeffding_bound", "(n, error)")
hoeffding_epsilon = ufunc(hoeffding_epsilon_batch, 2, 2, "hoeffding_epsilon", "(n, risk)")
hoeffding_size = ufunc(hoeffding_size_batch, 2, 2, "hoeffding_size", "(error, risk)")
pair_size = ufunc(pair_size_batch, 4, 2, "pair_size", "(p, q, power_score, size_score)")
odds_of = ufunc(odds_of_batch, 1, 0.4, "odds_of", "(p)")
chance_of = ufunc(chance_of_batch, 1, 0.4, "chance_of", "(odds)")
