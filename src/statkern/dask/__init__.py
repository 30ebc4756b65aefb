"""Statistics and neighbour search over Dask collections. It needs the extra `dask`."""

from statkern.dask.accumulation import accumulate
from statkern.dask.neighbors import knn

__all__ = ["accumulate", "knn"]
