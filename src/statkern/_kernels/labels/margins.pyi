from typing import Any

import numpy as np
from numpy.typing import NDArray

def independence(
    rows: NDArray[np.int64],
    columns: NDArray[np.int64],
    counts: NDArray[np.float64],
    scaled: NDArray[np.float64],
    expected: NDArray[np.float64],
) -> tuple[int, int, float]: ...
def table_beyond_chance(
    counts: NDArray[np.int64], row_totals: NDArray[np.int64], column_totals: NDArray[np.int64]
) -> float: ...
def bins_of_levels(counts: NDArray[np.float64], bins: int, places: NDArray[np.int64]) -> None: ...
def odds_against(
    columns: NDArray[np.int64], counts: NDArray[np.float64], odds: NDArray[np.float64]
) -> NDArray[np.float64]: ...
def cells_of_table(
    table: NDArray[np.float64], are_rows: bool
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]: ...
def occupied_cells(
    rows: NDArray[np.int64], columns: NDArray[np.int64], counts: NDArray[np.float64]
) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.float64]]: ...
def spread_cells(
    rows: NDArray[Any], columns: NDArray[Any], states: NDArray[np.float64], table: NDArray[Any]
) -> NDArray[Any]: ...
