import numpy as np
from numpy.typing import NDArray

from statkern._kernels.input.loader import View

METHODS: tuple[str, ...]
FEW_QUERIES: int

class NeighborIndex:
    def __init__(self, rows: View, metric: str, queries: float, k: int, method: str = "auto") -> None: ...
    def nearest(
        self, queries: View, k: int, sums: NDArray[np.float64] | None = None
    ) -> tuple[NDArray[np.float64], NDArray[np.int64], bool]: ...
    def within(self, queries: View, radius: float) -> tuple[NDArray[np.object_], NDArray[np.object_]]: ...
