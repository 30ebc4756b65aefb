"""prob_greater, prob_best and expected_loss against closed forms in mpmath, and against the oracle."""

import mpmath
import numpy as np
import pytest

import statkern as stk
from statkern import Beta
from statkern.reference import bayes as reference
from tests.support import assert_same_bits_on_any_thread_count, layouts, run_python

ABSOLUTE, RELATIVE = 1e-11, 1e-9


@pytest.fixture(autouse=True)
def _forty_digits():
    with mpmath.workdps(50):
        yield


def log_beta(a, b):
    return mpmath.loggamma(a) + mpmath.loggamma(b) - mpmath.loggamma(a + b)


def exact_greater(a, b, c, d):
    """P(Beta(a, b) > Beta(c, d)) for a whole a, as a sum of a positive terms."""
    b, c, d = map(mpmath.mpf, (b, c, d))
    term, total = mpmath.exp(log_beta(c, b + d) - log_beta(c, d)), 0
    for i in range(int(a)):
        total += term
        term *= (b + i) * (c + i) / ((i + 1) * (b + c + d + i))
    return float(total)


def shapes(rng, size=None, lowest=0.01, highest=1e12):
    return np.exp(rng.uniform(np.log(lowest), np.log(highest), size))


def test_hard_cases():
    np.testing.assert_allclose(stk.prob_best([Beta(401, 19601)] * 3), 1 / 3, rtol=1e-14)
    assert stk.prob_greater(Beta(20000.5, 980000.5), Beta(20000.5, 980000.5)) == 0.5
    assert stk.prob_greater(Beta(33, 969), Beta(21, 981)) == pytest.approx(0.9530401541633291, rel=1e-12)
    np.testing.assert_allclose(stk.prob_greater(Beta(21, 981), Beta(71, 931)), 1.8422516543702688e-8, 1e-12)
    assert stk.prob_greater(Beta(2101, 997901), Beta(2001, 998001)) == pytest.approx(0.940997, abs=5e-7)


@pytest.mark.parametrize("limits", [(0.01, 1e12), (1e-20, 1e18)])
def test_pairs_match_the_finite_sum_into_the_far_tail(limits):
    rng, cases = np.random.default_rng(0), []
    for i in range(300):
        a, (b, c, d) = np.floor(shapes(rng, None, 1, 100)), shapes(rng, 3, *limits)
        if i % 2:
            d = np.clip(c * b / a * np.exp(rng.normal() * 2), *limits)
        cases.append((a, b, c, d, exact_greater(a, b, c, d)))
    a, b, c, d, right = np.array(cases).T
    assert ((right > 1e-290) & (right < 1e-20)).sum() > 5
    for found in stk.prob_greater(Beta(a, b), Beta(c, d)), stk.prob_greater(Beta(d, c), Beta(b, a)):
        np.testing.assert_allclose(found, right, rtol=RELATIVE, atol=1e-300)
        np.testing.assert_allclose(found, right, rtol=0, atol=ABSOLUTE)
    best = stk.prob_best([Beta(a, b), Beta(c, d)])
    np.testing.assert_allclose(best, np.column_stack([right, 1 - right]), rtol=0, atol=ABSOLUTE)


def test_pairs_of_any_real_shapes_keep_the_recurrence():
    # One more success adds B(a + c, b + d) / (a B(a, b) B(c, d)) (Cook, 2005).
    rng = np.random.default_rng(1)
    a, b, c = np.round(shapes(rng, (3, 300)) * 1024) / 1024
    d = np.clip(
        c * b / a * np.exp(rng.normal(size=300) * np.minimum(np.sqrt(1 / a + 1 / b + 1 / c), 3)), 0.01, 1e12
    )
    gains = [
        float(mpmath.exp(log_beta(p + r, q + s) - log_beta(p, q) - log_beta(r, s)) / p)
        for p, q, r, s in (map(mpmath.mpf, row) for row in zip(a, b, c, d, strict=True))
    ]
    found = stk.prob_greater(Beta(a + 1, b), Beta(c, d)) - stk.prob_greater(Beta(a, b), Beta(c, d))
    np.testing.assert_allclose(found, gains, rtol=0, atol=ABSOLUTE)


