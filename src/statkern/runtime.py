"""The thread count, and a report of how the library is set up."""

import os
import sys

import numpy as np
import threadpoolctl

from statkern._kernels import TIER
from statkern._kernels.runtime import cpu, pool
from statkern.input import check_integer

__all__ = ["get_include", "get_num_threads", "set_num_threads", "show_config"]

_MOST_THREADS = 1024


def set_num_threads(n: int) -> None:
    """Limit the threads that later calls use. Results do not depend on it.

    The limit starts as STATKERN_NUM_THREADS, or else OMP_NUM_THREADS, or else the number of usable CPUs.

    Parameters
    ----------
    n : int
        From 1 to 1,024. It holds for the whole process.

    Examples
    --------
    >>> stk.set_num_threads(1)
    >>> stk.get_num_threads()
    1
    """
    pool.set_threads(check_integer(n, "n", 1, _MOST_THREADS))


def get_num_threads() -> int:
    """The most threads that a call uses.

    Returns
    -------
    int

    Examples
    --------
    >>> stk.set_num_threads(2)
    >>> stk.get_num_threads()
    2
    """
    return pool.get_threads()


def get_include() -> str:
    """The folder that holds statkern.h, the header of the C interface.

    Returns
    -------
    str
        For a C compiler's include path.

    Examples
    --------
    >>> import os
    >>> "statkern.h" in os.listdir(stk.get_include())
    True
    """
    return os.path.join(os.path.dirname(__file__), "include")


def show_config() -> None:
    """Print the version, the SIMD tier in use and the thread count.

    Examples
    --------
    >>> stk.show_config()
    statkern ..., compiler ...
    Python ..., NumPy ...
    SIMD tier: ... (available: ...)
    threads: ...
    """
    print(f"statkern {cpu.version}, compiler {cpu.compiler}")
    print(f"Python {sys.version.split()[0]}, NumPy {np.__version__}")
    print(f"SIMD tier: {TIER} (available: {', '.join(cpu.usable_tiers())})")
    print(f"threads: {get_num_threads()}")


def _default_threads() -> int:
    if own := os.environ.get("STATKERN_NUM_THREADS", "").strip():
        if not own.isdecimal():
            raise ValueError(f"STATKERN_NUM_THREADS must be a positive integer, not {own!r}")
        return check_integer(int(own), "STATKERN_NUM_THREADS", 1, _MOST_THREADS)
    # OpenMP's variable lists a count for each nesting level. It is not ours, so a bad one is passed over.
    shared = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if shared.isdecimal() and int(shared) > 0:
        return min(int(shared), _MOST_THREADS)
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cpus or 1, _MOST_THREADS)


class _PoolController(threadpoolctl.LibController):  # type: ignore[misc]
    """Lets threadpoolctl limit the pool along with those of BLAS and OpenMP."""

    user_api = internal_api = "statkern"
    filename_prefixes = ("pool.",)
    check_symbols = ("statkern_thread_pool",)

    def get_num_threads(self) -> int:
        return pool.get_threads()

    def set_num_threads(self, num_threads: int) -> None:
        pool.set_threads(min(max(num_threads, 1), _MOST_THREADS))

    def get_version(self) -> str:
        return cpu.version


threadpoolctl.register(_PoolController)
set_num_threads(_default_threads())
