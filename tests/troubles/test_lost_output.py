"""A machine that does less than it should gets one message in time, and is not healthy."""

import random
from dataclasses import replace

import pytest

from monitor.demo.world import CPU_APP, GPU_APP
from monitor.model import DAY, HOUR
from tests.simulators.computer import SimQueue
from tests.support.rig import in_ci


@pytest.fixture
def farm(story):
    """Makes the machine under test, beside one that stays well."""

    def farm(days=8, **how):
        computer = story.add("a", **how)
        story.add("b", cpu=6 * HOUR, gpu=6 * HOUR)
        story.begin(days)
        return computer

    return farm


def assert_told_once(story, days, title, status):
    assert story.hours_until_told(24 * days), story.statuses
    assert story.watch(72, step=24) == []
    assert (story.rig.titles, story.statuses) == ([title], {"a": status, "b": "healthy"})


def test_it_gets_no_work(story, farm):
    computer = farm()
    computer.cpu.length = computer.gpu.length = 0
    assert_told_once(story, 4, "a is starved", "starved")
    computer.cpu.length = computer.gpu.length = 3
    assert story.watch(24, step=12) == ["a recovered"]


def test_its_gpu_gets_no_work(story, farm):
    farm().gpu.length = 0
    assert_told_once(story, 4, "The NVIDIA GPU of a is starved", "starved")
    assert story.rig.metric("alert_active", alert="BoincGpuIdle") == [1]


def test_it_computes_three_hours_a_day(story, farm):
    computer = farm(cpu=HOUR, gpu=None, cores=2)
    story.each_hour = lambda: setattr(computer, "is_on", story.hour < 3)
    assert_told_once(story, 5, "a is slow: It does an eighth of its usual work", "slow")
    assert "hours a day, and used to for 24" in story.body and "daily schedule" in story.body


def test_it_uses_two_of_its_eight_cores(story, farm):
    computer = farm(cpu=6 * HOUR, gpu=None, cores=8)
    for queue in computer.queues[2:]:
        computer.cpu.tasks += queue.tasks
    computer.queues = computer.queues[:2]
    assert_told_once(story, 5, "a is slow: It does a quarter of its usual work", "slow")
    assert "It runs 2 tasks at a time, and used to run 8" in story.body
    assert "% of the CPUs" in story.body
    assert story.rig.metric("machine_output_ratio", host="a") == [pytest.approx(0.25, abs=0.05)]


@pytest.mark.parametrize(("slowdown", "pay", "share"), [(2, 1, "half"), (4, 4, "a quarter")])
def test_its_tasks_take_longer_whether_or_not_credit_rises(story, farm, slowdown, pay, share):
    queue = farm(cpu=None).gpu
    queue.slowdown, queue.pay = slowdown, pay
    assert_told_once(story, 5, f"a is slow: It does {share} of its usual work", "slow")
    assert "times as long" in story.body and "clocks" in story.body
    queue.slowdown = queue.pay = 1
    assert story.watch(72, step=12) == ["a recovered"]


def test_with_no_other_copies_a_slowdown_is_told_once_its_pay_has_settled(story, farm):
    queue = farm(cpu=None).gpu
    story.world.set_copies = lambda *copies, **how: None
    story.world.copies.clear()
    queue.slowdown = 2
    for day in range(12):
        queue.pay = 1 + 0.7**day
        story.watch(24, step=24)
    assert story.rig.titles == ["a is slow: It does half of its usual work"]


@pytest.mark.parametrize("credit_rises", [False, True])
def test_it_slows_by_eight_percent_every_three_days(story, farm, credit_rises):
    queue = farm(gpu=None).cpu
    while not story.rig.titles:
        queue.slowdown *= 1.08
        queue.pay = queue.slowdown if credit_rises else 1
        assert queue.slowdown < 2.5
        story.watch(72, step=36)
    assert story.statuses["a"] == "slow"


def test_a_challenge_does_not_dull_it_to_a_loss_soon_after(story, farm):
    computer = farm(days=10, cpu=4 * HOUR, gpu=None, cores=2)
    more = [replace(queue, tasks=[], _finished=[]) for queue in computer.queues * 3]
    computer.queues += more
    story.watch(7 * 24, step=24)
    for queue in more:
        queue.length = 0
    assert story.watch(4 * 24, step=24) == []
    computer.cpu.length = 0
    assert story.hours_until_told(8 * 24, step=24) and story.statuses["a"] == "slow"


