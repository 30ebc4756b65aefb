from typing import Any

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.input.loader import View
from statkern._kernels.labels.numbering import Encoder

def add_counts(
    codes: NDArray[np.int32],
    tables: NDArray[Any],
    weights: View | None = None,
    first_row: int = 0,
    seconds: NDArray[np.int32] | None = None,
    width: int = 1,
) -> None: ...
def add_known(
    encoder: Encoder, spans: NDArray[np.int64], tables: NDArray[Any], weights: View | None, clear: bool
) -> None: ...
def count_few(codes: NDArray[np.int32], counts: NDArray[np.float64]) -> NDArray[np.float64]: ...
def add_states(
    states: NDArray[np.float64],
    positions: NDArray[np.int64],
    rows: NDArray[np.float64],
    weights: NDArray[np.float64],
) -> int: ...
def replace_codes(codes: NDArray[np.int32], table: NDArray[np.int32]) -> None: ...
def fold(tables: NDArray[Any], totals: NDArray[np.float64]) -> NDArray[np.float64]: ...
def has_finite_sum(weights: NDArray[np.float64]) -> bool: ...
def states_of_range(
    lowest: int, rows: NDArray[np.float64], weights: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.float64]]: ...
