"""Naive Bayes for counts, for flags and for numbered categories."""

from typing import Any

import numpy as np

from statkern._kernels.moments.states import read_view
from statkern.input import Array, Floats, check_real, view_of
from statkern.input.parameters import FINITE, NON_NEGATIVE, Rule, Values, as_values, as_vectors
from statkern.moments.reads import HIGHEST
from statkern.naive_bayes.base import NaiveBayesBase, is_one_table
from statkern.naive_bayes.counting import Labelled
from statkern.naive_bayes.fitted import Derived, Fit, Options
from statkern.naive_bayes.laws import LINEAR, Terms, log_flag_chances, log_shares, lookup_terms
from statkern.naive_bayes.rows import check_cells, dense_or_sparse_rows
from statkern.naive_bayes.tally import MOST_CELLS, ClassTable, check_table_size

# Sums of alpha over a table stay finite.
ALPHA = Rule("be between 0 and 1e290", 0.0, 1e290)
_LEAST_UNFORCED_ALPHA = 1e-10
_MOST_CATEGORIES = MOST_CELLS["categorical"]
_FLAG = Rule("be between 0 and 1 when binarize is None", 0.0, 1.0)
_CATEGORY = Rule("be from 0 to 2**53", 0.0, 2.0**53)
_SIZE = Rule(f"be a whole number from 1 to {_MOST_CATEGORIES}", 1.0, _MOST_CATEGORIES, whole=True)


def _per_column(value: object, name: str, rule: Rule, columns: int) -> Values:
    values = as_values(value, name, rule, frozen=True)
    if np.shape(values) not in ((), (columns,)):
        raise ValueError(
            f"{name} must be a number, or one for each of {columns} columns, but has shape {values.shape}"
        )
    return values


def _flag(params: Options, name: str) -> bool:
    if not isinstance(params[name], bool | np.bool):
        raise TypeError(f"{name} must be True or False, not {params[name]!r:.60}")
    return bool(params[name])


def _discrete_options(params: Options, columns: int) -> Options:
    alpha, prior = _per_column(params["alpha"], "alpha", ALPHA, columns), params["class_prior"]
    if not _flag(params, "force_alpha"):
        alpha = (
            np.maximum(alpha, _LEAST_UNFORCED_ALPHA) if np.ndim(alpha) else max(alpha, _LEAST_UNFORCED_ALPHA)
        )
    if prior is not None:
        prior = as_vectors(prior, "class_prior", ALPHA)
        if prior.ndim != 1 or not prior.any():
            raise ValueError("class_prior must be 1-D, with a positive sum")
    return {
        "alpha": alpha,
        "force_alpha": True,
        "fit_prior": _flag(params, "fit_prior"),
        "class_prior": prior,
    }


class DiscreteNB(NaiveBayesBase):
    _PRIOR = "class_prior"

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: object = None,
    ) -> None:
        self.alpha, self.force_alpha = alpha, force_alpha
        self.fit_prior, self.class_prior = fit_prior, class_prior

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.poor_score = True
        tags.input_tags.sparse = self._read is dense_or_sparse_rows
        tags.input_tags.positive_only = not isinstance(self, BernoulliNB)
        tags.input_tags.categorical = isinstance(self, CategoricalNB)
        return tags


def _word_chances(fit: Fit) -> Floats:
    return log_shares(fit.tally.tables[0].values, fit.options["alpha"])


