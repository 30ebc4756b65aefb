from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

@disjoint_base
class View:
    def __init__(
        self, array: NDArray[Any], row_axes: int = 1, mask: NDArray[np.bool] | None = None
    ) -> None: ...
    @staticmethod
    def of_columns(columns: Iterable[View]) -> View: ...
    @property
    def rows(self) -> int: ...
    @property
    def columns(self) -> int: ...
    @property
    def wide_integers(self) -> bool: ...

def read_block(
    view: View,
    out: NDArray[np.float64],
    first_row: int = 0,
    first_column: int = 0,
    pivots: NDArray[np.float64] | None = None,
) -> None: ...