def test_irregular_hours_do_not_hide_that_its_tasks_take_twice_as_long(story):
    laptop, chance, hours = story.add("laptop", cpu=HOUR, gpu=None), random.Random(1), {}

    def switch():
        laptop.is_on = story.hour < hours.setdefault(story.world.now // DAY, chance.randint(3, 20))

    story.each_hour = switch
    story.unwatched(28 * 24)
    story.rig.catch_up()
    laptop.cpu.slowdown = 2.2
    assert story.hours_until_told(10 * 24, step=24) and story.statuses["laptop"] == "slow"


@pytest.mark.parametrize("slowdown", [2, 4])
def test_it_stays_slow_for_forty_days(story, farm, slowdown):
    farm(gpu=None).cpu.slowdown = slowdown
    story.hours_until_told(120)
    for _ in range(10):
        assert (story.watch(108, step=36), story.statuses["a"]) == ([], "slow")
    assert story.account("a")[-3].speed == pytest.approx(1 / slowdown, rel=0.25)


@pytest.mark.parametrize("days", [4, 12])
@pytest.mark.parametrize("status", ["failing", "stalled", "silent"])
def test_it_was_broken_before_the_monitor_was_installed(story, status, days):
    computer, _ = story.add("a", gpu=None), story.add("b", gpu=None)
    story.unwatched(8 * 24)
    computer.cpu.fails, computer.uploads = status == "failing", status != "stalled"
    computer.is_on = status != "silent"
    story.unwatched(days * 24)
    assert len(story.watch(24)) == 1 and story.statuses == {"a": status, "b": "healthy"}
    assert story.rig.incidents()[0]["lost_seconds"] == pytest.approx((days + 1) * DAY, rel=0.2)


def test_it_breaks_again_a_day_after_a_fix(story, farm):
    queue, delays = farm().gpu, []
    for _ in range(2):
        queue.fails = 1
        delays.append(story.hours_until_told(12, step=1))
        story.watch(6)
        queue.fails = 0
        assert story.watch(24) == ["a recovered"]
    assert delays[1] <= delays[0] + 1 <= 5


@pytest.mark.parametrize("task", [HOUR, HOUR / 4])
def test_its_gpu_fails_for_five_hours_every_afternoon(story, farm, task):
    queue = farm(days=2, gpu=task).gpu
    story.each_hour = lambda: setattr(queue, "fails", 13 <= story.hour < 18)
    assert story.watch(4 * 24) == ["a is failing: The app crashed"]
    assert len(story.rig.incidents()) == 1


def test_its_uploads_jam_again_after_a_long_jam(story, farm):
    computer, delays = farm(gpu=None, deadline_days=14), []
    for calm_days in (12, 0):
        computer.uploads = False
        delays.append(story.hours_until_told(72, step=6))
        story.watch(calm_days and 9 * 24, step=24)
        computer.uploads = True
        story.watch(calm_days * 24, step=24)
    assert story.rig.titles == ["a is stalled", "a recovered", "a is stalled"]
    assert delays[0] == delays[1]


@pytest.mark.parametrize(("hours", "cpu"), [(72, 12), *in_ci((60, 6), (96, 12))])
def test_a_jam_that_was_told_of_one_resource_is_not_told_of_the_other_once_over(story, cpu, hours):
    computer = story.add("a", cpu=cpu * HOUR, length=1)
    story.each_hour = lambda: setattr(computer, "is_on", 8 <= story.hour < 20)
    story.unwatched(14 * 24)
    story.rig.catch_up()
    computer.uploads = False
    story.watch(hours, step=6)
    computer.uploads = True
    story.watch(96, step=6)
    assert story.rig.titles == ["a is stalled", "a recovered"]


def test_it_is_switched_off_weeks_after_its_projects_scheduler_was_down(story, farm):
    computer = farm(gpu=None)
    for _ in range(3):
        story.world.scheduler_up = False
        story.watch(60, step=12)
        story.world.scheduler_up = True
        story.watch(8 * 24, step=24)
    computer.is_on = False
    assert story.hours_until_told(48) and story.rig.titles == ["a is silent"]


def test_its_uploads_jam_and_it_is_polled_once_a_day(story, farm):
    farm().uploads = False
    assert story.watch(72, step=24) == ["a is stalled"]


def test_a_fifth_of_its_cpu_tasks_crash_after_a_gpu_fault_was_mended(story, farm):
    computer = farm()
    computer.gpu.fails = 1
    story.watch(24, step=12)
    computer.gpu.fails = 0
    assert story.watch(96, step=24) == ["a recovered"]
    computer.cpu.fails = 0.2
    assert story.watch(240, step=24) == ["a is failing: The app crashed"]


def test_none_of_its_projects_has_work(story):
    computer, beta = story.add("a"), story.rig.add_project("beta", "direct").world
    computer.queues.append(SimQueue(beta, beta.add_host("a"), CPU_APP, 2 * HOUR))
    story.add("b")
    story.begin(8)
    story.world.unsent = beta.unsent = {CPU_APP.name: 0, GPU_APP.name: 0}
    assert story.watch(20 * 24, step=24) == ["alpha and beta have no work"]
    assert set(story.statuses.values()) == {"idle"}
    assert story.account("a")[-3].lost.keys() == {"project"}
    story.world.unsent = beta.unsent = {}
    assert len(story.watch(48, step=12)) == 1 and set(story.statuses.values()) == {"healthy"}


def test_one_of_two_gpus_hangs(story):
    computer = story.add("a", cpu=None)
    computer.queues.append(replace(computer.gpu, tasks=[], _finished=[]))
    story.begin(8)
    computer.gpu.hangs = True
    assert story.watch(120, step=12) == ["a is slow: It does half of its usual work"]
    assert "It runs 1 task at a time, and used to run 2" in story.body


def test_a_four_day_stall_of_one_gpu_costs_four_days(story, farm):
    queue = farm().gpu
    queue.hangs = True
    story.watch(4 * 24, step=12)
    queue.hangs = False
    assert story.watch(48, step=12) == ["a recovered"]
    (incident,) = story.rig.incidents()
    assert incident["lost_seconds"] == pytest.approx(4 * DAY, rel=0.2)
    charted = sum(day.lost.get("stalled", 0) for day in story.account("a", "nvidia"))
    (counted,) = story.rig.metric("machine_lost_seconds_total", host="a", reason="stalled")
    assert incident["lost_seconds"] == pytest.approx(charted) == pytest.approx(counted, rel=0.02)
    assert sum(story.rig.metric("machine_lost_seconds_total")) == counted


def test_each_machine_of_a_shared_incident_has_its_own_cost(story):
    a, b = story.add("a", gpu=None), story.add("b", gpu=None, cores=3)
    story.begin(8)
    a.is_on = b.is_on = False
    story.watch(5 * 24, step=24)
    (view,) = story.rig.snapshot().fleet.incidents
    shares = {name: view.incident.shares[m.id] / DAY for name, m in story.machines.items()}
    assert shares == pytest.approx({"a": 5, "b": 15}, rel=0.15)
    assert view.incident.lost_seconds == pytest.approx(sum(shares.values()) * DAY)


def test_a_machine_that_reports_once_a_day_is_called_slower_when_it_is(story):
    computer = story.add("a", cpu=4 * HOUR, gpu=None, cores=4, length=10)
    story.each_hour = lambda: setattr(computer, "uploads", story.hour == 7)
    story.unwatched(10 * 24)
    for queue in computer.queues:
        queue.slowdown = 2
    assert story.hours_until_told(6 * 24, step=24)
    assert "times as long" in story.body and "temperatures" in story.body


def test_the_hours_that_a_task_ran_before_it_failed_are_its_incidents(story, farm):
    queue = farm(days=30, cpu=48 * HOUR, gpu=None, spread=0).cpu
    story.watch(24, step=24)
    queue.fails = 1
    story.rig.settings["alerts"]["long_task"] = "1d"
    assert story.hours_until_told(72)
    queue.fails = 0
    assert story.watch(6 * 24, step=24) == ["a recovered"]
    (incident,) = story.rig.incidents()
    assert incident["lost_seconds"] == pytest.approx(48 * HOUR, rel=0.2)
    assert {reason for day in story.account("a") for reason in day.lost} == {"failing"}


def test_a_machine_that_is_getting_better_keeps_the_title_of_its_trouble(story, farm):
    queue, title = farm(cpu=None, gpu=HOUR, spread=0).gpu, "Its work takes 6.0 times as long"
    queue.slowdown = 6
    assert story.hours_until_told(7 * 24)
    story.watch(48, step=24)
    queue.slowdown = 1
    assert story.watch(4 * 24, step=2) == ["a recovered"]
    assert title in story.body and title in story.rig.incidents()[0]["title"]
