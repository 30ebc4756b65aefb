"""The variables that put each peer at its best. They are read as NumPy loads, so this module imports none."""

import os
from pathlib import Path

THREAD_VARIABLES = ("STATKERN", "OMP", "OPENBLAS", "MKL", "NUMBA")


def prepare(threads=None, tier=None):
    """Holds statkern and its peers alike to a number of threads, or to AVX2."""
    os.environ.pop("OPENBLAS_L2_SIZE", None)
    os.environ.pop("OPENBLAS_CORETYPE", None)
    if tier == "avx2":
        os.environ.update(
            STATKERN_SIMD="avx2",
            OPENBLAS_CORETYPE="Haswell",
            NPY_DISABLE_CPU_FEATURES="X86_V4 AVX512_ICL AVX512_SPR",
            MKL_ENABLE_INSTRUCTIONS="AVX2",
            FAISS_OPT_LEVEL="avx2",
        )
    elif Path("/proc/cpuinfo").exists() and "avx512f" in Path("/proc/cpuinfo").read_text():
        os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"
    if threads:
        os.environ.update({f"{name}_NUM_THREADS": str(threads) for name in THREAD_VARIABLES})
        os.environ["POLARS_MAX_THREADS"] = str(threads)
