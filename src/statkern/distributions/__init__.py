"""Immutable distributions whose parameters broadcast, with maximum likelihood and conjugate updates."""

from statkern.distributions.beta import Beta
from statkern.distributions.beta_binomial import BetaBinomial
from statkern.distributions.binomial import Bernoulli, Binomial
from statkern.distributions.discrete import Discrete
from statkern.distributions.gamma import Gamma
from statkern.distributions.multinomial import Dirichlet, Multinomial
from statkern.distributions.multivariate_normal import MultivariateNormal
from statkern.distributions.normal import Normal

__all__ = [
    "Bernoulli",
    "Beta",
    "BetaBinomial",
    "Binomial",
    "Dirichlet",
    "Discrete",
    "Gamma",
    "Multinomial",
    "MultivariateNormal",
    "Normal",
]
