import math

import mpmath as mp
import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose
from scipy import special, stats

import statkern as stk
from examples.flights import flights
from statkern.distributions.overdispersion import fit_beta_binomial
from statkern.distributions.sufficient import LogMoments
from statkern.input.parameters import FRACTION
from statkern.reference import distributions as oracle
from tests.support import assert_same_bits_on_any_thread_count

CASES = [
    (stk.Normal(3, 2), {}),
    (stk.Normal(3, 2), {"mu": 2}),
    (stk.Normal(3, 2), {"sigma": 5}),
    (stk.Beta(0.3, 40), {}),
    (stk.Beta(3, 0.5), {"a": 2}),
    (stk.Beta(3, 5), {"b": 400}),
    (stk.Gamma(0.05, scale=3), {}),
    (stk.Gamma(30, scale=3), {"a": 2}),
    (stk.Gamma(30, rate=3), {"rate": 0.01}),
    (stk.Gamma(2, scale=3), {"scale": 1}),
    (stk.Bernoulli(0.3), {}),
    (stk.Binomial(10, 0.3), {"n": 10}),
    (stk.BetaBinomial(30, 2, 5), {"n": 30}),
    (stk.BetaBinomial(30, 0.02, 0.05), {"n": 30}),
    (stk.BetaBinomial(30, 2, 5), {"n": 30, "a": 1}),
    (stk.BetaBinomial(30, 2, 5), {"n": 30, "b": 90}),
    (stk.Dirichlet([0.2, 3, 50, *range(1, 9)]), {}),
    (stk.Multinomial(12, [0.2, 0.3, 0.5]), {}),
    (stk.MultivariateNormal([1, 2], [[2, 1], [1, 3]]), {}),
    (stk.MultivariateNormal([1, 2], [[2, 1], [1, 3]]), {"mean": [0, 0]}),
    (stk.Discrete([1, 5, 7], [0.2, 0.3, 0.5]), {"values": [7, 1, 5]}),
]


def neighbours(fitted, fixed):
    """Distributions with a free parameter moved a little."""
    parameters, rng = fitted._parameters(), np.random.default_rng(0)
    for name in parameters.keys() - fixed.keys() - {"n"}:
        for sign in (1, -1, 1, -1):
            moved = parameters[name] * (1 + sign * 1e-5 * rng.uniform(0.5, 1, np.shape(parameters[name])))
            if name == "cov":
                moved = (moved + moved.T) / 2
            elif name in ("p", "probabilities") and np.ndim(moved):
                moved /= moved.sum()
            yield type(fitted)(**parameters | {name: moved})


def assert_same_parameters(first, second, rtol=1e-10):
    for ours, theirs in zip(first._parameters().values(), second._parameters().values(), strict=True):
        assert_allclose(ours, theirs, rtol=rtol)


@pytest.mark.parametrize(("truth", "fixed"), CASES, ids=lambda value: type(value).__name__)
def test_fit_is_the_maximum_and_weights_count_rows(truth, fixed):
    rng = np.random.default_rng(5)
    data, weights = truth.sample(600, rng), rng.integers(0, 4, 600)
    fitted = type(truth).fit(data, weights=weights, **fixed)
    for name, value in fixed.items():
        assert_allclose(fitted._parameters()[name], value, rtol=0)
    best = fitted.log_likelihood(data, weights=weights)
    assert all(other.log_likelihood(data, weights=weights) < best for other in neighbours(fitted, fixed))
    assert_same_parameters(fitted, type(truth).fit(np.repeat(data, weights, 0), **fixed))
    assert_same_parameters(fitted, type(truth).fit(data, weights=weights * 1e-200, **fixed))


@pytest.mark.parametrize("size", [2, 7, 8, 9, 511, 513, 1030])
def test_log_moments_match_their_oracle(size):
    rng = np.random.default_rng(size)
    x = np.column_stack([rng.beta(0.5, 3, size), 0.25 + rng.integers(0, 99, size) * 2.0**-40])
    weights = rng.random(size)
    logs = LogMoments(x, weights, FRACTION, complement=True)
    assert_allclose(logs.gap, [oracle.log_gap(column, weights) for column in x.T], rtol=1e-13)
    assert_allclose(logs.rest_gap, [oracle.log_gap(1 - column, weights) for column in x.T], rtol=1e-13)


