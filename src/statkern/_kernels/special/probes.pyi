import numpy as np

log: np.ufunc
log1p: np.ufunc
exp: np.ufunc
expm1: np.ufunc
stirling_remainder: np.ufunc
deviance: np.ufunc
poisson_log_mass: np.ufunc
beta_log_density: np.ufunc
binomial_log_mass: np.ufunc
