from functools import partial

import bottleneck
import polars as pl
import pyarrow.compute as pc
import scipy.stats

import statkern as stk
from benchmarks.sweep import case

ARROW_TIES = {"min": "min", "dense": "dense", "ordinal": "first"}


def ranks(method, columns, data):
    x, policy = data.table(columns) if columns else data.column(), data.omit
    if data.container == "numpy":
        quick = bottleneck.nanrankdata if data.missing else bottleneck.rankdata
        peers = {
            "SciPy": partial(scipy.stats.rankdata, x, method, axis=0, **policy),
            "Bottleneck": method == "average" and partial(quick, x, 0),
        }
    elif data.container == "arrow":
        ties = ARROW_TIES.get(method, "min")
        peers = {
            "pyarrow": lambda: [pc.rank(each, tiebreaker=ties) for each in (x.columns if columns else [x])]
        }
    elif data.container == "polars":
        peers = {"polars": partial(x.select, pl.all().rank(method)) if columns else partial(x.rank, method)}
    else:
        peers = {"pandas": partial(x.rank, method=ARROW_TIES.get(method, method))}
    return partial(stk.rank, x, method, **policy), peers


for method in ("average", "dense", "ordinal"):
    case(f"rank, {method}", takes="missing", largest=1e7)(partial(ranks, method, None))
case("rank, 16 columns", takes="missing", largest=1e5)(partial(ranks, "average", 16))