@pytest.mark.parametrize(
    "shapes", [(0.02, 3), (0.5, 0.5), (3, 7), (25, 25), (35, 35), (50, 1e9), (1e6, 1e6)], ids=str
)
def test_log_moments_of_blocks_with_equal_weights(shapes):
    x = stk.Beta(*shapes).sample(2100, rng=0)
    weights = np.repeat([3.0, 0.0, 1.0], [700, 850, 550])
    logs = LogMoments(x, weights, FRACTION, complement=True)
    assert_allclose(logs.gap, oracle.log_gap(x, weights), rtol=1e-13)
    with mp.workdps(60):
        rest = [1 - mp.mpf(value) for value in x]
        right = mp.log(mp.fdot(rest, weights) / 2650) - mp.fdot(map(mp.log, rest), weights) / 2650
    assert_allclose(logs.rest_gap, float(right), rtol=1e-13)


@pytest.mark.parametrize(
    "x",
    [
        [1e-9, 2e-9, 4e-9],
        [1 - 1e-12, 1 - 3e-12],
        [0.3, 0.3 + 1e-9, 0.3 + 3e-9],
        [1e-300, 0.5, 1 - 1e-16],
        [1e-60, 1e-50],
    ],
)
def test_beta_and_gamma_solve_their_equations_on_hard_samples(x):
    beta, gamma = stk.Beta.fit(x), stk.Gamma.fit(x)
    with mp.workdps(150):
        logs, rest_logs = (
            mp.fsum(mp.log(side + sign * mp.mpf(v)) for v in x) / len(x) for side, sign in [(0, 1), (1, -1)]
        )
        a, b = mp.mpf(beta.a), mp.mpf(beta.b)
        shared = mp.psi(1, a + b)
        hessian = mp.matrix([[mp.psi(1, a) - shared, -shared], [-shared, mp.psi(1, b) - shared]])
        scores = mp.matrix(
            [logs - mp.psi(0, a) + mp.psi(0, a + b), rest_logs - mp.psi(0, b) + mp.psi(0, a + b)]
        )
        newton_step = mp.inverse(hessian) * scores
        assert max(abs(newton_step[0] / a), abs(newton_step[1] / b)) < 1e-12
        assert abs((mp.log(gamma.a) - mp.psi(0, gamma.a)) / (mp.log(mp.fsum(x) / len(x)) - logs) - 1) < 1e-12


def test_a_row_of_weight_zero_is_never_blamed():
    assert stk.Bernoulli.fit([1, 0, 0.5], weights=[1, 1, 0]) == stk.Bernoulli(0.5)
    with pytest.raises(ValueError, match=r"has -2\.0 at index 2"):
        stk.Gamma.fit([-1.0, 1.0, -2.0], weights=[0, 1, 1])


def test_known_estimates():
    beta = stk.Beta.fit([1e-9, 2e-9, 4e-9])
    assert (beta.a, beta.b) == pytest.approx((3.40120058, 1.45765739e9), rel=4e-9)
    assert stk.Bernoulli.fit([True, True, False, True, False]).p == pytest.approx(0.6, rel=1e-15, abs=0)
    assert stk.Binomial.fit(3, n=5).p == stk.Binomial.fit([1, 2], n=[1, 4]).p == 0.6
    assert stk.Normal.fit(1e15 + np.array([0, 1, 1]), mu=1e15).sigma == pytest.approx(
        math.sqrt(2 / 3), rel=1e-15, abs=0
    )
    assert stk.Multinomial.fit([[1, 3], [0, 4], [1, 1]]) == stk.Multinomial([4, 4, 2], [0.2, 0.8])
    assert stk.Discrete.fit(list("abba" + "b" * 4)) == stk.Discrete(["a", "b"], [0.25, 0.75])
    for unit in (1e-300, 1e300):
        assert stk.Gamma.fit(np.array([1, 2, 4]) * unit).a == pytest.approx(
            stk.Gamma.fit([1, 2, 4]).a, rel=1e-13, abs=0
        )


