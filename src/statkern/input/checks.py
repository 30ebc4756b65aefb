"""Checks of options and values, whose errors name the argument and the cause."""

import math
import sys
from collections.abc import Collection
from numbers import Integral, Real
from typing import Literal, NamedTuple, NoReturn, TypeAlias, TypeVar

import numpy as np

from statkern._kernels.input.scan import first_outside
from statkern.input.arrays import Array, View, as_array, as_floats, view_of
from statkern.input.tables import column_names

NanPolicy: TypeAlias = Literal["propagate", "omit", "raise"]
Axis: TypeAlias = int | tuple[int, ...] | None
_Choice = TypeVar("_Choice", bound=str)

_LARGEST = sys.float_info.max


class Rule(NamedTuple):
    """The values that an argument may take, limits included."""

    text: str
    lowest: float
    highest: float
    whole: bool = False
    allow_missing: bool = False


FINITE = Rule("be finite", -_LARGEST, _LARGEST)
NON_NEGATIVE = Rule("be finite and not negative", 0.0, _LARGEST)
_COMPLETE = Rule("be complete under nan_policy='raise'", -math.inf, math.inf)


def check_choice(value: _Choice, name: str, choices: Collection[str]) -> _Choice:
    """`value`, if it is one of the named choices."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r:.60}")
    return value


def check_nan_policy(value: NanPolicy) -> NanPolicy:
    return check_choice(value, "nan_policy", ("propagate", "omit", "raise"))


def check_integer(value: object, name: str, lowest: float = -math.inf, highest: float = math.inf) -> int:
    """`value` as an int, if it is an integer within the inclusive limits."""
    if type(value) is int and lowest <= value <= highest:
        return value
    if isinstance(value, bool) or not isinstance(value, Integral):
        raise TypeError(f"{name} must be an integer, not {value!r:.60}")
    _check_limits(int(value), name, lowest, highest)
    return int(value)


def check_real(value: object, name: str, lowest: float = -math.inf, highest: float = math.inf) -> float:
    """`value` as a float, if it is a real number within the inclusive limits."""
    if type(value) is not float and (isinstance(value, bool) or not isinstance(value, Real)):
        raise TypeError(f"{name} must be a real number, not {value!r:.60}")
    try:
        real = float(value)
    except OverflowError:
        raise ValueError(f"{name} is too large for float64") from None
    _check_limits(real, name, lowest, highest)
    return real


def nats_per_unit(base: object) -> float:
    """What a natural logarithm is divided by to be in this base. None stands for e."""
    if base is None:
        return 1.0
    if not 1 < (value := check_real(base, "base")) < math.inf:
        raise ValueError(f"base must be finite and above 1, not {base}")
    return math.log(value)


def _check_limits(value: float, name: str, lowest: float, highest: float) -> None:
    if not lowest <= value <= highest:
        limits = [f"at least {lowest}"] * (lowest > -math.inf) + [f"at most {highest}"] * (highest < math.inf)
        raise ValueError(f"{name} must be {' and '.join(limits) or 'a number'}, not {value}")


def check_rule(array: Array, name: str, rule: Rule, table: object = None) -> None:
    """Refuse values that break the rule, naming the first. `table` is what the array was read from."""
    text, lowest, highest, whole, allow_missing = rule
    always_within = "iub" if lowest <= -_LARGEST else "ub" if lowest <= 0 else ""
    if type(array) is np.ndarray and highest >= _LARGEST and array.dtype.kind in always_within:
        return
    view = view_of(array)
    if (found := first_outside(view, lowest, highest, allow_missing, whole)) is not None:
        refuse_cell(array, name, text, found[0] * view.columns + found[1], table)


def refuse_cell(array: Array, name: str, rule: str, position: int, table: object = None) -> NoReturn:
    """Raise the error for the array's value at a position, counted in row order."""
    value = float(as_floats(array[tuple(map(int, np.unravel_index(position, array.shape)))], name))
    held = "a missing value (NaN)" if math.isnan(value) else value
    refuse_value(name, rule, held, position, array.shape, column_names(table))


def refuse_value(
    name: str, rule: str, held: object, position: int, shape: tuple[int, ...], names: list[str] | None = None
) -> NoReturn:
    """Raise the error for what an array of this shape holds at a position, counted in row order."""
    index = tuple(map(int, np.unravel_index(position, shape)))
    places = {0: "", 1: " at index {}", 2: " at row {}, column {}"}
    place = places[len(shape)].format(*index) if len(shape) in places else f" at index {index}"
    if names and shape[1:] == (len(names),):
        place += f" ({names[index[1]]!r})"
    raise ValueError(f"{name} must {rule}, but has {held}{place}")


def check_finite(array: Array, name: str, table: object = None) -> None:
    """Refuse missing and infinite values, naming the first."""
    check_rule(array, name, FINITE, table)


def check_not_missing(array: Array, name: str, table: object = None) -> None:
    """Refuse missing values, naming the first: what nan_policy="raise" asks for."""
    check_rule(array, name, _COMPLETE, table)


def check_non_negative(array: Array, name: str, *, allow_missing: bool = False) -> None:
    """Refuse negative and infinite values, naming the first."""
    check_rule(array, name, NON_NEGATIVE._replace(allow_missing=True) if allow_missing else NON_NEGATIVE)


def reduced_axes(axis: Axis, ndim: int, name: str) -> list[int]:
    """The axes that `axis` names in an array, counted from the first."""
    if axis is None:
        return list(range(ndim))
    if type(axis) is int and -ndim <= axis < ndim:
        return [axis % ndim]
    axes = [check_integer(each, "axis") for each in (axis if isinstance(axis, tuple | list) else (axis,))]
    for each in axes:
        if not -ndim <= each < ndim:
            raise np.exceptions.AxisError(each, ndim, name)
    axes = [each % ndim for each in axes]
    if len(set(axes)) < len(axes):
        raise ValueError(f"axis names an axis twice: {axis}")
    return axes


def as_weights(value: object, name: str, rows: int) -> Array:
    """One finite, non-negative weight for each of `rows` rows, in the dtype that it came in."""
    weights = as_array(value, name)
    if weights.shape != (rows,):
        raise ValueError(f"{name} must have one value for each of {rows} rows, but has shape {weights.shape}")
    check_non_negative(weights, name)
    return weights


def weights_view(weights: object, rows: int) -> View | None:
    return None if weights is None else view_of(as_weights(weights, "weights", rows))


def as_rng(value: object, name: str) -> "np.random.Generator":
    """A generator from None, a seed or a generator. A RandomState gives the seed, and so moves on."""
    if isinstance(value, np.random.RandomState):
        value = value.randint(2**32, size=4, dtype=np.uint32)
    try:
        return np.random.default_rng(value)  # type: ignore[arg-type]
    except (TypeError, ValueError) as error:
        rule = "None, a non-negative integer or a NumPy generator"
        raise type(error)(f"{name} must be {rule}, not {value!r:.60}") from None
