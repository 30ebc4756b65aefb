from typing import Any

import numpy as np
from numpy.typing import NDArray

def merge_at(totals: NDArray[np.float64], positions: NDArray[Any], parts: NDArray[np.float64]) -> None: ...
