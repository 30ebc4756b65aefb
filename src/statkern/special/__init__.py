"""Special functions as vectorised, threaded NumPy ufuncs, with SciPy's names and argument order."""

from statkern._kernels.special.gamma_family import betaln, digamma, gammaln, log_binom
from statkern._kernels.special.incomplete import (
    betainc,
    betainc_xy,
    betaincc,
    betainccinv,
    betaincinv,
    gammainc,
    gammaincc,
    gammainccinv,
    gammaincinv,
    log_betainc,
    log_betainc_xy,
    log_betaincc,
    log_gammainc,
    log_gammaincc,
)
from statkern._kernels.special.normal_integral import log_ndtr, ndtr, ndtri

__all__ = [
    "betainc",
    "betainc_xy",
    "betaincc",
    "betainccinv",
    "betaincinv",
    "betaln",
    "digamma",
    "gammainc",
    "gammaincc",
    "gammainccinv",
    "gammaincinv",
    "gammaln",
    "log_betainc",
    "log_betainc_xy",
    "log_betaincc",
    "log_binom",
    "log_gammainc",
    "log_gammaincc",
    "log_ndtr",
    "ndtr",
    "ndtri",
]
