from collections.abc import Callable
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray
from typing_extensions import disjoint_base

from statkern._kernels.input.loader import View

_Form: TypeAlias = Literal["signed", "unsigned", "bits", "fixed text", "offset text", "view text"]

@disjoint_base
class Encoder:
    @staticmethod
    def of_column(
        pieces: NDArray[np.int64],
        owners: object,
        form: _Form,
        width: int,
        stride: int,
        most_reserved: int = 0,
    ) -> Encoder: ...
    @staticmethod
    def of_array(
        array: NDArray[Any], valid: NDArray[np.uint8] | None, form: _Form, most_reserved: int = 0
    ) -> Encoder: ...
    @staticmethod
    def of_bins(view: View, dropped_bits: int, most_reserved: int = 0) -> Encoder: ...
    @staticmethod
    def of_pair(left: Encoder, right: Encoder, most_reserved: int = 0) -> Encoder: ...
    @property
    def rows(self) -> int: ...
    @property
    def size(self) -> int: ...
    @property
    def reserved(self) -> tuple[int, int]: ...
    @property
    def newest_row(self) -> int: ...
    @property
    def finder(self) -> object: ...
    def encode(self, first_row: int, codes: NDArray[np.int32]) -> None: ...
    def numbers(self, words: NDArray[np.uint64]) -> NDArray[np.uint64]: ...
    def texts(
        self, offsets: NDArray[np.int64], allocate: Callable[[int, str], NDArray[Any]]
    ) -> NDArray[np.uint8]: ...
    def sides(self, left: NDArray[np.int64], right: NDArray[np.int64]) -> None: ...

def number_objects(objects: NDArray[np.object_], codes: NDArray[np.int32]) -> list[Any]: ...
