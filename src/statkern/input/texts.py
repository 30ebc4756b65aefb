"""Distinct texts in one buffer. They become Python objects only when somebody looks at them."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.labels.ordering import sort_texts, take_texts, text_objects, utf8_of

# The kernels read this far past a text.
_PADDING = np.zeros(16, np.uint8)

# The offsets of the texts and of their end, and their bytes.
Buffers: TypeAlias = tuple[NDArray[np.int64], NDArray[np.uint8]]


class Texts:
    """Bytes, or UTF-8, whose bytes sort as Python's strings do. Never changed once made."""

    def __init__(self, offsets: NDArray[np.int64], characters: NDArray[np.uint8], family: str) -> None:
        self._buffers, self.family = (offsets, characters), family
        self._objects: NDArray[np.object_] | None = None

    @classmethod
    def of_cells(cls, array: NDArray[Any]) -> "Texts":
        """The memory of each cell of a packed array, as bytes."""
        offsets = np.arange(len(array) + 1, dtype=np.int64) * array.itemsize
        return cls(offsets, np.concatenate([array.view(np.uint8), _PADDING]), "bytes")

    @classmethod
    def of_strings(cls, cells: list[Any]) -> "Texts | None":
        """None unless all are plain strings that UTF-8 can hold."""
        found = utf8_of(cells)
        return None if found is None else cls(*found, "text")

    @classmethod
    def joined(cls, parts: Sequence["Texts"]) -> "Texts":
        offsets, characters = [np.zeros(1, np.int64)], []
        for ends, held in (part.buffers() for part in parts if len(part)):
            offsets.append(ends[1:] + offsets[-1][-1])
            characters.append(held[: ends[-1]])
        return cls(np.concatenate(offsets), np.concatenate([*characters, _PADDING]), parts[0].family)

    def __len__(self) -> int:
        return len(self._buffers[0]) - 1

    def buffers(self) -> Buffers:
        return self._buffers

    def __getitem__(self, indices: NDArray[Any]) -> "Texts":
        """The texts at some indices, none of which is negative."""
        return _Taken(self, np.ascontiguousarray(indices, np.int64))

    def ordered(self, counts: NDArray[np.float64] | None) -> tuple["Texts", NDArray[np.int64]]:
        """As `sort_texts`, but with the texts in place of their order."""
        order, positions = sort_texts(*self.buffers(), counts)
        return self[order], positions

    def objects(self) -> NDArray[np.object_]:
        if self._objects is None:
            self._objects = text_objects(*self.buffers(), self.family == "bytes")
        return self._objects


class _Taken(Texts):
    """Many results are read without their labels, so these are moved only when they are needed."""

    def __init__(self, source: Texts, indices: NDArray[np.int64]) -> None:
        self._source, self._indices, self.family, self._objects = source, indices, source.family, None

    def __len__(self) -> int:
        return len(self._indices)

    def __getitem__(self, indices: NDArray[Any]) -> Texts:
        return _Taken(self._source, self._indices[indices])

    def buffers(self) -> Buffers:
        return take_texts(*self._source.buffers(), self._indices)

    def objects(self) -> NDArray[np.object_]:
        # Repeats of a text share one object.
        return self._source.objects()[self._indices] if len(self) > len(self._source) else super().objects()
