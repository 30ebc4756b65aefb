import numpy as np

from statkern.input import Floats

prob_greater: np.ufunc
log_ratio_quantile: np.ufunc

def compare_arms(a: Floats, b: Floats, best: Floats, loss: Floats) -> None: ...
