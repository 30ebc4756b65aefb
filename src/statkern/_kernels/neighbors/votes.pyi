from typing import Any

import numpy as np
from numpy.typing import NDArray

def count_votes(
    codes: NDArray[np.int32],
    classes: int,
    rows: NDArray[np.int64],
    weights: NDArray[np.float64] | None,
    want_shares: bool,
) -> NDArray[Any]: ...
