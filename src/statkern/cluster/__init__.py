"""k-means clustering."""

from statkern.cluster.kmeans import KMeans
from statkern.cluster.seeding import kmeans_plusplus

__all__ = ["KMeans", "kmeans_plusplus"]
