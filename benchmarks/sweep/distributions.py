from functools import partial

import numpy as np
import scipy.special as sp
from scipy import optimize, stats

import statkern as stk
from benchmarks.sweep import case, exempt
from benchmarks.sweep.inputs import Form, NotThisForm

LOG_ROOT_2PI = np.log(2 * np.pi) / 2
MASSES = np.arange(1.0, 257.0) / 32896
DIE = stk.Discrete(range(256), MASSES)
WIDTH = 8
ALPHA, COV = np.arange(1.0, WIDTH + 1), np.eye(WIDTH) + 0.3
SHARES = ALPHA / ALPHA.sum()


def only_float64(data):
    """For a call that reads its input by the same path as one that meets every form."""
    if data.form != Form():
        raise NotThisForm


def whole(x):
    return np.asarray(x).astype(np.intp)


def log_choose(n, k):
    return sp.gammaln(n + 1.0) - sp.gammaln(k + 1.0) - sp.gammaln(n + 1.0 - k)


def by_table(masses):
    """A distribution on 0, 1, 2... by look-ups. Both sides make their tables in each call."""
    return {
        "log": lambda k: np.log(masses())[whole(k)],
        "mass": lambda k: masses()[whole(k)],
        "cdf": lambda k: masses().cumsum()[whole(k)],
        "sf": lambda k: masses()[::-1].cumsum()[::-1][whole(k)],
        "ppf": lambda q: masses().cumsum().searchsorted(q),
        "isf": lambda q: 300 - masses()[::-1].cumsum().searchsorted(q),
    }


K = np.arange(301.0)
# For each family: the distribution, its points from numbers in 1..255, and its functions by hand.
ONE = {
    "Normal": (lambda: stk.Normal(128, 30), lambda x: x, {
        "log": lambda x: -0.5 * ((x - 128.0) / 30) ** 2 - (np.log(30) + LOG_ROOT_2PI),
        "cdf": lambda x: sp.ndtr((x - 128.0) / 30),
        "sf": lambda x: sp.ndtr((128.0 - x) / 30),
        "ppf": lambda q: 128 + 30 * sp.ndtri(q),
        "isf": lambda q: 128 - 30 * sp.ndtri(q),
    }),
    "Beta": (lambda: stk.Beta(9.5, 12.5), lambda x: x / 256, {
        "log": lambda x: 8.5 * np.log(x) + 11.5 * np.log1p(-x) - sp.betaln(9.5, 12.5),
        "cdf": partial(sp.betainc, 9.5, 12.5),
        "sf": lambda x: sp.betainc(12.5, 9.5, 1 - x),
        "ppf": partial(sp.betaincinv, 9.5, 12.5),
        "isf": partial(sp.betainccinv, 9.5, 12.5),
    }),
    "Gamma": (lambda: stk.Gamma(9.5, scale=12), lambda x: x, {
        "log": lambda x: 8.5 * np.log(x) - x / 12 - (sp.gammaln(9.5) + 9.5 * np.log(12)),
        "cdf": lambda x: sp.gammainc(9.5, x / 12),
        "sf": lambda x: sp.gammaincc(9.5, x / 12),
        "ppf": lambda q: 12 * sp.gammaincinv(9.5, q),
        "isf": lambda q: 12 * sp.gammainccinv(9.5, q),
    }),
    "Bernoulli": (lambda: stk.Bernoulli(0.3), lambda x: 1.0 * (x > 128), {
        **by_table(lambda: np.array([0.7, 0.3])),
        "ppf": lambda q: (q > 0.7) * 1.0,
        "isf": lambda q: (q < 0.3) * 1.0,
    }),
    "Binomial": (lambda: stk.Binomial(300, 0.4), np.rint, by_table(
        lambda: np.exp(log_choose(300, K) + K * np.log(0.4) + (300 - K) * np.log(0.6))
    )),
    "BetaBinomial": (lambda: stk.BetaBinomial(300, 9.5, 12.5), np.rint, by_table(
        lambda: np.exp(log_choose(300, K) + sp.betaln(9.5 + K, 312.5 - K) - sp.betaln(9.5, 12.5))
    )),
    "Discrete": (lambda: DIE, np.rint, by_table(lambda: MASSES)),
}  # fmt: skip


