from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from statkern._kernels.input.loader import View

@disjoint_base
class GroupSums:
    def __init__(
        self,
        values: View,
        weights: View | None,
        totals: NDArray[np.float64],
        allocate: Callable[[int], NDArray[np.float64]],
        omit: bool,
        higher: bool,
    ) -> None: ...
    def add(self, codes: NDArray[np.int32], first_row: int) -> None: ...
    def finish(self) -> None: ...

def merge_at(totals: NDArray[np.float64], positions: NDArray[Any], parts: NDArray[np.float64]) -> None: ...
