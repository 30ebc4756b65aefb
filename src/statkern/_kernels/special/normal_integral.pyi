import numpy as np

log_ndtr: np.ufunc
ndtr: np.ufunc
ndtri: np.ufunc
