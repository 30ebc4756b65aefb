import numpy as np
import pytest
import scipy.special

from statkern import reference, special
from tests.special.regions import log_uniform


def arguments(name, count):
    """Shapes are log-uniform in 0.1..8000. Points are drawn from their distribution: the slowest place."""
    rng = np.random.default_rng(0)
    if name.endswith("ndtr"):
        return [rng.normal(size=count)]
    a, b = log_uniform(rng, 0.1, 8000, (2, count))
    if name == "betainc":
        return [a, b, rng.beta(a, b)]
    if name == "gammainc":
        return [a, rng.gamma(a)]
    p = rng.random(count)
    return {"betaln": [a, b], "betaincinv": [a, b, p], "gammaincinv": [a, p], "ndtri": [p]}.get(name, [a])


def race_scipy(race, name, work, values, target=None):
    ours, theirs = getattr(special, name), getattr(scipy.special, name)

    def agree(result, expected):
        tolerance = 1e-4 if result.dtype == np.float32 else 1e-9
        np.testing.assert_allclose(result, expected, rtol=tolerance, atol=tolerance / 10)

    peers = {"SciPy": lambda: theirs(*values)}
    size = np.broadcast(*values).size
    few = [np.broadcast_to(value, size)[:4].tolist() for value in values]
    slow = (lambda: list(map(getattr(reference.special, name), *few)), size / len(few[0]))
    moved = size > 1e5 and ("bytes", sum(np.asarray(value).nbytes for value in [*values, ours(*values)]))
    work = f"`{name}`, {work}"
    race(work, lambda: ours(*values), peers, agree, target=target, rounds=3, cost=moved, reference=slow)


@pytest.mark.parametrize(
    ("name", "count", "target"),
    [
        ("gammaln", "5e6", 8),
        ("betaln", "5e6", 10),
        ("betainc", "1e6", 5),
        ("betaincinv", "1e5", 4),
        ("ndtr", "5e6", 8),
        ("ndtri", "5e6", 8),
        ("digamma", "5e6", None),
        ("log_ndtr", "5e6", None),
        ("gammainc", "1e6", None),
        ("gammaincinv", "1e5", None),
        ("gammaln", "1e3", None),
        ("betainc", "1e2", None),
    ],
)
def test_arrays(race, name, count, target):
    race_scipy(race, name, count, arguments(name, int(float(count))), target)


@pytest.mark.parametrize(
    ("work", "change"),
    [
        ("float32", lambda x: x.astype(np.float32)),
        ("int64", lambda x: x.astype(np.int64) + 1),
        ("every third value", lambda x: np.repeat(x, 3)[::3]),
    ],
)
def test_other_input(race, work, change):
    race_scipy(race, "gammaln", f"1e6, {work}", [change(*arguments("gammaln", 10**6))])


def test_one_distribution_at_many_points(race):
    race_scipy(race, "betainc", "Beta(2.5, 30) at 1e6 points", [2.5, 30.0, np.linspace(0, 1, 10**6)])


@pytest.mark.parametrize("name", ["betainc", "betaincinv"])
def test_scalars(race, name):
    race_scipy(race, name, "scalars", [20.5, 30.0, 0.4])
