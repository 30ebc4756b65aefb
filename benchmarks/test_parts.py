import re
import subprocess
import sys
from pathlib import Path

import dask.array as da
import numpy as np
import pytest
from distributed import Client, wait

import statkern as stk
from tests.data import blobs

pytestmark = pytest.mark.filterwarnings("ignore")


@pytest.fixture(scope="module")
def rows():
    """1 GB in 8 chunks, held by two worker processes of one thread each."""
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):

        def chunk(block_id):
            return blobs(1_000_000, 16, seed=block_id[0])

        X = da.map_blocks(
            chunk, chunks=((1_000_000,) * 8, (16,)), dtype=float, meta=np.empty((0, 0))
        ).persist()
        wait(X)
        yield X


def agree(ours, theirs):
    np.testing.assert_allclose(ours, theirs, rtol=1e-6, atol=1e-9)


def test_variance(race, rows):
    race(
        "column variances on two workers, 8e6 x 16",
        lambda: stk.dask.accumulate(stk.Moments(), rows).var(),
        {"Dask": lambda: rows.var(0).compute()},
        agree,
        target=2,
    )


def test_covariance(race, rows):
    race(
        "covariance on two workers, 8e6 x 16",
        lambda: stk.dask.accumulate(stk.Covariance(), rows).cov(),
        {"Dask": lambda: da.cov(rows, rowvar=False).compute()},
        agree,
        target=2,
        rounds=3,
    )


def test_kmeans(race, rows):
    import dask_ml.cluster

    rows = rows[:4_000_000].persist()
    options = {"n_clusters": 16, "init": blobs(16, 16), "max_iter": 10, "tol": 0}
    race(
        "k-means on two workers, 4e6 x 16, k 16, 10 iterations",
        lambda: stk.KMeans(**options).fit(rows).cluster_centers_,
        {"dask-ml": lambda: dask_ml.cluster.KMeans(**options).fit(rows).cluster_centers_},
        agree,
        target=3,
        rounds=1,
    )


def test_ten_gigabytes_in_little_memory(capsys):
    example = Path(__file__).parents[1] / "examples" / "larger_than_memory.py"
    # A child inherits its parent's peak memory, so a small shell stands between them.
    command = ["sh", "-c", '"$@" && true', "sh", sys.executable, example]
    printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    with capsys.disabled():
        print(f"\n{printed}")
    assert max(map(int, re.findall(r"peak memory (\d+) MB", printed))) < 500
