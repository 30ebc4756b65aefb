"""Moments, covariance and k-means over generated batches. The argument is their gigabytes, or 10."""

import resource
import sys
import time

import numpy as np

import statkern as stk

COLUMNS, BATCH_ROWS = 16, 250_000
CENTRES = 3 * np.random.default_rng(0).standard_normal((8, COLUMNS))


def generated(gigabytes):
    """Drawing 10 GB of noise would take far longer than the statistics, so each batch shifts one draw."""

    def read():
        rng = np.random.default_rng(1)
        rows = CENTRES[rng.integers(8, size=BATCH_ROWS)] + rng.standard_normal((BATCH_ROWS, COLUMNS))
        batch = np.empty_like(rows)
        for _ in range(max(round(gigabytes * 1e9 / rows.nbytes), 1)):
            yield np.add(rows, rng.normal(0, 0.1), batch)

    return stk.Batches(read)


def peak_megabytes():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)


JOBS = {
    "moments": lambda rows: stk.Moments().update(rows).var()[0],
    "covariance": lambda rows: stk.Covariance().update(rows).cov(0)[0, 0],
    "k-means": lambda rows: stk.KMeans(8, max_iter=2, random_state=0).fit(rows).inertia_,
}

if __name__ == "__main__":
    gigabytes = float(sys.argv[1]) if sys.argv[1:] else 10
    for name, job in JOBS.items():
        for size in (gigabytes / 10, gigabytes):
            start, result = time.perf_counter(), job(generated(size))
            cost = f"{time.perf_counter() - start:.2f} s, peak memory {peak_megabytes():.0f} MB"
            print(f"{name} of {size:g} GB: {result:.6g} in {cost}")
