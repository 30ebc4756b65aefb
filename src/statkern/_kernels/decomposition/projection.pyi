from statkern.input import Array, Floats, View

def project(rows: View, centre: Floats, factors: View, offset: Floats, out: Array) -> bool: ...
def project_one(row: object, centre: object, components: object, scales: object) -> Array | None: ...
def squared_distances(
    rows: View,
    centre: Floats,
    components: Floats,
    coordinates: Floats,
    inverse_deviations: Floats,
    out: Floats,
) -> None: ...
