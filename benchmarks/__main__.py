"""`python -m benchmarks [topic ...] [pytest options]` runs the races with every peer at its best."""

import sys
from itertools import takewhile
from pathlib import Path

import pytest

from benchmarks import environment

# Pytest's plug-ins load NumPy before any conftest runs.
environment.prepare()

folder = Path(__file__).parent
topics = list(takewhile(lambda word: not word.startswith("-"), sys.argv[1:]))
paths = [str(folder / f"test_{topic}.py") for topic in topics] or [str(folder)]
sys.exit(pytest.main(["-q", *paths, *sys.argv[1 + len(topics) :]]))
