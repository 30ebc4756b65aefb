"""What every model shares: scikit-learn's conventions, without scikit-learn, and the sources of a fit."""

from statkern.estimator.errors import ConvergenceWarning, NotFittedError

__all__ = ["ConvergenceWarning", "NotFittedError"]