class MultinomialNB(DiscreteNB):
    """Naive Bayes for counts, such as of words: a class draws each from its own multinomial distribution.

    X is dense or a SciPy sparse matrix. Counts are not negative, and may be fractions.

    Parameters
    ----------
    alpha : float or array_like of shape (columns,)
        Added to every count. With 0, a word rules out the classes that never had it.
    force_alpha : bool
        False raises `alpha` to 1e-10 at least.
    fit_prior : bool
        False makes the classes equally probable beforehand.
    class_prior : array_like, optional
        The relative probability of each class, in sorted order. It overrides `fit_prior`.

    Attributes
    ----------
    classes_, class_count_, class_prior_, class_log_prior_ : ndarray of shape (classes,)
    feature_count_, feature_log_prob_ : ndarray of shape (classes, columns)
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had column names.

    Examples
    --------
    >>> model = stk.MultinomialNB().fit([[3, 0], [0, 3]], ["ham", "spam"])
    >>> model.predict_proba([[0, 1]]).round(3)
    array([[0.2, 0.8]])
    """

    _read = staticmethod(dense_or_sparse_rows)

    feature_count_ = Derived(lambda fit: fit.tally.tables[0].values)
    feature_log_prob_ = Derived(_word_chances)

    @staticmethod
    def _options(params: Options, columns: int, names: list[str] | None) -> Options:
        return _discrete_options(params, columns)

    @staticmethod
    def _tabulate(options: Options, part: Labelled) -> list[ClassTable]:
        return [ClassTable("multinomial", part.sums(part.rows, NON_NEGATIVE))]

    @staticmethod
    def _terms(fit: Fit) -> list[Terms]:
        values = _word_chances(fit)
        return [Terms(LINEAR, values.shape[1], NON_NEGATIVE, values)]

    @staticmethod
    def _rule(options: Options) -> Rule:
        return NON_NEGATIVE

    @staticmethod
    def _suits(tables: list[ClassTable], columns: int) -> bool:
        return is_one_table(tables, "multinomial", columns)


def _flag_chances(fit: Fit) -> tuple[Floats, Floats]:
    return log_flag_chances(fit.tally.tables[0].values, fit.tally.weights, fit.options["alpha"])


class BernoulliNB(DiscreteNB):
    """Naive Bayes for flags: a flag that is clear is evidence too. X is dense or a SciPy sparse matrix.

    Parameters
    ----------
    alpha, force_alpha, fit_prior, class_prior
        As in `MultinomialNB`.
    binarize : float or None
        A flag is set where the value is above this, which is not negative. With None, values are from 0 to 1.

    Attributes
    ----------
    classes_, class_count_, class_prior_, class_log_prior_ : ndarray of shape (classes,)
    feature_count_, feature_log_prob_ : ndarray of shape (classes, columns)
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had column names.

    Examples
    --------
    >>> model = stk.BernoulliNB().fit([[1, 0], [0, 1]], ["ham", "spam"])
    >>> model.predict_proba([[0, 1]]).round(3)
    array([[0.2, 0.8]])
    """

    _read = staticmethod(dense_or_sparse_rows)

    feature_count_ = Derived(lambda fit: fit.tally.tables[0].values)
    feature_log_prob_ = Derived(lambda fit: _flag_chances(fit)[0])

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        binarize: float | None = 0.0,
        fit_prior: bool = True,
        class_prior: object = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.binarize = binarize

    @staticmethod
    def _options(params: Options, columns: int, names: list[str] | None) -> Options:
        threshold = None if params["binarize"] is None else check_real(params["binarize"], "binarize", 0)
        return _discrete_options(params, columns) | {"binarize": threshold}

    @staticmethod
    def _tabulate(options: Options, part: Labelled) -> list[ClassTable]:
        return [
            ClassTable("bernoulli", part.sums(part.rows, BernoulliNB._rule(options), options["binarize"]))
        ]

    @staticmethod
    def _terms(fit: Fit) -> list[Terms]:
        present, absent = _flag_chances(fit)
        rule = BernoulliNB._rule(fit.options)
        return [Terms(LINEAR, present.shape[1], rule, present, absent, fit.options["binarize"])]

    @staticmethod
    def _rule(options: Options) -> Rule:
        return _FLAG if options["binarize"] is None else FINITE

    @staticmethod
    def _suits(tables: list[ClassTable], columns: int) -> bool:
        return is_one_table(tables, "bernoulli", columns)


def _declared(fit: Fit) -> Array:
    least = fit.options["min_categories"]
    return np.broadcast_to(0 if least is None else least, len(fit.tally.tables)).astype(np.int64)


