from statkern._kernels.input.loader import View
from statkern.input import Array, Floats

def sum_log_gaps(
    data: View, weights: View | None, weight_unit: float, centres: Floats, complement: bool, totals: Floats
) -> None: ...
def count_slopes(
    k: View, n: View, weights: View | None, unit: float, a: float, b: float
) -> tuple[float, float]: ...
def profile_slope(
    k: View,
    n: View,
    weights: View | None,
    unit: float,
    concentration: float,
    log_odds: float,
    tolerance: float,
    share: float,
) -> tuple[float, float]: ...
def solve_dirichlet(means: Floats, gaps: Floats, alpha: Floats) -> None: ...
def normal_log_densities(points: View, mean: Floats, panels: Floats, offset: float, out: Floats) -> None: ...
def simplex_log_densities(
    points: View, parameters: Floats, totals: Floats | None, which: Array | None, out: Floats
) -> None: ...
def step_function(edges: Floats, heights: Floats, x: Floats, out: Floats) -> None: ...
def lattice_function(first: float, heights: Floats, only_whole: bool, x: Floats, out: Floats) -> None: ...
def share_variances(x: Floats, of_dirichlet: bool, out: Floats) -> None: ...

GAP_SUMS: int
WHITENING_ROWS: int
