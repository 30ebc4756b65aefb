from functools import partial

import numpy as np
import scipy.special as sp
from bayesian_testing.metrics import eval_bernoulli_agg
from scipy import integrate, optimize
from scipy.optimize.elementwise import find_root

import statkern as stk
from benchmarks.sweep import case, exempt
from benchmarks.sweep.distributions import (
    K,
    by_table,
    counts,
    log_choose,
    only_float64,
    register_points,
)

W, A, B = np.array([[0.7, 0.3], [9.5, 30.0], [20.5, 12.0]])[..., None]
PRIOR = stk.BetaMixture(W[:, 0], A[:, 0], B[:, 0])


def log_density(x):
    logs = (A - 1) * np.log(x) + (B - 1) * np.log1p(-x) + (np.log(W) - sp.betaln(A, B))
    return np.log(np.exp(logs).sum(0))


def cdf(x):
    return (W * sp.betainc(A, B, x)).sum(0)


def ppf(q):
    if np.ndim(q):
        return find_root(lambda x, q: cdf(x) - q, (0.0, 1.0), args=(q,)).x
    return optimize.brentq(lambda x: cdf(x)[0] - q, 0, 1)


def masses():
    return (W * np.exp(log_choose(300, K) + sp.betaln(A + K, B + 300 - K) - sp.betaln(A, B))).sum(0)


def mode():
    start = log_density(np.linspace(0.01, 0.99, 99)).argmax() / 100
    return optimize.minimize_scalar(lambda x: -log_density(x)[0], (start, start + 0.01, start + 0.02)).x


def hdi():
    return optimize.minimize_scalar(lambda q: ppf(q + 0.95) - ppf(q), bounds=(0, 0.05)).x


def entropy():
    return integrate.fixed_quad(lambda x: -np.exp(logs := log_density(x)) * logs, 0, 1, n=200)


def points(build, data):
    return build(data)


DENSITY = {"log": log_density, "cdf": cdf, "sf": lambda x: (W * sp.betainc(B, A, 1 - x)).sum(0), "ppf": ppf}
for name, largest, build in (
    *register_points(
        "BetaMixture", lambda: PRIOR, lambda x: x / 256, DENSITY | {"isf": lambda q: ppf(1 - q)}
    ),
    *register_points("BetaBinomialMixture", lambda: PRIOR.predictive(300), np.rint, by_table(masses)),
):
    case(name, largest=largest)(partial(points, build))

OF_ONE = {
    "BetaMixture.mode": mode,
    "BetaMixture.hdi": hdi,
    "BetaMixture.entropy": entropy,
    "BetaMixture.median": lambda: ppf(0.5),
    "BetaMixture.interval": lambda: (ppf(0.025), ppf(0.975)),
    "BetaBinomialMixture.mode": lambda: masses().argmax(),
    "BetaBinomialMixture.entropy": lambda: sp.entr(masses()).sum(),
    "BetaBinomialMixture.median": lambda: masses().cumsum().searchsorted(0.5),
    "BetaBinomialMixture.interval": lambda: masses().cumsum().searchsorted([0.025, 0.975]),
}


def of_one(name, data):
    only_float64(data)
    make = (lambda: PRIOR) if name.startswith("BetaMixture") else partial(PRIOR.predictive, 300)
    return lambda: getattr(make(), name.partition(".")[2])(), {"SciPy by hand": OF_ONE[name]}


for name in OF_ONE:
    case(name, largest=100)(partial(of_one, name))


def mixed_moment(family, method, data):
    only_float64(data)
    a, b = data.table(2), data.table(2)
    made, w, n = stk.BetaMixture(W[:, 0], a, b), W[:, 0], 1 if family == "BetaMixture" else 300

    def by_hand():
        p = a / (t := a + b)
        if method == "mean":
            return n * (p @ w)
        within = p * (1 - p) / (t + 1) if n == 1 else p * (1 - p) * (t + n) / (n * (t + 1))
        variance = n * n * ((within + p * p) @ w - (p @ w) ** 2)
        return variance if method == "var" else np.sqrt(variance)

    return getattr(made if n == 1 else made.predictive(n), method), {"NumPy by hand": by_hand}


for family in ("BetaMixture", "BetaBinomialMixture"):
    for method in ("mean", "var", "std"):
        case(f"{family}.{method}")(partial(mixed_moment, family, method))


def mixture_update(method, data):
    only_float64(data)
    k, n = counts(data)

    def by_hand():
        a, b = A + k, B + (n - k)
        joint = sp.betaln(a, b) + (np.log(W) - sp.betaln(A, B))
        evidence = np.logaddexp(*joint)
        return (np.exp(joint - evidence), a, b) if method == "posterior" else evidence

    return partial(getattr(PRIOR, method), k, n), {"SciPy by hand": by_hand}


