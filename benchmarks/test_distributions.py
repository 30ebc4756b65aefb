import numpy as np
import pytest
from scipy import optimize, special, stats

import statkern as stk
from statkern import reference

SHARES = [0.1, 0.2, 0.3, 0.4]
# How each side makes the distribution.
FAMILIES = {
    "Normal": (lambda: stk.Normal(1.5, 2.0), lambda: stats.norm(1.5, 2.0)),
    "Beta": (lambda: stk.Beta(21.0, 981.0), lambda: stats.beta(21.0, 981.0)),
    "Gamma": (lambda: stk.Gamma(3.5, scale=2.0), lambda: stats.gamma(3.5, scale=2.0)),
    "Binomial": (lambda: stk.Binomial(1000, 0.3), lambda: stats.binom(1000, 0.3)),
    "BetaBinomial": (lambda: stk.BetaBinomial(100, 2.0, 5.0), lambda: stats.betabinom(100, 2.0, 5.0)),
    "Discrete": (
        lambda: stk.Discrete(range(4), SHARES),
        lambda: stats.rv_discrete(values=(range(4), SHARES)),
    ),
    "Multinomial": (lambda: stk.Multinomial(50, SHARES), lambda: stats.multinomial(50, SHARES)),
}


def agree(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-7, atol=1e-10)


@pytest.mark.parametrize(
    ("name", "method", "x", "target"),
    [
        ("Beta", "cdf", 0.02, 30),
        ("Normal", "logpdf", 1.0, None),
        ("Gamma", "ppf", 0.3, None),
        ("Binomial", "ppf", 0.3, None),
        ("BetaBinomial", "sf", 30, None),
        ("Discrete", "cdf", 2, None),
    ],
)
def test_scalar_call(race, name, method, x, target):
    ours, theirs = FAMILIES[name]
    peers = {"SciPy": lambda: getattr(theirs(), method)(x)}
    work = f"{name}(...).{method}(x), scalars, construction included"
    race(work, lambda: getattr(ours(), method)(x), peers, agree, target=target)


def test_scalar_call_against_an_unfrozen_distribution(race):
    peers = {"SciPy": lambda: stats.beta.cdf(0.02, 21.0, 981.0)}
    race("Beta(a, b).cdf(x) against beta.cdf(x, a, b)", lambda: stk.Beta(21.0, 981.0).cdf(0.02), peers, agree)


@pytest.mark.parametrize(
    ("name", "method", "size", "target"),
    [
        ("Normal", "logpdf", "5e6", 8),
        ("Beta", "logpdf", "5e6", 8),
        ("Normal", "cdf", "1e6", None),
        ("Gamma", "pdf", "1e6", None),
        ("Binomial", "logpmf", "1e6", None),
        ("Binomial", "cdf", "1e5", None),
        ("BetaBinomial", "logpmf", "1e6", None),
        ("Discrete", "pmf", "1e6", None),
        ("Multinomial", "logpmf", "1e6", None),
    ],
)
def test_many_points(race, name, method, size, target):
    ours, theirs = (getattr(make(), method) for make in FAMILIES[name])
    x = FAMILIES[name][0]().sample(int(float(size)), rng=0)
    work, peers = f"{name} {method}, {size} points", {"SciPy": lambda: theirs(x)}
    oracle = getattr(reference.distributions, f"{name.lower().replace('abin', 'a_bin')}_{method}", None)
    parameters = [*FAMILIES[name][0]().__getstate__().values()]
    # The multinomial's oracle takes the trials from its point.
    parameters = {"Multinomial": parameters[1:]}.get(name, parameters)
    slow = oracle and (lambda: oracle(x[0].tolist(), *parameters), len(x))
    race(
        work,
        lambda: ours(x),
        peers,
        agree,
        target=target,
        cost=("bytes", x.nbytes + 8 * len(x)),
        reference=slow,
    )


def test_many_distributions(race):
    rng = np.random.default_rng(0)
    n, p = rng.integers(1, 10**5, 10**5), rng.random(10**5)
    peers = {"SciPy": lambda: stats.binom.ppf(0.05, n, p)}
    race("Binomial ppf, 1e5 distributions", lambda: stk.Binomial(n, p).ppf(0.05), peers, agree)


@pytest.mark.parametrize(("rows", "columns"), [(200_000, 16), (20_000, 256)])
def test_multivariate_normal(race, rows, columns):
    parameters = np.zeros(columns), np.eye(columns) + 0.3
    ours, theirs = stk.MultivariateNormal(*parameters), stats.multivariate_normal(*parameters)
    x = ours.sample(rows, rng=0)
    work = f"MultivariateNormal logpdf, {rows:,} x {columns}"
    peers, cost = {"SciPy": lambda: theirs.logpdf(x)}, ("float64", rows * columns * (columns + 3))
    oracle = reference.distributions.multivariate_normal_logpdf
    slow = (lambda: oracle(x[0], *parameters), rows) if columns <= 16 else None
    race(work, lambda: ours.logpdf(x), peers, agree, cost=cost, reference=slow)


def test_dirichlet(race):
    alpha = np.linspace(0.5, 20, 100)
    x = stk.Dirichlet(alpha).sample(40_000, rng=0)
    peers = {"SciPy": lambda: stats.dirichlet.logpdf(x.T, alpha)}
    slow = (lambda: reference.distributions.dirichlet_logpdf(x[0], alpha), len(x))
    ours, cost = lambda: stk.Dirichlet(alpha).logpdf(x), ("bytes", x.nbytes)
    race("Dirichlet logpdf, 40,000 x 100", ours, peers, agree, cost=cost, reference=slow)


@pytest.mark.parametrize("name", ["Normal", "Beta", "Gamma"])
def test_fit(race, name):
    x = FAMILIES[name][0]().sample(5_000_000, rng=0)
    peer = {
        "Normal": lambda: stats.norm.fit(x),
        "Beta": lambda: stats.beta.fit(x, floc=0, fscale=1)[:2],
        "Gamma": lambda: stats.gamma.fit(x, floc=0)[::2],
    }[name]
    family = getattr(stk, name)
    race(
        f"{name}.fit, 5e6 values",
        lambda: [*family.fit(x).__getstate__().values()],
        {"SciPy": peer},
        agree,
        cost=("bytes", x.nbytes),
    )


@pytest.mark.parametrize("most", [1000, 1_000_000])
def test_fit_counts(race, most):
    rng = np.random.default_rng(0)
    n = rng.integers(1, most, 10**6)
    k = stk.BetaBinomial(n, 3, 60).sample(rng=rng)

    def scores(log_shapes):
        a, b = np.exp(log_shapes)
        shared = special.psi(a + b) - special.psi(a + b + n).mean()
        return [special.psi(x + count).mean() - special.psi(x) + shared for x, count in ((a, k), (b, n - k))]

    def ours():
        fitted = stk.Beta.fit_counts(k, n)
        return fitted.a, fitted.b

    # SciPy's own fit has no trials for each item, so its root finder gets the equations and a moment start.
    mean, variance = np.mean(k / n), np.var(k / n)
    start = np.log(np.array([mean, 1 - mean]) * (mean * (1 - mean) / variance - 1))
    peers = {"SciPy by hand": lambda: np.exp(optimize.root(scores, start).x)}
    race(f"Beta.fit_counts, 1e6 items of under {most:,} trials", ours, peers, agree, rounds=3)
