"""Pictures of fitted models."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from statkern.cluster import KMeans
from statkern.decomposition import PCA
from statkern.input import Floats, as_floats, check_integer, column_names
from statkern.mixture import GaussianMixture, SoftKMeans
from statkern.plot.canvas import PLAIN, add_legend, axes_or_new, check_kind, texts

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MOST_POINTS = 20_000
_MOST_NUMBERED = 50


def _pair(columns: Sequence[int | str], names: list[str] | None, count: int) -> list[int]:
    if isinstance(columns, str) or len(columns) != 2:
        raise ValueError(f"columns must name two columns, not {columns!r:.60}")
    for column in columns:
        if isinstance(column, str) and column not in (names or ()):
            raise ValueError(f"columns names {column!r}, which X lacks")
    return [
        (names or []).index(column)
        if isinstance(column, str)
        else check_integer(column, "columns", 0, count - 1)
        for column in columns
    ]


def _plane_covariances(model: GaussianMixture, pair: list[int]) -> Floats:
    covariances = model.covariances_
    match model.covariance_type_:
        case "full" | "tied":
            planes = covariances[..., pair, :][..., pair]
        case "diag":
            planes = covariances[:, pair, None] * np.eye(2)
        case _:
            planes = covariances[:, None, None] * np.eye(2)
    return np.broadcast_to(planes, (len(model.means_), 2, 2))


def _ellipse(mean: Floats, covariance: Floats, deviations: float) -> Any:
    angles = np.linspace(0, 2 * np.pi, 101)
    # cos(a) and cos(a + t) have the correlation cos(t), whatever the columns' scales.
    scales = np.sqrt(covariance.diagonal())
    turn = np.arccos(np.clip(covariance[0, 1] / scales[0] / scales[1], -1, 1))
    return mean[:, None] + deviations * scales[:, None] * np.cos([angles, angles + turn])


def clusters(
    model: KMeans | SoftKMeans | GaussianMixture,
    X: object,
    *,
    columns: Sequence[int | str] = (0, 1),
    ax: "Axes | None" = None,
) -> "Axes":
    """Draw rows in the colours of their clusters, with the centres and, up to 50, their numbers.

    A mixture's components get ellipses at one and two standard deviations.

    Parameters
    ----------
    model : a fitted KMeans, SoftKMeans or GaussianMixture
    X : array or table of shape (rows, columns)
        Of more than 20,000 rows, that many are drawn, evenly spaced.
    columns : two positions or names
        Those on the horizontal and the vertical axis.
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
        `ax`, or a new one.
    """
    check_kind(model, "model", (KMeans, SoftKMeans, GaussianMixture))
    rows, names = model._rows(X), column_names(X) or model._names()
    if rows.shape[1] < 2:
        raise ValueError("X must have two columns to be drawn, but has 1")
    pair = _pair(columns, names, rows.shape[1])
    shown = as_floats(rows[:: len(rows) // (_MOST_POINTS + 1) + 1], "X")
    centres = (model.means_ if isinstance(model, GaussianMixture) else model.cluster_centers_)[:, pair]
    ax = axes_or_new(ax)
    colours = "tab10" if len(centres) <= 10 else "tab20" if len(centres) <= 20 else "turbo"
    highest = max(len(centres), 10 if colours == "tab10" else 20) - 0.5
    style: dict[str, Any] = {"cmap": colours, "vmin": -0.5, "vmax": highest, "alpha": 0.6, "linewidths": 0}
    size = min(20, max(3, 20_000 / max(len(shown), 1)))
    ax.scatter(shown[:, pair[0]], shown[:, pair[1]], size, model.predict(shown), **style)
    ax.plot(*centres.T, "X", color="black", markeredgecolor="white", markersize=9)
    for number, centre in enumerate(centres if len(centres) <= _MOST_NUMBERED else ()):
        ax.annotate(str(number), centre, (5, 5), textcoords="offset points", fontweight="bold")
    if isinstance(model, GaussianMixture):
        for centre, covariance in zip(centres, _plane_covariances(model, pair), strict=True):
            for deviations, line in [(1, "-"), (2, "--")]:
                ax.plot(*_ellipse(centre, covariance, deviations), line, color="black", linewidth=0.9)
    across, up = texts(names[column] if names else f"column {column}" for column in pair)
    ax.set_xlabel(across, **PLAIN)
    ax.set_ylabel(up, **PLAIN)
    return ax


def explained_variance(model: PCA, *, ax: "Axes | None" = None) -> "Axes":
    """Draw each principal component's share of the variance, and the running total.

    Parameters
    ----------
    model : a fitted PCA
    ax : matplotlib Axes, optional

    Returns
    -------
    matplotlib Axes
        `ax`, or a new one.
    """
    check_kind(model, "model", (PCA,))
    model._check_fitted()
    shares, ax = model.explained_variance_ratio_, axes_or_new(ax)
    numbers = np.arange(1, len(shares) + 1)
    bars = ax.stairs(shares, np.r_[0.5, numbers + 0.5], fill=True, alpha=0.6)
    (total,) = ax.plot(numbers, shares.cumsum(), marker="o" if len(shares) <= 40 else "", color="C1")
    ax.set(xlabel="component", ylabel="share of the variance", ylim=(0, 1.03))
    ax.locator_params("x", integer=True)
    add_legend(ax, [bars, total], ["each", "running total"])
    return ax
