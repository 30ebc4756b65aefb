"""Tells data that comes in parts from data that is at hand."""

import numpy as np

from statkern.parts.batches import BatchParts, is_batched
from statkern.parts.chunks import DaskParts, is_dask
from statkern.parts.rows import Arguments


def comes_in_parts(value: object) -> bool:
    return type(value) is not np.ndarray and (is_batched(value) or is_dask(value))


def parts_of(arguments: Arguments) -> BatchParts | DaskParts:
    return (DaskParts if is_dask(next(iter(arguments.values()))) else BatchParts)(arguments)
