import numpy as np
import pytest
from scipy import optimize, special, stats

from statkern import Beta, BetaMixture
from statkern._kernels.bayes.beta_mixtures import height_at
from statkern.reference import distributions as oracle
from tests.support import assert_same_bits_on_any_thread_count

PRIORS = [
    BetaMixture([0.8, 0.2], [4, 30], [200, 170]),
    BetaMixture([0.6, 0.4], [60, 1.5], [140, 3.5]),
    BetaMixture([0.02, 0.7, 0.28], [2, 40, 90], [98, 60, 30]),
]


def counts_from(prior, items, seed=0):
    rng = np.random.default_rng(seed)
    trials = rng.integers(0, 400, items)
    return rng.binomial(trials, prior.sample(items, rng)), trials


def log_likelihood(prior, k, n):
    return prior.predictive(n).logpmf(k).sum()


@pytest.mark.parametrize("prior", PRIORS)
def test_the_fit_is_the_maximum_that_a_search_from_the_truth_finds(prior):
    (k, n), count = counts_from(prior, 3000), len(prior.weights)
    fitted = BetaMixture.fit_counts(k, n, count)

    def cost(logs):
        w, a, b = np.exp(logs).reshape(3, count, 1)
        terms = special.betaln(a + k, b + n - k) - special.betaln(a, b)
        return -special.logsumexp(terms, 0, w / w.sum()).mean()

    best = optimize.minimize(cost, np.log([prior.weights, prior.a, prior.b]).ravel(), tol=1e-7)
    assert cost(np.log([fitted.weights, fitted.a, fitted.b])) <= best.fun + 1e-10
    assert (np.diff(fitted.components.mean()) > 0).all()


def test_many_items_recover_the_prior_on_any_thread_count():
    k, n = counts_from(PRIORS[0], 50_000)
    fitted = BetaMixture.fit_counts(k, n, 2)
    np.testing.assert_allclose(
        [fitted.weights, fitted.a, fitted.b], [[0.8, 0.2], [4, 30], [200, 170]], rtol=0.1
    )
    assert_same_bits_on_any_thread_count(lambda: BetaMixture.fit_counts(k, n, 2).a)


def test_more_components_never_fit_worse():
    k, n = counts_from(PRIORS[0], 300)
    fits = [BetaMixture.fit_counts(k, n, count) for count in (1, 2, 3, 4)]
    assert fits[0].components[0] == Beta.fit_counts(k, n)
    assert np.diff([log_likelihood(fit, k, n) for fit in fits]).min() > -1e-9


def test_weights_repeat_items_and_order_does_not_matter():
    k, n = counts_from(PRIORS[0], 500)
    weights = np.arange(500) % 3
    weighted = BetaMixture.fit_counts(k, n, 2, weights=weights)
    repeated = BetaMixture.fit_counts(k.repeat(weights)[::-1], n.repeat(weights)[::-1], 2)
    np.testing.assert_allclose([weighted.weights, weighted.a], [repeated.weights, repeated.a], rtol=1e-4)


@pytest.mark.parametrize(
    ("k", "n"),
    [
        ([0] * 9, 50),
        ([50] * 9, 50),
        ([5] * 9, 50),
        ([0, 50, 0], 50),
        ([0, 1, 1], 1),
        (3, 10),
        ([2e14, 3e14], 1e15),
    ],
)
def test_degenerate_counts_give_a_usable_prior(k, n):
    fitted, single = BetaMixture.fit_counts(k, n, 3), Beta.fit_counts(k, n)
    assert (
        np.sum(log_likelihood(fitted, np.atleast_1d(k), n)) >= np.sum(single.predictive(n).logpmf(k)) - 1e-9
    )
    low, high = fitted.posterior(3, 20).interval()
    assert 0 <= low < high <= 1


def test_items_that_never_succeed_get_their_own_component():
    k, n = counts_from(Beta(20, 80), 2000)
    k[:600] = 0
    fitted = BetaMixture.fit_counts(k, n, 2)
    assert fitted.components.mean()[0] < 1e-4
    np.testing.assert_allclose([fitted.weights[0], fitted.a[1], fitted.b[1]], [0.3, 20, 80], rtol=0.1)


@pytest.mark.parametrize("prior", [*PRIORS, BetaMixture([0.5, 0.5], [3, 5e4], [3e9, 1e12])])
def test_rates_are_fitted_at_least_as_well_as_by_the_truth(prior):
    x = prior.sample(4000, rng=0)
    fitted = BetaMixture.fit(x, len(prior.weights))
    assert 0 < fitted.log_likelihood(x) - prior.log_likelihood(x) < 15
    assert stats.kstest(x, fitted.cdf).statistic < 0.015


def test_no_component_collapses_onto_a_repeated_rate():
    x = np.append(Beta(2, 5).sample(100, rng=0), [0.9] * 10)
    assert BetaMixture.fit(x, 3).components.std().min() > 1e-3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: BetaMixture.fit_counts([1, 2], 5, 0), "n_components must be at least 1 and at most 16"),
        (lambda: BetaMixture.fit_counts([1, 7], 5, 2), "successes must not exceed trials.* at index 1"),
        (lambda: BetaMixture.fit_counts([0, 0], 0, 2), "at least one trial"),
        (lambda: BetaMixture.fit([0.2, 1], 2), "data must be strictly between 0 and 1"),
        (lambda: BetaMixture.fit([[0.2, 0.3]], 2), "data must be a vector"),
    ],
)
def test_bad_data_is_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("size", [1, 7, 8, 9, 513])
@pytest.mark.parametrize("scale", [0.01, 30, 1e9])
@pytest.mark.parametrize("of_rates", [False, True])
def test_the_kernel_gives_the_heights_and_slopes_of_the_oracle(size, scale, of_rates):
    rng = np.random.default_rng(size)
    x = Beta(scale + 1, 3 * scale + 1).sample(size, rng)
    k, n = rng.binomial(n := rng.integers(1, 10**6, size), x), n
    columns = np.array([x, np.log(x), np.log1p(-x)] if of_rates else [k, n], float)
    weights = np.zeros(size)
    weights[[0, -1]] = 1

    def exact(point):
        shares, sizes = special.softmax(point[0]), np.exp(point[1])
        shapes = np.c_[sizes * special.expit(point[2]), sizes * special.expit(-point[2])]
        logs = [
            [
                oracle.beta_logpdf(x[i], *s) if of_rates else oracle.beta_binomial_logpmf(k[i], n[i], *s)
                for s in shapes
            ]
            for i in {0, size - 1}
        ]
        return special.logsumexp(logs, 1, shares).sum()

    point = np.log([[0.3, 0.7], [4 * scale, 9 * scale], [1 / 3, 1 / 3]])
    scores = np.empty((6, size))
    height = height_at(columns, weights, point, scores)
    for place, nudge in enumerate(np.eye(6).reshape(6, 3, 2) * 1e-4):
        nudge[2] /= np.sqrt(scale + 1)
        rise = exact(point + nudge) - exact(point - nudge)
        assert 2 * nudge.sum() * (scores[place] @ weights) == pytest.approx(rise, rel=1e-4, abs=1e-10)
    assert height_at(columns, weights, point * [[1], [1.1], [1]]) - height == pytest.approx(
        exact(point * [[1], [1.1], [1]]) - exact(point), abs=1e-9
    )
