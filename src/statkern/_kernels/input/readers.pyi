from typing import Any, Literal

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

def import_numbers(
    exports: list[Any], side_by_side: bool
) -> NDArray[Any] | tuple[View, np.dtype[Any], int, int] | None: ...
def exact_copy(view: View, axes: int) -> NDArray[np.float64] | None: ...
def flattened(view: View) -> View: ...
def transposed(view: View) -> View: ...
def import_labels(exported: object) -> tuple[str, NDArray[np.int64], object] | None: ...
