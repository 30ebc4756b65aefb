"""Pictures of distributions and of compared rates."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from statkern.bayes import BetaMixture, RateComparison
from statkern.distributions import Beta, Discrete
from statkern.distributions.base import HasMass
from statkern.distributions.univariate import Univariate
from statkern.input import Floats, check_integer
from statkern.plot.canvas import PLAIN, add_legend, axes_or_new, texts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_CURVES = 50
_POINTS = 400
_MOST_MARKED = 60
_TAIL = 1e-4
# A curve that stays under this share of the highest reads as a flat line.
_FLAT = 0.05


def _singles(distributions: Sequence[Any]) -> list[Any]:
    for given in distributions:
        if not isinstance(given, Univariate):
            raise TypeError(f"a distribution of one number or label can be drawn, not {given!r:.60}")
    if (count := sum(int(np.prod(given.shape)) for given in distributions)) > _MOST_CURVES:
        raise ValueError(f"at most {_MOST_CURVES} distributions can be drawn together, not {count}")
    return [given[index] if index else given for given in distributions for index in np.ndindex(given.shape)]


def _name(single: Any, number: int) -> str:
    parameters = single._parameters()
    if any(map(np.ndim, parameters.values())):
        return f"{type(single).__name__} {number}"
    # Gamma's second number means nothing without its name.
    shown = (f"{name}=" * (name in ("rate", "scale")) + f"{value:.6g}" for name, value in parameters.items())
    return f"{type(single).__name__}({', '.join(shown)})"


def _bulk(single: Any) -> Floats:
    x = np.linspace(single.ppf(_TAIL), single.isf(_TAIL), _POINTS)
    if not isinstance(single, BetaMixture):
        return x
    # A narrow component would fall between the points.
    more = _bulk(Beta(single.a, single.b))
    return np.union1d(x, more[(x[0] < more) & (more < x[-1])])


def _height(single: Any, x: Floats) -> float:
    """The peak of a density. A pole would flatten all else, so it is cut."""
    heights = np.nan_to_num(single.pdf(x), posinf=0)
    typical = np.max(single.pdf(single.ppf(np.linspace(0.2, 0.8, 13))))
    falls_from_ends = np.minimum.accumulate(heights) == heights
    falls_from_ends |= (np.minimum.accumulate(heights[::-1]) == heights[::-1])[::-1]
    return float(np.where(falls_from_ends, np.minimum(heights, 3 * typical), heights).max())


def _draw_tables(ax: "Axes", tables: list[Discrete]) -> list[Any]:
    values = list(dict.fromkeys(value for table in tables for value in table.values.tolist()))
    places, width = {value: place for place, value in enumerate(values)}, 0.8 / len(tables)
    bars = [
        ax.bar(
            [places[value] + (number + 0.5) * width - 0.4 for value in table.values.tolist()],
            table.probabilities,
            width,
        )
        for number, table in enumerate(tables)
    ]
    ax.set_xticks(range(len(values)), texts(values), rotation=45 * (len(values) > 8), **PLAIN)
    return bars


def _draw_masses(ax: "Axes", single: Any) -> Any:
    x = np.unique(single.values if isinstance(single, Discrete) else np.round(_bulk(single)))
    style: dict[str, Any] = (
        {"marker": "o", "markersize": 4, "linestyle": ":"} if len(x) <= _MOST_MARKED else {}
    )
    return ax.plot(x, single.pmf(x), **style)[0]


def _draw_densities(ax: "Axes", singles: list[Any]) -> list[Any]:
    was_empty = not ax.has_data()
    # Each has points of its own, so that a sharp posterior stays smooth beside a wide prior.
    own = [_bulk(single) for single in singles]
    x = np.unique(np.concatenate(own))
    lines = [ax.plot(x, single.pdf(x))[0] for single in singles]
    heights = list(map(_height, singles, own))
    if was_empty and 0 < (top := 1.05 * max(heights)) < np.inf:
        ax.set_ylim(top=min(top, ax.get_ylim()[1]))
        seen = np.concatenate(
            [points for points, height in zip(own, heights, strict=True) if height > _FLAT * top]
        )
        if 0 < (span := np.ptp(seen)) < np.ptp(x) / 4:
            ax.set_xlim(max(seen.min() - span / 2, x[0]), min(seen.max() + span / 2, x[-1]))
    return lines


def distribution(
    first: Univariate, *more: Univariate, labels: Sequence[object] | None = None, ax: "Axes | None" = None
) -> "Axes":
    """Draw the density or the masses of a distribution, or of a prior beside its posteriors.

    Beside far narrower densities, a wide one is shown only around them.

    Parameters
    ----------
    first, *more : distributions of a number, or `Discrete`
        An array of distributions gives a curve for each, up to 50 in all.
    labels : sequence, optional
        One for each curve, in the legend. By default, its name and parameters.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
        `ax`, or a new one.
    """
    singles = _singles([first, *more])
    names = [_name(single, n) for n, single in enumerate(singles, 1)] if labels is None else list(labels)
    if len(names) != len(singles):
        raise ValueError(f"labels must have one entry for each of {len(singles)} curves, not {len(names)}")
    if len({isinstance(single, HasMass) for single in singles}) != 1:
        raise ValueError("the distributions must all have densities or all have masses, to share an axis")
    tables = [single for single in singles if isinstance(single, Discrete)]
    has_labels = any(table.values.dtype.kind not in "iuf" for table in tables)
    if has_labels and len(tables) < len(singles):
        raise ValueError("a Discrete of labels can share an axis only with another Discrete")
    ax = axes_or_new(ax)
    if has_labels:
        handles = _draw_tables(ax, singles)
    elif isinstance(first, HasMass):
        handles = [_draw_masses(ax, single) for single in singles]
    else:
        handles = _draw_densities(ax, singles)
    ax.set_ylim(bottom=0)
    ax.set_ylabel("probability" if isinstance(first, HasMass) else "density")
    add_legend(ax, handles, names)
    return ax


def rates(comparison: RateComparison, *, top: int = 30, ax: "Axes | None" = None) -> "Axes":
    """Draw each arm's estimated rate with its interval, its raw rate, and its chance of being best.

    Parameters
    ----------
    comparison : the result of `compare_rates`
    top : int
        How many arms to show, from the highest estimate down.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
        `ax`, or a new one.
    """
    if not isinstance(comparison, RateComparison):
        raise TypeError(f"comparison must be a result of compare_rates, not a {type(comparison).__name__}")
    arms, ax = comparison.ranked(top=check_integer(top, "top", 1)), axes_or_new(ax)
    places = np.arange(len(arms["label"]))
    spans = ax.hlines(places, arms["low"], arms["high"], linewidth=2.5, alpha=0.5)
    (estimates,) = ax.plot(arms["estimate"], places, "o", color="C0")
    (raw,) = ax.plot(arms["rate"], places, "x", color="C1")
    ax.set_yticks(places, texts(arms["label"]), **PLAIN)
    ax.set(xlabel="rate", ylim=(len(places) - 0.5, -0.5))
    chances = ax.secondary_yaxis("right", ylabel="P(best)")
    chances.set_ticks(places, [f"{chance:.3f}" for chance in arms["prob_best"]])
    add_legend(ax, [(spans, estimates), raw], [f"estimate, {100 * comparison.level:g}% interval", "raw rate"])
    return ax