def at_points(family, method, make, points, formulas, data):
    if method[:4] != "logp" or family not in ("Normal", "Binomial", "Discrete"):
        only_float64(data)
    x = data.hold(data.numbers() / 256 if method in ("ppf", "isf") else points(data.numbers()))
    weights, log = data.weights(), formulas["log"]
    by_hand = {
        "logcdf": lambda x: np.log(formulas["cdf"](x)),
        "logsf": lambda x: np.log(formulas["sf"](x)),
        "pdf": lambda x: np.exp(log(x)),
        "pmf": formulas.get("mass"),
        "logpdf": log,
        "logpmf": log,
        "log_likelihood": lambda x: log(x).sum() if weights is None else log(x) @ weights,
    }
    peer = (by_hand | formulas)[method]
    return lambda: getattr(make(), method)(x), {"NumPy by hand": lambda: peer(np.asarray(x))}


def register_points(family, make, points, formulas, largest=1e8):
    density = "pmf" if "mass" in formulas else "pdf"
    for method in (density, f"log{density}", "log_likelihood", "cdf", "sf", "logcdf", "logsf", "ppf", "isf"):
        is_costly = density == "pdf" and family != "Normal" and method.endswith(("cdf", "sf", "ppf"))
        most = min(largest, 1e4 if is_costly else 1e8)
        yield f"{family}.{method}", most, partial(at_points, family, method, make, points, formulas)


for family, entry in ONE.items():
    for name, largest, build in register_points(family, *entry):
        case(name, largest=largest)(build)


def shortest_beta(a, b):
    def end_gap(below, a, b):
        low, high = sp.betaincinv(a, b, [below, below + 0.95])
        return (a - 1) * np.log(low / high) + (b - 1) * np.log((1 - low) / (1 - high))

    return [optimize.brentq(end_gap, 1e-9, 0.05 - 1e-9, shapes) for shapes in zip(a, b, strict=True)]


def beta_entropy(a, b):
    return sp.betaln(a, b) - (a - 1) * sp.psi(a) - (b - 1) * sp.psi(b) + (a + b - 2) * sp.psi(a + b)


def ends(ppf):
    return lambda *x: (ppf(0.025, *x), ppf(0.975, *x))


def of_parameters(mean, var, mode, entropy, ppf):
    return {
        "mean": mean, "var": var, "std": lambda *x: np.sqrt(var(*x)), "mode": mode, "entropy": entropy,
        "median": partial(ppf, 0.5), "interval": ends(ppf),
    }  # fmt: skip


# For each family: the constructor, its parameters from two columns in 1..255, and its summaries by hand.
MANY = {
    "Normal": (stk.Normal, lambda x, y: (x, y), of_parameters(
        lambda m, s: m.copy(), lambda m, s: s * s, lambda m, s: m.copy(),
        lambda m, s: np.log(s) + (LOG_ROOT_2PI + 0.5), lambda q, m, s: m + s * sp.ndtri(q),
    ) | {"std": lambda m, s: s.copy(), "median": lambda m, s: m.copy()}),
    "Beta": (stk.Beta, lambda x, y: (x + 1, y + 1), of_parameters(
        lambda a, b: a / (a + b), lambda a, b: a * b / ((t := a + b) * t * (t + 1)),
        lambda a, b: (a - 1) / (a + b - 2),
        beta_entropy, lambda q, a, b: sp.betaincinv(a, b, q),
    ) | {"hdi": shortest_beta}),
    "Gamma": (lambda a, s: stk.Gamma(a, scale=s), lambda x, y: (x, y), of_parameters(
        np.multiply, lambda a, s: a * s * s, lambda a, s: np.maximum(a - 1, 0) * s,
        lambda a, s: a + np.log(s) + sp.gammaln(a) + (1 - a) * sp.psi(a),
        lambda q, a, s: s * sp.gammaincinv(a, q),
    )),
    "Bernoulli": (stk.Bernoulli, lambda x, y: (x / 256,), of_parameters(
        np.copy, lambda p: p * (1 - p), lambda p: (p > 0.5) * 1.0,
        lambda p: -p * np.log(p) - (1 - p) * np.log1p(-p), lambda q, p: (p > 1 - q) * 1.0,
    )),
    "Binomial": (stk.Binomial, lambda x, y: (np.rint(x), y / 256), of_parameters(
        np.multiply, lambda n, p: n * p * (1 - p), lambda n, p: np.floor((n + 1) * p),
        stats.binom.entropy, stats.binom.ppf,
    )),
    "BetaBinomial": (stk.BetaBinomial, lambda x, y: (np.rint(x), y, 256 - y), of_parameters(
        lambda n, a, b: n * a / (a + b), lambda n, a, b: n * a * b * ((t := a + b) + n) / (t * t * (t + 1)),
        lambda n, a, b: np.floor((n + 1) * (a - 1) / (a + b - 2)),
        stats.betabinom.entropy, stats.betabinom.ppf,
    )),
}  # fmt: skip
LARGEST = {
    1e2: "Beta.hdi Binomial.entropy BetaBinomial.entropy BetaBinomial.median BetaBinomial.interval",
    1e4: "Beta.median Beta.interval Gamma.median Gamma.interval Binomial.median Binomial.interval",
}


