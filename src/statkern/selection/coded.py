"""Every column as small integers, from which any two columns' information is counted."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray

from statkern._kernels.input.loader import read_block
from statkern._kernels.selection.dependence import Partner, bin_columns, label_columns
from statkern.input import Array, Floats, View, view_of
from statkern.input.labels import Codes
from statkern.labels.bins import equal_bins, most_labels
from statkern.ranks.ranking import column_ranks
from statkern.selection.features import Features, coded_labels

_BYTE_CODES = 256
_CELLS_AT_ONCE = 1 << 20


class Coded:
    """A byte for each cell. The few columns with more labels than that are kept apart, as int32."""

    def __init__(
        self, features: Features, discrete: NDArray[np.bool], bins: int, title: Callable[[int], str]
    ) -> None:
        rows, columns = features.numbers.shape
        self._bytes = np.empty((columns, rows), np.uint8)
        self._wide: dict[int, tuple[Codes, int]] = {}
        limits = np.where(discrete, _BYTE_CODES, most_labels(rows, bins)).astype(np.int64)
        self.binned = _code_numbers(features.numbers, limits, bins, self._bytes)
        too_many = np.flatnonzero(discrete & self.binned).tolist()
        labelled = {place: np.asarray(features.numbers[:, place]) for place in too_many} | features.labels
        for place, column in labelled.items():
            levels, codes = coded_labels(column, title(place))
            is_ordered = levels.dtype.kind in "Mm" and not discrete[place]
            self.binned[place] = is_ordered and len(levels) > limits[place]
            if self.binned[place]:
                self._bytes[place] = equal_bins(np.bincount(codes), bins).astype(np.uint8)[codes]
            elif len(levels) <= _BYTE_CODES:
                self._bytes[place] = codes
            else:
                self._wide[place] = codes, len(levels)
        self._byte_levels = int(self._bytes.max()) + 1

    def column(self, place: int) -> tuple[Codes, int]:
        """Its codes, and their number."""
        if place in self._wide:
            return self._wide[place]
        return self._bytes[place].astype(np.int32), int(self._bytes[place].max()) + 1

    def information_about(self, codes: Codes, levels: int) -> Floats:
        """Each column's information beyond chance about one more column, in nats."""
        partner = Partner(codes, np.empty_like(codes), np.zeros((3, levels), np.int64))
        scores = np.empty(len(self._bytes))
        partner.score(self._bytes, self._byte_levels, scores)
        for place, (wide, wide_levels) in self._wide.items():
            partner.score(wide[None], wide_levels, scores[place:])
        return scores


def _code_numbers(
    numbers: Array, limits: NDArray[np.int64], bins: int, codes: NDArray[np.uint8]
) -> NDArray[np.bool]:
    """Fills a row of codes for each column, and says which columns were binned."""
    (rows, columns), view = numbers.shape, view_of(numbers.T)
    step = min(max(_CELLS_AT_ONCE // rows, 2), columns)
    binned, buffer = np.empty(columns, bool), np.empty((step, rows))
    for first in range(0, columns, step):
        values = buffer[: columns - first]
        read_block(view, values, first)
        for place in np.flatnonzero(np.maximum(-values.min(1), values.max(1)) >= 2**53).tolist():
            # Such integers may have been rounded, but their ranks are exact.
            if (column := np.asarray(numbers[:, first + place])).dtype.kind in "iu":
                values[place] = column_ranks(view_of(column))[0]
        label_columns(values, limits[first:], codes[first:], binned[first:])
        places = np.flatnonzero(binned[first : first + step])
        if len(places):
            chosen = View.of_columns(view_of(values[place]) for place in places.tolist())
            bin_columns(column_ranks(chosen), places, bins, codes[first:])
    return binned
