"""Gaussian kernel density estimation."""

import math
from typing import Any, NamedTuple, Self

import numpy as np

from statkern._kernels.density.binning import extent
from statkern.accumulator import state_array
from statkern.density.bandwidth import RULES, kernel_by_rule
from statkern.density.estimate import Estimate
from statkern.density.gridded import grid_density, grid_points
from statkern.errors import NotFittedError, shared
from statkern.input import (
    Array,
    Floats,
    as_array,
    as_floats,
    as_rng,
    as_weights,
    check_choice,
    check_finite,
    check_integer,
    check_real,
    column_names,
    match_columns,
    view_of,
)
from statkern.input.blocks import own_copy
from statkern.input.tables import column_order, is_instance
from statkern.moments.reads import WeightKind, check_weight_kind

_MOST_GRID_POINTS = 1 << 24


class Grid(NamedTuple):
    """`points` is an array, or in several dimensions a tuple with an array for each axis of `density`."""

    points: Any
    density: Floats


class _Fit(NamedTuple):
    estimate: Estimate
    flat: bool  # x was 1-D
    names: list[str] | None


def _as_bandwidth(value: object) -> str | float | list[float]:
    if isinstance(value, str):
        return check_choice(value, "bandwidth", RULES)
    widths = as_floats(value, "bandwidth")
    if isinstance(value, bool) or widths.ndim > 1 or not (np.isfinite(widths) & (widths > 0)).all():
        raise ValueError(
            f"bandwidth must be a rule, a number above 0 or one for each column, not {value!r:.60}"
        )
    return widths.tolist()  # type: ignore[no-any-return]


def _as_bounds(value: object) -> Floats:
    """One pair, or a pair for each column, with infinities for open ends."""
    if value is None:
        return np.array([-np.inf, np.inf])
    ends = as_floats(value, "bounds")
    if ends.ndim in (1, 2) and ends.shape[-1] == 2:
        ends = np.where(np.isnan(ends), [-np.inf, np.inf], ends)
        if (ends[..., 0] < ends[..., 1]).all():
            return ends
    raise ValueError(
        f"bounds must be (low, high) with low < high, or a pair for each column, not {value!r:.60}"
    )


def _for_each_column(array: Floats, shape: tuple[int, ...], name: str) -> Floats:
    if array.ndim == len(shape) and len(array) != shape[0]:
        raise ValueError(f"{name} is for {len(array)} columns, but x has {shape[0]}")
    return np.full(shape, array)


def _own_copy(x: Array, weights: object, table: object = None) -> tuple[Array, Floats | None, Floats]:
    """The rows that have weight, as a matrix of the same dtype; their weights; and each column's extent."""
    if x.ndim not in (1, 2) or x.size == 0:
        raise ValueError(
            f"x must be 1-D, or 2-D with a row for each observation, and not empty: got {x.shape}"
        )
    counts = None if weights is None else np.array(as_weights(weights, "weights", len(x)), np.float64)
    all_kept = counts is None or extent(view_of(counts))[0] > 0
    if counts is not None and not all_kept:
        check_finite(np.where((counts > 0).reshape(-1, *(1,) * (x.ndim - 1)), as_floats(x, "x"), 0), "x")
    elif type(x) is not np.ndarray:
        check_finite(x, "x", table)
    if counts is None or all_kept:
        data = own_copy(x, "F")
    elif counts.any():
        data, counts = np.asfortranarray(np.asarray(x)[counts > 0]), counts[counts > 0]
    else:
        raise ValueError("weights must have a value above 0")
    data = data.reshape(len(data), -1)
    view = view_of(data)
    found = np.array([extent(view, column) for column in range(view.columns)])
    if found[:, 2].any() or not np.isfinite(found).all():
        check_finite(x, "x", table)
    return data, counts, found[:, :2]


def _check_rounding(x: Array, extents: Floats, widths: Floats | None) -> None:
    """Refuse integers whose rounding would show beside the bandwidth, or else beside the range."""
    if (type(x) is np.ndarray and x.dtype.kind == "f") or not view_of(x).wide_integers:
        return
    for column, (low, high) in enumerate(extents.tolist()):
        width, size = high - low if widths is None else widths[column], max(-low, high)
        if size >= 2.0**53 and math.ulp(size) > 1e-6 * width:
            where = f" in column {column}" * (len(extents) > 1)
            raise ValueError(
                f"x has integers near {size:.3g}{where}, which float64 rounds to multiples of "
                f"{math.ulp(size):g}, too coarse for their spread or the bandwidth: subtract an offset first"
            )


