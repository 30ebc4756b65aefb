from statkern._kernels.input.loader import View

def first_outside(
    view: View, lowest: float, highest: float, allow_missing: bool = False, whole: bool = False
) -> tuple[int, int] | None: ...
