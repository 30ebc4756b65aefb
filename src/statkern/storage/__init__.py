"""Saving and loading, in one versioned format with no pickle inside."""

from statkern.storage.files import load, save

__all__ = ["load", "save"]
