"""Slowdowns are told from changes in tasks and pay, on plain values with seeded noise."""

import random

import pytest

from monitor.model import DAY, HOUR, Resource
from monitor.model.account import Batch, Comparison
from monitor.troubles.account.sizes import is_in_doubt, size_after


class App:
    def __init__(self, seed, tasks_a_day, *, has_others=True):
        self.chance, self.tasks, self.has_others = random.Random(seed), tasks_a_day, has_others
        self.day, self.known, self.comparisons = 0, None, []
        self.slowdowns(30)

    def slowdowns(self, days, *, size=1, pay=1, slowdown=1):
        """Returns what is believed on each day."""
        return [self._work_a_day(size, pay, slowdown) for _ in range(days)]

    def _work_a_day(self, size, pay, slowdown):
        self.day += 1
        end, noise = self.day * DAY, self.chance.lognormvariate
        sizes = [size * noise(0, 0.2) for _ in range(self.tasks)]
        seconds, credit = HOUR * slowdown * sum(sizes), sum(pay * s * noise(0, 0.2) for s in sizes)
        for _ in range(min(self.tasks, 4) * self.has_others):
            self.comparisons.append(Comparison("app", end, slowdown * noise(0, 0.4)))
        batch = Batch(
            1, Resource.CPU, "app", self.tasks, 0, end, end, *[seconds] * 3, credit, seconds
        )
        self.known = size_after(self.known, [batch], self.comparisons, typical=1, usual=1)
        return self.known.slowdown


@pytest.fixture(params=[1, 4, 24])
def apps(request):
    return lambda **how: (App(seed, request.param, **how) for seed in range(5))


@pytest.mark.parametrize("has_others", [True, False])
def test_changes_of_size_and_pay_leave_no_slowdown_behind(apps, has_others):
    for app in apps(has_others=has_others):
        for size, pay in [(2, 1), (2, 1 / 3), (0.5, 1 / 3), (4, 1 / 3), (4, 3), (1, 3)]:
            assert app.slowdowns(30, size=size, pay=pay)[-1] == pytest.approx(1, abs=0.25)


@pytest.mark.parametrize("pay", [1, 3])
def test_a_slowdown_is_measured_until_it_ends_whether_or_not_credit_rises(apps, pay):
    for app in apps():
        assert app.slowdowns(60, slowdown=3, pay=pay)[10:] == pytest.approx([3] * 50, rel=0.4)
        assert app.slowdowns(30)[10:] == pytest.approx([1] * 20, abs=0.3)


def test_with_no_other_host_a_slowdown_and_its_end_show_as_credit_settles(apps):
    for app in apps(has_others=False):
        for old, new in [(1, 3), (3, 1)]:
            for day in range(25):
                app.slowdowns(1, slowdown=new, pay=(new / old) ** (0.8**day))
            assert app.slowdowns(10, slowdown=new)[-1] == pytest.approx(new, rel=0.3)


def test_a_slowdown_outlasts_smaller_tasks(apps):
    for app in apps():
        app.slowdowns(20, slowdown=2)
        assert app.slowdowns(30, slowdown=2, size=0.5)[-1] == pytest.approx(2, rel=0.3)


def test_a_fall_is_not_followed_however_gradual(apps):
    for app in apps(has_others=False):
        believed = [app.slowdowns(1, slowdown=1.005**day)[0] for day in range(220)]
        assert believed[-1] == pytest.approx(3, rel=0.3)


def test_other_hosts_settle_the_doubt_over_bigger_tasks_for_the_same_credit():
    app = App(1, 24)
    assert not is_in_doubt(app.known)
    app.slowdowns(1, size=2, pay=0.5)
    assert is_in_doubt(app.known)
    assert app.slowdowns(10, size=2, pay=0.5)[-1] == pytest.approx(1, abs=0.1)
    assert not is_in_doubt(app.known)
