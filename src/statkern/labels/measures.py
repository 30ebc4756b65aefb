"""Information in counts, in nats. Time and memory follow the cells that are occupied."""

import math
from typing import Literal, TypeAlias

import numpy as np

from statkern._kernels.labels.margins import independence, occupied_cells, odds_against, table_beyond_chance
from statkern.information import entropy, kl_divergence
from statkern.input import Floats, check_choice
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
        self.rows, self.columns, self.counts = occupied_cells(
            np.ascontiguousarray(rows, np.int64),
            np.ascontiguousarray(columns, np.int64),
            np.asarray(counts, np.float64),
        )

    def transposed(self) -> "Cells":
        return Cells(self.columns, self.rows, self.counts)

    def conditional_entropy(self) -> float:
        """H(row | column) = sum of p log(column total / count), in which no term is negative."""
        if len(self.counts) == 0:
            return math.nan
        counts = self.counts
        logs = odds_against(self.columns, counts, np.empty(len(counts)))
        np.log1p(logs, logs)
        if logs.max() == np.inf:
            totals = np.bincount(self.columns, counts)[self.columns]
            logs = np.where(logs < np.inf, logs, np.log(totals) - np.log(counts))
        logs *= counts / counts.sum()
        return float(logs.sum())

    def mutual_information(self, corrected: bool = False) -> float:
        """The divergence from the product of the margins, q.

        Over the occupied cells q sums to some c <= 1, and I = KL(p || q / c) - log c. Neither term is
        negative, so nothing cancels, however near to independence the table is.
        """
        if len(self.counts) == 0:
            return math.nan
        counts, expected = np.empty(len(self.counts)), np.empty(len(self.counts))
        height, width, surprise = independence(self.rows, self.columns, self.counts, counts, expected)
        if min(height, width) == 1:
            return 0.0
        information = float(kl_divergence(counts, expected)) + surprise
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
