import math
import pickle

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import statkern as stk

pytestmark = pytest.mark.any_tier


def test_the_bent_coin():
    prior = stk.Beta(1, 1)
    assert_allclose(prior.predictive(9).pmf(np.arange(10)), 0.1, rtol=1e-14)
    assert math.exp(prior.log_evidence(2, 3)) == pytest.approx(1 / 12, rel=1e-14, abs=0)
    posterior = prior.posterior(2, 3)
    assert posterior == stk.Beta(3, 2) == prior.posterior(1, 1).posterior(1, 2)
    assert (posterior.predictive(1).pmf(1), posterior.mode()) == pytest.approx(
        (3 / 5, 2 / 3), rel=1e-14, abs=0
    )
    assert prior.posterior([1, 2], 5) == stk.Beta([2, 3], [5, 4])


@pytest.mark.parametrize(
    ("alpha", "counts"),
    [
        ([1e15, 3e15], [2, 5]),
        ([0.01, 2], [10**12, 10**14]),
        ([1, 1e12], [0, 1]),
        ([2, 3], [0, 0]),
        ([0.5, 1e9, 3, 2], [4, 10**6, 0, 70]),
    ],
)
def test_evidence_is_a_ratio_of_beta_integrals(alpha, counts):
    def log_integral(shapes):
        return mp.fsum(map(mp.loggamma, shapes)) - mp.loggamma(mp.fsum(shapes))

    with mp.workdps(60):
        right = float(
            log_integral([mp.mpf(a) + k for a, k in zip(alpha, counts, strict=True)]) - log_integral(alpha)
        )
    assert stk.Dirichlet(alpha).log_evidence(counts) == pytest.approx(right, rel=1e-13, abs=0)
    if len(alpha) == 2:
        assert stk.Beta(*alpha).log_evidence(counts[0], sum(counts)) == pytest.approx(right, rel=1e-13, abs=0)


def test_dirichlet_updates_in_steps_or_at_once():
    prior, first, second = stk.Dirichlet([1, 2, 0.5]), np.array([3, 0, 1]), np.array([[0, 4, 4], [1, 1, 1]])
    assert prior.posterior(first).posterior(second) == prior.posterior(first + second)
    in_steps = prior.log_evidence(first) + prior.posterior(first).log_evidence(second)
    assert_allclose(in_steps, prior.log_evidence(first + second), rtol=1e-14)


@pytest.mark.parametrize("level", [0.01, 0.5, 0.95, 1 - 1e-9])
def test_highest_density_intervals_hold_their_mass_between_equal_densities(level):
    beta = stk.Beta(np.array([1.2, 2, 30, 1e4, 1e9])[:, None], [1.5, 2, 700, 1e12])
    low, high = beta.hdi(level)
    resolved = high < 1 - 1e-4
    assert_allclose((beta.cdf(low) + beta.sf(high))[resolved], 1 - level, rtol=1e-8)
    assert_allclose(beta.logpdf(low)[resolved], beta.logpdf(high)[resolved], atol=1e-8)
    assert ((low <= beta.mode()) & (beta.mode() <= high)).all()
    assert beta[2, 2].hdi(level) == (low[2, 2], high[2, 2])


def test_shortest_intervals_of_densities_without_an_inner_peak():
    assert stk.Beta(1, 3).hdi(0.875) == pytest.approx((0, 0.5))
    assert stk.Beta(3, 1).hdi(0.875) == pytest.approx((0.5, 1))
    assert stk.Beta(1, 1).hdi(0.9) == pytest.approx((0.05, 0.95))
    assert stk.Beta(0.2, 0.7).hdi(0.6) == pytest.approx((0, stk.Beta(0.2, 0.7).ppf(0.6)))
    assert stk.Beta(1 + 1e-9, 3).hdi(0.875) == pytest.approx((0, 0.5), abs=1e-8)
    assert [stk.Beta(3, 2).hdi(level) for level in (0, 1)] == [(2 / 3, 2 / 3), (0, 1)]


def test_normal_mean_with_known_noise():
    prior, data = stk.Normal(0, 2), [1, 2, 6]
    posterior = prior.posterior(data, 3)
    assert (posterior.mu, posterior.var()) == pytest.approx((12 / 7, 12 / 7), rel=1e-15, abs=0)
    for same in (
        prior.posterior(1, 3).posterior([2, 6], 3),
        prior.posterior(stk.Moments().update(data), 3),
        prior.posterior([3, 99], 3, weights=[3, 0]),
        prior.posterior(np.column_stack([data, data]), [1, 3])[1],
    ):
        assert (same.mu, same.sigma) == pytest.approx((posterior.mu, posterior.sigma), rel=1e-15, abs=0)
    assert prior.posterior([], 3) == prior
    assert stk.Normal(1e30, 1e200).posterior(5, 1e-200) == stk.Normal(5, 1e-200)


def test_bayes_rule_over_hypotheses():
    prior = stk.Discrete(["ill", "well"], [0.01, 0.99])
    assert prior.posterior(likelihood=[0.95, 0.05]).pmf("ill") == pytest.approx(
        0.0095 / 0.059, rel=1e-14, abs=0
    )
    assert prior.log_evidence(likelihood=[0.95, 0.05]) == pytest.approx(math.log(0.059), rel=1e-14, abs=0)
    assert prior.log_evidence(likelihood=[0, 0]) == -math.inf
    assert_allclose(prior.posterior(log_likelihood=[-1e15, -1e15]).probabilities, [0.01, 0.99], rtol=1e-14)
    assert_array_equal(prior.posterior(likelihood=[[1, 0], [0, 1]]).mode(), ["ill", "well"])


def test_a_hypothesis_comes_back_from_underflow():
    doubtful = stk.Discrete([0.1, 0.9], [0.3, 0.7]).posterior(log_likelihood=[-5000, 0])
    assert doubtful.probabilities[0] == 0
    assert doubtful.logcdf(0.5) == pytest.approx(math.log(3 / 7) - 5000)
    restored = pickle.loads(pickle.dumps(doubtful)).posterior(log_likelihood=[0, -5000])
    assert_allclose(restored.probabilities, [0.3, 0.7], rtol=1e-11)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (
            lambda: stk.Beta(1, 1).posterior([1, 5], [3, 3]),
            ValueError,
            "successes must not exceed trials.* index 1",
        ),
        (lambda: stk.Beta(1, 1).posterior(0.3, 10), ValueError, "successes must be a whole number"),
        (lambda: stk.Beta([1, 2], 1).log_evidence([1, 1, 1], 3), ValueError, "must broadcast"),
        (lambda: stk.Beta(2, 3).hdi(95), ValueError, "level must be between"),
        (lambda: stk.Dirichlet([1, 1]).posterior([1]), ValueError, "counts must have 2 values"),
        (lambda: stk.Dirichlet([1, 1]).posterior([1, -1]), ValueError, "counts must be a whole number"),
        (lambda: stk.Normal().posterior([1], 0), ValueError, "noise_sigma must be positive"),
        (lambda: stk.Normal().posterior([math.nan], 1), ValueError, "data must be finite"),
        (lambda: stk.Discrete([1, 2]).posterior(), TypeError, "exactly one of"),
        (
            lambda: stk.Discrete([1, 2]).posterior([1, -1]),
            ValueError,
            "likelihood must be finite and not negative",
        ),
        (lambda: stk.Discrete([1, 2]).posterior([1]), ValueError, "likelihood must have a number for each"),
        (lambda: stk.Discrete([1, 2], [1, 0]).posterior([0, 1]), ValueError, "likelihood is 0 under every"),
    ],
)
def test_bad_updates_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
