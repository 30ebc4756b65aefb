"""Results as tables: aligned text in a terminal, and HTML in a notebook. Users' text stays text."""

from collections.abc import Callable, Collection, Mapping
from functools import partial
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np

MOST_ROWS = 60
MOST_COLUMNS = 30
_LONGEST_CELL = 40
_LONGEST_PARAMETER = 100
_LINE = 100
_GAP = "..."


class Section(NamedTuple):
    """A title and columns of one length. `formats` gives some columns a format for floats, such as ".1%".

    The first `label_columns` name the rows. Their numbers are no quantities, and are shown as they are.
    """

    title: str
    columns: Mapping[Any, Any]
    formats: Mapping[Any, str] | None = None
    label_columns: int = 1


class _Column(NamedTuple):
    cells: list[str]  # the heading first
    is_numeric: bool


class Printable:
    """Gives a class that can describe itself as sections its `repr` and its look in a notebook."""

    __slots__ = ()

    def _sections(self) -> list[Section]:
        raise NotImplementedError

    def __repr__(self) -> str:
        return "\n\n".join(map(_as_text, self._sections()))

    def _repr_html_(self) -> str:
        return "\n".join(map(as_html, self._sections()))


class ResultTable(Printable, dict[str, Any]):
    """A dict of columns, which pandas, polars and pyarrow accept, and which prints as a table."""

    label_columns = 1

    def row(self, label: object) -> dict[str, Any]:
        """The row that has this label in its first column."""
        labels = list(next(iter(self.values()), ()))
        if label not in labels:
            raise KeyError(label)
        index = labels.index(label)
        return {name: column[index] for name, column in self.items()}

    def _sections(self) -> list[Section]:
        return [Section("", self, None, self.label_columns)]


def unused_name(name: str, taken: Collection[str]) -> str:
    """A heading that is not among those taken."""
    while name in taken:
        name += "_"
    return name


def _printable(text: str) -> str:
    """Line breaks and a terminal's control codes are shown, not obeyed."""
    return text if text.isprintable() else "".join(c if c.isprintable() else repr(c)[1:-1] for c in text)


def _is_whole(value: Any) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool | np.timedelta64)


def _has_separators(value: Any) -> bool:
    return _is_whole(value) and abs(int(value)) >= 10_000


def exact_text(value: Any) -> str:
    """All of a label. A date leaves out the parts of the time that are 0."""
    if isinstance(value, tuple):
        return ", ".join(map(exact_text, value))
    return str(np.datetime_as_string(value, "auto") if isinstance(value, np.datetime64) else value)


def _label_text(value: Any) -> str:
    text = "" if value is None else exact_text(value)
    text = text.removesuffix(".0") if isinstance(value, float | np.floating) else text
    return _printable(text if len(text) <= _LONGEST_CELL else text[: _LONGEST_CELL - len(_GAP)] + _GAP)


def cell_text(value: Any, number_format: str | None = None, separated: bool = False) -> str:
    """`separated` gives thousands separators to integers of four digits too, as their neighbours have."""
    if isinstance(value, float | np.floating):
        if number_format is None and 1e5 <= abs(float(value)) < 1e15:
            return f"{value:,.0f}"
        return format(value, number_format or ".6g") if value == value else "nan"
    return f"{value:,}" if _has_separators(value) or (separated and _is_whole(value)) else _label_text(value)


def brief(value: Any) -> str:
    """A parameter on one short line."""
    if getattr(value, "shape", None):
        kind = "array" if isinstance(value, np.ndarray) else type(value).__name__
        return f"<{kind} of shape {value.shape}>"
    text = repr(value)
    return text if len(text) <= _LONGEST_PARAMETER else f"{text[:_LONGEST_PARAMETER]}{_GAP}"


def contents(value: Any) -> str:
    """An attribute for one cell: a vector's values if they fit, and the shape of a larger array."""
    if isinstance(value, list) or (isinstance(value, np.ndarray) and value.ndim == 1):
        text = ", ".join(cell_text(item, ".4g") or repr(item) for item in value[:_LONGEST_CELL])
        return text if len(text) <= _LONGEST_CELL else f"<{len(value):,} items>"
    return cell_text(value) if np.isscalar(value) else brief(value)


def _shown(count: int, most: int) -> list[int | None]:
    """The indices that are shown, with None for the gap."""
    return (
        list(range(count)) if count <= most else [*range(most // 3), None, *range(count - most // 3, count)]
    )


def _columns(section: Section) -> list[_Column]:
    items = list(section.columns.items())
    rows = _shown(len(items[0][1]) if items else 0, MOST_ROWS)
    columns = []
    for index in _shown(len(items), MOST_COLUMNS):
        if index is None:
            columns.append(_Column([_GAP] * (len(rows) + 1), False))
            continue
        name, values = items[index]
        if index < section.label_columns:
            write: Callable[[Any], str] = _label_text
        else:
            separated = any(row is not None and _has_separators(values[row]) for row in rows)
            write = partial(cell_text, number_format=(section.formats or {}).get(name), separated=separated)
        cells = [_GAP if row is None else write(values[row]) for row in rows]
        is_text = any(row is not None and isinstance(values[row], str | bytes | tuple) for row in rows)
        columns.append(_Column([_label_text(name), *cells], not is_text))
    return columns


def _width(text: str) -> int:
    if text.isascii():
        return len(text)
    from unicodedata import combining, east_asian_width

    return sum(0 if combining(c) else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def _as_text(section: Section) -> str:
    """Columns that do not fit on a line go on below, beside a copy of the first."""
    panels: list[list[list[str]]] = []
    for cells, is_numeric in _columns(section):
        width = max(map(_width, cells))
        padded = [(" " * (width - _width(cell)), cell) for cell in cells]
        column = [space + cell if is_numeric else cell + space for space, cell in padded]
        if not panels:
            panels.append([])
        elif len(panels[-1]) > 1 and sum(_width(held[0]) + 2 for held in panels[-1]) + width > _LINE:
            panels.append(panels[0][:1])
        panels[-1].append(column)
    tables = ["\n".join("  ".join(row).rstrip() for row in zip(*panel, strict=True)) for panel in panels]
    return "\n".join(filter(None, [_printable(section.title), "\n\n".join(tables)]))


def as_html(section: Section) -> str:
    from html import escape

    def text(cell: str) -> str:
        # Notebooks typeset what lies between two dollar signs of one element.
        return escape(cell).replace("$", "<span>$</span>")

    def row(tag: str, index: int) -> str:
        cells = (
            f'<{tag} style="text-align: {"right" if is_numeric else "left"}">{text(cells[index])}</{tag}>'
            for cells, is_numeric in columns
        )
        return f"<tr>{''.join(cells)}</tr>"

    columns = _columns(section)
    caption = f'<caption style="text-align: left">{text(section.title)}</caption>' if section.title else ""
    body = "\n".join(row("td", index) for index in range(1, len(columns[0].cells) if columns else 0))
    return f"<table>{caption}<thead>{row('th', 0)}</thead><tbody>\n{body}\n</tbody></table>"
