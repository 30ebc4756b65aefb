"""Pictures of one column, and of how columns go together."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from statkern import density, moments
from statkern.input import Array, Floats, as_floats, as_matrix, as_weights, column_names
from statkern.input.tables import is_instance
from statkern.plot.canvas import PLAIN, add_legend, axes_or_new, texts
from statkern.profile import Profile

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_BARS = 200
_MOST_WRITTEN = 12
_MOST_NAMED = 50


def _present(x: object, weights: object) -> tuple[Floats, Array | None]:
    values = as_floats(x, "x")
    if values.ndim != 1:
        raise ValueError(f"x must be one column, but has shape {values.shape}")
    kept = ~np.isnan(values)
    counts = None if weights is None else as_weights(weights, "weights", len(kept))
    if counts is not None:
        kept &= np.asarray(counts) > 0
    if not kept.any():
        raise ValueError("x has no values to draw")
    return values[kept], None if counts is None else counts[kept]


def _default_bins(values: Floats, span: tuple[float, float] | None) -> int | Floats:
    count = min(int(2 * len(values) ** (1 / 3)), _MOST_BARS)
    if span is not None or abs(values).max() > 2**50 or (values != values.round()).any():
        return count
    # Bars that hold unequal numbers of whole numbers would make a comb of flat data.
    width = np.ceil((np.ptp(values) + 1) / count)
    return np.arange(values.min() - 0.5, values.max() + width, width)


def histogram(
    x: object,
    bins: Any = None,
    range: tuple[float, float] | None = None,
    *,
    weights: object = None,
    kde: bool | density.KDE = True,
    label: object = None,
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw a histogram as a density, with a kernel density estimate over it. Missing values are left out.

    Parameters
    ----------
    x : a column of numbers, or a `Histogram`
    bins, range, weights
        As in `statkern.histogram`. By default there are twice the cube root of the count, at most 200.
        Whole numbers get bars of a whole width.
    kde : bool or KDE
        True fits `KDE()` to the column, unless that is constant. A fitted `KDE` is drawn as it is.
    label : optional
        Its name in the legend, for several histograms on one Axes.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
        `ax`, or a new one.
    """
    if isinstance(x, density.Histogram):
        if not x.counts.any():
            raise ValueError("x has no values to draw in its bins")
        heights, edges, share = x.density(), x.edges, x.counts.sum() / (x.weight_sum - x.missing or 1)
    else:
        values, weights = _present(x, weights)
        bins = _default_bins(values, range) if bins is None else bins
        counts, edges = density.histogram(values, bins, range, weights)
        share = counts.sum() / (len(values) if weights is None else np.sum(weights, dtype=float))
        heights = counts / (counts.sum() or 1) / np.diff(edges)
        if kde is True and moments.std(values, weights=weights) > 0:
            kde = density.KDE().fit(values, weights=weights)
    ax = axes_or_new(ax)
    # Values outside the bins count too, so that the bars have the estimate's scale.
    bars = ax.stairs(heights * share, edges, fill=True, alpha=0.4)
    if isinstance(kde, density.KDE):
        points = np.linspace(edges[0], edges[-1], 512)
        (line,) = ax.plot(points, kde.pdf(points), color=bars.get_facecolor(), alpha=1)
        if label is None:
            add_legend(ax, [bars, line], ["histogram", f"KDE, bandwidth {kde.bandwidth_:.3g}"])
    if label is not None:
        add_legend(ax, [bars], [label])
    ax.set_ylabel("density")
    if isinstance(name := getattr(x, "name", None), str):
        ax.set_xlabel(texts([name])[0], **PLAIN)
    return ax


def _correlations(data: Any, method: Any) -> tuple[Floats, Sequence[object] | None]:
    if isinstance(data, Profile | moments.Covariance) and method != "pearson":
        raise ValueError(f"method must be 'pearson' for a {type(data).__name__}, which keeps no ranks")
    if isinstance(data, Profile):
        titles, *columns = data.corr().values()
        return np.array(columns).reshape(len(titles), len(titles)), titles
    if isinstance(data, moments.Covariance):
        return np.atleast_2d(data.corr()), data.names
    rows = as_matrix(data, "data")
    names = list(map(str, data.columns)) if is_instance(data, "pandas", "DataFrame") else column_names(data)
    return np.atleast_2d(moments.corr(rows, method=method, nan_policy="omit")), names


def correlation(
    data: object, *, labels: Sequence[object] | None = None, method: str = "pearson", ax: "Axes | None" = None
) -> "Axes":
    """Draw a correlation matrix in colour. Each pair of columns uses the rows that have both.

    Parameters
    ----------
    data : a table or matrix of observations, a `Covariance` or a `Profile`
    labels : sequence, optional
        The columns' names. By default, the table's.
    method : "pearson" or "spearman"
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
        `ax`, or a new one.
    """
    matrix, names = _correlations(data, method)
    size = len(matrix)
    names = labels if labels is not None else names if names is not None else list(map(str, np.arange(size)))
    if size == 0 or len(names) != size:
        raise ValueError(f"data has {size} numeric columns, and labels names {len(names)}")
    ax = axes_or_new(ax)
    ax.set_facecolor("0.75")
    ax.figure.colorbar(ax.imshow(matrix, "RdBu_r", vmin=-1, vmax=1), ax=ax, label="correlation")
    if size <= _MOST_NAMED:
        font: dict[str, Any] = PLAIN | {"fontsize": min(10, 250 / size)}
        ax.set_xticks(np.arange(size), texts(names), rotation=45, ha="right", rotation_mode="anchor", **font)
        ax.set_yticks(np.arange(size), texts(names), **font)
    for (row, column), value in np.ndenumerate(matrix) if size <= _MOST_WRITTEN else ():
        style = {"color": "white" if abs(value) > 0.6 else "black", "fontsize": min(10, 80 / size)}
        ax.text(column, row, f"{value:z.2f}", style, ha="center", va="center")
    return ax
