"""Principal component analysis."""

from statkern.decomposition.pca import PCA

__all__ = ["PCA"]