def of_many(make, parameters, method, peer, data):
    only_float64(data)
    given = [data.hold(x) for x in parameters(data.numbers(), data.numbers())]
    return getattr(make(*given), method), {"SciPy by hand": partial(peer, *given)}


for family, (make, parameters, formulas) in MANY.items():
    for method, peer in formulas.items():
        name = f"{family}.{method}"
        largest = next((most for most, names in LARGEST.items() if name in names.split()), 1e8)
        case(name, largest=largest)(partial(of_many, make, parameters, method, peer))


def counts(data):
    """Successes and trials."""
    trials = np.rint(data.numbers())
    return data.hold(np.floor(trials * data.numbers() / 256)), data.hold(trials)


def rows_of(data, kind):
    x = data.numbers(columns=WIDTH)
    if kind == "counts":
        x = np.floor(x / 8)
        x[:, -1] = 255 - x[:, :-1].sum(1)
    return data.hold(x / x.sum(1, keepdims=True) if kind == "shares" else x)


def normal_fit(x, w):
    mean = np.average(x, 0, w) if w is not None else x.mean(0)
    return mean, np.sqrt(np.average((x - mean) ** 2, 0, w)) if w is not None else x.std(0)


def gamma_fit(x, w):
    gap = np.log(mean := np.average(x, weights=w)) - np.average(np.log(x), weights=w)
    a = optimize.brentq(lambda a: np.log(a) - sp.psi(a) - gap, 0.5 / gap, 1 / gap)
    return a, mean / a


def dirichlet_fit(logs, start):
    return optimize.root(lambda alpha: sp.psi(alpha) - sp.psi(alpha.sum()) - logs, start).x


def beta_fit(x, w):
    logs = np.array([np.average(np.log(x), weights=w), np.average(np.log1p(-x), weights=w)])
    return dirichlet_fit(logs, 0.5 + np.exp(logs) / (2 - 2 * np.exp(logs).sum()))


def beta_binomial_fit(k, n, w):
    def scores(log_shapes):
        a, b = np.exp(log_shapes)
        shared = sp.psi(a + b) - np.average(sp.psi(a + b + n), weights=w if np.ndim(n) else None)
        return [np.average(sp.psi(x + j), weights=w) - sp.psi(x) + shared for x, j in ((a, k), (b, n - k))]

    mean, variance = np.mean(k / n), np.var(k / n)
    return optimize.root(scores, np.log(np.array([mean, 1 - mean]) * (mean * (1 - mean) / variance - 1))).x


def column(points):
    return lambda data: data.hold(points(data.numbers()))


def mean_of(x, w):
    return x.mean(0) if w is None else w @ x / w.sum()


# The data, the fixed parameters, and the fit by hand.
FITS = {
    "Normal": (column(np.asarray), {}, normal_fit),
    "Gamma": (column(np.asarray), {}, gamma_fit),
    "Beta": (column(ONE["Beta"][1]), {}, beta_fit),
    "Bernoulli": (column(ONE["Bernoulli"][1]), {}, mean_of),
    "Binomial": (column(np.rint), {"n": 300}, lambda x, w: mean_of(x, w) / 300),
    "BetaBinomial": (column(np.rint), {"n": 300}, lambda x, w: beta_binomial_fit(x, 300.0, w)),
    "Discrete": (column(np.rint), {}, lambda x, w: (c := np.bincount(whole(x), w)) / c.sum()),
    "Multinomial": (partial(rows_of, kind="counts"), {}, lambda x, w: (c := mean_of(x, w)) / c.sum()),
    "Dirichlet": (
        partial(rows_of, kind="shares"), {}, lambda x, w: dirichlet_fit(mean_of(np.log(x), w), 50 * x.mean(0))
    ),
    "MultivariateNormal": (
        partial(rows_of, kind=""), {},
        lambda x, w: (mean_of(x, w), np.linalg.cholesky(np.cov(x.T, aweights=w)))
    ),
}  # fmt: skip


