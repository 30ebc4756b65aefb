"""`python -m benchmarks.accuracy` measures errors against mpmath, and writes docs/accuracy.md.

To add a topic, write a function that yields `Row`s, and list it in `SECTIONS`.
"""

import platform
from pathlib import Path
from typing import NamedTuple

import mpmath
import numpy as np
import scipy.special

from statkern import special
from statkern._kernels import TIER
from tests.special.exact import exact
from tests.special.regions import REGIONS


class Row(NamedTuple):
    function: str
    arguments: str
    ours: np.ndarray  # the error at each point
    theirs: np.ndarray
    note: str = ""


def scipy_form(name):
    """SciPy's function, or what its users write in place of one; and which of the two it is."""
    if hasattr(scipy.special, name):
        return getattr(scipy.special, name), ""
    if name == "log_binom":
        gammaln = scipy.special.gammaln
        return lambda n, k: gammaln(n + 1) - gammaln(k + 1) - gammaln(n - k + 1), "by `gammaln`"
    plain = name.removeprefix("log_")
    return lambda *arguments: np.log(getattr(scipy.special, plain)(*arguments)), f"`log({plain})`"


def special_functions():
    for region in REGIONS:
        name = region.function
        arguments = region.arguments(250 if "shapes" in region.words or "1e300" in region.words else 2000)
        truth = [exact(name, *row) for row in arguments.T]
        peer, note = scipy_form(name)
        ours, theirs = (
            region.errors(function(*arguments), truth) for function in (getattr(special, name), peer)
        )
        yield Row(name, region.words + " †" * (region.floor == 1), ours, theirs, note)


SECTIONS = {"Special functions": special_functions}

INTRODUCTION = """\
# Accuracy

The worst relative error of each function over seeded random arguments, beside SciPy's on the same arguments.
One ulp is between 1.1e-16 and 2.2e-16. In rows marked †, the error is absolute where the value is under 1.
A sampled worst case is no bound: [special.md](special.md) gives the bounds that the tests enforce.

Shapes, and ranges written with exponents, are sampled evenly in the logarithm. The incomplete functions are
measured in both tails, at probabilities down to 1e-307.

`python -m benchmarks.accuracy` writes this page. It was measured on {machine}, tier {tier},
with SciPy {scipy}, against mpmath {mpmath} at 40 digits or more.
"""


def worst(errors):
    finite = np.isfinite(errors)
    return f"{errors[finite].max():.1e}" + (f", and {np.sum(~finite)} not finite" if not finite.all() else "")


def main():
    versions = {"scipy": scipy.__version__, "mpmath": mpmath.__version__}
    lines = [INTRODUCTION.format(machine=platform.machine(), tier=TIER, **versions)]
    for title, rows in SECTIONS.items():
        lines += [f"## {title}\n", "| function | arguments | points | statkern | SciPy |", "|---" * 5 + "|"]
        for row in rows():
            theirs = worst(row.theirs) + f" ({row.note})" * bool(row.note)
            lines.append(
                f"| `{row.function}` | {row.arguments} | {len(row.ours)} | {worst(row.ours)} | {theirs} |"
            )
        lines.append("")
    (Path(__file__).parent.parent / "docs" / "accuracy.md").write_text("\n".join(lines))


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
