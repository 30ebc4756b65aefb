"""Naive Bayes for a table whose columns are of several kinds, and may have gaps."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from statkern.input import Array, Floats, check_choice, check_real, view_of
from statkern.input.levels import object_array
from statkern.input.numeric import Numbers
from statkern.input.tables import Table, as_cell
from statkern.moments.reads import field
from statkern.naive_bayes.base import NaiveBayesBase
from statkern.naive_bayes.counting import Labelled
from statkern.naive_bayes.discrete import ALPHA
from statkern.naive_bayes.fitted import Derived, Fit, Options
from statkern.naive_bayes.frames import CODE, RULES, Frame, side_by_side
from statkern.naive_bayes.gaussian import all_finite, gaussian_options
from statkern.naive_bayes.laws import LINEAR, Normals, Terms, log_shares, lookup_terms
from statkern.naive_bayes.readers import levels_of, reader_of
from statkern.naive_bayes.scorer import JOINT
from statkern.naive_bayes.tally import KINDS, ClassTable


def _kinds(given: object, columns: int, names: list[str] | None) -> list[str | None]:
    """The kind of each column: None where it follows from the data."""
    if given is None or isinstance(given, str):
        given = [given] * columns
    if isinstance(given, Mapping):
        places = {key: index for keys in (range(columns), names or ()) for index, key in enumerate(keys)}
        for key in given.keys() - places.keys():
            raise ValueError(f"kinds names the column {key!r}, which X lacks")
        by_place = {places[key]: kind for key, kind in given.items()}
        given = [by_place.get(index) for index in range(columns)]
    if not isinstance(given, list | tuple) or len(given) != columns:
        raise ValueError(f"kinds must be a kind, a mapping by column, or a list of {columns}: {given!r:.60}")
    return [None if kind is None else check_choice(kind, "each of kinds", KINDS) for kind in given]


def _tabulate_numbers(part: Labelled, kind: str, indices: list[int]) -> list[ClassTable]:
    frame, matrix = part.rows, part.rows.matrix(indices)
    values = part.moments(view_of(matrix), omit=True) if kind == "gaussian" else None
    if values is None or part.has_weightless_rows or not all_finite(values):
        for index in indices:
            frame.check(index, kind)
    if values is None:
        values = part.sums(matrix, RULES[kind])
    return [ClassTable(kind, values[:, place : place + 1]) for place in range(len(indices))]


def _tabulate_labels(part: Labelled, kind: str, index: int) -> ClassTable:
    frame: Frame = part.rows
    if kind == "bernoulli":
        levels, codes = np.arange(2), frame.flags(index)
    else:
        levels, codes = frame.labels(index)
    (counts,) = part.category_weights(codes[:, None], np.array([len(levels)]), CODE)
    exists = counts.any(0) | (kind == "bernoulli")
    return ClassTable(kind, counts.compress(exists, 1), levels[exists])


def _layout(fit: Fit) -> tuple[list[int], list[int], list[int]]:
    """The Gaussian columns, the counts, and the rest, which are looked up. The kernel takes them so."""
    groups: tuple[list[int], list[int], list[int]] = [], [], []
    for index, table in enumerate(fit.tally.tables):
        group = 2 if levels_of(table) is not None else 0 if table.kind == "gaussian" else 1
        groups[group].append(index)
    return groups


def _joined(fit: Fit, indices: list[int]) -> Floats:
    return np.concatenate([fit.tally.tables[index].values for index in indices], 1)


class NaiveBayes(NaiveBayesBase):
    """Naive Bayes for a table of numbers, text, flags and counts.

    A missing cell adds no evidence, and nor does a category that the fit never saw. X is a pandas, polars or
    Arrow table, a mapping of columns, an array, or a list of rows.

    Parameters
    ----------
    kinds : str, mapping or list, optional
        "gaussian", "categorical", "bernoulli" or "multinomial": for all columns, by name or position for
        some, or one for each. By default text, booleans and categorical types are categorical, and other
        numbers are Gaussian. A Bernoulli column says whether a number is positive. The multinomial columns
        together are one set of counts.
    alpha : float
        Added to every count, as in `MultinomialNB`.
    priors, var_smoothing
        As in `GaussianNB`.

    Attributes
    ----------
    classes_, class_count_, class_prior_, class_log_prior_ : ndarray of shape (classes,)
    kinds_ : list of str
        The kind of each column.
    categories_ : list
        The sorted categories of each categorical column, and None for the others.
    n_features_in_ : int
    feature_names_in_ : array of str
        If X had column names.

    Examples
    --------
    >>> table = {"sky": ["sun", "sun", "rain", "rain"], "wind": [3.0, 5.0, 20.0, 24.0]}
    >>> model = stk.NaiveBayes().fit(table, ["play", "play", "stay", "stay"])
    >>> model.predict_proba_one({"sky": "sun", "wind": None}).round(3)
    array([0.75, 0.25])
    """

    _TAKES_GAPS = True
    _read = Frame

    kinds_ = Derived(lambda fit: [table.kind for table in fit.tally.tables])
    categories_ = Derived(
        lambda fit: [levels if kind == "categorical" else None for kind, _, levels in fit.tally.tables]
    )
    _groups = Derived(_layout)
    _readers = Derived(
        lambda fit: [(index, reader_of(fit.tally.tables[index])) for part in _layout(fit) for index in part]
    )

    def __init__(
        self, kinds: object = None, *, alpha: float = 1.0, priors: object = None, var_smoothing: float = 1e-9
    ) -> None:
        self.kinds, self.alpha, self.priors, self.var_smoothing = kinds, alpha, priors, var_smoothing

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @staticmethod
    def _options(params: Options, columns: int, names: list[str] | None) -> Options:
        alpha = check_real(params["alpha"], "alpha", ALPHA.lowest, ALPHA.highest)
        return gaussian_options(params) | {"alpha": alpha, "kinds": _kinds(params["kinds"], columns, names)}

    @staticmethod
    def _tabulate(options: Options, part: Labelled) -> list[ClassTable]:
        kinds = [kind or part.rows.kind(index) for index, kind in enumerate(options["kinds"])]
        tables: dict[int, ClassTable] = {}
        for kind in KINDS:
            indices = [index for index, found in enumerate(kinds) if found == kind]
            if kind in ("bernoulli", "categorical"):
                tables |= {index: _tabulate_labels(part, kind, index) for index in indices}
            elif indices:
                tables.update(zip(indices, _tabulate_numbers(part, kind, indices), strict=True))
        return [tables[index] for index in range(len(kinds))]

    @staticmethod
    def _terms(fit: Fit) -> list[Terms]:
        (gaussian, counted, labelled), alpha = _layout(fit), fit.options["alpha"]
        groups = []
        if gaussian:
            groups.append(Normals(_joined(fit, gaussian), fit.options["var_smoothing"]).terms(gaps=True))
        if counted:
            groups.append(
                Terms(LINEAR, len(counted), RULES["multinomial"], log_shares(_joined(fit, counted), alpha))
            )
        if labelled:
            tables = [fit.tally.tables[index] for index in labelled]
            counts = [
                field(values, "count")[:, :0] if kind == "gaussian" else values for kind, values, _ in tables
            ]
            groups.append(lookup_terms([log_shares(table, alpha) for table in counts], CODE))
        return groups

    @staticmethod
    def _suits(tables: list[ClassTable], columns: int) -> bool:
        widths = {"gaussian": 1, "multinomial": 1, "bernoulli": 2}
        return len(tables) == columns and all(
            values.shape[1] == widths.get(kind, values.shape[1])
            and (levels is None) == (kind in ("gaussian", "multinomial"))
            for kind, values, levels in tables
        )

    def _matrix(self, frame: Frame) -> Array:
        """The columns as numbers and codes, in the kernel's order."""
        gaussian, counted, _ = self._groups
        if len(gaussian) == frame.shape[1]:
            return frame.matrix(gaussian)
        numbers = [frame.numbers(index) for index in gaussian + counted]
        codes = [Numbers(reader.column(frame, index)) for index, reader in self._readers[len(numbers) :]]
        return side_by_side(numbers + codes)

    def _try(self, rows: Frame, answer: int, table: object = None) -> Array | None:
        result = self._compiled.scorer.answer(answer, view_of(self._matrix(rows)))
        if result is None:
            for index in sorted(self._groups[0] + self._groups[1]):
                rows.check(index, self.kinds_[index])
        return result

    def _answer_one(self, row: Any, answer: int) -> Any:
        readers = self._readers
        cells = row if type(row) in (list, tuple) and len(row) == len(readers) else self._cells(row)
        numbers = [reader.cell(cells[index]) for index, reader in readers]
        result = self._compiled.evidence.answer_one(numbers, answer)
        return self._score(self._one_row(cells), answer, "row")[0] if result is None else result

    def _one_row(self, cells: Any) -> Frame:
        names: list[Any] = self._names() or list(range(len(cells)))
        return Frame(Table(names, [object_array([as_cell(cell)]) for cell in cells], 1), "row")

    def _column_terms(self, cells: Any) -> Floats:
        numbers = [reader.cell(cells[index]) for index, reader in self._readers]
        is_plain = self._compiled.evidence.answer_one(numbers, JOINT) is not None
        row = np.array([numbers], float) if is_plain else self._matrix(self._one_row(cells))
        terms = self._compiled.scorer.column_terms(view_of(row))
        return terms[np.argsort([index for part in self._groups for index in part])]
