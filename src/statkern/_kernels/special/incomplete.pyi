import numpy as np

betainc: np.ufunc
betainc_xy: np.ufunc
betaincc: np.ufunc
betainccinv: np.ufunc
betaincinv: np.ufunc
gammainc: np.ufunc
gammaincc: np.ufunc
gammainccinv: np.ufunc
gammaincinv: np.ufunc
log_betainc: np.ufunc
log_betainc_xy: np.ufunc
log_betaincc: np.ufunc
log_gammainc: np.ufunc
log_gammaincc: np.ufunc
