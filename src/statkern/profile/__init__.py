"""One pass over a table."""

from statkern.profile.accumulator import Profile

__all__ = ["Profile"]
