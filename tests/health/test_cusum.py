import random

import pytest

from monitor.health.cusum import Cusum
from monitor.health.failing import baseline


def after(outcomes, rate=0.02):
    cusum = Cusum()
    for failed in outcomes:
        cusum.add(failed, rate)
    return cusum


def test_three_failures_in_a_row_fire_and_two_do_not():
    assert not after([False] * 500 + [True] * 2).failing
    assert after([False] * 500 + [True] * 3).failing


def test_about_five_successes_clear_a_host_that_failed_everything():
    assert after([True] * 400 + [False] * 4).failing
    assert not after([True] * 400 + [False] * 5).failing


@pytest.mark.parametrize("rate", [0.02, 0.08, 0.15])
def test_twenty_successes_clear_any_trouble(rate):
    chance = random.Random(1)
    for _ in range(200):
        share = chance.uniform(0.2, 1)
        trouble = [chance.random() < share for _ in range(chance.randint(3, 400))]
        assert not after(trouble + [False] * 20, rate).failing


def test_a_host_that_fails_half_its_tasks_stays_failing():
    chance, cusum = random.Random(2), after([True, False] * 10)
    for _ in range(5000):
        cusum.add(chance.random() < 0.5)
        assert cusum.failing


@pytest.mark.parametrize(
    ("others", "rate"),
    [
        ([], 0.02),
        ([(0, 100)], 0.02),
        ([(8, 100), (6, 100), (1, 100)], 0.06),
        ([(25, 100)], 0.15),
        ([(90, 100)], 0.02),  # a broken machine says nothing of the app
        ([(1, 5)], 0.02),
    ],
)
def test_the_baseline_follows_the_other_machines(others, rate):
    assert baseline(others) == rate
