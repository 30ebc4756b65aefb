import copy
import pickle
from concurrent.futures import ThreadPoolExecutor
from random import Random

import numpy as np
import pytest

import statkern as stk
from statkern import Beta, ThompsonSampler
from statkern.reference import bayes as reference


def assert_frequencies(choices, chances):
    counts, size = np.bincount(choices, minlength=len(chances)), len(choices)
    assert (abs(counts - size * chances) <= 4.5 * np.sqrt(size * chances * (1 - chances)) + 1).all()


@pytest.mark.parametrize(
    "arms",
    [
        Beta([1, 2, 3], [1, 3, 2]),
        Beta([0.001, 0.002, 0.004], 1000),
        Beta(1000, [0.001, 0.002, 0.004]),
        Beta([0.3, 0.999, 1.001, 40], [0.2, 0.9, 1.5, 30]),
        Beta([1e12, 1e12 + 1e6, 3e11], [1e12, 1e12, 3e11]),
        Beta(np.linspace(1, 3, 131), 10),
    ],
)
def test_arms_are_chosen_as_often_as_they_are_best(arms):
    assert_frequencies(ThompsonSampler(arms, rng=0).choose(600_000 // len(arms)), stk.prob_best(arms))


@pytest.mark.any_tier
def test_the_oracle_chooses_alike():
    arms, random = [(1, 1), (2, 3), (3, 2)], Random(0)
    choices = [reference.thompson_choice(arms, random) for _ in range(10_000)]
    assert_frequencies(choices, stk.prob_best([Beta(*arm) for arm in arms]))


def play(sampler, rounds):
    choices = []
    for step in range(rounds):
        choices.append(arm := sampler.choose())
        sampler.observe(arm, step % 7 < arm + 1)
    return choices


def test_it_learns_the_best_arm():
    sampler = ThompsonSampler(4, rng=1)
    choices = play(sampler, 3000)
    assert choices[-1000:].count(3) > 950
    assert sampler.trials.tolist() == np.bincount(choices).tolist()
    assert sampler.arms == sampler.prior.posterior(sampler.successes, sampler.trials)


def test_a_seed_gives_the_same_choices_on_every_tier_one_by_one_or_at_once():
    arms = Beta([0.5, 1, 2, 3, 4], [0.5, 1, 2, 3, 4])
    sampler = ThompsonSampler(arms, rng=5)
    choices = [sampler.choose() for _ in range(12)]
    assert choices == ThompsonSampler(arms, rng=5).choose(12).tolist()
    assert choices == [0, 2, 0, 0, 1, 0, 4, 0, 3, 0, 1, 1]
    many = ThompsonSampler(20_000, rng=5)
    assert [many.choose(), many.choose()] == ThompsonSampler(20_000, rng=5).choose(2).tolist()


@pytest.mark.parametrize("duplicate", [copy.copy, copy.deepcopy, lambda x: pickle.loads(pickle.dumps(x))])
def test_a_copy_goes_on_as_the_original_does(duplicate):
    sampler = ThompsonSampler(
        [Beta(0.1, 0.2), Beta(2, 2), Beta(1, 3)], rng=np.random.Generator(np.random.SFC64(2))
    )
    play(sampler, 20)
    resumed = duplicate(sampler)
    assert play(resumed, 200) == play(sampler, 200)
    assert resumed.arms == sampler.arms


def test_outcomes_of_any_type_count_alike():
    sampler = ThompsonSampler(2)
    for arm in 1, np.int64(1), np.uint8(1), 1.0:
        for success in True, np.True_, 1, 1.0, np.float32(1), False, np.False_, 0, np.int8(0):
            sampler.observe(arm, success)
    sampler.observe([0, 0, 1], [True, False, True])
    sampler.observe(0, np.ones((2, 2), bool))
    assert (sampler.successes.tolist(), sampler.trials.tolist()) == ([5, 21], [6, 37])


def test_threads_lose_no_outcome():
    sampler = ThompsonSampler(4, rng=0)
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda _: (play(sampler, 2000), sampler.observe(sampler.choose(5000), 1)), range(4)))
    assert sampler.trials.sum() == 28_000


@pytest.mark.parametrize(
    ("arm", "success", "error", "message"),
    [
        (3, True, ValueError, "arm must be a whole number from 0 to 2, but has 3"),
        (-1, True, ValueError, "arm must be"),
        (0.5, True, ValueError, "arm must be"),
        (True, 1, TypeError, "arm must be an index"),
        (0, 2, ValueError, "success must be True or False"),
        (0, float("nan"), ValueError, "success must be"),
        ([0, 1], [1, 0.5], ValueError, "success must be .* at index 1"),
        ([0, 1], [1, 0, 1], ValueError, "arm and success must broadcast"),
    ],
)
def test_a_bad_outcome_is_named_and_changes_nothing(arm, success, error, message):
    sampler = ThompsonSampler(3)
    with pytest.raises(error, match=message):
        sampler.observe(arm, success)
    assert not sampler.trials.any()


@pytest.mark.parametrize(
    "damage",
    [{"successes": [5, 0]}, {"trials": [1, 1, 1]}, {"rng": None}, {"prior": Beta(1, 1)}, {"more": 1}],
)
def test_a_damaged_state_is_refused(damage):
    with pytest.raises(ValueError, match="must"):
        ThompsonSampler.__new__(ThompsonSampler).__setstate__(ThompsonSampler(2).__getstate__() | damage)


@pytest.mark.parametrize("arms", [0, [], Beta(np.ones((2, 2)), 1)])
def test_bad_arms_are_refused(arms):
    with pytest.raises(ValueError, match="arms must"):
        ThompsonSampler(arms)
