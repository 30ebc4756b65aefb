from functools import partial

import bottleneck
import numbagg
import numpy as np
import polars as pl
import pyarrow.compute as pc
import scipy.stats
from river import stats as river

import statkern as stk
from benchmarks.sweep import case, exempt

ARROW_NAMES = {"var": "variance", "std": "stddev", "sem": "stddev"}
SHAPES = {"": (None, None), ", columns of 16": (16, 0), ", rows of 16": (16, 1)}


def weighted_by_hand(name, x, axis, weights):
    mean = np.average(x, axis, weights, keepdims=True)
    if name == "mean":
        return mean
    squares = np.square(x - mean)
    return [np.average(power, axis, weights) for power in [squares, squares][: 1 + (name in "skew kurtosis")]]


def array_peers(name, x, axis, data):
    if name in ("skew", "kurtosis"):
        return {"SciPy": partial(getattr(scipy.stats, name), x, axis, **data.omit)}
    return {
        "NumPy": partial(getattr(np, "nan" * data.missing + name), x, axis),
        "Bottleneck": partial(getattr(bottleneck, f"nan{name}"), x, axis),
        "numbagg": x.dtype == float and partial(getattr(numbagg, f"nan{name}"), x, axis=axis),
        "matrix product": (name, axis, data.missing) == ("mean", 1, False)
        and partial(np.dot, x, np.ones(16)),
    }


def peers_of(name, x, axis, data, weights=None):
    name = "std" if name == "sem" else name
    if weights is not None:
        return {"NumPy": partial(weighted_by_hand, name, x, axis, weights)}
    if data.container == "numpy":
        return array_peers(name, x, axis, data)
    if data.container == "pandas":
        return {"pandas": partial(getattr(x, name), axis=axis or 0)}
    if axis == 1:
        frame = pl.DataFrame(x)
        return {"polars": frame.mean_horizontal if name == "mean" else lambda: frame.to_numpy().var(1)}
    if data.container == "polars":
        return {"polars": getattr(x, name) if axis is None else partial(x.select, getattr(pl.all(), name)())}
    function = getattr(pc, ARROW_NAMES.get(name, name))
    return {"pyarrow": lambda: [function(column) for column in ([x] if axis is None else x.columns)]}


def reduction(name, columns, axis, data):
    x = data.table(columns) if columns else data.column()
    weights = data.weights(columns if axis else len(x))
    ours = partial(getattr(stk, name), x, axis, weights=weights, **data.omit)
    return ours, peers_of(name, x, axis, data, weights)


for name in ("mean", "var", "std", "sem", "skew", "kurtosis"):
    for variant, shape in list(SHAPES.items())[: 3 if name in ("mean", "var") else 1]:
        case(name + variant, takes="weights missing")(partial(reduction, name, *shape))


@case("Moments.update", takes="weights missing")
def moments(data):
    x, weights = data.column(), data.weights()
    return partial(stk.Moments(**data.omit).update, x, weights), peers_of("var", x, None, data, weights)


def two_series(name, data):
    x, y, weights = data.column(), data.column(), data.weights()
    if data.weighted or (data.container == "numpy" and not data.missing):
        peers = {"NumPy": partial(np.cov, x, y, aweights=weights)}
    elif data.container == "pandas":
        peers = {"pandas": partial(getattr(x, name), y)}
    else:
        frame = pl.DataFrame({"x": x, "y": y}, nan_to_null=True)
        peers = {"polars": partial(frame.select, getattr(pl, name)("x", "y"))}
    return partial(getattr(stk, name), x, y, weights=weights, **data.omit), peers


def matrix(name, data):
    X = data.table(16)
    weights = data.weights(len(X))
    call = stk.Covariance(**data.omit).update if name == "Covariance.update" else getattr(stk, name)
    ours = partial(call, X, weights=weights, **({} if name == "Covariance.update" else data.omit))
    if data.missing:
        return ours, {"numbagg": lambda: numbagg.nancovmatrix(np.asarray(X).T)}
    return ours, {"NumPy": lambda: np.cov(np.asarray(X), rowvar=False, aweights=weights)}


for name in ("cov", "corr"):
    case(name, takes="weights missing")(partial(two_series, name))
for name in ("cov", "Covariance.update"):
    case(f"{name}, 16 columns", takes="weights missing")(partial(matrix, name))


@case("Moments.push", largest=100)
def push(data):
    return partial(stk.Moments().update([1.0]).push, 2.0), {"river": partial(river.Var().update, 2.0)}


@case("Covariance.push", largest=100)
def push_row(data):
    row, sums = np.arange(16.0), np.zeros((16, 16))
    return partial(stk.Covariance().push, row), {"NumPy": lambda: np.add(sums, np.outer(row, row), sums)}


@case("Covariance.merge", covers="Moments.merge Covariance.cov Covariance.corr", largest=100)
def merge(data):
    X = np.arange(160.0).reshape(10, 16) ** 2
    total, part = stk.Covariance().update(X), stk.Covariance().update(X)
    return lambda: total.merge(part).corr(), {"NumPy": partial(np.corrcoef, X, rowvar=False)}


exempt(
    " ".join(
        f"Moments.{read}" for read in ["mean", "var", "std", "sem", "skew", "kurtosis", "min", "max", "copy"]
    )
)
exempt("Covariance.mean Covariance.copy")
