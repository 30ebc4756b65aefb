from typing import Self

from typing_extensions import disjoint_base

from statkern.input import Array, Floats, View

def label(rows: View, centres: Floats, labels: Array, wary: bool) -> bool: ...

@disjoint_base
class Labeller:
    def __new__(cls, rows: View, clusters: int) -> Self: ...
    @property
    def gains_by_order(self) -> bool: ...
    def label(
        self,
        centres: Floats,
        labels: Array,
        before: Array | None,
        earlier: Floats | None,
        order: Array | None,
    ) -> None: ...
