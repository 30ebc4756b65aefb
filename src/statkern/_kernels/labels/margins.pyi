import numpy as np
from numpy.typing import NDArray

def independence(
    rows: NDArray[np.int64],
    columns: NDArray[np.int64],
    counts: NDArray[np.float64],
    scaled: NDArray[np.float64],
    expected: NDArray[np.float64],
) -> tuple[int, int, float]: ...
