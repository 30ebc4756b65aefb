from functools import partial

import numpy as np
import scipy.special as sp
from scipy import stats

import statkern as stk
from benchmarks.sweep import case
from benchmarks.sweep.distributions import counts, only_float64

Z = sp.ndtri(0.975)


def moments(x, data):
    x = np.asarray(x)
    x = x[~np.isnan(x)] if data.missing else x
    return x.mean(), x.var(ddof=1) / len(x), len(x)


def two_samples(name, data):
    x, y = data.column(), data.column()

    def by_hand():
        (a, u, m), (b, v, n) = moments(x, data), moments(y, data)
        score = -abs(a - b) / np.sqrt(u + v)
        df = (u + v) ** 2 / (u * u / (m - 1) + v * v / (n - 1))
        return 2 * (sp.stdtr(df, score) if name == "t_test" else sp.ndtr(score))

    return partial(getattr(stk, name), x, y, **data.omit), {"SciPy by hand": by_hand}


for name in ("t_test", "z_test"):
    case(name, takes="missing")(partial(two_samples, name))


@case("mean_interval", takes="missing")
def mean_interval(data):
    x = data.column()

    def by_hand():
        mean, variance, n = moments(x, data)
        reach = sp.stdtrit(n - 1, 0.975) * np.sqrt(variance)
        return mean - reach, mean + reach

    return partial(stk.mean_interval, x, **data.omit), {"SciPy by hand": by_hand}


def corr_test(method, data):
    x, y = data.column(), data.column()

    def by_hand():
        r = np.corrcoef(x, y)[0, 1]
        return r, 2 * sp.stdtr(len(x) - 2, -abs(r) * np.sqrt((len(x) - 2) / (1 - r * r)))

    peer = by_hand if method == "pearson" else partial(stats.spearmanr, x, y)
    return partial(stk.corr_test, x, y, method), {"SciPy": peer}


case("corr_test")(partial(corr_test, "pearson"))
case("corr_test, spearman", largest=1e5)(partial(corr_test, "spearman"))


def about(centre, reach):
    return centre - reach, centre + reach


INTERVALS = {
    "wilson": lambda k, n: about(
        (k + Z * Z / 2) / (t := n + Z * Z), Z / t * np.sqrt(k * (n - k) / n + Z * Z / 4)
    ),
    "wald": lambda k, n: about(p := k / n, Z * np.sqrt(p * (1 - p) / n)),
    "hoeffding": lambda k, n: about(k / n, np.sqrt(np.log(40) / 2 / n)),
    "exact": lambda k, n: (sp.betaincinv(k, n - k + 1, 0.025), sp.betaincinv(k + 1, n - k, 0.975)),
    "jeffreys": lambda k, n: [sp.betaincinv(k + 0.5, n - k + 0.5, q) for q in (0.025, 0.975)],
}


def rate_interval(method, data):
    if method != "wilson":
        only_float64(data)
    k, n = counts(data)
    peers = {"NumPy by hand": lambda: INTERVALS[method](np.asarray(k), np.asarray(n))}
    return partial(stk.proportion_interval, k, n, method=method), peers


for method in INTERVALS:
    largest = 1e4 if method in ("exact", "jeffreys") else 1e8
    case(f"proportion_interval, {method}", largest=largest)(partial(rate_interval, method))


def two_rates(k, n):
    pooled = (k[:, 0] + k[:, 1]) / (n[:, 0] + n[:, 1])
    spread = np.sqrt(pooled * (1 - pooled) * (1 / n[:, 0] + 1 / n[:, 1]))
    return 2 * sp.ndtr(-abs(k[:, 0] / n[:, 0] - k[:, 1] / n[:, 1]) / spread)


def many_rates(k, n):
    pooled = k.sum() / n.sum()
    return sp.chdtrc(len(k) - 1, ((k - n * pooled) ** 2 / n).sum() / (pooled * (1 - pooled)))


def trials_needed(p, q):
    null, true = np.sqrt((p + q) * (2 - p - q) / 2), np.sqrt(p * (1 - p) + q * (1 - q))
    return np.ceil(((Z * null + sp.ndtri(0.8) * true) / (p - q)) ** 2).astype(np.int64)


def fractions(data):
    return data.hold(data.numbers() / 256)


# The call, its arguments, and the formula by hand.
FORMULAS = {
    "binomial_test, one-sided": (
        partial(stk.binomial_test, alternative="less"),
        counts,
        lambda k, n: (k / n, sp.betainc(n - k, k + 1, 0.5)),
    ),
    "binomial_test": (
        stk.binomial_test,
        counts,
        lambda k, n: [stats.binomtest(int(j), int(m)) for j, m in zip(k, n, strict=True)],
    ),
    "proportions_test": (
        stk.proportions_test,
        lambda data: [x.reshape(-1, 2) for x in counts(data)],
        two_rates,
    ),
    "proportions_test, many groups": (stk.proportions_test, counts, many_rates),
    "proportions_sample_size": (
        stk.proportions_sample_size,
        lambda data: (p := fractions(data), data.hold(p * 0.9)),
        trials_needed,
    ),
    "odds_ratio": (
        stk.odds_ratio,
        lambda data: [data.column().reshape(-1, 2, 2)],
        lambda x: x[:, 0, 0] * x[:, 1, 1] / (x[:, 0, 1] * x[:, 1, 0]),
    ),
    "hoeffding_bound": (
        stk.hoeffding_bound,
        lambda data: (data.hold(np.rint(data.numbers())), fractions(data)),
        lambda n, e: np.minimum(2 * np.exp(-2 * n * e * e), 1),
    ),
    "hoeffding_epsilon": (
        stk.hoeffding_epsilon,
        lambda data: (data.hold(np.rint(data.numbers())), fractions(data)),
        lambda n, d: np.sqrt(np.log(2 / d) / (2 * n)),
    ),
    "hoeffding_sample_size": (
        stk.hoeffding_sample_size,
        lambda data: (fractions(data), fractions(data)),
        lambda e, d: np.ceil(np.log(2 / d) / (2 * e * e)).astype(np.int64),
    ),
}


def formula(ours, arguments, by_hand, data):
    only_float64(data)
    given = arguments(data)
    return partial(ours, *given), {"NumPy by hand": partial(by_hand, *given)}


for name, entry in FORMULAS.items():
    largest = {"binomial_test": 100, "binomial_test, one-sided": 1e5}.get(name, 1e8)
    case(name, largest=largest)(partial(formula, *entry))
