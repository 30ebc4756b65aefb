"""One or more objects of every class that can be saved, and what to read from each.

`python -m tests.storage.examples` saves those that have no golden file, in the current format.
A golden file that has been released is never changed or removed.
"""

import json
from datetime import date
from decimal import Decimal
from pathlib import Path

import numpy as np

import statkern as stk
from statkern.storage.files import FORMAT_VERSION

FOLDER = Path(__file__).parent

# Whole numbers from a formula, so that no generator's stream is part of the expected values.
X = np.arange(120.0).reshape(40, 3) ** 2 % 11 + np.arange(40)[:, None] // 20 * 9
Y = np.array(["low", "hîgh"])[np.arange(40) // 20]
WEIGHTS = np.arange(40) % 3 + 0.5
GAPS = np.where(X == 4, np.nan, X)
TABLE = {"size": GAPS[:, 0], "count": X[:, 1].astype(int), "kind": Y, "day": np.arange(40).astype("M8[D]")}
MIXED = {name: TABLE[name] for name in ("size", "count", "kind")}


def moments(m):
    return m.count, m.weight_sum, m.mean(), m.var(1, weight_kind="reliability"), m.min(), m.max()


def at(point):
    return lambda d: (d.mean(), d.var(), (d.logpdf if hasattr(d, "logpdf") else d.logpmf)(point))


def classifier(rows):
    return lambda model: (model.predict(rows), model.predict_proba(rows))


def mixture(kind):
    return lambda: stk.GaussianMixture(2, covariance_type=kind, random_state=0).fit(X), densities


def densities(model):
    return model.predict_proba(X[::9]), model.score_samples(X[::9]), model.n_iter_


def resumed(sampler):
    choices = []
    for step in range(20):
        choices.append(sampler.choose())
        sampler.observe(choices[-1], step % 3 == 0)
    return (choices,)


def started_sampler():
    resumed(sampler := stk.ThompsonSampler(stk.Beta([1, 2, 3], [4, 5, 6]), rng=0))
    return sampler


# By the file's name: how to make the object, and a tuple of its results. Reading may change it.
EXAMPLES = {
    "Moments": (
        lambda: stk.Moments(4).update(1e9 + X[:, 0]),
        lambda m: (*moments(m.update([1e9])), m.skew()),
    ),
    "Moments-columns": (lambda: stk.Moments(nan_policy="omit").update(GAPS, WEIGHTS), moments),
    "Moments-empty": (stk.Moments, lambda m: moments(m.update(X))),
    "Covariance": (lambda: stk.Covariance().update(X), lambda c: (c.update(X[:5]).cov(), c.mean())),
    "Covariance-pairwise": (lambda: stk.Covariance("omit").update(GAPS), lambda c: (c.corr(), c.pair_counts)),
    "GroupedMoments": (
        lambda: stk.GroupedMoments().update({"a": Y, "b": X[:, 0] > 5}, X),
        lambda g: (g.keys, *moments(g)),
    ),
    "Counts": (lambda: stk.Counts().update([*Y, None]), lambda c: (c.update(Y).labels, c.counts, c.missing)),
    "Counts-dates": (lambda: stk.Counts().update([date(2020, 2, 29)] * 2), lambda c: (c.labels, c.counts)),
    "Counts-decimals": (
        lambda: stk.Counts().update([Decimal("0.10"), 2**70]),
        lambda c: (c.labels, c.counts),
    ),
    "Counts-bytes": (lambda: stk.Counts().update([b"\xff\0", b""]), lambda c: (c.labels, c.counts)),
    "Contingency": (
        lambda: stk.Contingency().update(Y, X[:, 0], WEIGHTS),
        lambda c: (c.x_labels, c.y_labels, c.table),
    ),
    "Histogram": (
        lambda: stk.Histogram(4, (1, 15)).update(GAPS),
        lambda h: (h.update(X).counts, h.edges, h.below, h.above, h.missing),
    ),
    "Profile-weighted": (
        lambda: stk.Profile(target="kind").update(TABLE, np.arange(len(TABLE["kind"])) / 4),
        lambda p: (
            p.update(TABLE).weight_sum,
            *(p.summary()[name] for name in ("column", "std", "entropy")),
            *p.mutual_information().values(),
        ),
    ),
    "Profile": (
        lambda: stk.Profile(target="kind", by="kind").update(TABLE),
        lambda p: (
            *(p.update(TABLE).summary()[name] for name in ("column", "count", "std", "entropy")),
            p.corr()["size"],
            p.groups.mean(),
        ),
    ),
    "HuffmanCode": (
        lambda: stk.HuffmanCode({"a": 0.6, "b": 0.3, "c": 0.1}, block=2),
        lambda code: (code.expected_length, list(code.encode("abcab"))),
    ),
    "KDE": (
        lambda: stk.KDE(bounds=(0, None)).fit(X[:, 0], weights=WEIGHTS),
        lambda k: (k.pdf([0, 5]), k.bandwidth_),
    ),
    "KDE-columns": (lambda: stk.KDE().fit(X), lambda k: (k.logpdf(X[:3]),)),
    "Normal": (lambda: stk.Normal([0, 1], 2), at(0.5)),
    "MultivariateNormal-named": (
        lambda: stk.MultivariateNormal.fit({"a": X[:, 0], "b": X[:, 1]}),
        lambda d: (d.names, d.logpdf({"b": X[:3, 1], "a": X[:3, 0]})),
    ),
    "MultivariateNormal": (lambda: stk.MultivariateNormal.fit(X), at(X[0])),
    "Beta": (lambda: stk.Beta(2, 5), at(0.5)),
    "Gamma": (lambda: stk.Gamma(3, rate=7), at(0.5)),
    "Gamma-scale": (lambda: stk.Gamma(3, scale=7), at(0.5)),
    "Bernoulli": (lambda: stk.Bernoulli(0.3), at(1)),
    "Binomial": (lambda: stk.Binomial(10, 0.3), at(1)),
    "BetaBinomial": (lambda: stk.BetaBinomial(10, 2, 5), at(1)),
    "Multinomial": (lambda: stk.Multinomial(4, [0.25, 0.75]), at([1, 3])),
    "Dirichlet": (lambda: stk.Dirichlet([2, 5]), at([0.25, 0.75])),
    "Discrete": (
        lambda: stk.Discrete(["ill", "well"]).posterior(log_likelihood=[-2000, 0]),
        lambda d: (d.values, d.log_probabilities),
    ),
    "BetaMixture": (lambda: stk.BetaMixture([0.25, 0.75], [2, 30], [5, 9]), at(0.5)),
    "BetaBinomialMixture": (lambda: stk.BetaMixture([0.25, 0.75], [2, 30], [5, 9]).predictive(5), at(1)),
    "RateComparison": (
        lambda: stk.compare_rates([20, 32], [1000, 1000], labels=["a", "b"]),
        lambda c: (c.labels, c.prob_best, c.low),
    ),
    "ThompsonSampler": (started_sampler, resumed),
    "NearestNeighbors": (
        lambda: stk.NearestNeighbors(n_neighbors=2).fit(X),
        lambda m: m.kneighbors(X[:3] + 1),
    ),
    "KNeighborsClassifier": (lambda: stk.KNeighborsClassifier(3).fit(X.astype("u1"), Y), classifier(X[::9])),
    "KNeighborsRegressor": (
        lambda: stk.KNeighborsRegressor(3, weights="distance", metric="cosine").fit(X, WEIGHTS),
        lambda m: (m.predict(X[::9] + 1),),
    ),
    "KMeans": (
        lambda: stk.KMeans(2, random_state=np.random.default_rng(0)).fit(X),
        lambda m: (m.transform(X[::9]), m.labels_, m.inertia_),
    ),
    "KMeans-unfitted": (lambda: stk.KMeans(2, init=X[[0, 30]]), lambda m: (m.fit(X).cluster_centers_,)),
    "SoftKMeans": (lambda: stk.SoftKMeans(2, random_state=0).fit(X), lambda m: (m.predict_proba(X[::9]),)),
    **{f"GaussianMixture-{kind}": mixture(kind) for kind in ("full", "tied", "diag", "spherical")},
    "PCA": (
        lambda: stk.PCA(2, whiten=True).fit(X),
        lambda m: (m.transform(X[::9]), m.partial_fit(X[:5]).explained_variance_),
    ),
    "SelectByInformation": (
        lambda: stk.SelectByInformation(2).fit(X, Y),
        lambda m: (m.transform(X[::9]), m.scores_),
    ),
    **{
        name: (lambda name=name: getattr(stk, name)().fit(X, Y, WEIGHTS), classifier(X[::9]))
        for name in ("GaussianNB", "MultinomialNB", "BernoulliNB", "CategoricalNB")
    },
    "NaiveBayes": (
        lambda: stk.NaiveBayes({"count": "bernoulli"}).fit(MIXED, X[:, 2] > 6),
        lambda m: (m.partial_fit(MIXED, X[:, 2] > 9).predict_proba(MIXED)[::9], m.feature_names_in_),
    ),
}


def results(name, instance):
    """As JSON holds them: floats stay floats, and anything else becomes text."""
    parts = [np.asarray(part) for part in EXAMPLES[name][1](instance)]
    return [part.tolist() if part.dtype.kind == "f" else str(part.tolist()) for part in parts]


if __name__ == "__main__":
    golden = FOLDER / f"format_{FORMAT_VERSION}"
    golden.mkdir(exist_ok=True)
    record = golden / "expected.json"
    expected = json.loads(record.read_text()) if record.exists() else {}
    for name in [name for name in EXAMPLES if not any(FOLDER.glob(f"format_*/{name}.npz"))]:
        stk.save(instance := EXAMPLES[name][0](), golden / f"{name}.npz")
        expected[name] = results(name, instance)
    lines = [f"{json.dumps(name)}: {json.dumps(values)}" for name, values in expected.items()]
    record.write_text("{\n" + ",\n".join(lines) + "\n}\n")
