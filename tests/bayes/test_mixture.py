import copy
import math
import pickle
from fractions import Fraction

import mpmath
import numpy as np
import pytest
from scipy import integrate, stats

from statkern import Beta, BetaBinomialMixture, BetaMixture
from statkern.reference import bayes as reference
from tests.support import assert_same_bits_on_any_thread_count

MIXTURES = [
    BetaMixture([0.3, 0.7], [2, 30], [8, 10]),
    BetaMixture([0.9, 0.08, 0.02], [3, 2000, 1], [300, 1e5, 1]),
    BetaMixture([0.5, 0.5], [0.3, 5], [4, 0.8]),
    BetaMixture([0.97, 0.03], [200, 900], [800, 100]),
]


def test_weights_update_by_each_component_evidence():
    prior = MIXTURES[1]
    for k, n in (0, 0), (0, 40), (3, 150), (60, 60):
        weights, evidence = reference.mixture_posterior(
            prior.weights, [*zip(prior.a, prior.b, strict=True)], k, n
        )
        updated = prior.posterior(k, n)
        np.testing.assert_allclose(updated.weights, np.array(weights, float), rtol=1e-12)
        assert updated.components == prior.components.posterior(k, n)
        assert prior.log_evidence(k, n) == pytest.approx(math.log(evidence), rel=1e-13, abs=1e-15)
        assert prior.predictive(n).pmf(k) == pytest.approx(float(evidence * math.comb(n, k)), rel=1e-12)


def test_the_oracle_knows_the_bent_coin():
    assert reference.mixture_posterior([1], [(1, 1)], 2, 3) == ([1], Fraction(1, 12))


def test_updating_in_steps_equals_updating_at_once_through_underflow():
    prior = BetaMixture([0.5, 0.5], [1e4, 9e4], [9e4, 1e4])
    first = prior.posterior(0, 5000)
    assert first.weights[1] == 0
    for kept in first, pickle.loads(pickle.dumps(first)), copy.copy(first):
        np.testing.assert_allclose(kept.posterior(5000, 5000).weights, [0.5, 0.5], rtol=1e-10)
    total = prior.log_evidence(0, 5000) + first.log_evidence(5000, 5000)
    assert total == pytest.approx(prior.log_evidence(5000, 10_000), rel=1e-13)


@pytest.mark.parametrize("shapes", [(0.02, 0.5), (0.5, 3), (1, 1), (1, 0.5), (4, 1), (3, 7), (2e9, 5e11)])
def test_one_component_is_a_beta(shapes):
    beta, (a, b) = Beta(*shapes), shapes
    x = [-1, 0, *beta.ppf([1e-9, 0.3, 0.9]), 1, 2, np.nan]
    for mixture in BetaMixture([1], a, b), BetaMixture([0, 0.4, 0.6], [0.1, a, a], [0.1, b, b]):
        for name in "pdf", "logpdf", "cdf", "sf", "logcdf", "logsf":
            np.testing.assert_allclose(getattr(mixture, name)(x), getattr(beta, name)(x), 1e-12, 1e-15)
        for name in "ppf", "isf":
            q = [0, 1e-30, 0.2, 0.999, 1, np.nan]
            np.testing.assert_allclose(getattr(mixture, name)(q), getattr(beta, name)(q), rtol=1e-12)
        for name in "mean", "var", "median", "mode", "entropy", "interval", "hdi":
            np.testing.assert_allclose(
                getattr(mixture, name)(), getattr(beta, name)(), 1e-9, 1e-15, err_msg=name
            )


@pytest.mark.parametrize("mixture", MIXTURES)
def test_tails_and_quantiles_against_mpmath(mixture):
    parts = [
        [mpmath.mpf(x) for x in part] for part in zip(mixture.weights, mixture.a, mixture.b, strict=True)
    ]
    with mpmath.workdps(60):
        for q in 1e-25, 1e-4, 0.3, 0.8:
            x = mixture.ppf(q)
            below = mpmath.fsum(w * mpmath.betainc(a, b, 0, x, regularized=True) for w, a, b in parts)
            np.testing.assert_allclose([mixture.cdf(x), q], float(below), rtol=1e-11)
            np.testing.assert_allclose(mixture.logsf(x), float(mpmath.log1p(-below)), rtol=1e-11)
    q = np.linspace(1e-3, 1, 50)
    np.testing.assert_allclose(mixture.sf(mixture.isf(q)), q, rtol=1e-11)


@pytest.mark.parametrize("mixture", MIXTURES)
def test_moments_and_entropy_are_the_integrals(mixture):
    cuts = np.unique([0, *mixture.components.ppf([[1e-9], [0.01], [0.5], [0.99], [1 - 1e-9]]).flat, 1])
    cuts = cuts[(cuts == 0) | (cuts == 1) | (abs(cuts - 0.5) < 0.4999)]

    def expected(f):
        return integrate.quad(lambda x: f(x) * mixture.pdf(x), 0, 1, points=cuts[1:-1], limit=200)[0]

    assert mixture.mean() == pytest.approx(expected(lambda x: x), rel=1e-7)
    assert mixture.var() == pytest.approx(expected(lambda x: (x - mixture.mean()) ** 2), rel=1e-7)
    assert mixture.entropy() == pytest.approx(-expected(mixture.logpdf), rel=1e-7)


def random_mixtures(count):
    rng = np.random.default_rng(0)
    return BetaMixture(rng.dirichlet([0.7] * 3, count), *np.exp(rng.uniform(-0.3, 7, (2, count, 3))))


