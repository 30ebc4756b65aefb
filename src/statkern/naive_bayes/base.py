"""What the naive Bayes models share: fitting from a tally, and every kind of prediction."""

from collections import defaultdict
from collections.abc import Callable
from functools import partial
from typing import Any, Self

import numpy as np

from statkern.estimator.sources import Source, as_rows, as_source
from statkern.estimator.supervised import Classifier, encode_classes
from statkern.input import (
    Array,
    Floats,
    as_array,
    check_integer,
    column_names,
    find_labels,
    merge_labels,
    view_of,
)
from statkern.input.arrays import is_sparse
from statkern.input.label_columns import as_columns
from statkern.input.levels import object_array, plain_label
from statkern.input.numeric import is_masked_array
from statkern.input.parameters import Rule
from statkern.input.tables import is_instance
from statkern.naive_bayes.counting import Labelled, tally_part
from statkern.naive_bayes.explanation import Explanation
from statkern.naive_bayes.fitted import Derived, Fit, Options
from statkern.naive_bayes.laws import Terms
from statkern.naive_bayes.rows import attempt, check_cells, dense_rows
from statkern.naive_bayes.scorer import BEST, JOINT, LOG_PROBABILITIES, PROBABILITIES
from statkern.naive_bayes.tally import (
    ClassTable,
    merge_tallies,
    restored_tally,
    saved_tally,
    with_classes,
)
from statkern.parts.progress import ProgressOption, Reporter


