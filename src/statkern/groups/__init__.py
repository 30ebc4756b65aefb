"""Moments within groups."""

from statkern.groups.accumulator import GroupedMoments

__all__ = ["GroupedMoments"]
