from statkern._kernels.input.loader import View

class Geometry:
    def __init__(self, rows: View, metric: str) -> None: ...
