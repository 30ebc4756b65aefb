from statkern.input import Array, Floats, View

SUMS_WORN: int
SUMS_OVERFLOWED: int

def empty_tally(clusters: int, columns: int) -> Floats: ...
def move(
    tally: Floats, rows: View, weights: Floats | None, scale: float, before: Array | None, after: Array | None
) -> None: ...
def merge(tally: Floats, other: Floats) -> None: ...
def write_means(tally: Floats, centres: Floats, means: Floats, weights: Floats) -> tuple[int, int, bool]: ...
def step(
    rows: View,
    weights: Floats | None,
    centres: Floats,
    labels: Array,
    new_centres: Floats,
    cluster_weights: Floats | None,
) -> None: ...
