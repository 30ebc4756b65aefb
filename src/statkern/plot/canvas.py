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
    """Adds to the entries that the Axes already has."""
    names = texts(labels)
    if (earlier := ax.get_legend()) is not None:
        handles = [*earlier.legend_handles, *handles]
        names = [*(text.get_text() for text in earlier.get_texts()), *names]
    # The labels go in afterwards, since a legend drops those that start with an underscore.
    legend = ax.legend(handles, ["-"] * len(handles))
    for text, name in zip(legend.get_texts(), names, strict=True):
        text.set(text=name, **PLAIN)


def check_kind(value: object, name: str, kinds: tuple[type, ...]) -> None:
    if not isinstance(value, kinds):
        wanted, package = " or ".join(kind.__name__ for kind in kinds), type(value).__module__.split(".")[0]
        raise TypeError(f"{name} must be statkern's {wanted}, not {package}.{type(value).__name__}")
