"""Runs the scripts of examples/ as a user would."""

import subprocess
import sys
from pathlib import Path

import pytest

pytestmark = pytest.mark.any_tier


def run(script, *arguments):
    command = [sys.executable, Path(__file__).parents[1] / "examples" / script, *arguments]
    finished = subprocess.run(command, capture_output=True, text=True, timeout=300)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def test_demo():
    printed = run("demo.py")
    assert "Arrivals are 6.9 ± 44.6 minutes late" in printed
    assert "departure is 0.915" in printed
    assert "a prior worth 61 flights" in printed


def test_rank_flights():
    printed = run("rank_flights.py")
    assert "4,037 aircraft: prior Beta(47.05, 14.17)" in printed
    assert printed.split("carriers")[1].splitlines()[2].startswith("HA")


def test_pictures(tmp_path):
    run("pictures.py", tmp_path / "pictures.png")
    assert (tmp_path / "pictures.png").read_bytes().startswith(b"\x89PNG")


def test_larger_than_memory():
    lines = [line.split() for line in run("larger_than_memory.py", "0.32").splitlines()]
    assert [words[0] for words in lines[::2]] == ["moments", "covariance", "k-means"]
    assert lines[1][4] == lines[3][4]


def test_dask_cluster():
    assert "centres, less 1e9 [0.5, 10.5, 20.5]" in run("dask_cluster.py")
