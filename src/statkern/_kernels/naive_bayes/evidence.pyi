from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from statkern._kernels.input.loader import View
from statkern.input.parameters import Rule
from statkern.naive_bayes.rows import SparseRows

lanes: int
LAWS: dict[str, int]
ANSWERS: dict[str, int]

def count_by_class(
    rows: View | SparseRows,
    codes: NDArray[np.int32],
    weights: View | None,
    tables: NDArray[np.float64],
    rule: Rule,
    threshold: float | None = None,
    starts: NDArray[np.int64] | None = None,
) -> bool: ...

@disjoint_base
class Evidence:
    def __init__(
        self, start: NDArray[np.float64], classes: int, vetoes: bool, groups: Sequence[tuple[Any, ...]]
    ) -> None: ...
    def answer(self, rows: View | SparseRows, answer: int, out: NDArray[Any]) -> bool: ...
    def answer_one(self, row: object, answer: int) -> Any: ...
    def terms_of(self, row: View, out: NDArray[np.float64]) -> None: ...
