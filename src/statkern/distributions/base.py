"""What every distribution shares: its parameters and state, evaluation over data, and sampling."""

import copyreg
import math
from collections.abc import Callable
from typing import Any, ClassVar, Self

import numpy as np

from statkern._kernels.input.loader import read_block
from statkern.distributions.by_name import matched, names_after
from statkern.distributions.elementwise import exp, plain
from statkern.input import Array, Floats, as_array, as_floats, as_rng, as_weights, check_integer, view_of
from statkern.input.blocks import BLOCK_VALUES, float_blocks
from statkern.input.parameters import Rule, Shape, Values, common_shape, shape_of

# Shapes are added together and multiplied by counts, which must not overflow.
SHAPE = Rule("be positive, from 1e-280 to 1e280", 1e-280, 1e280)
_FLOAT64 = np.dtype(np.float64)


def pair_shape(first_name: str, first: Values, second_name: str, second: Values) -> Shape:
    """The shape that two parameters broadcast to."""
    if type(first) is float and type(second) is float:
        return ()
    return common_shape(**{first_name: shape_of(first), second_name: shape_of(second)})


class Distribution:
    """An immutable probability distribution, or an array of them.

    A subclass sets `_shape`, and supplies `_parameters`, `_log_density` and `_draw`. Its private methods
    take floats or float64 arrays, which they leave unchanged.
    """

    __slots__ = ("_names", "_shape")

    _shape: Shape
    _names: list[str] | None  # most constructors leave it unset
    # For each parameter that is not a number, how many of its last axes belong to one distribution.
    # -1 marks a parameter that the whole array shares.
    _OWN_AXES: ClassVar[dict[str, int]] = {}
    _OF_NUMBERS: ClassVar[bool] = False
    # Whether `_log_density` is one kernel, which needs no blocks to keep its temporaries small.
    _ONE_KERNEL: ClassVar[bool] = False

    def _parameters(self) -> dict[str, Any]:
        """The constructor's arguments."""
        raise NotImplementedError

    def _log_density(self, x: Values) -> Values:
        raise NotImplementedError

    def _draw(self, rng: "np.random.Generator", size: Shape | None) -> Any:
        raise NotImplementedError

    @property
    def shape(self) -> Shape:
        """The shape of the array of distributions: () for one."""
        return self._shape

    @property
    def event_shape(self) -> Shape:
        """The shape of one observation: () for a number."""
        return ()

    @property
    def names(self) -> list[str] | None:
        """The columns of the table that this was fitted to. Later tables are matched to them by name."""
        names = getattr(self, "_names", None)
        return names and list(names)

    def _named(self, names: list[str] | None) -> Self:
        """This new distribution, with names for the last axis of its points if they go with that axis."""
        if names and (self._shape + self.event_shape)[-1:] == (len(names),):
            self._names = list(names)
        return self

    def sample(self, size: int | Shape | None = None, rng: object = None) -> Any:
        """Random observations, drawn by NumPy's Generator.

        Parameters
        ----------
        size : int, tuple of int or None
            None draws once from each distribution. An integer draws that many rows, each with one draw
            from each distribution. A tuple is the shape to which the parameters broadcast, as in NumPy.
        rng : int, Generator or None
            A seed or a generator.

        Returns
        -------
        number or ndarray
            The axes that `size` gives, and then `event_shape`.
        """
        if size is None:
            shape = self._shape or None
        elif isinstance(size, tuple | list):
            shape = tuple(check_integer(extent, "size", 0) for extent in size)
            if common_shape(size=shape, parameters=self._shape) != shape:
                raise ValueError(f"size must take in the parameters' shape {self._shape}, but is {shape}")
        else:
            shape = (check_integer(size, "size", 0), *self._shape)
        return self._draw(as_rng(rng, "rng"), shape)

    def log_likelihood(self, data: object, *, weights: object = None) -> Values:
        """The log probability of independent observations, under each distribution of the array.

        Parameters
        ----------
        data : array_like
            A row for each observation. A row broadcasts against the parameters.
        weights : array_like, optional
            How many times each row counts.

        Returns
        -------
        float or ndarray
            The sum over the rows, in the shape to which a row and the distributions broadcast.
        """
        array, points = self._observations(data, "data")
        if weights is None and len(points) == 1 and array.size <= BLOCK_VALUES and self._is_plain(array):
            with np.errstate(all="ignore"):
                return float(np.add.reduce(self._log_density(array)))
        if not points:
            array, points = array.reshape(1, *array.shape), (1,)
        shape = common_shape(**{"a row of data": points[1:], "parameters": self._shape})
        counts = None if weights is None else as_weights(weights, "weights", len(array))
        spread = (1,) * (len(shape) - len(points) + 1)
        total = np.zeros(shape)
        with np.errstate(all="ignore"):
            for start, block in float_blocks(array, 1, math.prod(shape + self.event_shape)):
                terms = self._log_density(block.reshape(len(block), *spread, *block.shape[1:]))
                if counts is not None:
                    factors = as_floats(counts[start : start + len(block)], "weights")
                    factors = factors.reshape(-1, *(1,) * len(shape))
                    terms = np.where(factors > 0, terms * factors, 0.0)
                total += terms.sum(0)
        return plain(total)

    def _observations(self, value: object, name: str) -> tuple[Array, Shape]:
        """The value as an array, and its shape apart from the axis within one observation."""
        if type(value) is not np.ndarray:
            value = matched(value, name, self.names)
        array, event = as_array(value, name), self.event_shape
        if event and array.shape[-1:] != event:
            raise ValueError(
                f"{name} must have {event[0]} values along its last axis, but has shape {array.shape}"
            )
        return array, array.shape[: array.ndim - len(event)]

    def _is_plain(self, x: Any) -> bool:
        """Whether these are float64 points of one distribution of numbers, which need no checks."""
        return (
            type(x) is np.ndarray
            and x.dtype == _FLOAT64
            and x.ndim > 0
            and self._OF_NUMBERS
            and not self._shape
        )

    def _is_tabled(self) -> bool:
        """Whether many points are looked up in a table, which blocks would make again and again."""
        return False

    def _at(self, method: Callable[[Values], Values], x: Any, name: str, whole: bool = False) -> Values:
        """A private method at the user's points. Many are taken in blocks, unless `whole`."""
        if (type(x) is float or type(x) is int) and self._OF_NUMBERS and x < 1e308 > -x:
            if not self._shape:
                return float(method(float(x)))
            with np.errstate(all="ignore"):
                return method(float(x))
        if self._is_plain(x) and (whole or x.size <= BLOCK_VALUES or self._is_tabled()):
            with np.errstate(all="ignore"):
                return method(x)
        array, points = self._observations(x, name)
        shape = common_shape(**{name: points, "parameters": self._shape})
        with np.errstate(all="ignore"):
            if array.size <= BLOCK_VALUES or (whole and array.dtype == np.float64) or not points:
                return plain(method(plain(as_floats(array, name))))
            if (row_axes := len(points) - len(self._shape)) <= 0:
                return method(as_floats(array, name))
            result = np.empty(shape)
            rows = result.reshape(math.prod(shape[:row_axes]), *shape[row_axes:])
            for start, block in float_blocks(array, row_axes, math.prod(self._shape + self.event_shape)):
                rows[start : start + len(block)] = method(block)
        return result

    def _overwriter(self) -> Callable[[Floats], Floats] | None:
        """For one distribution of numbers: a `_log_density` that writes over its points, if it has one."""
        return None

    def _log_density_at(self, x: Any) -> Values:
        if not isinstance(x, float | int) and self._OF_NUMBERS and not self._shape and not self._is_plain(x):
            x = self._observations(x, "x")[0]
            if x.size > BLOCK_VALUES and not self._is_plain(x) and (overwrite := self._overwriter()):
                return overwrite(_own_floats(x))
        return self._at(self._log_density, x, "x", self._ONE_KERNEL)

    def _each(self, value: Values) -> Values:
        """A value for each distribution of the array, which the caller may keep and change."""
        shape = self._shape + self.event_shape
        if not shape:
            return float(value)
        if (
            type(value) is np.ndarray
            and value.shape == shape
            and value.flags.owndata
            and value.flags.writeable
        ):
            # What a distribution holds is read-only, so this is new.
            return value
        return np.full(shape, value, np.float64)

    def __len__(self) -> int:
        self._check_is_array()
        return self._shape[0]

    def _check_is_array(self) -> None:
        if not self._shape:
            raise TypeError(f"this {type(self).__name__} is one distribution, not an array of them")

    def __bool__(self) -> bool:
        return True

    def __getitem__(self, key: Any) -> Self:
        """Part of an array of distributions."""
        self._check_is_array()
        keys, parts = key if isinstance(key, tuple) else (key,), self.__getstate__()
        names = parts.pop("names", None)
        for name, value in parts.items():
            if (own := self._OWN_AXES.get(name, 0)) >= 0:
                full = self._shape + np.shape(value)[np.ndim(value) - own :]
                parts[name] = np.broadcast_to(value, full)[(*keys, *(slice(None),) * own)]
        part = object.__new__(type(self))
        part.__setstate__(parts)
        return part._named(names_after(names, self._shape, keys) if names and not self.event_shape else names)

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Distribution) or type(other) is not type(self):
            return NotImplemented
        ours, theirs = self._parameters(), other._parameters()
        return ours.keys() == theirs.keys() and all(np.array_equal(ours[key], theirs[key]) for key in ours)

    def __hash__(self) -> int:
        return hash((type(self), *(tuple(np.ravel(value).tolist()) for value in self._parameters().values())))

    def __repr__(self) -> str:
        def show(value: Any) -> str:
            if isinstance(value, np.ndarray):
                return " ".join(np.array2string(value, separator=", ", threshold=12).split())
            return repr(value)

        listed = ", ".join(f"{name}={show(value)}" for name, value in self._parameters().items())
        return f"{type(self).__name__}({listed})"

    def __getstate__(self) -> dict[str, Any]:
        return self._parameters() | ({"names": self.names} if self.names else {})

    def __setstate__(self, state: dict[str, Any]) -> None:
        try:
            parameters = {**state}
            names = parameters.pop("names", None)
            type(self).__init__(self, **parameters)
        except TypeError as error:
            raise ValueError(f"the state is not that of a {type(self).__name__}: {error}") from None
        is_text = isinstance(names, list) and all(isinstance(name, str) for name in names)
        if names is not None and not (is_text and self._named(names).names):
            raise ValueError("the state's 'names' must be a list with a name for each column")

    def __reduce__(self) -> tuple[Any, ...]:
        # Pickle then makes the object without calling its constructor.
        return copyreg.__newobj__, (type(self),), self.__getstate__()  # type: ignore[attr-defined]


