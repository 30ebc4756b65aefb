"""Races statkern against its peers, and prints the table of ratios."""

import math
import statistics
import time

import pytest

from benchmarks import report

SHORTEST_SAMPLE = 0.02
# A call this long needs no warming up, and its time varies little.
LONG_CALL = 1.0
# Long enough for a contestant's idle threads to stop spinning.
PAUSE = 0.12

ROWS = []


class Contestant:
    def __init__(self, function):
        self.function, self.calls, self.samples = function, 1, []
        start = time.perf_counter()
        self.result = function()
        if (seconds := time.perf_counter() - start) < LONG_CALL:
            while (seconds := self.run()) < SHORTEST_SAMPLE / 2:
                self.calls = math.ceil(self.calls * SHORTEST_SAMPLE / seconds)
        self.trial = seconds / self.calls

    def run(self):
        function, start = self.function, time.perf_counter()
        for _ in range(self.calls):
            function()
        return time.perf_counter() - start

    def sample(self):
        self.samples.append(self.run() / self.calls)

    @property
    def median(self):
        return statistics.median(self.samples)


@pytest.fixture
def race(benchmark, request):
    """`race(work, ours, {name: peer}, agree, target=)` times functions of no arguments in turns.

    `agree(our_result, peer_result)` asserts that both did the same work. The ratio is the fastest peer's
    median time over ours. A missed target is reported, and is no failure.

    `cost=("bytes" | "float64" | "float32", amount)` is the least that the plain method must move or compute.
    `reference=(function, factor)` runs the pure-Python version on a job `factor` times smaller.
    """

    def run(work, ours, peers, agree, *, target=None, rounds=5, cost=None, reference=None):
        us = Contestant(ours)
        rivals = {}
        for name, function in peers.items():
            time.sleep(PAUSE)
            rivals[name] = Contestant(function)
            agree(us.result, rivals[name].result)
        best_trial = min(rival.trial for rival in rivals.values())
        cut = best_trial * (2 if best_trial < LONG_CALL else 1.2)
        finalists = {name: rival for name, rival in rivals.items() if rival.trial < cut}

        def time_peers():
            for rival in finalists.values():
                time.sleep(PAUSE)
                rival.sample()
            time.sleep(PAUSE)

        benchmark.pedantic(us.sample, setup=time_peers, rounds=rounds)
        name, fastest = min(finalists.items(), key=lambda item: item[1].median)
        row = {"work": work, "ours": us.median, "peer": name, "theirs": fastest.median, "target": target}
        row |= {"topic": request.path.stem.removeprefix("test_"), "cost": cost}
        row["reference"] = reference and Contestant(reference[0]).trial * reference[1]
        benchmark.extra_info.update(row, calls_per_round=us.calls)
        ROWS.append(row)

    return run


def pytest_addoption(parser):
    parser.addoption("--write", action="store_true", help="put the results in docs/performance.md")


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    # The plug-in's own table would show a round of many calls as one call.
    config.option.benchmark_quiet = True


def pytest_terminal_summary(terminalreporter, config):
    if ROWS:
        rows = report.table_rows(ROWS)
        terminalreporter.write_line(f"\n{report.setup()}\n\n{report.table(rows)}")
        if config.getoption("--write"):
            report.write_page(rows)
