from functools import partial

import bottleneck
import numpy as np
import pyarrow.compute as pc

import statkern as stk
from benchmarks.sweep import case

ARROW_NAMES = {"mean": "mean", "var": "variance", "std": "stddev"}


def reduction(name, data):
    x, weights = data.column(), data.weights()
    if data.weighted:
        centred = lambda: np.average((x - np.average(x, weights=weights)) ** 2, weights=weights)  # noqa: E731
        peers = {"NumPy": partial(np.average, x, weights=weights) if name == "mean" else centred}
    elif data.container == "numpy":
        peers = {
            "NumPy": partial(getattr(np, "nan" * data.missing + name), x),
            "Bottleneck": partial(getattr(bottleneck, f"nan{name}"), x),
        }
    elif data.container == "arrow":
        peers = {"pyarrow": partial(getattr(pc, ARROW_NAMES[name]), x)}
    else:
        peers = {data.container: getattr(x, name)}
    return partial(getattr(stk, name), x, weights=weights, **data.omit), peers


for name in ARROW_NAMES:
    case(name, takes="weights missing")(partial(reduction, name))
