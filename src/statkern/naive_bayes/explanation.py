"""A prediction as Bayes' rule in odds form: prior odds, times a likelihood ratio for each column."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from statkern.display import Printable, ResultTable, Section
from statkern.input import Floats


def _exp(logarithms: Any) -> Any:
    with np.errstate(over="ignore"):
        return np.exp(logarithms)


@dataclass(frozen=True, repr=False, eq=False)
class Explanation(Printable):
    """The odds of one class against another, column by column.

    Attributes
    ----------
    label, against
        The two classes.
    columns, values : list
        Each column's name or position, and what the row holds there.
    log_prior_odds : float
    log_likelihood_ratios : ndarray
        One for each column. It is 0 where a cell is missing or of an unseen category.
    """

    label: Any
    against: Any
    columns: list[Any]
    values: list[Any]
    log_prior_odds: float
    log_likelihood_ratios: Floats

    @property
    def prior_odds(self) -> float:
        """P(label) / P(against), before the row is seen."""
        return float(_exp(self.log_prior_odds))

    @property
    def likelihood_ratios(self) -> dict[Any, float]:
        """P(cell | label) / P(cell | against), by column."""
        return dict(zip(self.columns, _exp(self.log_likelihood_ratios).tolist(), strict=True))

    @property
    def log_posterior_odds(self) -> float:
        """The logarithm of `posterior_odds`, which stays finite where they overflow."""
        with np.errstate(invalid="ignore"):
            return float(self.log_prior_odds + self.log_likelihood_ratios.sum())

    @property
    def posterior_odds(self) -> float:
        """The prior odds times all the likelihood ratios."""
        return float(_exp(self.log_posterior_odds))

    def to_dict(self) -> ResultTable:
        """Plain columns, with the strongest evidence either way first."""
        order = np.argsort(-np.abs(self.log_likelihood_ratios), kind="stable").tolist()
        return ResultTable(
            column=[self.columns[index] for index in order],
            value=[self.values[index] for index in order],
            likelihood_ratio=_exp(self.log_likelihood_ratios[order]),
        )

    def _sections(self) -> list[Section]:
        title = (
            f"Odds of {self.label!r} against {self.against!r}: "
            f"prior {self.prior_odds:.4g}, posterior {self.posterior_odds:.4g}"
        )
        return [Section(title, self.to_dict(), {"likelihood_ratio": ".4g"})]
