from collections import defaultdict
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa

import statkern as stk
from benchmarks.sweep import case, exempt
from benchmarks.sweep.labels import KINDS, keys_of


def variances_by_hand(keys, x, weights):
    codes = keys if keys.dtype.kind in "iu" else pd.factorize(keys)[0]
    totals = np.maximum(np.bincount(codes, weights), 1e-300)
    squares = (x - (np.bincount(codes, x if weights is None else x * weights) / totals)[codes]) ** 2
    return np.bincount(codes, squares if weights is None else squares * weights) / totals


def variances(kind, data):
    keys, x, weights = keys_of(data, kind, whole=True), data.column(), data.weights()
    if data.container == "numpy" and not data.missing:
        peers = {"bincount": partial(variances_by_hand, keys, x, weights)}
    elif data.container == "polars":
        frame = pl.DataFrame({"keys": keys, "x": x})
        peers = {"polars": lambda: frame.group_by("keys").agg(pl.col("x").var())}
    elif data.container == "arrow":
        table = pa.table({"keys": keys, "x": x})
        peers = {"pyarrow": lambda: table.group_by("keys").aggregate([("x", "variance")])}
    else:
        rows = pd.DataFrame({"keys": keys, "x": x})
        peers = {"pandas": lambda: rows.groupby("keys", sort=False)["x"].var()}
    return lambda: stk.GroupedMoments(**data.omit).update(keys, x, weights).var(), peers


READS = ("mean", "var", "std", "sem", "min", "max", "skew", "kurtosis")
for kind in KINDS:
    case(f"GroupedMoments.update, {kind}", takes="weights missing", largest=1e7)(partial(variances, kind))


@case(
    "GroupedMoments.summary, 8 columns",
    takes="missing",
    covers=" ".join(f"GroupedMoments.{read}" for read in READS),
    largest=1e7,
)
def summary(data):
    x = data.table(8)
    keys, reads = data.labels(20, len(x)), ("count", "mean", "std", "min", "max")
    frame = pl.DataFrame(x, nan_to_null=True).with_columns(keys=pl.Series(keys))
    columns = [getattr(pl.exclude("keys"), read)().name.suffix(read) for read in reads]
    peers = {"polars": lambda: frame.group_by("keys").agg(columns)}
    return lambda: stk.GroupedMoments(**data.omit).update(keys, x).summary(), peers


@case("GroupedMoments.merge", largest=1e4)
def merge(data):
    parts = [stk.GroupedMoments().update(keys_of(data, "many words"), data.column()) for _ in range(2)]
    frames = [pl.DataFrame(dict(part.summary())) for part in parts]
    count, mean = pl.col("count"), pl.col("mean")
    sums = count.sum(), (mean * count).sum(), (pl.col("std") ** 2 * (count - 1) + mean**2 * count).sum()
    peers = {"polars": lambda: pl.concat(frames).group_by("key").agg(*sums, pl.min("min"), pl.max("max"))}
    return lambda: (parts[0] + parts[1]).var(), peers


@case("GroupedMoments.push", largest=1e4)
def push(data):
    rows = list(zip(data.codes(20).tolist(), data.numbers().tolist(), strict=True))

    def ours():
        held = stk.GroupedMoments()
        for key, value in rows:
            held.push(key, value)
        return held.var()

    def by_welford():
        held = defaultdict(lambda: (0, 0.0, 0.0))
        for key, value in rows:
            count, mean, squares = held[key]
            moved = mean + (value - mean) / (count + 1)
            held[key] = count + 1, moved, squares + (value - mean) * (value - moved)

    return ours, {"Python": by_welford}


exempt("GroupedMoments.copy")