@pytest.mark.parametrize("level", [0.1, 0.6, 0.95])
def test_no_interval_is_shorter_than_the_hdi(level):
    mixtures = random_mixtures(60)
    low, high = mixtures.hdi(level)
    np.testing.assert_allclose(mixtures.cdf(high) - mixtures.cdf(low), level, rtol=1e-9)
    below = np.linspace(0, 1 - level, 200)[:, None]
    assert (high - low <= (mixtures.isf(below[::-1]) - mixtures.ppf(below)).min(0) + 1e-12).all()


def test_no_point_is_denser_than_the_mode():
    mixtures = random_mixtures(60)
    modes = mixtures.mode()
    both_ends = (mixtures.a < 1).any(1) & (mixtures.b < 1).any(1)
    np.testing.assert_array_equal(np.isnan(modes), both_ends)
    highest = mixtures.logpdf(np.linspace(0, 1, 5001)[:, None]).max(0)
    assert (mixtures.logpdf(modes) >= highest - 1e-12)[~both_ends].all()
    # This peak lies between those of the components.
    assert BetaMixture([0.5, 0.5], [5, 6], [6, 5]).mode() == pytest.approx(0.5, rel=1e-13)


def test_arrays_of_mixtures_act_as_their_elements():
    many = MIXTURES[0].posterior([[0], [3], [9]], [9, 40])
    one = MIXTURES[0].posterior(3, 40)
    assert (many.shape, many.weights.shape, many[1, 1]) == ((3, 2), (3, 2, 2), one)
    for name, arguments in {
        "mean": (),
        "var": (),
        "mode": (),
        "entropy": (),
        "hdi": (),
        "cdf": (0.2,),
        "ppf": (0.2,),
    }.items():
        np.testing.assert_allclose(
            np.array(getattr(many, name)(*arguments))[..., 1, 1], getattr(one, name)(*arguments)
        )
    assert many.sample(5, rng=0).shape == many.predictive(4).sample(5, rng=0).shape == (5, 3, 2)
    assert many[:0].ppf(0.5).shape == many[:0].mode().shape == many[:0].hdi().low.shape == (0, 2)
    assert {type(x) for x in (one.pdf(0.1), one.ppf(0.1), one.mode(), one.sample(), *one.hdi())} == {float}


@pytest.mark.parametrize("mixture", MIXTURES)
def test_samples_follow_the_distribution(mixture):
    assert stats.kstest(mixture.sample(20_000, rng=1), mixture.cdf).pvalue > 1e-3
    counts = mixture.predictive(30)
    assert abs(counts.sample(20_000, rng=1).mean() - counts.mean()) < 4 * counts.std() / math.sqrt(20_000)


@pytest.mark.parametrize("mixture", MIXTURES)
def test_the_predictive_distribution_is_its_table(mixture):
    counts, k = mixture.predictive(25), np.arange(26)
    masses = stats.betabinom.pmf(k[:, None], 25, mixture.a, mixture.b) @ mixture.weights
    np.testing.assert_allclose(counts.pmf(k), masses, rtol=1e-9)
    np.testing.assert_allclose(counts.cdf(k), masses.cumsum(), rtol=1e-9)
    np.testing.assert_allclose(counts.sf(k - 1), masses[::-1].cumsum()[::-1], rtol=1e-9)
    q = [0.01, 0.4, 0.98]
    assert counts.ppf(q).tolist() == np.searchsorted(masses.cumsum(), q).tolist()
    found = [counts.mean(), counts.var(), counts.mode(), counts.entropy()]
    right = [masses @ k, masses @ (k - masses @ k) ** 2, masses.argmax(), stats.entropy(masses)]
    np.testing.assert_allclose(found, right, rtol=1e-8)
    assert pickle.loads(pickle.dumps(counts)) == counts == mixture.predictive([3, 25])[1]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BetaMixture([0.5, 0.4], 1, 1), "weights must sum to 1"),
        (lambda: BetaMixture([1], [1, 2], 1), "weights must have one value for each of 2"),
        (lambda: BetaMixture([0.5, 0.5], [1, 2, 3], 1), "must broadcast"),
        (lambda: BetaMixture([0.5, 0.5], [1, 0], 1), "a must be positive.* at index 1"),
        (lambda: MIXTURES[0].posterior([1, 5], 4), "successes must not exceed trials.* at index 1"),
        (lambda: MIXTURES[0].hdi(95), "level must be"),
        (lambda: BetaBinomialMixture(10**9, [1], 1, 1).entropy(), "n must be at most 10,000,000"),
        (
            lambda: copy.copy(MIXTURES[0]).__setstate__(MIXTURES[0].__getstate__() | {"log_weights": [0, 0]}),
            "log_w",
        ),
    ],
)
def test_bad_input_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


def test_landmarks_depend_on_neither_their_neighbours_nor_the_threads():
    rng = np.random.default_rng(0)
    many, q = BetaMixture(rng.dirichlet([1] * 3, 19), *10 ** rng.uniform(0, 3, (2, 19, 3))), rng.random(19)

    def landmarks(mixtures, q):
        return np.array([mixtures.ppf(q), mixtures.isf(q), mixtures.mode(), *mixtures.hdi(q)])

    assert_same_bits_on_any_thread_count(lambda: landmarks(many, q))
    apart = np.transpose([landmarks(many[i], q[i]) for i in range(19)])
    np.testing.assert_array_equal(landmarks(many, q), apart)
    assert many[:0].hdi().low.shape == many[:0].ppf(0.5).shape == many[:0].entropy().shape == (0,)
