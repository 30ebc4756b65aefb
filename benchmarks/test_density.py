import boost_histogram as bh
import numpy as np
import pytest
import scipy.stats
from KDEpy import FFTKDE

import statkern as stk
from examples.flights import flights
from statkern import reference
from tests.data import blobs


def normal(size, dtype="float64"):
    return np.random.default_rng(0).standard_normal(int(size), dtype)


def same_counts(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-9, atol=2)


def close_densities(ours, theirs):
    np.testing.assert_allclose(ours, theirs, atol=0.01 * ours.max())


@pytest.mark.parametrize(("dtype", "weighted"), [("float64", False), ("float32", False), ("float64", True)])
def test_histogram(race, dtype, weighted):
    x = normal(2e7, dtype)
    weights, edges = np.abs(x) if weighted else None, np.linspace(-5, 5, 257).tolist()

    def boost(threads):
        return lambda: (
            bh.Histogram(bh.axis.Regular(256, -5, 5)).fill(x, weight=weights, threads=threads).values()
        )

    race(
        f"histogram, 2e7 {'weighted ' * weighted}{dtype}, 256 bins",
        lambda: stk.histogram(x, 256, (-5, 5), weights)[0],
        {"boost-histogram": boost(None), "boost-histogram, threaded": boost(stk.get_num_threads())},
        same_counts,
        target=2 if dtype == "float64" and not weighted else None,
        cost=("bytes", x.nbytes * (1 + weighted)),
        reference=(lambda: reference.density.histogram(x[:1000].tolist(), edges), len(x) / 1000),
    )


@pytest.mark.parametrize(
    ("work", "make", "bins"),
    [
        ("100 values", lambda: normal(100), 10),
        ("2e6 values, 256 uneven bins", lambda: normal(2e6), np.sort(normal(257))),
        ("flight distances, automatic bins", lambda: flights()["distance"].to_numpy(), "auto"),
    ],
    ids=["small", "uneven", "flights"],
)
def test_other_histograms(race, work, make, bins):
    x = make()
    peers = {"NumPy": lambda: np.histogram(x, bins)[0]}
    few, edges = x[:100].tolist(), np.histogram_bin_edges(x, bins).tolist()
    race(
        f"histogram, {work}",
        lambda: stk.histogram(x, bins)[0],
        peers,
        same_counts,
        reference=(lambda: reference.density.histogram(few, edges), len(x) / 100),
    )


def test_kde_grid(race):
    x = normal(1e6)
    points = stk.KDE(0.07).fit(x).grid(1024).points
    race(
        "KDE, fit and grid of 1,024, 1e6 values",
        lambda: stk.KDE(0.07).fit(x).grid(1024).density,
        {"KDEpy": lambda: FFTKDE(bw=0.07).fit(x).evaluate(points)},
        close_densities,
        target=2,
    )


def test_kde_grid_in_two_dimensions(race):
    x = blobs(1_000_000, 2)
    mesh = np.stack(np.meshgrid(*stk.KDE(0.15).fit(x).grid(256).points, indexing="ij"), -1).reshape(-1, 2)
    race(
        "KDE, fit and grid of 256 x 256, 1e6 x 2",
        lambda: stk.KDE(0.15).fit(x).grid(256).density.ravel(),
        {"KDEpy": lambda: FFTKDE(bw=0.15).fit(x).evaluate(mesh)},
        close_densities,
    )


@pytest.mark.parametrize(("rows", "columns", "target"), [("1e5", 1, 15), ("2e4", 8, None)])
def test_exact_kde(race, rows, columns, target):
    x, points = blobs(int(float(rows)), columns), blobs(1024, columns, seed=1)
    race(
        f"exact KDE, {rows} x {columns} at 1,024 points",
        lambda: stk.KDE().fit(x).pdf(points),
        {"SciPy": lambda: scipy.stats.gaussian_kde(x.T)(points.T)},
        lambda ours, theirs: np.testing.assert_allclose(ours, theirs, rtol=1e-10),
        target=target,
        rounds=3,
    )
