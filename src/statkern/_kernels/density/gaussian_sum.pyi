from statkern.input import Floats, View

def log_sums(
    data: View,
    log_weights: Floats | None,
    points: Floats,
    scales: Floats,
    centre: Floats | None,
    factor: Floats | None,
) -> Floats: ...
