"""Parameters, counts and probabilities: a float for one number, else a float64 array."""

import math
from typing import Any, TypeAlias

import numpy as np

from statkern.input.arrays import Array, Floats, as_array, as_floats
from statkern.input.checks import FINITE as FINITE
from statkern.input.checks import NON_NEGATIVE as NON_NEGATIVE
from statkern.input.checks import Rule as Rule
from statkern.input.checks import check_rule as check_rule
from statkern.input.checks import refuse_value
from statkern.input.tables import is_instance

# A float or an array of floats. Which of the two follows from shapes, which a type checker cannot see.
Values: TypeAlias = Any
Shape: TypeAlias = tuple[int, ...]


_SMALLEST = math.ulp(0.0)
POSITIVE = Rule("be positive and finite", _SMALLEST, FINITE.highest)
PROBABILITY = Rule("be between 0 and 1", 0.0, 1.0)
FRACTION = Rule("be strictly between 0 and 1", _SMALLEST, math.nextafter(1.0, 0.0))
COUNT = Rule("be a whole number from 0 to 2**53 - 1", 0.0, 2.0**53 - 1, whole=True)


def as_values(value: object, name: str, rule: Rule, *, frozen: bool = False) -> Values:
    """`value` if it keeps the rule. With `frozen`, an array is a read-only copy."""
    if isinstance(value, (float, int)) and rule[1] <= value <= rule[2] and not (rule[3] and value % 1):
        return float(value)
    array = as_array(value, name)
    check_rule(array, name, rule)
    floats = array.astype(np.float64, copy=False) if type(array) is np.ndarray else as_floats(array, name)
    if floats.ndim == 0:
        return float(floats)
    return (
        read_only(floats if floats.flags.owndata and floats is not array else floats.copy())
        if frozen
        else floats
    )


def read_only(array: Array) -> Array:
    array.flags.writeable = False
    return array


def common_shape(**shapes: Shape) -> Shape:
    """The shape that the named shapes broadcast to."""
    distinct = {shape for shape in shapes.values() if shape}
    if len(distinct) <= 1:
        return distinct.pop() if distinct else ()
    try:
        return np.broadcast_shapes(*distinct)
    except ValueError:
        names, found = " and ".join(shapes), " and ".join(map(str, shapes.values()))
        raise ValueError(f"{names} must broadcast together, but have shapes {found}") from None


def shape_of(value: Values) -> Shape:
    return () if type(value) is float else value.shape


def _pandas_axes(value: Any) -> list[Any]:
    return value.axes if is_instance(value, "pandas", "Series", "DataFrame") else []


def _are_labels(index: Any, owner: Any) -> bool:
    """Text names things, and so does the index of `value_counts`. Other numbers may only tell rows apart."""
    is_tally = owner.ndim == 1 and isinstance(owner.name, str) and owner.name in ("count", "proportion")
    return is_tally or index.inferred_type in ("string", "categorical", "interval", "boolean")


def check_aligned(first: Any, second: Any, names: tuple[str, str]) -> None:
    """Refuse pandas objects whose labels show that to pair them by position would be a mistake."""
    if type(first) is np.ndarray:
        return
    for ours, theirs in zip(_pandas_axes(first)[::-1], _pandas_axes(second)[::-1], strict=False):
        if len(ours) != len(theirs) or ours.equals(theirs):
            continue
        are_columns = ours is getattr(first, "columns", None) and second.ndim == 2
        what, shared = "columns" if are_columns else "indexes", ours.isin(theirs)
        lead = f"{' and '.join(names)} are paired by position, but their {what}"
        if shared.all() and first.ndim == second.ndim == 1:
            raise ValueError(f"{lead} are in different orders: pass {names[1]}.reindex({names[0]}.index)")
        are_labels = _are_labels(ours, first) and _are_labels(theirs, second)
        if shared.all() or (are_labels and (shared.any() or not are_columns)):
            raise ValueError(
                f"{lead} differ: pass *{names[0]}.align({names[1]}, fill_value=0), "
                "or arrays to keep the positions"
            )


def as_counts(
    successes: object, trials: object, names: tuple[str, str] = ("successes", "trials")
) -> tuple[Values, Values]:
    """Whole numbers of successes and of trials that broadcast together, with no more of the first."""
    k, n = as_values(successes, names[0], COUNT), as_values(trials, names[1], COUNT)
    if type(k) is float and type(n) is float and k <= n:
        return k, n
    check_aligned(successes, trials, names)
    shape = common_shape(**{names[0]: shape_of(k), names[1]: shape_of(n)})
    if np.count_nonzero(excess := k > n):
        at = int(np.argmax(excess))
        found, limit = (np.broadcast_to(count, shape).flat[at] for count in (k, n))
        refuse_value(names[0], f"not exceed {names[1]}", f"{found:.0f} of {limit:.0f}", at, shape)
    return k, n


def sum_tolerance(array: Array) -> float:
    """How far from 1 the sum of probabilities may be: enough for rounding to float32, or to their dtype."""
    return 2e-3 if array.dtype.kind == "f" and array.dtype.itemsize == 2 else 1e-6


def as_vectors(value: object, name: str, rule: Rule) -> Floats:
    """A read-only copy of a vector, or of vectors along the last axis, whose values keep the rule."""
    array: Floats = as_values(value, name, rule, frozen=True)
    if not (shape := shape_of(array)) or shape[-1] == 0:
        raise ValueError(f"{name} must be a vector with at least one value, but has shape {shape}")
    return array


def as_simplex(value: object, name: str) -> Floats:
    """Probabilities that sum to 1 along the last axis, rescaled if they do so only to float32's precision."""
    given = as_array(value, name)
    p = as_vectors(given, name, PROBABILITY)
    if p.ndim == 1 and len(p) <= 64 and abs(math.fsum(p.tolist()) - 1) < 2e-15:
        return p
    total = p.sum(-1, keepdims=True)
    error = np.abs(total - 1)
    if (worst := error.max(initial=0.0)) > sum_tolerance(given):
        at = int(np.argmax(error > sum_tolerance(given)))
        refuse_value(name, "sum to 1", f"a sum of {total.flat[at]:.10g}", at, p.shape[:-1])
    # Leaving float64's own rounding alone makes a second conversion change nothing.
    return p if worst < 4e-15 else read_only(p / total)
