"""What fitted mixtures share: the answers for new rows."""

from typing import Any, NamedTuple

import numpy as np

from statkern._kernels.mixture.expectation import Scorer
from statkern.errors import ConvergenceWarning, warn
from statkern.estimator.base import Estimator
from statkern.input import Array, Floats, check_finite, view_of
from statkern.mixture.densities import LABELS, RESPONSIBILITIES


class Compiled(NamedTuple):
    scorer: Scorer
    copies: tuple[Floats, ...]  # of the arrays that it was made from, with a row for each component first
    setting: object  # whatever else it was made from


class ComponentModel(Estimator):
    """A model that shares each row among its components. Its answers follow edits of fitted attributes."""

    def predict_proba(self, X: object) -> Floats:
        """Each component's responsibility for each row. X is as for `predict`.

        Returns
        -------
        float64 array of shape (rows, components)
            Each row sums to 1.
        """
        return self._computed(self._answer, X, RESPONSIBILITIES)

    def predict_proba_one(self, row: object) -> Floats:
        """`predict_proba` for one row, given as a 1-D array or a list."""
        shares: Floats = self._answer_one(row, RESPONSIBILITIES)
        return shares

    def _is_current(self, compiled: Compiled) -> bool:
        raise NotImplementedError

    def _compile(self) -> Compiled:
        raise NotImplementedError

    def _current(self) -> Compiled:
        try:
            compiled: Compiled = self._compiled
            if self._is_current(compiled):
                return compiled
        except AttributeError:
            self._check_fitted()
        self._compiled = compiled = self._compile()
        return compiled

    def _answer(self, rows: Array, answer: int) -> Array:
        scorer, copies, _ = self._current()
        shape = (len(rows), len(copies[0])) if answer == RESPONSIBILITIES else (len(rows),)
        out = np.empty(shape, np.int64 if answer == LABELS else np.float64)
        if not scorer.answer(view_of(rows), answer, out):
            check_finite(rows, "X")
        return out

    def _answer_one(self, row: object, answer: int) -> Any:
        scorer = self._current().scorer
        if (found := scorer.answer_one(row, answer)) is None:
            found = self._answer(self._row(row)[None], answer)[0]
            return found if answer == RESPONSIBILITIES else found.item()
        return found

    def _warn_unconverged(self, max_iter: int) -> None:
        message = f"{type(self).__name__} did not converge in max_iter={max_iter} iterations"
        warn(ConvergenceWarning, f"{message}: raise max_iter or tol, or try another start")
