import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats

import statkern as stk
from benchmarks.test_moments import agree, with_gaps, within
from examples.flights import flights
from statkern import reference
from tests.data import blobs

SERIES = {
    "100 values": lambda rng: rng.normal(size=100),
    "1e4 values": lambda rng: rng.normal(size=10_000),
    "1e6 log-normal float32": lambda rng: rng.lognormal(0, 3, 1_000_000).astype(np.float32),
    "1e6 uint8": lambda rng: rng.integers(256, size=1_000_000, dtype=np.uint8),
}


@pytest.mark.parametrize("label", SERIES)
def test_rank(race, label):
    x = SERIES[label](np.random.default_rng(0))
    peers = {"polars": pl.Series(x).rank, "SciPy": lambda: scipy.stats.rankdata(x)}
    # The reference compares every pair, so its time grows with the square.
    slow = (lambda: reference.ranks.rank(x[:100].tolist()), (len(x) / 100) ** 2)
    cost = ("bytes", x.nbytes + 8 * len(x)) if len(x) >= 1e6 else None
    race(f"rank, {label}", lambda: stk.rank(x), peers, agree, cost=cost, reference=slow)


def test_spearman(race):
    x, y = blobs(5_000_000, 2).T.copy()
    frame = pl.DataFrame({"x": x, "y": y})
    peers = {"polars": lambda: frame.select(pl.corr("x", "y", method="spearman")).item()}
    race("Spearman, 5e6 pairs", lambda: stk.corr(x, y, "spearman"), peers, agree, target=4, rounds=3)


def test_spearman_of_flights(race):
    frame = pl.from_arrow(flights().select(["arr_delay", "dep_delay"]))
    peers = {"polars": lambda: frame.select(pl.corr(*frame.columns, method="spearman")).item()}
    race("Spearman, flights' delays", lambda: stk.corr(*frame, "spearman", nan_policy="omit"), peers, agree)


@pytest.mark.parametrize("columns", [16, 64])
def test_pairwise_spearman(race, columns):
    x = blobs(100_000, columns)
    gappy = with_gaps(x, 0.05)
    race(
        f"pairwise Spearman, 1e5 x {columns}, 5% missing",
        lambda: stk.corr(gappy, method="spearman", nan_policy="omit"),
        {"statkern, complete data": lambda: stk.corr(x, method="spearman")},
        within(0.03),
        target=0.25,
    )


def test_pairwise_spearman_against_pandas(race):
    frame = pd.DataFrame(with_gaps(blobs(10_000, 16), 0.05))
    race(
        "pairwise Spearman, 1e4 x 16",
        lambda: stk.corr(frame, method="spearman", nan_policy="omit"),
        {"pandas": lambda: frame.corr("spearman")},
        agree,
    )
