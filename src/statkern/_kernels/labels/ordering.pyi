import numpy as np
from numpy.typing import NDArray

def order_texts(offsets: int, characters: int, order: NDArray[np.int64]) -> None: ...
