"""Naive Bayes classifiers, for numbers, counts, flags, categories and tables that mix them."""

from statkern.naive_bayes.discrete import BernoulliNB, CategoricalNB, MultinomialNB
from statkern.naive_bayes.gaussian import GaussianNB
from statkern.naive_bayes.mixed import NaiveBayes

__all__ = ["BernoulliNB", "CategoricalNB", "GaussianNB", "MultinomialNB", "NaiveBayes"]
