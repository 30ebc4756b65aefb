from statkern.input import Array, Floats, View

def choose_seeds(
    rows: View, weights: Floats | None, scale: float, uniforms: Floats, trials: int, seeds: Array
) -> None: ...