def test_columns_tables_and_accumulators_fit_like_arrays():
    x = np.random.default_rng(0).beta(2, [3, 9], (300, 2)).astype(np.float32)
    for family in (stk.Normal, stk.Beta, stk.Gamma):
        assert_same_parameters(family.fit(pl.DataFrame(x))[1], family.fit(x[:, 1].tolist()))
    assert_allclose(
        stk.Beta.fit(x[:, 0]).a, stats.beta.fit(x[:, 0].astype(float), floc=0, fscale=1)[0], rtol=1e-8
    )
    moments = stk.Moments().update(x[:100]) + stk.Moments().update(x[100:])
    assert_same_parameters(stk.Normal.fit(moments), stk.Normal.fit(x))
    assert_same_parameters(stk.Gamma.fit(moments, a=2), stk.Gamma.fit(x, a=2))
    assert_same_parameters(
        stk.MultivariateNormal.fit(stk.Covariance().update(x)), stk.MultivariateNormal.fit(x)
    )
    assert stk.Binomial.fit(stk.Moments().update([1, 3]), n=4).p == 0.5
    assert stk.Discrete.fit(stk.Counts().update([1, 1, 3, 1])) == stk.Discrete([1, 3], [0.75, 0.25])
    assert stk.Beta.fit([0.2, 0.4, np.nan, 7], weights=[1, 1, 0, 0]) == stk.Beta.fit([0.2, 0.4])


def test_fits_have_the_same_bits_on_any_thread_count():
    rng = np.random.default_rng(0)
    x, n = rng.beta(2, 5, 70_001), rng.integers(0, 50, 70_001)
    k = rng.binomial(n, x)
    assert_same_bits_on_any_thread_count(lambda: (stk.Beta.fit(x, weights=n).a, *fit_beta_binomial(k, n, x)))


@pytest.mark.parametrize("size", [7, 8, 9, 513])
def test_beta_binomial_scores_vanish_at_the_fit(size):
    rng = np.random.default_rng(size)
    n = rng.integers(0, 60, size)
    k = stk.BetaBinomial(n, 1.5, 4).sample(rng=rng)
    fitted = stk.BetaBinomial.fit(k, n=n)
    assert_allclose(oracle.beta_binomial_scores(k, n, fitted.a, fitted.b), 0, atol=1e-10 * size)


@pytest.mark.parametrize(("size", "most"), [(65_535, 10**6), (70_000, 10**6), (70_000, 300)])
def test_many_items_solve_the_likelihood_equations(size, most):
    rng = np.random.default_rng(0)
    n = rng.integers(1, most, size)
    k = stk.BetaBinomial(n, 3, 60).sample(rng=rng)
    a, b = fit_beta_binomial(k, n)
    shared = special.psi(a + b) - special.psi(a + b + n).mean()
    scores = [special.psi(x + j).mean() - special.psi(x) + shared for x, j in ((a, k), (b, n - k))]
    assert_allclose(scores, 0, atol=1e-13)


def test_beta_binomial_finds_the_higher_of_two_peaks():
    # Small items that differ widely, beside large ones that nearly agree.
    for large in (2, 30):
        k = np.array([0, 1, 9, 10] * 3 + [499_000, 501_000] * large)
        n = np.array([10] * 12 + [10**6] * 2 * large)
        shapes = np.geomspace(0.1, 1e8, 400)
        on_grid = stk.BetaBinomial(n[:, None], shapes, shapes).logpmf(k[:, None]).sum(0)
        assert ((on_grid[1:-1] > on_grid[2:]) & (on_grid[1:-1] > on_grid[:-2])).sum() == 2 or large == 30
        assert stk.BetaBinomial.fit(k, n=n).logpmf(k).sum() >= on_grid.max()


def test_beta_binomial_is_finite_where_the_maximum_is_not():
    assert_allclose(fit_beta_binomial([30] * 10, 100), (300, 700), rtol=1e-14)
    assert_allclose(fit_beta_binomial([3], [10]), (3, 7), rtol=1e-14)
    assert_allclose(fit_beta_binomial([1, 0, 0, 0], 1), (1, 3))
    assert fit_beta_binomial([0, 0], [4, 6]) == (0.5, 10.5) == fit_beta_binomial([4, 6], [4, 6])[::-1]
    assert_allclose(fit_beta_binomial([0, 5], 5), (0.05, 0.05))
    assert 0 < stk.BetaBinomial.fit([0, 0], n=5, a=2).mean() < 0.5


