"""Data that is read a part at a time: batches from a reader, or the chunks of a Dask collection."""

from statkern.parts.batches import Batches
from statkern.parts.progress import Progress

__all__ = ["Batches", "Progress"]
