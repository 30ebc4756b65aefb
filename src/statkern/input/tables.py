"""Tables and columns of pandas, polars and Arrow."""

import sys


def is_instance(value: object, package: str, *classes: str) -> bool:
    """Whether `value` is of one of a package's classes. A package that is not loaded stays so."""
    module = sys.modules.get(package)
    return module is not None and isinstance(value, tuple(getattr(module, name) for name in classes))


def column_names(value: object) -> list[str] | None:
    """The names of a table's columns. None for an array, or if a name is not text. A stream is not read."""
    if is_instance(value, "pyarrow", "Table", "RecordBatch", "RecordBatchReader"):
        return list(value.schema.names)  # type: ignore[attr-defined]
    names = list(getattr(value, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None
