"""`python -m benchmarks.accuracy` measures errors against exact values, and writes docs/accuracy.md."""

import platform
from importlib.metadata import version
from pathlib import Path

import numpy as np
import scipy.special

from benchmarks.hard_data import CASES
from statkern import special
from statkern._kernels import TIER
from tests.special.exact import exact
from tests.special.regions import REGIONS

PAGE = """\
# Accuracy

Each table gives the worst relative error over seeded random input, beside a peer's on the same input.
One ulp is between 1.1e-16 and 2.2e-16. The right values come from exact arithmetic, or from mpmath at
40 digits or more. A sampled worst case is no bound.

`python -m benchmarks.accuracy` writes this page. It was measured on {machine}, tier {tier}, with
{versions}.

## Statistics, distributions and models

Most of this data is hard on purpose. A neighbour or a label is "wrong" if it differs from what direct sums
of squared differences in float64 give.

| result | data | statkern | peer | its error |
|---|---|---|---|---|
{hard_data}

## Special functions

In rows marked †, the error is absolute where the value is under 1.
[special.md](special.md) gives the bounds that the tests enforce.

Shapes, and ranges written with exponents, are sampled evenly in the logarithm. The incomplete functions are
measured in both tails, at probabilities down to 1e-307; with shapes to 1e15, at probabilities up to 0.05.

| function | arguments | points | statkern | SciPy |
|---|---|---|---|---|
{special_functions}
"""


def worst(errors):
    """The largest error; or, given which answers are wrong, their number."""
    if errors.dtype == bool:
        return f"{errors.sum():,} of {errors.size:,} wrong"
    finite = np.isfinite(errors)
    parts = [f"{errors[finite].max():.1e}".replace("0.0e+00", "0")] if finite.any() else []
    return ", and ".join(parts + [f"{np.sum(~finite)} not finite"] * (not finite.all()))


def hard_data():
    for case in CASES:
        for result, data, ours, peer, theirs in case(np.random.default_rng(0)):
            yield result, data, worst(ours), peer, worst(theirs)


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
        arguments = region.arguments(200 if "shapes" in region.words or "1e300" in region.words else 2000)
        truth = [exact(name, *row) for row in arguments.T]
        peer, note = scipy_form(name)
        ours, theirs = (
            region.errors(function(*arguments), truth) for function in (getattr(special, name), peer)
        )
        words = region.words + (" †" if region.floor == 1 else "")
        yield f"`{name}`", words, str(len(ours)), worst(ours), worst(theirs) + f" ({note})" * bool(note)


def table(rows):
    return "\n".join(f"| {' | '.join(cells)} |" for cells in rows)


def main():
    page = PAGE.format(
        machine=platform.machine(),
        tier=TIER,
        versions=", ".join(
            f"{name} {version(name)}" for name in ("NumPy", "SciPy", "scikit-learn", "mpmath")
        ),
        hard_data=table(hard_data()),
        special_functions=table(special_functions()),
    )
    (Path(__file__).parent.parent / "docs" / "accuracy.md").write_text(page)


if __name__ == "__main__":
    with np.errstate(all="ignore"):
        main()
