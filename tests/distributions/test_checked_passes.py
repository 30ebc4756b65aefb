"""Passes that check as they sum give what the general way gives, and leave bad input to it."""

import math
from fractions import Fraction

import numpy as np
import pytest

import statkern as stk
from tests.support import assert_same_bits_on_any_thread_count

SIZES = [1, 7, 8, 511, 513, 32768, 32769, 70001]
NOT_COUNTS = [-1.0, 0.5, math.nan, math.inf, 2.0**53]


def counts(*shape, dtype=float):
    return np.random.default_rng(0).integers(1, 50, shape).astype(dtype)


@pytest.mark.parametrize("dtype", ["d", "f", "q", "B", ">i2"])
@pytest.mark.parametrize("size", SIZES)
def test_columns(size, dtype):
    k = counts(size, dtype=dtype)
    exact, n = k.astype(float), (k + k[::-1])[::-1]
    after = stk.Beta(2.5, 0.1).posterior(k, n)
    assert after == stk.Beta(2.5 + exact, n - exact + 0.1)
    assert after.shape == (size,)
    assert not after.a.flags.writeable
    assert stk.Binomial.fit(k, n=50).p == exact.sum() / size / 50
    np.testing.assert_array_equal(stk.posterior_odds(k, n, exact / 7), exact * n * (exact / 7))
    prior = stk.Discrete(np.arange(size), exact / exact.sum())
    total = math.fsum(joint := prior.probabilities * n)
    assert prior.log_evidence(n) == pytest.approx(math.log(total), rel=1e-15)
    np.testing.assert_allclose(prior.posterior(n).probabilities, joint / total, rtol=1e-15)


@pytest.mark.parametrize("shape", [(1, 2), (30001, 3), (9000, 8), (300, 257), (70, 512), (70, 513)])
def test_rows(shape):
    x, alpha = counts(*shape), np.arange(shape[1]) + 0.1
    np.testing.assert_array_equal(stk.Dirichlet(alpha).posterior(x).alpha, alpha + x)
    fitted = stk.Multinomial.fit(x)
    np.testing.assert_array_equal(fitted.n, x.sum(1))
    np.testing.assert_allclose(fitted.p, x.sum(0) / x.sum(), rtol=1e-15)
    np.testing.assert_allclose(stk.Binomial.fit(x, n=50).p, x.mean(0) / 50, rtol=1e-15)
    with pytest.raises(ValueError, match="sum to n"):
        stk.Multinomial.fit(x, n=1)


@pytest.mark.parametrize("at", [0, 32768, 70001])
@pytest.mark.parametrize("bad", NOT_COUNTS)
def test_a_bad_count_is_refused_anywhere(bad, at):
    good = counts(70002)
    x = good.copy()
    x[at] = bad
    for name, call in [
        ("successes", lambda: stk.Beta(1, 1).posterior(x, good)),
        ("trials", lambda: stk.Beta(1, 1).posterior(0 * good, x)),
        ("counts", lambda: stk.Dirichlet([1, 1, 1]).posterior(x.reshape(-1, 3))),
        ("data", lambda: stk.Multinomial.fit(x.reshape(-1, 3))),
        ("data", lambda: stk.Binomial.fit(x, n=50)),
    ]:
        with pytest.raises(ValueError, match=f"{name} must"):
            call()


def test_limits_and_extremes():
    one = np.ones(9)
    with pytest.raises(ValueError, match="not exceed"):
        stk.Beta(1, 1).posterior(2 * one, one)
    with pytest.raises(ValueError, match="from 0 to 1"):
        stk.Bernoulli.fit(2 * one)
    with pytest.raises(ValueError, match="not be negative"):
        stk.posterior_odds(one, -one, -one)
    with pytest.raises(ValueError, match="likelihood must"):
        stk.Discrete(range(9)).log_evidence(-one)
    np.testing.assert_allclose(stk.posterior_odds(1e200 * one, 1e200 * one, 1e-300 * one), 1e100, rtol=1e-15)
    assert stk.Binomial.fit(np.full(1001, 2**53 - 1), n=2**53 - 1).p == 1


@pytest.mark.parametrize(("centre", "spread"), [(0, 1), (1e9, 1e-3), (0.1, 0), (0, 1e300), (1e-300, 1e-301)])
@pytest.mark.parametrize("size", [1, 9, 513, 32769])
def test_a_discrete_mean_is_exact_to_rounding(size, centre, spread):
    rng = np.random.default_rng(0)
    law = stk.Discrete(centre + spread * rng.normal(size=size), rng.dirichlet(np.ones(size)))
    p, x = (list(map(Fraction, column.tolist())) for column in (law.probabilities, law.values))
    exact = float(sum(share * value for share, value in zip(p, x, strict=True)) / sum(p))
    assert law.mean() == (pytest.approx(exact, rel=1e-15, abs=0) if 0 < centre < 1e-270 else exact)


def test_sums_do_not_depend_on_threads():
    prior, likelihood = stk.Discrete(np.arange(300_000)), np.random.default_rng(0).random(300_000)
    assert_same_bits_on_any_thread_count(lambda: prior.posterior(likelihood).probabilities)
    assert_same_bits_on_any_thread_count(lambda: np.array(prior.expect(np.sin)))


def test_a_posterior_keeps_none_of_its_priors_sums():
    prior = stk.Discrete([1, 2, 3], [0.5, 0.25, 0.25])
    assert (prior.mean(), prior.mode(), prior.log_evidence([2, 2, 2])) == (1.75, 1, math.log(2))
    after = prior.posterior([0, 1, 3])
    assert (after.mean(), after.mode()) == (pytest.approx(2.75), 3)
    assert after.expect(lambda x: np.where(x == 1, math.inf, 1.0)) == 1


def test_tabled_multinomial_terms_are_those_of_one_row():
    law = stk.Multinomial(20, [0.2, 0.0, 0.5, 0.3])
    x = law.sample(200, rng=0).astype(float)
    x[:6] = [
        [21, 0, -1, 0],
        [0.5, 0, 19.5, 0],
        [math.nan, 0, 1, 1],
        [1, 1, 9, 9],
        [math.inf, 0, 0, 0],
        [0] * 4,
    ]
    np.testing.assert_array_equal(law.logpmf(x), [law.logpmf(row) for row in x])


@pytest.mark.parametrize("method", ["cdf", "sf", "logcdf", "logsf", "ppf", "isf"])
@pytest.mark.parametrize("n", [0, 1, 300, 511, 512])
def test_summed_mixture_tails_are_those_of_an_array_of_mixtures(n, method):
    prior = stk.BetaMixture([0.7, 0.3], [0.5, 300.0], [2000.5, 900.0])
    x = np.array([0, 1e-200, 0.01, 0.5, 0.9, 1]) if method in ("ppf", "isf") else np.arange(-1, n + 2, 0.5)
    one, array = (getattr(prior.predictive(trials), method)(x) for trials in (n, [n]))
    np.testing.assert_allclose(one, array, rtol=1e-12, atol=1e-300)


def test_expect_lets_a_function_write_to_its_argument():
    law = stk.Discrete([1.0, 4.0])
    assert law.expect(lambda x: np.sqrt(x, out=x)) == law.expect(np.sqrt) == 1.5
    assert law.values.tolist() == [1, 4]
