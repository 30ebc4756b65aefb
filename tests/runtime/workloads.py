"""A call to each long kernel, on data of any size. benchmarks/interrupts.py times them."""

import numpy as np

import statkern as stk


class Data:
    def __init__(self, values, seed=0):
        self.rng = np.random.default_rng(seed)
        self.x = self.rng.random(values)
        self.X, self.wide = self.x.reshape(-1, 16), self.x.reshape(-1, 200)
        self.gappy = np.where(self.wide < 0.1, np.nan, self.wide)
        self.codes = self.rng.integers(8, size=values)
        self.counts, self.y = self.codes.reshape(-1, 16), self.codes[: len(self.X)]
        self.ids = self.rng.integers(values // 4, size=values) << 20
        self.encoded = HUFFMAN.encode(self.codes)
        self.shares = self.X / self.X.sum(axis=1, keepdims=True)


HUFFMAN = stk.HuffmanCode(np.arange(1, 9) / 36)

FUNCTIONS = {
    "var": lambda d: stk.var(d.x),
    "kurtosis of rows": lambda d: stk.kurtosis(d.X, axis=1),
    "cov": lambda d: stk.cov(d.wide),
    "pairwise corr": lambda d: stk.corr(d.gappy, nan_policy="omit"),
    "rank": lambda d: stk.rank(d.x),
    "spearman": lambda d: stk.corr(d.X, method="spearman"),
    "js_divergence": lambda d: stk.js_divergence(d.x, d.x[::-1]),
    "label_entropy": lambda d: stk.label_entropy(d.ids),
    "mutual_information": lambda d: stk.mutual_information(d.codes, d.ids),
    "mutual_information_scores": lambda d: stk.mutual_information_scores(d.X, d.y),
    "histogram": lambda d: stk.histogram(d.x, 100),
    "encode": lambda d: HUFFMAN.encode(d.codes),
    "decode": lambda d: HUFFMAN.decode(d.encoded),
    "KDE": lambda d: stk.KDE().fit(d.x).logpdf(d.x[:1000]),
    "Gamma.fit": lambda d: stk.Gamma.fit(d.x).mean(),
    "Beta.fit": lambda d: stk.Beta.fit(d.x).mean(),
    "Dirichlet.fit": lambda d: stk.Dirichlet.fit(d.shares).mean(),
    "MultivariateNormal": lambda d: stk.MultivariateNormal(np.zeros(200), np.eye(200)).logpdf(d.wide),
    "prob_best": lambda d: stk.prob_best(stk.Beta(50 + 9 * d.x[::1000], 500)),
    "knn by tree": lambda d: stk.knn(d.x.reshape(-1, 2), d.x.reshape(-1, 2)[::8], 3),
    "knn by filter": lambda d: stk.knn(d.wide, d.wide[:500], 3),
    "kmeans_plusplus": lambda d: stk.kmeans_plusplus(d.X, 10, random_state=0),
}

# name: (a new accumulator, the arguments of update)
ACCUMULATORS = {
    "Moments": (lambda: stk.Moments(4), lambda d: (d.X,)),
    "Covariance": (stk.Covariance, lambda d: (d.wide,)),
    "GroupedMoments": (stk.GroupedMoments, lambda d: (d.ids, d.x)),
    "Counts": (stk.Counts, lambda d: (d.ids,)),
    "Contingency": (stk.Contingency, lambda d: (d.codes, d.codes[::-1])),
    "Histogram": (lambda: stk.Histogram(50, (0, 1)), lambda d: (d.x,)),
    "Profile": (stk.Profile, lambda d: (d.X,)),
}

# name: (a new model, the attribute of Data that it is fitted on, its method for new rows)
MODELS = {
    "KNeighborsClassifier": (stk.KNeighborsClassifier, "X", "predict"),
    "KNeighborsRegressor": (stk.KNeighborsRegressor, "X", "predict"),
    "KMeans": (lambda: stk.KMeans(20, max_iter=2, n_init=1, random_state=0), "X", "predict"),
    "SoftKMeans": (lambda: stk.SoftKMeans(3, max_iter=2, random_state=0), "X", "predict_proba"),
    "GaussianMixture": (lambda: stk.GaussianMixture(3, max_iter=2, random_state=0), "X", "predict_proba"),
    "PCA": (lambda: stk.PCA(4), "X", "transform"),
    "SelectByInformation": (lambda: stk.SelectByInformation(4, method="mrmr"), "X", "transform"),
    "GaussianNB": (stk.GaussianNB, "X", "predict_proba"),
    "MultinomialNB": (stk.MultinomialNB, "counts", "predict_proba"),
    "BernoulliNB": (stk.BernoulliNB, "counts", "predict_proba"),
    "CategoricalNB": (stk.CategoricalNB, "counts", "predict_proba"),
    "NaiveBayes": (stk.NaiveBayes, "X", "predict_proba"),
}
