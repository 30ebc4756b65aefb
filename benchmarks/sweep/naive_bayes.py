from functools import partial

import numpy as np
from sklearn import naive_bayes as sklearn

import statkern as stk
from benchmarks.sweep import case

CLASSES, COLUMNS = 4, 16
PEERS = {
    "GaussianNB": sklearn.GaussianNB,
    "NaiveBayes": sklearn.GaussianNB,
    "MultinomialNB": sklearn.MultinomialNB,
    "BernoulliNB": partial(sklearn.BernoulliNB, binarize=128),
    "CategoricalNB": partial(sklearn.CategoricalNB, min_categories=256),
}
# Each method, and those that run the same code.
METHODS = {
    "fit": "",
    "partial_fit": "",
    "predict": "predict_joint_log_proba",
    "predict_proba": "predict_log_proba",
    "score": "",
    "predict_one": "predict_proba_one",
    "explain": "",
}


def model_call(name, method, data):
    X, make = data.table(COLUMNS), PEERS[name]
    y, weights = data.labels(CLASSES, len(X)), data.weights(len(X))
    ours, theirs = getattr(stk, name)(**getattr(make, "keywords", {})), make()
    for model in (ours, theirs):
        model.fit(X[:25], np.arange(25) % CLASSES)
    if method in ("predict_one", "explain"):
        row = data.numbers(1, COLUMNS)
        peer = theirs.predict if method == "predict_one" else theirs.predict_log_proba
        return partial(getattr(ours, method), row[0]), {"scikit-learn": partial(peer, row)}
    given = {} if method.startswith("predict") else {"y": y, "sample_weight": weights}
    call, peer = (partial(getattr(model, method), X, **given) for model in (ours, theirs))
    return call, {"scikit-learn": peer}


for name in PEERS:
    for method, alike in METHODS.items():
        case(
            f"{name}.{method}",
            takes="weights" * (method in ("fit", "partial_fit", "score")),
            covers=f"{name}.{alike}",
            largest=100 if method in ("predict_one", "explain") else 1e7,
        )(partial(model_call, name, method))
