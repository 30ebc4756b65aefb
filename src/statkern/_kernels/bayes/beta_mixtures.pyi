from statkern.input import Floats

def height_at(columns: Floats, weights: Floats, point: Floats, scores: Floats | None = None) -> float: ...
def climb(
    columns: Floats,
    weights: Floats,
    point: Floats,
    metric: Floats,
    limits: Floats,
    steps: int,
    tolerance: float,
) -> float: ...
def quantiles(
    log_weights: Floats, a: Floats, b: Floats, rows: Floats | None, tails: Floats, out: Floats, upper: bool
) -> None: ...
def peaks(
    log_weights: Floats, a: Floats, b: Floats, rows: Floats | None, unused: Floats, out: Floats
) -> None: ...
def shortest_intervals(
    log_weights: Floats, a: Floats, b: Floats, rows: Floats | None, levels: Floats, out: Floats
) -> None: ...
def doubts(
    log_weights: Floats, a: Floats, b: Floats, rows: Floats | None, unused: Floats, out: Floats
) -> None: ...
