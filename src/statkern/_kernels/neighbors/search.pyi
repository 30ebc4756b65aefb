from typing import Self

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from statkern._kernels.input.loader import View

METHODS: tuple[str, ...]
FEW_QUERIES: int

def mean_distance(rows: View, metric: str) -> float: ...

@disjoint_base
class NeighborIndex:
    def __new__(cls, rows: View, metric: str, queries: float, k: int, method: str = "auto") -> Self: ...
    def nearest(
        self, queries: View, k: int, sums: NDArray[np.float64] | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.int64], bool]: ...
    def within(self, queries: View, radius: float) -> tuple[NDArray[np.object_], NDArray[np.object_]]: ...
