"""Odds, mixture priors, and the comparison of rates."""

from statkern.bayes.arms import expected_loss, prob_best, prob_greater
from statkern.bayes.beta_mixture import BetaMixture
from statkern.bayes.comparison import RateComparison, compare_rates
from statkern.bayes.odds_form import odds, posterior_odds, probability
from statkern.bayes.predictive import BetaBinomialMixture
from statkern.bayes.thompson import ThompsonSampler

__all__ = [
    "BetaBinomialMixture",
    "BetaMixture",
    "RateComparison",
    "ThompsonSampler",
    "compare_rates",
    "expected_loss",
    "odds",
    "posterior_odds",
    "prob_best",
    "prob_greater",
    "probability",
]
