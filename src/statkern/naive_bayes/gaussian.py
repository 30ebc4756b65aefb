"""Naive Bayes with a normal distribution for each class and column."""

import sys

import numpy as np

from statkern.input import Floats, check_finite, check_real, view_of
from statkern.input.parameters import FINITE, Rule, as_simplex
from statkern.moments.reads import field
from statkern.naive_bayes.base import NaiveBayesBase, is_one_table
from statkern.naive_bayes.counting import Labelled
from statkern.naive_bayes.fitted import Derived, Fit, Options
from statkern.naive_bayes.laws import Normals, Terms
from statkern.naive_bayes.tally import ClassTable


def gaussian_options(params: Options) -> Options:
    priors = None if params["priors"] is None else as_simplex(params["priors"], "priors")
    if priors is not None and priors.ndim != 1:
        raise ValueError(f"priors must be 1-D, but has shape {priors.shape}")
    smoothing = check_real(params["var_smoothing"], "var_smoothing", 0, sys.float_info.max)
    return {"priors": priors, "var_smoothing": smoothing}


def all_finite(summaries: Floats) -> bool:
    return bool(
        np.isfinite(field(summaries, "lowest")).all() and np.isfinite(field(summaries, "highest")).all()
    )


def _normals(fit: Fit) -> Normals:
    return Normals(fit.tally.tables[0].values, fit.options["var_smoothing"])


def _squared(deviations: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.square(deviations)


class GaussianNB(NaiveBayesBase):
    """Naive Bayes for numbers: within a class, columns are independent and normal.

    X is dense and finite. For missing cells, see `NaiveBayes`.

    Parameters
    ----------
    priors : array_like, optional
        The probability of each class, in sorted order. By default, its share of the rows.
    var_smoothing : float
        This fraction of each column's own variance is added to its variance in every class. So neither the
        unit nor the origin of a column changes a probability.

    Attributes
    ----------
    classes_, class_count_, class_prior_, class_log_prior_ : ndarray of shape (classes,)
    theta_, var_ : ndarray of shape (classes, columns)
        The means, and the smoothed variances.
    epsilon_ : ndarray of shape (columns,)
        What smoothing added.
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had column names.

    Examples
    --------
    >>> model = stk.GaussianNB().fit([[1], [3], [5], [7]], ["low", "low", "high", "high"])
    >>> model.classes_.tolist(), model.predict_proba([[4.5]]).round(3)
    (['high', 'low'], array([[0.881, 0.119]]))
    """

    theta_ = Derived(lambda fit: _normals(fit).means)
    var_ = Derived(lambda fit: _squared(_normals(fit).deviations))
    epsilon_ = Derived(lambda fit: _squared(_normals(fit).added))

    def __init__(self, *, priors: object = None, var_smoothing: float = 1e-9) -> None:
        self.priors, self.var_smoothing = priors, var_smoothing

    @staticmethod
    def _options(params: Options, columns: int, names: list[str] | None) -> Options:
        return gaussian_options(params)

    @staticmethod
    def _tabulate(options: Options, part: Labelled) -> list[ClassTable]:
        summaries = part.moments(view_of(part.rows), omit=False)
        if part.has_weightless_rows or not all_finite(summaries):
            check_finite(part.rows, "X", part.table)
        return [ClassTable("gaussian", summaries)]

    @staticmethod
    def _terms(fit: Fit) -> list[Terms]:
        return [_normals(fit).terms(gaps=False)]

    @staticmethod
    def _rule(options: Options) -> Rule:
        return FINITE

    @staticmethod
    def _suits(tables: list[ClassTable], columns: int) -> bool:
        return is_one_table(tables, "gaussian", columns)