def _own_floats(x: Array) -> Floats:
    """A packed float64 copy, made in steps so that Ctrl-C is noticed between them."""
    view, copy, step = view_of(x, x.ndim), np.empty((x.size, 1)), 64 * BLOCK_VALUES
    for start in range(0, x.size, step):
        read_block(view, copy[start : start + step], start)
    return copy.reshape(x.shape)


def _exp_in_place(logs: Values) -> Values:
    return np.exp(logs, out=logs) if type(logs) is np.ndarray else exp(logs)


class HasDensity(Distribution):
    """A distribution of continuous observations."""

    __slots__ = ()

    def _density(self, x: Values) -> Values:
        return _exp_in_place(self._log_density(x))

    def pdf(self, x: object) -> Values:
        """The density at `x`: 0 outside the support."""
        return self._at(self._density, x, "x", self._ONE_KERNEL)

    def logpdf(self, x: object) -> Values:
        """The logarithm of the density, which stays finite where the density underflows."""
        return self._log_density_at(x)


class HasMass(Distribution):
    """A distribution of counts or categories."""

    __slots__ = ()

    def _mass(self, x: Values) -> Values:
        return _exp_in_place(self._log_density(x))

    def pmf(self, x: object) -> Values:
        """The probability of `x`: 0 outside the support."""
        return self._at(self._mass, x, "x", self._ONE_KERNEL)

    def logpmf(self, x: object) -> Values:
        """The logarithm of the probability, which stays finite where the probability underflows."""
        return self._log_density_at(x)
