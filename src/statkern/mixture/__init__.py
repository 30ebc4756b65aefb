"""Models that share each row among components, fitted by EM."""

from statkern.mixture.gaussian import GaussianMixture
from statkern.mixture.soft_kmeans import SoftKMeans

__all__ = ["GaussianMixture", "SoftKMeans"]
