"""Histograms and kernel density estimates."""

from statkern.density.histograms import Histogram, histogram
from statkern.density.kde import KDE

__all__ = ["KDE", "Histogram", "histogram"]
