from functools import partial

from sklearn.feature_selection import SelectKBest, mutual_info_classif

import statkern as stk
from benchmarks.sweep import case


def labelled(data):
    X = data.table(8)
    return X, data.codes(3, len(X))


@case("mutual_information_scores", largest=1e4)
def scores(data):
    X, y = labelled(data)
    return partial(stk.mutual_information_scores, X, y), {"scikit-learn": partial(mutual_info_classif, X, y)}


@case("SelectByInformation.fit_transform", covers="SelectByInformation.fit", largest=1e4)
def fit_transform(data):
    X, y = labelled(data)
    peer = partial(SelectKBest(mutual_info_classif, k=4).fit_transform, X, y)
    return partial(stk.SelectByInformation(4).fit_transform, X, y), {"scikit-learn": peer}


def fitted(method, data):
    X, y = labelled(data)
    ours, theirs = stk.SelectByInformation(4).fit(X[:25], y[:25]), SelectKBest(k=4).fit(X[:25], y[:25])
    if method == "transform_one":
        row = data.numbers(1, 8)
        return partial(ours.transform_one, row[0]), {"scikit-learn": partial(theirs.transform, row)}
    rows = X if method == "transform" else data.table(4)
    return partial(getattr(ours, method), rows), {"scikit-learn": partial(getattr(theirs, method), rows)}


for method, largest in {"transform": 1e8, "inverse_transform": 1e8, "transform_one": 100}.items():
    case(f"SelectByInformation.{method}", largest=largest)(partial(fitted, method))
