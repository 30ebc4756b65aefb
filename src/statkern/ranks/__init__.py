"""Ranks with ties."""

from statkern.ranks.ranking import rank

__all__ = ["rank"]
