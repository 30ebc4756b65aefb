"""Tables and closed forms give what the long way does, on both sides of where they take over."""

import math
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk
from statkern.reference import distributions as oracle
from tests.support import assert_same_bits_on_any_thread_count

ODD_POINTS = [np.nan, np.inf, -np.inf, -1e-20, -1, 0.5, 1e300]


@pytest.mark.parametrize("size", [1, 55, 56, 57, 81, 400, 70_001])
@pytest.mark.parametrize(
    "law",
    [
        stk.Binomial(40, 0.3),
        stk.BetaBinomial(40, 0.5, 9),
        stk.BetaBinomialMixture(40, [0.2, 0.8], [2, 30], [9, 4]),
        stk.Discrete(range(-3, 9)),
        stk.Bernoulli(0.3),
    ],
    ids=lambda law: type(law).__name__,
)
def test_tables_of_counts_agree_with_single_points(law, size):
    x = np.random.default_rng(size).integers(-5, 45, size).astype(float)
    for points in (x, np.append(ODD_POINTS, x)):
        for name in ("pmf", "logpmf", "cdf", "sf", "logcdf", "logsf"):
            method = getattr(law, name)
            assert_allclose(method(points)[:30], list(map(method, points[:30].tolist())), rtol=4e-16)
    assert_same_bits_on_any_thread_count(lambda: law.pmf(x))


