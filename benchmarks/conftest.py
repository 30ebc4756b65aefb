"""Races statkern against its peers, and prints the table of ratios."""

import math
import statistics
import time

import pytest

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
def race(benchmark):
    """`race(work, ours, {name: peer}, agree, target=)` times functions of no arguments in turns.

    `agree(our_result, peer_result)` asserts that both did the same work. The ratio is the fastest peer's
    median time over ours. A missed target is reported, and is no failure.
    """

    def run(work, ours, peers, agree, *, target=None, rounds=5):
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
        benchmark.extra_info.update(row, calls_per_round=us.calls)
        ROWS.append(row)

    return run


def duration(seconds):
    unit, size = next((u, s) for u, s in [("s", 1), ("ms", 1e-3), ("µs", 1e-6), ("ns", 1e-9)] if seconds >= s)
    return f"{seconds / size:.3g} {unit}" if seconds / size < 999 else f"{seconds / size:.0f} {unit}"


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config):
    # The plug-in's own table would show a round of many calls as one call.
    config.option.benchmark_quiet = True


def pytest_terminal_summary(terminalreporter):
    import threadpoolctl

    import statkern
    from statkern._kernels import TIER

    write = terminalreporter.write_line
    write(f"\nstatkern: {TIER}, {statkern.get_num_threads()} threads")
    for pool in threadpoolctl.threadpool_info():
        write(
            f"{pool['prefix']}: {pool.get('architecture', pool['user_api'])}, {pool['num_threads']} threads"
        )
    write("\n| work | statkern | fastest peer | its time | ratio | target |\n|---|---|---|---|---|---|")
    for row in ROWS:
        ratio, target = row["theirs"] / row["ours"], row["target"]
        goal = "" if target is None else f"{target:g}x" + " (missed)" * (ratio < target)
        cells = [
            row["work"],
            duration(row["ours"]),
            row["peer"],
            duration(row["theirs"]),
            f"{ratio:.1f}x",
            goal,
        ]
        write(f"| {' | '.join(cells)} |")
