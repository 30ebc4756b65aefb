from statkern.input import Array, Floats, View

def label(rows: View, centres: Floats, labels: Array) -> None: ...

class Labeller:
    def __init__(self, rows: View, clusters: int) -> None: ...
    @property
    def groups(self) -> int: ...
    def label(
        self,
        centres: Floats,
        labels: Array,
        before: Array | None,
        earlier: Floats | None,
        order: Array | None,
    ) -> None: ...
