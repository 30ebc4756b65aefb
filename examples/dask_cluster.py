"""Variance, covariance, k-means and neighbours on two worker processes. Needs the extra `dask`."""

import dask.array as da
from distributed import Client

import statkern as stk

if __name__ == "__main__":
    with Client(n_workers=2, threads_per_worker=1, host="127.0.0.1", dashboard_address=None):
        rng, chunks = da.random.default_rng(0), (100_000, 4)
        X = (
            1e9
            + 10 * rng.integers(3, size=(800_000, 1), chunks=chunks)
            + rng.random((800_000, 4), chunks=chunks)
        ).persist()

        print("variances", stk.dask.accumulate(stk.Moments(), X).var().round(1))
        print("correlations", stk.dask.accumulate(stk.Covariance(), X).corr()[0].round(3))
        model = stk.KMeans(3, random_state=0).fit(X, progress=True)
        print("centres, less 1e9", sorted((model.cluster_centers_[:, 0] - 1e9).round(1).tolist()))
        print(stk.dask.accumulate(stk.Counts(), model.predict(X)))
        print("rows nearest to the centres", stk.dask.knn(X, model.cluster_centers_, 1).indices.ravel())
