from functools import partial

import numpy as np
import scipy.spatial.distance

import statkern as stk
from benchmarks.sweep import case

SHAPES = {"": (None, 0), ", rows of 4": (4, 1), ", rows of 100": (100, 1), ", 16 columns": (16, 0)}
# These trust that their input is positive and sums to 1.
BY_HAND = {
    "entropy": lambda axis, p: -np.vecdot(p, np.log(p), axis=axis),
    "cross_entropy": lambda axis, p, q: -np.vecdot(p, np.log(q), axis=axis),
    "kl_divergence": lambda axis, p, q: np.vecdot(p, np.log(p / q), axis=axis),
    "js_divergence": lambda axis, p, q: (
        np.vecdot(p, np.log(p / (m := (p + q) / 2)), axis=axis) + np.vecdot(q, np.log(q / m), axis=axis)
    ),
}


def measure(name, columns, axis, data):
    sides = [data.table(columns) if columns else data.column() for _ in range(1 + (name != "entropy"))]

    def arrays():
        held = [np.asarray(side) for side in sides]
        # The logarithm of a uint8 would be a float16.
        held = [side if side.dtype.kind == "f" else side.astype(float) for side in held]
        return [np.where(np.isnan(side), 1, side) for side in held] if data.missing else held

    peers = {
        "NumPy": lambda: BY_HAND[name](axis, *arrays()),
        "einsum": name == "entropy"
        and axis == 1
        and (lambda: -np.einsum("ij,ij->i", p := arrays()[0], np.log(p))),
        "SciPy": name == "js_divergence"
        and (lambda: scipy.spatial.distance.jensenshannon(*arrays(), axis=axis)),
        "polars": (name, columns, data.container) == ("entropy", None, "polars") and sides[0].entropy,
    }
    return partial(getattr(stk, name), *sides, axis=axis, **data.omit), peers


for name in BY_HAND:
    for variant, shape in list(SHAPES.items())[: {"entropy": 4, "kl_divergence": 2}.get(name, 1)]:
        case(name + variant, takes="missing")(partial(measure, name, *shape))
