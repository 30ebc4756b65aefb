import math

import mpmath as mp
import numpy as np
import pytest
from numpy.testing import assert_allclose

from statkern.estimation.results import normal_test, student_quantile, student_test

pytestmark = pytest.mark.any_tier


@pytest.mark.parametrize("df", [1, 2.5, 30, 1e4])
def test_students_tail(df):
    t = np.array([1e-9, 0.3, 2, 40, 1e8, 1e200])
    with mp.workdps(60):
        right = [mp.betainc(df / 2, 0.5, 0, df / (df + mp.mpf(v) ** 2), regularized=True) for v in t]
        logs = np.array([mp.log(p) for p in right], float)
    result = student_test(t, df, "two-sided")
    assert_allclose(result.log_pvalue, logs, rtol=1e-13)
    assert_allclose(result.pvalue, np.array(right, float), rtol=1e-12, atol=1e-305)
    assert_allclose(
        [student_test(-v, df, "less").log_pvalue for v in t.tolist()], logs - math.log(2), rtol=1e-13
    )
    assert_allclose(student_quantile(result.pvalue[1:3], df), t[1:3], rtol=1e-13)


def test_student_becomes_normal():
    assert student_test(3.0, 1e15, "less").pvalue == pytest.approx(
        normal_test(3.0, "less").pvalue, rel=1e-14, abs=0
    )
    assert student_quantile(0.05, 1e15) == pytest.approx(1.959963984540054, rel=1e-13, abs=0)
