"""A quick search for slow corners: `python -m benchmarks.sweep [size ...]` prints every ratio, worst first.

Each function of a column meets each dtype, layout and container. Times are the best of a few calls, and
results are not compared: a corner that matters belongs in a race.
"""

import sys
import timeit
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
from scipy import special, stats

import statkern as stk
from benchmarks.report import duration

# By name: ours, then the peers for a NumPy array, a pandas Series, a polars Series and an Arrow array.
CALLS = {
    "mean": (stk.mean, np.mean, pd.Series.mean, pl.Series.mean, pc.mean),
    "var": (stk.var, np.var, pd.Series.var, pl.Series.var, pc.variance),
    "skew": (stk.skew, stats.skew, pd.Series.skew, pl.Series.skew, pc.skew),
    "entropy": (stk.entropy, stats.entropy, stats.entropy, pl.Series.entropy, None),
    "rank": (stk.rank, stats.rankdata, pd.Series.rank, pl.Series.rank, pc.rank),
    "corr": (
        lambda x: stk.corr(x, x),
        lambda x: np.corrcoef(x, x),
        lambda x: x.corr(x),
        lambda x: pl.corr(x.alias("x"), x.alias("y"), eager=True),
        None,
    ),
    "histogram": (
        partial(stk.histogram, bins=50),
        *[partial(np.histogram, bins=50)] * 2,
        partial(pl.Series.hist, bin_count=50),
        None,
    ),
    "Counts": (
        lambda x: stk.Counts().update(x).counts,
        partial(np.unique, return_counts=True),
        pd.Series.value_counts,
        pl.Series.value_counts,
        pc.value_counts,
    ),
    "gammaln": (stk.special.gammaln, special.gammaln, special.gammaln, None, None),
    "Normal.cdf": (stk.Normal(0, 99).cdf, *[stats.norm(0, 99).cdf] * 2, None, None),
}
TAKE_NAN_POLICY = ("mean", "var", "skew", "rank")


def forms(size):
    """Each form's name, its values, and which peer takes them."""
    x = np.random.default_rng(0).integers(1, 200, size).astype(float)
    for dtype in ("float64", "float32", "int64", "uint8"):
        yield dtype, x.astype(dtype), 1
    yield "strided", np.repeat(x, 2)[::2], 1
    for name, array in [("", pa.array(x)), (" with nulls", pa.array(x, mask=x < 10))]:
        yield f"pandas{name}", array.to_pandas(), 2
        yield f"polars{name}", pl.Series(array), 3
        yield f"Arrow{name}", array, 4


def best_time(function, values):
    call = partial(function, values)
    first = timeit.timeit(call, number=1)
    if first > 0.05:
        return first
    number = max(int(5e-4 / timeit.timeit(call, number=1)), 1)
    return min(timeit.repeat(call, number=number, repeat=3)) / number


if __name__ == "__main__":
    found = []
    for size in sys.argv[1:] or ["100", "1e4", "1e6"]:
        for form, values, peer in forms(int(float(size))):
            for name, calls in CALLS.items():
                if calls[peer] and (name in TAKE_NAN_POLICY or "nulls" not in form):
                    ours = partial(calls[0], nan_policy="omit") if "nulls" in form else calls[0]
                    times = best_time(ours, values), best_time(calls[peer], values)
                    found.append((times[1] / times[0], f"{name}, {size} {form}", *map(duration, times)))
    for ratio, work, ours, theirs in sorted(found):
        print(f"{ratio:7.2f}x  {work}: {ours} against {theirs}")
