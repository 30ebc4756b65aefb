"""A search for slow corners: each public call meets its peers at each size, dtype, layout and container.

A topic's module registers its calls with `case`. Times are the best of a few calls, and results are not
compared, which is left to the tests and the races.
"""

from collections.abc import Callable
from typing import NamedTuple

CASES = []
EXEMPT = set()


class Case(NamedTuple):
    topic: str
    name: str
    build: Callable
    takes: frozenset
    covers: tuple
    largest: float


def case(name, *, takes="", covers="", largest=1e8):
    """Registers `build(data) -> (ours, {name: peer})`, for an `Inputs` and functions of no arguments.

    A peer that is false is left out, so that `data.container == "polars" and (lambda: ...)` serves one form.
    The name is a public one, with any variant after a comma: "mean", "KMeans.fit, k 8" or "special.ndtr".
    `takes` has "weights" or "missing" if the call accepts them. `covers` has the other public names that it
    times. `largest` is the most values to give it. A case that ignores `data`'s size sets it to 100.
    """

    def register(build):
        topic = getattr(build, "func", build).__module__.rpartition(".")[2]
        names = (name.partition(",")[0], *covers.split())
        CASES.append(Case(topic, name, build, frozenset(takes.split()), names, largest))
        return build

    return register


def exempt(names):
    """Public calls with nothing to time: they only hand over what is held, or sample through NumPy."""
    EXEMPT.update(names.split())
