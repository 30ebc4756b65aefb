"""`python -m benchmarks.sweep [topic ...]` prints where statkern is not well ahead, worst first."""

import argparse
import logging
import warnings
from collections import Counter

from benchmarks import environment

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("topics", nargs="*")
parser.add_argument("-k", nargs="+", default=[""], help="only the cases whose names hold one of these")
parser.add_argument("--sizes", nargs="+", type=float, default=[100, 1e4, 1e6], help="values in the input")
parser.add_argument("--forms", nargs="+", help="such as float32, strided, weights, polars-nulls or photos")
parser.add_argument("--threads", type=int)
parser.add_argument("--tier", choices=["avx2"])
parser.add_argument("--all", action="store_true", help="print the wins too")
parser.add_argument("--growth", action="store_true", help="our costs at the last size and at ten times it")
parser.add_argument("--uncovered", action="store_true", help="list the public calls that have no case")
options = parser.parse_args()
environment.prepare(options.threads, options.tier)
VERDICTS = ["ahead", "within overhead", "at the limit", "under 2x", "slower"]


def print_ratios(cases):
    from benchmarks.report import duration
    from benchmarks.sweep import inputs, measure

    results = list(measure.sweep(cases, options.forms or inputs.FORMS, options.sizes))
    for result in sorted(results, key=lambda result: result.ratio):
        if options.all or result.verdict in VERDICTS[-2:]:
            times = f"{duration(result.ours)} against {result.peer}'s {duration(result.theirs)}"
            work = f"{result.name}, {result.size:,} {result.form}"
            print(f"{result.ratio:7.2f}x  {work}: {times} ({result.verdict})")
    verdicts = Counter(result.verdict for result in results)
    print(", ".join(f"{verdicts[verdict]} {verdict}" for verdict in VERDICTS))


def print_growth(cases):
    from benchmarks.report import duration
    from benchmarks.sweep.inputs import NotThisForm
    from benchmarks.sweep.measure import costs

    lines = []
    for case in (case for case in cases if case.largest > 100):
        size = int(min(options.sizes[-1], case.largest))
        try:
            (first, first_bytes), (second, second_bytes) = costs(case, size), costs(case, 10 * size)
        except NotThisForm:
            continue
        memory = f"{first_bytes / 1e6:.0f} to {second_bytes / 1e6:.0f} MB"
        lines.append(
            (second / first, f"{case.name}, {size:,}: {duration(first)} to {duration(second)}, {memory}")
        )
    for factor, text in sorted(lines, reverse=True):
        print(f"{factor:6.1f}x  {text}")


def main():
    import pyarrow

    import statkern
    from benchmarks.sweep import coverage

    logging.disable(logging.INFO)
    pyarrow.set_cpu_count(statkern.get_num_threads())
    if options.uncovered:
        print(*coverage.uncovered())
        return
    cases = coverage.load(options.topics or coverage.topics())
    warnings.simplefilter("ignore")
    chosen = [case for case in cases if any(word in case.name for word in options.k)]
    (print_growth if options.growth else print_ratios)(chosen)


main()
