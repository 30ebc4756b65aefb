"""The density and tail kernels against their oracles, and the oracles against mpmath and exact arithmetic."""

import math
from fractions import Fraction

import mpmath as mp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.reference import distributions as oracle
from tests.support import assert_same_bits_on_any_thread_count


def decades(low, high):
    return st.floats(low, high).map(lambda power: 10.0**power)


def assert_log_close(ours, right):
    assert ours == pytest.approx(right, rel=1e-13, abs=1e-13)


def near(distribution, z):
    return distribution.mean() + z * distribution.std()


SHAPES, DEVIATIONS = decades(-3, 15), st.floats(-40, 40)
TRIALS = decades(0, 15.9).map(round)


@pytest.mark.any_tier
def test_oracles_agree_with_mpmath_and_fractions():
    with mp.workdps(60):
        a, b, x, ln, lg = mp.mpf(2e14), mp.mpf(0.3), mp.mpf(0.75), mp.log, mp.loggamma
        pairs = [
            (oracle.normal_logpdf(0.75, 2, 0.3), ln(mp.npdf(x, 2, b))),
            (oracle.beta_logpdf(x, a, b), (a - 1) * ln(x) + (b - 1) * ln(1 - x) - ln(mp.beta(a, b))),
            (oracle.gamma_logpdf(a, a, 1), (a - 1) * ln(a) - a - lg(a)),
            (oracle.binomial_logpmf(3, 10, x), ln(120 * x**3 * (1 - x) ** 7)),
            (oracle.beta_binomial_logpmf(3, 10, a, b), ln(120 * mp.beta(a + 3, b + 7) / mp.beta(a, b))),
            (oracle.multinomial_logpmf([1, 2, 1], [0.5, 0.25, 0.25]), ln(mp.mpf(12) / 128)),
            (oracle.dirichlet_logpdf([0.5, 0.25, 0.25], [2, 1, 3]), ln(mp.mpf(60) / 32)),
            (oracle.multivariate_normal_logpdf([1, 2], [0, 0], [[2, 1], [1, 2]]), -1 - ln(12 * mp.pi**2) / 2),
            (oracle.beta_binomial_logsf(6, 9, 1, 1), ln(mp.mpf(3) / 10)),
            (oracle.beta_binomial_entropy(9, 1, 1), ln(10)),
            (oracle.binomial_entropy(2, 0.5), 1.5 * ln(2)),
            (oracle.log_gap([1, 4], [2, 1]), ln(2) - ln(4) / 3),
            (oracle.beta_binomial_scores([2], [3], 1, 2)[0], Fraction(3, 2) - Fraction(47, 60)),
        ]
    for ours, right in pairs:
        assert ours == pytest.approx(float(right), rel=1e-15, abs=0)


@given(DEVIATIONS, st.floats(-1e9, 1e9), decades(-200, 200))
def test_normal(z, mu, sigma):
    normal, x = stk.Normal(mu, sigma), mu + z * sigma
    right = oracle.normal_logpdf(x, mu, sigma)
    assert_log_close(normal.logpdf(x), right)
    assert normal.pdf(x) == pytest.approx(math.exp(right), rel=1e-12, abs=1e-320)


@given(SHAPES, SHAPES, DEVIATIONS)
def test_beta(a, b, z):
    x = min(max(near(stk.Beta(a, b), z), 1e-30), 1 - 1e-16)
    assert_log_close(stk.Beta(a, b).logpdf(x), oracle.beta_logpdf(x, a, b))


@given(SHAPES, decades(-20, 20), DEVIATIONS)
def test_gamma(a, rate, z):
    gamma = stk.Gamma(a, rate=rate)
    x = max(near(gamma, z), 1e-310)
    assert_log_close(gamma.logpdf(x), oracle.gamma_logpdf(x, a, rate))


@given(TRIALS, decades(-15, -1e-9), DEVIATIONS)
def test_binomial(n, p, z):
    k = min(max(round(near(stk.Binomial(n, p), z)), 0), n)
    assert_log_close(stk.Binomial(n, p).logpmf(k), oracle.binomial_logpmf(k, n, p))


@given(TRIALS, SHAPES, SHAPES, DEVIATIONS)
def test_beta_binomial(n, a, b, z):
    k = min(max(round(near(stk.BetaBinomial(n, a, b), z)), 0), n)
    assert_log_close(stk.BetaBinomial(n, a, b).logpmf(k), oracle.beta_binomial_logpmf(k, n, a, b))


@given(decades(0, 3.6).map(round), decades(-4, 8), decades(-4, 8), st.floats(-8, 8) | DEVIATIONS)
def test_beta_binomial_tails(n, a, b, z):
    counts = stk.BetaBinomial(n, a, b)
    k = min(max(round(near(counts, z)), 0), n - 1)
    assert counts.logsf(k) == pytest.approx(oracle.beta_binomial_logsf(k, n, a, b), rel=1e-12, abs=1e-300)
    assert counts.logcdf(k) == pytest.approx(
        oracle.beta_binomial_logsf(n - k - 1, n, b, a), rel=1e-12, abs=1e-300
    )


