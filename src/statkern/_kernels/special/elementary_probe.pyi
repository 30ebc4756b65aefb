import numpy as np
from numpy.typing import NDArray

def apply(function: int, x: NDArray[np.float64], out: NDArray[np.float64]) -> None: ...