def _category_counts(fit: Fit) -> list[Floats]:
    counts, least = [table.values for table in fit.tally.tables], _declared(fit).tolist()
    check_table_size("categorical", len(fit.tally.classes), sum(least), "min_categories")
    return [
        table if table.shape[1] >= size else np.pad(table, [(0, 0), (0, size - table.shape[1])])
        for table, size in zip(counts, least, strict=True)
    ]


def _category_chances(fit: Fit) -> list[Floats]:
    alphas = np.broadcast_to(fit.options["alpha"], len(fit.tally.tables))
    return list(map(log_shares, _category_counts(fit), alphas))


class CategoricalNB(DiscreteNB):
    """Naive Bayes for categories that are numbered from 0. For other labels, see `NaiveBayes`.

    A category that the fit never saw adds no evidence, unless `min_categories` declares it. As in
    scikit-learn, a fraction stands for its whole part.

    Parameters
    ----------
    alpha, force_alpha, fit_prior, class_prior
        As in `MultinomialNB`.
    min_categories : int or array_like of shape (columns,), optional
        The categories below this number exist, whether or not they are seen.

    Attributes
    ----------
    classes_, class_count_, class_prior_, class_log_prior_ : ndarray of shape (classes,)
    n_categories_ : ndarray of shape (columns,)
    category_count_, feature_log_prob_ : list of ndarray of shape (classes, categories)
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had column names.

    Examples
    --------
    >>> model = stk.CategoricalNB().fit([[0], [0], [1], [2]], ["no", "no", "yes", "yes"])
    >>> model.predict_proba([[0], [7]]).round(3)
    array([[0.75, 0.25],
           [0.5 , 0.5 ]])
    """

    category_count_ = Derived(_category_counts)
    feature_log_prob_ = Derived(_category_chances)
    n_categories_ = Derived(lambda fit: np.array([table.shape[1] for table in _category_counts(fit)]))

    def __init__(
        self,
        *,
        alpha: Any = 1.0,
        force_alpha: bool = True,
        fit_prior: bool = True,
        class_prior: object = None,
        min_categories: object = None,
    ) -> None:
        super().__init__(alpha=alpha, force_alpha=force_alpha, fit_prior=fit_prior, class_prior=class_prior)
        self.min_categories = min_categories

    @staticmethod
    def _options(params: Options, columns: int, names: list[str] | None) -> Options:
        least = params["min_categories"]
        if least is not None:
            least = _per_column(least, "min_categories", _SIZE, columns)
        return _discrete_options(params, columns) | {"min_categories": least}

    @staticmethod
    def _tabulate(options: Options, part: Labelled) -> list[ClassTable]:
        highest = np.atleast_1d(read_view(view_of(part.rows), part.weights, False, HIGHEST, 0, False))
        if not (np.abs(highest) < _MOST_CATEGORIES).all():
            check_cells(part.rows, "X", _CATEGORY, part.table)
        # A part whose rows all have weight 0 has no highest code.
        sizes = np.floor(np.fmax(highest, -1)) + 1
        needed = np.maximum(sizes, 0 if options["min_categories"] is None else options["min_categories"])
        check_table_size(
            "categorical", len(part.classes), needed.sum(), "categories (NaiveBayes takes any labels)"
        )
        counts = part.category_weights(part.rows, sizes.astype(np.int64), _CATEGORY)
        return [ClassTable("categorical", table, np.arange(table.shape[1])) for table in counts]

    @staticmethod
    def _terms(fit: Fit) -> list[Terms]:
        tables = _category_chances(fit)
        for table, counts, declared in zip(tables, _category_counts(fit), _declared(fit), strict=True):
            table[:, declared:] = np.where(counts[:, declared:].any(0), table[:, declared:], 0)
        return [lookup_terms(tables, _CATEGORY)]

    @staticmethod
    def _rule(options: Options) -> Rule:
        return _CATEGORY

    @staticmethod
    def _suits(tables: list[ClassTable], columns: int) -> bool:
        return len(tables) == columns and all(
            kind == "categorical" and levels is not None and np.array_equal(levels, range(counts.shape[1]))
            for kind, counts, levels in tables
        )
