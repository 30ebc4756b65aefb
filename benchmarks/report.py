"""The races' results as a table and a chart, and their place in docs/performance.md."""

import functools
import platform
import re
import timeit
from importlib.metadata import distributions
from pathlib import Path

import numpy as np

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
HEADING = "## Results\n"
COLUMNS = [
    "topic",
    "work",
    "statkern",
    "fastest peer",
    "its time",
    "ratio",
    "target",
    "reference",
    "of limit",
]
PEERS = [
    "bayesian-testing",
    "boost-histogram",
    "bottleneck",
    "dask",
    "dask-ml",
    "duckdb",
    "faiss-cpu",
    "kdepy",
    "numbagg",
    "numpy",
    "pandas",
    "polars",
    "pyarrow",
    "pykdtree",
    "river",
    "scikit-learn",
    "scikit-learn-intelex",
    "scipy",
    "statsmodels",
    "superkmeans",
]
LIMIT_NAMES = {"bytes": "memory", "float64": "dgemm", "float32": "sgemm"}


def duration(seconds):
    units = [("h", 3600), ("min", 60), ("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)]
    unit, size = next((unit, size) for unit, size in units if seconds >= size * (2 if size > 1 else 1))
    if seconds >= 3 * 86400:
        return f"{seconds / 86400:.0f} days"
    return f"{seconds / size:.3g} {unit}" if seconds / size < 999 else f"{seconds / size:,.0f} {unit}"


def _rate(amount, *ways):
    return amount / min(min(timeit.repeat(way, number=1, repeat=7)) for way in ways)


def scan_rate(size):
    """Bytes a second that all cores read from an array of `size` bytes, by OpenBLAS or by a plain scan."""
    from statkern.input import check_finite

    values = np.ones(size // 8 + 1)
    return _rate(values.nbytes, lambda: values @ values, lambda: check_finite(values, "values"))


@functools.cache
def limit(kind):
    """The memory's bytes a second, or the floating-point operations a second of OpenBLAS's matrix product."""
    if kind == "bytes":
        return scan_rate(800_000_000)
    matrix = np.ones((3000, 3000), kind)
    other, product = matrix.copy(), np.empty_like(matrix)
    return _rate(2 * 3000**3, lambda: np.matmul(matrix, other, product))


def setup():
    """The machine and the versions, as one paragraph."""
    import threadpoolctl

    import statkern
    from statkern._kernels import TIER
    from statkern._kernels.runtime.cpu import compiler

    cpuinfo = Path("/proc/cpuinfo").read_text() if Path("/proc/cpuinfo").exists() else ""
    cpu = re.findall(r"^(?:model name|cpu family|model)\s*: (.*)", cpuinfo, re.MULTILINE)[:3]
    machine = f"{cpu[2]} (family {cpu[0]}, model {cpu[1]})" if len(cpu) == 3 else platform.machine()
    blas = next((pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "blas"), {})
    versions = {package.name.lower().replace("_", "-"): package.version for package in distributions()}
    return (
        f"{machine}, {statkern.get_num_threads()} threads, {platform.system()}, "
        f"Python {platform.python_version()}. statkern {statkern.__version__} on its {TIER} tier, built by "
        f"{compiler}. OpenBLAS kernels: {blas.get('architecture', 'none')}.\n"
        f"Peers: {', '.join(f'{name} {versions[name]}' for name in PEERS if name in versions)}."
    )


def _cells(row):
    ratio, target, cost = row["theirs"] / row["ours"], row["target"], row["cost"]
    return [
        row["topic"],
        row["work"],
        duration(row["ours"]),
        row["peer"],
        duration(row["theirs"]),
        f"{ratio:.2f}x" if ratio < 2 else f"{ratio:.1f}x" if ratio < 100 else f"{ratio:.0f}x",
        "" if target is None else f"{target:g}x" + " (missed)" * (ratio < target),
        duration(row["reference"]) if row["reference"] else "",
        f"{cost[1] / row['ours'] / limit(cost[0]):.0%} {LIMIT_NAMES[cost[0]]}" if cost else "",
    ]


def table_rows(results):
    return [_cells(row) for row in results]


def table(rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in [COLUMNS, ["---"] * len(COLUMNS), *rows])


def draw_chart(rows, path):
    import matplotlib
    from matplotlib.figure import Figure

    ratios = {}
    for cells in rows:
        # These races state a cost, and have no rival.
        if not cells[COLUMNS.index("fastest peer")].startswith(("statkern", "NumPy alone")):
            ratios.setdefault(cells[0], []).append(float(cells[COLUMNS.index("ratio")][:-1]))
    figure = Figure((8, 1 + 0.28 * len(ratios)), layout="constrained")
    ax = figure.subplots()
    for place, values in enumerate(ratios.values()):
        colours = [
            "tab:blue" if value >= 2 else "tab:orange" if value >= 1 else "tab:red" for value in values
        ]
        ax.scatter(values, [place] * len(values), c=colours, alpha=0.6, linewidths=0)
    ax.axvline(1, color="black", linewidth=0.8)
    ax.axvline(2, color="gray", linewidth=0.8, linestyle=":")
    ax.set(xscale="log", xlabel="the fastest peer's time over statkern's, with a dot for each race")
    ax.set_yticks(range(len(ratios)), ratios)
    ax.xaxis.set_major_formatter("{x:g}x")
    ax.invert_yaxis()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "statkern"}):
        figure.savefig(path, metadata={"Date": None})


def write_page(rows):
    """Replaces the results. Rows that were not run again stay, if they come from the same set-up."""
    method, earlier = PAGE.read_text().split(HEADING)
    lines = [line for line in earlier.splitlines() if line.startswith("| ")][2:] if setup() in earlier else []
    kept = [[cell.strip() for cell in line.split("|")[1:-1]] for line in lines]
    merged = sorted({tuple(cells[:2]): cells for cells in kept + rows}.values(), key=lambda cells: cells[0])
    limits = (
        f"Limits: {limit('bytes') / 1e9:.0f} GB/s read from memory, {limit('float64') / 1e9:.0f} GFLOP/s in "
        f"dgemm and {limit('float32') / 1e9:.0f} GFLOP/s in sgemm."
    )
    draw_chart(merged, PAGE.with_suffix(".svg"))
    chart = "![The ratios of the table, by topic](performance.svg)"
    PAGE.write_text(f"{method}{HEADING}\n{setup()}\n{limits}\n\n{chart}\n\n{table(merged)}\n")