@pytest.mark.parametrize("count", [1, 2, 3, 9, 100, 1000, 5000])
@pytest.mark.parametrize("limits", [(0.01, 0.1), (0.01, 1e12), (3, 30), (1e11, 1e12), (1e-20, 1e-15)])
def test_powers_of_uniform_variables(count, limits):
    # Beta(a, 1) has the distribution function x^a, so the largest is Beta(sum of a, 1).
    a = shapes(np.random.default_rng(count), count, *limits)
    np.testing.assert_allclose(stk.prob_best(Beta(a, 1)), a / a.sum(), rtol=0, atol=ABSOLUTE)
    loss = 1 / (a + 1) - 1 / (a.sum() + 1)
    np.testing.assert_allclose(stk.expected_loss(Beta(a, 1)), loss, rtol=0, atol=ABSOLUTE)


@pytest.mark.parametrize("count", [2, 10, 1000])
def test_any_arm_among_powers(count):
    # It beats them all with probability E[X^s], where s is the sum of their shapes.
    rng = np.random.default_rng(count)
    for a, b in shapes(rng, (25, 2)):
        powers = np.clip(rng.dirichlet(np.ones(count - 1)) * a / b * rng.uniform(0.1, 3), 0.01, 1e12)
        s, p, q = mpmath.fsum(powers), mpmath.mpf(a), mpmath.mpf(b)
        wins = mpmath.exp(log_beta(p + s, q) - log_beta(p, q))
        largest = (s + wins * (p + s) / (p + q + s)) / (s + 1)
        arms = Beta([a, *powers], [b] + [1] * (count - 1))
        assert stk.prob_best(arms)[0] == pytest.approx(float(wins), abs=ABSOLUTE)
        assert stk.expected_loss(arms)[0] == pytest.approx(float(largest - p / (p + q)), abs=ABSOLUTE)


@pytest.mark.parametrize("count", [2, 30, 1000])
@pytest.mark.parametrize("views", [0.01, 1, 50, 1e6, 1e12])
def test_arms_with_no_clicks(count, views):
    # The least of the 1 - X is a power of the least of some uniform variables.
    n, power = mpmath.mpf(count), 1 / mpmath.mpf(views)
    loss = 1 / (1 + power) - n * mpmath.exp(log_beta(1 + power, n))
    arms = Beta(1, np.full(count, views))
    np.testing.assert_allclose(stk.prob_best(arms), 1 / count, rtol=1e-13)
    np.testing.assert_allclose(stk.expected_loss(arms), float(loss), rtol=RELATIVE)


def test_huge_symmetric_arms_are_normal():
    # The error of the normal law is of order 1 / shape.
    sizes = np.array([1e12, 3e11, 7e11])
    arms = Beta(sizes + np.array([0, 2e5, 1e6]), sizes - np.array([0, 2e5, 1e6]))
    means, spreads = np.array([0, 2e5, 1e6]) / (2 * sizes), arms.std()
    z, shares = np.polynomial.hermite_e.hermegauss(100)
    for i, found in enumerate(stk.prob_best(arms)):
        below = stk.special.ndtr((means[i] + spreads[i] * z[:, None] - means) / spreads)
        assert found == pytest.approx(np.delete(below, i, 1).prod(1) @ shares / shares.sum(), abs=ABSOLUTE)


@pytest.mark.parametrize(
    "arms",
    [
        [(0.01, 0.02), (0.5, 1000.5), (3.3, 7.1)],
        [(2e10, 9.8e11), (2.00001e10, 9.8e11), (1.5, 60.25)],
        [(401.5, 19601.5)] * 600 + [(44.5, 1960.5)] * 400,
    ],
)
def test_the_oracle_agrees(arms):
    best, loss = reference.best_and_loss(arms)
    beliefs = Beta(*np.array(arms).T)
    np.testing.assert_allclose(stk.prob_best(beliefs), best, rtol=0, atol=ABSOLUTE)
    np.testing.assert_allclose(stk.expected_loss(beliefs), loss, rtol=0, atol=ABSOLUTE)


@pytest.mark.any_tier
def test_the_oracle_is_exact():
    for a, b, c, d in (3, 1e12, 0.01, 2.5e10), (21, 981, 71, 931):
        np.testing.assert_allclose(
            reference.prob_greater((a, b), (c, d), 60), exact_greater(a, b, c, d), 1e-12
        )
    best, loss = reference.best_and_loss([(0.5, 1), (0.5, 1), (3, 1)])
    np.testing.assert_allclose([best, loss], [[1 / 8, 1 / 8, 3 / 4], [7 / 15, 7 / 15, 1 / 20]], rtol=1e-12)


