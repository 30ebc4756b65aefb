import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import threadpoolctl

import statkern as stk
from statkern._kernels.input.scan import first_outside
from statkern._kernels.runtime.cpu import usable_tiers
from statkern.input import view_of
from tests.support import run_python

pytestmark = pytest.mark.any_tier


@pytest.mark.parametrize("tier", usable_tiers())
def test_the_environment_picks_the_tier(tier):
    code = "import statkern._kernels.input.scan as kernel; print(kernel.__file__)"
    assert f"scan_{tier}." in run_python(code, STATKERN_SIMD=tier).stdout


@pytest.mark.parametrize("variable", ["STATKERN_SIMD", "STATKERN_NUM_THREADS"])
def test_a_bad_setting_is_named(variable):
    assert f"ValueError: {variable} must be" in run_python("import statkern", **{variable: "many"}).stderr


@pytest.mark.parametrize(("own", "openmp", "expected"), [("3", "7", 3), (None, "7,2", 7)])
def test_default_thread_count(own, openmp, expected):
    code = "import statkern; print(statkern.get_num_threads())"
    assert int(run_python(code, STATKERN_NUM_THREADS=own, OMP_NUM_THREADS=openmp).stdout) == expected


def test_thread_count_is_checked_and_shown(capsys):
    with pytest.raises(ValueError, match="n must be at least 1"):
        stk.set_num_threads(0)
    stk.set_num_threads(3)
    stk.show_config()
    assert "threads: 3" in capsys.readouterr().out


def test_many_callers_share_the_pool():
    stk.set_num_threads(4)
    view = view_of(np.arange(1_000_000.0))
    limits = range(0, 999_000, 4995)
    with ThreadPoolExecutor(6) as callers:
        found = list(callers.map(lambda limit: first_outside(view, 0, limit), limits))
    assert found == [(limit + 1, 0) for limit in limits]


SCAN_SET_UP = """
    import os, signal, time
    import numpy as np
    from statkern._kernels.input.scan import first_outside
    from statkern.input import view_of
    def scan(count):
        return first_outside(view_of(np.broadcast_to(1.0, count)), 0, 1)
"""


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="counts threads through /proc")
def test_a_forked_child_starts_its_own_workers():
    code = """
    scan(10**7)
    if os.fork() == 0:
        print(scan(10**7), len(os.listdir("/proc/self/task")), flush=True)
        os._exit(0)
    os.wait()
    """
    assert run_python(SCAN_SET_UP + code, STATKERN_NUM_THREADS="3").stdout == "None 3\n"


def test_ctrl_c_ends_a_call_that_would_run_for_minutes():
    code = """
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    signal.setitimer(signal.ITIMER_REAL, 0.05)
    try:
        scan(10**13)
    except KeyboardInterrupt:
        print("stopped", scan(10**7))
    """
    assert run_python(SCAN_SET_UP + code).stdout == "stopped None\n"


def test_threadpoolctl_sees_and_limits_the_pool():
    stk.set_num_threads(3)
    pools = [pool for pool in threadpoolctl.threadpool_info() if pool["user_api"] == "statkern"]
    assert [pool["num_threads"] for pool in pools] == [3]
    with threadpoolctl.threadpool_limits(1):
        assert stk.get_num_threads() == 1
    assert stk.get_num_threads() == 3
