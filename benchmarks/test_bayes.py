import numpy as np
import pytest
from bayesian_testing.metrics import eval_bernoulli_agg
from scipy import optimize, special

import statkern as stk
from statkern import reference

# The peer estimates from 20,000 draws.
NOISE = 0.02


def traffic(arms, most=2000, prior=None):
    rng = np.random.default_rng(arms)
    trials = rng.integers(most // 2, most, arms)
    return rng.binomial(trials, (prior or stk.Beta(400, 19600)).sample(arms, rng)), trials


def simulated(k, n):
    return eval_bernoulli_agg(n.tolist(), k.tolist(), [1] * len(k), [1] * len(k), seed=0)


def within_noise(ours, theirs):
    np.testing.assert_allclose(ours[:2], theirs[:2], atol=NOISE)


@pytest.mark.parametrize(("arms", "target"), [(3, 10), (100, None)])
def test_best_and_loss(race, arms, target):
    k, n = traffic(arms)

    def ours():
        beliefs = stk.Beta(1, 1).posterior(k, n)
        return stk.prob_best(beliefs), stk.expected_loss(beliefs)

    peers = {"bayesian-testing": lambda: simulated(k, n)}
    shapes = list(map(tuple, np.c_[k + 1.0, n - k + 1.0].tolist()))
    slow = target and (lambda: reference.bayes.best_and_loss(shapes), 1)
    race(f"P(best) and expected loss, {arms} arms", ours, peers, within_noise, target=target, reference=slow)


@pytest.mark.parametrize("arms", [3, 30])
def test_table(race, arms):
    k, n = traffic(arms)

    def ours():
        table = stk.compare_rates(k, n)
        return table.prob_best, table.expected_loss

    race(f"compare_rates, {arms} arms", ours, {"bayesian-testing": lambda: simulated(k, n)}, within_noise)


@pytest.mark.parametrize("pairs", [1, 10_000])
def test_pairs(race, pairs):
    k, n = traffic(2 * pairs)
    (a, c), (b, d) = (k + 1).reshape(2, -1), (n - k + 1).reshape(2, -1)
    x, y = stk.Beta(a, b), stk.Beta(c, d)

    def finite_sum():
        i = np.arange(a.max())[:, None]
        logs = special.betaln(c + i, b + d) - special.betaln(1 + i, b) - special.betaln(c, d)
        return (np.exp(logs) / (b + i)).sum(0, where=i < a)

    def agree(ours, theirs):
        np.testing.assert_allclose(ours, theirs, rtol=1e-9)

    race(
        f"prob_greater, {pairs:,} pair" + "s" * (pairs > 1),
        lambda: stk.prob_greater(x, y),
        {"SciPy by hand": finite_sum},
        agree,
        reference=(
            lambda: reference.bayes.prob_greater((float(a[0]), float(b[0])), (float(c[0]), float(d[0]))),
            pairs,
        ),
    )


@pytest.mark.parametrize(("arms", "target"), [(2, None), (16, 6), (1000, None)])
def test_thompson(race, arms, target):
    k, n = traffic(arms)
    a, b, rng = k + 1.0, n - k + 1.0, np.random.default_rng(0)
    sampler = stk.ThompsonSampler(stk.Beta(a, b), rng=0)

    def ours():
        sampler.observe(arm := sampler.choose(), False)
        return arm

    def by_hand():
        b[arm := rng.beta(a, b).argmax()] += 1
        return arm

    def agree(*choices):
        assert all(0 <= arm < arms for arm in choices)

    race(f"Thompson choose and observe, {arms} arms", ours, {"NumPy by hand": by_hand}, agree, target=target)


@pytest.mark.parametrize(("items", "components"), [(4000, 1), (200_000, 1), (500, 2), (20_000, 2)])
def test_empirical_bayes(race, items, components):
    truth = stk.BetaMixture([0.8, 0.2], [4, 30], [200, 170])
    k, n = traffic(items, prior=truth)

    def cost(logs):
        w, a, b = np.exp(logs).reshape(3, -1, 1)
        terms = special.betaln(a + k, b + n - k) - special.betaln(a, b) + np.log(w / w.sum())
        total = np.logaddexp.reduce(terms)
        shares, both = np.exp(terms - total), special.digamma(a + b) - special.digamma(a + b + n)
        by_a = a * shares * (special.digamma(a + k) - special.digamma(a) + both)
        by_b = b * shares * (special.digamma(b + n - k) - special.digamma(b) + both)
        return -total.mean(), -np.concatenate([(shares - w / w.sum()).mean(1), by_a.mean(1), by_b.mean(1)])

    def by_hand():
        start = np.log([[1, 1], [1, 3], [30, 20]])[:, :components].ravel()
        return optimize.minimize(cost, start, jac=True, method="L-BFGS-B", tol=1e-12).x

    def agree(ours, theirs):
        assert cost(np.log([ours.weights, ours.a, ours.b]))[0] <= cost(theirs)[0] + 1e-9

    work = f"fit_counts, {items:,} items, {components} component" + "s" * (components > 1)
    race(work, lambda: stk.BetaMixture.fit_counts(k, n, components), {"SciPy by hand": by_hand}, agree)
