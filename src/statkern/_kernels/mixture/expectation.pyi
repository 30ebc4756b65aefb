from typing import Any, Self, final

from statkern.input import Array, Floats, View

FORMS: dict[str, int]
ANSWERS: dict[str, int]
ORDERS: dict[str, int]

@final
class Scorer:
    def __new__(
        cls, form: int, means: Floats, factors: Floats, constants: Floats, origin: Floats, sharpness: float
    ) -> Self: ...
    def step(
        self,
        rows: View,
        weights: View | None,
        scale: float,
        given: View | None,
        order: int,
        centres: Floats,
        cutoffs: Floats,
        tally: Floats,
    ) -> None: ...
    def answer(self, rows: View, answer: int, out: Array) -> bool: ...
    def answer_one(self, row: object, answer: int) -> Any: ...

def same_values(arrays: tuple[object, ...], copies: tuple[Floats, ...]) -> bool: ...
def factor_precisions(covariances: Floats, factors: Floats) -> None: ...