def fit(family, data):
    made, fixed, by_hand = FITS[family]
    weights = data.weights(len(x := made(data)))
    if family == "MultivariateNormal" and np.linalg.matrix_rank(np.cov(np.asarray(x).T)) < WIDTH:
        raise NotThisForm
    ours = partial(getattr(stk, family).fit, x, weights=weights, **fixed)
    return ours, {"SciPy by hand": lambda: by_hand(np.asarray(x), weights)}


for family in FITS:
    case(f"{family}.fit", takes="weights", largest=1e4 if family == "BetaBinomial" else 1e8)(
        partial(fit, family)
    )


@case("Beta.fit_counts", takes="weights", largest=1e4)
def fit_counts(data):
    (k, n), w = counts(data), data.weights()
    by_hand = lambda: beta_binomial_fit(np.asarray(k, float), np.asarray(n, float), w)  # noqa: E731
    return partial(stk.Beta.fit_counts, k, n, weights=w), {"SciPy by hand": by_hand}


WHITENING = np.linalg.inv(np.linalg.cholesky(COV)).T
VECTORS = {
    "MultivariateNormal": (stk.MultivariateNormal(ALPHA, COV), "", "pdf",
        lambda x: np.einsum("ij,ij->i", z := (x - ALPHA) @ WHITENING, z) / -2 - 8.0),
    "Dirichlet": (stk.Dirichlet(ALPHA), "shares", "pdf",
        lambda x: np.log(x) @ (ALPHA - 1) + (sp.gammaln(ALPHA.sum()) - sp.gammaln(ALPHA).sum())),
    "Multinomial": (stk.Multinomial(255, SHARES), "counts", "pmf",
        lambda x: x @ np.log(SHARES) - sp.gammaln(K + 1)[whole(x)].sum(1) + sp.gammaln(256)),
}  # fmt: skip


def at_vectors(family, method, data):
    made, kind, density, log = VECTORS[family]
    if method != f"log{density}":
        only_float64(data)
    x, finish = rows_of(data, kind), {density: np.exp, "log_likelihood": np.sum}.get(method, np.asarray)
    return partial(getattr(made, method), x), {"NumPy by hand": lambda: finish(log(np.asarray(x)))}


for family, (_, _, density, _) in VECTORS.items():
    for method in (density, f"log{density}", "log_likelihood"):
        case(f"{family}.{method}")(partial(at_vectors, family, method))


def shares_cov(p):
    return p[:, :, None] * (np.eye(WIDTH) - p[:, None, :])


def total(alpha):
    return alpha.sum(1, keepdims=True)


def dirichlet_var(alpha):
    return (p := alpha / (t := total(alpha))) * (1 - p) / (t + 1)


def log_dirichlet(alpha):
    return sp.gammaln(alpha).sum(-1) - sp.gammaln(alpha.sum(-1))


OF_VECTORS = {
    "Dirichlet.mean": lambda alpha: alpha / total(alpha),
    "Dirichlet.var": dirichlet_var,
    "Dirichlet.std": lambda alpha: np.sqrt(dirichlet_var(alpha)),
    "Dirichlet.cov": lambda alpha: shares_cov(alpha / total(alpha)) / (total(alpha)[..., None] + 1),
    "Dirichlet.mode": lambda alpha: (alpha - 1) / (total(alpha) - WIDTH),
    "Dirichlet.entropy": lambda alpha: (
        log_dirichlet(alpha)
        + (alpha.sum(1) - WIDTH) * sp.psi(alpha.sum(1))
        - ((alpha - 1) * sp.psi(alpha)).sum(1)
    ),
    "Multinomial.mean": lambda p: 50 * p,
    "Multinomial.var": lambda p: 50 * p * (1 - p),
    "Multinomial.std": lambda p: np.sqrt(50 * p * (1 - p)),
    "Multinomial.cov": lambda p: 50 * shares_cov(p),
    "Multinomial.entropy": lambda p: stats.multinomial.entropy(50, p),
}