def test_results_are_probabilities_and_losses_at_every_corner():
    ends = [1e-20, 1e-3, 1, 1e3, 1e18]
    a, b, c, d = np.meshgrid(ends, ends, ends, ends)
    x, y = Beta(a, b), Beta(c, d)
    greater, best, loss = stk.prob_greater(x, y), stk.prob_best([x, y]), stk.expected_loss([x, y])
    assert greater.min() >= 0 <= best.min()
    assert loss.min() >= 0
    np.testing.assert_allclose(greater + stk.prob_greater(y, x), 1, rtol=0, atol=ABSOLUTE)
    np.testing.assert_allclose(best[..., 0], greater, rtol=0, atol=ABSOLUTE)
    np.testing.assert_allclose(loss[..., 0] - loss[..., 1], y.mean() - x.mean(), rtol=0, atol=1e-15)


def test_shapes_broadcast_and_neighbours_do_not_matter():
    a, b = shapes(np.random.default_rng(2), (2, 5, 7), 0.5, 50)
    table = stk.prob_greater(Beta(a, b), Beta(a[0], 3))
    assert table.tolist() == [
        [stk.prob_greater(Beta(a[i, j], b[i, j]), Beta(a[0, j], 3)) for j in range(7)] for i in range(5)
    ]
    best = stk.prob_best(Beta(a, b))
    assert best.tolist() == [stk.prob_best(Beta(p, q)).tolist() for p, q in zip(a, b, strict=True)]
    for laid_out in layouts(a).values():
        np.testing.assert_array_equal(stk.prob_best(Beta(laid_out, b)), best)
    assert stk.prob_best(Beta(np.ones((0, 3)), 1)).shape == (0, 3)
    assert type(stk.prob_greater(Beta(1, 2), Beta(3, 4))) is float


def test_same_bits_on_any_thread_count():
    a = np.random.default_rng(3).uniform(20, 40, 3000)
    arms, rows = Beta(a, 900), Beta(a.reshape(-1, 3), 900)
    assert_same_bits_on_any_thread_count(
        lambda: (stk.prob_best(arms), stk.expected_loss(rows), stk.prob_greater(arms, Beta(30, 900)))
    )


@pytest.mark.any_tier
def test_ctrl_c_stops_long_calls():
    code = """
    import signal, numpy as np, statkern as stk
    arms = stk.Beta(np.linspace(0.01, 0.02, 2_000_000), 0.01)
    sampler = stk.ThompsonSampler(1000, rng=0)
    signal.signal(signal.SIGALRM, signal.default_int_handler)
    for call in lambda: stk.prob_best(arms), lambda: sampler.choose(10**7):
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.2)
            call()
        except KeyboardInterrupt:
            print("stopped")
    print(stk.prob_best(stk.Beta([1, 3], 1)).round(9), sampler.choose() < 1000)
    """
    assert run_python(code).stdout == "stopped\nstopped\n[0.25 0.75] True\n"


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: stk.prob_greater((1, 2), Beta(1, 1)), TypeError, "x must be a Beta, not tuple"),
        (lambda: stk.prob_greater(Beta([1, 2], 1), Beta([1, 2, 3], 1)), ValueError, "x and y must broadcast"),
        (lambda: stk.prob_greater(Beta(1, 1), Beta(1, 1e30)), ValueError, "y.b must be from 1e-20 to 1e18"),
        (lambda: stk.prob_best(Beta([1, 1e-30], 1)), ValueError, "arms.a must be .* at index 1"),
        (lambda: stk.prob_best(Beta(1, 1)), ValueError, "array of distributions"),
        (lambda: stk.prob_best([]), ValueError, "at least one arm"),
        (lambda: stk.expected_loss([Beta(1, 1), 0.5]), TypeError, r"arms\[1\] must be a Beta"),
        (lambda: stk.expected_loss(np.ones(3)), TypeError, "arms must be a Beta or a list"),
    ],
)
def test_bad_arms_are_named(call, error, message):
    with pytest.raises(error, match=message):
        call()
