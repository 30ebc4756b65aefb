from typing import Literal

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from statkern._kernels.input.loader import View

@disjoint_base
class PiecesView(View):
    def __init__(
        self,
        pieces: NDArray[np.int64],
        owners: object,
        storage: Literal["numbers", "bits", "decimals", "indices"],
        sample: View,
        width: int = 0,
        scale: int = 0,
    ) -> None: ...

def flattened(view: View) -> View: ...
def transposed(view: View) -> View: ...
