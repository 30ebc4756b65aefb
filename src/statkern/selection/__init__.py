"""Choosing columns by what they say about a target."""

from statkern.selection.scores import mutual_information_scores
from statkern.selection.selector import SelectByInformation

__all__ = ["SelectByInformation", "mutual_information_scores"]
