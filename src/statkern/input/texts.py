"""Distinct texts in one buffer. They become Python objects only when somebody looks at them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.labels.ordering import sort_texts, take_texts, text_objects, utf8_of

# The kernels read this far past a text.
_PADDING = np.zeros(16, np.uint8)


class Texts:
    """Bytes, or UTF-8, whose bytes sort as Python's strings do. Never changed once made."""

    def __init__(self, offsets: NDArray[np.int64], characters: NDArray[np.uint8], family: str) -> None:
        self.offsets, self.characters, self.family = offsets, characters, family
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
        offsets, characters = [parts[0].offsets], [part.characters[: part.offsets[-1]] for part in parts]
        for part in parts[1:]:
            offsets.append(part.offsets[1:] + offsets[-1][-1])
        return cls(np.concatenate(offsets), np.concatenate([*characters, _PADDING]), parts[0].family)

    def __len__(self) -> int:
        return len(self.offsets) - 1

    def __getitem__(self, indices: NDArray[Any]) -> "Texts":
        """The texts at some indices, none of which is negative."""
        offsets, characters = take_texts(
            self.offsets, self.characters, np.ascontiguousarray(indices, np.int64)
        )
        return Texts(offsets, characters, self.family)

    def ordered(self, counts: NDArray[np.float64] | None) -> tuple["Texts", NDArray[np.int64]]:
        """As `sort_texts`, but with the texts in place of their order."""
        order, positions = sort_texts(self.offsets, self.characters, counts)
        return self[order], positions

    def objects(self) -> NDArray[np.object_]:
        if self._objects is None:
            self._objects = text_objects(self.offsets, self.characters, self.family == "bytes")
        return self._objects