class NaiveBayesBase(Classifier):
    """A subclass says how its parameters are checked, how rows are tabulated, and what terms follow."""

    _PRIOR = "priors"
    _TAKES_GAPS = False
    _compiled: Fit
    _read: Callable[[object], Any] = staticmethod(dense_rows)

    class_count_ = Derived(lambda fit: fit.tally.weights)
    class_prior_ = Derived(lambda fit: fit.prior_weights / fit.prior_weights.sum())
    class_log_prior_ = Derived(lambda fit: fit.log_prior)

    @staticmethod
    def _options(params: Options, columns: int, names: list[str] | None) -> Options:
        """The parameters, checked, as plain data that passes the same check."""
        raise NotImplementedError

    @staticmethod
    def _tabulate(options: Options, part: Labelled) -> list[ClassTable]:
        raise NotImplementedError

    @staticmethod
    def _terms(fit: Fit) -> list[Terms]:
        raise NotImplementedError

    @staticmethod
    def _rule(options: Options) -> Rule:
        """The values that a cell may take."""
        raise NotImplementedError

    @staticmethod
    def _suits(tables: list[ClassTable], columns: int) -> bool:
        """Whether `_tabulate` could have given these tables."""
        raise NotImplementedError

    def fit(
        self, X: object, y: object = None, sample_weight: object = None, *, progress: ProgressOption = False
    ) -> Self:
        """Learn from the rows in one pass, and return the model.

        Parameters
        ----------
        X : array or table of shape (rows, columns), Batches, iterator of batches, or Dask collection
            The model's own help says what its cells may hold.
        y : array of shape (rows,)
            Each row's class. Leave it out if each batch is a tuple that holds its own.
        sample_weight : array of shape (rows,), optional
            A row of weight w counts w times.
        progress : bool or callable
            True shows a bar. A callable gets a `Progress` at each pass and after each part.
        """
        with Reporter(type(self).__name__, progress) as reporter:
            source = as_source(X, y, sample_weight, read=self._read, reporter=reporter, once=True)
            return self._learn(source, None, None)

    def partial_fit(
        self, X: object, y: object = None, classes: object = None, sample_weight: object = None
    ) -> Self:
        """Learn from more rows, and return the model: the one that `fit` gives for all the rows so far.

        Parameters
        ----------
        X, y, sample_weight
            As for `fit`.
        classes : array, optional
            All the classes: from then on, any other is an error. By default a class is added when it comes.
        """
        with self._adding_rows():
            source = as_source(X, y, sample_weight, read=self._read, once=True)
            self._learn(source, vars(self).get("_compiled"), classes)
        return self

    def _learn(self, source: Source, earlier: Fit | None, classes: object) -> Self:
        names = source.names
        if earlier is not None:
            self._check_columns(source.columns, names)
            names = self._names()
        options = self._options(self.get_params(), source.columns, names)
        merge = partial(merge_tallies, names=names)
        tally = source.reduce(partial(tally_part, partial(self._tabulate, options)), merge)
        listed = None
        if classes is not None:
            listed = encode_classes(classes, as_columns(classes, "classes").rows)[0]
        if earlier is not None:
            tally = merge(earlier.tally, tally)
            if earlier.closed and listed is None:
                listed = earlier.tally.classes
        if listed is not None:
            union, places, positions = merge_labels(listed, tally.classes, "y")
            if len(union) > len(listed):
                stranger = plain_label(np.delete(union, places)[0])
                raise ValueError(f"y has had the class {stranger!r}, which classes does not list")
            tally = with_classes(tally, union, positions)
        fit = Fit(tally, options, listed is not None, self._PRIOR, self._terms)
        return self._commit(source.columns, names, classes_=tally.classes.copy(), _compiled=fit)

    def predict(self, X: object) -> Array:
        """Each row's most probable class. Of equally probable ones, the first in `classes_`.

        Parameters
        ----------
        X : array or table with the columns of the fit, Batches, or Dask collection

        Returns
        -------
        array of shape (rows,)
            `Batches` give `Batches`, and a Dask collection gives a lazy one.
        """
        best = self._answer(X, BEST)
        return self.classes_.take(best)

    def predict_proba(self, X: object) -> Floats:
        """The probability of each of `classes_`, of shape (rows, classes). X is as for `predict`."""
        return self._answer(X, PROBABILITIES)

    def predict_log_proba(self, X: object) -> Floats:
        """The logarithms of `predict_proba`, accurate where it rounds to 0 or 1."""
        return self._answer(X, LOG_PROBABILITIES)

    def predict_joint_log_proba(self, X: object) -> Floats:
        """log P(class) + log P(row | class), for each row and class."""
        return self._answer(X, JOINT)

    def predict_one(self, row: object) -> Any:
        """`predict` of one row: a 1-D array, a list, or a mapping or Series by column name."""
        best = self._answer_one(row, BEST)
        return self.classes_[best]

    def predict_proba_one(self, row: object) -> Floats:
        """`predict_proba` of one row."""
        return self._answer_one(row, PROBABILITIES)  # type: ignore[no-any-return]

    def explain(self, row: object, label: object = None, against: object = None) -> Explanation:
        """The prior odds of one class against another, and each column's likelihood ratio.

        Parameters
        ----------
        row
            As for `predict_one`.
        label, against : optional
            Two classes. One that is not given is the most probable of the rest, `label` first.

        Returns
        -------
        Explanation
            It prints as a table, and has `prior_odds`, `likelihood_ratios` and `posterior_odds`.
        """
        fit, cells = self._fit, self._cells(row)
        if len(self.classes_) < 2:
            raise ValueError("odds need two classes, but the model has 1")
        ranked = np.argsort(-self._answer_one(cells, LOG_PROBABILITIES), kind="stable").tolist()
        first, second = self._position(label, "label"), self._position(against, "against")
        if first is not None and first == second:
            raise ValueError(f"label and against must differ, but both are {label!r}")
        others = (position for position in ranked if position not in (first, second))
        first = next(others) if first is None else first
        second = next(others) if second is None else second
        terms, log_prior = self._column_terms(cells), fit.log_prior
        with np.errstate(invalid="ignore"):
            odds, ratios = log_prior[first] - log_prior[second], terms[:, first] - terms[:, second]
        columns: list[Any] = self._names() or list(range(self.n_features_in_))
        values = [plain_label(cell) for cell in cells]
        pair = plain_label(self.classes_[first]), plain_label(self.classes_[second])
        return Explanation(*pair, columns, values, float(odds), ratios)

    @property
    def _fit(self) -> Fit:
        self._check_fitted()
        return self._compiled

    def _position(self, label: object, name: str) -> int | None:
        if label is None:
            return None
        if (position := int(find_labels(object_array([label]), name, self._fit.tally.classes)[0])) < 0:
            raise ValueError(f"{name} must be one of the classes, not {label!r}")
        return position

    def _answer(self, X: object, answer: int) -> Array:
        self._check_fitted()
        rows = self._read(X := as_rows(X))
        self._check_columns(rows.shape[1], column_names(X))
        return self._score(rows, answer, "X", X)

    def _try(self, rows: Any, answer: int, table: object = None) -> Array | None:
        fit = self._compiled
        return attempt(partial(fit.scorer.answer, answer), rows, self._rule(fit.options), table)

    def _score(self, rows: Any, answer: int, name: str, table: object = None) -> Array:
        if (result := self._try(rows, answer, table)) is not None:
            return result
        joint = self._try(rows, JOINT)
        if joint is None or not (impossible := ~(joint > -np.inf).any(1)).any():
            raise RuntimeError(f"{name} changed while it was being read")
        place = f"row {impossible.argmax()} of X" if name == "X" else name
        raise ValueError(
            f"{place} has probability 0 in every class: it needs more smoothing, or a value is so large "
            "that its log likelihood overflows"
        )

    def _answer_one(self, row: object, answer: int) -> Any:
        try:
            evidence = self._compiled.evidence
        except AttributeError:
            evidence = self._fit.evidence
        if (result := evidence.answer_one(row, answer)) is not None:
            return result
        if is_sparse(sparse := row) and sparse.shape[:-1] in ((), (1,)):  # type: ignore[attr-defined]
            return self._answer(sparse.reshape(1, -1), answer)[0]  # type: ignore[attr-defined]
        if (result := evidence.answer_one(cells := self._cells(row), answer)) is not None:
            return result
        return self._score(self._one_row(cells), answer, "row")[0]

    def _cells(self, row: Any) -> Any:
        """One row's values, in the order of the columns."""
        if is_sparse(row) and row.shape[:-1] in ((), (1,)):
            row = row.toarray().ravel()
        row = self._in_order(row, gaps=self._TAKES_GAPS)
        if is_masked_array(row):
            row = row.astype(object).tolist()
        elif is_instance(row, "pandas", "Series") or is_instance(row, "pyarrow", "Array"):
            row = row.tolist()
        self._check_row_shape((len(row),) if isinstance(row, list | tuple) else np.shape(row))
        return row

    def _one_row(self, cells: Any) -> Any:
        """What `_read` gives for a table of this one row."""
        row = as_array(cells, "row")
        self._check_row_shape(row.shape)
        check_cells(row, "row", self._rule(self._compiled.options))
        return row.reshape(1, -1)

    def _column_terms(self, cells: Any) -> Floats:
        return self._compiled.scorer.column_terms(view_of(self._one_row(cells)))

    def __getstate__(self) -> dict[str, Any]:
        state = super().__getstate__()
        if (fit := vars(self).get("_compiled")) is not None:
            del state["classes_"]
            state["_saved"] = {"tally": saved_tally(fit.tally), "options": fit.options, "closed": fit.closed}
        return state

    def _compile(self) -> Fit:
        saved = vars(self).pop("_saved", None)
        if not isinstance(saved, dict) or not isinstance(options := saved.get("options"), dict):
            raise ValueError("the state's '_saved' must be a dict with a tally and options")
        columns = check_integer(self.n_features_in_, "the state's 'n_features_in_'", 1)
        tally, names = restored_tally(saved.get("tally")), self._names()
        if not self._suits(tally.tables, columns) or (names is not None and len(names) != columns):
            raise ValueError(f"the state is not that of a {type(self).__name__} of {columns} columns")
        options = self._options(defaultdict(lambda: None, options), columns, names)
        self.classes_ = tally.classes.copy()
        return Fit(tally, options, bool(saved.get("closed")), self._PRIOR, self._terms)


def is_one_table(tables: list[ClassTable], kind: str, columns: int) -> bool:
    found = [(table.kind, table.values.shape[1], table.levels is None) for table in tables]
    return found == [(kind, columns, True)]