@pytest.mark.parametrize("n", [1, 7, 8, 511, 512])
@pytest.mark.parametrize(("a", "b"), [(0.3, 0.4), (2, 5000), (3000, 4000)])
def test_listed_beta_binomial_tails(n, a, b):
    law = stk.BetaBinomial(n, a, b)
    k = sorted({0, n // 3, n // 2, n - 1})
    assert_allclose(law.logsf(k), [oracle.beta_binomial_logsf(j, n, a, b) for j in k], rtol=1e-12, atol=1e-40)
    inner = [j for j in k if 1e-300 < law.sf(j) < 0.99]
    assert law.isf(law.sf(inner)).tolist() == inner == [law.isf(law.sf(j)) for j in inner]


@pytest.mark.parametrize("shape", [1e-30, 0.01, 3, 500, 1e15])
def test_evidence_keeps_its_digits_where_log_betas_cancel(shape):
    k, n = np.array([0, 0, 1, 3, 40, 10**6, 10**14]), np.array([0, 1, 1, 9, 50, 10**7, 10**15])
    with mpmath.workdps(80):
        a, b = mpmath.mpf(shape), mpmath.mpf(2 * shape)
        pairs = zip(k.tolist(), n.tolist(), strict=True)
        exact = [float(mpmath.log(mpmath.beta(a + j, b + (m - j)) / mpmath.beta(a, b))) for j, m in pairs]
    assert_allclose(stk.Beta(shape, 2 * shape).log_evidence(k, n), exact, rtol=1e-13, atol=1e-14)


def test_the_weights_of_a_mixture_keep_their_digits_after_many_trials():
    shapes, k, n = [(2, 5), (3, 4)], 3 * 10**11, 10**12
    first, second = (oracle.beta_binomial_logpmf(k, n, *pair) for pair in shapes)
    weights = stk.BetaMixture([0.5, 0.5], *np.transpose(shapes)).posterior(k, n).weights
    assert weights[0] == pytest.approx(1 / (1 + math.exp(second - first)), rel=1e-13)


@pytest.mark.parametrize("count", [2, 7, 8, 9, 40])
@pytest.mark.parametrize("first", [1.0, 1e18])
def test_variances_of_shares_when_one_dominates(count, first):
    alpha = np.append(first, np.arange(1.0, count))
    total = sum(map(Fraction, alpha))
    exact = [float(x * (total - x) / total**2 / (total + 1)) for x in map(Fraction, alpha)]
    many = stk.Dirichlet(np.tile(alpha, (5000, 1)))
    assert_allclose(many.var()[[0, -1]], [exact] * 2, rtol=2e-15)
    assert_array_equal(many[0].cov().diagonal(), many[0].var())
    assert_same_bits_on_any_thread_count(many.var)


@pytest.mark.parametrize("scale", [1e-200, 1e-139, 1, 1e139, 1e200])
@pytest.mark.parametrize("lead", [2, 1e20])
def test_a_discrete_update_is_the_same_from_likelihoods_and_their_logarithms(scale, lead):
    prior, ratios = stk.Discrete([1, 2, 3], [0.2, 0.3, 0.5]), np.array([lead, 1, 3])
    expected = prior.posterior(log_likelihood=np.log(ratios)).log_probabilities
    assert_allclose(prior.posterior(ratios * scale).log_probabilities, expected, rtol=1e-12)
    evidence = prior.log_evidence(log_likelihood=np.log(ratios * scale))
    assert prior.log_evidence(ratios * scale) == pytest.approx(evidence, rel=1e-14)


def test_results_may_be_changed_without_changing_the_distribution():
    for law in (stk.Normal([1, 2], [3, 4]), stk.Beta(1, 1).posterior([1, 2], 5), stk.Gamma([1, 2], rate=3)):
        for read in (law.mean, law.var, law.std, law.mode, law.entropy):
            before = read().tolist()
            read()[:] = -1
            assert read().tolist() == before
    assert not stk.Beta(1, 1).posterior([1, 2], 5).a.flags.writeable


@pytest.mark.parametrize("count", [2, 9, 32, 33])
@pytest.mark.parametrize("rows", [1, 9, 1100])
def test_short_and_long_rows_against_the_oracles(count, rows):
    rng = np.random.default_rng(count)
    alpha = 10 ** rng.uniform(-0.5, 3, (rows, count))
    shares, x = stk.Dirichlet(alpha).mean(), stk.Dirichlet(alpha).sample(rng=rng)
    k = stk.Multinomial(900, shares).sample(rng=rng)
    densities, masses = stk.Dirichlet(alpha).logpdf(x), stk.Multinomial(900, shares).logpmf(k)
    assert densities[-1] == pytest.approx(oracle.dirichlet_logpdf(x[-1], alpha[-1]), rel=1e-12, abs=1e-12)
    assert masses[-1] == pytest.approx(oracle.multinomial_logpmf(k[-1], shares[-1]), rel=1e-12)
    assert stk.Dirichlet(alpha[-1]).logpdf(x)[-1] == densities[-1]
    assert stk.Multinomial(900, shares[-1]).logpmf(k)[-1] == masses[-1]
    evidence = stk.Dirichlet(alpha[-1]).log_evidence
    assert evidence(k)[-1] == pytest.approx(evidence(k[-1]), rel=1e-14)
    assert_same_bits_on_any_thread_count(lambda: stk.Dirichlet(alpha[-1]).logpdf(x))


@pytest.mark.parametrize(
    "method",
    [
        stk.Normal(1, 2).logpdf,
        stk.Beta(2, 3).logpdf,
        stk.Gamma(2, rate=3).logpdf,
        stk.Bernoulli(0.3).logpmf,
        stk.Binomial(5, 0.3).logpmf,
        stk.Binomial(10**6, 0.3).logpmf,
        stk.Discrete([1, 2, 3]).logpmf,
        stk.Discrete([1, 2, 7]).logpmf,
    ],
)
def test_many_points_of_other_types_give_the_bits_of_float64(method):
    x = np.random.default_rng(0).integers(-1, 8, (2, 35_001)) / 2
    for given in (x.astype(np.float32), x.astype(np.int8).T, np.ma.masked_greater(x, 3)):
        before = given.copy()
        assert_array_equal(method(given), method(np.ma.filled(given.astype(float), np.nan)))
        assert_array_equal(given, before)
