"""The forms in which people hold data, and a case's inputs in one of them."""

from functools import cache
from typing import NamedTuple

import numpy as np
import polars as pl
import pyarrow as pa

from benchmarks import datasets
from tests.data import blobs

SHARE_MISSING = 0.05


class Form(NamedTuple):
    dtype: str = "float64"
    layout: str = "C"
    container: str = "numpy"
    extra: str = ""
    source: str = "synthetic"


FORMS = {
    **{dtype: Form(dtype) for dtype in ("float64", "float32", "int64", "uint8")},
    **{layout: Form(layout=layout) for layout in ("Fortran", "strided")},
    **{extra: Form(extra=extra) for extra in ("weights", "missing")},
    **{name: Form(container=name) for name in ("pandas", "polars", "arrow")},
    **{f"{name}-nulls": Form(container=name, extra="missing") for name in ("pandas", "polars", "arrow")},
    **{source: Form(source=source) for source in ("photos", "weather")},
}


class NotThisForm(Exception):
    """The case has no meaning in this form, as for probabilities held in uint8."""


@cache
def _synthetic(rows, columns, seed):
    values = blobs(rows, columns, seed=seed)
    values *= 16
    values += 128
    return np.clip(values, 1, 255, out=values)


@cache
def _real(source):
    """Rows of real numbers, with each column moved and scaled into 1..255."""
    values = getattr(datasets, source)().astype(float)
    values -= values.min(axis=0)
    return 1 + values * np.minimum(1, 254 / values.max(axis=0))


def forget():
    """Frees the data of the size that is done."""
    _synthetic.cache_clear()


class Inputs:
    """Makes a case's inputs: about `size` values in all, in one form.

    `numbers` and `codes` give plain arrays, from which a case may derive what it needs, and `hold` puts an
    array in the form. `column`, `table` and `labels` do both. Peers get the held data too.
    """

    def __init__(self, size, form):
        self.size, self.form, self.container = size, form, form.container
        self.missing, self.weighted = form.extra == "missing", form.extra == "weights"
        self.omit = {"nan_policy": "omit"} if self.missing else {}
        self.held_bytes = 0
        # A form that changes no input would repeat the float64 one.
        self.is_distinct = form == Form()
        self._draws = 0

    def numbers(self, rows=None, columns=None):
        """Float64 in 1..255, whole if the form's dtype is: 1-D, or `rows` x `columns`. New at each call."""
        width = columns or 1
        rows = rows or max(self.size // width, min(self.size, 25))
        self._draws += 1
        if self.form.source == "synthetic":
            values = _synthetic(rows, width, self._draws)
        else:
            real = _real(self.form.source)
            if rows * width > real.size:
                raise NotThisForm
            self.is_distinct = True
            # A column runs on into the next, and a row into the next record.
            flat = real.ravel("C" if columns else "F")
            shift = (self._draws - 1) * real.size // 2 + self._draws * len(real.T)
            values = np.roll(flat, shift)[: rows * width].reshape(rows, width)
        values = np.rint(values) if "int" in self.form.dtype else values
        return values if columns else values[:, 0]

    def codes(self, levels, rows=None):
        """Int64 in 0..levels-1, spread evenly, or as the real data are."""
        if self.form.source != "synthetic":
            return np.unique(self.numbers(rows), return_inverse=True)[1] % levels
        self._draws += 1
        return np.random.default_rng(self._draws).integers(levels, size=rows or self.size)

    def weights(self, rows=None):
        """Weights in the weighted form, and otherwise None."""
        if not self.weighted:
            return None
        weights = np.random.default_rng(0).uniform(0.5, 2, rows or self.size)
        self.is_distinct, self.held_bytes = True, self.held_bytes + weights.nbytes
        return weights

    def column(self, rows=None):
        return self.hold(self.numbers(rows))

    def table(self, columns, rows=None):
        return self.hold(self.numbers(rows, columns))

    def labels(self, levels, rows=None):
        """Whole labels with none missing. They are int64 in the forms of floats."""
        codes = self.codes(levels, rows)
        return self.hold(codes, dtype="uint8" if self.form.dtype == "uint8" else "int64", whole=True)

    def hold(self, values, *, dtype=None, whole=False):
        """The array in this form. `dtype` overrides the form's, as for text. `whole` leaves none missing."""
        form = self.form
        held = values.astype(dtype or form.dtype, copy=False)
        if held.dtype.kind in "iu" and held is not values and not np.array_equal(held, values):
            raise NotThisForm
        holes = None
        if self.missing and not whole:
            holes = np.random.default_rng(self.held_bytes).random(held.shape) < SHARE_MISSING
        self.held_bytes += held.nbytes
        self.is_distinct |= (
            holes is not None
            or (form.container != "numpy" and not self.missing)
            or (held.dtype == form.dtype != "float64" and (dtype is None or form.dtype == "uint8"))
            or form.layout == "strided"
            or (form.layout == "Fortran" and held.ndim == 2)
        )
        if form.container != "numpy":
            return _in_container(held, holes, form.container)
        if holes is not None:
            return np.where(holes, np.nan if held.dtype.kind in "fiu" else None, held)
        if form.layout == "strided":
            return np.repeat(held, 2, axis=-1)[..., ::2]
        return np.asfortranarray(held) if form.layout == "Fortran" else held


def _in_container(values, holes, container):
    if values.ndim == 1:
        held = pa.array(values, mask=holes)
    else:
        masks = [None] * values.shape[1] if holes is None else holes.T
        held = pa.table({f"x{j}": pa.array(values[:, j], mask=mask) for j, mask in enumerate(masks)})
    if container == "arrow":
        return held
    return held.to_pandas() if container == "pandas" else pl.from_arrow(held)
