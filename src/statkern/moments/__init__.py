"""Means, variances, shapes and covariances: of arrays at once, and of streams a batch at a time."""

from statkern.moments.accumulators import Covariance, Moments
from statkern.moments.pairs import corr, cov
from statkern.moments.reductions import kurtosis, mean, sem, skew, std, var

__all__ = ["Covariance", "Moments", "corr", "cov", "kurtosis", "mean", "sem", "skew", "std", "var"]
