from typing import Any

import numpy as np
from numpy.typing import NDArray

def take_rows(taken: NDArray[np.float64], rows: NDArray[Any], summaries: NDArray[np.float64]) -> None: ...
def merge_at(totals: NDArray[np.float64], positions: NDArray[Any], parts: NDArray[np.float64]) -> None: ...
