"""What every model shares: scikit-learn's conventions, without scikit-learn, and the sources of a fit."""
