"""One part of the rows, summarised within its classes."""

from collections.abc import Callable
from itertools import pairwise

import numpy as np

from statkern._kernels.groups.moving import merge_at
from statkern._kernels.naive_bayes.evidence import count_by_class, lanes
from statkern.estimator.sources import Part
from statkern.estimator.supervised import encode_classes
from statkern.groups.gather import gather
from statkern.input import Array, Floats, View, view_of
from statkern.input.labels import ColumnEncoding
from statkern.input.parameters import Rule
from statkern.labels.tally import Tally
from statkern.moments.reads import FIELDS
from statkern.naive_bayes.rows import Rows, SparseRows, attempt
from statkern.naive_bayes.tally import ClassTable, ClassTally, check_table_size

_MOST_PARTS = 8
_SHORTEST_PART = 1 << 16


class Labelled:
    """A part's rows with their classes."""

    def __init__(self, part: Part) -> None:
        self.rows, self.table = part.rows, part.table
        self.classes, self.codes = encode_classes(part.targets, part.rows.shape[0])
        self.weights = None if part.weights is None else view_of(part.weights)
        counter = Tally(len(self.codes), self.weights)
        with np.errstate(over="ignore", invalid="ignore"):
            counter.add(self.codes, len(self.classes))
            counts, self.class_weights = counter.finish(len(self.classes))
        self.has_weightless_rows = counts.sum() < len(self.codes)

    def moments(self, columns: View, omit: bool) -> Floats:
        """The summary of each column in each class."""
        size = len(self.classes)
        check_table_size("gaussian", size, columns.columns, "columns")
        encoding = ColumnEncoding(self.codes, "y", 2 * size)
        by_code = gather(encoding, columns, self.weights, omit, False)[:, : columns.columns]
        (found,), positions = encoding.keys, encoding.positions
        # The encoder may have set aside codes for numbers that are no class.
        places = np.append(np.where((found >= 0) & (found < size), found, -1), -1)[positions]
        summaries = np.zeros((size, columns.columns, len(FIELDS)))
        merge_at(summaries, places.astype(np.int64), np.ascontiguousarray(by_code))
        return summaries

    def sums(self, rows: Rows, rule: Rule, threshold: float | None = None) -> Floats:
        """The weighted sum of each column in each class, or of its being above the threshold."""
        columns = rows.shape[1]
        check_table_size("multinomial", len(self.classes), columns, "columns")
        stride = columns if isinstance(rows, SparseRows) else -(-columns // lanes) * lanes
        return self._count(rows, columns, stride, rule, threshold, None)

    def category_weights(self, rows: Array, sizes: Array, rule: Rule) -> list[Floats]:
        """For each column, the weight of the codes from 0 up to its size, in each class."""
        check_table_size("categorical", len(self.classes), sizes.sum(), "categories")
        starts = np.append(0, sizes.cumsum()).astype(np.int64)
        table = self._count(rows, starts[-1], starts[-1], rule, None, starts)
        return [table[:, first:stop] for first, stop in pairwise(starts.tolist())]

    def _count(
        self, rows: Rows, width: int, stride: int, rule: Rule, threshold: float | None, starts: Array | None
    ) -> Floats:
        size = len(self.classes)
        cells = int(rows.starts[-1]) if isinstance(rows, SparseRows) else rows.size
        # The split depends on the shape alone, so that sums have the same bits on any number of threads.
        most = min(cells // max(_SHORTEST_PART, 4 * size * width), _MOST_PARTS)
        parts = 1 << max(int(most).bit_length() - 1, 0)

        def count(cells: View | SparseRows) -> Floats | None:
            tables = np.zeros((parts, size, stride))
            if not count_by_class(cells, self.codes, self.weights, tables, rule, threshold, starts):
                return None
            with np.errstate(over="ignore"):
                return np.ascontiguousarray((tables[0] if parts == 1 else tables.sum(0))[:, :width])

        if (table := attempt(count, rows, rule, self.table)) is None:
            raise RuntimeError("X changed while it was being read")
        return table


def tally_part(tabulate: Callable[[Labelled], list[ClassTable]], part: Part) -> ClassTally:
    labelled = Labelled(part)
    return ClassTally(labelled.classes, labelled.class_weights, tabulate(labelled))