class KDE:
    """A smooth density estimate: the mean of Gaussian kernels, one on each observation.

    Parameters
    ----------
    bandwidth : {"scott", "silverman", "isj"}, float or array_like
        The kernel's standard deviation in the data's units, or one for each column, or a rule that finds it.
        "scott" and "silverman" are SciPy's, and give the kernel the data's correlation unless there are
        bounds. "isj", for one dimension, suits data with several peaks.
    bounds : (low, high), or one for each column, optional
        Where the density ends; None is an open end. Kernels are reflected at the bounds.

    Attributes
    ----------
    bandwidth_ : float or ndarray
        The kernel's standard deviation; one for each column if `x` was 2-D.
    covariance_ : ndarray
        The kernel's covariance matrix.

    Examples
    --------
    >>> stk.KDE(bandwidth=1).fit([0, 4]).pdf([0, 2]).round(3)
    array([0.2  , 0.054])
    """

    def __init__(self, bandwidth: Any = "scott", bounds: Any = None) -> None:
        _as_bandwidth(bandwidth)
        _as_bounds(bounds)
        self.bandwidth, self.bounds = bandwidth, bounds
        self._fit: _Fit | None = None

    def fit(
        self, x: object, y: None = None, *, weights: object = None, weight_kind: WeightKind = "frequency"
    ) -> Self:
        """Keep a copy of the observations, choose the bandwidth, and return this estimate.

        Parameters
        ----------
        x : array_like
            Finite values: 1-D, or 2-D with a row for each observation.
        y : None
            Only holds the place in which a scikit-learn pipeline passes its target.
        weights : array_like, optional
            One for each observation.
        weight_kind : {"frequency", "reliability"}
            What a bandwidth rule takes the weights for: counts, or relative importances as SciPy does.
        """
        if y is not None:
            raise TypeError("KDE.fit takes no y: if those are weights, pass them as weights=")
        check_weight_kind(weight_kind)
        bandwidth, values = _as_bandwidth(self.bandwidth), as_array(x, "x")
        data, counts, extents = _own_copy(values, weights, x)
        bounds = _bounds_around(extents, _as_bounds(self.bounds))
        if isinstance(bandwidth, str):
            _check_rounding(values, extents, None)
            unbounded = not np.isfinite(bounds).any()
            widths, correlation = kernel_by_rule(bandwidth, data, counts, weight_kind, extents, unbounded)
        else:
            widths, correlation = _for_each_column(np.array(bandwidth), (len(bounds),), "bandwidth"), None
        _check_rounding(values, extents, widths)
        estimate = Estimate(data, counts, widths, correlation, bounds, extents)
        self._fit = _Fit(estimate, values.ndim == 1, column_names(x) if values.ndim == 2 else None)
        return self

    def _fitted(self) -> _Fit:
        if (fit := self._fit) is None:
            raise shared(NotFittedError)("this KDE is not fitted yet: call fit first")
        return fit

    @property
    def bandwidth_(self) -> Any:
        estimate, flat, _ = self._fitted()
        return float(estimate.widths[0]) if flat else estimate.widths.copy()

    @property
    def covariance_(self) -> Floats:
        estimate = self._fitted().estimate
        correlation = np.eye(estimate.columns) if estimate.correlation is None else estimate.correlation
        return correlation * estimate.widths * estimate.widths[:, None]

    def logpdf(self, x: object) -> Any:
        """The logarithm of `pdf`, which stays accurate where that underflows."""
        estimate, flat, names = self._fitted()
        points = as_array(match_columns(x, "x", names), "x")
        if names and is_instance(x, "pandas", "Series") and not set(names).isdisjoint(index := x.index):  # type: ignore[attr-defined]
            points = np.asarray(points)[column_order(list(index), names, "x")]
        if flat or (estimate.columns == 1 and points.ndim < 2):
            shape = points.shape
        elif points.shape[-1:] == (estimate.columns,):
            shape = points.shape[:-1]
        else:
            raise ValueError(
                f"x must have {estimate.columns} columns, as in fit, but has shape {points.shape}"
            )
        _check_rounding(points, estimate.extents, estimate.widths)
        return estimate.log_density(points.reshape(-1, estimate.columns)).reshape(shape)[()]

    def pdf(self, x: object) -> Any:
        """The density at each point, summed over every observation.

        After a fit on 1-D data, `x` may have any shape. Otherwise its last axis holds the coordinates.
        The density is 0 outside the bounds, and NaN at a missing point.
        """
        return np.exp(self.logpdf(x))

    def grid(self, n: Any = None, *, tolerance: float | None = None) -> Grid:
        """The density on evenly spaced points, in a time that grows with the data plus the grid.

        The points run from bound to bound, or to 4 bandwidths past the data at an open end.

        Parameters
        ----------
        n : int or sequence of int, optional
            Points along each axis. The default is 1,024 in one dimension, 128 in two and 32 in more.
        tolerance : float, optional
            The largest error, as a share of the height of one kernel (with its reflections), up to 0.03.
            The default is 1e-4 in one dimension and 1e-2 in more.

        Returns
        -------
        points : ndarray, or in several dimensions a tuple with one for each axis
        density : ndarray
            With an axis for each dimension.
        """
        estimate = self._fitted().estimate
        columns = estimate.columns
        if n is None:
            n = {1: 1024, 2: 128}.get(columns, 32)
        counts = [check_integer(count, "n", 2) for count in (n if np.ndim(n) else [n] * columns)]
        if len(counts) != columns:
            raise ValueError(f"n must be one number, or one for each of {columns} columns, not {n!r:.60}")
        if math.prod(counts) > _MOST_GRID_POINTS // columns:
            raise ValueError(f"n={n!r:.60} asks for over {_MOST_GRID_POINTS // columns:,} points: use pdf")
        if tolerance is None:
            tolerance = 1e-4 if columns == 1 else 1e-2
        points = grid_points(estimate, counts)
        density = grid_density(estimate, points, check_real(tolerance, "tolerance", 0, 0.03))
        return Grid(points[0] if columns == 1 else tuple(points), density)

    def sample(self, size: int | tuple[int, ...] | None = None, rng: object = None) -> Any:
        """Random draws from the estimate.

        Parameters
        ----------
        size : int, tuple of int or None
            None draws once.
        rng : int, Generator or None
            A seed or a generator.

        Returns
        -------
        float or ndarray
            Of shape `size`; with one more axis, for the coordinates, if `x` was 2-D.
        """
        estimate, flat, _ = self._fitted()
        extents = () if size is None else size if isinstance(size, tuple | list) else (size,)
        shape = [check_integer(count, "size", 0) for count in extents]
        draws = estimate.sample(math.prod(shape), as_rng(rng, "rng"))
        return draws.reshape(shape if flat else [*shape, estimate.columns])[()]

    def __repr__(self) -> str:
        return f"KDE(bandwidth={self.bandwidth!r}, bounds={self.bounds!r})"

    def __getstate__(self) -> dict[str, Any]:
        bounds = None if self.bounds is None else _as_bounds(self.bounds)
        state: dict[str, Any] = {"bandwidth": _as_bandwidth(self.bandwidth), "bounds": bounds}
        if (fit := self._fit) is not None:
            estimate = fit.estimate
            state |= {
                "data": estimate.data[:, 0] if fit.flat else estimate.data,
                "weights": estimate.weights,
                "column_names": fit.names,
                "kernel_std": estimate.widths,
                "kernel_correlation": estimate.correlation,
                "fitted_bounds": estimate.bounds,
            }
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        KDE.__init__(self, state.get("bandwidth"), state.get("bounds"))
        if "data" not in state:
            return
        values = as_array(state["data"], "the state's 'data'")
        data, weights, extents = _own_copy(values, state.get("weights"))
        columns, correlation, names = len(extents), None, state.get("column_names")
        bounds = _bounds_around(extents, _as_bounds(state_array(state, "fitted_bounds", float, (columns, 2))))
        if state.get("kernel_correlation") is not None:
            correlation = state_array(state, "kernel_correlation", float, (columns, columns))
        if names is not None and not (isinstance(names, list) and len(names) == columns):
            raise ValueError(f"the state's 'column_names' must be a list of {columns} names")
        widths = state_array(state, "kernel_std", float, (columns,))
        self._fit = _Fit(
            Estimate(data, weights, widths, correlation, bounds, extents), values.ndim == 1, names
        )


def _bounds_around(extents: Floats, bounds: Floats) -> Floats:
    """The bounds of each column, once the data is known to lie within them."""
    bounds = _for_each_column(bounds, extents.shape, "bounds")
    for column, ((low, high), ends) in enumerate(zip(bounds.tolist(), extents.tolist(), strict=True)):
        for value in ends:
            if not low <= value <= high:
                where = f" in column {column}" * (len(bounds) > 1)
                raise ValueError(f"x has {value}{where}, which is outside the bounds ({low}, {high})")
    return bounds
