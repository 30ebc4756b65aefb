import polars as pl

from benchmarks.sweep import case, exempt
from benchmarks.test_profile import Job, with_polars, with_statkern


@case(
    "Profile.update",
    takes="missing",
    covers="Profile.summary Profile.corr Profile.mutual_information Profile.merge Profile.push",
    largest=1e7,
)
def profile(data):
    """A push is an update with one row, and every update ends in a merge."""
    rows = max(data.size // 8, 25)
    columns = {f"x{j}": data.column(rows) for j in range(5)}
    columns |= {name: data.labels(levels, rows) for name, levels in (("y", 2), ("by", 20), ("kind", 200))}
    frame = pl.DataFrame({name: pl.Series(column, nan_to_null=True) for name, column in columns.items()})
    labelled = [column.name for column in frame if column.n_unique() <= 10_000]
    job = Job("y", "by", labelled, [name for name in columns if name != "by"], "kind")
    return lambda: with_statkern(columns, job), {"polars": lambda: with_polars(frame, job)}


exempt("Profile.copy")
