from functools import partial

import numpy as np
from sklearn import naive_bayes as sklearn
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OrdinalEncoder

import statkern as stk
from benchmarks.sweep import case
from benchmarks.sweep.inputs import NotThisForm
from statkern.input import column_names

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
# At large sizes the others add little to these.
LARGE = ("fit", "predict", "predict_proba")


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
            largest=100 if method in ("predict_one", "explain") else 1e7 if method in LARGE else 1e4,
        )(partial(model_call, name, method))


def numbers_and_text(method, data):
    """scikit-learn needs two models and an encoder, which are given their columns ready cut."""
    if data.container == "numpy":
        raise NotThisForm
    numbers = data.numbers(columns=COLUMNS)
    X, y = data.hold(numbers), data.codes(CLASSES, len(numbers))
    text = np.array([f"kind {number}" for number in range(32)])[numbers[:, :4].astype(int) // 8]
    words = data.hold(text, dtype=text.dtype)
    both = {
        f"{kind} {name}": part[name]
        for kind, part in {"x": X, "w": words}.items()
        for name in column_names(part)
    }
    ours, theirs = (
        stk.NaiveBayes(),
        (sklearn.GaussianNB(), make_pipeline(OrdinalEncoder(), sklearn.CategoricalNB())),
    )

    def peer(method, *given):
        return [getattr(model, method)(part, *given) for model, part in zip(theirs, (X, words), strict=True)]

    ours.fit(both, y), peer("fit", y)
    given = [y] * (method == "fit")
    return partial(getattr(ours, method), both, *given), {"scikit-learn": partial(peer, method, *given)}


for method in ("fit", "predict_proba"):
    case(f"NaiveBayes.{method}, numbers and text", largest=1e6)(partial(numbers_and_text, method))
