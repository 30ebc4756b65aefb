"""What this build holds, and how much of it this CPU can run."""

cdef extern from "simd/detect.h":
    bint cpu_runs_avx2()
    bint cpu_runs_avx512()
    const char* STATKERN_TIERS
    const char* STATKERN_VERSION
    const char* STATKERN_COMPILER

version = STATKERN_VERSION.decode()
compiler = STATKERN_COMPILER.decode()


def usable_tiers():
    """The tiers that are built and that this CPU runs, slowest first."""
    runs = {"baseline": True, "avx2": cpu_runs_avx2(), "avx512": cpu_runs_avx512()}
    return [tier for tier in STATKERN_TIERS.decode().split() if runs[tier]]
