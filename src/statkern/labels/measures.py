"""Information in counts, in nats. Time and memory follow the cells that are occupied."""

import math
from typing import Literal, TypeAlias

import numpy as np

from statkern._kernels.selection.dependence import table_beyond_chance
from statkern.information import entropy, kl_divergence
from statkern.input import Array, Floats, check_choice
from statkern.input.levels import Positions

Correction: TypeAlias = Literal["miller-madow"] | None


def check_correction(correction: Correction) -> bool:
    return correction is not None and bool(check_choice(correction, "correction", ("miller-madow",)))


def entropy_of(counts: Floats, corrected: bool = False) -> float:
    if (levels := int(np.count_nonzero(counts))) == 0:
        return math.nan
    return float(entropy(counts) + ((levels - 1) / (2 * counts.sum()) if corrected else 0))


class Cells:
    """A table of counts, as the row, column and count of each cell. No cell comes twice."""

    def __init__(self, rows: Positions, columns: Positions, counts: Floats) -> None:
        if not counts.all():
            occupied = counts > 0
            rows, columns, counts = rows[occupied], columns[occupied], counts[occupied]
        self.rows, self.columns, self.counts = rows, columns, counts

    def transposed(self) -> "Cells":
        return Cells(self.columns, self.rows, self.counts)

    def conditional_entropy(self) -> float:
        """H(row | column) = sum of p log(column total / count), in which no term is negative."""
        if len(self.counts) == 0:
            return math.nan
        counts = self.counts
        totals = np.bincount(self.columns, counts)[self.columns]
        # Where one cell is nearly all of its column, the rest is summed, since a difference would cancel.
        is_major = counts > 0.75 * totals
        rest = np.bincount(self.columns, np.where(is_major, 0, counts))[self.columns]
        with np.errstate(over="ignore"):
            logs = np.log1p(np.where(is_major, rest, totals - counts) / counts)
        logs = np.where(logs < np.inf, logs, np.log(totals) - np.log(counts))
        return float((counts / counts.sum() * logs).sum())

    def mutual_information(self, corrected: bool = False) -> float:
        """The divergence from the product of the margins, q.

        Over the occupied cells q sums to some c <= 1, and I = KL(p || q / c) - log c. Neither term is
        negative, so nothing cancels, however near to independence the table is.
        """
        if len(self.counts) == 0:
            return math.nan
        # A total near 2^500 keeps the product of any two margins in range.
        counts = np.ldexp(self.counts, 500 - math.frexp(self.counts.sum())[1])
        row_totals, column_totals = np.bincount(self.rows, counts), np.bincount(self.columns, counts)
        height, width = int(np.count_nonzero(row_totals)), int(np.count_nonzero(column_totals))
        if min(height, width) == 1:
            return 0.0
        expected = np.maximum(row_totals[self.rows] * column_totals[self.columns], math.ulp(0))
        information = float(kl_divergence(counts, expected))
        if len(counts) < height * width:
            square = float(row_totals.sum()) ** 2
            if (covered := float(expected.sum()) / square) < 0.5:
                information -= math.log(covered)
            else:
                information -= math.log1p(
                    -float((row_totals * self._gaps(column_totals, width)).sum()) / square
                )
        if corrected:
            information -= (len(counts) - height - width + 1) / (2 * float(self.counts.sum()))
        return max(information, 0.0)

    def information_beyond_chance(self) -> float:
        """The mutual information less its mean over all shuffles of the rows. The counts are whole."""
        if len(self.counts) == 0:
            return math.nan
        row_totals, column_totals = (
            np.tile(np.bincount(side, self.counts).astype(np.int64), (2, 1))
            for side in (self.rows, self.columns)
        )
        return table_beyond_chance(self.counts.astype(np.int64), row_totals, column_totals)

    def _gaps(self, column_totals: Array, width: int) -> Floats:
        """For each row, the total of the columns in which its cell is empty."""
        # The largest column is kept apart, where it cannot round the others away.
        largest, others = column_totals.argmax(), column_totals.copy()
        others[largest] = 0
        gaps = np.maximum(others.sum() - np.bincount(self.rows, others[self.columns]), 0)
        gaps += column_totals[largest] * (np.bincount(self.rows, self.columns == largest) == 0)
        return np.where(np.bincount(self.rows) < width, gaps, 0)
