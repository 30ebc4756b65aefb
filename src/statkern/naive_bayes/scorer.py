"""A model's terms, packed for the kernel that scores rows."""

import numpy as np

from statkern._kernels.naive_bayes.evidence import ANSWERS, Evidence, lanes
from statkern.input import Array, Floats, View
from statkern.naive_bayes.laws import GAUSSIAN_WITH_GAPS, LINEAR, Terms
from statkern.naive_bayes.rows import SparseRows

BEST, PROBABILITIES = ANSWERS["best"], ANSWERS["probabilities"]
LOG_PROBABILITIES, JOINT = ANSWERS["logarithms"], ANSWERS["joint"]

_LINE_VALUES = 8


def _with_vetoes(table: Floats) -> Floats:
    """The finite terms, and below them a row for each class that marks where its probability is 0."""
    impossible = table == -np.inf
    return np.concatenate([np.where(impossible, 0.0, table), impossible])


class Scorer:
    def __init__(self, log_prior: Floats, groups: list[Terms]) -> None:
        self._classes = classes = len(log_prior)
        self._vetoes = any(
            table is not None and table.min() == -np.inf
            for terms in groups
            if terms.law == LINEAR
            for table in (terms.values, terms.constants)
        )
        width = classes * (1 + self._vetoes)
        self._step = -(-width // lanes) * lanes
        # With few classes the kernel's vectors overlap the next rows, and the table stays small.
        self._stride = min(self._step, 1 << (width - 1).bit_length())
        self._columns = sum(terms.columns for terms in groups)
        # The terms that do not depend on the row are summed once: by first column, as `explain` needs them.
        self._constants: dict[int, Floats] = {}
        start = np.zeros(self._step)
        start[:classes] = log_prior
        packed, column = [], 0
        for terms in groups:
            values, constants, offsets = terms.values, terms.constants, None
            if terms.law == LINEAR and self._vetoes:
                values, constants = (
                    _with_vetoes(values),
                    None if constants is None else _with_vetoes(constants),
                )
            if terms.law == GAUSSIAN_WITH_GAPS:
                offsets = constants
            elif constants is not None:
                self._constants[column] = constants
                start[: len(constants)] += constants.sum(1)
                values = values - constants if terms.law == LINEAR else values
            tables = map(self._pack, (values, terms.scales, terms.shifts, offsets))
            packed.append((terms._replace(values=np.empty(0)), self._stride, *tables))
            column += terms.columns
        self.evidence = Evidence(start, classes, self._vetoes, packed)

    def _pack(self, table: Floats | None) -> Floats | None:
        """Transposed, from the start of a cache line, with room for a last whole vector."""
        if table is None:
            return None
        size = table.shape[1] * self._stride
        memory = np.zeros(size + self._step + _LINE_VALUES)
        packed = memory[-memory.ctypes.data // 8 % _LINE_VALUES :]
        packed[:size].reshape(-1, self._stride)[:, : len(table)] = table.T
        return packed

    def answer(self, answer: int, rows: View | SparseRows) -> Array | None:
        """None if a cell breaks its rule, or if a row is impossible in every class."""
        count = rows.shape[0] if isinstance(rows, SparseRows) else rows.rows
        out = np.empty(count, np.int64) if answer == BEST else np.empty((count, self._classes))
        return out if self.evidence.answer(rows, answer, out) else None

    def column_terms(self, row: View) -> Floats:
        """The log likelihood of each cell of one accepted row, in each class."""
        terms, classes = np.zeros((self._columns, self._step)), self._classes
        self.evidence.terms_of(row, terms)
        for first, constants in self._constants.items():
            terms[first : first + constants.shape[1], : len(constants)] += constants.T
        if self._vetoes:
            terms[:, :classes][terms[:, classes : 2 * classes] > 0] = -np.inf
        return terms[:, :classes]
