"""How long each long kernel can leave Ctrl-C unanswered: python -m benchmarks.interrupts [values [name ...]]

Waits are in CPU time on one thread, so other load on the machine does not count.
"""

import signal
import sys
import time
import warnings
from functools import partial

import statkern as stk
from tests.runtime.workloads import ACCUMULATORS, FUNCTIONS, MODELS, Data

LONGEST_RUN = 3.0


def longest_wait(call):
    """The longest time between two runs of a signal handler, where it ended, and the time of the call."""
    start = last = time.thread_time()
    worst = (0.0, "")

    def note(_, frame):
        nonlocal last, worst
        now = time.thread_time()
        worst, last = max(worst, (now - last, f"{frame.f_globals['__name__']}:{frame.f_lineno}")), now
        if now - start > LONGEST_RUN:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, note)
    signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
    try:
        call()
    except KeyboardInterrupt:
        worst = max(worst, (time.thread_time() - last, "stopping"))
    signal.setitimer(signal.ITIMER_REAL, 0)
    return *worst, time.thread_time() - start


def calls(data):
    for name, function in FUNCTIONS.items():
        yield name, partial(function, data)
    for name, (make, arguments) in ACCUMULATORS.items():
        yield name, partial(make().update, *arguments(data))
    for name, (make, attribute, method) in MODELS.items():
        rows = getattr(data, attribute)
        yield f"{name}.fit", partial(make().fit, rows, data.y)
        yield f"{name}.{method}", partial(getattr(make().fit(rows[:2000], data.y[:2000]), method), rows)


def main(values="40000000", *names):
    warnings.simplefilter("ignore", stk.ConvergenceWarning)
    stk.set_num_threads(1)
    for name, call in calls(Data(int(values))):
        if not names or name in names:
            wait, place, total = longest_wait(call)
            print(f"{name:34} {wait:.3f} s of {total:.2f} s  {place}", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
