"""Special functions as vectorised, threaded NumPy ufuncs, with SciPy's names and argument order."""

from statkern._kernels.special.gamma_family import betaln, digamma, gammaln, log_binom

__all__ = ["betaln", "digamma", "gammaln", "log_binom"]
