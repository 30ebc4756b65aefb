import numpy as np
from numpy.typing import NDArray

from statkern._kernels.input.loader import View

SHANNON: int
CROSS: int
KL: int
JS: int

def evaluate(
    kind: int, p: View, q: View | None, omit_missing: bool, unit: float, out: NDArray[np.float64] | None
) -> float | NDArray[np.float64] | None: ...
def evaluate_vectors(kind: int, p: object, q: object, unit: float) -> np.float64 | None: ...
