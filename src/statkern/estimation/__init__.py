"""Confidence intervals, hypothesis tests and sample sizes."""

from statkern.distributions.univariate import Interval
from statkern.estimation.correlation import corr_test
from statkern.estimation.hoeffding import hoeffding_bound, hoeffding_epsilon, hoeffding_sample_size
from statkern.estimation.means import mean_interval, t_test, z_test
from statkern.estimation.proportions import (
    binomial_test,
    odds_ratio,
    proportion_interval,
    proportions_sample_size,
    proportions_test,
)
from statkern.estimation.results import TestResult

__all__ = [
    "Interval",
    "TestResult",
    "binomial_test",
    "corr_test",
    "hoeffding_bound",
    "hoeffding_epsilon",
    "hoeffding_sample_size",
    "mean_interval",
    "odds_ratio",
    "proportion_interval",
    "proportions_sample_size",
    "proportions_test",
    "t_test",
    "z_test",
]
