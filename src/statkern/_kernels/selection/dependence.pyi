from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

def bin_columns(
    ranks: NDArray[np.float64], places: NDArray[np.int64], bins: int, codes: NDArray[np.uint8]
) -> None: ...
def label_columns(
    values: NDArray[np.float64],
    most_labels: NDArray[np.int64],
    codes: NDArray[np.uint8],
    too_many: NDArray[np.bool],
) -> None: ...

@disjoint_base
class Partner:
    def __init__(
        self, codes: NDArray[np.int32], order: NDArray[np.int32], room: NDArray[np.int64]
    ) -> None: ...
    def score(self, codes: NDArray[Any], levels: int, scores: NDArray[np.float64]) -> None: ...

def keep_columns(source: NDArray[Any], places: NDArray[np.int64]) -> NDArray[Any]: ...
def is_finite_row(row: NDArray[Any], width: int) -> bool: ...