@pytest.mark.parametrize("n", [10**6, 10**11, 2**53 - 1])
def test_long_tails_where_they_have_a_closed_form(n):
    k = np.array([0, 70, n // 1000, n // 3, n // 2, n - 10**5, n - 1])
    assert_allclose(stk.BetaBinomial(n, 1, 1).cdf(k), (k + 1) / (n + 1), rtol=1e-13)
    with mp.workdps(50):
        for b in (0.01, 7.5, 3000):
            right = [mp.log(mp.rf(n - j, b) / mp.rf(n + 1, b)) for j in map(mp.mpf, k.tolist())]
            assert_allclose(stk.BetaBinomial(n, 1, b).logsf(k), np.array(right, float), rtol=1e-12)
    # Huge shapes leave a binomial distribution, whose tails are computed in another way.
    binomial = stk.Binomial(n, 0.25)
    k = np.round(near(binomial, np.array([-30, -3, 0, 0.5, 12])))
    assert_allclose(stk.BetaBinomial(n, 2.0**200, 3 * 2.0**200).logcdf(k), binomial.logcdf(k), rtol=1e-12)


@pytest.mark.parametrize("n", [1, 2, 15, 16, 17, 130, 1500])
def test_entropies_of_counts(n):
    for p in (1e-12, 0.03, 0.5, 1 - 2**-40):
        assert stk.Binomial(n, p).entropy() == pytest.approx(oracle.binomial_entropy(n, p), rel=1e-13, abs=0)
        assert_log_close(stk.Multinomial(n, [p, 1 - p]).entropy(), oracle.binomial_entropy(n, p))
    for a, b in [(0.2, 0.4), (0.5, 30), (900, 400)]:
        assert_log_close(stk.BetaBinomial(n, a, b).entropy(), oracle.beta_binomial_entropy(n, a, b))


def test_entropies_at_huge_counts_reach_their_limits():
    assert_log_close(stk.Binomial(1e15, 0.3).entropy(), stk.Normal(0, math.sqrt(0.21e15)).entropy())
    assert_log_close(stk.BetaBinomial(1e15, 1, 1).entropy(), math.log(1e15 + 1))
    right = stk.MultivariateNormal([0, 0], stk.Multinomial(1e15, [0.2, 0.3, 0.5]).cov()[:2, :2]).entropy()
    assert_log_close(stk.Multinomial(1e15, [0.2, 0.3, 0.5]).entropy(), right)
    assert_log_close(stk.Gamma(1e15, rate=1).entropy(), stk.Normal(0, math.sqrt(1e15)).entropy())
    assert_log_close(stk.Beta(1e15, 3e15).entropy(), stk.Normal(0, stk.Beta(1e15, 3e15).std()).entropy())


@pytest.mark.parametrize("size", [3, 1e4, 1e15])
def test_vector_distributions(size):
    p, rng = np.array([0.5, 0.125, 0.375 - 2**-20, 2**-20]), np.random.default_rng(0)
    for counts in stk.Multinomial(size, p).sample(3, rng):
        assert_log_close(stk.Multinomial(size, p).logpmf(counts), oracle.multinomial_logpmf(counts, p))
    dirichlet, x = stk.Dirichlet(size * p + 0.5), p + np.array([1, -1, 0, 0]) * 2**-25
    assert_log_close(dirichlet.logpdf(x), oracle.dirichlet_logpdf(x, dirichlet.alpha))


@pytest.mark.parametrize(
    ("rows", "columns"), [(1, 1), (31, 2), (33, 3), (517, 4), (65, 5), (40, 17), (33, 66)]
)
def test_multivariate_normal(rows, columns):
    rng = np.random.default_rng(columns)
    units = 10.0 ** rng.integers(-6, 6, columns)
    cov = np.atleast_2d(np.cov(rng.standard_normal((columns, 3 * columns + 2)))) * np.outer(units, units)
    normal = stk.MultivariateNormal(1e7 * units, cov)
    x = normal.sample(rows, rng)
    found = normal.logpdf(x)
    for row in {0, rows // 2, rows - 1}:
        assert_log_close(found[row], oracle.multivariate_normal_logpdf(x[row], normal.mean(), normal.cov()))
    assert_array_equal(normal.logpdf(np.asfortranarray(x)), found)
    assert_array_equal([normal.logpdf(row) for row in x], found)
    assert_allclose(
        stk.MultivariateNormal([normal.mean()] * 2, cov).logpdf(x[:, None])[:, 1], found, rtol=1e-12
    )


FAMILIES = {
    "Normal": (lambda u, v: stk.Normal(u, v).logpdf, lambda x: x),
    "Beta": (lambda u, v: stk.Beta(u, v).logpdf, lambda x: x / 20),
    "Gamma": (lambda u, v: stk.Gamma(u, rate=v).logpdf, lambda x: x),
    "Binomial": (lambda u, v: stk.Binomial(20, u / (u + v)).logpmf, np.floor),
    "BetaBinomial": (lambda u, v: stk.BetaBinomial(20, u, v).logpmf, np.floor),
    "BetaBinomial tail": (lambda u, v: stk.BetaBinomial(20, u, v).logsf, np.floor),
}


@pytest.mark.parametrize("name", FAMILIES)
def test_a_value_depends_on_neither_its_neighbours_nor_the_threads(name):
    method, points = FAMILIES[name]
    u, v, x = np.random.default_rng(1).uniform(0.01, 20, (3, 40_000))
    x = points(x)
    assert_same_bits_on_any_thread_count(lambda: method(u, v)(x))
    one_by_one = [method(*pair)(point) for *pair, point in zip(u[:259], v, x, strict=False)]
    for size in (1, 7, 8, 9, 255, 256, 259):
        assert_array_equal(method(u[:size], v[:size])(x[:size]), one_by_one[:size])
    assert_array_equal(method(u[0], v[0])(x), method(np.full(len(x), u[0]), v[0])(x))


def test_multivariate_normal_has_the_same_bits_on_any_thread_count():
    x = np.random.default_rng(0).standard_normal((150_001, 3))
    assert_same_bits_on_any_thread_count(lambda: stk.MultivariateNormal([0, 1, 2], np.eye(3) + 1).logpdf(x))


@pytest.mark.parametrize(
    ("compute", "right"),
    [
        (lambda: stk.Binomial(2000, 0.5).logcdf(10), -1325.4072521068735),
        (lambda: stk.Binomial(100, 0.5).logcdf(90), -1.6610244897268264e-18),
        (lambda: stk.Binomial(1e15, 0.5).logpmf(5e14), -17.49517955010007),
        (lambda: stk.Beta(1e15, 1e15).logpdf(0.5), 17.390170435090588),
        (lambda: stk.Beta(200, 3).logcdf(0.01), -911.1356119368869),
        (lambda: stk.BetaBinomial(100, 2, 50).sf(80), 6.392906497310352e-23),
        (lambda: stk.BetaBinomial(10, 1e12, 1e12).pmf(5), 0.24609374999938477),
        (lambda: stk.BetaBinomial(1, 1, 1e12).logpmf(0), -math.log1p(1e-12)),
        (lambda: stk.BetaBinomial(5, 1e-280, 1e-280).pmf(5), 0.5),
        (lambda: stk.Gamma(1, rate=2).logsf(1000), -2000),
        (lambda: stk.Bernoulli(1e-20).logcdf(0), -1e-20),
    ],
)
def test_hard_cases(compute, right):
    assert compute() == pytest.approx(right, rel=1e-12, abs=0)


def test_edges_of_the_support():
    inf = math.inf
    assert_allclose(stk.Beta([0.5, 1, 2], 3).pdf(0), [inf, 3, 0], rtol=1e-15)
    assert_allclose(stk.Beta(3, [0.5, 1, 2]).pdf(1), [inf, 3, 0], rtol=1e-15)
    assert_allclose(stk.Gamma([0.5, 1, 2, 50], rate=3).pdf(0), [inf, 3, 0, 0], rtol=1e-15)
    assert_array_equal(stk.Beta(1, 1).pdf([-0.1, 0, 0.3, 1, 1.1]), [0, 1, 1, 1, 0])
    assert_array_equal(
        stk.Binomial(30, [[0], [1]]).pmf([0, 15, 30, 0.5, 31]), [[1, 0, 0, 0, 0], [0, 0, 1, 0, 0]]
    )
    assert (
        stk.Binomial(0, 0.3).pmf(0)
        == stk.BetaBinomial(0, 2, 3).pmf(0)
        == stk.Multinomial(0, [1, 0]).pmf([0, 0])
        == 1
    )
    rows = [[2, 1, 0], [2, 0, 1], [2, 2, 0], [1.5, 1.5, 0], [4, -1, 0], [inf, 0, 0], [np.nan, 1, 0]]
    assert_allclose(stk.Multinomial(3, [0.5, 0.5, 0]).pmf(rows), [0.375, 0, 0, 0, 0, 0, np.nan], rtol=1e-14)
    rows = [
        [0, 0.5, 0.5],
        [0.5, 0, 0.5],
        [0.5, 0.5, 0],
        [1, 0, 0],
        [0.5, 0.4, 0.3],
        [2, -0.5, -0.5],
        [np.nan, 0, 1],
    ]
    assert_allclose(
        stk.Dirichlet([1, 2, 0.5]).pdf(rows), [1.875 / 2**0.5, 0, inf, 0, 0, 0, np.nan], rtol=1e-14
    )
    normal = stk.MultivariateNormal([0, 0], [[2, 1], [1, 2]])
    assert_array_equal(normal.logpdf([[inf, inf], [0, -inf], [np.nan, inf]]), [-inf, -inf, np.nan])
