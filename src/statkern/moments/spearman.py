"""Spearman's correlation, which is Pearson's of the ranks: the one place where moments stand on `ranks`."""

import numpy as np

from statkern._kernels.moments.states import read_two_columns
from statkern._kernels.ranks.common_rows import correlate_incomplete
from statkern.input import Floats, View
from statkern.moments.reads import PEARSON, read_matrix
from statkern.ranks.ranking import column_ranks, has_gaps, on_common_rows, weighted


def correlate_ranks(ranks: Floats, weights: Floats | None, omit: bool) -> tuple[np.float64, float]:
    if omit:
        ranks = on_common_rows(ranks)
    if weights is None:
        return read_two_columns(View(ranks.T), None, omit, *PEARSON)
    return read_two_columns(View(weighted(ranks, weights).T), View(weights), omit, *PEARSON)


def spearman_matrix(view: View, weights: Floats | None, omit: bool) -> Floats:
    ranks = column_ranks(view)
    gaps = has_gaps(ranks) if omit else np.zeros(len(ranks), bool)
    result = np.empty((len(ranks), len(ranks)))
    if not gaps.all():
        scores = ranks if weights is None else weighted(ranks.copy() if gaps.any() else ranks, weights)
        result = read_matrix(View(scores.T), None if weights is None else View(weights), False, PEARSON)
    if gaps.any() and weights is None and view.rows < 2**31 - 1:
        correlate_incomplete(ranks, result)
    elif gaps.any():
        for i, j in np.argwhere(np.triu(gaps | gaps[:, None])):
            result[i, j] = result[j, i] = correlate_ranks(ranks[[i, j]], weights, True)[0]
    return result