case("BetaMixture.posterior", covers="BetaMixture.predictive")(partial(mixture_update, "posterior"))
case("BetaMixture.log_evidence")(partial(mixture_update, "log_evidence"))


def climbed(terms_and_slopes):
    """Two components, by L-BFGS from one start."""

    def cost(logs):
        w, a, b = np.exp(logs).reshape(3, -1, 1)
        terms, by_a, by_b = terms_and_slopes(a, b)
        terms = terms + (np.log(w / w.sum()) - sp.betaln(a, b))
        shares = np.exp(terms - (total := np.logaddexp(*terms)))
        slopes = [x * shares * (by - sp.psi(x) + sp.psi(a + b)) for x, by in ((a, by_a), (b, by_b))]
        return -total.mean(), -np.concatenate([x.mean(1) for x in (shares - w / w.sum(), *slopes)])

    return optimize.minimize(cost, np.log([1, 1, 3, 6, 6, 3]), jac=True, method="L-BFGS-B", tol=1e-12).x


@case("BetaMixture.fit", largest=1e5)
def fit_rates(data):
    only_float64(data)
    x = data.hold(PRIOR.sample(data.size, rng=0))

    def by_hand():
        logs, rest = np.log(x), np.log1p(-x)
        return climbed(lambda a, b: ((a - 1) * logs + (b - 1) * rest, logs, rest))

    return partial(stk.BetaMixture.fit, x, 2), {"SciPy by hand": by_hand}


@case("BetaMixture.fit_counts", largest=1e4)
def fit_counts(data):
    only_float64(data)
    n = data.hold(np.rint(data.numbers()))
    k = data.hold(PRIOR.predictive(n).sample(rng=0))

    def terms(a, b):
        both = sp.psi(a + b + n)
        return sp.betaln(a + k, b + n - k), sp.psi(a + k) - both, sp.psi(b + n - k) - both

    return partial(stk.BetaMixture.fit_counts, k, n, 2), {"SciPy by hand": partial(climbed, terms)}


def odds_formula(name, by_hand, arguments, data):
    x = [data.hold(data.numbers() / (256 if name == "odds" else 1)) for _ in range(arguments)]
    return partial(getattr(stk, name), *x), {"NumPy by hand": lambda: by_hand(*map(np.asarray, x))}


case("odds")(partial(odds_formula, "odds", lambda p: p / (1 - p), 1))
case("probability")(partial(odds_formula, "probability", lambda x: x / (1.0 + x), 1))
case("posterior_odds")(partial(odds_formula, "posterior_odds", lambda x, y, z: 1.0 * x * y * z, 3))


@case("prob_greater", largest=1e4)
def prob_greater(data):
    only_float64(data)
    a, b, c, d = (data.hold(np.rint(data.numbers())) for _ in range(4))

    def finite_sum():
        i = np.arange(a.max())[:, None]
        logs = sp.betaln(c + i, b + d) - sp.betaln(1 + i, b) - sp.betaln(c, d)
        return (np.exp(logs) / (b + i)).sum(0, where=i < a)

    return partial(stk.prob_greater, stk.Beta(a, b), stk.Beta(c, d)), {"SciPy by hand": finite_sum}


def contest(name, data):
    only_float64(data)
    k, n = counts(data)
    arguments = (k, n) if name == "compare_rates" else (stk.Beta(1, 1).posterior(k, n),)
    peer = partial(eval_bernoulli_agg, n.tolist(), k.tolist(), [1] * len(k), [1] * len(k), seed=0)
    return partial(getattr(stk, name), *arguments), {"bayesian-testing": peer}


for name in ("prob_best", "expected_loss", "compare_rates"):
    case(name, largest=100)(partial(contest, name))


@case("ThompsonSampler.choose", largest=1e6)
def choose(data):
    only_float64(data)
    a, b, rng = data.column(16), data.column(16), np.random.default_rng(0)
    peers = {"NumPy by hand": lambda: rng.beta(a, b, (data.size // 16, 16)).argmax(1)}
    return partial(stk.ThompsonSampler(stk.Beta(a, b), rng=0).choose, data.size // 16), peers


@case("ThompsonSampler.observe")
def observe(data):
    arm, success = data.labels(16), data.labels(2)
    peers = {"NumPy by hand": lambda: np.bincount(2 * np.asarray(arm) + np.asarray(success), minlength=32)}
    return partial(stk.ThompsonSampler(16).observe, arm, success), peers


exempt("BetaMixture.sample BetaBinomialMixture.sample RateComparison.to_dict RateComparison.ranked")
