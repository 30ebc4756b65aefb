from functools import partial

import bottleneck
import numbagg
import numpy as np
import pandas as pd
import polars as pl
import pytest
import river.stats
import scipy.stats

import statkern as stk
from statkern import reference
from tests.data import blobs


@pytest.fixture
def race(race):
    """Fewer rounds, since there are many races here."""
    return partial(race, rounds=3)


def within(tolerance):
    return lambda ours, theirs: np.testing.assert_allclose(ours, theirs, rtol=tolerance, atol=tolerance)


agree = within(1e-9)


def noise(size, dtype=np.float64):
    return np.random.default_rng(0).random(size, dtype) + 3


def with_gaps(x, share):
    return np.where(np.random.default_rng(1).random(x.shape) < share, np.nan, x)


def bounds(x, oracle=reference.moments.var):
    """A reduction's cost, and its oracle."""
    few = x.ravel()[:1000].tolist()
    return {"cost": ("bytes", x.nbytes), "reference": (lambda: oracle(few), x.size / len(few))}


@pytest.mark.parametrize(("label", "target"), [("5e7", 2.5), ("1e5", 4)])
def test_variance(race, label, target):
    x = noise(int(float(label)))
    series = pl.Series(x)
    peers = {"polars": lambda: series.var(0), "Bottleneck": lambda: bottleneck.nanvar(x)}
    race(f"variance, {label} float64", lambda: stk.var(x), peers, agree, target=target, **bounds(x))


@pytest.mark.parametrize(
    ("peer", "var", "target"), [("NumPy", np.var, 8), ("Bottleneck", bottleneck.nanvar, 0.4)]
)
def test_short_variance(race, peer, var, target):
    x = noise(100)
    race(
        "variance, 100 values",
        lambda: stk.var(x),
        {peer: lambda: var(x)},
        agree,
        target=target,
        reference=bounds(x)["reference"],
    )


def test_float32_variance(race):
    x = noise(10_000_000, np.float32)
    series = pl.Series(x)
    peers = {"polars": lambda: series.var(0), "NumPy": x.var}
    race("variance, 1e7 float32", lambda: stk.var(x), peers, within(1e-5), **bounds(x))


@pytest.mark.parametrize(
    ("label", "shape", "dtype", "axis"),
    [
        ("1e7 float32", 10_000_000, np.float32, None),
        ("rows of 2e4 x 100", (20_000, 100), np.float64, 1),
    ],
)
def test_mean(race, label, shape, dtype, axis):
    x = noise(shape, dtype)
    race(
        f"mean, {label}",
        lambda: stk.mean(x, axis),
        {"NumPy": lambda: x.mean(axis)},
        within(1e-5),
        **bounds(x, reference.moments.mean),
    )


def test_kurtosis(race):
    x = noise(1_000_000)
    peers = {"polars": pl.Series(x).kurtosis, "SciPy": lambda: scipy.stats.kurtosis(x)}
    race("kurtosis, 1e6", lambda: stk.kurtosis(x), peers, agree, **bounds(x, reference.moments.kurtosis))


def test_push(race):
    values = noise(10_000).tolist()

    def ours():
        moments = stk.Moments()
        for value in values:
            moments.push(value)
        return moments.var(1)

    def theirs():
        variance = river.stats.Var()
        for value in values:
            variance.update(value)
        return variance.get()

    race("Moments.push, 1e4 times", ours, {"river": theirs}, agree, target=1.5)


@pytest.mark.parametrize(
    ("work", "shape", "axis", "target"),
    [
        ("column variances, 2e6 x 16", (2_000_000, 16), 0, 8),
        ("column variances, 2,000 x 1000", (2000, 1000), 0, None),
        ("row variances, 2e5 x 10", (200_000, 10), 1, None),
    ],
)
def test_variances_along_an_axis(race, work, shape, axis, target):
    x = blobs(*shape)
    peers = {
        "numbagg": lambda: numbagg.nanvar(x, axis=axis, ddof=0),
        "NumPy": lambda: x.var(axis),
        "Bottleneck": lambda: bottleneck.nanvar(x, axis),
    }
    race(work, lambda: stk.var(x, axis), peers, agree, target=target, **bounds(x))


@pytest.mark.parametrize(
    ("label", "shape", "target"),
    [
        ("2e6 x 16", (2_000_000, 16), 6),
        ("2e5 x 256", (200_000, 256), 2),
    ],
)
def test_covariance(race, label, shape, target):
    x = blobs(*shape)
    products, few = x.size * (shape[1] + 1) / 2, x[:1000, :2].T.tolist()
    race(
        f"covariance, {label}",
        lambda: stk.cov(x),
        {"NumPy": lambda: np.cov(x.T)},
        agree,
        target=target,
        cost=("bytes", x.nbytes) if shape[1] <= 16 else ("float64", 2 * products),
        reference=(lambda: reference.moments.cov(*few), products / 1000),
    )


def test_pearson(race):
    x, y = blobs(5_000_000, 2).T.copy()
    frame = pl.DataFrame({"x": x, "y": y})
    peers = {
        "polars": lambda: frame.select(pl.corr("x", "y")).item(),
        "NumPy": lambda: np.corrcoef(x, y)[0, 1],
    }
    race(
        "Pearson, 5e6 pairs",
        lambda: stk.corr(x, y),
        peers,
        agree,
        target=2,
        cost=("bytes", 2 * x.nbytes),
        reference=(lambda: reference.moments.corr(x[:1000].tolist(), y[:1000].tolist()), len(x) / 1000),
    )


def test_pairwise_pearson(race):
    x = blobs(100_000, 64)
    gappy = with_gaps(x, 0.05)
    work = "pairwise Pearson, 1e5 x 64, 5% missing"
    complete = {"statkern, complete data": lambda: stk.corr(x)}
    race(work, lambda: stk.corr(gappy, nan_policy="omit"), complete, within(0.03), target=0.25)


def test_pairwise_pearson_against_pandas(race):
    frame = pd.DataFrame(with_gaps(blobs(100_000, 16), 0.05))
    race(
        "pairwise Pearson, 1e5 x 16",
        lambda: stk.corr(frame, nan_policy="omit"),
        {"pandas": frame.corr},
        agree,
    )
