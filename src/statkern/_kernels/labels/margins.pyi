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
