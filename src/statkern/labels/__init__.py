"""Counts of observed labels, and the information in them."""

from statkern.labels.contingency import Contingency
from statkern.labels.counts import Counts
from statkern.labels.functions import conditional_entropy, label_entropy, mutual_information

__all__ = ["Contingency", "Counts", "conditional_entropy", "label_entropy", "mutual_information"]