def test_a_prior_from_counts_weighs_items_and_ignores_empty_ones():
    weighted = stk.Beta.fit_counts([1, 8, 30, 0, 2], [10, 10, 90, 0, 2], weights=[2, 1, 3, 1, 0])
    repeated = stk.BetaBinomial.fit([1, 1, 8, 30, 30, 30], n=[10, 10, 10, 90, 90, 90])
    assert_allclose((weighted.a, weighted.b), (repeated.a, repeated.b), rtol=1e-11)


@pytest.mark.parametrize("most", [30, 10**9, 10**15])
def test_repeated_items_count_like_weights(most):
    rng = np.random.default_rng(0)
    n, repeats = rng.integers(1, most, 300), rng.integers(1, 20, 300)
    k = stk.BetaBinomial(n, 2, 5).sample(rng=rng)
    right = fit_beta_binomial(k, n, repeats)
    k, n = k.repeat(repeats), n.repeat(repeats)
    assert_allclose(fit_beta_binomial(k, n), right, rtol=1e-11)
    assert_allclose(fit_beta_binomial(k, n, np.full(len(k), 1e307)), right, rtol=1e-11)


@pytest.mark.any_tier
def test_the_prior_of_aircraft_punctuality():
    table = pl.from_arrow(flights().select(["tailnum", "arr_delay"])).drop_nulls()
    counts = table.group_by("tailnum").agg(k=(pl.col("arr_delay") <= 15).sum(), n=pl.len())
    fitted = stk.Beta.fit_counts(counts["k"], counts["n"])
    assert (len(counts), fitted.a, fitted.b) == pytest.approx((4037, 47.05, 14.17), abs=0.005)


@pytest.mark.any_tier
@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: stk.Normal.fit([]), ValueError, "at least one observation"),
        (lambda: stk.Normal.fit([1, 2], weights=[0, 0]), ValueError, "at least one observation"),
        (lambda: stk.Normal.fit([1, None]), ValueError, "data must be finite.* index 1"),
        (lambda: stk.Normal.fit([0.1] * 3), ValueError, "two distinct values.* sigma"),
        (lambda: stk.Normal.fit([1, 2], loc=0), TypeError, "loc"),
        (lambda: stk.Normal.fit(stk.Moments(), weights=[1]), TypeError, "weights cannot be given"),
        (lambda: stk.Beta.fit([0, 0.5]), ValueError, "data must be strictly between 0 and 1"),
        (lambda: stk.Beta.fit([0.1] * 3), ValueError, "two distinct values"),
        (lambda: stk.Beta.fit_counts([1, 11], 10), ValueError, "successes must not exceed trials.* index 1"),
        (lambda: stk.Gamma.fit([1, -1]), ValueError, "data must be positive"),
        (lambda: stk.Gamma.fit([0.1] * 3), ValueError, "two distinct values"),
        (lambda: stk.Gamma.fit(stk.Moments().update([1, 2])), TypeError, "mean logarithm"),
        (lambda: stk.Bernoulli.fit([0, 0.5]), ValueError, "whole numbers from 0 to 1"),
        (lambda: stk.Binomial.fit([1, 2]), TypeError, "needs n"),
        (lambda: stk.Binomial.fit([1, 11], n=10), ValueError, "from 0 to 10, but has 11"),
        (lambda: stk.Binomial.fit([0], n=0), ValueError, "no trials"),
        (lambda: stk.BetaBinomial.fit([1, 11], n=[10, 10]), ValueError, "data must not exceed n.* index 1"),
        (lambda: stk.BetaBinomial.fit([0], n=0), ValueError, "at least one trial"),
        (lambda: stk.Multinomial.fit([[1, 2], [2, 2]], n=3), ValueError, "rows that sum to n.* index 1"),
        (lambda: stk.Dirichlet.fit([[0.5, 0.5], [0.5, 0.4]]), ValueError, "rows that sum to 1.* index 1"),
        (lambda: stk.MultivariateNormal.fit([[1, 2], [2, 4], [3, 6]]), ValueError, "data gives no estimate"),
        (lambda: stk.MultivariateNormal.fit([[1, 2], [2, np.nan]]), ValueError, "row 1, column 1"),
        (lambda: stk.Discrete.fit(["a", None]), ValueError, "data must be complete"),
        (lambda: stk.Discrete.fit([1, 2], values=[1]), ValueError, "data holds 2, which is not among"),
    ],
)
def test_bad_data_is_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
