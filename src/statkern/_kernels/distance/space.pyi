from typing import Self

from typing_extensions import disjoint_base

from statkern._kernels.input.loader import View

@disjoint_base
class Geometry:
    def __new__(cls, rows: View, metric: str) -> Self: ...
