"""NIST's Statistical Reference Datasets, whose headers hold certified values."""

import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose

import statkern as stk
from statkern.reference import moments as oracle

FOLDER = Path(__file__).parents[3] / "shared/data/nist"
# Parsing the decimals as float64 changes some sets, so that exact arithmetic matches only these digits.
DIGITS = {"Mavro": 13.0, "Michelso": 13.7, "NumAcc3": 9.4, "NumAcc4": 8.2}
DIGITS |= dict.fromkeys(["Lew", "Lottery", "NumAcc1", "NumAcc2", "PiDigits"], 14.0)

pytestmark = pytest.mark.skipif(not FOLDER.is_dir(), reason="NIST's files are not in ../shared/data/nist")


def load(name, *labels):
    lines = (FOLDER / f"{name}.dat").read_text().splitlines()
    certified = [float(re.search(rf"{label}\s+(\S+)", "\n".join(lines[:60]))[1]) for label in labels]
    return np.loadtxt(lines[60:]), *certified


@pytest.mark.parametrize("name", DIGITS)
def test_mean_and_standard_deviation(name):
    x, mean, deviation = load(name, "ybar:", r" s:")
    streamed, exact = stk.Moments().update(iter(np.array_split(x, 7))), oracle.std(x.tolist(), 1)
    assert_allclose([stk.mean(x), streamed.mean()], mean, rtol=1e-14)
    assert_allclose([stk.std(x, ddof=1), streamed.std(1)], deviation, rtol=10 ** -DIGITS[name])
    assert_allclose([stk.std(x, ddof=1), streamed.std(1)], exact, rtol=1e-14)


def test_norris_r_squared():
    rows, r_squared = load("Norris", "R-Squared")
    assert_allclose(stk.corr(*rows.T) ** 2, r_squared, rtol=1e-14)


def test_longley_r_squared_from_the_correlation_matrix():
    rows, r_squared = load("Longley", "R-Squared")
    r = stk.corr(rows)
    assert_allclose(r[0, 1:] @ np.linalg.solve(r[1:, 1:], r[0, 1:]), r_squared, rtol=1e-13)
