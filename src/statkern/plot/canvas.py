"""Axes, and users' text on them."""

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any

from statkern.display import cell_text

if TYPE_CHECKING:
    from matplotlib.axes import Axes

# Otherwise matplotlib typesets what lies between two dollar signs, or hands all of it to LaTeX.
PLAIN: dict[str, Any] = {"parse_math": False, "usetex": False}


def axes_or_new(ax: "Axes | None") -> "Axes":
    if ax is not None:
        return ax
    try:
        from matplotlib import pyplot
    except ImportError:
        raise ImportError("plots need matplotlib: install statkern[plot]") from None
    return pyplot.subplots(layout="constrained")[1]


def texts(labels: Iterable[object]) -> list[str]:
    return [cell_text(label) for label in labels]


def add_legend(ax: "Axes", handles: Sequence[Any], labels: Iterable[object]) -> None:
    # The labels go in afterwards, since a legend drops those that start with an underscore.
    legend = ax.legend(handles, ["-"] * len(handles))
    for text, label in zip(legend.get_texts(), texts(labels), strict=True):
        text.set(text=label, **PLAIN)
