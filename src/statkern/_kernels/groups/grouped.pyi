import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from statkern._kernels.input.loader import View
from statkern._kernels.labels.numbering import Encoder

@disjoint_base
class GroupSums:
    def __init__(
        self, values: View, weights: View | None, parts: int, size: int, omit: bool, higher: bool
    ) -> None: ...
    def resume(self, earlier: GroupSums) -> None: ...
    def add(self, codes: NDArray[np.int32], first_row: int) -> None: ...
    def add_known(self, encoder: Encoder, spans: NDArray[np.int64]) -> None: ...
    def counts(self, rows: NDArray[np.float64]) -> NDArray[np.float64]: ...
    def finish(
        self,
        into: NDArray[np.float64],
        positions: NDArray[np.int64],
        rows: NDArray[np.float64] | None = None,
        weights: NDArray[np.float64] | None = None,
    ) -> NDArray[np.float64]: ...