def of_vectors(name, data):
    only_float64(data)
    family, method = name.split(".")
    x = rows_of(data, "shares" if family == "Multinomial" else "")
    made = stk.Multinomial(50, x) if family == "Multinomial" else stk.Dirichlet(x)
    return getattr(made, method), {"NumPy by hand": partial(OF_VECTORS[name], x)}


for name in OF_VECTORS:
    largest = 1e4 if name.endswith(("cov", "l.entropy")) else 1e8
    case(name, largest=largest)(partial(of_vectors, name))


def discrete_var(x, p):
    return p @ (x - p @ x) ** 2


OF_TABLES = {
    "mean": lambda x, p: p @ x,
    "var": discrete_var,
    "std": lambda x, p: discrete_var(x, p) ** 0.5,
    "mode": lambda x, p: x[p.argmax()],
    "entropy": lambda x, p: -p @ np.log(p),
    "median": lambda x, p: x[p.cumsum().searchsorted(0.5)],
    "interval": lambda x, p: x[p.cumsum().searchsorted([0.025, 0.975])],
    "expect": lambda x, p: p @ np.sqrt(x),
    "posterior": lambda x, p: (joint := p * x) / joint.sum(),
    "log_evidence": lambda x, p: np.log(p @ x),
}


def of_table(method, data):
    only_float64(data)
    x, p = data.hold(np.arange(1.0, data.size + 1)), data.column()
    p = p / p.sum()
    arguments = {"expect": [np.sqrt], "posterior": [x], "log_evidence": [x]}.get(method, [])
    unread = stk.Discrete(x, p)
    slots = object.__getstate__(unread)[1]

    def ours():
        # A Discrete remembers its answers, so each call gets a twin that has given none.
        twin = object.__new__(stk.Discrete)
        for name, value in slots.items():
            setattr(twin, name, value)
        return getattr(twin, method)(*arguments)

    return ours, {"NumPy by hand": partial(OF_TABLES[method], x, p)}


for method in OF_TABLES:
    case(f"Discrete.{method}")(partial(of_table, method))


@case("Beta.posterior", covers="Beta.predictive")
def beta_posterior(data):
    k, n = counts(data)
    by_hand = lambda: (np.asarray(k) + 2.5, (np.asarray(n) - np.asarray(k)) + 30.0)  # noqa: E731
    return partial(stk.Beta(2.5, 30).posterior, k, n), {"NumPy by hand": by_hand}


@case("Beta.log_evidence")
def beta_evidence(data):
    only_float64(data)
    k, n = counts(data)
    by_hand = lambda: sp.betaln(2.5 + k, 30 + n - k) - sp.betaln(2.5, 30)  # noqa: E731
    return partial(stk.Beta(2.5, 30).log_evidence, k, n), {"SciPy by hand": by_hand}


@case("Dirichlet.posterior")
def dirichlet_posterior(data):
    x = rows_of(data, "counts")
    return partial(stk.Dirichlet(ALPHA).posterior, x), {"NumPy by hand": lambda: ALPHA + np.asarray(x)}


@case("Dirichlet.log_evidence")
def dirichlet_evidence(data):
    only_float64(data)
    x = rows_of(data, "counts")
    peers = {"SciPy by hand": lambda: log_dirichlet(ALPHA + x) - log_dirichlet(ALPHA)}
    return partial(stk.Dirichlet(ALPHA).log_evidence, x), peers


@case("Normal.posterior")
def normal_posterior(data):
    x = data.column()

    def by_hand():
        precision = 1 / 900 + len(x) / 400
        return (128 / 900 + np.asarray(x).sum() / 400) / precision, precision**-0.5

    return partial(stk.Normal(128, 30).posterior, x, 20), {"NumPy by hand": by_hand}


@case("Normal.add_independent")
def normal_sum(data):
    only_float64(data)
    m, s, u, t = (data.column() for _ in range(4))
    peers = {"NumPy by hand": lambda: (m + u, np.sqrt(s * s + t * t))}
    return partial(stk.Normal(m, s).add_independent, stk.Normal(u, t)), peers


exempt(" ".join(f"{family}.sample" for family in FITS))
exempt(
    " ".join(
        f"MultivariateNormal.{read}" for read in ["mean", "mode", "median", "cov", "var", "std", "entropy"]
    )
)
# No peer has the mode of a multinomial distribution.
exempt("Multinomial.mode")
