"""Pictures, drawn with matplotlib. Each function takes an Axes, or makes one, and returns it."""

from statkern.plot.beliefs import distribution, rates
from statkern.plot.data import correlation, histogram
from statkern.plot.models import clusters, explained_variance

__all__ = ["clusters", "correlation", "distribution", "explained_variance", "histogram", "rates"]
