"""More to read than the budget allows. benchmarks/polling.py has these stories at full size."""

import re

import pytest

from monitor.demo.world import CPU_APP, GPU_APP
from monitor.model import HOUR, State
from tests.support.farm import Backlog, Flood
from tests.support.rig import IN_CI, in_ci


def failing(rig):
    """The machines that were told of."""
    return {title.split()[0] for title in rig.titles if "failing" in title}


@pytest.mark.parametrize(
    "kind", ["einstein", *in_ci("no status call", "old filters", "oldest lists")]
)
def test_failures_come_before_a_backlog_of_pending_tasks(make_rig, kind):
    rig = make_rig(kind, max_requests_per_poll=24)
    backlog = Backlog(rig, 1400 if IN_CI else 900)
    backlog.poll()
    assert rig.view().record.catching_up
    assert backlog.polls_until_told() <= 2
    assert len(failing(rig)) == 1


def test_a_failing_app_is_seen_behind_pages_of_another_apps_successes(make_rig):
    rig = make_rig(max_requests_per_poll=30)
    host = rig.healthy_host()
    for _ in range(8):
        rig.break_gpu(host, 1)
        rig.run(host, 10, app=CPU_APP)
    for _ in range(900):
        rig.world.send(host)
        rig.wait(1)
    rig.poll()
    assert len(failing(rig)) == 1


def test_stray_failures_in_a_backlog_of_open_tasks_raise_no_alarm(make_rig):
    rig = make_rig("no status call", max_requests_per_poll=20)
    host = rig.world.add_host("a")
    results = []
    for _ in range(600):
        results.append(rig.world.send(host, GPU_APP))
        rig.wait(1)
    rig.catch_up()
    for number, result in enumerate(results):
        rig.world.end(result, State.VALID if number % 60 != 5 else State.ERROR)
        rig.wait(10)
    rig.catch_up()
    rig.assert_in_step()
    assert not failing(rig)


@pytest.mark.parametrize(
    ("kind", "running_for"), [("stock", HOUR / 2), *in_ci(("no key", 0), ("einstein", HOUR / 2))]
)
def test_a_sample_gives_the_true_ratio_and_still_shows_who_breaks(make_rig, kind, running_for):
    rig = make_rig(kind, max_requests_per_poll=30)
    flood = Flood(rig, 1000, [0.3, 0.01], running_for=running_for)
    bad, good = flood.rates
    small = rig.healthy_host("small", poll=False)
    for _ in range(6):
        assert flood.poll() <= 30
    assert rig.view().record.sampling
    assert "we sample, and figures are estimates" in rig.view().record.message
    assert flood.shown_ratio(bad) == pytest.approx(flood.true_ratio(bad), abs=0.05)
    assert flood.shown_ratio(good) == pytest.approx(flood.true_ratio(good), abs=0.012)
    assert max(rig.world.results) in rig.stored()
    assert len(failing(rig)) == 1

    flood.rates[bad] = 0.01
    flood.poll()
    rig.break_gpu(small, 12)
    flood.poll()
    assert len(failing(rig)) == 2
    assert failing(rig) & {"small", str(small.id)}


@pytest.mark.parametrize("kind", ["stock", *in_ci("no status call")])
def test_the_setting_that_it_names_keeps_up(make_rig, kind):
    rig = make_rig(kind, max_requests_per_poll=15)
    flood = Flood(rig, 300, [0.01], running_for=HOUR / 4)
    for _ in range(4):
        flood.poll()
    setting = re.search(r"max_requests_per_poll = (\d+)", rig.view().record.message)
    rig.project["max_requests_per_poll"] = int(setting[1])
    for _ in range(5 if IN_CI else 3):
        flood.poll()
        assert (rig.view().record.sampling, rig.view().record.message) == (False, "")
    assert not rig.view().record.catching_up
    rig.assert_in_step()


def test_once_the_flood_is_over_every_task_is_stored_and_the_ratio_is_exact(make_rig):
    rig = make_rig(max_requests_per_poll=15)
    flood = Flood(rig, 300, [0.05], listed_for=24 * HOUR)
    for _ in range(4):
        flood.poll()
    assert rig.view().record.sampling
    rig.catch_up()
    rig.assert_in_step()
    assert not rig.view().record.sampling
    assert flood.shown_ratio(101) == flood.true_ratio(101)
    assert flood.shown_count(101) == flood.true_count(101) == rig.report().farm.figures.total.tasks
