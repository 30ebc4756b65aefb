"""`python -m benchmarks [topic ...] [pytest options]` runs the races with every peer at its best."""

import os
import sys
from itertools import takewhile
from pathlib import Path

import pytest

# OpenBLAS reads these as NumPy loads, which pytest's plug-ins do before any conftest runs.
os.environ.pop("OPENBLAS_L2_SIZE", None)
os.environ.pop("OPENBLAS_CORETYPE", None)
if Path("/proc/cpuinfo").exists() and "avx512f" in Path("/proc/cpuinfo").read_text():
    os.environ["OPENBLAS_CORETYPE"] = "SkylakeX"

folder = Path(__file__).parent
topics = list(takewhile(lambda word: not word.startswith("-"), sys.argv[1:]))
paths = [str(folder / f"test_{topic}.py") for topic in topics] or [str(folder)]
sys.exit(pytest.main(["-q", *paths, *sys.argv[1 + len(topics) :]]))
