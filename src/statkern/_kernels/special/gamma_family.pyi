import numpy as np

gammaln: np.ufunc
digamma: np.ufunc
betaln: np.ufunc
log_binom: np.ufunc
