"""The cases of docs/accuracy.md outside the special functions.

Each takes a generator and yields rows: the result, the data, our errors, the peer, and its errors.
"""

from fractions import Fraction

import mpmath as mp
import numpy as np
import scipy.spatial.distance
import scipy.stats
import sklearn.cluster
import sklearn.neighbors

import statkern as stk
from tests.special.exact import exact
from tests.special.regions import log_uniform

TRIALS = 20


def errors(values, truths):
    pairs = zip(map(float, values), truths, strict=True)
    return np.array([float(abs((value - truth) / truth)) for value, truth in pairs])


def compare(result, data, samples, truth, ours, peer, theirs):
    """A row for three functions of the same arguments; `truth` takes them as Python numbers."""
    with mp.workdps(60):
        truths = [truth(*(np.asarray(part).tolist() for part in sample)) for sample in samples]
        mine, others = (errors([f(*sample) for sample in samples], truths) for f in (ours, theirs))
    return result, data, mine, peer, others


def exact_covariance(x, y):
    x, y = list(map(Fraction, x)), list(map(Fraction, y))
    value = (sum(a * b for a, b in zip(x, y, strict=True)) - sum(x) * sum(y) / len(x)) / len(x)
    return mp.mpf(value.numerator) / value.denominator


def exact_correlation(x, y):
    return exact_covariance(x, y) / mp.sqrt(exact_covariance(x, x) * exact_covariance(y, y))


def moments(rng):
    noise = rng.standard_normal((TRIALS, 2, 1000))
    for data, rows in [
        ("1,000 standard normal values", noise[:, 0]),
        ("the same plus 1e12", noise[:, 0] + 1e12),
        ("the same plus 1e4, float32", (noise[:, 0] + 1e4).astype(np.float32)),
        ("int64 nanosecond times within 10 µs", 17 * 10**17 + rng.integers(10**4, size=(TRIALS, 1000))),
    ]:
        samples = [(x,) for x in rows]
        yield compare("`var`", data, samples, lambda x: exact_covariance(x, x), stk.var, "NumPy", np.var)

    def pearsonr(x, y):
        return scipy.stats.pearsonr(x, y).statistic

    for data, offset in [("1,000 normal pairs, correlation 0.7", 0), ("the same plus 1e12", 1e12)]:
        samples = [(x + offset, x + y + offset) for x, y in noise]
        yield compare("`corr`", data, samples, exact_correlation, stk.corr, "SciPy", pearsonr)


def shares(weights):
    total = mp.fsum(weights)
    return [weight / total for weight in weights]


def exact_entropy(p):
    return -mp.fsum(a * mp.log(a) for a in shares(p))


def exact_divergence(p, q):
    return mp.fsum(a * mp.log(a / b) for a, b in zip(shares(p), shares(q), strict=True))


def information(rng):
    p, q = rng.random((2, TRIALS, 100))
    peer = "SciPy", scipy.stats.entropy
    for data, rows in [("100 uniform weights", p), ("the same and one of 1e15", np.c_[p, [1e15] * TRIALS])]:
        yield compare("`entropy`", data, [(x,) for x in rows], exact_entropy, stk.entropy, *peer)
    for data, others in [
        ("two sets of 100 weights", q),
        ("sets within 1e-7 of each other", p + 1e-7 * p * q),
    ]:
        samples = list(zip(p, others, strict=True))
        yield compare("`kl_divergence`", data, samples, exact_divergence, stk.kl_divergence, *peer)


def binomial(rng):
    def exact_log_mass(k, n, p):
        return exact("log_binom", n, k) + k * mp.log(p) + (n - k) * mp.log(1 - mp.mpf(p))

    for data, most in [("n to 100", 100), ("n to 1e12", 1e12)]:
        n, p = log_uniform(rng, 10, most, 200).astype(np.int64), rng.uniform(0.01, 0.99, 200)
        samples = list(zip(rng.binomial(n, p), n, p, strict=True))
        functions = exact_log_mass, lambda k, n, p: stk.Binomial(n, p).logpmf(k)
        yield compare("`Binomial.logpmf`", data, samples, *functions, "SciPy", scipy.stats.binom.logpmf)

    samples = [(k, 2000, 0.5) for k in range(0, 1701, 100)]
    yield compare(
        "`Binomial.logcdf`",
        "n = 2,000, p = 0.5, k to 1,700",
        samples,
        lambda k, n, p: exact("log_betainc", n - k, k + 1, 1 - p),
        lambda k, n, p: stk.Binomial(n, p).logcdf(k),
        "SciPy",
        scipy.stats.binom.logcdf,
    )


def beta(rng):
    def exact_density(x, a, b):
        a, b, x = map(mp.mpf, (a, b, x))
        return mp.exp((a - 1) * mp.log(x) + (b - 1) * mp.log(1 - x) - exact("betaln", a, b))

    for data, most in [("shapes 1 to 100", 100), ("shapes 1 to 1e12", 1e12)]:
        a, b = log_uniform(rng, 1, most, (2, 200))
        samples = list(zip(rng.beta(a, b), a, b, strict=True))
        functions = exact_density, lambda x, a, b: stk.Beta(a, b).pdf(x)
        yield compare("`Beta.pdf`", data, samples, *functions, "SciPy", scipy.stats.beta.pdf)


def nearest(data, queries, k):
    """By direct sums of squared differences in float64."""
    return scipy.spatial.distance.cdist(queries, data, "sqeuclidean").argsort(kind="stable")[:, :k]


def neighbours(rng):
    noise = rng.standard_normal((5500, 32))
    for data, rows in [("5,000 x 32 standard normal", noise), ("the same plus 1e7", noise + 1e7)]:
        known, queries = rows[:5000], rows[5000:]
        truth = nearest(known, queries, 10)
        ours = stk.knn(known, queries, 10)[1]
        theirs = sklearn.neighbors.NearestNeighbors().fit(known).kneighbors(queries, 10)[1]
        yield "`knn`, 10 neighbours", data, ours != truth, "scikit-learn", theirs != truth


def clusters(rng):
    noise, sides = rng.standard_normal((5000, 8)), rng.choice([-1, 1], (5000, 1))
    for data, offset in [
        ("5,000 x 8 standard normal, float32", 0),
        ("the same in two groups at ±3,000", 3000),
    ]:
        rows = (noise + offset * sides).astype(np.float32)
        ours, theirs = (
            library.KMeans(16, init=rows[:16], n_init=1).fit(rows) for library in (stk, sklearn.cluster)
        )
        wrong = [model.labels_ != nearest(model.cluster_centers_, rows, 1)[:, 0] for model in (ours, theirs)]
        yield "`KMeans` labels, given its 16 centres", data, wrong[0], "scikit-learn", wrong[1]


CASES = [moments, information, binomial, beta, neighbours, clusters]
