"""Exact nearest neighbours."""

from statkern.neighbors.functions import DistanceContrast, Neighbors, distance_contrast, knn
from statkern.neighbors.models import NearestNeighbors
from statkern.neighbors.predictors import KNeighborsClassifier, KNeighborsRegressor

__all__ = [
    "DistanceContrast",
    "KNeighborsClassifier",
    "KNeighborsRegressor",
    "NearestNeighbors",
    "Neighbors",
    "distance_contrast",
    "knn",
]
