"""Times the cases beside their peers, and measures how their costs grow."""

import re
import time
import timeit
from functools import cache
from pathlib import Path
from typing import NamedTuple

from benchmarks import report
from benchmarks.sweep.inputs import FORMS, Inputs, NotThisForm, forget

CALL_OVERHEAD = 5e-6
LARGE = 1_000_000
# The share of a plain scan's rate, over as many bytes as a call reads and writes, that counts as the limit.
NEAR_LIMIT = 0.7
PAUSE = 0.1


class Result(NamedTuple):
    topic: str
    name: str
    form: str
    size: int
    ours: float
    peer: str
    theirs: float
    moved_bytes: int

    @property
    def ratio(self):
        return self.theirs / self.ours

    @property
    def verdict(self):
        if self.ours > self.theirs + CALL_OVERHEAD:
            return "slower"
        if self.size < LARGE or self.ratio >= 2 or self.ours < CALL_OVERHEAD:
            return "ahead" if self.ratio >= 1 else "within overhead"
        at_limit = self.moved_bytes / self.ours >= NEAR_LIMIT * _scan_rate(self.moved_bytes.bit_length())
        return "at the limit" if at_limit else "under 2x"


def best_time(call, repeat=2):
    """The first call counts only if it is long, since it may load or compile code."""
    if (first := timeit.timeit(call, number=1)) > 2:
        return first
    if (second := timeit.timeit(call, number=1)) > 0.01 and repeat == 2:
        return min(first, second)
    number = max(int(3e-4 / second), 1)
    return min(timeit.repeat(call, number=number, repeat=repeat)) / number


@cache
def _scan_rate(log_bytes):
    """The rate from whichever cache or memory holds about 2 ** log_bytes bytes."""
    return report.scan_rate(2**log_bytes * 3 // 4)


def _prepared(case, form, size):
    if FORMS[form].extra not in {"", *case.takes}:
        raise NotThisForm
    ours, peers = case.build(data := Inputs(size, FORMS[form]))
    peers = {name: call for name, call in peers.items() if call}
    if not data.is_distinct or not peers:
        raise NotThisForm
    return ours, peers, data.held_bytes


def compare(case, form, size):
    ours, peers, held_bytes = _prepared(case, form, size)
    moved_bytes = held_bytes + getattr(ours(), "nbytes", 0)
    our_time = best_time(ours)
    theirs, peer = min((best_time(call), name) for name, call in peers.items())
    if theirs < our_time * (2 if size >= LARGE else 1):
        # Both sides of a close result are timed again, once a large call's idle threads stop spinning.
        pause = PAUSE * (size >= LARGE)
        time.sleep(pause)
        our_time = min(our_time, best_time(ours, 5))
        theirs = min(theirs, best_time(peers[peer], 5))
    return Result(case.topic, case.name, form, size, our_time, peer, theirs, moved_bytes)


def sweep(cases, forms, sizes):
    """A case meets the sizes up to its largest, and its largest in place of those above."""
    planned = {case: {int(min(size, case.largest)) for size in sizes} for case in cases}
    for size in sorted(set().union(*planned.values())):
        for case in (case for case in cases if size in planned[case]):
            for form in forms:
                try:
                    yield compare(case, form, size)
                except NotThisForm:
                    continue
                except Exception as error:
                    error.add_note(f"in {case.name}, {size:,} {form}")
                    raise
        forget()


def _resident(field):
    return 1024 * int(re.search(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[1])


def costs(case, size):
    """Our time, and the bytes that the call needs beyond its input and its result. Linux only."""
    ours = _prepared(case, "float64", size)[0]
    seconds = best_time(ours)
    # This resets the peak of the resident size.
    Path("/proc/self/clear_refs").write_text("5")
    before = _resident("VmRSS")
    result_bytes = getattr(ours(), "nbytes", 0)
    return seconds, max(_resident("VmHWM") - before - result_bytes, 0)
